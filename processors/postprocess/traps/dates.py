"""Dates in URLs and in text."""

import re
from typing import NamedTuple

DATE_PART = "\2"
"""The placeholder for a month or day that comes before the year in a URL."""

_YEAR = r"(?P<year>[12]\d{3})"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_HAS_YEAR = re.compile(r"(?<!\d)[12]\d{3}")
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?<![a-z\d]){_YEAR}(?:[-/_.]|%2F)(?:(?P<sure>0[1-9]|1[0-2][-/_.](?:0[1-9]|[12]\d|3[01])|W\d\d?|{_MONTH_NAME})|{_MONTH})(?![a-z\d])",
        rf"[?&/](?P<sure>\w{{0,9}}year|yr|jahr)[=/]{_YEAR}(?!\d)",
        rf"[?&]y={_YEAR}(?!\d)",
        rf"(?<![a-z\d])(?P<lead>(?P<sure>\d\d[-.]\d\d[-.])|\d\d?[-/.]\d\d?[-/.]){_YEAR}(?!\d)",
        rf"[?&](?P<sure>d|dt|ymd)={_YEAR}(?:0[1-9]|1[0-2])[0-3]\d(?!\d)",
        rf"(?:calendar|date|month)[=/-]{_YEAR}(?:(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?(?!\d)",
        rf"(?:cal|day|events?|agenda)[=/-]{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d(?!\d)",
    )
]
_CALENDAR = re.compile(
    r"[ck]alend|archives?/[12]\d{3}/|(?<![a-z])(?:cal|agenda|date|day|month|m=\d\d?(?!\d))(?![a-z])", re.IGNORECASE
)
_SMALLER_PART = re.compile(r"((?:[?&](?:m|mo|d|w)|month|day|week)[=/])\w+", re.IGNORECASE)

_NAMES = (
    r"january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_IN_TEXT = re.compile(
    r"(?<!\d)(?:[12]\d{3}(?:[-/.年 ]\d\d?){0,2}|\d\d?[-/.](?:\d\d?[-/.])?[12]\d{3})(?!\d)|\d\d?[月日]|(?:星期|周)."
    rf"|\b(?:{_DAY}\.? )?(?:{_NAMES})\b(?:\.? {_DAY}\b)?|\bweek \d\d?\b",
    re.IGNORECASE,
)
_SMALL_NUMBER = re.compile(r"\b\d\d?\b")
_DAYS_OF_ANY_MONTH = set(range(1, 29))


class Dated(NamedTuple):
    before: str
    """The request target up to the year."""
    year: int
    is_sure: bool
    """Whether it is surely a date: `/t/2031/5` may as well be the fifth page of a thread."""


def find_date(target: str) -> Dated | None:
    if _HAS_YEAR.search(target):
        for form in _FORMS:
            if match := form.search(target):
                parts, before = match.groupdict(), target[: match.start("year")]
                if lead := parts.get("lead"):
                    before = before.removesuffix(lead) + re.sub(r"\d+", DATE_PART, lead)
                before = _SMALLER_PART.sub(rf"\1{DATE_PART}", before) if "=" in before else before
                return Dated(before, int(match["year"]), bool(parts.get("sure") or _CALENDAR.search(target)))
    return None


def without_dates(text: str) -> str:
    """The text without dates. Other numbers stay, as they may be the content, except in a month's grid of days."""
    is_grid = set(map(int, _SMALL_NUMBER.findall(text))) >= _DAYS_OF_ANY_MONTH
    text = _IN_TEXT.sub("", text)
    return _SMALL_NUMBER.sub("", text) if is_grid else text


def years_pattern(first: int, last: int) -> str:
    """A regular expression for these four-digit years."""
    choices = []
    while first <= last:
        step = next(step for step in (1000, 100, 10, 1) if first % step == 0 and first + step - 1 <= last)
        digit, wild = first // step % 10, len(str(step)) - 1
        count = min(10 - digit, (last - first + 1) // step)
        place = f"[{digit}-{digit + count - 1}]" if count > 1 else str(digit)
        choices.append(str(first)[: 3 - wild] + place + r"\d" * wild)
        first += step * count
    return f"(?:{'|'.join(choices)})"
