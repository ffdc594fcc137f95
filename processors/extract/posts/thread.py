"""What a page says of its thread: the title, the address of its first page, the board, and each post's subject."""

import re
from collections.abc import Callable
from typing import NamedTuple

from toecrawl.processors.extract.posts import roles
from toecrawl.processors.extract.posts.identity import thread_of
from toecrawl.processors.extract.posts.marks import CONTROL
from toecrawl.processors.extract.posts.outline import Node, Outline
from toecrawl.processors.extract.posts.records import PostRecord
from toecrawl.processors.extract.text.blocks import length_of, segment
from toecrawl.processors.extract.text.spaces import collapsed

Resolver = Callable[[str | None], str | None]
_NodeTest = Callable[[Node], bool]
_LONGEST = 300
_OUT_OF_SIGHT = roles.HIDDEN | roles.SURROUNDINGS
_NOT_LETTERS = re.compile(r"[\W_]+")
_RE = re.compile(r"^\W*(?:(?:re|aw|sv|回复|回覆|答复) ?(?:\[?\d+\]?)? ?[:：] ?)+", re.I)
_SEPARATOR = re.compile(r"\s+[-–—·•»›]+\s+|\s*[|｜_]\s*|(?<=[^\x00-\u2fff])-+|-+(?=[^\x00-\u2fff])")
_PAGE_LABEL = re.compile(r"\W*(?:(?:page|seite) (\d{1,6})(?: (?:of|von) \d+)?|第 ?(\d{1,6}) ?[页頁])\W*", re.I)
_CRUMBS = re.compile(r"bread-?crumb|crumbs?\b|\bnavigate_section|\bnavlinks|^pt$", re.I)
_STEPS_OF_A_TRAIL = ("›", "»", ">", ">>", "→")
_PAGER = re.compile(r"pagin|paging|pager|pages|page-?(?:nav|num|link)|\bpg\b", re.I)
_BOARD = re.compile(
    r"viewforum|forumdisplay|showforum|[?;&](?:board|fid)=|/(?:forums?|boards?|c|category)[/-][^?#]", re.I
)
_NO_BOARD = re.compile(r"search|login|^\.?/?(?:index\.\w+)?(?:\?sid=\w+)?$")
_OF_A_SITE = re.compile(r"logo|brand|masthead|site[-_]?(?:title|name|desc)|forumtitle", re.I)
_SITE_NAME = re.compile(r"^.{0,30}(?:\bforums?|\bcommunity|论坛|論壇|社区)$", re.I)
_A_NAME = 24
"""In bytes of UTF-8. The names of sites and boards are seldom longer."""
_NAMES_THE_SITE = (
    "//meta[@property='og:site_name' or @name='application-name']/@content"
    " | //img[contains(@src, 'logo') or contains(@class, 'logo') or contains(@id, 'logo') or ../@href='/']/@alt"
    " | //a[@href='/']/text()"
)
_COPYRIGHT = re.compile(r"©|^copyright (?:\(c\)|\d)|版[权權]所有", re.I)
_OF_THE_SOFTWARE = re.compile(r"powered by .*|view(?:ing)? (?:topic|thread)|thema anzeigen|查看主题", re.I)
_OVER_POSTS = re.compile(
    r"[\W\d]*(?:\w+ )?(?:repl(?:y|ies)|answers?|comments?|responses?|posts|messages|thoughts|discussion|question"
    r"|antworten)(?: (?:to|on|in) .*)?[\W\d]*|.{0,8}(?:回复|回覆|评论|評論|回答|留言).{0,8}",
    re.I,
)
_OF_A_THREAD = re.compile(r"(?:topic|thread)[-_]?(?:title|subject)", re.I)
_NUMBERED_PAGE = re.compile(r"((?:thread|topic|read|/t)[a-z]{0,20}[-_/]?\d+[-_/])(\d{1,3})(?=[-_/.]|$)")
_PAGE_IN_A_PATH = re.compile(r"[/_-](?:comment-page|page|seite)[/_-]?(\d{1,6})(?=/?$|\.\w+$)")
_PAGE_NUMBER = re.compile(r"(?:page|cpage|paged|pn|pg|pageno|page_?num)=(\d{1,9})")
_OFFSET = re.compile(r"(?:start|st|offset)=(\d{1,9})")
_OFFSET_AFTER_A_POINT = re.compile(r"(topic=\d+)\.(\d+)")


class Thread(NamedTuple):
    title: str | None
    url: str | None
    board: str | None
    is_continued: bool
    """Whether the page is known to come after the thread's first."""


def find_thread(page: Outline, records: list[PostRecord], address: str, resolve: Resolver) -> Thread:
    first_page, is_continued = first_page_of(address)
    if linked := _linked_first_page(page, resolve):
        first_page, is_continued = first_page if is_continued else linked, True
    series, numbers = thread_of(address), _numbers(address)

    def leads_away(node: Node) -> bool:
        links = [node.link] if node.link else [one for one in node.children[:3] if one.tag == "a"]
        targets = (resolve(one.element.get("href")) for one in links if page.size(one) > 0.9 * page.size(node))
        return any(url and thread_of(url) != series and numbers.isdisjoint(_numbers(url)) for url in targets)

    def is_own(link: Node) -> bool:
        return thread_of(resolve(link.element.get("href")) or "") == series

    title = _title(page, records[0], leads_away, is_own, address)
    if title is None or _SITE_NAME.search(title):
        title = _heading_above(page, records[0], leads_away, must_be_named=bool(title)) or title
    return Thread(title, first_page or None, _board(page, records[0], title, series, resolve), is_continued)


def first_page_of(url: str) -> tuple[str, bool]:
    """The address without its page number, and whether that number was of a later page."""
    path, _, query = url.partition("?")
    is_later, kept = False, []
    for field in filter(None, query.split("&")):
        if paging := _PAGE_NUMBER.fullmatch(field) or _OFFSET.fullmatch(field):
            is_later |= int(paging[1]) > (paging.re is _PAGE_NUMBER)
        elif paging := _OFFSET_AFTER_A_POINT.fullmatch(field):
            is_later |= bool(paging[2].strip("0"))
            kept.append(f"{paging[1]}.0")
        else:
            kept.append(field)
    if paging := _PAGE_IN_A_PATH.search(path):
        is_later |= int(paging[1]) > 1
        rest = path[paging.end() :]
        path = path[: paging.start()] + (rest or ("/" if paging[0].startswith("/") else ""))
    elif paging := _NUMBERED_PAGE.search(path):
        is_later |= int(paging[2]) > 1
        path = f"{path[: paging.start(2)]}1{path[paging.end() :]}"
    return path + ("?" + "&".join(kept) if kept else ""), is_later


def subject_of(page: Outline, record: PostRecord, title: str | None) -> str | None:
    """The post's own subject line. None if it only repeats the thread's title, as a reply's does."""
    body = record.body
    if body is None:
        return None
    for node in page.nodes[max(record.span.start, body.number - 100) : body.number]:
        if not node.roles & roles.TITLE or node.holds(body) or any(node.holds(mark.node) for mark in record.byline):
            continue
        above = (one for one in node.lineage(5) if not one.holds(body))
        if any(one.roles & (roles.PERSON | roles.TRIMMING | roles.HIDDEN | roles.QUOTE) for one in above):
            continue
        words = _words(page, node)
        if words and not CONTROL.fullmatch(words):
            key = _letters(_RE.sub("", words))
            title_key = _letters(title or "")
            is_the_title = key in title_key or (title_key in key and len(key) < 1.5 * len(title_key))
            return None if _RE.match(words) or is_the_title else words
    return None


def _numbers(url: str) -> set[str]:
    """Those that are long enough to be a thread's id, which its address keeps when its name changes."""
    return set(re.findall(r"(?<!\w)\d{5,}(?!\w)", url.partition("://")[2].partition("/")[2]))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.replace("™", "TM")).casefold()


def _words(page: Outline, node: Node) -> str:
    is_short = 0 < page.size(node) <= 3 * _LONGEST and node.end - node.number < 30
    return collapsed(" ".join(block.text for block in segment(node.element)))[:_LONGEST] if is_short else ""


def _names(node: Node) -> str:
    get = node.element.get
    return f"{get('id', '')} {get('class', '')} {get('aria-label', '')} {get('itemtype', '')}"[:200].strip()


def _heading_above(page: Outline, first: PostRecord, leads_away: _NodeTest, must_be_named: bool) -> str | None:
    """The nearest heading above the first post, for a forum whose tabs all have the site's name."""
    for node in reversed(page.nodes[: first.span.start]):
        if not node.roles & roles.TITLE or (node.roles | node.within) & (_OUT_OF_SIGHT | roles.PERSON):
            continue
        is_a_title = _OF_A_THREAD.search(_names(node)) or (node.tag in ("h2", "h3") and not must_be_named)
        words = _words(page, node) if is_a_title else ""
        if words and not (leads_away(node) or _SITE_NAME.search(words)):
            return _RE.sub("", words)
    return None


def _title(page: Outline, first: PostRecord, leads_away: _NodeTest, is_own: _NodeTest, address: str) -> str | None:
    """The heading above the first post that the tab's title repeats. The site's and the board's names are links."""
    tab = collapsed(page.title)
    parts = [part for part in _SEPARATOR.split(tab) if part and not _PAGE_LABEL.fullmatch(part)]
    tab_key, part_keys = _letters(tab), [_letters(part) for part in parts]
    later_parts = set(part_keys[1:])
    of_the_site = _site_names(page, address, parts)
    best, title, not_titles = 0.0, None, set(of_the_site)
    start, heading = first.body.number if first.body else 0, None
    for node in [*page.nodes[:start], *(one for one in page.headings[:9] if one.number > start)]:
        if not (node.roles & roles.TITLE or node.link is node) or node.end_piece - node.first_piece > 6:
            continue
        words = page.words(node) if node.link else _words(page, node)
        key = _letters(_RE.sub("", words))
        is_in_the_tab = key in tab_key and any(part in key or len(key) * 2 > len(part) for part in part_keys)
        is_in_the_tab |= any(len(part) > 20 and part in key for part in part_keys)  # it may add "[closed]"
        if not key or not (
            is_in_the_tab or (node.tag == "h1" and node.number < start and not node.within & _OUT_OF_SIGHT)
        ):
            continue
        is_of_the_site = any(_OF_A_SITE.search(_names(one)) and page.size(one) < 300 for one in node.lineage(3))
        if is_of_the_site or key in of_the_site:
            of_the_site.add(key)
            not_titles.add(key)
        elif leads_away(node) and node.number < first.span.start:
            not_titles.add(key)
        elif node.roles & roles.TITLE and not node.roles & roles.PERSON:
            begins_the_tab = bool(parts) and (tab_key.startswith(key) or _letters(parts[0]) in key)
            score = is_in_the_tab + 1.5 * begins_the_tab + (node.tag == "h1") / 2 + min(len(key), 100) / 200
            is_its_own_link = node.tag == "a" and node.number < first.span.start and is_own(node)
            score += is_its_own_link - (key in later_parts) / 2
            if score > best:
                heading = node
                inner = page.nodes[node.number + 1 : node.end]
                has_a_trail = " | " in words or any(one.tag == "a" and leads_away(one) for one in inner)
                best, title = score, parts[0] if has_a_trail and begins_the_tab else _RE.sub("", words)
    if title and heading and heading.tag == "h1" and (under := _heading_under(page, heading, first, leads_away)):
        is_a_name = length_of(title) <= max(_A_NAME, length_of(under)) and not title.endswith(("?", "？", "!", "！"))
        is_a_name &= not _OF_A_THREAD.search(_names(heading))
        is_in_the_tab = _letters(under) in later_parts - not_titles
        if is_a_name and (is_in_the_tab or _SITE_NAME.search(title) or part_keys in ([], [_letters(title)])):
            return under
    # A heading that is only the end of the tab's title is the site's name.
    if title and not (_letters(title) in later_parts and _letters(parts[0]) not in not_titles and best < 1.15):
        return title
    return _own_part(parts, of_the_site, not_titles)


def _site_names(page: Outline, address: str, parts: list[str]) -> set[str]:
    """The letters of those parts of the tab's title that the page or its host gives as the site's name."""
    said = page.nodes[0].element.getroottree().xpath(_NAMES_THE_SITE)[:20]
    names = {_letters(str(name)[:200]) for name in (*said, *address.partition("://")[2].partition("/")[0].split("."))}
    notices = _letters(
        "".join(piece for piece in page.pieces[-30:] if _COPYRIGHT.search(piece[:30]) and len(piece) < 200)
    )
    keys = (key for key in map(_letters, parts) if key)
    return {key for key in keys if key in names or (length_of(key) > 5 and key in notices)}


def _heading_under(page: Outline, top: Node, first: PostRecord, leads_away: _NodeTest) -> str:
    """The words of the one `h2` between an `h1` and the first post, unless an article is there too."""
    between = page.nodes[top.end : first.span.start]
    found = [node for node in between if node.tag == "h2" and not (node.roles | node.within) & _OUT_OF_SIGHT]
    found = [node for node in found if not leads_away(node)]
    if len(found) != 1 or any(node.tag == "p" and page.size(node) > 100 for node in between):
        return ""
    words = _RE.sub("", _words(page, found[0]))
    return "" if _OVER_POSTS.fullmatch(words) or _SITE_NAME.search(words) else words


def _own_part(parts: list[str], of_the_site: set[str], not_titles: set[str]) -> str | None:
    """The part of the tab's title that is the thread's: the first, unless that is the site's or far shorter."""
    are_the_sites = [_letters(part) in of_the_site or bool(_SITE_NAME.search(part)) for part in parts]
    own = [place for place, part in enumerate(parts) if not (are_the_sites[place] or _letters(part) in not_titles)]
    own = [place for place in own if not _OF_THE_SOFTWARE.fullmatch(parts[place])]
    if not own:
        return None
    texts = [parts[place] for place in own if not any(are_the_sites[own[0] : place])]  # a slogan follows the name
    longest = max(reversed(texts), key=length_of)
    return longest if are_the_sites[0] or length_of(longest) > max(_A_NAME, 2 * length_of(texts[0])) else texts[0]


def _board(page: Outline, first: PostRecord, title: str | None, series: str, resolve: Resolver) -> str | None:
    """The last link of the breadcrumb trail that is not the thread's own, or else the nearest link to a board."""
    in_a_trail: list[tuple[str, bool]] = []
    to_a_board: list[tuple[str, bool]] = []
    for node in page.nodes[: first.span.start]:
        href = node.element.get("href", "")[:500] if node.tag == "a" else ""
        if not href or _NO_BOARD.search(href) or not 0 < page.size(node) < 150:
            continue
        is_a_crumb = any(_CRUMBS.search(name) for one in node.lineage(5) for name in _names(one).split())
        before = node.element.getprevious()
        is_a_crumb |= before is not None and before.tag == "a" and (before.tail or "").strip() in _STEPS_OF_A_TRAIL
        is_a_board = _BOARD.search(href) and not (node.within | node.roles) & (roles.SURROUNDINGS | roles.TRIMMING)
        if is_a_crumb or is_a_board:
            words, target = page.words(node), resolve(href)
            is_own = _letters(words) in _letters(title or "") and len(words) * 2 > len(title or "")
            if target and thread_of(target) != series and not is_own and not CONTROL.fullmatch(words):
                (in_a_trail if is_a_crumb else to_a_board).append((words, bool(_BOARD.search(href))))
    if in_a_trail:
        return max(reversed(in_a_trail), key=lambda crumb: crumb[1])[0]
    boards = [words for words, _ in to_a_board]
    tab = _letters(page.title)
    named = [words for words in boards if _letters(words) in tab]
    return named[-1] if named else boards[0] if len(set(boards)) == 1 else None


def _linked_first_page(page: Outline, resolve: Resolver) -> str | None:
    """Where the "1" of the page numbers leads, if they show that this page is another."""
    for index, piece in enumerate(page.pieces):
        link = page.owners[index].link if piece.strip(". …") == "1" else None
        pager = link and next((one for one in link.lineage(5) if one.tag != "a" and _PAGER.search(_names(one))), None)
        if not link or not pager or _is_current(link):
            continue
        around = pager.parent if pager.parent and pager.end_piece - pager.first_piece == 1 else pager
        for other in range(index + 1, min(around.end_piece, index + 15)):
            owner = page.owners[other]
            if page.pieces[other].strip("[] ").isdecimal() and (not owner.link or _is_current(owner.link)):
                return resolve(link.element.get("href"))
    return None


def _is_current(link: Node) -> bool:
    marked = (re.search("current|active|selected", _names(one), re.I) for one in link.lineage(2))
    return "aria-current" in link.element.attrib or any(marked)
