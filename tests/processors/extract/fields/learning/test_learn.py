"""A template is learnt from three pages, pasted as it is printed, and tried on pages that were held back."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from support import shops
from support.crawling import toecrawl
from toecrawl import JobError
from toecrawl.cli.learning import print_template
from toecrawl.jobs.config.yaml_document import YamlDocument
from toecrawl.processors.extract.fields.learning.learn import url_pattern
from toecrawl.processors.extract.fields.learning.matching import SelectorIndex
from toecrawl.processors.extract.fields.learning.selectors import counting_selectors, named_selectors
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.queries import css_query
from toecrawl.processors.extract.fields.reading import read_records
from toecrawl.processors.extract.fields.template import Template

SITE = "https://shop.example"
HELD_BACK = range(3, 9)
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def pasted(text):
    return Template.model_validate(YamlDocument(text, "printed").data["processors"][0]["templates"][0])


def records(template, html):
    return read_records(template, TemplatePage(html, SITE + "/", "utf-8", datetime.now(UTC)))


def photos(n):
    return [SITE + path for path in shops.photos(n)]


def price(n, currency):
    return {"amount": shops.price(n), "currency": currency}


def has(record, expected):
    assert {name: record.get(name) for name in expected} == expected


@pytest.fixture
def saved(tmp_path):
    def save(make, encoding="utf-8", count=3):
        paths = [tmp_path / f"{n}.html" for n in range(count)]
        for n, path in enumerate(paths):
            path.write_bytes(make(n).encode(encoding))
        return paths

    return save


@pytest.fixture
def learn(capsys):
    def run(paths, *examples):
        print_template(paths, list(examples))
        return pasted(capsys.readouterr().out)

    return run


def test_a_product_page_unaided(learn, saved):
    template = learn(saved(shops.classic))
    assert template.url == r"/p/\d+(\?|$)"
    for n in HELD_BACK:
        assert records(template, shops.classic(n)) == [
            {
                "title": shops.name(n),
                "price": price(n, "$"),
                "images": photos(n),
                "specs": shops.specs(n),
                "brand": shops.maker(n),
                "sku": f"00{n}7",
                "released": f"2024-03-{n + 1:02}",
                "description": f"The {shops.name(n)} is made to last. It weighs {300 + n} grams.",
            }
        ]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_a_chinese_page_without_classes_unaided_however_it_was_saved(learn, saved, encoding):
    template = learn(saved(shops.tables, encoding))
    for n in HELD_BACK:
        (record,) = records(template, shops.tables(n))
        has(record, {"title": shops.chinese(n), "price": price(n, "¥"), "specs": shops.chinese_specs(n)})
        has(record, {"images": photos(n), "品牌": shops.chinese(n)[:2], "上市时间": f"2023-{n + 1:02}-08"})


def test_generated_class_names_are_not_relied_on(learn, saved):
    template = learn(saved(shops.generated))
    for n in HELD_BACK:
        (record,) = records(template, shops.generated(n))
        has(record, {"title": shops.name(n), "price": price(n, "EUR"), "specs": shops.specs(n), "images": photos(n)})
        has(record, {"brand": shops.maker(n), "sku": f"K-{n}"})


def test_long_reviews_do_not_make_a_product_page_a_list(learn, saved):
    template = learn(saved(shops.portal))
    for n in HELD_BACK:
        (record,) = records(template, shops.portal(n))
        has(record, {"title": shops.chinese(n), "price": price(n, "¥"), "specs": shops.chinese_specs(n)})
        has(record, {"images": photos(n)})


@pytest.mark.parametrize("count", [1, 3])
def test_a_grid_gives_a_record_for_each_cell(learn, saved, count):
    found = records(learn(saved(shops.grid, count=count)), shops.grid(5))
    for n, record in zip(range(40, 48), found, strict=True):
        has(record, {"title": shops.name(n), "link": f"{SITE}/p/{n}", "price": price(n, "GBP")})
        has(record, {"image": photos(n)[0], "maker": shops.maker(n)})


def test_a_table_gives_a_record_for_each_row_named_by_its_headings(learn, saved):
    for n, record in zip(range(20, 25), records(learn(saved(shops.board)), shops.board(4)), strict=True):
        has(record, {"title": shops.chinese(n), "price": price(n, "CNY"), "厂商": shops.maker(n)})
        has(record, {"link": f"{SITE}/view.php?id={n}", "date": f"2024-03-{n + 1}"})


@pytest.mark.parametrize(
    ("make", "example", "expected"),
    [
        (shops.classic, "x=heron  kettle 2", shops.name),
        (shops.classic, "x=1236", lambda n: price(n, "$")),
        (shops.classic, "x=Quillon", shops.maker),
        (shops.classic, "x=0007", lambda n: f"00{n}7"),
        (shops.classic, "x=2024-03-01", lambda n: f"2024-03-{n + 1:02}"),
        (shops.classic, "x=Colour", shops.specs),
        (shops.classic, "x=1-0.jpg", lambda n: photos(n)[0]),
        (shops.classic, "photos=0-0.jpg", photos),
        (shops.tables, f"名称={shops.chinese(0)}", shops.chinese),
        (shops.tables, "x=￥1099.00", lambda n: price(n, "¥")),
        (shops.tables, "x=A109", lambda n: f"A{n}09"),
        (shops.tables, "x=4000mAh", lambda n: f"{4000 + n}mAh"),
        (shops.tables, "photos=/img/0-1.jpg", photos),
        (shops.generated, "x=1.099,00 €", lambda n: price(n, "EUR")),
        (shops.generated, "x=Quillon", shops.maker),
        (shops.generated, "x=300", lambda n: 300 + n),
        (shops.generated, "x=11", lambda n: str(n * 3 + 11)),
        (shops.portal, "x=12000", lambda n: 12000 + n * 10000),
        (shops.portal, "x=6.1英寸", lambda n: f"6.{n}英寸"),
    ],
)
def test_an_example_gives_a_field_that_holds_on_other_pages(learn, saved, make, example, expected):
    template = learn(saved(make), example)
    for n in HELD_BACK:
        assert records(template, make(n)) == [{example.partition("=")[0]: expected(n)}]


def test_examples_from_one_entry_of_a_list_give_every_entry(learn, saved):
    template = learn(saved(shops.grid), "name=Otter Lamp 3", "cost=£1,236", "link=/p/1")
    expected = [{"name": shops.name(n), "cost": price(n, "GBP"), "link": f"{SITE}/p/{n}"} for n in range(40, 48)]
    assert records(template, shops.grid(5)) == expected
    template = learn(saved(shops.portal), "user=用户01", "date=2024-05-11")
    assert records(template, shops.portal(7)) == [{"user": f"用户7{k}", "date": f"2024-05-1{k}"} for k in range(6)]


def test_two_examples_on_one_page_give_a_list_and_on_two_layouts_a_fallback(learn, saved):
    def make(n):
        tags = "".join(f"<li>tag{n}{k}</li>" for k in range(n + 2))
        return f"<ul class=tags>{tags}</ul>" + (f"<p class=new>name{n}</p>" if n % 2 else f"<i class=old>name{n}</i>")

    template = learn(saved(make), "tag=tag00", "tag=tag01", "name=name0", "name=name1")
    for n in HELD_BACK:
        assert records(template, make(n)) == [{"tag": [f"tag{n}{k}" for k in range(n + 2)], "name": f"name{n}"}]


def test_what_a_page_says_cannot_break_out_of_the_yaml(learn, saved):
    def make(n):
        return f"<h1>a{n}&#x85;\x1b[2J\nseeds: [x]</h1><p><b>it's #1, {{no}}:</b> v{n}</p><p>true: w{n}</p>"

    (record,) = records(learn(saved(make)), make(5))
    assert list(record.values()) == ["a5…\x1b[2J seeds: [x]", "v5", "w5"]


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ("price=77777", "--example price: '77777' is on none of the pages"),
        ("price", "--example takes NAME=VALUE"),
        ("url=x", "every record has this key already"),
    ],
)
def test_a_bad_example_is_an_error(learn, saved, example, message):
    with pytest.raises(JobError, match=message):
        learn(saved(shops.classic), "title=Heron Kettle 2", example)


def test_pages_that_cannot_be_learnt_from(learn, saved, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    for paths, message in [
        ([tmp_path / "absent.html"], "cannot read .*absent.html"),
        ([tmp_path / "photo.png"], "photo.png is neither"),
        ([Path("https://shop.example/p/1")], "save the pages first"),
        (saved(lambda n: "<h1>Always the same</h1>"), "nothing varies"),
        (saved(lambda n: "<p>", count=21), "from 1 to 20"),
    ]:
        with pytest.raises(JobError, match=message):
            learn(paths)


def test_the_command_prints_a_valid_job_with_the_values_in_comments(saved, tmp_path):
    paths = saved(shops.classic)
    done = toecrawl("learn", *paths, "--example", "maker=Quillon")
    assert '          maker: {label: Maker}\n            # "Quillon"\n            # "Marrowby"\n' in done.stdout
    (tmp_path / "job.yaml").write_text(f"seeds: [{SITE}/]\n{done.stdout}")
    assert '{"maker": {"label": "Maker"}}' in toecrawl("check", tmp_path / "job.yaml").stdout
    failed = toecrawl("learn", *paths, "--example", "maker=Nobody")
    assert (failed.returncode, failed.stdout) == (2, "")
    assert failed.stderr.startswith("error: --example maker: 'Nobody' is on none")


def test_url_patterns():
    assert url_pattern([f"{SITE}/a/item-1.html", f"{SITE}/a/item-22.html?x"]) == r"/a/item\-\d+\.html(\?|$)"
    assert url_pattern([f"{SITE}/a/kettle.html", f"{SITE}/a/lamp.html"]) == r"/a/[^/]+\.html(\?|$)"
    assert url_pattern([f"{SITE}/a/b", f"{SITE}/c"]) is None


@pytest.mark.skipif(not MANUAL.exists(), reason="the PostgreSQL manual is not installed")
def test_the_postgresql_manual(learn):
    paths = [MANUAL / f"sql-{name}.html" for name in ("abort", "close", "listen")]
    unaided, aided = learn(paths), learn(paths, "command=CLOSE", "purpose=close a cursor")
    for name, command, purpose in [("droptable", "DROP TABLE", "remove a table"), ("load", "LOAD", "load a shared")]:
        html = (MANUAL / f"sql-{name}.html").read_text()
        (record,) = records(unaided, html)
        assert record["title"] == command
        assert record["synopsis"].startswith(command)
        (record,) = records(aided, html)
        assert record["command"] == command
        assert record["purpose"].startswith(purpose)


def test_a_product_among_lists_gives_its_own_price_full_size_photos_and_no_delivery_table(learn, saved):
    def make(n):
        card = '<li><a href="/p/{0}"><img src="/{0}.jpg"><h3>{1}</h3></a><p>{2}</p><b class=price>${0}</b></li>'
        others = "".join(card.format(n * 9 + k + 1, shops.chinese(n + k), f"Fine {n}{k}. " * 30) for k in range(6))
        gallery = "".join(f'<img src="/small{each}" data-zoom-image="{each}">' for each in shops.photos(n))
        rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in shops.specs(n).items())
        return f"""<title>{shops.name(n)}</title><a href="/cart"><b class=price>$0.00</b></a><h1>{shops.name(n)}</h1>
        <div class=gallery>{gallery}</div><p class=price><span>$22{n}</span><span class=cents>99</span></p>
        <button>Add to cart</button><table class=data>{rows}</table><ul>{others}</ul><table class=post>
        <tr><td>Standard delivery</td><td>{n + 3} days</td></tr><tr><td>Express delivery</td><td>{n} days</td></tr>"""

    (record,) = records(learn(saved(make)), make(7))
    expected = {"amount": 227.99, "currency": "$"}
    assert record == {"title": shops.name(7), "price": expected, "images": photos(7), "specs": shops.specs(7)}


def test_codes_get_the_same_names_in_any_language_and_choices_are_a_list(learn, saved):
    def make(n):
        return f"""<meta charset=utf-8><h1>青岚 X{n}</h1><p class=price>¥{n}99</p><p>商品编号：QL{n}01</p>
        <p>版本：<a>{n}GB</a><a>16GB</a></p><button>加入购物车</button>"""

    (record,) = records(learn(saved(make)), make(7))
    assert (record["sku"], record["版本"]) == ("QL701", ["7GB", "16GB"])


def test_progress_is_shown_in_a_terminal(saved, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    print_template(saved(shops.classic), [])
    assert "Page 3 of 3: a product\n" in capsys.readouterr().err


@pytest.mark.parametrize("make", [shops.classic, shops.tables, shops.grid])
def test_the_index_finds_what_a_css_query_does(make):
    dom = TemplatePage(make(1), SITE, "utf-8", datetime.now(UTC)).dom
    index = SelectorIndex(dom)
    for element in dom.iterdescendants("*"):
        for selector in (*named_selectors(element, dom), *counting_selectors(element, dom)):
            assert index.select(selector) == css_query(selector)(dom), selector
