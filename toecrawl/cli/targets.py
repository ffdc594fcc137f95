"""What the words after `toecrawl crawl` mean: a job file, a crawl folder or URLs, and the flags that change the job."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toecrawl.engine.errors import JobError
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.copying import yaml_text
from toecrawl.jobs.config.editing import with_more, with_seeds, with_values
from toecrawl.jobs.config.job import Job, as_name, load_job, parse_job
from toecrawl.jobs.config.problems import ProblemsFound, key_name, shown
from toecrawl.jobs.config.seed_files import seed_url
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import DEFAULT_ROOT, check_job_file, locate

_FILE_ENDINGS = (".yaml", ".yml", ".json", ".txt", ".csv")
_FLAGS = {
    "contact": "--contact",
    "politeness.min_delay": "--delay",
    "scope.exclude": "--exclude",
    "limits.max_documents": "--max-pages",
    "scope.max_hops": "--max-hops",
}
_ANY_JOB = "seeds: [https://example.org/]\n"


@dataclass
class Flags:
    """The settings given on the command line. The crawl folder's copy of the job has them, so a resume does too."""

    browser: bool = False
    contact: str | None = None
    delay: str | None = None
    exclude: list[str] = field(default_factory=list)
    max_pages: int | None = None
    max_hops: int | None = None

    def check(self) -> None:
        """Raise a JobError that names the flag, since a job's line would mean nothing to whoever typed it."""
        if "" in self.exclude:
            raise JobError("--exclude: an empty pattern would exclude every URL")
        try:
            parse_job(self._written_into(_ANY_JOB), "", Path())
        except ProblemsFound as found:
            lines = [f"{_FLAGS.get(key_name(each.key[:2]), 'a flag')}: {each.message}" for each in found.problems]
            raise JobError("\n".join(lines)) from None

    def applied_to(self, job: Job) -> Job:
        assert job.document
        text = self._written_into(job.document.text)
        if self.browser and job.order.browser.mode == "never":
            text = with_values(text, {"browser.mode": "auto"})
        return job if text == job.document.text else parse_job(text, job.document.name, job.base)

    def _written_into(self, text: str) -> str:
        values: dict[str, Any] = {
            "contact": self.contact,
            "politeness.min_delay": self.delay and _number_or_text(self.delay),
            "limits.max_documents": self.max_pages,
            "scope.max_hops": self.max_hops,
        }
        text = with_values(text, {key: value for key, value in values.items() if value is not None})
        return with_more(text, "scope.exclude", self.exclude) if self.exclude else text


def _number_or_text(text: str) -> float | str:
    return float(text) if re.fullmatch(r"[0-9]*\.?[0-9]+", text) else text


def _is_path(word: str) -> bool:
    if "://" in word:
        return False
    return word.lower().endswith(_FILE_ENDINGS) or os.path.isfile(word) or os.path.isfile(f"{word}/job.yaml")  # noqa: PTH113


def resolve_targets(
    words: list[str], folder: Path | None, flags: Flags | None = None
) -> tuple[CheckedJob, Path | None]:
    flags = flags or Flags()
    if not words and folder is None:
        raise JobError("name a job file or a URL, as in: toecrawl crawl https://example.org/")
    flags.check()
    if words and not any(map(_is_path, words)):
        job, folder = _from_urls(words, folder)
        return check_job(flags.applied_to(job)), folder
    if len(words) > 1:
        raise JobError("give one job file, or URLs, but not both")
    path, folder = locate(Path(words[0]) if words else CrawlFolder(folder or Path()).job_file, folder)
    return check_job_file(path, flags.applied_to(load_job(path))), folder


def _from_urls(words: list[str], path: Path | None) -> tuple[Job, Path]:
    """Make a job of these URLs. In a folder that has a crawl, they join its seeds, and its settings stay."""
    urls = []
    for word in words:
        try:
            urls.append(seed_url(word))
        except ValueError as error:
            raise JobError(f"{shown(word)} is neither a job file nor a seed: {error}") from None
    folder = CrawlFolder(path or DEFAULT_ROOT / as_name(host_of(urls[0])))
    if not (folder.has_crawl and folder.job_file.exists()):
        text = yaml_text({"seeds": urls, "scope": {"skip_utility_pages": True}})
        return parse_job(text, "the command line", Path()), folder.path
    job = load_job(folder.job_file)
    document = job.document
    assert document
    return parse_job(with_seeds(document.text, job.order, urls), document.name, folder.path), folder.path
