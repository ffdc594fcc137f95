"""Tells a link to a file from a link to a page, by its URL alone, since a link out of scope is never fetched."""

import re
from urllib.parse import unquote

from toecrawl.engine.web.urls import host_of, split_url

_FILE_SUFFIX = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|wps|ofd|epub|csv|zip|rar|7z|t?gz|bz2|xz|mp[34]|m4[av]|mov|avi|wav|ogg|webm"
    r"|exe|msi|dmg|apk|iso)(?:[?&;]|$)",
    re.IGNORECASE,
)
_FILE_WORD = re.compile(
    r"(?:get|show|view|send|force)?(?:down(?:load)?|dl|attach(?:ment)?|file|upload|bitstream|pdf)s?(?:file)?(?:id|name)?"
    r"|export|xiazai|fujian|下载|附件|telecharger|descargar?|herunterladen"
)
_FILE_HOSTS = ("dl.", "down.", "download.", "downloads.", "file.", "files.", "attachments.")
_PAGE_ENDINGS = ("/", ".html", ".htm", ".shtml")
_NAME_SEPARATORS = re.compile(r"[/?&;=]")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+:?|[A-Z]+")
"""A colon stays with its word, since a wiki's `File:Map.png` is a page."""
_WORDS_OF_A_NAME = 3
"""A longer part of a URL is a title, such as `how-to-download-a-file`."""
_LONGEST_READ = 500


def is_plainly_a_page(url: str) -> bool:
    return "?" not in url and url.lower().endswith(_PAGE_ENDINGS)


def looks_like_a_file(url: str) -> bool:
    if is_plainly_a_page(url):
        return False
    target = split_url(url)[1]
    if _FILE_SUFFIX.search(target) or host_of(url).startswith(_FILE_HOSTS):
        return True
    names = map(_WORD.findall, _NAME_SEPARATORS.split(unquote(target[:_LONGEST_READ])))
    return any(_FILE_WORD.fullmatch(word.lower()) for name in names if len(name) <= _WORDS_OF_A_NAME for word in name)


def may_hand_over_a_file(source: str, url: str) -> bool:
    """Whether a site's redirect to another host may be a download. One that names that host only counts clicks."""
    return not is_plainly_a_page(url) and host_of(url) not in split_url(source)[1]
