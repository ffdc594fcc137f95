"""The plain functions behind the pages."""

from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.views import LineProblem
from toecrawl.webui.pages import formats
from toecrawl.webui.pages.chart import plot, round_ceiling
from toecrawl.webui.pages.flash import FlashStore
from toecrawl.webui.pages.paths import why_path
from toecrawl.webui.pages.short_form import errors_by_field, free_name, job_text, read_seeds


def test_escaped_letters_are_shown_as_letters():
    assert formats.readable_url(f"http://a.org/{quote('电池')}?q={quote('café')}") == "http://a.org/电池?q=café"


@pytest.mark.parametrize(
    "escaped", [quote("电池", encoding="gbk"), "%2F%3C%20%0A", *map(quote, ["\u202e", "\u200b", "\u3164", "／", "א"])]
)
def test_escapes_that_could_mislead_stay(escaped):
    assert formats.readable_url(f"http://a.org/{escaped}") == f"http://a.org/{escaped}"


@given(st.text(max_size=20))
def test_a_url_as_shown_leads_to_the_same_url(text):
    url = parse_url(f"http://a.org/x{quote(text)}?{quote(text)}")
    assert parse_url(formats.readable_url(url, len(url))) == url  # a longer one is shown cut


def test_a_long_url_is_cut_and_its_link_still_fits_a_request():
    url = "http://a.org/" + quote("电") * 900
    assert len(formats.readable_url(url)) == formats.MAX_SHOWN_URL
    assert len(why_path("job", url)) < 8000


def test_controls_are_shown_as_escapes():
    assert formats.without_controls("a\u202eb\x1b\nc") == "a\\u202eb\\x1b\nc"


def test_a_sentence_does_not_capitalise_a_name():
    assert [formats.sentence(text) for text in ("no seed", "job.yaml:3: x", "")] == ["No seed", "job.yaml:3: x", ""]


def test_an_axis_ends_at_a_round_number():
    assert [round_ceiling(value) for value in (0, 2, 2.1, 95, 100, 101, 4500)] == [2, 2, 4, 100, 100, 200, 6000]


def test_a_chart_fills_its_box():
    assert plot([(10, 0), (11, 50), (14, 100)]).curve == "M0 100.0L250 50.0L1000 0.0"
    assert plot([]) is plot([(10, 5)]) is None


def test_the_form_becomes_a_job():
    typed = {
        "scope": "hosts",
        "scope.prefixes": "http://hidden.example/",
        "scope.exclude": "[?&]sort=\n\n#: x",
        "scope.skip_suffixes": ".zip, exe",
        "politeness.min_delay": "2m",
        "toe_threads": " 7 ",
        "frontier.queue_policy": "elfhash",
        "contact": "me\\: {x}",
        "schedule": "0 3 * * *",
        "schedule.timezone": "Asia/Shanghai",
    }
    order = parse_job(job_text(typed, ["https://a.org/docs/"], "more.csv"), "job.yaml", Path()).order
    assert (order.scope.prefixes, order.scope.exclude) == (["https://a.org/"], ["[?&]sort=", "#: x"])
    assert (order.scope.skip_suffixes, order.politeness.min_delay, order.toe_threads) == ([".zip", ".exe"], 120, 7)
    assert (order.contact, order.frontier.queue_policy.use) == ("me\\: {x}", "elfhash")
    assert (order.seeds_file, order.schedule.timezone) == (Path("files/more.csv"), "Asia/Shanghai")


def test_empty_fields_leave_the_defaults():
    written = job_text({"toe_threads": ""}, ["http://a.org/"]).splitlines()
    settings = [line for line in written if line and not line.lstrip().startswith("#")]
    assert settings == ["seeds:", "  - http://a.org/", "scope:", "  skip_utility_pages: true", "browser:"]


def test_a_bad_seed_is_named_by_its_line():
    assert read_seeds("http://a.org\n\n# mine\nnonsense") == (
        ["http://a.org/", "nonsense"],
        "Line 4, 'nonsense': not a URL; if you mean a host, write http://nonsense/",
    )


def test_a_name_is_found_that_is_free():
    assert free_name(["http://a.org/"], ["a.org", "a.org-2"]) == "a.org-3"
    assert free_name([], []) == "crawl"


def test_problems_go_to_their_fields():
    problems = [LineProblem(1, key, "bad") for key in ("scope.exclude[1]", "schedule.at", "fetch.timeout")]
    assert errors_by_field(problems) == {"scope.exclude": "bad", "schedule": "bad", "": "fetch.timeout: bad"}


def test_only_the_latest_flash_messages_are_kept_and_each_is_taken_once():
    store = FlashStore(2)
    keys = [store.keep(value) for value in "abc"]
    assert [store.take(key) for key in [*keys, keys[2]]] == [None, "b", "c", None]


def test_the_form_can_choose_a_browser():
    assert parse_job(job_text({"browser.mode": "auto"}, ["http://a.org/"]), "job.yaml", Path()).order.uses_browser
    assert errors_by_field([LineProblem(2, "browser", "no Chromium")]) == {"browser.mode": "no Chromium"}
