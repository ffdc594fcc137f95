"""Updates one index, as the console has a process of its own do. The arguments are a folder, a view and kinds."""

import sys
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.search.store import IndexStore
from toecrawl.jobs.output.search.updating import update

if __name__ == "__main__":
    path, view, *kinds = sys.argv[1:]
    try:
        update(IndexStore(CrawlFolder(Path(path)), view), kinds)
    except (JobError, CrawlError) as error:
        sys.exit(f"error: {error}")
