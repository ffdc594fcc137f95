"""Every target, by name."""

from fuzz import documents, files, heritrix, logins, terms, wire  # noqa: F401 - importing registers their targets
from fuzz.target import TARGETS

__all__ = ["TARGETS"]
