import random
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from toecrawl.engine.order.order import ScheduleOrder
from toecrawl.jobs.config.schedule import make_trigger


def trigger(at, timezone="UTC", since=0):
    return make_trigger(ScheduleOrder.model_construct(at=at, timezone=timezone), since)


def runs(fires, start, count):
    """Asks as APScheduler does."""
    found = [fires.get_next_fire_time(None, start)]
    while len(found) < count:
        found.append(fires.get_next_fire_time(found[-1], found[-1]))
    return found


def local_runs(at, zone, start, count):
    start = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(zone))
    return [run.astimezone(ZoneInfo(zone)).strftime("%a %d %H:%M%z") for run in runs(trigger(at, zone), start, count)]


def random_field(rng, low, high, names=()):
    """A field's text, and the values that it was written to mean."""

    def spell(value):
        return names[value - low].title() if value - low < len(names) and rng.random() < 0.4 else str(value)

    if rng.random() < 0.4:
        step = rng.choice([1, 1, 2, 5])
        return "*" if step == 1 else f"*/{step}", set(range(low, high + 1, step))
    parts, values = [], set()
    for _ in range(rng.randint(1, 3)):
        (first, last), step = sorted(rng.sample(range(low, high + 1), 2)), rng.randint(2, 4)
        text, meant = rng.choice(
            [
                (spell(first), [first]),
                (f"{spell(first)}-{spell(last)}", range(first, last + 1)),
                (f"{spell(first)}-{spell(last)}/{step}", range(first, last + 1, step)),
            ]
        )
        parts.append(text)
        values.update(meant)
    return ",".join(parts), values


def ticking_cron(texts, values, zone, start, end):
    """Wakes every minute and looks at the clock, as the daemon does."""
    minutes, hours, days, months, weekdays = values

    def matches(wall):
        day, weekday = wall.day in days, bool({wall.isoweekday(), wall.isoweekday() % 7} & weekdays)
        on_day = (day and weekday) if "*" in (texts[2][0], texts[4][0]) else (day or weekday)
        return wall.minute in minutes and wall.hour in hours and wall.month in months and on_day

    minute = timedelta(minutes=1)
    done_to = (start - minute).astimezone(zone).replace(tzinfo=None)
    for moment in (start + minute * count for count in range((end - start) // minute)):
        wall = moment.astimezone(zone).replace(tzinfo=None)
        passed = [done_to + minute * (count + 1) for count in range((wall - done_to) // minute)]
        done_to = max(done_to, wall)
        if any(map(matches, [wall] if len(hours) == 24 else passed)):
            yield moment


@pytest.mark.parametrize(
    ("zone", "first_day"),
    [
        ("Asia/Shanghai", "2028-02-27"),
        ("America/New_York", "2026-03-06"),
        ("America/New_York", "2026-10-30"),
        ("America/Santiago", "2026-09-04"),
        ("Australia/Lord_Howe", "2026-04-02"),
    ],
)
def test_cron_lines_fire_when_a_ticking_daemon_would(zone, first_day):
    rng, total = random.Random(zone + first_day), 0
    start = datetime.fromisoformat(first_day).replace(tzinfo=UTC)
    for _ in range(12):
        month = ("*", set(range(1, 13))) if rng.random() < 0.7 else random_field(rng, 1, 12, ["jan", "feb", "mar"])
        weekday = random_field(rng, 0, 7, ["sun", "mon", "tue", "wed", "thu", "fri", "sat"])
        minute = rng.choice([("30", {30}), ("*/20", {0, 20, 40}), ("0,59", {0, 59})])
        texts, values = zip(minute, random_field(rng, 0, 23), random_field(rng, 1, 31), month, weekday, strict=True)
        expected = list(ticking_cron(texts, values, ZoneInfo(zone), start, end := start + timedelta(days=4)))
        *found, following = runs(trigger(" ".join(texts), zone), start, len(expected) + 1)
        assert found == expected and following >= end, texts
        total += len(found)
    assert total > 100


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 3 * * 0", "Sun 07 Sun 14 Sun 21"),
        ("0 3 * * 7", "Sun 07 Sun 14 Sun 21"),
        ("0 3 * * 1-5", "Mon 01 Tue 02 Wed 03"),
        ("0 3 * * FRI-sun", "Fri 05 Sat 06 Sun 07"),
        ("0 3 10 * fri", "Fri 05 Wed 10 Fri 12"),
        ("0 3 */2 * fri", "Fri 05 Fri 19 Fri 03"),
        ("0 3 29 feb *", "Tue 29 Sun 29 Fri 29"),
        ("0 3 31 2 mon", "Mon 01 Mon 08 Mon 15"),
        ("@daily", "Mon 01 Tue 02 Wed 03"),
        ("@weekly", "Sun 07 Sun 14 Sun 21"),
        (" @Monthly ", "Mon 01 Wed 01 Sat 01"),
    ],
)
def test_days_mean_what_they_mean_to_cron(line, days):
    assert " ".join(run[:6] for run in local_runs(line, "Asia/Shanghai", "2026-06-01", 3)) == days


def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_daily_run():
    spring = local_runs("30 2 * * *", "Europe/Berlin", "2026-03-28", 3)
    assert spring == ["Sat 28 02:30+0100", "Sun 29 03:00+0200", "Mon 30 02:30+0200"]
    autumn = local_runs("30 2 * * *", "Europe/Berlin", "2026-10-24", 3)
    assert autumn == ["Sat 24 02:30+0200", "Sun 25 02:30+0200", "Mon 26 02:30+0100"]


def test_the_default_zone_is_the_machines(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        found = runs(trigger("30 2 * * *", None), datetime(2026, 3, 28, tzinfo=UTC), 3)
    time.tzset()
    assert [run.strftime("%d %H:%M") for run in found] == ["28 01:30", "29 01:00", "30 00:30"]


def test_an_interval_counts_from_when_it_was_set():
    fires = trigger("Every 6h", since=1000)
    assert [run.timestamp() for run in runs(fires, datetime.fromtimestamp(1000, UTC), 2)] == [22_600, 44_200]
    assert fires.get_next_fire_time(None, datetime.fromtimestamp(50_000, UTC)).timestamp() == 65_800


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("", "five fields"),
        ("0 0 3 * * *", "five fields"),
        ("@reboot", "five fields"),
        ("60 * * * *", "minute must be from 0 to 59"),
        ("0 24 * * *", "hour must be from 0 to 23"),
        ("0 0 0 * *", "day of the month must be from 1 to 31"),
        ("0 0 * smarch *", "a name such as jan"),
        ("0 0 * * 8", "weekday must be from 0 to 7"),
        ("0 22-2 * * *", "runs backwards"),
        ("*/0 * * * *", "step"),
        ("*/90 * * * *", "step"),
        ("1,,2 * * * *", "must be \\*"),
        ("² * * * *", "must be \\*"),
        ("0 0 31 2,4 *", "never"),
        ("every day", "such as 'every 90m'"),
        ("every 0.5s", "every 1s"),
        ("every 99999999d", "every 3650d"),
    ],
)
def test_a_wrong_line_is_refused_with_the_reason(line, reason):
    with pytest.raises(ValueError, match=reason):
        trigger(line)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Asia", "../UTC", "\0", "x" * 5000], ids=lambda zone: repr(zone[:12]))
def test_a_wrong_zone_is_refused(zone):
    with pytest.raises(ValueError, match="no time zone"):
        trigger("@daily", zone)
