from support.crawling import sha1
from toecrawl import CrawlURI
from toecrawl.engine.storage.logs import log_line

NOW = 1741083342.5


def test_a_fetched_uri():
    curi = CrawlURI("http://a.org/i.png", "LE", "http://a.org/p", "http://a.org/")
    curi.respond(200, {"Content-Type": "Image/PNG; a=b"}, b"png")
    curi.toe, curi.attempt, curi.fetch_started, curi.fetch_seconds = 7, 3, NOW - 0.25, 0.096
    curi.annotate("lenTrunc")
    assert log_line(curi, NOW).decode() == (
        "2025-03-04T10:15:42.500Z   200          3 http://a.org/i.png LE http://a.org/p image/png #007 "
        f"20250304101542250+96 {sha1(b'png')} http://a.org/ 3t,lenTrunc\n"
    )


def test_a_seed_that_was_not_fetched():
    curi = CrawlURI("http://a.org/")
    curi.finish(-9998)
    assert log_line(curi, NOW).decode() == (
        "2025-03-04T10:15:42.500Z -9998          - http://a.org/ - - no-type #000 - - http://a.org/ -\n"
    )


def test_text_from_outside_stays_in_its_column():
    curi = CrawlURI("http://a.org/", "E" * 3 + "L" * 50)
    curi.respond(200, {"Content-Type": "text/html x\x1b"}, b"")
    curi.annotate("a b,\nc\u2028\x1b[2J")
    columns = log_line(curi, NOW).decode().split()
    assert (len(columns), columns[4], columns[6], columns[11]) == (12, "3+" + "L" * 50, "text/html", "a_b_c_\\x1b[2J")
