"""Finds the parts of a URL that may be session ids, nonces or timestamps."""

import re

ID = "\1"
"""The placeholder for an id in a masked URL."""
ID_PATTERN = r"[^/?&;]+"

_CANDIDATE = re.compile(r"(?<![\w%-])(?:0\.\d{6,}|[\w-]{8,})(?![\w%-])", re.ASCII)
_RANDOM = re.compile(
    r"^(?:0\.)?\d{9,}$|^[0-9a-f]{8}-[0-9a-f]{4}-"
    r"|(?<![a-zA-Z0-9])(?=[a-zA-Z0-9]{8})[a-zA-Z]*\d+[a-zA-Z]+\d+[a-zA-Z]"
    r"|^(?=[0-9a-f]+$).*\d[a-f]+\d"
    r"|[a-z][A-Z]{2}|[A-Z]{2}[a-z]+[A-Z\d]|[a-z]\d+[A-Z]|[A-Z]\d+[a-z]|\d[a-z]+[A-Z]|\d[A-Z]+[a-z]"
)
_NAMED = re.compile(
    r"(?<=[?&;])(_|r|rn?d|rand(?:om)?|\w{0,9}(?:nonce|token)|s|sid|sess(?:ion)?|visit|ts|cb|nocache)=([^&;/]{5,})",
    re.IGNORECASE,
)
_MAY_HOLD_ONE = re.compile(r"[=\dA-Z]")
_TOKEN = re.compile(r"[\w-]+")
_SLACK = 2
_LONGEST = 200
STEP_OF_A_SERIES = 1000
_DAY = 86400


def mask_ids(target: str) -> tuple[str, list[str]]:
    """The request target with ID for each id, and the ids."""
    found: list[str] = []
    if not _MAY_HOLD_ONE.search(target):
        return target, found

    def named(match: re.Match[str]) -> str:
        found.append(match[2])
        return f"{match[1]}={ID}"

    def candidate(match: re.Match[str]) -> str:
        if not _RANDOM.search(match[0][:_LONGEST]):
            return match[0]
        found.append(match[0])
        return ID

    return _CANDIDATE.sub(candidate, _NAMED.sub(named, target) if "=" in target else target), found


def id_in_place(target: str, masked: str, ids: list[str]) -> list[str]:
    """What stands where another target has its one id, if it is about as long. By chance, some ids look like words."""
    before, _, after = masked.partition(ID)
    if len(ids) == 1 and target.startswith(before) and target.endswith(after):
        found = target[len(before) : len(target) - len(after)]
        if abs(len(found) - len(ids[0])) <= _SLACK and _TOKEN.fullmatch(found):
            return [found]
    return []


def slot_of(masked: str) -> str:
    """The slot of the last id: `token=` for a parameter, and otherwise the path up to the id."""
    before = masked[: masked.rindex(ID)]
    return re.split("[?&;]", before)[-1] if before.endswith("=") else before


def is_the_time(digits: str, now: float) -> bool:
    return abs(int(digits[:10]) - now) < _DAY


def has_changed(identifier: str, earlier: list[str], now: float) -> bool:
    """Whether an id is new, and not one of the earlier ones or the next number of a series."""
    if identifier in earlier:
        return False
    if not identifier.isdecimal() or len(identifier) > _LONGEST or is_the_time(identifier, now):
        return True
    numbers = [int(each) for each in earlier if each.isdecimal() and len(each) <= _LONGEST]
    return all(abs(int(identifier) - number) > STEP_OF_A_SERIES for number in numbers)
