import asyncio
import gzip
import re
import shutil
import zlib

import pytest

from support.crawling import toecrawl, until
from support.site import in_turn, links, raw, redirect, reply
from toecrawl import Processor
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import measure
from toecrawl.jobs.output.archive.verify import verify


def verified(folder):
    faults = []
    return verify(measure(CrawlFolder(folder)), lambda *fault: faults.append(fault)), faults


def members_of(path):
    data, found = path.read_bytes(), []
    while data:
        record = (inflater := zlib.decompressobj(31)).decompress(data)
        found.append((data[: len(data) - len(inflater.unused_data)], record))
        data = inflater.unused_data
    return found


def rewrite(path, text, change, count=1):
    """Replaces `count` members, from the first that holds this text on. Returns its offset."""
    packed, records = zip(*members_of(path), strict=True)
    at = next(number for number, record in enumerate(records) if text in record)
    new = change(b"".join(packed[at : at + count]))
    path.write_bytes(b"".join([*packed[:at], new, *packed[at + count :]]))
    return sum(map(len, packed[:at]))


def edited(old, new):
    return lambda member: gzip.compress(re.sub(old, new, gzip.decompress(member)))


def test_a_sound_archive(two_passes, folder):
    done, output = toecrawl("verify", folder), two_passes.output
    assert (done.returncode, done.stdout) == (
        0,
        f"No faults in {len(output.records(None))} records ({len(output.records('revisit'))} revisits) "
        f"of 2 WARC files, and {len(output.log)} log lines.\n",
    )


def test_a_changed_body_is_named_by_file_and_offset(folder):
    offset = rewrite(path := min(folder.glob("warcs/*")), b"low water", edited(b"low water", b"no  water"))
    done = toecrawl("verify", folder)
    block, payload, total = done.stdout.splitlines()
    assert block.startswith(f"{path}, offset {offset}: the WARC-Block-Digest")
    assert payload.startswith(f"{path}, offset {offset}: the WARC-Payload-Digest")
    assert (done.returncode, total[:8]) == (1, "2 faults")


@pytest.mark.parametrize(
    ("file", "text", "change", "count", "causes"),
    [
        (0, b"low water", lambda m: m[:60] + bytes(9) + m[69:], 1, ["is damaged", "has no record"]),
        (0, b"low water", lambda m: m[:-6] + b"??" + m[-4:], 1, ["not unpack", "has no record"]),
        (0, b"low water", lambda m: b"", 3, ["has no record"]),
        (0, b"low water", lambda m: m * 2, 3, ["archived twice"]),
        (0, b"low water", edited(b"low water", b"lower water"), 1, ["more than its Content-Length", "has no record"]),
        (0, b"rgb(1, 2, 3)", lambda m: b"", 3, ["not in the archive", "has no record"]),
        (1, b"not-modified", edited(b"Payload-Digest: sha1:.", b"Payload-Digest: sha1:0"), 1, ["another digest"]),
    ],
    ids=range(7),
)
def test_faults_in_records(folder, file, text, change, count, causes):
    rewrite(sorted(folder.glob("warcs/*"))[file], text, change, count)
    _, faults = verified(folder)
    assert len(faults) == len(causes), faults
    assert all(cause in fault[2] for cause, fault in zip(causes, faults, strict=True)), faults


def test_faults_in_the_log(folder):
    log = folder / "logs/crawl.log"
    lines = log.read_bytes().splitlines(keepends=True)
    lines[1] = re.sub(rb"sha1:.", b"sha1:0", lines[1])
    lines[2] = b"?" * (len(lines[2]) - 1) + b"\n"
    log.write_bytes(b"".join(lines[:-1]))
    _, faults = verified(folder)
    assert [offset for path, offset, _ in faults if path == log] == [len(b"".join(lines[:n])) for n in (-1, 1, 2)]
    assert sum("not logged" in cause for _, _, cause in faults) == 2


@pytest.mark.parametrize("which", [[0], [1], [0, 1]])
def test_files_that_were_moved_away_are_no_fault(folder, which):
    for path in [sorted(folder.glob("warcs/*"))[number] for number in which]:
        path.unlink()
    result, faults = verified(folder)
    assert (faults, result.lines_elsewhere) == ([], result.lines * len(which) // 2)
    assert result.targets_elsewhere == result.revisits if which == [0] else not result.targets_elsewhere


def test_a_file_that_is_gone_is_not_a_clean_result(folder):
    max(folder.glob("warcs/*")).unlink()
    done = toecrawl("verify", folder)
    assert (done.returncode, done.stdout.split(":")[0]) == (3, "INCOMPLETE")
    assert "No faults" not in done.stdout


async def test_a_page_that_one_pass_has_stored_twice(serve, crawl, tmp_path):
    site = serve({"/": links("a", "gone"), "/a": "text"})
    first = (await crawl(site.url())).folder.rename(tmp_path / "first")
    second = await crawl(site.url())
    (warc,) = first.glob("warcs/*")
    warc.rename(second.folder / "warcs" / f"other-{warc.name}")
    with (second.folder / "logs/crawl.log").open("ab") as log:
        log.write((first / "logs/crawl.log").read_bytes())
    shutil.rmtree(second.folder / "state")
    _, faults = await asyncio.to_thread(verified, second.folder)
    assert [cause for _, _, cause in faults] == [f"{site.url(path)} is stored twice in pass 1" for path in ("/", "/a")]


class Asks(Processor):
    async def process(self, curi):
        if not curi.askers:
            await self.fetch(curi, "/shared")
            await self.fetch(curi, "/shared", method="POST", body=b"x")


async def test_what_may_be_fetched_twice_in_a_pass_is_no_fault(serve, crawl):
    site = serve({"/": links("a", "self"), "/self": in_turn(redirect("/self"), "in"), "*": "text"})
    folder = (await crawl(site.url(), processors=[{"use": Asks}])).folder
    (folder / "action/again.force").write_text(site.url("/a"))
    output = await crawl(site.url(), processors=[{"use": Asks}])
    urls = [record.url for record in output.records()]
    assert min(urls.count(site.url(target)) for target in ("/a", "/self", "/shared")) >= 2
    done = await asyncio.to_thread(toecrawl, "verify", folder)
    assert (done.returncode, done.stdout[:9]) == (0, "No faults")


@pytest.mark.parametrize("target", ["/", "/gate"])
async def test_a_page_that_reloads_for_a_cookie_is_not_stored_twice(serve, crawl, target):
    reloading = reply(f"<meta http-equiv=refresh content='0;url={target}'>", headers={"Set-Cookie": "k=1"})
    site = serve({"/": in_turn(reloading, "in"), "/gate": redirect("/")})
    output = await crawl(site.url())
    assert site.pages.count("/") == 2
    assert (await asyncio.to_thread(verified, output.folder))[1] == []


def test_an_unfinished_file_is_read_as_far_as_it_is_whole_when_the_state_is_damaged(folder):
    records = verified(folder)[0].records
    last = max(folder.glob("warcs/*"))
    last.with_name(f"{last.name}.open").write_bytes(last.read_bytes() + last.read_bytes()[:50])
    last.unlink()
    (folder / "state/leveldb/CURRENT").unlink()
    result, faults = verified(folder)
    assert (result.records, faults) == (records, [])
    assert not (folder / "state/leveldb/CURRENT").exists()


def test_a_lost_log_does_not_read_as_nothing_missing(folder):
    (folder / "logs/crawl.log").unlink()
    done = toecrawl("completeness", folder)
    assert (done.returncode, "crawl.log, offset 0: the file is missing" in done.stderr) == (1, True)


def test_a_line_without_end_is_one_fault(folder):
    (folder / "logs/crawl-0.log").write_bytes(bytes(3 << 20) + b"\nshort\n")
    assert [offset for _, offset, _ in verified(folder)[1]] == [0, (3 << 20) + 1]


@pytest.mark.parametrize(("lost", "cause"), [(3, "has no record"), (1, "ends before"), (999, "is empty")])
def test_a_file_that_lost_its_last_records_was_not_moved_away(folder, lost, cause):
    path = max(folder.glob("warcs/*"))
    path.write_bytes(b"".join(packed for packed, _ in members_of(path)[:-lost]))
    ((_, _, found),) = verified(folder)[1]
    assert cause in found


async def test_odd_responses_are_no_fault(serve, crawl):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    odd = [
        chunked + b"not chunks at all\r\n",
        chunked + b"5\r\nabc",
        chunked + b"1a",
        chunked + b"fff\r\n" + b"x" * 0xFFF + b"\r\n0\r\n\r\n",
        chunked.replace(b"1.1", b"1.0") + b"plain",
        b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nshort",
        b"HTTP/1.1 200 OK\nContent-Length: 2\n\nlonger",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 None\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Ty",
        b"no head at all",
    ]
    site = serve({"/": links(*range(len(odd))), **{f"/{n}": raw(data) for n, data in enumerate(odd)}})
    output = await crawl(site.url(), fetch={"max_bytes": 1000, "max_retries": 0})
    assert (len(output.records()), len(output.records("resource"))) == (len(odd) + 1, 1)
    assert (await asyncio.to_thread(verified, output.folder))[1] == []


async def test_a_job_that_archives_only_some_urls(serve, crawl):
    site = serve({"/": links("a", "b"), "*": "page"})
    output = await crawl(site.url(), processors=[{"use": "warc", "when": "a$"}])
    result, faults = await asyncio.to_thread(verified, output.folder)
    assert (result.records, result.lines_left_out, result.lines_elsewhere, faults) == (4, 3, 0, [])
    output.warcs[0].unlink()
    assert (await asyncio.to_thread(verified, output.folder))[0].lines_elsewhere == 4


async def test_a_running_crawl_is_read_as_far_as_it_has_committed(serve, opened):
    site = serve({"*": lambda request: reply(f"<a href={int(request.target[1:]) % 2000 + 1}>", delay=0.005)})
    controller = opened(site.url("/0"), scope={"max_hops": 5000})
    running = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.fetched > 3)
    results = [await asyncio.to_thread(verified, controller.crawl.folder) for _ in range(5)]
    controller.stop()
    await running
    assert all(result.lines > 1 and not faults and not result.lines_elsewhere for result, faults in results)


def test_each_shard_has_its_own_log_and_serials(folder):
    first, second = sorted(folder.glob("warcs/*"))
    lines = (folder / "logs/crawl.log").read_bytes().splitlines(keepends=True)
    for name in "logs/crawl.log", "state/format":
        (folder / name).unlink()
    (folder / "state/shards").write_text("2")
    for number, (path, own) in enumerate([(first, lines[: len(lines) // 2]), (second, lines[len(lines) // 2 :])]):
        path.rename(path.with_name(f"a-20260301000000-00000-{number}.warc.gz"))
        (folder / f"logs/crawl-{number}.log").write_bytes(b"".join(own))
    result, faults = verified(folder)
    assert (result.lines, result.lines_elsewhere, faults) == (len(lines), 0, [])
    rewrite(max(folder.glob("warcs/*")), b"high water", lambda members: b"", 3)
    assert [path.name for path, _, _ in verified(folder)[1]] == ["crawl-1.log"]
