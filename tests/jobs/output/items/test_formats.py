import contextlib
import csv
import io
import json
import sqlite3
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.items import write_items
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.output.items import to_parquet
from toecrawl.jobs.output.items.exporting import FORMATS, export_to_file
from toecrawl.jobs.output.items.files import ItemFile, ItemPart

PHONES = [
    {"name": "小米 14", "price": 3999, "specs": {"屏幕": "6.36 英寸"}, "photos": ["a.jpg", "b.jpg"], "pass": 1},
    {"name": 'The "One",\nlarge', "price": -2.5, "specs": {"battery": {"mAh": 5000}}, "new": True, "pass": 2},
    {"specs": None, "photos": [], "offers": [{"shop": "A", "sizes": [1, 2]}, {"shop": "B"}], "pass": 2},
]
COLUMNS = ["name", "price", "specs.屏幕", "specs.battery.mAh", "photos", "new", "offers", "pass"]


def export(folder, items, format_name, pass_number=None, name="things"):
    source, target = write_items(folder, items, name), folder / f"out.{format_name}"
    file = ItemFile(name, {0: ItemPart(source, source.stat().st_size)})
    export_to_file(file, format_name, pass_number, target, folder / "draft")
    return target


def read_csv(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def read_sqlite(path, table="things"):
    with contextlib.closing(sqlite3.connect(path)) as database:
        types = {name: kind for _, name, kind, *_ in database.execute(f"PRAGMA table_info({table})")}
        return types, database.execute(f"SELECT * FROM {table}").fetchall()


def test_csv_has_the_union_of_the_columns_with_mappings_flattened_and_lists_joined(tmp_path):
    assert read_csv(export(tmp_path, PHONES, "csv")) == [
        COLUMNS,
        ["小米 14", "3999", "6.36 英寸", "", "a.jpg | b.jpg", "", "", "1"],
        ['The "One",\nlarge', "-2.5", "", "5000", "", "true", "", "2"],
        ["", "", "", "", "", "", "shop: A, sizes: [1 | 2] | shop: B", "2"],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+86", "-1+A1", "@A1", "\t1", "\r1", " \n=A1", "＝A1", "\0=1", "sep=;"])
def test_no_cell_or_heading_is_a_formula(tmp_path, text):
    head, row = read_csv(export(tmp_path, [{text: text, "list": [text, "x"]}], "csv"))
    assert row[:2] == [f"'{text}", f"'{text} | x"]
    assert head[0].startswith("'")


def test_negative_numbers_stay_numbers_but_a_list_of_them_is_text(tmp_path):
    rows = read_csv(export(tmp_path, [{"a": -5, "b": -1e-30, "c": "-3.5", "d": [-1, -2]}], "csv"))
    assert rows[1][:4] == ["-5", "-1e-30", "-3.5", "'-1 | -2"]


@pytest.mark.parametrize("letter", ["电", "😀"])
def test_a_text_too_long_for_a_cell_goes_on_in_more_columns(tmp_path, letter):
    text = letter * 32_000 + "=A1"
    head, long, short = read_csv(export(tmp_path, [{"text": text, "n": 1}, {"text": "x", "n": 2}], "csv"))
    assert head[:2] == ["text", "text (part 2)"]
    assert all(len(cell.encode("utf-16-le")) <= 2 * 32_767 for cell in long)
    assert "".join(long[:-2]) == text.replace("=", "'=")
    assert (long[-2], short[0], short[1], short[-2]) == ("1", "x", "", "2")


def test_parquet_has_real_types(tmp_path):
    table = pq.read_table(export(tmp_path, PHONES, "parquet"))
    types = [pa.string(), pa.float64(), pa.string(), pa.int64(), pa.list_(pa.string()), pa.bool_(), pa.string()]
    assert (table.column_names, table.schema.types) == (COLUMNS, [*types, pa.int64()])
    assert table["photos"].to_pylist() == [["a.jpg", "b.jpg"], None, []]
    assert json.loads(table["offers"][2].as_py()) == PHONES[2]["offers"]


def test_sqlite_has_real_types(tmp_path):
    types, rows = read_sqlite(export(tmp_path, PHONES, "sqlite"))
    kinds = ["TEXT", "REAL", "TEXT", "INTEGER", "TEXT", "BOOLEAN", "TEXT", "INTEGER"]
    assert list(types.items()) == list(zip(COLUMNS, kinds, strict=True))
    assert rows[0] == ("小米 14", 3999.0, "6.36 英寸", None, '["a.jpg","b.jpg"]', None, None, 1)


@pytest.mark.parametrize(
    "values, stored",
    [
        ([1, "007"], ["1", "007"]),
        ([True, 2], ["true", "2"]),
        ([2**63 - 1, -(2**63)], [2**63 - 1, -(2**63)]),
        ([2**63, 1], [str(2**63), "1"]),
        ([10**40, "x"], [str(10**40), "x"]),
        ([2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ([[1], "x"], ["[1]", "x"]),
    ],
)
def test_mixed_values_get_a_type_that_holds_each_exactly(tmp_path, values, stored):
    items = [{"v": value} for value in values]
    assert pq.read_table(export(tmp_path, items, "parquet"))["v"].to_pylist() == stored
    assert [row[0] for row in read_sqlite(export(tmp_path, items, "sqlite"))[1]] == stored


def test_odd_and_colliding_names_keep_their_values_apart(tmp_path):
    item = {"Size": 1, "size": 2, "size_2": 3, "a.b": 4, "a": {"b": 5}, "": 6, '");--\0': 7, "pass": 8}
    names = ["Size", "size_3", "size_2", "a.b", "a.b_2", "_", '");-- ', "pass"]
    types, rows = read_sqlite(export(tmp_path, [item], "sqlite", name="sqlite_master"), "_sqlite_master")
    assert (list(types), rows) == (names, [tuple(range(1, 9))])
    assert pq.read_table(export(tmp_path, [item], "parquet")).to_pylist() == [dict(zip(names, rows[0], strict=True))]
    assert read_csv(export(tmp_path, [item], "csv"))[0] == ["Size", "size", *names[2:]]


def test_a_lone_surrogate_is_replaced(tmp_path):
    lines = [b'\xef\xbb\xbf{"\\ud800":"a\\udfffb","n":NaN}\r\n', b"\r\n"]
    assert pq.read_table(export(tmp_path, lines, "parquet")).to_pylist() == [
        {"\ufffd": "a\ufffdb", "n": None, "pass": None}
    ]


@pytest.mark.parametrize("format_name, limit", [("sqlite", 2000), ("parquet", 2000), ("csv", 16_384)])
def test_too_many_columns_are_refused_before_the_rest_is_read(tmp_path, format_name, limit):
    assert export(tmp_path, [{"specs": dict.fromkeys(range(limit - 1), 1), "pass": 1}], format_name).exists()
    with pytest.raises(JobError, match=f"over {limit:,} columns.*jsonl"):
        export(tmp_path, [{"specs": dict.fromkeys(range(limit), 1), "pass": 1}, b"unread\n"], format_name)


@pytest.mark.parametrize(
    "line", [b'{"a":\n', b"[1]\n", b'{"a":"\xff"}\n', b'{"a":' + b"[" * 10**5 + b"\n"], ids=range(4)
)
def test_a_damaged_line_is_named(tmp_path, line):
    with pytest.raises(CrawlError, match=r"things.jsonl, line 2, is no item"):
        export(tmp_path, [{"a": 1}, line], "csv")


def test_one_pass_has_only_its_own_items_and_columns(tmp_path):
    assert read_csv(export(tmp_path, PHONES, "csv", 1))[0] == ["name", "price", "specs.屏幕", "photos", "pass"]
    assert list(map(json.loads, export(tmp_path, PHONES, "jsonl", 2).read_bytes().splitlines())) == PHONES[1:]
    with pytest.raises(JobError, match="things has no items of pass 3"):
        export(tmp_path, PHONES, "csv", 3)


KEYS = st.sampled_from(["a", "A", "b", "a.b", "", "pass"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=30)
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), max_size=4))
def test_any_items_give_a_row_each(tmp_path_factory, items):
    folder = tmp_path_factory.mktemp("any")
    head, *rows = read_csv(export(folder, items, "csv"))
    assert [len(row) for row in rows] == [len(set(head))] * len(items)
    assert pq.read_table(export(folder, items, "parquet")).shape == (len(items), len(head))
    assert len(read_sqlite(export(folder, items, "sqlite"))[1]) == len(items)


@pytest.mark.parametrize("format_name", FORMATS)
def test_the_items_are_never_all_in_memory(tmp_path, format_name, monkeypatch):
    monkeypatch.setattr(to_parquet, "_BATCH_BYTES", 100_000)
    monkeypatch.setattr(to_parquet, "_GROUP_BYTES", 1_000_000)
    export(tmp_path, PHONES, format_name)
    tracemalloc.start()
    try:
        path = export(tmp_path, ({"n": n, "text": "x" * 3000} for n in range(2000)), format_name)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    if format_name == "parquet":
        assert pq.ParquetFile(path).num_row_groups > 3
        assert pq.read_table(path)["n"].to_pylist() == list(range(2000))
