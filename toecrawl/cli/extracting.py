"""`toecrawl extract`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from toecrawl.engine.errors import JobError
from toecrawl.engine.uri import CrawlURI


def run_extract(paths: list[Path], kind: str) -> int:
    if kind not in ("article", "posts"):
        raise JobError("--as takes article or posts")
    for path in paths:
        curi = CrawlURI("http://localhost/")
        curi.respond(200, {"Content-Type": "text/html"}, path.read_bytes())
        found: dict[str, Any]
        if kind == "posts":
            from toecrawl.processors.content.posts import find_posts

            found = {"posts": find_posts(curi.dom, "", datetime.now(UTC))}
        else:
            from toecrawl.processors.content.blocks import blocks_of

            found = {"text": "\n".join(block.text for block in blocks_of(curi) if block.kind == "content")}
        print(msgspec.json.encode({"source": str(path), **found}).decode())
    return 0
