"""Notices a sudden rise in mentions: far more new ones than the week before would lead one to expect."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from toecrawl.engine.translation.language import marked
from toecrawl.processors.postprocess.alerts.activity import Activity, EndedPass
from toecrawl.processors.postprocess.alerts.alert import Alert, stable_id, timestamp
from toecrawl.processors.postprocess.alerts.baseline import WEEK, is_older
from toecrawl.processors.postprocess.alerts.destinations import Destination
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox
from toecrawl.processors.postprocess.alerts.wording import say

_TIMES_THE_USUAL = 4
_WINDOW = 3600
_SILENCE = 6 * 3600


class Window(NamedTuple):
    """The time since a pass ended."""

    after_pass: int
    seconds: float
    mentions: int
    usual: float


class _LastRise(msgspec.Struct):
    time: float = 0
    pass_number: int = 0
    mentions: int = 0


def windows(passes: Sequence[EndedPass], mentions: Counter[int], current: int, now: float) -> Iterator[Window]:
    """The windows since the last pass, and since each other of the last hour. `mentions` has the count of each pass.

    `passes` are the earlier ones that could read the site, so what piled up in an outage is spread over all its time.
    """
    for index, start in enumerate(passes):
        seconds = now - start.ended
        if seconds > _WINDOW and start is not passes[-1]:
            continue
        if index:
            before = sum(count for number, count in mentions.items() if passes[0].number < number <= start.number)
            by_time = seconds / max(start.ended - passes[0].ended, 1)
            by_passes = (len(passes) - index) / index
            usual = before * max(by_time, by_passes)
        elif start.old_of_the_week is not None and len(passes) == 1:
            usual = start.old_of_the_week * seconds / WEEK
        else:
            continue
        since = sum(count for number, count in mentions.items() if start.number < number <= current)
        yield Window(start.number, seconds, since, usual)


def _new_mentions(activity: Activity, passes: Sequence[EndedPass], now: float, counts_undated: bool) -> Counter[int]:
    """The count for each pass. An old post that a pass has only now come upon, as on a new seed, is left out."""
    mentions: Counter[int] = Counter()
    ends = {each.number: each.ended for each in passes}
    for _, alert in activity.alerts(passes[0].ended, now):
        if alert.kind == "match" and alert.change == "new":
            is_old = is_older(alert.date, ends.get(alert.pass_number - 1, passes[0].ended))
            mentions[alert.pass_number] += counts_undated if is_old is None else not is_old
    return mentions


def _text(window: Window) -> str:
    values = {"mentions": window.mentions, "usual": window.usual}
    if window.seconds < 2 * _WINDOW:
        minutes = max(round(window.seconds / 60), 1)
        template = marked(
            "New mentions in {minutes} min: {mentions:,}. The usual number in such a time is {usual:,.1f}."
        )
        return say(template, minutes=minutes, **values)
    template = marked("New mentions in {hours} h: {mentions:,}. The usual number in such a time is {usual:,.1f}.")
    return say(template, hours=round(window.seconds / 3600), **values)


def add_rises(
    outbox: AlertOutbox, destinations: Sequence[Destination], current: int, now: float, counts_undated: bool
) -> bool:
    """Put an alert in the outbox for each destination whose `rise` is reached. Returns whether there was one."""
    activity = Activity(outbox)
    passes = [each for each in activity.passes(0) if each.number < current and each.pages_read > each.pages_lost]
    passes = [each for each in passes[:-2] if each.ended > now - WEEK] + passes[-2:]
    if not passes:
        return False
    found = windows(passes, _new_mentions(activity, passes, now, counts_undated), current, now)
    steep = [window for window in found if window.mentions >= _TIMES_THE_USUAL * window.usual]
    if not steep:
        return False
    window = max(steep, key=lambda each: (each.mentions, each.after_pass))
    has_added = False
    for destination in destinations:
        last = outbox.note(destination.key, "rise", _LastRise) or _LastRise()
        is_told = last.pass_number == current or (now - last.time < _SILENCE and window.mentions < 2 * last.mentions)
        if destination.order.rise and window.mentions >= destination.order.rise and not is_told:
            # Shards that notice it at the same moment make the same id.
            identity = stable_id(outbox.job_name(), destination.key, "rise", current, last.time)
            alert = Alert(identity, "rise", current, timestamp(), say("Sudden rise in mentions"), _text(window))
            outbox.add_for(destination, alert)
            outbox.set_note(destination.key, "rise", _LastRise(now, current, window.mentions))
            has_added = True
    return has_added
