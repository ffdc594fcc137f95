import pytest

from toecrawl import CrawlOrder, CrawlURI
from toecrawl.engine.run.retry import back_off, retry_after

ORDER = CrawlOrder(seeds=["a.test"])


@pytest.mark.parametrize(
    "status, headers, seconds",
    [
        (429, {"Retry-After": " 120 "}, 120),
        (503, {"Retry-After": "1.5"}, 1.5),
        (503, {"Retry-After": "9" * 400}, 3600),
        (503, {"Retry-After": "Thu, 01 Jan 1970 00:20:00 GMT"}, 200),
        (503, {"Retry-After": "Thursday, 01-Jan-70 08:20:00 +0800"}, 200),
        (503, {"Retry-After": "Sun, 01 Jan 2040 00:01:00 GMT", "Date": "Sun, 01 Jan 2040 00:00:00 GMT"}, 60),
        (503, {"Retry-After": "Thu, 01 Jan 1970 00:00:01 GMT"}, 0),
        *((503, {"Retry-After": value}, 0) for value in ["", "soon", "-5", "nan", "²", "1 Jan 99999999999 0:0 GMT"]),
        (500, {"Retry-After": "120"}, 0),
    ],
)
def test_retry_after(status, headers, seconds):
    curi = CrawlURI("http://a.test/")
    curi.respond(status, headers, b"")
    assert retry_after(curi, ORDER, now=1000) == seconds


def test_back_off_doubles_up_to_a_cap_and_is_short_until_the_first_response():
    assert [back_off(attempt, ORDER, site_answers=True) for attempt in (1, 2, 3, 100)] == [30, 60, 120, 3600]
    assert [back_off(attempt, ORDER, site_answers=False) for attempt in (1, 2, 3, 100)] == [1, 2, 4, 4]
