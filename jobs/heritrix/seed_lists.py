"""The lists of seeds and of SURT prefixes, which stand in the job or in a file of their own."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field

from toecrawl.engine.errors import JobError
from toecrawl.engine.scope.prefixes import written_surts
from toecrawl.jobs.config.seed_files import ScopeLines, seed_entries, seed_url, surt_entries
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob, Property
from toecrawl.jobs.heritrix.draft import Commented, Section
from toecrawl.jobs.heritrix.roles import Role

_MAX_SEEDS = 20_000
_MAX_REMARKS = 20


@dataclass
class SeedList:
    plain: list[str] = field(default_factory=list)
    plus: list[str] = field(default_factory=list)
    minus: list[str] = field(default_factory=list)
    file: str | None = None
    """The file's name, given in place of its lines if it is large or missing."""


def carry_seeds(job: HeritrixJob, draft: Section) -> SeedList:
    if job.version == 1:
        if not job.having(Role.SCOPE):  # or what is said of its seeds would be lost
            job.add("scope", "", job.name)
        bean = job.one(Role.SCOPE)
        if not bean.text("seedsfile"):
            bean.put("seedsfile", "seeds.txt", bean.place)
    else:
        bean = job.one(Role.SEEDS)
    seeds = read_seed_list(job, bean.take("textSource", "seedsfile", "seedsFile"), are_seeds=True)
    if len(seeds.plain) > _MAX_SEEDS:
        advice = "move them to a file, named by a ConfigFile bean"
        raise JobError(f"{bean.place}: more than {_MAX_SEEDS:,} seeds; {advice}")
    if seeds.file:
        draft["seeds_file"] = seeds.file
    elif seeds.plain:
        draft["seeds"] = [Commented(seed, "") for seed in dict.fromkeys(seeds.plain)]
    else:
        found = bean.peek("textSource", "seedsfile")
        reasons = "".join(f"; {remark}" for remark in found.remarks[:3]) if found else ""
        raise JobError(f"{found.place if found else job.name}: the job has no valid seed{reasons}")
    return seeds


def read_seed_list(job: HeritrixJob, source: Property | None, are_seeds: bool = False) -> SeedList:
    seed_list, skipped = SeedList(), 0
    if source is None:
        return seed_list
    for where, line in _lines(job, source, seed_list, are_seeds):
        job.spend()
        if source.as_text(line) is None:
            continue
        try:
            if line[0] in "+-":
                ScopeLines().read(line)
                (seed_list.plus if line[0] == "+" else seed_list.minus).append(line[1:])
            elif are_seeds:
                seed_list.plain.append(seed_url(line))
            else:
                written_surts(line, seed_url)
                seed_list.plain.append(line)
        except ValueError as error:
            skipped += 1
            if skipped <= _MAX_REMARKS:
                source.remark(f"{where} is skipped: {error}")
    if skipped > _MAX_REMARKS:
        source.remark(f"{skipped - _MAX_REMARKS:,} more lines are skipped")
    return seed_list


def _lines(job: HeritrixJob, source: Property, seed_list: SeedList, are_seeds: bool) -> Iterator[tuple[str, str]]:
    text, named = "", None
    if not isinstance(source.value, Bean):
        named = source.as_text(source.value)
    elif source.value.kind in ("ConfigString", "ConfigFile", "ConfigPath", ""):
        source.value.is_read = True
        if (inline := source.value.peek("value")) and isinstance(inline.value, str):
            text = inline.value.strip()
            inline.is_read = True
        else:
            named = source.value.text("path")
    if named:
        job.spend(100)
        if (content := job.folder.small_text(named)) is None:
            seed_list.file = job.folder.name_in_job(named)
            job.files.add(seed_list.file)
            if not job.folder.find(named):
                source.remark(f"{named} was not found with the job, which needs it as {seed_list.file}")
        text = content or ""
    job.spend(len(text) // 100)
    read = seed_entries if are_seeds else surt_entries
    entries = list(read(io.StringIO(text, newline=None), named or source.place))
    if named and not entries and not seed_list.file:
        source.remark(f"{named} lists nothing")
    yield from ((f"line {number}{f' of {named}' if named else ''}", line) for number, line in entries)
