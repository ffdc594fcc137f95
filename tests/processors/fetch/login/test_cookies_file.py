import contextlib
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.crawling import Output
from support.logging_in import Forum, assert_kept_secret, paused
from toecrawl import JobError, open_crawl
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.jobs.manager.job_store import JobStore
from toecrawl.processors.fetch.login.cookies_file import read_cookies

CREDENTIAL = CredentialOrder(site="bbs.example.org", cookies_file="c.txt")


def read(text):
    return read_cookies(io.StringIO(text), "c.txt", CREDENTIAL)


def save(path, token, encoding="utf-8"):
    lines = ["# Netscape HTTP Cookie File", "", f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tmember\t{token}"]
    path.write_bytes("\r\n".join([*lines, "127.0.0.2\tFALSE\t/\tFALSE\t0\tbank\tprivate"]).encode(encoding))
    return str(path)


def test_lines_as_tools_write_them():
    cookies = read(
        ".example.org\tTRUE\t/\tTRUE\t1900000000\ta\t1 2\n"
        "#HttpOnly_bbs.example.org:8443\tfalse\t/x\tFALSE\t0\tb\t\n"
        "BBS.example.org  FALSE / FALSE 1900000000500 c 茶\n"
        "bbs.example.org\tFALSE\t/\tFALSE\t\td\n"
        "example.org\tFALSE\t/\tFALSE\t0\tof_the_parent_only\t1\n"
        ".org\tTRUE\t/\tFALSE\t0\tof_a_suffix\t1\n"
        "other.test\tFALSE\t/\tFALSE\t0\tof_another_site\ta;b\n"
    )
    assert [(c.name, c.value, c.domain, c.path, c.host_only, c.secure, c.expires) for c in cookies] == [
        ("a", "1 2", "example.org", "/", False, True, 1900000000),
        ("b", "", "bbs.example.org", "/x", True, False, None),
        ("c", "茶".encode().decode("latin-1"), "bbs.example.org", "/", True, False, 1900000000.5),
        ("d", "", "bbs.example.org", "/", True, False, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# title\n\nsid=hush", "c.txt:3: a cookie's line has seven columns"),
        *(("hush" + "\tTRUE" * count + "\t" * (6 - count), "c.txt:1: a cookie's line has seven") for count in range(4)),
        ("bbs.example.org\thush\t/\tFALSE\t0\ta\tb", "c.txt:1: the second and fourth"),
        ("bbs.example.org\tTRUE\t/\tFALSE\thush\ta\tb", "c.txt:1: the fifth"),
        ("bbs.example.org\tTRUE\t/\tFALSE\t0\ta\thush;", "c.txt:1: a cookie cannot contain"),
        ('[{"value": "hush"}]', "c.txt:1: this is JSON"),
        ("", "c.txt: it has no cookie for https://bbs.example.org"),
    ],
)
def test_an_error_names_the_line_and_does_not_quote_it(text, message):
    with pytest.raises(JobError) as raised:
        read(text)
    assert str(raised.value).startswith(message) and "hush" not in str(raised.value)


COLUMN = st.sampled_from(["bbs.example.org", "TRUE", "/", "0", "", "["]) | st.text(max_size=5)


@given(st.tuples(st.just("bbs.example.org") | COLUMN, st.just("TRUE"), COLUMN, st.just("TRUE"), COLUMN, COLUMN, COLUMN))
def test_any_line_gives_a_job_error_or_cookies_that_fit_in_a_header(columns):
    with contextlib.suppress(JobError):
        assert not any(set(cookie.name + cookie.value) & set("\r\n;") for cookie in read("\t".join(columns)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_the_file_logs_in_and_its_copy_is_private(serve, crawl, tmp_path, encoding):
    forum, other = Forum(), serve({"*": "x"}, address="127.0.0.2")
    site, forum.extra = serve(forum.routes), f"<img src={other.url()}>"
    credentials = [{"site": site.url(""), "cookies_file": save(tmp_path / "c.txt", forum.admit(), encoding)}]
    output = await crawl(site.url(), credentials=credentials, limits={"max_documents": 2})
    (tmp_path / "c.txt").unlink()
    job = output.folder / "job.yaml"
    job.write_text(job.read_text().replace("max_documents: 2", "max_documents: 99"))
    await open_crawl(output.folder).run()
    forum.assert_all_archived(site, output)
    assert "cookie" not in other.asked("/")[0].headers
    assert_kept_secret(output.folder, *forum.issued)
    (copy,) = output.folder.glob("files/private/*")
    assert (copy.stat().st_mode & 0o777, copy.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    offered = [download.path for download in JobStore(tmp_path).downloads("out")]
    assert offered and not [path for path in offered if "c.txt" in path]


async def test_a_lost_login_pauses_until_there_are_fresh_cookies(serve, opened, tmp_path):
    forum = Forum(pages=6, lifetime=4)
    site, path = serve(forum.routes), save(tmp_path / "c.txt", forum.admit())
    controller = opened(site.url(), credentials=[{"site": site.url(""), "cookies_file": path}])
    async with paused(controller) as running:
        assert f"redirects to the login page. Save fresh cookies as {path}" in controller.reason
        save(tmp_path / "c.txt", forum.admit())
        controller.resume()
        await running
    forum.assert_all_archived(site, Output(controller.crawl.folder))
