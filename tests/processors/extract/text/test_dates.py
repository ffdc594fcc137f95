from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.processors.extract.text.dates import find_date, parse_date

NOW = datetime(2026, 3, 10, 18, 0, 5, 123, tzinfo=UTC)  # A Tuesday, and already Wednesday in China.


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2019-09-29 10:46:47", "2019-09-29T10:46:47"),
        ("2020-04-23T09:16:00.123Z", "2020-04-23T09:16:00+00:00"),
        ("2020-04-18T17:02:11-0700", "2020-04-18T17:02:11-07:00"),
        ("2020-04-18T17:02+05:30", "2020-04-18T17:02:00+05:30"),
        ("2020-04-18 17:00-18:00", "2020-04-18T17:00:00"),
        ("Tue, 10 Mar 2026 08:00:00 GMT", "2026-03-10T08:00:00+00:00"),
        ("by ann » Wed Aug 07, 2019 4:19 pm", "2019-08-07T16:19:00"),
        ("by user12 May 3, 2019", "2019-05-03"),
        ("July 25th, 2007 at 12:05 AM", "2007-07-25T00:05:00"),
        ("asked Jul 3 '09 at 0:27", "2009-07-03T00:27:00"),
        ("10:15 pm on Jan 4, 2011", "2011-01-04T22:15:00"),
        ("12 Jan 2018, 12:15", "2018-01-12T12:15:00"),
        ("03-Feb-2015", "2015-02-03"),
        ("Sunday 8th March", "2026-03-08"),
        ("Dec 30", "2025-12-30"),
        ("September 2019", "2019-09"),
        ("04-05-2012, 01:10 PM", "2012-04-05T13:10:00"),
        ("25/12/19", "2019-12-25"),
        ("14. Juni 2020 10:23", "2020-06-14T10:23:00"),
        ("03.04.2020, 19:40 Uhr", "2020-04-03T19:40:00"),
        ("04/02/2005, 12h25", "2005-02-04T12:25:00"),
        ("le 1er août 2018 à 09:05", "2018-08-01T09:05:00"),
        ("发表于 2026-3-1 10:00", "2026-03-01T10:00:00"),
        ("２０２４年５月６日 下午３：０７", "2024-05-06T15:07:00"),
        ("2024年5月6日 星期一 08时07分", "2024-05-06T08:07:00"),
        ("周二 五月 07, 2024 8:07 pm", "2024-05-07T20:07:00"),
        ("15-3-7 10:30", "2015-03-07T10:30:00"),
        ("12-31 10:30", "2025-12-31T10:30:00"),
        ("3月2日", "2026-03-02"),
        ("昨天\xa010:30", "2026-03-10T10:30:00"),
        ("前天 23:59", "2026-03-09T23:59:00"),
        ("3分钟前", "2026-03-11T01:57:05+08:00"),
        ("半小时前", "2026-03-11T01:30:05+08:00"),
        ("1 小时 5 分钟前", "2026-03-11T00:55:05+08:00"),
        ("两个月前", "2026-01-10"),
        ("刚刚", "2026-03-11T02:00:05+08:00"),
        ("Yesterday, 10:30 PM", "2026-03-09T22:30:00"),
        ("Friday at 9:00 AM", "2026-03-06T09:00:00"),
        ("an hour ago", "2026-03-10T17:00:05+00:00"),
        ("1 week, 2 days ago", "2026-03-01"),
        ("5m ago", "2026-03-10T17:55:05+00:00"),
        ("vor 3 Tagen", "2026-03-07"),
        ("Gestern um 08:15 Uhr", "2026-03-09T08:15:00"),
        ("il y a 2 heures", "2026-03-10T16:00:05+00:00"),
        ("Hier à 19h46", "2026-03-09T19:46:00"),
    ],
)
def test_forms(text, iso):
    assert parse_date(text, NOW) == iso


@pytest.mark.parametrize(
    "text",
    ["", "version 1.2.10", "10.0.0.12", "Posts: 2019", "2020-13-45", "you may go", "klick hier", "1/2", "3 days"],
)
def test_what_is_no_date(text):
    assert parse_date(text, NOW) is None


def test_the_order_of_day_and_month_can_be_given():
    assert parse_date("03/04/2020", NOW) == "2020-03-04"
    assert parse_date("03/04/2020", NOW, day_first=True) == "2020-04-03"
    assert parse_date("03/24/2020", NOW, day_first=True) == "2020-03-24"


def test_a_known_time_zone_outranks_the_language():
    assert parse_date("昨天 10:30", NOW.astimezone(ZoneInfo("America/Toronto"))) == "2026-03-09T10:30:00"


def test_the_place_of_the_first_date_is_told():
    text = "Posted 2 May 2020, 10:00, edited 3 May 2020"
    found = find_date(text, NOW)
    assert (text[found.start : found.end], found.is_relative) == ("2 May 2020, 10:00", False)


PIECES = [*"0123456789-/.: +T年月日前", "2020", "29", "feb", "pm", " ago", "years", "utc", "昨天", "٣", "²"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_gives_a_valid_date_or_none(text):
    if iso := parse_date(text, NOW):
        assert datetime.fromisoformat(iso + "-01" * (len(iso) == 7))
