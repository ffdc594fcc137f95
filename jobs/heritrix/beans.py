"""A Heritrix job of either version, as beans that remember which of their properties were read."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.heritrix.job_folder import JobFolder
from toecrawl.jobs.heritrix.roles import Role, role_by_class, role_by_id

PLACEHOLDER = re.compile(r"[$%#]\{\s*[A-Za-z_][^{}]*\}")
_MAX_WORK = 200_000
_TRUTHS = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)


@dataclass(frozen=True)
class Opaque:
    """A value that only Heritrix could work out."""

    reason: str


Value: TypeAlias = "str | Bean | Opaque | list[Value] | dict[str, Value] | None"


def property_key(name: str) -> str:
    """A property's name in one form: version 1 writes `max-hops` and `regexp` for `maxHops` and `regex`."""
    return name.replace("-", "").lower().replace("regexp", "regex")


@dataclass(eq=False)
class Property:
    name: str
    value: Value
    place: str
    is_read: bool = False
    remarks: list[str] = field(default_factory=list)
    """How the property was lost, in whole or in part."""
    is_unusable: bool = False
    """Whether the file gives it no real value, so that Heritrix's default stands in."""

    def remark(self, text: str) -> None:
        self.is_read = True
        self.remarks.append(text)

    def as_text(self, value: Value) -> str | None:
        """The value, or one item of it, as text. None for a placeholder, which the job would take for a secret."""
        if isinstance(value, str):
            if not (found := PLACEHOLDER.search(value)):
                self.is_unusable |= not value.strip()
                return value.strip() or None
            self.remark(f"the file gives no value for {shown(found[0])}")
        elif value is not None:
            self.remark(value.reason if isinstance(value, Opaque) else "it is not plain text")
        self.is_unusable = True
        return None

    @property
    def items(self) -> list[Value]:
        if isinstance(self.value, dict):
            return list(self.value.values())
        return self.value if isinstance(self.value, list) else [self.value]


@dataclass(eq=False)
class Bean:
    name: str
    """The bean's id, or else its property path."""
    java_class: str
    place: str
    owner: "Bean | None" = field(default=None, repr=False)
    properties: dict[str, Property] = field(default_factory=dict, repr=False)
    is_read: bool = False
    is_in_use: bool = False
    """Whether a property that was read holds this bean."""
    is_idle: bool = False
    """Whether this bean had no effect in Heritrix either."""
    remarks: list[str] = field(default_factory=list)

    @cached_property
    def kind(self) -> str:
        return self.java_class.rpartition(".")[2].replace("RegExp", "Regex")

    @cached_property
    def role(self) -> Role | None:
        return role_by_class(self.kind) or (None if self.owner else role_by_id(self.name))

    def put(self, name: str, value: Value, place: str) -> None:
        self.properties[property_key(name)] = Property(name, value, place)

    def peek(self, *names: str) -> Property | None:
        return next(filter(None, (self.properties.get(property_key(name)) for name in names)), None)

    def take(self, *names: str) -> Property | None:
        """The property that has one of these names. From now on it counts as carried over."""
        if found := self.peek(*names):
            found.is_read = True
        return found

    def remark(self, text: str, *names: str) -> None:
        """Records a loss on the named property, or else on the bean."""
        if found := self.peek(*names):
            found.remark(text)
        else:
            self.remarks.append(text)

    def text(self, *names: str) -> str | None:
        found = self.take(*names)
        return found.as_text(found.value) if found else None

    def texts(self, *names: str) -> list[str]:
        found = self.take(*names)
        return list(filter(None, map(found.as_text, found.items))) if found else []

    def beans(self, *names: str) -> Iterator["Bean"]:
        found = self.take(*names)
        for item in found.items if found else ():
            if isinstance(item, Bean):
                item.is_in_use = True
                yield item
            elif found and found.as_text(item):
                found.remark("it holds text where a bean belongs")

    def number(self, *names: str, default: float = 0) -> float:
        if (text := self.text(*names)) is None:
            return default
        if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[fFdD]?", text):
            raise self._wrong(names, "a number", text)
        if not math.isfinite(number := float(text.rstrip("fFdD"))) or abs(number) > 2**64:
            raise self._wrong(names, "a smaller number", text)
        return number

    def flag(self, *names: str, default: bool = False) -> bool:
        if (text := self.text(*names)) is None:
            return default
        if text.lower() not in _TRUTHS:
            raise self._wrong(names, "true or false", text)
        return _TRUTHS[text.lower()]

    def _wrong(self, names: tuple[str, ...], expected: str, text: str) -> JobError:
        found = self.peek(*names)
        assert found
        return JobError(f"{found.place}: {self.name}.{found.name} must be {expected} (found {shown(text)})")


@dataclass
class HeritrixJob:
    name: str
    version: int
    folder: JobFolder
    beans: list[Bean] = field(default_factory=list)
    """Every bean, inner ones included."""
    by_id: dict[str, Bean] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    """Losses that belong to no bean or property."""
    files: set[str] = field(default_factory=set)
    """The paths that the job file names."""
    _work: int = 0

    def add(self, name: str, java_class: str, place: str, owner: Bean | None = None) -> Bean:
        self.spend()
        self.beans.append(Bean(name[-200:], java_class.strip(), place, owner))
        return self.beans[-1]

    def spend(self, work: int = 1) -> None:
        """Counts work towards a limit, since references and placeholders can make a small file mean a huge one."""
        self._work += work
        if self._work > _MAX_WORK:
            raise JobError(f"{self.name}: the job is too large once its references and placeholders are followed")

    def spend_on(self, bean: Bean) -> None:
        """Counts the work of reading the bean's values once."""
        values: list[Value] = [each.value for each in bean.properties.values()]
        while values:
            value = values.pop()
            self.spend(len(value) // 100 if isinstance(value, str) else 0)
            inner = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
            self.spend(len(inner))
            values += inner

    def having(self, role: Role) -> list[Bean]:
        return [bean for bean in self.beans if bean.role is role and not bean.is_idle]

    def one(self, role: Role) -> Bean:
        """The bean in that role, which now counts as read; or an empty one, so that Heritrix's defaults apply."""
        found = self.having(role)
        usual = (bean for bean in found if role_by_id(bean.name) is role)
        bean = next(usual, found[0] if found else Bean("", "", self.name))
        bean.is_read = True
        return bean
