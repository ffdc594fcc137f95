"""The version of toecrawl, which pyproject.toml reads too."""

VERSION = "0.1.0"
