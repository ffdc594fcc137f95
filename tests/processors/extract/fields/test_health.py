"""Plays passes to a TemplateHealth: `x` is a page with the field, `.` one without, `-` one with no record."""

import random
from types import SimpleNamespace

import pytest

from toecrawl import Processor
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.warnings import take_warnings
from toecrawl.processors.extract.fields.health import TemplateHealth
from toecrawl.processors.extract.fields.template import Template

RECORDS = {"x": [{"title": "t", "price": 1}], ".": [{"title": "t", "price": None}], "-": []}


def warnings_after(*passes, new_urls=False):
    processor = Processor()
    processor.name, processor.state = "fields", {}
    health = TemplateHealth(processor, Template(name="phones", fields={"title": "h1", "price": "b"}), "phones")
    for number, pages in enumerate(passes, 1):
        staged, active = Staged(number), {}
        processor.crawl = SimpleNamespace(pass_number=number)
        token = current_staged.set(staged)
        for index, page in enumerate(pages):
            health.count(f"/{number * 1000 * new_urls + index}", RECORDS[page])
        health.pass_completed()
        current_staged.reset(token)
        take_warnings(staged.rows, active)
    return [str(warning).removeprefix("fields: ") for warning in active.values()]


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        (["x" * 20 + "..."], "phones.price is empty in the last 3 records, against 0 of 20 before; see /22"),
        (["x" * 5 + "-" * 5], "phones finds no record on the last 5 pages, against 0 of 5 before; see /9"),
        (["x" * 9, "." * 9], "phones.price is empty in 9 of 9 records, against 0 of 9 in an earlier pass; see /8"),
        (["x", "."], "phones.price is empty in 1 of 1 records"),
        (["x" * 20, ".x" * 10], "phones.price is empty in 10 of 20 records"),
        (["x" * 20, "." * 6 + "x" * 14], "phones.price is empty in 6 of 20 records"),
        (["x" * 9, "." * 9, "." * 9, "." * 9], "phones.price is empty in 9 of 9 records"),
        (["x" * 9 + "." * 9, "." * 18], "phones.price is empty in 9 of 9 records"),
        (["x" * 9, "-" * 9], "phones found no record in this pass, though it did in an earlier one; see /8"),
        (["x" * 9, "x--" * 3], "phones finds no record on 6 of 9 pages"),
        (["x-" * 9, "-" * 18], "phones found no record in this pass"),
        (["x" * 9, "", ""], "phones found no record in this pass"),
    ],
)
def test_what_is_warned_of(passes, expected):
    (warning,) = warnings_after(*passes)
    assert warning.startswith(expected)


def test_a_site_whose_urls_are_new_in_each_pass():
    assert len(warnings_after("x" * 9, "." * 9, "." * 9, new_urls=True)) == 1


@pytest.mark.parametrize(
    "passes",
    [
        ["." * 30, "." * 30],
        ["x." * 10 + "." * 30],
        ["x." * 10, "x." * 10, "." * 20],
        ["x" * 50 + "."],
        ["x" * 50, "x" * 49 + "."],
        ["x" * 20 + "....." + "x"],
        ["x" * 9, "." * 9, "x" * 9],
        ["x" * 9 + "." * 9, "x" * 9 + "." * 9],
        ["x" * 9 + "-" * 9, "x" * 9 + "-" * 9, "x" * 9 + "-" * 9],
    ],
)
def test_what_is_not(passes):
    assert warnings_after(*passes) == []


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8, 0.95])
def test_a_field_that_is_filled_by_chance_raises_no_alarm(share):
    chance = random.Random(1)
    for _ in range(10):
        passes = ["".join(chance.choices("x.", [share, 1 - share], k=100)) for _ in range(3)]
        assert warnings_after(*passes) == []
