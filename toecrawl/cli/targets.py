"""What the words after `toecrawl crawl` mean: a job file, a crawl folder, or URLs."""

import os
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.editing import with_more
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


def resolve_targets(words: list[str], folder: Path | None) -> tuple[CheckedJob, Path | None]:
    if not words and folder is None:
        raise JobError("name a job file or a URL, as in: toecrawl crawl https://example.org/")
    if words and not any(map(_is_path, words)):
        return _from_urls(words, folder)
    if len(words) > 1:
        raise JobError("give one job file, or URLs, but not both")
    path, folder = locate(Path(words[0]) if words else CrawlFolder(folder or Path()).job_file, folder)
    return check_job_file(path), folder


def _from_urls(words: list[str], path: Path | None) -> tuple[CheckedJob, Path]:
    """Make a job of these URLs. In a folder that has a crawl, they join its seeds, and its settings stay."""
    urls = []
    for word in words:
        try:
            urls.append(seed_url(word))
        except ValueError as error:
            raise JobError(f"{shown(word)} is neither a job file nor a seed: {error}") from None
    folder = CrawlFolder(path or DEFAULT_ROOT / as_name(host_of(urls[0])))
    if not (folder.has_crawl and folder.job_file.exists()):
        return check_job(Job(CrawlOrder(seeds=urls), Path())), folder.path
    document = load_job(folder.job_file).document
    assert document
    return check_job(parse_job(with_more(document.text, "seeds", urls), document.name, folder.path)), folder.path
