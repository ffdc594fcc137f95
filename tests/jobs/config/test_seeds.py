"""A seeds file is streamed, and read once."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.crawling import toecrawl, write_job
from support.site import links
from toecrawl.engine.scope.prefixes import PrefixSet, folder_prefix
from toecrawl.engine.scope.seed_index import ListedSeeds
from toecrawl.jobs.config import seeds as job_seeds
from toecrawl.jobs.launch.open_crawl import check_job_file

urls = st.builds(
    "{}://{}/{}".format,
    st.sampled_from(["http", "https"]),
    st.sampled_from(["a.test", "a.test:81", "b.a.test"]),
    st.text("ab/?", max_size=5),
)


@given(st.lists(urls, max_size=4), st.lists(urls))
def test_listed_seeds_give_the_scope_that_their_folders_would(seeds, others):
    listed, spelt_out = ListedSeeds.of(seeds), PrefixSet()
    for seed in seeds:
        spelt_out.add(folder_prefix(seed))
    assert listed.count == len(set(seeds))
    for url in seeds + others:
        assert (listed.covers(url), listed.has_url(url)) == (url in spelt_out, url in seeds)


def test_a_seed_takes_a_few_bytes(tmp_path):
    (tmp_path / "seeds.txt").write_text("".join(f"http://host{n}.test/forum/\n" for n in range(5000)))
    checked = check_job_file(write_job(tmp_path / "job.yaml", [], seeds_file="seeds.txt"))
    tracemalloc.start()
    try:
        scope = checked.scope
        size = sum(
            stat.size for stat in tracemalloc.take_snapshot().statistics("filename") if "seeds" in str(stat.traceback)
        )
    finally:
        tracemalloc.stop()
    assert 0 < size < 5000 * 50
    assert scope.decide("https://host7.test/forum/a/b", "L")[0] and "host7.test" in scope.seed_hosts
    assert not scope.decide("http://host7.test/shop/", "L")[0] and "host5000.test" not in scope.seed_hosts


@pytest.fixture
def readings(monkeypatch):
    """For each time that a seeds file was read to its end, how many seeds it gave."""
    counts, file_seeds = [], job_seeds.file_seeds

    def counting(*arguments):
        yield from (seeds := list(file_seeds(*arguments)))
        counts.append(len(seeds))

    monkeypatch.setattr(job_seeds, "file_seeds", counting)
    return counts


async def test_a_resume_reads_the_file_only_if_it_has_changed(serve, crawl, tmp_path, readings, caplog):
    site, path = serve({"*": "x"}), tmp_path / "seeds.txt"
    path.write_text("".join(f"{site.url(f'/{n}/')}\n" for n in range(4)) + "no seed\n")
    await crawl([], seeds_file=str(path), limits={"max_documents": 1})
    readings.clear()
    caplog.clear()
    await crawl([], seeds_file=str(path), limits={"max_documents": 2})
    assert readings == [] and len(site.pages) == 2
    assert "seeds.txt:5: skipped 'no seed'" in caplog.text
    path.write_text(path.read_text() + site.url("/new/"))
    await crawl([], seeds_file=str(path))
    assert sorted(site.pages) == ["/0/", "/1/", "/2/", "/3/", "/new/"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:9] + bytes(9) + data[18:]]
)
async def test_a_damaged_survey_is_made_again(serve, crawl, tmp_path, readings, damage):
    site, path = serve({"/a/": links("/a/1"), "/a/1": links("/a/2", "/b"), "*": "x"}), tmp_path / "seeds.txt"
    path.write_text(site.url("/a/"))
    survey = (await crawl([], seeds_file=str(path), limits={"max_documents": 1})).folder / "state/seeds.survey"
    survey.write_bytes(damage(survey.read_bytes()))
    readings.clear()
    await crawl([], seeds_file=str(path))
    assert readings == [1] and site.pages == ["/a/", "/a/1", "/a/2"]


async def test_why_finds_a_url_whose_record_a_seen_filter_has_dropped(serve, crawl):
    site = serve({"/": links("/a"), "/a": links("/a1"), "/a1": links("/b"), "/b": "x"})
    output = await crawl(site.url(), frontier={"seen": "memory"})
    lines = toecrawl("why", output.folder, site.url("/a1")).stdout.splitlines()
    assert lines[1] == "It was fetched: HTTP 200 OK."
    assert [line.split()[-1] for line in lines[-3:]] == [site.url(target) for target in ("/", "/a", "/a1")]
