"""What all ten filters promise, driven as the committer drives them."""

import pkgutil

import pytest

from support.crawling import order
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.queues.rows import Row
from toecrawl.frontier.seen import journal
from toecrawl.frontier.seen.catalogue import BUILT_IN
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.passes import reach_pass
from toecrawl.jobs.state.seen import build_included

URLS = [f"https://site{number % 7}.example/a/{number}" for number in range(2500)]
OTHERS = [f"{url}/" for url in URLS[:500]]
ALIKE = [
    f"https://a.example/{path}"
    for path in ["", "a", "A", "a/", "a-b", "a_b", "a.b", "ab", "a?", "a?b", "%C3%A9", "'%22;--", "$x", "x" * 5000]
] + ["http://a.example/", "https://www.a.example/", "https://a.example/" + "x" * 4999]


def run(work):
    if work:
        work()


class Crawl:
    def __init__(self, path, use, **settings):
        self.folder, self.build = CrawlFolder(path), lambda: pkgutil.resolve_name(BUILT_IN[use])(**settings)
        self.folder.state.mkdir(parents=True)
        self.store = LevelStore(self.folder.database)
        self.begin()

    def begin(self):
        self.filter = self.build()
        self.included = build_included(self.filter, order(URLS[0]), self.store, self.folder, Disk())

    def commit(self, urls, written=True, applied=True):
        """Commit the URLs, and return those that were new."""
        self.included.recent.clear()
        run(at_once(self.included.look_up(urls)))
        changes = {}
        new = [url for url in urls if self.included.add(Row(url, "L"), changes)]
        self.included.plan(changes, 1.0)
        if written:
            self.store.write(changes)
            if applied:
                run(self.included.update_filter())
        return new

    def restart(self):
        run(self.included.finish())
        self.begin()

    def crash(self):
        self.filter.close()
        self.begin()


@pytest.fixture(params=BUILT_IN)
def new_crawl(request, seen_setting, tmp_path):
    crawls = []

    def make():
        crawls.append(Crawl(tmp_path / str(len(crawls)), **seen_setting(request.param)))
        return crawls[-1]

    yield make
    for crawl in crawls:
        crawl.filter.close()
        crawl.store.close()


def test_a_url_is_new_exactly_once(new_crawl):
    crawl = new_crawl()
    assert crawl.commit([]) == []
    assert crawl.commit(URLS[:100] * 2) == URLS[:100]
    assert crawl.commit(URLS) == URLS[100:]
    assert crawl.commit(URLS + OTHERS) == OTHERS
    assert crawl.included.probably_skipped < 0.5


def test_urls_that_are_nearly_alike_are_told_apart(new_crawl):
    crawl = new_crawl()
    assert [new for url in ALIKE for new in crawl.commit([url])] == ALIKE
    crawl.restart()
    assert crawl.commit(ALIKE) == []


def test_a_filter_remembers_after_a_stop(new_crawl):
    crawl = new_crawl()
    crawl.commit(URLS)
    crawl.restart()
    assert crawl.commit(URLS + OTHERS) == OTHERS
    crawl.restart()
    assert crawl.commit(URLS + OTHERS) == []


def test_after_a_crash_a_filter_has_what_was_committed_and_no_more(new_crawl, monkeypatch):
    monkeypatch.setattr(journal, "SAVE_AFTER_KEYS", 150)
    crawl = new_crawl()
    crawl.commit(URLS[:200])
    crawl.commit(URLS[200:300])
    crawl.commit(URLS[300:400], applied=False)
    crawl.crash()
    assert crawl.commit(URLS[:500], written=False) == URLS[400:500]
    crawl.crash()
    assert crawl.commit(URLS[:500]) == URLS[400:500]


def test_a_new_pass_begins_with_nothing_seen(new_crawl):
    crawl = new_crawl()
    crawl.commit(URLS[:50])
    run(crawl.included.finish())
    reach_pass(crawl.store, 2)
    crawl.begin()
    assert Statistics.load(crawl.store).pass_number == 2
    assert crawl.commit(URLS[:60]) == URLS[:60]
    assert crawl.commit(URLS[:60]) == []
    assert not (crawl.folder.state / "seen-1").exists()


def test_two_crawls_know_nothing_of_each_other(new_crawl):
    assert new_crawl().commit(URLS[:50]) == new_crawl().commit(URLS[:50]) == URLS[:50]
