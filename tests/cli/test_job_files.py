import json
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from support.crawling import toecrawl
from toecrawl import JobError
from toecrawl.cli.job_files import print_effective_job, write_starter
from toecrawl.jobs.config.copying import plain
from toecrawl.jobs.launch.open_crawl import check_job_file

PLUGIN = """from toecrawl import Processor
class WordCount(Processor):
    class Settings(Processor.Settings):
        minimum: int = 0
"""
FULL_JOB = """name: 手机
contact: https://example.org/our-crawler
seeds: [https://shop.test/mobile/]
seeds_file: seeds.txt
processes: 1
scope: {skip_suffixes: [.zip, RAR], exclude: ['\\d{4}: #', 登录, "\\u2028"], max_hops: 3}
politeness: {min_delay: 250ms, robots: ignore}
frontier: {queue_policy: elfhash, seen: {use: leveldb}}
fetch: {timeout: 20m, max_bytes: 10MiB, user_agent: null, headers: {Accept-Language: 'no', DNT: '1'}}
limits: {max_documents: null, max_time: 2h}
processors:
  - mirror
  - {use: word_count.py:WordCount, minimum: 10, before: html_links, when: "a\\u2028b"}
  - {use: css_links, enabled: false}
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("word_count.py").write_text(PLUGIN)
    Path("seeds.txt").write_text("b.test\n")


def meaning(name):
    checked = check_job_file(Path(name))
    return plain(checked.job.order, defaults=True), [step.name for step in checked.chain.steps], checked.seeds.own


def test_check_prints_a_job_with_the_same_meaning():
    Path("full.yaml").write_text(FULL_JOB)
    result = toecrawl("check", "full.yaml")
    assert (result.returncode, result.stderr) == (0, "full.yaml is valid, with 2 seeds.\n")
    assert "  max_delay: 30\n" in result.stdout
    assert re.search(
        r'header_links\n# +word_count {"minimum": 10, .*\n# +html_links\n# +module_links\n',
        result.stdout,
    )
    Path("printed.yaml").write_text(result.stdout)
    assert meaning("printed.yaml") == meaning("full.yaml")
    assert not Path("crawls").exists()


def test_check_does_not_state_the_limits_that_would_narrow_the_default_scope():
    Path("plain.yaml").write_text("seeds: [a.test]")
    Path("printed.yaml").write_text(toecrawl("check", "plain.yaml").stdout)
    assert "downloads" in [rule.name for rule in check_job_file(Path("printed.yaml")).scope.rules]


def test_check_warns_of_skipped_seeds_and_a_missing_contact(capsys):
    Path("j.yaml").write_text("seeds: [a.test, what]")
    print_effective_job(Path("j.yaml"))
    assert capsys.readouterr().err.splitlines()[:2] == [
        "warning: j.yaml:1: seeds[1]: skipped 'what': not a URL; if you mean a host, write http://what/",
        "warning: the job has no `contact`, so site owners cannot tell who is crawling",
    ]


@pytest.mark.parametrize("command", ["check", "crawl"])
def test_a_wrong_job_exits_2_with_only_its_problems(command):
    Path("j.yaml").write_text("seeds: [http://127.0.0.1:1/]\nscope:\n  max_hop: 1\nnmae: x\n")
    result = toecrawl(command, "j.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.splitlines() == [
        "error: j.yaml:3: scope.max_hop: unknown key; did you mean max_hops?",
        "error: j.yaml:4: nmae: unknown key; did you mean name?",
    ]
    assert not Path("crawls").exists()


@pytest.mark.parametrize(("name", "cause"), [("gone.yaml", "No such file"), (".", "a folder without a job.yaml")])
def test_a_path_that_is_no_job_file(name, cause):
    with pytest.raises(JobError, match=cause):
        print_effective_job(Path(name))


def test_the_starters_comments_are_the_defaults_or_valid_examples():
    assert toecrawl("init").returncode == 0
    job = Path("job.yaml")
    lines, as_written = job.read_text().splitlines(keepends=True), meaning(job)
    commented = [number for number, line in enumerate(lines) if re.match(r" *# (\w+:|- )", line)]
    assert len(commented) > 15
    for number in commented:
        job.write_text("".join([*lines[:number], lines[number].replace("# ", "", 1), *lines[number + 1 :]]))
        assert (meaning(job) == as_written) != ("# example" in lines[number]), lines[number]


def test_init_never_overwrites():
    with pytest.raises(JobError, match="already exists"):
        write_starter(Path("seeds.txt"))
    assert Path("seeds.txt").read_text() == "b.test\n"


def test_the_schema_agrees_with_the_loader():
    schema = json.loads(toecrawl("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    valid = jsonschema.Draft202012Validator(schema).is_valid
    write_starter(Path("job.yaml"))
    load = YAML(typ="safe", pure=True).load
    assert valid(load(Path("job.yaml")))
    assert valid(load(FULL_JOB))
    assert not valid({"name": "no_seeds"})
    for wrong in ["sope: {}", "scope: {max_hop: 1}", "toe_threads: 0", "limits: {max_time: soon}", "processors: [{}]"]:
        assert not valid(load(f"seeds: [a.test]\n{wrong}")), wrong
