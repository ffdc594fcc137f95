"""`toecrawl rank`."""

from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.processors.postprocess.focus.ranking import HOSTS_REPORT, PAGES_REPORT, rank_crawl


def print_ranks(path: Path) -> None:
    if not (folder := CrawlFolder(path)).has_crawl:
        raise JobError(f"{path} is not a crawl folder")
    folder.check_format()
    ranking = rank_crawl(path)
    print(f"Ranked {counted(ranking.pages, 'page')} by {counted(ranking.links, 'link')}. The average rank is 1.")
    for title, lines, report in ("Pages", ranking.top_pages, PAGES_REPORT), ("Hosts", ranking.top_hosts, HOSTS_REPORT):
        print(f"\n{title} (all are in {path / report})")
        for rank, name in (line.split(" ", 1) for line in lines):
            print(f"{float(rank):10.2f}  {printable(name)}")
