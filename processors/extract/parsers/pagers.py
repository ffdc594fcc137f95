"""Recognises the links that turn the pages of a list, by their relation, their label or their number."""

import re
from collections.abc import Iterable
from functools import lru_cache

PAGE_RELATIONS = frozenset({"next", "prev", "previous"})
_LONGEST_WITH_SPACES = 200
_NEAR = 10
"""How far a pager's numbers lie from the present page's. A link to the last page is further, and costs one hop."""

_ARROWS = "<>«»‹›←→⟵⟶⇦⇨◀▶◄►❮❯〈〉＜＞"
_ORNAMENTS = " \t\r\n\f\u00a0\u3000.…[]()|-–—" + _ARROWS
_THINGS = r"pages?|posts?|entries|articles?|stories|results|items|news|comments|topics|threads|messages|products"
_WORDS = re.compile(
    rf"(?:(?:go to|view|see|show|load) )?(?:the )?(?:(?:next|prev(?:ious)?|older|newer|earlier|later)(?: \d+)?"
    rf"(?: (?:{_THINGS}))?|more (?:{_THINGS}))|(?:load|show) more"
    r"|[上下后後前]一?[页頁]|(?:加载|載入)更多|[较較更][早旧舊新]的?(?:文章|帖子)?"
    r"|[次前](?:へ|の?ページへ?|の\d+件)?|(?:다음|이전)(?: ?페이지)?"
    r"|weiter|zurück|(?:nächste|vorherige|ältere|neuere)(?: (?:seite|beiträge|einträge|artikel))?"
    r"|(?:page |articles )?(?:suivante?s?|précédente?s?|plus anciens)"
    r"|(?:p[aá]gina |entradas )?(?:siguientes?|anterior(?:es)?|seguinte|successiv[ao]|precedente|antiguas)"
    r"|pr[oó]xim[ao](?: página)?|avanti|(?:volgende|vorige)(?: pagina)?|nästa|neste|næste|seuraava|następna|další"
    r"|sonraki|далее|дальше|впер[её]д|назад|(?:следующая|предыдущая)(?: страница)?|след|التالي|السابق"
)
_NUMBER = re.compile(r"(?:(?:go to )?(?:page|seite|第) ?)?([0-9]{1,6}) ?[页頁]?")
_CLASS = re.compile(r"(?<![a-z])(?:next|nxt|prev|previous|older)(?:page)?(?![a-z])")
_DIGITS = re.compile(r"([0-9]{1,18})")
_FIRST_PAGE_ENDING = re.compile(r"/?(?:(?:index|default)?\.\w{2,5})?$")

TURNS = 0
"""Stands for a page's number, where a link says only that it leads on or back."""


def page_named(label: str, attributes: list[tuple[str, str]]) -> int | None:
    """The number of the page that an anchor names, `TURNS`, or None if it is no part of a pager."""
    if len(label) > _LONGEST_WITH_SPACES:
        return None
    has_words, page = _read_label(label)
    if has_words:
        return page
    for name, value in attributes:  # it shows only an arrow or an icon
        if name in ("title", "aria-label") and (page := _page_in(value[:_LONGEST_WITH_SPACES])) is not None:
            return page
        if name == "class" and _CLASS.search(value[:200].lower()):
            return TURNS
    arrows = label.strip()
    return TURNS if 0 < len(arrows) < 3 and not arrows.strip(_ARROWS) else None


@lru_cache(4096)  # every anchor comes here, and a site's pages share most of their labels
def _read_label(label: str) -> tuple[bool, int | None]:
    words = label.strip(_ORNAMENTS)
    return len(words) > 1 or words.isalnum(), _page_in(words)


def _page_in(words: str) -> int | None:
    words = " ".join(words.lower().split())
    if number := _NUMBER.fullmatch(words):
        return int(number[1]) or None
    return TURNS if _WORDS.fullmatch(words) else None


def next_pages(url: str, named: Iterable[tuple[str, int]]) -> set[str]:
    """Those of the links that turn the page at `url`. Each comes with what `page_named` said of it."""
    return {target for target, page in named if target and (page == TURNS or _is_page_of(url, target, page))}


def _is_page_of(url: str, target: str, page: int) -> bool:
    """Whether a numbered link leads to a nearby page of the same list, and not to a day, a note or an item."""
    own, other = _DIGITS.split(url), _DIGITS.split(target)
    if own[::2] == other[::2]:
        changed = [(int(old), int(new)) for old, new in zip(own[1::2], other[1::2], strict=True) if old != new]
        return len(changed) == 1 and _is_near(*changed[0], page)
    # A first page's address has no number.
    path = url.partition("?")[0]
    return page <= _NEAR and len(path) < 1000 and target.startswith(_FIRST_PAGE_ENDING.sub("", path, 1))


def _is_near(old: int, new: int, page: int) -> bool:
    """The numbers in the addresses count either pages or entries, from 0 or from 1."""
    if page == 1:
        return new <= 1
    if new in (page, page - 1):
        return abs(new - old) <= _NEAR
    step, first = divmod(new, page - 1)
    return step > 0 and first <= 1 and old % step == first and abs(new - old) <= _NEAR * step
