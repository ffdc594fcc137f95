from toecrawl import CrawlURI
from toecrawl.engine.link import JUST_RESOLVED, Link
from toecrawl.engine.run.link_check import check_links, needs_a_thread


def test_a_link_that_was_changed_after_it_was_resolved_is_parsed_again():
    curi = CrawlURI("http://h.test/")
    curi.links = [Link("http://h.test/a"), Link("http://h.test/b")]
    JUST_RESOLVED.update(link.url for link in curi.links)
    curi.links[1].url += "/../c d"
    check_links(curi, "test")
    assert [link.url for link in curi.links] == ["http://h.test/a", "http://h.test/c%20d"]
    assert not JUST_RESOLVED


def test_many_links_are_checked_in_a_thread_unless_state_waits_to_be_published():
    curi = CrawlURI("http://h.test/")
    assert not needs_a_thread(curi)
    curi.links = (Link("http://h.test/a") for _ in range(20_000))
    assert needs_a_thread(curi)
    curi.staged.rows[b"key"] = b"value"
    assert not needs_a_thread(curi)
    assert len(curi.links) == 20_000
