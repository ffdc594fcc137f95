"""Text files as people save them. The code is in the engine, since processors read such files too."""

from toecrawl.engine.textfile import as_text, open_text

__all__ = ["as_text", "open_text"]
