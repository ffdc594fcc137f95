import gzip
import re
import uuid

from warcio.archiveiterator import ArchiveIterator

from support.site import links, reply, text
from toecrawl import Processor


async def test_the_records_of_a_page(serve, crawl):
    site = serve({"/": '<a href="/a b茶">x</a><img src="http://out.example/i.png">', "*": "leaf"})
    output = await crawl(site.url())
    records = output.records(None)
    assert [record.kind for record in records] == ["warcinfo", *["response", "request", "metadata"] * 3]
    assert gzip.decompress(output.warcs[0].read_bytes()).startswith(b"WARC/1.1\r\n")
    assert re.fullmatch(r"test-\d{14}-00000\.warc\.gz", output.warcs[0].name)
    assert records[0].headers["WARC-Filename"] == output.warcs[0].name
    assert b"isPartOf: test\r\n" in records[0].block
    identities = [record.headers["WARC-Record-ID"] for record in records]
    assert len({uuid.UUID(identity.strip("<>")) for identity in identities}) == len(records)
    response, request, metadata = records[4:7]
    assert request.headers["WARC-Concurrent-To"] == metadata.headers["WARC-Concurrent-To"] == identities[4]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", response.headers["WARC-Date"])
    assert metadata.block.startswith(b"seed: \r\n")
    assert f"outlink: {site.url('/a%20b%E8%8C%B6')} L a/@href\r\n".encode() in metadata.block
    assert f"via: {site.url()}\r\nhopsFromSeed: L\r\n".encode() in records[9].block
    assert records[7].url == site.url("/a%20b%E8%8C%B6")


async def test_another_reader_accepts_every_digest_and_can_seek_to_each_record(serve, crawl):
    site = serve({"/": links("/big"), "/big": text(bytes(2_000_000))})
    (path,) = (await crawl(site.url())).warcs
    with path.open("rb") as file:
        reader, offsets = ArchiveIterator(file, check_digests="raise"), []
        for record in reader:
            record.content_stream().read()
            assert record.digest_checker.passed
            offsets.append(reader.get_record_offset())
    assert len(offsets) == 10
    assert all(path.read_bytes()[offset : offset + 2] == b"\x1f\x8b" for offset in offsets)


async def test_files_rotate_by_size_and_each_stands_alone(serve, crawl):
    site = serve({"/": links(*(f"/{n}" for n in range(12))), "*": "leaf"})
    output = await crawl(site.url(), processors=[{"use": "warc", "max_file_size": "4KB", "prefix": "part"}])
    kinds = " ".join(record.kind for record in output.records(None)) + " "
    assert re.fullmatch(r"(warcinfo (response request metadata )+){4,}", kinds)
    assert kinds.count("warcinfo") == len(output.warcs)
    assert kinds.count("response") == 14
    assert all(path.name.startswith("part-") for path in output.warcs)


async def test_a_links_context_cannot_forge_a_metadata_line(serve, crawl):
    class Forger(Processor):
        async def process(self, curi):
            curi.add_link("http://out.example/", context="x\r\nseed: forged")

    site = serve({"/": "x"})
    output = await crawl(site.url(), processors=[Forger])
    assert b"\nseed: forged" not in output.record(site.url(), "metadata").block


async def test_the_mirror_holds_whole_pages_as_plain_files(serve, crawl):
    packed = {"Content-Encoding": "gzip"}
    site = serve(
        {
            "/": links("/a", "/a/b.html", "/..%2f..%2fout", "/gone", "/bomb"),
            "/a/b.html": reply(gzip.compress(b"bee"), headers=packed),
            "/bomb": text(gzip.compress(bytes(1 << 20)) * 40, headers=packed),
            "/gone": text("gone", status=404),
            "*": lambda request: request.target,
        }
    )
    output = await crawl(site.url(), processors=["mirror"])
    files = {path.read_bytes(): path for path in (output.folder / "mirror").rglob("*") if path.is_file()}
    assert len(files) == 4
    assert {b"bee", b"/a", b"/..%2f..%2fout"} < set(files)
    assert files[b"bee"].parts[-2:] == ("a", "b.html")
    assert output.line(site.url("/bomb"))[11] == "unmirrored:inflation"
