"""The index, and `cat`."""

import os
import pty
import subprocess

import pytest

from support.crawling import COMMAND, toecrawl
from toecrawl import JobError
from toecrawl.cli.archives.reading import print_capture, run_pack
from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive import index
from toecrawl.jobs.output.archive.extent import measure


def indexed(folder, faults=None):
    with index.open_index(measure(CrawlFolder(folder)), lambda *fault: faults.append(fault)) as opened:
        lines = list(opened.lines())
        for entry in map(index.parse_entry, lines):
            assert entry in opened.captures(entry.url)
        assert opened.captures("http://0.test/") == opened.captures("http://z.zz/") == []
        return lines


@pytest.fixture
def cat(two_passes, folder, capfdbinary):
    def run(target, headers=False, at=None):
        print_capture(folder, two_passes.url(target), headers, at)
        return capfdbinary.readouterr()

    return run


def test_the_index_follows_the_files_and_reads_only_what_is_new(two_passes, folder, monkeypatch):
    monkeypatch.setattr(index, "LINES_IN_MEMORY", 4)
    whole = indexed(folder)
    assert whole == sorted(whole) and len(whole) == len(two_passes.output.log)
    _, second = sorted(folder.glob("warcs/*"))
    data, own = second.read_bytes(), [line for line in whole if index.parse_entry(line).filename == second.name]
    middle = sorted(int(index.parse_entry(line).offset) for line in own)[5]

    starts, lines_of = [], index._lines_of
    monkeypatch.setattr(index, "_lines_of", lambda *given: starts.append(given[1]) or lines_of(*given))
    second.write_bytes(data[:middle])
    assert len(indexed(folder)) == len(whole) - len(own) + 5
    second.write_bytes(data)
    assert indexed(folder) == indexed(folder) == whole
    assert starts[1::2] == [0, middle] and 0 not in starts[::2]
    second.unlink()
    assert indexed(folder) == [line for line in whole if line not in own]
    second.write_bytes(data)
    (folder / "indexes/index.cdxj").write_text("not ours")
    assert indexed(folder) == whole


def test_a_damaged_record_is_passed_over_until_it_is_put_right(folder):
    whole, faults = indexed(folder), []
    entry = index.parse_entry(whole[3])
    path, offset = folder / "warcs" / entry.filename, int(entry.offset)
    data = path.read_bytes()
    path.write_bytes(data[: offset + 50] + bytes(20) + data[offset + 70 :])
    (folder / "indexes/index.cdxj").unlink()
    assert indexed(folder, faults) == whole[:3] + whole[4:]
    assert [fault[:2] for fault in faults] == [(path, offset)]
    path.write_bytes(data)
    assert indexed(folder) == whole


def test_cat_resolves_revisits_and_decodes(two_passes, cat):
    for target, body in two_passes.bodies.items():
        assert cat(target) == (body, b"")
    assert cat("/tagged.css", headers=True).out.startswith(b"HTTP/1.1 200 X\r\nContent-Type: text/css\r\n")
    assert cat("/same.css", headers=True).out.endswith(b"\r\n\r\nh1 { color: rgb(1, 2, 3) }")


def test_cat_chooses_by_time_and_spelling(two_passes, cat):
    assert b"high water" in cat("/").out
    assert b"low water" in cat("/", at=two_passes.between).out
    assert b"high water" in cat("/", at="2999-01-01T07:30").out
    assert (cat("/Case").out, cat("/case").out[:5]) == (b"upper", b"lower")
    assert b"this is the capture of" in cat("/SAME.css").err
    assert b"302 Found: /there.png" in cat("/moved.png").err


def test_cat_says_what_is_wrong(folder, cat):
    for error, cause, target, at in [
        (CrawlError, "is not in", "/never", None),
        (CrawlError, "later than that", "/", "1999"),
        (JobError, "not a UTC time", "/", "2026-13"),
        (JobError, "not a UTC time", "/", "yesterday"),
    ]:
        with pytest.raises(error, match=cause):
            cat(target, at=at)
    min(folder.glob("warcs/*")).unlink()
    with pytest.raises(CrawlError, match="put back the WARC file"):
        cat("/same.css")


def test_a_terminal_is_not_sent_control_characters(two_passes, folder):
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "cat", folder, two_passes.url("/case")], stdout=theirs, check=True)
    assert os.read(ours, 100) == b"lower \\x1b[31m\r\n"
    os.close(ours)
    os.close(theirs)


def test_pack_refuses_bad_places_and_warns_of_lost_targets(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("toecrawl.cli.exporting.on_interrupt", lambda *actions: None)
    for output, error in (folder / "warcs/a.wacz", JobError), (tmp_path, JobError), (tmp_path / "no/a", CrawlError):
        with pytest.raises(error):
            run_pack(folder, output)
    min(folder.glob("warcs/*")).unlink()
    run_pack(folder, tmp_path / "a.wacz")
    assert "will not replay" in capsys.readouterr().err
    refused = toecrawl("pack", tmp_path)
    assert (refused.returncode, refused.stderr) == (2, f"error: {tmp_path} is not a crawl folder\n")


def test_a_damaged_index_is_named(two_passes, folder):
    toecrawl("index", folder)
    index = folder / "indexes/index.cdxj"
    index.write_bytes(index.read_bytes().replace(b'"url"', b'"u\xffl"'))
    done = toecrawl("cat", folder, two_passes.url())
    assert (done.returncode, done.stderr[:27]) == (1, "error: the index is damaged")
