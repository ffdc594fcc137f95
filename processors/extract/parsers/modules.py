"""What a script says outright that it loads: modules, workers, assets beside it and video playlists."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from toecrawl.engine.link import Hop
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import Collector, resolved
from toecrawl.processors.extract.parsers.script_strings import string_spans, unescaped

MAPPED_FOLDERS = "import_map"
"""The key, in a script's data, of the entries of its page's import map that stand for whole folders."""
DOCUMENT = "document"
"""The key, in a script's data, of the address of the page or worker that runs it."""
MODULE, WORKER, FOR_THE_DOCUMENT, BESIDE = "import", "worker", "script/load", "import.meta.url"

_MAX_FOLDERS, _MAX_FOLDER_LENGTH, _MAX_MAP = 30, 300, 1 << 20
_TOKENIZED = 100_000
"""Past this many characters, code is only searched: tokenizing a whole bundle would slow the crawl."""

_LITERAL = r"""(?P<literal>"[^"\n]{1,2000}+"|'[^'\n]{1,2000}+'|`[^`$\n]{1,2000}+`)"""
_GAP = r"\s{0,80}+(?:/\*[^*]{0,200}+\*/\s{0,80}+)?"
_ARGUMENT = rf"\({_GAP}{_LITERAL}{_GAP}(?=[,)])"
# Each begins with a plain word, which `re` finds quickly.
_FORMS = [
    (re.compile(pattern), kind)
    for pattern, kind in (
        (rf"import(?<![\w$.]import){_GAP}{_LITERAL}", MODULE),
        (rf"import(?<![\w$.]import){_GAP}{_ARGUMENT}", MODULE),
        (rf"from(?<=[\s}}*]from){_GAP}{_LITERAL}", MODULE),
        (
            rf"Worker(?:(?<=new Worker)|(?<=\.Worker)|(?<=SharedWorker)|\s{{0,80}}\??\.register){_GAP}{_ARGUMENT}",
            WORKER,
        ),
        (rf"addModule(?<=[wW]orklet\.addModule){_ARGUMENT}", WORKER),
        (rf"URL\({_GAP}{_LITERAL}{_GAP},{_GAP}import\.meta\.url", BESIDE),
        (rf"Streaming\({_GAP}fetch{_ARGUMENT}", FOR_THE_DOCUMENT),
    )
]
_IMPORT_SCRIPTS = re.compile(r"importScripts\s?(?=\()")
_NEXT_ARGUMENT = re.compile(rf"[(,]{_GAP}{_LITERAL}{_GAP}(?=[,)])")
_PLAYLIST_ENDING = re.compile(r"""\.m(?:3u8|pd)(?:\?[^"'`\s]{0,2000}+)?+["'`](?!\s?\+)""")
_PLAYLIST_START = re.compile(r"""(?<!\+)(?<!\+ )["'`](?:[^"'`\s*]*[/])?[\w%~][^"'`\s*/]*\Z""")
# A page's data may list many videos that it does not play, and each in several qualities.
_IN_DATA = re.compile(r"""(?<!"file)(?<!"src)(?<!"source)"\s?:\s?\Z|[\["],?\s?\Z""")
_NO_ADDRESS = re.compile(r"""[\x00-\x1f<>{}"`\\|]|\A[\s,;:)+]|[\s+(]\Z""")
_COMMENT_LINE = re.compile(r"\n\s*(?://|/?\*)[^\n]*\Z")
_RELATIVE = re.compile(r"\.{0,2}/|https?://", re.IGNORECASE)


class Need(NamedTuple):
    reference: str
    kind: str
    """It is the link's context too."""


def may_have_needs(code: str) -> bool:
    """A quick test, which most inline scripts fail. It is not for modules, which may also import without a call."""
    return any(word in code for word in ("import(", "import (", "Worker", "addModule", "Streaming(", ".m3u8", ".mpd"))


def script_needs(code: str, is_late: Callable[[], bool]) -> Iterator[Need]:
    """The references in the order of the code, without those that stand in a comment or within a longer string."""
    found = {}
    for count, (start, end, kind) in enumerate(_candidates(code)):
        if not count & 255 and is_late():
            break
        found[start] = end, kind
    last = max((end for end, _ in found.values() if end <= _TOKENIZED), default=0)
    strings = set(string_spans(code[:last], is_late))
    for count, (start, (end, kind)) in enumerate(sorted(found.items()), 1):
        if not count & 255 and is_late():
            return
        is_code = (start, end) in strings if end <= last else not _COMMENT_LINE.search(code, start - 200, start)
        reference = unescaped(code[start + 1 : end - 1])
        if is_code and not _NO_ADDRESS.search(reference) and not reference.endswith(("/", ".")):
            yield Need(reference, kind)


def _candidates(code: str) -> Iterator[tuple[int, int, str]]:
    """Where each string begins and ends, with its quotes, and what it is used for."""
    for pattern, kind in _FORMS:
        for match in pattern.finditer(code):
            yield *match.span("literal"), kind
    for call in _IMPORT_SCRIPTS.finditer(code):
        position = call.end()
        while argument := _NEXT_ARGUMENT.match(code, position):
            yield *argument.span("literal"), FOR_THE_DOCUMENT
            position = argument.end()
    for ending in _PLAYLIST_ENDING.finditer(code):
        quote = code.rfind(ending[0][-1], max(0, ending.start() - 2000), ending.start())
        is_whole = quote >= 0 and _PLAYLIST_START.match(code, quote, ending.start())
        is_played = is_whole and not _IN_DATA.search(code, max(0, quote - 4), quote)
        yield (quote, ending.end(), FOR_THE_DOCUMENT) if is_played else (0, 0, "")  # the caller minds the time


def take_needs(
    collector: Collector, needs: Iterable[Need], script: str, document: str, folders: Mapping[str, str]
) -> None:
    """Add a script's needs as embeds, and tell each what it must know to resolve its own."""
    groups: dict[str, list[str]] = {}
    for reference, kind in needs:
        if address := _address_of(reference, folders) if kind == MODULE else reference:
            groups.setdefault(kind, []).append(address)
    for kind, references in groups.items():
        collector.take_all(references, (Hop.EMBED, kind), script if kind in (MODULE, BESIDE) else document)
    for link in collector.links.values() if groups else ():
        if link.context in groups:
            link.data = {DOCUMENT: link.url if link.context in (WORKER, BESIDE) else document}
            if folders and link.context == MODULE:
                link.data[MAPPED_FOLDERS] = dict(folders)


def _address_of(specifier: str, folders: Mapping[str, str]) -> str:
    """Empty for a bare name that is in no mapped folder. If the map has it by name, its page has embedded it."""
    folder = max((each for each in folders if specifier.startswith(each)), key=len, default="")
    if folder:
        return folders[folder] + specifier.removeprefix(folder)
    return specifier if _RELATIVE.match(specifier) else ""


def read_import_maps(texts: Iterable[str], base_url: str) -> tuple[list[str], dict[str, str]]:
    """The files that import maps name, and the URL of each folder by the prefix that stands for it."""
    files: list[str] = []
    folders: dict[str, str] = {}
    for text in texts:
        for name, address in _entries(text):
            if not address.endswith("/"):
                files.append(address)
            elif len(folders) < _MAX_FOLDERS and name.endswith("/"):
                url = resolved(Base(base_url), address)
                if url and len(name + url) <= _MAX_FOLDER_LENGTH:
                    folders.setdefault(name, url)
    return files, folders


class _ImportMap(msgspec.Struct):
    imports: dict[str, Any] = {}
    scopes: dict[str, dict[str, Any]] = {}


def _entries(text: str) -> Iterator[tuple[str, str]]:
    try:
        parsed = msgspec.json.decode(text[:_MAX_MAP], type=_ImportMap)
    except (ValueError, RecursionError):  # a browser ignores it too
        return
    for entries in (parsed.imports, *parsed.scopes.values()):
        for name, address in entries.items():
            if isinstance(address, str) and _RELATIVE.match(address):
                yield name, address
