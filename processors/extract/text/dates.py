"""Dates as pages write them, in English, Chinese, German and French, to ISO 8601.

A result says no more than the page did: `2019-09`, `2019-09-14`, `2019-09-14T10:30:00`, and an offset only if the page
gave one or the date is an instant before `now`.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple

CHINA = timezone(timedelta(hours=8))
MAX_CHARACTERS = 300
"""Only the start of a longer text is searched."""


def _numbered(groups: str, first: int) -> dict[str, int]:
    return {word: n for n, group in enumerate(groups.split(), first) for word in group.split("|")}


def _any_of(words: dict[str, int]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_MONTHS = _numbered(
    "jan|january|januar|jänner|janv|janvier feb|february|februar|fév|févr|février|fevrier mar|march|mär|mrz|märz|mars"
    " apr|april|avr|avril may|mai jun|june|juni|juin jul|july|juli|juil|juill|juillet aug|august|août|aout|aoû"
    " sep|sept|september|septembre oct|october|okt|oktober|octobre nov|november|novembre"
    " dec|december|dez|dezember|déc|décembre|decembre",
    first=1,
)
_CHINESE_NUMBERS = _numbered("一 二|两|兩 三 四 五 六 七 八 九 十 十一 十二", first=1)
_WEEKDAYS = _numbered(
    "monday|montag|lundi|星期一|周一 tuesday|dienstag|mardi|星期二|周二 wednesday|mittwoch|mercredi|星期三|周三"
    " thursday|donnerstag|jeudi|星期四|周四 friday|freitag|vendredi|星期五|周五 saturday|samstag|samedi|星期六|周六"
    " sunday|sonntag|dimanche|星期日|星期天|周日",
    first=0,
)
_DAYS_BACK = _numbered(
    "today|heute|aujourd'hui|今天|今日 yesterday|gestern|hier|昨天|昨日 vorgestern|avant-hier|前天", first=0
)
_DAY = 86400
_UNITS = {
    word: seconds
    for seconds, words in {
        1: "s sec second sek sekunde seconde 秒 秒钟 秒鐘",
        60: "m min minute 分 分钟 分鐘",
        3600: "h hr hour std stunde heure 小时 小時 钟头",
        _DAY: "d day tag tage jour 天 日",
        7 * _DAY: "w wk week woche semaine 周 週 星期",
        30 * _DAY: "mo mon month monat monate mois 月",
        365 * _DAY: "y yr year jahr jahre an année 年",
    }.items()
    for word in words.split()
}
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "est": -5, "edt": -4, "pst": -8, "pdt": -7,
}  # fmt: skip
# One character for one, so that a match's place holds for the text as written.
_PLAIN = str.maketrans("０１２３４５６７８９：／－．，’İ\xa0\u2009\u202f\u3000\n\r\t", "0123456789:/-.,'i       ")

_MONTH = rf"(?<![a-zà-ÿ])(?P<month>{_any_of(_MONTHS)})(?![a-zà-ÿ])\.?"
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>(?:19|20)\d\d(?!\d)|'\d\d(?!\d)|\d\d(?=,? +(?:at )?\d\d?:\d\d))"
_CLOCK = (
    r"(?P<half>上午|下午|中午|晚上|凌晨|早上)? *(?<!\d)(?P<hour>[012]?\d)(?:[:h时時点]|\.(?=\d\d *(?:uhr|[ap]m)))"
    r"(?P<minute>[0-5]\d)(?:[:分](?P<second>[0-5]\d)(?:[.,]\d+|秒)?)?(?!\d)分?(?: *(?P<noon>[ap])\.?m\b\.?| *uhr)?"
    rf"(?: ?(?P<zone>{_any_of(_ZONES)})(?![a-z]))?"
    r"(?:(?P<offset>(?(zone) ?[+-]\d\d?(?::?\d\d)?|(?(second) ?[+-]\d\d(?::?\d\d)?|\+\d\d:\d\d)))(?![\d:/-]))?"
)
_TIME_AFTER = re.compile(rf"(?:[ ,@|·•t–-]|at|um|à|\(\w{{1,3}}\)|(?:星期|周)\w){{0,8}}{_CLOCK}")
_TIME_BEFORE = re.compile(rf"{_CLOCK}(?:[ ,·–-]|on|am|le|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*){{1,8}}$")
_FEW = r"an?|one|a few|eine[mr]?|wenigen|une?|quelques"
_COUNT = rf"(?:\d{{1,3}} *|(?<![a-z])(?:{_FEW}) +|{_any_of(_CHINESE_NUMBERS)}|[半几幾])"
_SPAN = rf"({_COUNT})[个個]?({_any_of(_UNITS)})[sn]?(?![a-zà-ÿ])\.?"
_SPANS = rf"(?<![\d.])(?:{_SPAN}(?:,| and| und| et)? *){{1,3}}"
_ONE_SPAN = re.compile(_SPAN)
_WORD = re.compile(r"[a-zà-ÿ]+")


class FoundDate(NamedTuple):
    iso: str
    start: int
    end: int
    is_relative: bool
    """Whether the date was reckoned from `now`, and so may come out otherwise at the next visit."""


class _Reading(NamedTuple):
    match: re.Match[str]
    now: datetime
    day_first: bool | None


def parse_date(text: str, now: datetime, *, day_first: bool | None = None) -> str | None:
    """The first date in `text`. `now` is when the page was fetched, in the site's time zone if that is known.

    If `now` is in plain `datetime.UTC`, Chinese words such as 昨天 go by the clock in China. `day_first` decides
    `03/04/2020`, which is otherwise read as in America unless it has dots or a French time.
    """
    found = find_date(text, now, day_first=day_first)
    return found.iso if found else None


def find_date(text: str, now: datetime, *, day_first: bool | None = None) -> FoundDate | None:
    """As `parse_date`, with the date's place in the text."""
    plain = text[:MAX_CHARACTERS].translate(_PLAIN).lower()
    found = []
    for pattern, read in _forms_for(plain):
        for match in pattern.finditer(plain):
            is_chinese = max(match[0]) > "\u3400"
            local = now.astimezone(CHINA) if is_chinese and now.tzinfo is UTC else now
            try:
                found.append(read(_Reading(match, local, day_first)))
                break
            except (ValueError, OverflowError):
                continue
    # Of readings that overlap, such as "Sunday" and "Sunday 8 March", the fullest is right.
    first_end = min((one.end for one in found), default=0)
    return min((one for one in found if one.start < first_end), key=lambda one: one.start - one.end, default=None)


def _forms_for(plain: str) -> "_Forms":
    """The date forms that this text may hold. Trying every form on every text would be slow."""
    words, has_digits = set(_WORD.findall(plain)), any(map(str.isdecimal, plain))
    is_chinese = max(plain, default="") > "\u3400"
    return [
        *(_IN_FIGURES if has_digits else ()),
        *(_IN_CHINESE if has_digits and is_chinese else ()),
        *(_WITH_A_MONTHS_NAME if has_digits and not words.isdisjoint(_MONTHS) else ()),
        *(_RELATIVE if is_chinese or not words.isdisjoint(_RELATIVE_WORDS) else ()),
    ]


def _with_time(day: date, match: re.Match[str], *, is_relative: bool = False, needs_time: bool = False) -> FoundDate:
    start, end = match.span()
    clock = _TIME_AFTER.match(match.string, end) or _TIME_BEFORE.search(match.string, max(0, start - 40), start)
    if not clock or int(clock["hour"]) > 23:
        if needs_time:
            raise ValueError("only a time would show this to be a date")
        return FoundDate(day.isoformat(), start, end, is_relative)
    hour = int(clock["hour"])
    if clock["noon"] == "p" or clock["half"] in ("下午", "晚上") or (clock["half"] == "中午" and hour < 3):
        hour = hour % 12 + 12
    elif hour == 12 and (clock["noon"] or clock["half"] in ("上午", "凌晨")):
        hour = 0
    moment = datetime(day.year, day.month, day.day, hour, int(clock["minute"]), int(clock["second"] or 0))
    iso = moment.replace(tzinfo=_zone(clock)).isoformat()
    return FoundDate(iso, min(start, clock.start()), max(end, clock.end()), is_relative)


def _zone(clock: re.Match[str]) -> timezone | None:
    if offset := clock["offset"]:
        digits = offset.strip(" +-").replace(":", "")
        hours, minutes = (int(digits[:-2]), int(digits[-2:])) if len(digits) > 2 else (int(digits), 0)
        if hours <= 14:
            return timezone(timedelta(hours=hours, minutes=minutes) * (-1 if "-" in offset else 1))
    return timezone(timedelta(hours=_ZONES[clock["zone"]])) if clock["zone"] else None


def _on_day(reading: _Reading, year: str | None, month: int, day: int, *, needs_time: bool = False) -> FoundDate:
    today = reading.now.date()
    if year is None:
        # A day of grace, as the site may be east of `now`.
        is_ahead = date(2000, month, day) > today.replace(year=2000) + timedelta(days=1)
        number = today.year - 1 if is_ahead else today.year
    elif (number := int(year.lstrip("'"))) < 100:
        number += 2000 if 2000 + number <= today.year + 1 else 1900
    return _with_time(date(number, month, day), reading.match, is_relative=year is None, needs_time=needs_time)


def _named_parts(reading: _Reading) -> FoundDate:
    parts = reading.match.groupdict()
    month = _MONTHS.get(parts["month"]) or _CHINESE_NUMBERS.get(parts["month"]) or int(parts["month"])
    return _on_day(reading, parts.get("year"), month, int(parts["day"]))


def _year_last(reading: _Reading) -> FoundDate:
    match = reading.match
    first, mark, second, year = int(match[1]), match[2], int(match[3]), match[4]
    # Without this, version 1.2.10 would be a date.
    needs_time = len(year) <= 2 and mark != "/" and len(match[0]) < 8
    if len(year) <= 2 and mark == "-" and len(match[1]) == 2 and len(match[0]) < 8:
        return _on_day(reading, match[1], second, int(year), needs_time=needs_time)
    day_first = mark == "." or reading.day_first
    if day_first is None:
        day_first = bool(re.match(r"[ ,]*(?:à|\d\d?h\d\d)", match.string[match.end() :]))
    month, day = (second, first) if first > 12 or (day_first and second <= 12) else (first, second)
    return _on_day(reading, year, month, day, needs_time=needs_time)


def _no_year(reading: _Reading) -> FoundDate:
    first, second = int(reading.match[1]), int(reading.match[2])
    month, day = (second, first) if first > 12 or (reading.day_first and second <= 12) else (first, second)
    return _on_day(reading, None, month, day, needs_time=reading.match.string.strip() != reading.match[0].zfill(5))


def _whole_month(reading: _Reading) -> FoundDate:
    match = reading.match
    first = date(int(match["year"]), _MONTHS.get(match["month"]) or int(match["month"]), 1)
    return FoundDate(first.isoformat()[:7], *match.span(), is_relative=False)


def _named_day(reading: _Reading) -> FoundDate:
    word, today = reading.match[1], reading.now.date()
    back = _DAYS_BACK[word] if word in _DAYS_BACK else (today.weekday() - _WEEKDAYS[word]) % 7 or 7
    # "hier" is also German for "here".
    needs_time = word in _WEEKDAYS or word == "hier"
    return _with_time(today - timedelta(days=back), reading.match, is_relative=True, needs_time=needs_time)


def _ago(reading: _Reading) -> FoundDate:
    seconds, finest = 0.0, 1
    for count, unit in _ONE_SPAN.findall(reading.match[0]):
        number = int(count) if count[0].isdecimal() else 0.5 if count == "半" else _CHINESE_NUMBERS.get(count, 1)
        finest = _UNITS[unit]
        seconds += number * finest
    then = (reading.now - timedelta(seconds=seconds)).replace(microsecond=0)
    return FoundDate((then.date() if finest >= _DAY else then).isoformat(), *reading.match.span(), is_relative=True)


_Forms = list[tuple[re.Pattern[str], Callable[[_Reading], FoundDate]]]
_FULL_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)"
_CHINESE_DAY = r"(?P<month>\d\d?) *月 *(?P<day>\d\d?)(?: *[日号號]|(?![\d:]))"
_IN_FIGURES: _Forms = [
    (re.compile(rf"{_FULL_YEAR}([-/.]) ?(?P<month>\d\d?)\2 ?(?P<day>\d\d?)(?!\d)"), _named_parts),
    (re.compile(r"(?<![\d.])(\d\d?)([-/.]) ?(\d\d?)\2 ?((?:19|20)\d\d|\d\d|(?<=-)\d)(?!\d|\.\d)"), _year_last),
    (re.compile(r"(?<![\d./-])(\d\d?)[-/](\d\d?)(?![\d./-])"), _no_year),
]
_IN_CHINESE: _Forms = [
    (re.compile(rf"(?<!\d)(?:(?P<year>\d{{4}}|\d\d) *年 *)?{_CHINESE_DAY}"), _named_parts),
    (re.compile(rf"(?P<month>{_any_of(_CHINESE_NUMBERS)}|\d\d?)月 *(?P<day>\d\d?), *{_YEAR}"), _named_parts),
    (re.compile(rf"{_FULL_YEAR} *年 *(?P<month>\d\d?) *月"), _whole_month),
]
_WITH_A_MONTHS_NAME: _Forms = [
    (re.compile(rf"(?<![\d:#]){_ORDINAL}(?:\.| of)?[ /-]*{_MONTH}(?:[ ,/-]*{_YEAR})?"), _named_parts),
    (re.compile(rf"{_MONTH}[ /-]*{_ORDINAL}(?![\d:])(?:[ ,/-]+{_YEAR})?"), _named_parts),
    (re.compile(rf"{_FULL_YEAR}[ -]{_MONTH}[ -]{_ORDINAL}(?![\d:])"), _named_parts),
    (re.compile(rf"{_MONTH},? +{_FULL_YEAR}(?!\d)"), _whole_month),
]
_RELATIVE_WORDS = {*_DAYS_BACK, *_WEEKDAYS, "hui", "ago", "vor", "il", "now", "eben", "soeben", "instant"}
_RELATIVE: _Forms = [
    (re.compile(rf"(?<![a-z])({_any_of(_DAYS_BACK | _WEEKDAYS)})(?![a-z'])"), _named_day),
    (re.compile(rf"{_SPANS}(?:ago\b|[以之]?前)"), _ago),
    (re.compile(rf"\b(?:vor|il y a) +(?:etwa |environ |plus d'|plus de )?{_SPANS}"), _ago),
    (re.compile(r"just now|moments? ago|seconds ago|gerade eben|soeben|à l'instant|刚刚|刚才|剛剛|剛才"), _ago),
]
