"""Applies a Spring file's property overrides and placeholders to its beans."""

import re
from collections.abc import Iterator

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob, Opaque, Value
from toecrawl.jobs.heritrix.java_properties import read_properties
from toecrawl.jobs.heritrix.roles import role_by_id

_STEP = re.compile(r"\[['\"]?([^\[\]'\"]*)['\"]?\]|([^.\[\]]+)")
_PLACEHOLDER = re.compile(r"\$\{([^${}:]+)(?::([^${}]*))?\}")
_MAX_ROUNDS = 10
_MAX_STEPS = 20


def apply_configurers(job: HeritrixJob) -> None:
    placeholders = [bean for bean in job.beans if bean.kind.endswith("PlaceholderConfigurer")]
    known = {key: value for bean in placeholders for key, value, _ in _pairs(job, bean) if isinstance(value, str)}
    for configurer in [bean for bean in job.beans if bean.kind == "PropertyOverrideConfigurer" and not bean.is_idle]:
        for key, value, place in _pairs(job, configurer):
            name, _, path = key.partition(".")
            if name not in job.by_id and role_by_id(name) and name != "scope":
                job.by_id[name] = job.add(name, "", place)
            if name in job.by_id:
                assign(job, job.by_id[name], path, value, place)
            else:
                # What has no dot may be the second line of a password.
                job.remarks.append(f"{place}: {key if path else 'an override'}: it names no bean of the file")
    if placeholders:
        for bean in job.beans:
            for each in bean.properties.values():
                each.value = _filled(job, each.value, known)


def _pairs(job: HeritrixJob, configurer: Bean) -> Iterator[tuple[str, Value, str]]:
    """A configurer's keys and values, each with its place. Those of its files come last, so that they win."""
    configurer.is_read = True
    if own := configurer.take("properties"):
        file, _, line = own.place.rpartition(":")
        if isinstance(own.value, dict):
            yield from ((key, value, own.place) for key, value in own.value.items())
        elif isinstance(own.value, str):
            for lines_before, key, text in read_properties(own.value):
                job.spend()
                yield key, text, f"{file}:{int(line) + lines_before}"
        else:
            own.as_text(own.value)
    for named in configurer.texts("location", "locations"):
        job.spend(1000)
        if (content := job.folder.small_text(named)) is None:
            configurer.remark(f"{named} is not in the job's folder, or is too large", "location", "locations")
        else:
            yield from ((key, text, f"{named}:{before + 1}") for before, key, text in read_properties(content))


def assign(job: HeritrixJob, bean: Bean, path: str, value: Value, place: str) -> None:
    """Sets what a path such as `rules[2].maxHops` leads to."""
    steps = [found[2] or found[1] for found in _STEP.finditer(path)]
    here: Value = bean
    for number, step in enumerate(steps if len(steps) <= _MAX_STEPS else [], 1):
        is_last = number == len(steps)
        if isinstance(here, Bean):
            if is_last:
                here.put(step, value, place)
                return
            if not here.peek(step):  # Heritrix has a default there
                is_list = steps[number].isdecimal()
                here.put(step, [] if is_list else job.add(f"{here.name}.{step}", "", place, here), place)
            found = here.peek(step)
            here = found.value if found else None
        elif isinstance(here, dict):
            if is_last:
                here[step] = value
                return
            here = here.get(step)
        elif isinstance(here, list) and step.isdecimal() and len(step) < 9 and int(step) <= len(here):
            index = int(step)
            if is_last:
                here[index : index + 1] = [value]  # an index just past the end appends
                return
            here = here[index] if index < len(here) else None
        else:
            break
    job.remarks.append(f"{place}: {bean.name}.{path}: it leads to nothing in the file")


def _filled(job: HeritrixJob, value: Value, known: dict[str, str], depth: int = 0) -> Value:
    """The value with its placeholders filled. Unlike Spring, it never looks in the environment, which has secrets."""
    job.spend()
    if depth > _MAX_STEPS:
        return Opaque("its lists are nested too deeply")
    if isinstance(value, list):
        return [_filled(job, item, known, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: _filled(job, item, known, depth + 1) for key, item in value.items()}

    def meaning(found: re.Match[str]) -> str:
        text = known.get(found[1], found[0] if found[2] is None else found[2])
        job.spend(1 + len(text) // 100)
        return text

    for _ in range(_MAX_ROUNDS):
        if not isinstance(value, str) or value == (filled := _PLACEHOLDER.sub(meaning, value)):
            break
        value = filled
    return value
