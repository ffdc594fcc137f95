import pytest

from support.items import write_items
from toecrawl.jobs.output.items import search
from toecrawl.jobs.output.items.files import ItemFile, ItemPart


@pytest.fixture
def file_of(tmp_path):
    def make(items):
        path = write_items(tmp_path, items)
        return ItemFile(path.stem, {0: ItemPart(path, path.stat().st_size)})

    return make


def pages(file, text="", **options):
    found = [search.search_items(file, text, **options)]
    while found[-1].before is not None:
        found.append(search.search_items(file, text, found[-1].before, **options))
    return found


@pytest.mark.parametrize("block", [1, 19, 20, 21, 300, 5000])
@pytest.mark.parametrize("seconds", [0, 60])
def test_paging_gives_each_item_once_and_counts_what_it_passes_over(file_of, monkeypatch, block, seconds):
    monkeypatch.setattr(search, "BLOCK", block)
    monkeypatch.setattr(search, "MAX_LINE", 10_000)
    sizes = {0: 11_000, 60: 30_000, 61: 11_000, 62: 4000}
    found = pages(file_of([*({"n": n, "": "x" * sizes.get(n, 1)} for n in range(130)), b'{"n"\n']), seconds=seconds)
    assert [item["n"] for page in found for item in page.items] == [*range(129, 61, -1), *range(59, 0, -1)]
    assert sum(page.skipped for page in found) == 4
    assert max(len(page.items) for page in found) <= 50


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("PHONE", [1, 0]),
        ("phone 电池", [0]),
        ("ÉCRAN", [1]),
        ('6"', [1]),
        ("nfc", [0]),
        ("5000", [0]),
        ("title", []),
        ("\\n", []),
        ("\udc80", []),
    ],
)
def test_every_word_must_be_in_a_value_or_a_nested_key(file_of, text, wanted):
    items = [
        {"n": 0, "title": "A Phone", "specs": {"NFC": True, "电池": [5000]}},
        {"n": 1, "title": 'phone\nÉcran 6"'},
    ]
    assert [item["n"] for item in search.search_items(file_of(items), text).items] == wanted
