"""Which extractors the job has had. What a new or altered one finds on an old page is no change of that page."""

from collections.abc import MutableMapping
from typing import Any

import msgspec
import xxhash

from toecrawl.engine.api import CrawlURI

HELD = "held "
"""How the keys begin of the changes that wait for the end of the pass."""
NOTICE = "busyNotice"
"""The annotation of a page in whose place the site showed a notice."""
DELETED = "deletedNotice"
"""The annotation of a page that had records, and now only says that it has been deleted."""


def is_built(curi: CrawlURI) -> bool:
    """Whether the page may have changed although its payload is the archive's, as one that a browser has built."""
    return "rendered" in curi.annotations or "fromArchive" in curi.annotations


def is_unbuilt(curi: CrawlURI) -> bool:
    """Whether the browser has failed on the page, so that what it seems to lack is not gone."""
    return "rendered" not in curi.annotations and any(note.startswith("renderCut:") for note in curi.annotations)


def _digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(value, enc_hook=str))


class ExtractorHistory(msgspec.Struct):
    """An era lasts while the chain and its templates stay the same. Each page notes the era in which it was read."""

    era: int = 0
    first_pass: int = 1
    """The first pass of this era."""
    chain: list[str] = []
    templates: dict[str, tuple[str, int]] = {}
    """Each template's digest, and the era since which it has had that digest."""

    @classmethod
    def note(
        cls, state: MutableMapping[str, Any], chain: list[str], templates: list[dict[str, Any]], pass_number: int
    ) -> "ExtractorHistory":
        old = msgspec.convert(state.get("readers", {}), cls)
        names = {each["name"] for each in templates}
        digests = {name: _digest([each for each in templates if each["name"] == name]) for name in names}
        kept = {name: known for name, known in old.templates.items() if digests.get(name) == known[0]}
        if chain == old.chain and len(kept) == len(digests) == len(old.templates):
            return old
        era = old.era + 1 if old.chain or pass_number > 1 else old.era
        new = cls(era, pass_number, chain, {name: (digest, era) for name, digest in digests.items()} | kept)
        state["readers"] = msgspec.to_builtins(new)
        return new
