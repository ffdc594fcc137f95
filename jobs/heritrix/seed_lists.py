"""The lists of seeds and of SURT prefixes, which stand in the job or in a file of their own."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field

from toecrawl.engine.errors import JobError
from toecrawl.engine.scope.prefixes import written_surts
from toecrawl.jobs.config.seed_files import ScopeLines, seed_entries, seed_url, surt_entries
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob, Property
from toecrawl.jobs.heritrix.draft import Noted, Section
from toecrawl.jobs.heritrix.roles import Role

_MOST_SEEDS = 20_000
_MOST_REMARKS = 20


@dataclass
class Listing:
    plain: list[str] = field(default_factory=list)
    plus: list[str] = field(default_factory=list)
    minus: list[str] = field(default_factory=list)
    file: str | None = None
    """In place of the lines, if the file is large or missing."""


def carry_seeds(job: HeritrixJob, draft: Section) -> Listing:
    if job.version == 1:
        if not job.having(Role.SCOPE):  # or what is said of its seeds would be lost
            job.add("scope", "", job.name)
        bean = job.one(Role.SCOPE)
        if not bean.text("seedsfile"):
            bean.put("seedsfile", "seeds.txt", bean.place)
    else:
        bean = job.one(Role.SEEDS)
    seeds = read_listing(job, bean.take("textSource", "seedsfile", "seedsFile"), are_seeds=True)
    if len(seeds.plain) > _MOST_SEEDS:
        raise JobError(
            f"{bean.place}: more than {_MOST_SEEDS:,} seeds; move them to a file, named by a ConfigFile bean"
        )
    if seeds.file:
        draft["seeds_file"] = seeds.file
    elif seeds.plain:
        draft["seeds"] = [Noted(seed, "") for seed in dict.fromkeys(seeds.plain)]
    else:
        found = bean.peek("textSource", "seedsfile")
        reasons = "".join(f"; {remark}" for remark in found.remarks[:3]) if found else ""
        raise JobError(f"{found.place if found else job.name}: the job has no valid seed{reasons}")
    return seeds


def read_listing(job: HeritrixJob, source: Property | None, are_seeds: bool = False) -> Listing:
    listing, skipped = Listing(), 0
    if source is None:
        return listing
    for where, line in _lines(job, source, listing, are_seeds):
        job.spend()
        if source.as_text(line) is None:
            continue
        try:
            if line[0] in "+-":
                ScopeLines().read(line)
                (listing.plus if line[0] == "+" else listing.minus).append(line[1:])
            elif are_seeds:
                listing.plain.append(seed_url(line))
            else:
                written_surts(line, seed_url)
                listing.plain.append(line)
        except ValueError as error:
            if (skipped := skipped + 1) <= _MOST_REMARKS:
                source.remark(f"{where} is skipped: {error}")
    if skipped > _MOST_REMARKS:
        source.remark(f"{skipped - _MOST_REMARKS:,} more lines are skipped")
    return listing


def _lines(job: HeritrixJob, source: Property, listing: Listing, are_seeds: bool) -> Iterator[tuple[str, str]]:
    text, named = "", None
    if not isinstance(source.value, Bean):
        named = source.as_text(source.value)
    elif source.value.kind in ("ConfigString", "ConfigFile", "ConfigPath", ""):
        source.value.is_read = True
        if (inline := source.value.peek("value")) and isinstance(inline.value, str):
            text, inline.is_read = inline.value.strip(), True
        else:
            named = source.value.text("path")
    if named:
        job.spend(100)
        if (content := job.folder.small_text(named)) is None:
            listing.file = job.folder.name_in_job(named)
            job.files.add(listing.file)
            if not job.folder.find(named):
                source.remark(f"{named} was not found with the job, which needs it as {listing.file}")
        text = content or ""
    job.spend(len(text) // 100)
    read = seed_entries if are_seeds else surt_entries
    entries = list(read(io.StringIO(text, newline=None), named or source.place))
    if named and not entries and not listing.file:
        source.remark(f"{named} lists nothing")
    yield from ((f"line {number}{f' of {named}' if named else ''}", line) for number, line in entries)
