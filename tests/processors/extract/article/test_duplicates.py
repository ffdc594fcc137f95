import random

import pytest

from support.passes import next_pass
from support.site import links, reply
from toecrawl.processors.extract.article.duplicates import Originals, signature_of


def prose(seed, length=300):
    chooser = random.Random(seed)
    return " ".join(f"word{chooser.randrange(5000)}" + "." * (n % 12 == 11) for n in range(length))


def page(text, title="Tides", head=""):
    return f"<title>{title}</title>{head}<h1>{title}</h1><p>{text}</p>"


def judged(*pages, state=None):
    originals = Originals({} if state is None else state)
    return [tuple(originals.judge(url, signature_of(title, text, False), text, "")) for url, title, text in pages]


@pytest.mark.parametrize(
    ("title", "text", "verdict"),
    [
        ("Tag: sea", prose(1).replace(" ", "\n"), ("exact", "a")),
        ("Tides", prose(1) + " Read 412 times since Monday.", ("near", "a")),
        ("From our partners", "Reprinted with thanks. " + prose(1), ("near", "a")),
        ("Tides", prose(1, 150) + prose(2, 150), (None, None)),
        ("Tides", prose(2), (None, None)),
    ],
    ids=["exact", "a line more", "reprinted", "half", "another"],
)
def test_verdicts(title, text, verdict):
    assert judged(("a", "Tides", prose(1)), ("b", title, text)) == [(None, None), verdict]


def test_chinese_is_compared_by_characters():
    text = "".join(chr(0x4E00 + n * n % 4001) for n in range(400))
    assert judged(("a", "潮", text), ("b", "潮", text[:200] + "改" + text[200:]))[1] == ("near", "a")


def test_one_template_for_two_subjects_is_two_texts():
    pages = [(model, f"Phone {model}", f"The {model} is new. {prose(1)}") for model in ("X1", "X2")]
    assert judged(*pages) == [(None, None)] * 2


def test_a_page_is_no_copy_of_itself_and_its_old_texts_are_forgotten():
    state = {}
    versions = [("a", "Tides", prose(1) + f" Edit {n // 2}.") for n in range(40)]
    assert set(judged(*versions, state=state)) == {(None, None)}
    assert len(state) <= 14


def latest(output):
    return {item["url"].rpartition("/")[2]: item for item in output.items("articles")}


@pytest.mark.parametrize("later", [page(prose(2)), reply("Gone", status=404)], ids=["changed", "gone"])
async def test_a_copy_stands_for_its_text_once_the_original_has_lost_it(serve, tmp_path, later):
    site = serve({"/": links("/a"), "/a": page(prose(1)) + "<a href=/b></a>", "/b": page(prose(1))})
    for _ in range(2):
        records = latest(await next_pass(tmp_path / "out", site.url(), processors=["article"]))
        assert [records[name]["duplicate_of"] for name in "ab"] == [None, site.url("/a")]
    # Now the copy is fetched first, while the original still seems to have the text.
    site.routes |= {"/": links("/b"), "/b": page(prose(1)) + "<a href=/a></a>", "/a": later}
    records = latest(await next_pass(tmp_path / "out", site.url(), processors=["article"]))
    assert (records["b"]["duplicate_of"], records["b"]["pass"], records["b"]["text"]) == (None, 3, prose(1))


async def test_of_many_copies_at_once_one_is_the_original(serve, crawl):
    copies = {f"/p{n}": page(prose(1)) for n in range(20)}
    output = await crawl(serve({"/": links(*copies), **copies}).url(), processors=["article"])
    assert sorted(str(item["duplicate"]) for item in output.items("articles")) == ["None"] + ["exact"] * 19


async def test_records_say_what_the_page_declares(serve, crawl):
    head = '<link rel=canonical href="/tides"><meta name=ROBOTS content="follow, noindex">'
    site = serve({"/a": page(prose(1), head=head) + "<a href=/b></a><a href=/c></a>"})
    site.routes["/b"] = reply(page(prose(2)), headers={"X-Robots-Tag": "none"})
    site.routes["/c"] = page(prose(1), head='<meta name=robots content="max-image-preview: none">')
    records = latest(await crawl(site.url("/a"), processors=["article"]))
    assert [records[name]["noindex"] for name in "abc"] == [True, True, False]
    assert (records["a"]["canonical"], records["b"]["canonical"]) == (site.url("/tides"), site.url("/b"))
    assert records["c"]["fingerprint"] == records["a"]["fingerprint"] and not records["c"]["duplicate"]
