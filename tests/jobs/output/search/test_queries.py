"""What a query finds, and in which order."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.items import write_items
from support.searching import article, found, phone, search
from toecrawl import JobError


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    items = [
        article("run", "She was running to the café. The write-ahead log is kept.", date="2023-05-01"),
        article("log", "A log of the write. Ahead lies Wi-Fi.", site="docs.b.test", date="2024-02-29T10:00:00Z"),
        article("cpp", "C++ and pg_dump take a:b, or work_mem = 4MB. It has 10⁶ rows.", site="notb.test"),
        article("c", "Plain C, with pg_dumpall for 106 rows. <b>Bold</b> & more."),
        article("simple", "这款手机的电池很耐用，在上海买的。"),
        article("traditional", "這款手機電池不行。機場在路上，海邊很遠。"),
        article("german", "Die Häuser stehen leer.", language="de-AT"),
    ]
    return write_items(tmp_path_factory.mktemp("texts"), items, "articles").parents[1]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    items = [
        phone("a", 2999.0, "8 GB", released="2024-03-01"),
        phone("b", 6399, "8GB", "1 TB", availability="OutOfStock", released="2023-11-20"),
        phone("c", 899, "4 GB", brand="青岚", availability="InStock"),
        phone("d", 24.9, "8 GB", "512 GB", brand="Quillon"),
        phone("e", None, "12 GB", "64 GB", screen="5.8 in", cores=8),
    ]
    return write_items(tmp_path_factory.mktemp("shop"), items, "products").parents[1]


@pytest.mark.parametrize(
    "query, wanted",
    [
        ("RUNS cafe", "run"),
        ("haus", "german"),
        ('"write-ahead logging"', "run"),
        ('"log of the write', "log"),
        ('"the log"', ""),
        ("log -running", "log"),
        ('log -"ahead lies"', "run"),
        ("the kept of", "run"),
        ("kept OR plain", "c run"),
        ("C++", "cpp"),
        ("c", "c"),
        ("pg_dump", "cpp"),
        ("take:b", "cpp"),
        ("work_mem=4mb", "cpp"),
        ("106", "c"),
        ("电池", "simple traditional"),
        ("手機電池", "simple traditional"),
        ("手机的电池", "simple traditional"),
        ("“手机电池”", "traditional"),
        ("上海", "simple"),
        ("电池 -耐用", "traditional"),
        ("场", "traditional"),
        ("手机场地", ""),
        ("log site:b.test", "log"),
        ("site:https://b.test/x", "log"),
        ("log since:2024-02", "log"),
        ("log until:2023", "run"),
        ("since:2023-05-01 until:2024-02-29", "log run"),
        ("http://notb.test/cpp", "cpp"),
    ],
)
def test_what_words_find(texts, query, wanted):
    assert sorted(found(texts, query)) == wanted.split()


@pytest.mark.parametrize(
    "query, wanted",
    [
        ("8 GB sort:price", "d a b"),
        ("8gb sort:-price", "b a d"),
        ("6,399", "b"),
        ("¥2,999.00", "a"),
        ("24.90", "d"),
        ("24.9", "d"),
        ("phones with 8 GB under 3,000, cheapest first", "d a"),
        ("8GB 3000元以下 最便宜", "d a"),
        ("phones with 4 GB", "c"),
        ("两千五以下 最便宜", "d c"),
        ("under ¥900, cheapest", "d c"),
        ("under $900", ""),
        ("in stock under 7000", "c"),
        ("无货", "b"),
        ("at least 512 GB of storage sort:price", "d b"),
        ("memory:8 GB price < 3,000 sort:price", "d a"),
        ("ram>=8 sort:-price", "b a d e"),
        ("memory=8 sort:name", "a b d"),
        ("storage>=512 sort:storage", "d b"),
        ("storage>0.6TB", "b"),
        ("price:800..3000 sort:price", "c a"),
        ("-brand:青嵐 memory!=8GB", "e"),
        ('"specs.Memory (RAM)"="4 GB"', "c"),
        ("released>=2024-01", "a"),
        ("released<2024", "b"),
        ("sort:price", "d c a b e"),
    ],
)
def test_records_are_filtered_and_sorted_by_their_fields(shop, query, wanted):
    assert found(shop, query) == wanted.split()


@pytest.mark.parametrize(
    "query, words",
    [
        ('- " +', "no word or number"),
        ("price<cheap", "needs a number"),
        ("sort:prise", "did you mean price"),
        ("since:2024-13", "must be a date"),
        ("kind:toys", "there are: pages, products"),
        ("x" * 501, "the limit is 500"),
    ],
)
def test_a_wrong_query_is_explained(shop, query, words):
    with pytest.raises(JobError, match=words):
        search(shop, query)


def test_an_empty_result_says_why(shop):
    notes = " ".join(search(shop, "quillon prise<30").notes)
    assert "did you mean price" in notes and "nothing has 'prise'" in notes


def test_notes_say_which_words_were_not_taken_as_meant(shop, texts):
    notes = search(shop, "phones with 8 GB plutonium under 3,000").notes
    blamed = [note for note in notes if note.startswith("nothing has")]
    assert blamed == ["nothing has 'phones', so it was left out of the query", "nothing has 'plutonium'"]
    assert "write FIELD>=8GB" in search(shop, "at least 8 GB").notes[-1]
    assert "to leave out 'running', put a minus" in search(texts, "log NOT running").notes[0]


_PIECES = [
    *"\"-:<>=*()., \0\udc80'的电¶\u0301\u200b",
    "..",
    "OR",
    "price",
    "memory",
    "sort:",
    "8",
    "GB",
    "under ",
    "1e999",
]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=7).map("".join))
def test_any_query_gives_results_or_a_message(shop, query):
    try:
        results = search(shop, query)
    except JobError as error:
        assert str(error).encode()
    else:
        assert len(results.hits) == results.total


def test_titles_rare_words_and_page_rank_count(tmp_path):
    filler = [article(f"other{n}", "Pears and more.", "Fruit") for n in range(5)]
    texts = [article("body", "Apples and apples.", "Fruit"), article("title", "Apples and more.", "Apples")]
    twins = [article(name, "Plums and more.", "Fruit") for name in ("low", "high")]
    write_items(tmp_path, filler + texts + twins, "articles")
    assert found(tmp_path, "apple") == ["title", "body"]
    assert found(tmp_path, "pear OR plum")[:2] == ["low", "high"]
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/page-rank-report.txt").write_text(
        "[rank] [url]\n3.0 http://a.test/high\n0.5 http://a.test/low\n"
    )
    assert found(tmp_path, "plum") == ["high", "low"]


def test_a_snippet_is_the_stretch_with_most_of_the_words(tmp_path):
    text = "Engines idle. " + "Filler words here. " * 200 + "Two ENGINES were running hot. " + "More. " * 100
    chinese = "无关的话。" * 200 + "這款手機電池不行。" + "无关的话。" * 50
    write_items(tmp_path, [article("a", text, "On running"), article("b", chinese)], "articles")
    for query, marked in ("engine run", ["ENGINES", "running"]), ("手机电池", ["手機電池"]):
        (hit,) = search(tmp_path, query).hits
        assert [hit.snippet[start:end] for start, end in hit.highlights] == marked
        assert hit.snippet[0] == hit.snippet[-1] == "…" and len(hit.snippet.encode()) < 260
    assert search(tmp_path, "run").hits[0].title_highlights == [(3, 10)]
