from support.site import links
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.backlinks import pages_linking_to


async def test_the_index_is_read_in_instalments_and_made_again_when_damaged(serve, opened, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "/a": links("/gone"), "/b": links("/gone#top"), "/c": links("/a")})
    await opened(site.url()).run()
    folder, gone = CrawlFolder(tmp_path / "out"), [site.url("/gone")]
    expected = {site.url("/a"), site.url("/b")}, True
    answers = [pages_linking_to(folder, gone, seconds=0) for _ in range(40)]
    assert answers[0] == (set(), False)
    assert answers[-1] == expected
    (folder.state / "links.v1.sqlite").write_bytes(b"rubbish" * 1000)
    assert pages_linking_to(folder, gone) == (set(), False)
    assert pages_linking_to(folder, gone) == expected
