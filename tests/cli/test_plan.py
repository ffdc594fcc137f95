import re

import pytest
from ruamel.yaml import YAML

from support.crawling import toecrawl
from toecrawl import JobError
from toecrawl.cli.plan import print_plan
from toecrawl.frontier.seen.catalogue import BUILT_IN
from toecrawl.frontier.seen.sizing import bloom_shape


def rows(text):
    return {name: rest for name, *rest in (re.split("  +", line) for line in text.splitlines()) if name in BUILT_IN}


@pytest.fixture
def plan(capsys):
    def printed(urls, memory, machines=1):
        print_plan(urls, memory, machines)
        return capsys.readouterr().out

    return printed


def test_the_command_lists_every_filter_and_recommends_one():
    done = toecrawl("plan", "--urls", "1e9", "--memory", "4GB", "--machines", "25")
    assert done.returncode == 0, done.stderr
    assert list(rows(done.stdout)) == list(BUILT_IN)
    assert "Recommended: seen: leveldb\n" in done.stdout


def test_lossy_filters_are_sized_to_the_memory(plan):
    assert rows(plan("1e9", "4GB"))["bloom"] == ["2.4 GB", "2.4 GB", "1 in 10,000", "yes"]
    assert rows(plan("1e9", "1.5GB"))["bloom"] == ["1.2 GB", "1.2 GB", "1 in 100", "yes"]
    assert rows(plan("1e9", "1GB"))["bloom"] == ["1.2 GB", "1.2 GB", "1 in 100", "no"]
    assert rows(plan("1e9", "1GB"))["bitmap"] == ["1.0 GB", "1.0 GB", "1 in 8.5", "yes"]


def test_machines_divide_the_urls_but_not_a_server(plan):
    shared, alone = rows(plan("1e9", "4GB", 25)), rows(plan("40,000,000", "4GB"))
    assert [name for name in BUILT_IN if shared[name] != alone[name]] == ["redis", "mongodb"]


@pytest.mark.parametrize(
    ("urls", "memory", "advice"),
    [
        ("1e9", "8GB", "Recommended: seen: leveldb"),
        ("1e9", "1GB", "Recommended: seen: sqlite"),
        ("1e5", "5MB", "Recommended: seen: md5"),
        ("1e9", "4GB", "Recommended: seen: {use: bloom"),
        ("1e9", "4GB", "If no URL may be skipped: seen: sqlite"),
        ("1e15", "5MB", "Nothing that can be recommended fits"),
    ],
)
def test_the_recommendation_follows_the_memory(plan, urls, memory, advice):
    assert advice in plan(urls, memory)


def test_a_suggested_setting_has_the_stated_size(plan):
    setting = YAML(typ="safe").load(re.search("too much: seen: (.*)", plan("1e9", "8GB"))[1])
    assert setting.pop("use") == "bloom"
    assert bloom_shape(**setting)[0] / 8 == pytest.approx(2.4e9, rel=0.01)


@pytest.mark.parametrize("urls", ["0", "-5", "1.5", "nan", "inf", "1e99", "lots", ""])
def test_a_wrong_count_is_refused(plan, urls):
    with pytest.raises(JobError, match="--urls must be a whole number"):
        plan(urls, None)


@pytest.mark.parametrize("memory", ["4", "0GB", "-1GB", "4 gallons"])
def test_a_wrong_size_is_refused(plan, memory):
    with pytest.raises(JobError, match="--memory must be"):
        plan("1e9", memory)
