"""Turns a Heritrix job, of version 3 or 1, into a job file."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.secrets import without_url_password
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.heritrix.beans import HeritrixJob
from toecrawl.jobs.heritrix.chains import carry_chains, mark_idle_processors
from toecrawl.jobs.heritrix.draft import Section
from toecrawl.jobs.heritrix.draft_text import comment, job_lines
from toecrawl.jobs.heritrix.fetching import carry_fetching
from toecrawl.jobs.heritrix.job_folder import JobFolder
from toecrawl.jobs.heritrix.logins import carry_logins
from toecrawl.jobs.heritrix.omissions import find_omissions
from toecrawl.jobs.heritrix.order_xml import read_order
from toecrawl.jobs.heritrix.queues import carry_queues
from toecrawl.jobs.heritrix.quotas import carry_quotas
from toecrawl.jobs.heritrix.roles import Role
from toecrawl.jobs.heritrix.scope import carry_scope
from toecrawl.jobs.heritrix.seed_lists import carry_seeds
from toecrawl.jobs.heritrix.settings import carry_numbers
from toecrawl.jobs.heritrix.sheets import carry_sheets
from toecrawl.jobs.heritrix.spring import read_spring
from toecrawl.jobs.heritrix.xml_tree import MAX_BYTES, is_xml, read_xml

_READERS = {"beans": (3, read_spring), "crawl-order": (1, read_order)}
_DESCRIBING = ("description", "operator", "organization", "audience")
_LONGEST_REMARK = 500
_GROOVY = re.compile(rb"^(?:import org\.archive\.|beans \{)", re.MULTILINE)


@dataclass(frozen=True)
class Imported:
    text: str
    """The job file."""
    left_out: list[str]
    """What was not carried over, each by name and with the reason."""
    files: frozenset[str] = frozenset()
    """The paths that the job file names."""
    pauses_at_start: bool = False


def import_job(
    content: bytes, name: str, folder: Path | None, *, is_trusted: bool = False, known_as: str | None = None
) -> Imported:
    """Translates a Heritrix job into a job file, or raises JobError.

    `name` is what messages call the file, and `folder` holds the files that it names.
    No file outside the folder is read or named, unless the job `is_trusted`. A short list of seeds is copied into the
    job file. A long one is named by its absolute path or, if the folder is `known_as` `files/`, as `files/NAME`.
    """
    if not is_xml(content) and (name.lower().endswith(".groovy") or _GROOVY.search(content[:MAX_BYTES])):
        raise JobError(
            f"{name}: a job in Groovy is a program, which toecrawl does not run; "
            "give its crawler-beans.cxml if it has one, or begin a job file with `toecrawl init`"
        )
    root = read_xml(content, name)
    if root.tag not in _READERS:
        raise JobError(f"{root.place}: not a Heritrix job, which begins with <beans> or <crawl-order>")
    version, read = _READERS[root.tag]
    job = HeritrixJob(name, version, JobFolder(folder, is_trusted, known_as))
    read(root, job)
    draft = _translated(job)
    heading = list(_heading(job))
    omissions = find_omissions(job)
    pauser = job.one(Role.FRONTIER if version == 1 else Role.CONTROLLER)
    pauses_at_start = pauser.flag("pauseAtStart", default=version == 3)
    left_out = [printable(without_url_password(entry[:_LONGEST_REMARK])) for entry in omissions.left_out]
    lines = [*map(comment, heading)]
    if left_out:
        lines += ["#", comment("Not carried over, or not exactly:"), *(comment(f"  {entry}") for entry in left_out)]
    lines += job_lines(draft)
    if omissions.needless:
        lines += ["", comment("Not needed here, as they were unused or only held Heritrix's own state:")]
        names = textwrap.wrap(", ".join(omissions.needless), 110, break_on_hyphens=False)
        lines += [comment(f"  {line}") for line in names]
    text = "\n".join(lines) + "\n"
    parse_job(text, f"the job made of {name}", Path())  # it may be past a job file's limits
    return Imported(text, left_out, frozenset(job.files), pauses_at_start)


def _translated(job: HeritrixJob) -> Section:
    draft: Section = {}
    mark_idle_processors(job)
    carry_scope(job, draft, carry_seeds(job, draft))
    for carry in (carry_numbers, carry_fetching, carry_queues, carry_quotas, carry_logins, carry_sheets, carry_chains):
        carry(job, draft)
    return draft


def _heading(job: HeritrixJob) -> Iterator[str]:
    yield f"Imported from {job.name}, a job of Heritrix {job.version}."
    for name in _DESCRIBING:
        if text := job.one(Role.METADATA).text(name):
            yield f"{name.capitalize()}: {' '.join(text.split())}"
