"""Whether a pass could see the site. Each page is compared with itself, since passes need not fetch the same ones."""

from collections.abc import Collection, Iterator, MutableMapping
from typing import Any

import msgspec
import xxhash

from toecrawl.engine.api import CrawlURI, Status
from toecrawl.engine.status import describe, is_transient
from toecrawl.engine.translation.language import marked
from toecrawl.processors.extract.posts import Posts
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.postprocess.alerts.seeds import is_lost
from toecrawl.processors.postprocess.alerts.wording import say
from toecrawl.processors.postprocess.changes.readers import DELETED

BLOCKED, UNREACHABLE, NO_POSTS = marked("Blocked"), marked("Site not answering"), marked("No posts found")
_REFUSALS = (401, 403, 429, 451, Status.ROBOTS_DISALLOWED)
_CAPTCHA = marked("a captcha page")
_SAMPLE = 20
_READ, _HAD_POSTS, _LOST = 1, 2, 4


def _key(url: str) -> str:
    return "page " + xxhash.xxh3_64_hexdigest(url.encode())


def had_posts(url: str, state: MutableMapping[str, Any]) -> bool:
    return bool(state.get(_key(url), 0) & _HAD_POSTS)


class Symptom(msgspec.Struct):
    pages: int = 0
    fresh: int = 0
    """How many of the pages were fine the last time that they were fetched."""
    has_seed: bool = False
    cause: str = ""
    url: str = ""

    def note(self, curi: CrawlURI, cause: str, is_fresh: bool) -> None:
        if not self.pages or (is_fresh and not self.fresh):
            self.cause, self.url = cause, curi.url
        self.pages += 1
        self.fresh += is_fresh
        self.has_seed |= curi.is_seed


class PassHealth(msgspec.Struct):
    """What one pass could and could not read."""

    read: int = 0
    known: int = 0
    """Pages that were asked for, and had been read in an earlier pass."""
    known_with_posts: int = 0
    lost: dict[str, Symptom] = {}
    """The known pages that can no longer be read, by symptom."""
    refusals: dict[str, Symptom] = {}
    """The refusals of any page, by cause."""
    tried_seeds: list[str] = []
    """Some of the seeds that were asked for while nothing could be read."""

    def observe(self, curi: CrawlURI, state: MutableMapping[str, Any]) -> None:
        key = _key(curi.url)
        if curi.is_seed and not self.read:
            self._note_try(key)
        before = now = state.get(key, 0)
        has_posts = bool(curi.results.get(Posts))
        is_gone = curi.status in (404, 410) or DELETED in curi.annotations
        is_good = 200 <= curi.status < 300
        symptom, cause, is_fresh = "", describe(curi.status), not before & _LOST
        if curi.status in _REFUSALS or (not has_posts and is_captcha(curi)):
            symptom, cause = BLOCKED, cause if curi.status in _REFUSALS else _CAPTCHA
            self.refusals.setdefault(cause, Symptom()).note(curi, cause, is_fresh=True)
        elif is_transient(curi.status) or curi.status in (Status.ROBOTS_UNREACHABLE, Status.PREREQUISITE_FAILED):
            symptom = UNREACHABLE
        elif curi.status <= 0 or (not has_posts and is_lost(curi.seed, state)):  # the job's own doing
            return
        elif before & _HAD_POSTS and not has_posts:
            symptom, is_fresh = NO_POSTS, is_fresh and not is_gone
        elif is_good:
            now = (_READ | _HAD_POSTS) if has_posts else _READ
        self.read += is_good and symptom != BLOCKED
        self.known += bool(before)
        self.known_with_posts += bool(before & _HAD_POSTS)
        if before and symptom:
            self.lost.setdefault(symptom, Symptom()).note(curi, cause, is_fresh)
            now = 0 if is_gone else before | _LOST
        if now != before:
            state[key] = now

    def _note_try(self, key: str) -> None:
        """A pass that read nothing tries its seeds anew when it is started again. What it met before is then past."""
        if key in self.tried_seeds:
            self.known = self.known_with_posts = 0
            self.lost, self.refusals, self.tried_seeds = {}, {}, []
        self.tried_seeds = [*self.tried_seeds, key][:_SAMPLE]

    @property
    def permanent_refusals(self) -> set[str]:
        """The refusals that are a site's permanent rules, which a pass that fetches little may happen not to meet."""
        return self.refusals.keys() - {_CAPTCHA, describe(429)}

    def troubles(self, usual: Collection[str], early: bool) -> Iterator[tuple[str, str, str]]:
        """Each trouble's title, text and example URL. One closed thread is reported once; a closed site each pass.

        The `usual` refusals are no news on a page that was never read. `early` in a pass, a few pages are no sample.
        """
        for title, seen in self.lost.items():
            if early and title != BLOCKED and seen.pages < _SAMPLE:
                continue
            total = self.known_with_posts if title == NO_POSTS else self.known
            is_news = seen.fresh > 0 if title == BLOCKED else seen.fresh * 10 >= total
            if is_news or seen.has_seed or seen.pages * 2 >= total:
                template = marked("{count:,} of {total:,} pages that could be read before now cannot ({cause}).")
                if title == NO_POSTS:
                    template = marked("{count:,} of {total:,} pages that gave posts before now give none ({cause}).")
                yield title, say(template, count=seen.pages, total=total, cause=seen.cause), seen.url
        for cause, seen in self.refusals.items():
            if seen.has_seed:
                yield BLOCKED, say("A seed could not be read ({cause}).", cause=cause), seen.url
            elif cause not in usual:
                template = marked("Pages not read ({cause}): {count:,}. The pass before had none.")
                yield BLOCKED, say(template, cause=cause, count=seen.pages), seen.url
