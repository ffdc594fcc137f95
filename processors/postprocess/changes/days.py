"""Dates and times as pages write them, and whether one is only that of the visit."""

import re
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"\b(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"
_HAN = "[〇零一二三四五六七八九十]"
_DATE = (
    r"(?:(?<!\d)(?:\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?: ?[日号號])?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d? ?月 ?\d\d? ?[日号號]|{_ORDINAL}(?: of)?[ -]{_MONTH}(?:,?[ -]\d{{4}})?)(?!\d)"
    rf"|{_MONTH} {_ORDINAL}(?:,? \d{{4}})?(?!\d)|(?:{_HAN}{{4}}年)?{_HAN}{{1,2}}月{_HAN}{{1,3}}[日号號])"
)
_WEEKDAY = (
    r"(?:\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?"
    r"|(?:星期|[周週]|礼拜)[一二三四五六日天])"
)
_LUNAR = r"[农農][历曆]\W{0,2}(?:\w{2,4}年 ?)?[闰閏]?\w{1,2}月\w\w"
_TIME = r"(?:at |[上下]午 ?)?\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?: ?[ap]m\b)?"
WITH_SECONDS = r"(?<![\d:])\d\d?:\d\d:\d\d(?:\.\d{1,9})?(?:[ ]?[ap]m\b)?"
_REST = rf"(?:[ ,，(（)）T|·-]{{0,3}}(?:{_WEEKDAY}|{_LUNAR}|{_TIME})){{0,3}}"
_DAY = rf"(?:{_WEEKDAY},? ?(?:the )?)?{_DATE}{_REST}"
LABELLED_DAY = (
    r"(?:\b(?:today(?: is|[’']s date(?: is)?)?|(?:current|server) (?:date|time)(?: is)?|it is (?:now|currently)"
    r"|(?:printed|retrieved|accessed|generated)(?: on| at)?)"
    r"|今[天日](?:是|日期)?|[当當]前(?:日期|时间|時間)|[现現]在(?:是|时间))"
    rf"\W{{0,3}}(?:{_DAY}|{_WEEKDAY}(?:\W{{0,2}}{_DAY})?)"
)
"""A pattern for a date that says that it is today's."""
_WHOLE_DAY = re.compile(_DAY, re.IGNORECASE)
_DAYS = re.compile(rf"{_DAY}|{_WEEKDAY}|{WITH_SECONDS}", re.IGNORECASE)
_TIMES = re.compile(WITH_SECONDS, re.IGNORECASE)
_WEEKDAYS = ("mon 一", "tue 二", "wed 三", "thu 四", "fri 五", "sat 六", "sun 日 天")
_ZONES = range(-12 * 3600, 14 * 3600 + 1, 900)
_HALF_A_DAY, _AGE_OF_A_CACHED_PAGE = 12 * 3600, 120
_MAY_HOLD_A_DAY = re.compile(r"\d[-/.:年 ,a-zA-Z]|[a-zA-Z.] \d|[月周週期拜]|day|^\w{3}\W?$|DAY")
_OF_AN_EVENT = re.compile(
    r"\b(?:deadline|due|until|till|by|before|from|(?:clos|open|start|end|expir|deliver|arriv|depart|ship|postpon)\w{0,4}"
    r"|begins?|next|held|meeting|valid)\b|截止|截至日|到期|开始|结束|举行|送达|发货|有效|开会|会议",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d\d?:(\d\d)(?::\d\d)?")
_LONGEST_LINE = 500


def is_a_day(text: str) -> bool:
    return len(text) < _LONGEST_LINE and bool(_WHOLE_DAY.fullmatch(text))


def _pattern_for(line: str) -> re.Pattern[str]:
    return _DAYS if len(line) < _LONGEST_LINE else _TIMES


def without_days(line: str) -> str:
    return _pattern_for(line).sub("#", line) if _MAY_HOLD_A_DAY.search(line) else line


def _han_number(digits: str) -> str:
    values = ["〇一二三四五六七八九十".index(digit) for digit in digits.replace("零", "〇")]
    if 10 not in values:
        return "".join(map(str, values))
    tens = values.index(10)
    return str(10 * (values[0] if tens else 1) + sum(values[tens + 1 :]))


def _day_meant(written: str, visit: float) -> datetime | None:
    """The day that is written, if it was that day in some time zone at the time of the visit."""
    date = re.search(_DATE, written, re.IGNORECASE)
    text = re.sub(f"{_HAN}+", lambda han: _han_number(han[0]), date[0].lower()) if date else ""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    numbers += [number for number, name in enumerate(_MONTHS, 1) if name in text]
    for offset in (0, -1, 1):
        day = datetime.fromtimestamp(visit, UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(offset)
        if any(sorted(numbers) == sorted([day.day, day.month, *year]) for year in ([], [day.year], [day.year % 100])):
            return day
    return None


def _is_the_clock(written: str, visit: float) -> bool:
    """Whether its minutes are those of the visit. Time zones differ by quarters of an hour, nearly all by halves."""
    clock = _CLOCK.search(written)
    return bool(clock and (visit // 60 - int(clock[1]) + 1) % 30 <= 2)


def _is_a_running_clock(before: str, old_visit: float, now: str, new_visit: float) -> bool:
    """Whether both times are their visits' in one time zone, or count the time between the visits, up or down."""

    def are_near(one: float, other: float, margin: int) -> bool:
        return (one - other + margin) % _HALF_A_DAY <= 2 * margin

    fields = (map(int, re.findall(r"\d+", written)[:3]) for written in (before, now))
    old, new = (3600 * hours + 60 * minutes + seconds for hours, minutes, seconds in fields)
    if are_near(old - new, new_visit - old_visit, 2):
        return True
    # A time that is put off by an hour between hourly visits has run too, but it is a round one.
    has_run = are_near(new - old, new_visit - old_visit, 2) and bool(new % 60)
    return has_run or any(
        are_near(old, old_visit + zone, _AGE_OF_A_CACHED_PAGE)
        and are_near(new, new_visit + zone, _AGE_OF_A_CACHED_PAGE)
        for zone in _ZONES
    )


def _is_the_weekday(written: str, local_time: float) -> bool:
    names = _WEEKDAYS[datetime.fromtimestamp(local_time, UTC).weekday()].split()
    return written[:3].lower() in names or written[-1] in names


def differ_by_the_visit(old: str, old_visit: float, new: str, new_visit: float) -> bool:
    """Whether two lines that are the same but for their dates and times differ only in giving those of the visits."""
    is_of_an_event = bool(_OF_AN_EVENT.search(new))
    for before, now in zip(_pattern_for(old).findall(old), _pattern_for(new).findall(new), strict=False):
        if before == now:
            continue
        if _TIMES.fullmatch(before) and _TIMES.fullmatch(now):
            is_round = re.search(r":00:00|:30:00", now)
            fits = not (is_of_an_event and is_round) and _is_a_running_clock(before, old_visit, now, new_visit)
        elif is_of_an_event:
            fits = False
        elif _WHOLE_DAY.fullmatch(now):
            days = _day_meant(before, old_visit), _day_meant(now, new_visit)
            fits = None not in days and (days[0] != days[1] or _is_the_clock(now, new_visit))
        else:
            fits = any(_is_the_weekday(before, old_visit + z) and _is_the_weekday(now, new_visit + z) for z in _ZONES)
        if not fits:
            return False
    return True
