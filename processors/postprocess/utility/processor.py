"""The `utility_pages` processor, which `scope.skip_utility_pages` adds to the chain."""

import re
from functools import lru_cache
from urllib.parse import unquote

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, Stage, Status
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.traps.content import digest
from toecrawl.processors.postprocess.traps.parameters import PAGING, is_subject
from toecrawl.processors.postprocess.utility.page import Page, is_front
from toecrawl.processors.postprocess.utility.signs import Sign, Strength, fields_of, sign_of, without_variants
from toecrawl.processors.postprocess.utility.software import Listed, listings_of
from toecrawl.processors.postprocess.utility.trials import Trial, Verdicts, finding_of
from toecrawl.processors.postprocess.utility.words import LANGUAGE, NEVER_CONTENT, Kind, as_word

REASON = "utility_pages"
_TRIAL = "utility_trial"
"""The key, in a link's data, of its Trial."""
_JUDGED_HOPS = (Hop.LINK, Hop.SPECULATIVE)
_LONGEST_URL = 2000
_MOST_LINKS = 2000
_NUMBERS = re.compile(r"\b[^\W\d]*+\d\w*")


@lru_cache(4096)
def _read_url(url: str) -> tuple[Sign | None, tuple[Listed, ...]]:
    return sign_of(url), listings_of(unquote(split_url(url)[1]))


class UtilityPages(Processor):
    """Drops the links to pages that act or repeat, such as `?action=edit` or `?sort=price`.

    A sure sign, or two lesser ones, drop a link at once. With one lesser sign, the first pages of that form are
    fetched, and the rest are left out if all of those prove to be utility pages. scope.log has a line for each:

        utility_pages https://wiki.example/Tea?action=edit L https://wiki.example/Tea
    """

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    @property
    def _is_on(self) -> bool:
        """The setting may be turned off while the crawl runs."""
        return self.crawl.order.scope.skip_utility_pages

    def should_process(self, curi: CrawlURI) -> bool:
        return self._is_on and (bool(curi.links) or _TRIAL in curi.data)

    async def process(self, curi: CrawlURI) -> None:
        page = Page(curi)
        if curi.is_html and curi.is_large:
            await self.offload(curi, page.read_ahead, heavy=True)
        linked = {link.url for link in curi.links}
        skipped = []
        async for link in paced(curi.links):
            if link.hop in _JUDGED_HOPS and link.method == "GET" and (cause := self._cause(curi, page, link, linked)):
                self._note(link.url, cause)
                skipped.append(link)
        curi.drop_links(skipped, REASON)
        if _TRIAL in curi.data and curi.hops.endswith(_JUDGED_HOPS):
            await self._learn(curi, page, Trial(*curi.data[_TRIAL]))

    def _cause(self, curi: CrawlURI, page: Page, link: Link, linked: set[str]) -> str:
        """Why the link is left out. Empty if it is followed."""
        if len(link.url) > _LONGEST_URL or self.crawl.is_known(link.url):
            return ""
        sign, listings = _read_url(link.url)
        added = "" if sign else _added_field(link.url, curi.url)
        tool = "" if sign or added else page.tool_form(link.url)
        if not (sign or listings or added or tool):
            return ""
        if not self._is_in_scope(curi, link.url) or _is_like(link.url, curi.seed):
            return ""
        for listed in listings:
            if re.search(listed.page, curi.url) and (not listed.markup or page.holds(listed.markup)):
                return f"{listed.kind}, by the list for {listed.software}"
        if added:
            place = link.url.partition("?")[0] if is_subject(added) else ""  # one script's ids say nothing of another's
            return self._try(page, link, Kind.COPY, "", place + _NUMBERS.sub("0", added))
        if tool:
            return self._try(page, link, Kind.TOOL, "", _NUMBERS.sub("0", tool))
        if not sign:
            return ""
        if sign.strength is Strength.SURE:
            return f"{sign.kind}, by `{sign.word}`"
        plain_urls = (sign.plain, sign.plain + "/")
        has_plain = any(self._is_followed(curi, url, linked) for url in plain_urls if url != link.url)
        if sign.strength is Strength.VARIANT:
            return self._variant_cause(curi, link, sign, has_plain)
        return self._word_cause(page, link, sign, has_plain)

    def _is_in_scope(self, curi: CrawlURI, url: str) -> bool:
        return self.crawl.scope.decide(url, curi.hops + Hop.LINK)[0]

    def _is_followed(self, curi: CrawlURI, url: str, linked: set[str]) -> bool:
        return url == curi.url or self.crawl.is_known(url) or (url in linked and self._is_in_scope(curi, url))

    def _variant_cause(self, curi: CrawlURI, link: Link, sign: Sign, has_plain: bool) -> str:
        """Of a page that is linked only as variants, the first is fetched: in every pass the same one."""
        other = sign.plain
        if not has_plain and without_variants(curi.url) == sign.plain and link.url != curi.url:
            other = curi.url
        elif not has_plain:
            key = f"address {sign.kind.name} {digest(sign.plain):x}"
            other = self.state.get(key, link.url)
            if other == link.url or not self._is_in_scope(curi, other):
                self.state[key] = link.url
                return ""
            if self.crawl.pass_number > 1:  # the link that had it may be gone
                curi.add_link(other, context=link.context, priority=link.priority, data=link.data)
        return f"{sign.kind}, by `{sign.word}`; the page is crawled as {other}"

    def _word_cause(self, page: Page, link: Link, sign: Sign, has_plain: bool) -> str:
        is_about_page = page.is_named_by(sign.plain)
        is_nofollow = link.url in page.nofollow
        if sign.kind is Kind.PRINT and not (is_about_page or has_plain):
            return ""  # it may be the only version
        by_word = f"{sign.kind}, by `{sign.word}`"
        if sign.strength is Strength.LIKELY and (is_about_page or (has_plain and not is_front(sign.plain))):
            return f"{by_word}, of a page that is crawled"
        is_doubtful = sign.may_be_a_name or sign.kind in (Kind.SORT, Kind.FEED)
        if is_nofollow and not is_doubtful:
            is_likely = sign.strength is Strength.LIKELY and sign.kind is not Kind.PRINT
            if is_likely or is_about_page or sign.kind in NEVER_CONTENT:
                return f"{by_word} and rel=nofollow"
        is_past = sign.kind in (Kind.HISTORY, Kind.DIFF) and "=" in sign.word
        if is_about_page or has_plain or is_past or sign.kind in NEVER_CONTENT or (is_nofollow and not is_doubtful):
            return self._try(page, link, sign.kind, sign.word, sign.form)
        return ""

    def _try(self, page: Page, link: Link, kind: Kind, word: str, form: str) -> str:
        """The cause, if the link's form has proved to be of utility pages. If it is in doubt, the link is a sample."""
        is_nofollow = link.url in page.nofollow
        origin = split_url(link.url)[0]
        trial = Trial(f"{origin} {is_nofollow:d} {form}", str(kind), word, is_nofollow, self._is_hidden(page, link))
        verdicts = Verdicts(self.state)
        cause = verdicts.cause(trial)
        if not cause and not verdicts.is_cleared(trial):
            link.data = {**(link.data or {}), _TRIAL: list(trial)}
        return cause

    def _is_hidden(self, page: Page, link: Link) -> bool:
        """Whether the link lies where content says noindex too: in such a folder, or on a site that always does."""
        key = f"indexed {split_url(link.url)[0]}"
        if not page.is_noindex and key not in self.state:
            self.state[key] = True
        return page.is_noindex and not ("?" in link.url and key in self.state)

    async def _learn(self, curi: CrawlURI, page: Page, trial: Trial) -> None:
        verdicts = Verdicts(self.state)
        if verdicts.is_cleared(trial):
            return
        leads_on = any(self._is_new_content(curi, page, link, trial) for link in curi.links[:_MOST_LINKS])
        via = await self.crawl.read_back(curi.via) if curi.via else None
        finding = await self.offload(curi, finding_of, curi, page, trial, via, leads_on, heavy=True)
        verdicts.add(trial, finding, curi.url)

    def _is_new_content(self, curi: CrawlURI, page: Page, link: Link, trial: Trial) -> bool:
        is_a_view = _TRIAL in (link.data or ()) or link.url.startswith((curi.via + "?", curi.via + "&", curi.url))
        if trial.kind == Kind.TOOL and link.hop is not Hop.EMBED:
            is_a_view = is_a_view or page.is_mentioned_in(link.url)
        if is_a_view or (link.hop is Hop.EMBED and curi.is_html and trial.word):
            return False
        return not self.crawl.is_known(link.url) and self.crawl.scope.decide(link.url, curi.hops + link.hop)[0]

    def before_fetch(self, curi: CrawlURI) -> None:
        """Leave out what was queued before its form was proved, or before the setting was turned on."""
        if not self._is_on or not curi.hops.endswith(_JUDGED_HOPS):
            return
        trial = curi.data.get(_TRIAL)
        cause = Verdicts(self.state).cause(Trial(*trial)) if trial else sure_cause(curi.url, curi.seed)
        if cause:
            self._note(curi.url, cause)
            curi.finish(Status.OUT_OF_SCOPE, REASON)

    def _note(self, url: str, cause: str) -> None:
        key = f"skipped {digest(url):x}"
        if key not in self.state:
            self.state[key] = cause

    def explain_url(self, url: str) -> str:
        cause = self.state.get(f"skipped {digest(url):x}")
        return f"a link to it was taken for {cause}; as a seed it would be fetched" if cause else ""


def sure_cause(url: str, seed: str) -> str:
    """The cause that needs no look at the linking page, if there is one."""
    sign, listings = _read_url(url) if len(url) <= _LONGEST_URL else (None, ())
    causes = [f"{each.kind}, by the list for {each.software}" for each in listings if not (each.page or each.markup)]
    if sign and sign.strength is Strength.SURE:
        causes.append(f"{sign.kind}, by `{sign.word}`")
    return causes[0] if causes and not _is_like(url, seed) else ""


def _is_like(url: str, seed: str) -> bool:
    """Whether the URL is a utility page of the seed's own sort. Whoever starts at a history wants its next page."""
    (sign, listings), (seed_sign, seed_listings) = _read_url(url), _read_url(seed[:_LONGEST_URL])
    if sign:
        return sign.strength is not Strength.VARIANT and seed_sign is not None and sign.word == seed_sign.word
    return bool(listings) and listings == seed_listings


def _added_field(url: str, page_url: str) -> str:
    """The one field that a URL adds to its page's, or has in another's place. A next page or translation has none."""
    if "=" not in url or is_front(page_url):
        return ""
    (address, _, query), (page_address, _, page_query) = url.partition("?"), page_url.partition("?")
    fields, own = set(fields_of(query)), set(fields_of(page_query))
    if address != page_address or len(fields - own) != 1:
        return ""
    (field,) = fields - own
    name, lost = field.partition("=")[0], own - fields
    if lost and (len(lost) > 1 or not fields & own or lost.pop().partition("=")[0] == name):
        return ""
    return "" if PAGING.fullmatch(as_word(name)) or LANGUAGE.fullmatch(as_word(name)) else field
