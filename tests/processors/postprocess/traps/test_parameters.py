import itertools
import re

import pytest

from support.walking import ORIGIN, walk

PROSE = "<p>The wall holds back the shingle, and was last mended by hand in the spring.</p>"
NUMBERS = range(100, 300)
VISITS = itertools.count(10**15)


def anchors(form):
    return "".join(f'<a href="{form.format(number)}">x</a>' for number in NUMBERS)


@pytest.mark.parametrize(
    "extra",
    [
        "",
        '<input type="hidden" name="parent" value="{value}"><textarea>[quote={value}]</textarea>',
        '<script>var token = "f{visit}";</script><a href="/out?k=a{visit}b1c">x</a>',
        '<a href="/out?back=%2F%3Fantwort%3D{value}">x</a>',
        '<link rel="canonical" href="/"><h3>Reply to comment {value}</h3>',
    ],
)
async def test_a_parameter_that_keeps_giving_the_same_page_is_retired(extra):
    def answer(target):
        shown = extra.format(value=target.partition("=")[2], visit=next(VISITS))
        return PROSE + anchors("/?antwort={}") + shown

    found = await walk(answer, exclude="/out", patience=10)
    assert len(found.fetched) < 30
    kind, pattern = found.retired["/?antwort=299"].split()
    assert kind == "idle-parameter"
    assert re.search(pattern, ORIGIN + "/?antwort=299")
    assert not re.search(pattern, ORIGIN + "/")


async def test_a_page_that_is_only_linked_with_it_is_still_fetched():
    def answer(target):
        path = target.partition("?")[0]
        if path == "/":
            return "".join(f'<a href="/{number}/?ref={each}">x</a>' for number in NUMBERS for each in "abc")
        return f'<p>Story {path}</p><a href="/">x</a>'

    found = await walk(answer, patience=10)
    assert {target.partition("?")[0] for target in found.fetched} == {"/", *(f"/{number}/" for number in NUMBERS)}
    assert len(found.retired) > 200


@pytest.mark.parametrize(
    ("form", "shown"),
    [("/?n={}", "<b>{}</b>"), ("/?foto={}", '<img src="/{}.png">'), ("/?page={}", ""), ("/view?n={}", "Deleted")],
)
async def test_what_may_be_content_is_not_retired(form, shown):
    def answer(target):
        value = target.partition("=")[2]
        return PROSE + anchors(form) + shown.format(value) if value else PROSE + anchors(form)

    assert (await walk(answer, exclude="png", patience=10)).retired == {}
