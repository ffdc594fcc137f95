import io
import sys

import pytest

from support.site import links, reply
from toecrawl import JobError
from toecrawl.processors.extract.links import pdf as pdf_links
from toecrawl.processors.extract.links.pdf import PdfLinks
from toecrawl.processors.extract.text import pdf as pdf_text
from toecrawl.testing import run_processor


def pdf(*urls):
    pypdf = pytest.importorskip("pypdf")
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    for number, url in enumerate(urls):
        writer.add_blank_page(100, 100)
        writer.add_uri(number, url, (0, 0, 10, 10))
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize(("processors", "more"), [([], []), (["pdf_links"], ["/1?a=(b)", "/d/2"])])
async def test_links_are_followed_only_on_request(serve, crawl, processors, more):
    site = serve({"/": links("/d/paper"), "*": "x"})
    site.routes["/d/paper"] = reply(pdf(site.url("/1?a=(b)"), "2", "mailto:a@h.test"), "application/octet-stream")
    await crawl(site.url(), processors=processors)
    assert site.pages == ["/", "/d/paper", *more]


@pytest.mark.parametrize(
    ("length", "limits", "why"),
    [(100, {}, "malformed"), (None, {"MAX_BYTES": 100}, "size"), (None, {"MAX_SECONDS": 0}, "time")],
)
def test_a_file_that_cannot_be_read_is_marked(monkeypatch, length, limits, why):
    for name, value in limits.items():
        monkeypatch.setattr(pdf_text if name == "MAX_BYTES" else pdf_links, name, value)
    body = pdf("/1")[:length]
    result = run_processor(PdfLinks(), body, headers={"Content-Type": "application/pdf"})
    assert (result.links, result.curi.annotations) == ([], [f"linksTrunc:{why}"])


def test_without_the_extra_the_job_is_refused(monkeypatch, opened):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(JobError, match=r"pdf_links needs pypdf; install it with: pip install 'toecrawl\[pdf\]'"):
        opened("http://h.test/", processors=["pdf_links"])
