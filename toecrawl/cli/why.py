"""`toecrawl why`."""

import asyncio
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.util.text import printable
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.offline_query import answer_offline
from toecrawl.jobs.rpc import NotListening, ask, request_line, result_of
from toecrawl.jobs.views import Explanation


async def _explanation(folder: CrawlFolder, url: str) -> Explanation:
    try:
        return await ask(folder, "why", Explanation, url=url)
    except NotListening:
        return result_of(await answer_offline(folder, request_line("why", {"url": url})), Explanation)
    except TimeoutError:
        raise CrawlError(f"the crawl that is running in {folder.path} does not answer") from None


def print_why(path: Path, url: str) -> None:
    folder = CrawlFolder(path)
    if not folder.job_file.is_file():
        raise JobError(f"{path} is not a crawl folder: it has no job.yaml")
    found = asyncio.run(_explanation(folder, url.encode(errors="replace").decode()))
    rows = [
        ("Scope", f"{'accepted' if found.accepted else 'rejected'} by {found.rule}: {found.rule_detail}"),
        ("robots.txt", found.robots),
        ("Queue", found.queue),
        *found.notes.items(),
        *([("Key", found.key)] if found.key != found.url else []),
        *(
            ("" if index else "Path", f"{step.hop:13}{'-' if step.status is None else step.status:>5}  {step.url}")
            for index, step in enumerate(found.path)
        ),
        *(("" if index else "Linked from", page) for index, page in enumerate(found.linked_from)),
    ]
    if more := found.linking_pages - len(found.linked_from):
        rows.append(("", f"and {more:,} more, which `toecrawl completeness` lists"))
    if not found.has_read_all_links:
        rows.append(("", "not all of the archive has been read for links yet; ask again to read on"))
    verdict = f"{found.summary} {found.remedy}".rstrip()
    for line in (found.url, verdict, *(f"  {label:11} {text}" for label, text in rows)):
        print(printable(line))
