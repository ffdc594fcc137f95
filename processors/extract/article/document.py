"""A fetched document's own title and text, whether it is HTML, plain text or a PDF."""

import asyncio
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from weakref import WeakKeyDictionary

from toecrawl.engine.api import CrawlURI, Processor
from toecrawl.processors.extract.article import Article, find_article
from toecrawl.processors.extract.article.language import language_of
from toecrawl.processors.extract.article.markdown import plain_markdown
from toecrawl.processors.extract.text.blocks import blocks_of
from toecrawl.processors.extract.text.pdf import PROBLEMS, PdfText, is_pdf, read_pdf

_CUTS = {
    "bodyTrunc": "a page is longer than 32 MiB, and only its start is in its text; it is whole in the archive",
    "domTrunc": "a page has too many elements, or nests them too deeply, and only its start is in its text",
}
_MAX_READERS = 2
_readers: WeakKeyDictionary[Processor, asyncio.Semaphore] = WeakKeyDictionary()


class _Read(list[Article]):
    """The key in `curi.results` of what has been read. `Article` is there only if the job has `article`."""


def is_document(curi: CrawlURI) -> bool:
    return curi.is_html or curi.content_type in ("text/plain", "text/markdown") or is_pdf(curi)


async def read_document(owner: Processor, curi: CrawlURI) -> Article:
    """Read the document once for all processors, off the loop. What is missed of a PDF is logged and warned of."""
    if Article in curi.results:
        return curi.results[Article]
    if _Read not in curi.results:
        is_a_pdf = is_pdf(curi)
        article = await (_read_pdf(owner, curi) if is_a_pdf else owner.offload(curi, article_of, curi, pure=True))
        curi.results[_Read] = _Read([article])
        warn_of_cuts(owner, curi)
    return curi.results[_Read][0]


def missed_of(curi: CrawlURI) -> list[str]:
    """What the text of a document that has been read lacks, in sentences."""
    sentences = _CUTS | {f"pdfText:{word}": problem for word, problem in PROBLEMS.items()}
    return [sentences[word] for word in curi.annotations if word in sentences]


def warn_of_cuts(owner: Processor, curi: CrawlURI) -> None:
    for sentence in missed_of(curi):
        owner.warn(sentence, sentence, curi.url)


def document_of(curi: CrawlURI) -> Article:
    """`read_document` for code that runs outside a crawl and its event loop. A PDF's problem is only annotated."""
    if not is_pdf(curi):
        return article_of(curi)
    with tempfile.TemporaryDirectory() as folder:
        return _from_pdf(curi, asyncio.run(read_pdf(curi, Path(folder))))


def article_of(curi: CrawlURI, former: bool = False) -> Article:
    """The article of HTML or plain text. For `former`, see `find_article`."""
    if not curi.is_html:
        return Article(None, curi.text, None, None, None)
    now = datetime.fromtimestamp(curi.fetched_at, UTC)
    return find_article(curi.dom, curi.url, now, None if former else blocks_of(curi), former=former)


async def _read_pdf(owner: Processor, curi: CrawlURI) -> Article:
    async with _readers.setdefault(owner, asyncio.Semaphore(_MAX_READERS)):
        with tempfile.TemporaryDirectory(dir=owner.crawl.scratch) as folder:
            pdf = await read_pdf(curi, Path(folder))
    return await owner.offload(curi, _from_pdf, curi, pdf, heavy=True)


def _from_pdf(curi: CrawlURI, pdf: PdfText) -> Article:
    if pdf.problem:
        curi.annotate(f"pdfText:{pdf.problem}")
    language = language_of(pdf.text, [pdf.language or ""])
    return Article(pdf.title, pdf.text, pdf.author, pdf.date, language, plain_markdown(pdf.title, pdf.text))
