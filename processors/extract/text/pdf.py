"""The text of a PDF, which a child process reads."""

import asyncio
import importlib.util
import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.text import pdf_reader
from toecrawl.processors.extract.text.inline import without_invisible
from toecrawl.processors.extract.text.spaces import collapsed

MAX_BYTES = 256 << 20
PROBLEMS = {
    "missing": "PDFs give no text without pypdf; install it with: pip install 'toecrawl[pdf]'",
    "size": f"a PDF of more than {MAX_BYTES >> 20} MiB gives no text",
    "time": f"a PDF took more than {pdf_reader.MAX_SECONDS} s to read, so its last pages are not in its text",
    "length": f"only the first {pdf_reader.MAX_CHARACTERS:,} characters of a PDF are in its text",
    "password": "a PDF needs a password, so it gives no text",
    "malformed": "a PDF is damaged or was not fetched whole, so some or all of its text is missing",
    "empty": "a PDF has no text in it; if it is a scan, run it through OCR",
}
"""Why text may be missing, by the word that follows `pdfText:` in crawl.log."""
_BY_EXIT_STATUS = {
    0: "",
    pdf_reader.TOO_LONG: "length",
    pdf_reader.LOCKED: "password",
    -signal.SIGKILL: "time",
    -signal.SIGXCPU: "time",
}
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": ""})
_FILE_NAME = re.compile(
    r"^untitled|^Microsoft \w+ - |\.(docx?|pdf|dvi|tex|indd|qxd|odt|rtf|pptx?|xlsx?)$", re.IGNORECASE
)
_UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
_LIST_ENTRY = re.compile(r"[•·▪◦*–-] |\d{1,2}[.)] ")
_MAX_TITLE = 200


@dataclass
class PdfText:
    text: str = ""
    title: str | None = None
    author: str | None = None
    date: str | None = None
    language: str | None = None
    problem: str = ""
    """A key of `PROBLEMS`, if there was one."""


def is_pdf(curi: CrawlURI) -> bool:
    return curi.content_type == "application/pdf" or curi.body_start.startswith(b"%PDF-")


def can_read_pdfs() -> bool:
    return importlib.util.find_spec("pypdf") is not None


def copy_body(curi: CrawlURI, path: Path) -> bool:
    """Copy the body to a file, since a PDF is read from its end. Returns False if it is too large."""
    with path.open("wb") as file:
        for piece in curi.stream():
            file.write(piece)
            if file.tell() > MAX_BYTES:
                return False
    return True


async def run_reader(script: str, path: Path, seconds: float) -> tuple[bytes, int]:
    """Run a script on the file for its output and exit status. `-P` keeps the script's folder off its import path."""
    output = path.with_suffix(".out")
    with path.open("rb") as source, output.open("wb") as sink:
        reader = await asyncio.create_subprocess_exec(
            sys.executable, "-P", script, stdin=source, stdout=sink, stderr=subprocess.DEVNULL
        )
    try:
        status = await asyncio.wait_for(reader.wait(), seconds)
    except TimeoutError:
        status = -signal.SIGKILL
    finally:
        if reader.returncode is None:
            reader.kill()
            await reader.wait()
    return await asyncio.to_thread(output.read_bytes), status


async def read_pdf(curi: CrawlURI, folder: Path) -> PdfText:
    """Read the response as a PDF, off the loop. `folder` is an empty one, for a copy of it."""
    if not can_read_pdfs():
        return PdfText(problem="missing")
    path = folder / "document.pdf"
    if not await asyncio.to_thread(copy_body, curi, path):
        return PdfText(problem="size")
    output, status = await run_reader(pdf_reader.__file__, path, 3 * pdf_reader.MAX_SECONDS)
    return await asyncio.to_thread(_assemble, output, status)


def _assemble(output: bytes, status: int) -> PdfText:
    about, *pages = [json.loads(line) for line in output.split(b"\n")[:-1]] or [{}]
    title, author, date, language = (
        _clean(about.get(key, "")) or None for key in ("title", "author", "date", "language")
    )
    found = PdfText("", title, author, date, language)
    found.text = "\n".join(paragraph for page in pages for paragraph in _paragraphs(page))
    found.problem = _BY_EXIT_STATUS.get(status, "malformed") or ("" if found.text else "empty")
    if not found.title or _FILE_NAME.search(found.title):
        first_lines = (_clean(line) for page in pages[:3] for line in page.splitlines())
        found.title = next(filter(None, first_lines), "")[:_MAX_TITLE] or None
    return found


def _clean(text: str) -> str:
    return collapsed(without_invisible(text.encode(errors="ignore").decode().translate(_LIGATURES)))


def _paragraphs(page: str) -> Iterable[str]:
    """A page's lines, joined where they were broken only because they were full."""
    lines = [line for line in map(_clean, page.replace("\xad\n", "-\n").splitlines()) if line]
    lengths = sorted(map(len, lines))
    full = 0.75 * lengths[len(lengths) * 4 // 5] if lines else 0
    pieces: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_full = len(line) >= max(full, 15 if _UNSPACED.search(line) else 30)
        if line.endswith("-") and line[-2:-1].isalpha() and following[:1].isalpha():
            pieces.append(line[:-1] if following[0].islower() else line)
        elif following and (is_full or following[0].islower()) and not _LIST_ENTRY.match(following):
            pieces.append(line if _UNSPACED.match(line[-1]) and _UNSPACED.match(following) else line + " ")
        else:
            yield "".join([*pieces, line])
            pieces.clear()
