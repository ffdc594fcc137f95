import gzip

import pytest
from multidict import CIMultiDict

from toecrawl.engine.web.published import published_file

FILE = gzip.compress(b"content")


@pytest.mark.parametrize(
    ("name", "headers", "sent", "is_kept"),
    [
        ("a.tar.gz?v=1", {"Content-Type": "application/x-tar"}, FILE, True),
        ("a.svgz", {"Content-Type": "image/svg+xml"}, FILE, True),
        ("get", {"Content-Type": "application/gzip"}, FILE, True),
        ("get", {"Content-Disposition": 'attachment; filename="a b.TGZ"'}, FILE, True),
        ("a.gz", {"Content-Encoding": "gzip, gzip"}, gzip.compress(FILE), True),
        ("a.gz", {}, gzip.compress(FILE), False),
        ("a.gz", {"Content-Type": "text/html"}, FILE, False),
        ("a.tar", {}, FILE, False),
    ],
)
def test_a_coding_that_belongs_to_the_file_is_kept(name, headers, sent, is_kept):
    file = published_file(f"http://h.test/{name}", CIMultiDict({"Content-Encoding": "gzip"} | headers), lambda: [sent])
    assert (file and b"".join(file)) == (FILE if is_kept else None)
