import gzip
import io
import random
import subprocess
import sys

import pytest

from toecrawl import JobError
from toecrawl.engine.util.textfile import as_text

PLAIN_URLS = "".join(f"http://site{number}.test/page\n" for number in range(2000))


def read(content):
    return as_text(io.BytesIO(content), "a.txt").read()


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("手机论坛", "gbk"), ("電腦與手機", "big5"), ("références", "cp1252"), ("手机", "utf-8"), ("手机", "utf-16-be")],
)
def test_one_foreign_word_among_plain_urls_decides(word, encoding):
    text = f"{PLAIN_URLS}http://a.test/{word}/\n{PLAIN_URLS}"
    assert read(text.encode(encoding)) == text


def test_a_large_file_streams_and_is_utf8_after_a_plain_start():
    file = io.BytesIO((PLAIN_URLS * 100 + "论坛").encode())
    text = as_text(file, "a.txt")
    assert text.readline() == "http://site0.test/page\n" and file.tell() < 100_000
    assert text.read().endswith("\n论坛")


@pytest.mark.parametrize("content", [b"a.test\n\x1a", b"a.test\n\1\x1b\n", b"a.test\n" + b"\0" * 99, b"BMW\n", b""])
def test_stray_control_characters_do_not_make_a_file_binary(content):
    assert read(content) == content.decode()


def test_ctrl_z_does_not_make_a_short_gbk_file_binary():
    assert read("手机论坛\r\n\x1a".encode("gbk")) == "手机论坛\n\x1a"


def test_a_binary_file_is_refused():
    small_gzips = [gzip.compress(PLAIN_URLS[:length].encode(), mtime=10**9) for length in range(20, 400, 20)]
    others = [b"PK\3\4\x14\0\0\0", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", random.Random(1).randbytes(999)]
    for content in small_gzips + others:
        with pytest.raises(JobError, match=r"a\.txt: this is a spreadsheet, ZIP, gzip or other binary file"):
            read(content)


def test_the_command_starts_without_the_detector():
    program = "import sys, toecrawl.cli, toecrawl.jobs.launch.open_crawl; print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
