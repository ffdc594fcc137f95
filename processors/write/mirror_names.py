"""Where a URL's file goes in a mirror of plain files.

A name is *natural*, simply what the URL says, only if no other spelling, letter case or Unicode form could claim it.
Natural file names have an extension and natural folder names have none, so a file never meets a folder. Any other name
is *tagged*: a readable stem, `~` and an 80-bit hash. No natural name has a `~` after its first character.
"""

import re
import unicodedata
from base64 import b32encode
from contextlib import suppress
from hashlib import blake2b
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, unquote_to_bytes

from toecrawl.engine.web.urls import split_origin, split_url

INDEX = "index.html"
MAX_NAME_BYTES = 200
MAX_STEM_BYTES = 100
MAX_FOLDERS_BYTES = 750

_PUNCTUATION = "-_.,+=@&!()[]"
_EXTENSION = re.compile(r"\.(?=\d*[a-z])[a-z\d]{1,12}\Z", re.ASCII | re.IGNORECASE)
_PLAIN_HOST = re.compile(r"[a-z0-9._-]+")
_HOME_FOLDER = re.compile(r"\A~(?=[a-z])")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|\Z)", re.IGNORECASE)
# Letters and marks that some file systems leave out when they compare names.
_IGNORABLE = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def mirror_path(url: str) -> PurePosixPath:
    """A safe relative path that belongs to this URL alone.

    http://a.org/docs/x.html    a.org/docs/x.html
    https://a.org:81/docs/      a.org+https+81/docs/index.html
    http://a.org/view.php?t=5   a.org/view_t=5~HASH.php
    """
    origin, target = split_url(url)
    path, mark, query = target.partition("?")
    *segments, leaf = path[1:].split("/")
    folders = [_site_folder(origin)]
    size = len(folders[0])
    for segment in segments:
        folder = _folder(segment)
        size += 1 + len(folder.encode())
        if size > MAX_FOLDERS_BYTES:
            break
        folders.append(folder)
    name = None if mark or size > MAX_FOLDERS_BYTES else _natural_file(leaf)
    return PurePosixPath(*folders, name or _tagged_file(leaf or INDEX, query, origin + target))


def _site_folder(origin: str) -> str:
    scheme, host, port = split_origin(origin)
    name = host if _PLAIN_HOST.fullmatch(host) and _natural(host) else _tagged(host.strip("[]"), host)
    return name + ("+https" if scheme == "https" else "") + (f"+{port}" if port else "")


def _folder(segment: str) -> str:
    name = _natural(segment)
    return name if name and not _EXTENSION.search(name) else _tagged(_readable(segment), segment)


def _natural_file(leaf: str) -> str | None:
    if not leaf:
        return INDEX
    name = _natural(leaf)
    return name if name and name != INDEX and _EXTENSION.search(name) else None


def _tagged_file(leaf: str, query: str, url: str) -> str:
    match = _EXTENSION.search(leaf)
    extension = match[0] if match else ""
    stem = _readable(leaf.removesuffix(extension)) + (f"_{_readable(query)}" if query else "")
    return _tagged(stem, url) + extension


def _natural(segment: str) -> str | None:
    """The decoded segment, if this is the one spelling that may have that name."""
    if len(segment) > 3 * MAX_NAME_BYTES:
        return None
    name = unquote(segment)
    if quote(name, safe=_PUNCTUATION) != segment or len(name.encode()) > MAX_NAME_BYTES or name.endswith((".", " ")):
        return None
    plain = _HOME_FOLDER.sub("", name)
    return name if plain == _made_safe(plain) == _folded(plain) else None


def _tagged(stem: str, identity: str) -> str:
    tag = b32encode(blake2b(identity.encode(), digest_size=10).digest()).decode().lower()
    stem = _made_safe(unicodedata.normalize("NFKC", stem[:MAX_STEM_BYTES]))
    return f"{stem.encode()[:MAX_STEM_BYTES].decode(errors='ignore')}~{tag}"


def _readable(escaped: str) -> str:
    """Decode a part of a URL for display. A guess will do: what is not UTF-8 is most often GBK."""
    raw = unquote_to_bytes(escaped[: 30 * MAX_STEM_BYTES])
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    return raw.decode(errors="replace")


def _made_safe(name: str) -> str:
    """The name without risky characters, and never empty, hidden (`.git`), or like an option or a Windows device."""
    name = "".join(character if _is_safe(character) else "_" for character in name)
    return f"_{name}" if not name or name.startswith((".", "-", " ")) or _DEVICE.match(name) else name


def _is_safe(character: str) -> bool:
    if character.isascii():
        return character.isalnum() or character == " " or character in _PUNCTUATION
    return unicodedata.category(character)[0] in "LMNPS" and not _IGNORABLE.match(character)


def _folded(name: str) -> str:
    """One form for all names that any file system takes to be the same. Some compare in upper case, some folded."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).upper().casefold())
