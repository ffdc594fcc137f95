import pickle

import pytest

from toecrawl.jobs.launch.ray_extract.extractor import PackedPage
from toecrawl.jobs.output.saved_pages import read_pages


@pytest.mark.parametrize("name", ["café".encode("latin-1"), "论坛".encode("gbk"), "论坛".encode()])
def test_a_page_arrives_with_the_headers_that_were_archived(tmp_path, name):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Disposition: inline; filename=%b\r\n\r\n" % name
    block = head + b"<p>Hello"
    (warc := tmp_path / "one.warc").write_bytes(
        b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: http://a.test/\r\nWARC-Date: 2020-01-01T00:00:00Z\r\n"
        b"Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
        % (len(block), block)
    )
    (page,) = read_pages([warc], pytest.fail)
    _, curi = pickle.loads(pickle.dumps(PackedPage.packed(page))).unpacked()
    assert curi.headers["content-disposition"].encode("latin-1") == b"inline; filename=" + name
    assert (curi.status, curi.capture.head, curi.text) == (200, head, "<p>Hello")
