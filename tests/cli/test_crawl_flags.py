from pathlib import Path

import pytest

from support.crawling import toecrawl, write_job
from support.site import links
from toecrawl import JobError
from toecrawl.cli.targets import Flags, resolve_targets
from toecrawl.jobs.config.job import load_job


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_folder_keeps_the_flags_and_a_rerun_changes_them(serve):
    site = serve({"/": links("a", "b", "no", "never", "?do=edit"), "/a": links("deep"), "*": "x"})
    flags = "--contact", "a@example.org", "--delay", "0", "--exclude", "/no$", "--max-hops", "1", "--max-pages", "2"
    assert toecrawl("crawl", site.url(), "--dir", "out", *flags).returncode == 0
    assert site.pages == ["/", "/a"]
    assert toecrawl("crawl", site.url(), "--dir", "out", "--max-pages", "9", "--exclude", "never").returncode == 0
    assert site.pages == ["/", "/a", "/b"]
    order = load_job(Path("out/job.yaml")).order
    assert (order.contact, order.politeness.min_delay, order.scope.exclude) == ("a@example.org", 0, ["/no$", "never"])


def test_flags_leave_a_job_file_as_it_is():
    job = write_job(Path("j.yaml"), "http://a.test/", scope={"exclude": ["a"]})
    text = job.read_text()
    order = resolve_targets(["j.yaml"], None, Flags(delay="2s", exclude=["b"], max_hops=0))[0].job.order
    assert (order.politeness.min_delay, order.scope.exclude, order.scope.max_hops) == (2, ["a", "b"], 0)
    assert not order.scope.skip_utility_pages
    assert job.read_text() == text


async def test_an_old_folder_goes_on_without_skipping_utility_pages(serve, crawl):
    site = serve({"*": "x"})
    folder = (await crawl(site.url())).folder
    assert not resolve_targets([site.url()], folder)[0].job.order.scope.skip_utility_pages


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        (Flags(delay="soon"), "--delay"),
        (Flags(delay=""), "--delay"),
        (Flags(exclude=["("]), "--exclude"),
        (Flags(exclude=[""]), "--exclude"),
        (Flags(max_pages=0), "--max-pages"),
        (Flags(max_hops=-1), "--max-hops"),
        (Flags(contact="a\r\nb"), "--contact"),
    ],
)
def test_a_bad_value_is_refused_by_its_flag(flags, name):
    with pytest.raises(JobError, match=f"^{name}: "):
        resolve_targets(["http://a.test/"], None, flags)
