"""What the words after `toecrawl crawl` mean: a job file, a crawl folder, or URLs."""

import os
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.editing import with_more, with_values
from toecrawl.jobs.config.job import Job, as_name, load_job, parse_job
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.config.seed_files import seed_url
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import DEFAULT_ROOT, check_job_file, locate

_FILE_ENDINGS = (".yaml", ".yml", ".json", ".txt", ".csv")


def _is_path(word: str) -> bool:
    if "://" in word:
        return False
    return word.lower().endswith(_FILE_ENDINGS) or os.path.isfile(word) or os.path.isfile(f"{word}/job.yaml")  # noqa: PTH113


def resolve_targets(words: list[str], folder: Path | None, browser: bool = False) -> tuple[CheckedJob, Path | None]:
    if not words and folder is None:
        raise JobError("name a job file or a URL, as in: toecrawl crawl https://example.org/")
    if words and not any(map(_is_path, words)):
        job, folder = _from_urls(words, folder)
        return check_job(_with_a_browser(job) if browser else job), folder
    if len(words) > 1:
        raise JobError("give one job file, or URLs, but not both")
    path, folder = locate(Path(words[0]) if words else CrawlFolder(folder or Path()).job_file, folder)
    return check_job_file(path, _with_a_browser(load_job(path)) if browser else None), folder


def _with_a_browser(job: Job) -> Job:
    """The job with `browser.mode: auto` in place of `never`. The crawl folder's copy has it, so a resume does too."""
    if job.order.browser.mode != "never":
        return job
    if job.document is None:
        return Job(CrawlOrder(seeds=job.order.seeds, browser=BrowserOrder(mode="auto")), job.base)
    return parse_job(with_values(job.document.text, {"browser.mode": "auto"}), job.document.name, job.base)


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
        return Job(CrawlOrder(seeds=urls), Path()), folder.path
    document = load_job(folder.job_file).document
    assert document
    return parse_job(with_more(document.text, "seeds", urls), document.name, folder.path), folder.path
