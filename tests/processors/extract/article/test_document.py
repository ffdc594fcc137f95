import gzip
import io
import json
import sys

import pytest

from support.crawling import toecrawl
from support.site import reply
from toecrawl import Processor
from toecrawl.engine import uri
from toecrawl.engine.warc.reader import PIECE
from toecrawl.jobs.output.warc_pages import read_warc
from toecrawl.processors.extract.article.processor import ArticleFinder
from toecrawl.testing import run_processor

LINES = [
    "Harbour report",
    "The wall was mended in the spring by the firm of Quil-",
    "lon and Sons, who brought their stone from the north",
    "by *barge*.",
]
TEXT = "Harbour report\nThe wall was mended in the spring by the firm of Quillon and Sons, who brought their stone from the north by *barge*."  # noqa: E501
PDF = {"Content-Type": "application/pdf"}


def pdf(lines=LINES, password=None):
    pypdf = pytest.importorskip("pypdf")
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**entries):
        values = (NameObject(value) if isinstance(value, str) else value for value in entries.values())
        return DictionaryObject(zip((NameObject(f"/{key}") for key in entries), values, strict=True))

    writer, file, content = pypdf.PdfWriter(), io.BytesIO(), StreamObject()
    page = writer.add_blank_page(600, 800)
    page[NameObject("/Resources")] = named(Font=named(F=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")))
    content.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {' T* '.join(f'({line}) Tj' for line in lines)} ET".encode())
    page.replace_contents(content)
    writer.add_metadata({"/Title": "draft3.docx", "/Author": "Ada Reed", "/CreationDate": "D:20240503101500Z"})
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(file)
    return file.getvalue()


async def test_a_pdf_gives_an_article_whatever_it_is_served_as(serve, crawl):
    output = await crawl(
        serve({"/": reply(pdf(password=""), "application/octet-stream")}).url(), processors=["article"]
    )
    [item] = output.items("articles")
    assert [item[key] for key in ("title", "text", "author", "date")] == [LINES[0], TEXT, "Ada Reed", "2024-05-03"]
    assert item["markdown"].endswith(r"by \*barge\*.")


def test_a_saved_pdf_is_read(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf())
    assert json.loads(toecrawl("extract", "--as", "article", tmp_path / "a.pdf").stdout)["text"] == TEXT


@pytest.mark.parametrize(
    ("options", "length", "why"),
    [({"lines": []}, None, "empty"), ({"password": "x"}, None, "password"), ({}, 90, "malformed")],
)
def test_a_pdf_without_text_says_why(options, length, why):
    result = run_processor(ArticleFinder(), pdf(**options)[:length], headers=PDF)
    assert (result.items, result.curi.annotations) == ({}, [f"pdfText:{why}"])


async def test_without_the_extra_the_crawl_says_what_to_install(serve, crawl, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    site = serve({"/": reply(b"%PDF-1.4", "application/pdf")})
    output = await crawl(site.url(), processors=["article"])
    assert "pip install 'toecrawl[pdf]'" in "".join(output.report("warnings"))
    assert "pdfText:missing" in output.line(site.url())[-1]


class Measure(Processor):
    async def process(self, curi):
        curi.emit("sizes", {"stream": sum(map(len, curi.stream())), "body": len(curi.body)})


async def test_a_body_past_the_limit_is_whole_as_a_stream_in_a_crawl_and_from_its_archive(serve, crawl):
    size = uri.MAX_BODY + PIECE
    site = serve({"/": reply(b"\1" * size, "application/octet-stream")})
    output = await crawl(site.url(), processors=[{"use": Measure}])
    assert output.items("sizes") == [{"stream": size, "body": uri.MAX_BODY, "pass": 1}]
    assert "bodyTrunc" in output.line(site.url())[-1]
    with gzip.open(output.warcs[0]) as file:
        [saved] = [curi for curi in read_warc(file) if curi.url == site.url()]
    assert (sum(map(len, saved.stream())), len(saved.body), saved.annotations) == (size, uri.MAX_BODY, ["bodyTrunc"])
