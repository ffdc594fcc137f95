"""Notices a seed that still answers but has lost its links or its posts, as behind a maintenance page."""

from collections.abc import MutableMapping
from typing import Any, NamedTuple

import msgspec
import xxhash

from toecrawl.engine.api import CrawlURI, Hop
from toecrawl.engine.translation.language import marked
from toecrawl.processors.extract.text.blocks import blocks_of
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.extract.text.notice import is_notice, running_text, sounds_like_a_notice
from toecrawl.processors.postprocess.alerts.wording import say

LOST, BACK, REDESIGNED = marked("Seed has lost its content"), marked("Seed is back"), marked("Seed has another look")
_GONE = (404, 410)
_PASSES_OF_A_NEW_DESIGN = 24
_LEAST_OWN_LINKS = 3


class Look(NamedTuple):
    """What a seed's page offers."""

    links: int = 0
    own_links: int = 0
    """The links outside its navigation, sidebar and footer."""
    is_notice: bool = False
    tells_of_trouble: bool = False
    """Whether any line sounds like a notice, as one within the site's template does."""


class SeedState(msgspec.Struct):
    links: int = 0
    own_links: int = 0
    had_posts: bool = False
    lost_in: int = 0
    """The pass in which it lost them. 0 while it is sound."""


def is_seed_page(curi: CrawlURI) -> bool:
    """Whether it is a seed's answer, after any redirects. Refusals and errors are symptoms of their own."""
    is_answered = (curi.status == 200 and not curi.truncated) or curi.status in _GONE
    return is_answered and not curi.hops.strip(Hop.REDIRECT) and not is_captcha(curi)


def look_at(curi: CrawlURI) -> Look:
    if curi.status in _GONE or not curi.is_html:
        return Look()
    blocks = blocks_of(curi)
    frames = {frame.get("src") for frame in curi.dom.iter("frame", "iframe")}
    links = {link.get("href") for block in blocks for link in block.links}
    own = {link.get("href") for block in blocks if not block.is_marked for link in block.links}
    return Look(len(links | frames), len(own), is_notice(curi), any(map(sounds_like_a_notice, running_text(curi)[:50])))


def _key(seed: str) -> str:
    return "seed " + xxhash.xxh3_64_hexdigest(seed.encode())


def is_lost(seed: str, state: MutableMapping[str, Any]) -> bool:
    return bool(state.get(_key(seed), {}).get("lost_in"))


def _loss(old: SeedState, look: Look, has_posts: bool) -> str:
    """What the seed has lost since it was last sound. Empty if nothing."""
    if has_posts:
        return ""
    if old.had_posts:
        return say("It gave posts before, and now gives none.")
    has_fewer = look.own_links < old.own_links
    if look.is_notice and (has_fewer or not old.own_links):
        return say("It shows a notice that the site is busy or closed.")
    if old.links and look.links * 5 <= old.links:
        return say("Its links fell from {before:,} to {now:,}.", before=old.links, now=look.links)
    has_few = old.own_links >= _LEAST_OWN_LINKS and look.own_links * 5 <= old.own_links
    if has_few or (has_fewer and look.tells_of_trouble and look.own_links * 3 <= old.own_links * 2):
        template = marked("The links of its own content fell from {before:,} to {now:,}.")
        return say(template, before=old.own_links, now=look.own_links)
    return ""


def note_seed(
    curi: CrawlURI, look: Look, has_posts: bool, had_posts: bool, state: MutableMapping[str, Any]
) -> tuple[str, str] | None:
    """The title and text of an alert, if the seed is lost or back. `had_posts` is for one that has no state yet."""
    key = _key(curi.seed)
    old = msgspec.convert(state.get(key, {"had_posts": had_posts}), SeedState)
    loss = _loss(old, look, has_posts)
    if loss and not old.lost_in:
        state[key] = msgspec.structs.replace(old, lost_in=curi.pass_number)
        answer = say("The seed answers with status {status}.", status=curi.status)
        return LOST, " ".join(
            [answer, loss, say("New pages and posts may be missed. You will be told when it is back.")]
        )
    may_be_a_design = look.own_links and not look.tells_of_trouble
    if loss and not (may_be_a_design and curi.pass_number - old.lost_in >= _PASSES_OF_A_NEW_DESIGN):
        return None
    state[key] = SeedState(look.links, look.own_links, has_posts)
    if loss:
        text = say("It has been so since pass {number}, and this now counts as normal.", number=old.lost_in)
        return REDESIGNED, text
    if old.lost_in:
        return BACK, say("It shows its content again, which it had lost in pass {number}.", number=old.lost_in)
    return None
