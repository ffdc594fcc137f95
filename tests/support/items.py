"""Crawls that emit the items that a test gives them."""

import json

from support.site import reply

EMITTER = """
import json

from toecrawl import Processor

class Emitter(Processor):
    def should_process(self, curi):
        return curi.is_html

    async def process(self, curi):
        for script in curi.dom.iterfind(".//script[@data-name]"):
            curi.emit(script.get("data-name"), json.loads(script.text))
"""


def emitter(folder):
    """The `use` of a processor that emits what `page_of` put into a page."""
    (path := folder / "emitter.py").write_text(EMITTER)
    return f"{path}:Emitter"


def page_of(*items, name="things", links=(), **options):
    texts = [json.dumps(item).replace("<", "\\u003c") for item in items]
    scripts = [f'<script type="text/plain" data-name="{name}">{text}</script>' for text in texts]
    return reply("".join(["<body>", *scripts, *(f'<a href="{link}">x</a>' for link in links)]), **options)


def write_items(folder, items, name="things"):
    """An item file that no crawl has made. An item that is bytes is written as it is."""
    (path := folder / f"items/{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for item in items:
            file.write(item if isinstance(item, bytes) else json.dumps(item, ensure_ascii=False).encode() + b"\n")
    return path
