"""The daily report. A running crawl and the console both ask for it, and the outbox sees that it is made once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from toecrawl.engine.order.alerts import parse_time_of_day
from toecrawl.engine.translation.language import marked
from toecrawl.processors.postprocess.alerts.activity import Activity, EndedPass
from toecrawl.processors.postprocess.alerts.alert import Alert, stable_id, timestamp
from toecrawl.processors.postprocess.alerts.destinations import Destination
from toecrawl.processors.postprocess.alerts.outbox import REPORTED, AlertOutbox
from toecrawl.processors.postprocess.alerts.wording import marked_counted, say, say_counted

_NEGATIVE = 0.5
_NAMED = 3


def last_due(setting: str, now: float) -> datetime:
    """The latest moment up to `now` at which the clock showed the report's time."""
    time_of_day, zone = parse_time_of_day(setting)
    today = datetime.combine(datetime.fromtimestamp(now, zone).date(), time_of_day, zone)
    return today if today.timestamp() <= now else today - timedelta(days=1)


@dataclass
class _Day:
    new: int = 0
    edited: int = 0
    for_attention: int = 0
    judged: int = 0
    negative: int = 0
    terms: Counter[str] = field(default_factory=Counter)
    troubles: Counter[str] = field(default_factory=Counter)
    worst: Alert | None = None

    def count(self, alert: Alert) -> None:
        if alert.kind == "trouble":
            self.troubles[alert.title] += 1
            return
        is_negative = (alert.negativity or 0) >= _NEGATIVE
        self.new += alert.change != "edited"
        self.edited += alert.change == "edited"
        self.for_attention += bool(alert.attention)
        self.judged += alert.negativity is not None
        self.negative += is_negative
        self.terms.update(alert.terms)
        if (alert.attention or is_negative) and (self.worst is None or _gravity(alert) > _gravity(self.worst)):
            self.worst = alert


def _gravity(match: Alert) -> tuple[bool, float]:
    return bool(match.attention), match.negativity or 0


def _commonest(counts: Counter[str]) -> str:
    return ", ".join(
        say("{what} ({count:,})", what=name[:40], count=count) for name, count in counts.most_common(_NAMED)
    )


def _text(day: _Day, passes: Sequence[EndedPass], lost_seeds: int, since: str) -> str:
    """The report's sentences. A chat cuts a long text, so those that matter most come first."""
    if day.new or day.edited:
        template = marked("Mentions since {since}: {new:,} new, {edited:,} edited, {attention:,} for attention.")
        sentences = [say(template, since=since, new=day.new, edited=day.edited, attention=day.for_attention)]
    else:
        sentences = [say("No new mention was found since {since}.", since=since)]
    if lost_seeds:
        one, many = marked_counted(
            "{count} seed is still without its content.", "{count:,} seeds are still without their content."
        )
        sentences.append(say_counted(one, many, lost_seeds))
    if day.judged:
        sentences.append(say("Likely to be negative: {count:,} of {judged:,}.", count=day.negative, judged=day.judged))
    blind = sum(not each.pages_read for each in passes)
    if len(passes) > blind:
        one, many = marked_counted(
            "{count} pass has ended. Pages read: {pages:,}.",
            "{count:,} passes have ended. Pages read: {pages:,}.",
        )
        sentences.append(say_counted(one, many, len(passes), pages=sum(each.pages_read for each in passes)))
        if blind:
            sentences.append(say("Passes that could read nothing: {count:,}.", count=blind))
    else:
        sentences.append(say("No pass has read the site to its end in that time, so mentions may have been missed."))
    if day.troubles:
        sentences.append(say("Problems: {titles}.", titles=_commonest(day.troubles)))
    if day.worst:
        sentences.append(say("The link leads to the mention to read first."))
    if day.terms:
        sentences.append(say("Most named: {terms}.", terms=_commonest(day.terms)))
    return " ".join(sentences)


def _report(activity: Activity, identity: str, since: float, now: float, zone: ZoneInfo | None) -> Alert:
    day = _Day()
    for _, alert in activity.alerts(since, now):
        day.count(alert)
    known = activity.passes(0)
    passes = [each for each in known if each.ended > since]
    text = _text(
        day, passes, len(activity.lost_seeds()), datetime.fromtimestamp(since, zone).strftime("%Y-%m-%d %H:%M")
    )
    number = known[-1].number if known else 0
    return Alert(identity, "report", number, timestamp(), say("Daily report"), text, day.worst.url if day.worst else "")


def add_reports(outbox: AlertOutbox, destinations: Sequence[Destination], now: float) -> bool:
    """Put each report that is due in the outbox, and return whether there was one. Missed days make one report."""
    has_added = False
    for destination in destinations:
        if not (setting := destination.order.daily_report):
            continue
        due = last_due(setting, now)
        since = outbox.note(destination.key, REPORTED, float)
        if since is not None and since < due.timestamp():
            identity = stable_id(outbox.job_name(), destination.key, "report", due.timestamp())
            zone = parse_time_of_day(setting)[1]
            outbox.add_for(destination, _report(Activity(outbox), identity, since, now, zone))
            outbox.set_note(destination.key, REPORTED, now)
            has_added = True
    return has_added
