"""The filters in memory: the exact ones against a set, the lossy ones against their formulas, and their files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toecrawl import CrawlError
from toecrawl.frontier.seen import sizing
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext
from toecrawl.frontier.seen.filters import md5, trie
from toecrawl.frontier.seen.filters.bitmap import BitmapSeen
from toecrawl.frontier.seen.filters.bloom import BloomSeen
from toecrawl.frontier.seen.filters.memory import MemorySeen
from toecrawl.frontier.seen.filters.scalable_bloom import ScalableBloomSeen
from toecrawl.frontier.seen.filters.sqlite import SqliteSeen

KEYS = [f"https://a.example/{number}" for number in range(20_000)]
STRANGERS = [f"https://b.example/{number}" for number in range(50_000)]
WITH_FILES = {
    "memory": MemorySeen,
    "md5": md5.Md5Seen,
    "trie": trie.TrieSeen,
    "bitmap": lambda: BitmapSeen(bits=100_000),
    "bloom": lambda: BloomSeen(capacity=5000),
    "scalable_bloom": lambda: ScalableBloomSeen(capacity=100),
    "sqlite": SqliteSeen,
}
words = st.lists(st.text("abé\0", max_size=8), max_size=60)


def opened(seen, folder, keys=(), crawl_id="one"):
    position = seen.open(SeenContext(folder, crawl_id, "test", 1))
    if keys:
        seen.add(SeenBatch(position + 1, list(keys)))
    return seen


def saved(seen, folder):
    opened(seen, folder, KEYS[:2000]).save()
    seen.close()
    (path,) = folder.iterdir()
    return path


@pytest.mark.parametrize("kind", [trie.TrieSeen, md5.Md5Seen])
@given(first=words, second=words, others=words)
def test_a_packed_filter_answers_as_a_set_does(kind, first, second, others):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trie, "_BUCKET_BYTES", 10)
        patch.setattr(md5, "_DIGESTS_A_BUCKET", 2)
        seen, copy = kind(), kind()
        seen.clear()
        seen.insert(first)
        copy.clear()
        copy.load(seen.dump())
        copy.insert(second)
    asked = first + second + others
    assert copy.contains(asked) == [key in {*first, *second} for key in asked]


@pytest.mark.parametrize(
    ("seen", "predicted"),
    [
        (BitmapSeen(bits=1 << 18), sizing.predicted_error(1 << 18, 1, len(KEYS))),
        (BloomSeen(capacity=len(KEYS), error_rate=0.01), 0.01),
        (BloomSeen(bits=1 << 17, hashes=13), sizing.predicted_error(1 << 17, 13, len(KEYS))),
        (ScalableBloomSeen(capacity=1000, error_rate=0.05), sizing.scalable_prediction(1000, 0.05, len(KEYS))[1]),
    ],
)
def test_a_lossy_filter_forgets_nothing_and_errs_as_predicted(seen, predicted, tmp_path):
    opened(seen, tmp_path, KEYS).save()
    opened(seen, tmp_path)
    assert all(seen.contains(KEYS))
    assert sum(seen.contains(STRANGERS)) / len(STRANGERS) == pytest.approx(predicted, rel=0.15)
    assert seen.error_rate() == pytest.approx(predicted, rel=0.15)


def test_a_scalable_filter_keeps_its_error_rate_at_200_times_its_capacity(tmp_path):
    seen = opened(ScalableBloomSeen(capacity=100, error_rate=0.01), tmp_path, KEYS)
    assert sum(seen.contains(STRANGERS)) / len(STRANGERS) < 0.01
    assert "has grown to 8 layers" in seen.warning()


def test_a_bloom_filter_warns_before_it_is_full_and_again_after(tmp_path):
    seen = opened(BloomSeen(capacity=10_000), tmp_path, KEYS[:7000])
    assert seen.warning() == ""
    seen.insert(KEYS[:8500])
    assert "at 80% of its capacity of 10,000 URLs" in seen.warning()
    seen.insert(KEYS[:12_000])
    assert "at 110% of its capacity" in seen.warning()


@pytest.mark.parametrize("name", WITH_FILES)
def test_a_file_that_is_cut_short_is_never_loaded(name, tmp_path):
    path = saved(WITH_FILES[name](), tmp_path)
    whole = path.read_bytes()
    for length in (0, 10, 40, 4096, len(whole) // 2, len(whole) - 4096, len(whole) - 16, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(CrawlError, match=f"cannot load the seen filter {path}: .*--again"):
            opened(seen := WITH_FILES[name](), tmp_path)
        seen.close()
    path.write_bytes(whole)
    assert all(opened(seen, tmp_path).contains(KEYS[:2000]))
    seen.close()


@pytest.mark.parametrize("name", [name for name in WITH_FILES if name != "sqlite"])
def test_one_wrong_bit_is_noticed(name, tmp_path):
    path = saved(WITH_FILES[name](), tmp_path)
    whole = path.read_bytes()
    for place in (3, 25, 33, 60, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(CrawlError, match="cannot load the seen filter"):
            opened(WITH_FILES[name](), tmp_path)


@pytest.mark.parametrize("name", WITH_FILES)
def test_another_crawls_file_is_refused(name, tmp_path):
    saved(WITH_FILES[name](), tmp_path)
    with pytest.raises(CrawlError, match="its crawl_id is 'one', not 'two'"):
        opened(seen := WITH_FILES[name](), tmp_path, crawl_id="two")
    seen.close()


@pytest.mark.parametrize(
    ("other", "cause"), [(BloomSeen(bits=8000, hashes=4), "its hashes is 3, not 4"), (MemorySeen(), "its kind is")]
)
def test_a_file_of_another_shape_is_refused(other, cause, tmp_path):
    saved(BloomSeen(bits=8000, hashes=3), tmp_path)
    with pytest.raises(CrawlError, match=cause):
        opened(other, tmp_path)
