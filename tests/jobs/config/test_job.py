import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl import CrawlOrder, JobError
from toecrawl.jobs.config.editing import with_more
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.validate import check_job

SEEDS = "seeds: [http://a.test/]\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("toe_thread: 5", "2: toe_thread: unknown key; did you mean toe_threads?"),
        ("scope:\n  max_hop: 5", "3: scope.max_hop: unknown key; did you mean max_hops?"),
        ("min_delay: 5", "2: min_delay: unknown key here; it belongs under politeness"),
        ("scope:\n  contact: me", "3: scope.contact: unknown key here; it belongs at the top level"),
        ("max_docs: 5", "2: max_docs: unknown key; did you mean limits.max_documents?"),
        ("politeness: {robots: ignor}", "2: politeness.robots: must be 'obey', 'obey_robots_txt' or 'ignore' (found"),
        ("toe_threads: many", "2: toe_threads: must be a whole number (found 'many')"),
        ("toe_threads: true", "2: toe_threads: must be a number (found True)"),
        ("toe_threads: 0", "2: toe_threads: must be greater than or equal to 1 (found 0)"),
        ("fetch: {timeout: soon}", "2: fetch.timeout: must be a number of seconds, or a time such as 90s"),
        ("scope:\n  exclude:\n    - a\n    - (", "5: scope.exclude[1]: is not a valid regular expression"),
        ("scope: {exclude: a}", "2: scope.exclude: must be a list"),
        ("name: ../up", "2: name: must be up to 100 letters"),
        ('contact: "a\\r\\nX: y"', "2: contact: must be one line"),
        ("fetch: {headers: {a b: c}}", "2: fetch.headers.a b: is not a valid header name"),
        ("frontier: {seen: blom}", "2: frontier.seen.use: unknown name 'blom'; did you mean bloom?"),
        ("seeds_file: gone.txt", "2: seeds_file: there is no file gone.txt"),
        ('seeds_file: "~\\0"', "2: seeds_file: must be a file's name"),
        ("seeds: []", "2: seeds: given twice; the first is on line 1"),
        ("name: !!python/name:os.getcwd x", "2: name: the YAML tag !!python/name:os.getcwd is not allowed"),
        ("name: 0x" + "f" * 5000, "2: name: this value cannot be read"),
        ('"\\e[2J": 1', "2: \\x1b[2J: unknown key"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_setting_gets_its_line_key_and_fix(refusal, text, expected):
    assert refusal(SEEDS + text).startswith(f"job.yaml:{expected}")


@pytest.mark.parametrize(
    ("text", "line", "hint"),
    [
        (SEEDS + "scope:\n\tmax_hops: 1", 3, "spaces, not tabs"),
        (SEEDS + 'scope:\n  exclude: ["\\d+"]', 3, "single quotes"),
        ("seeds: [http://a.test/\nname: x\n\nlimits:\n", 1, "close the bracket"),
        (SEEDS + "name: 'x\n\n", 2, "close the quote"),
        (SEEDS + "scope:\n  skip_suffixes: [*.zip]", 3, "begins with * in quotes"),
        (SEEDS + "---\n" + SEEDS, 2, "one job"),
        (SEEDS + "name: \x07", 2, "control character"),
        ("```yaml\n" + SEEDS + "```", 1, "remove the ```"),
        ("name：手机\n" + SEEDS, 1, "full-width colon"),
        ("seeds：[http://a.test/]", 1, "full-width colon"),
        ("name:\u00a0x\n" + SEEDS, 1, "U+00A0"),
        ("", 1, "at least `seeds:"),
        ("http://a.test/\nhttp://b.test/\n", 1, "seeds_file"),
        ("name: x", 1, "needs seeds or seeds_file"),
    ],
)
def test_text_that_is_no_job_gets_its_line_and_a_hint(refusal, text, line, hint):
    message = refusal(text)
    assert message.startswith(f"job.yaml:{line}: ")
    assert hint in message


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 28))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 28))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(BOMB, "once aliases are expanded", id="aliases"),
        pytest.param(MERGES, "once aliases are expanded", id="merges"),
        pytest.param(f"a: &a {'x' * 10_000}\nb: [{'*a,' * 300}]", "once aliases are expanded", id="long text"),
        pytest.param("a: &a [*a]", "deeper than 30", id="cycle"),
        pytest.param("a: " + "[" * 40 + "]" * 40, "deeper than 30", id="deep"),
        pytest.param("a:\n" + "- " * 100_000, "deeper than 30", id="bottomless"),
        pytest.param(SEEDS + "#" * 1_000_000, "longer than 1,000,000 characters", id="huge"),
        pytest.param("seeds:\n" + "-\n" * 400_000, "more than 30,000 keys and values", id="wide"),
        pytest.param(b"PK\x03\x04", "spreadsheet", id="xlsx"),
    ],
)
def test_a_runaway_file_is_refused(refusal, text, cause):
    assert cause in refusal(text)


def test_several_problems_are_listed_in_the_order_of_their_lines(refusal):
    message = refusal(SEEDS + "limits: {max_time: x}\nnmae: x\ntoe_threads: -1")
    assert [line.split(": ")[:2] for line in message.splitlines()] == [
        ["job.yaml:2", "limits.max_time"],
        ["job.yaml:3", "nmae"],
        ["job.yaml:4", "toe_threads"],
    ]


def test_problems_in_what_the_job_names_are_listed_together(refusal):
    message = refusal("seeds_file: gone\nfrontier: {queue_policy: elf}\nprocessors:\n- miror\n- {use: warc, x: 1}")
    assert [line.split(":")[1] for line in message.splitlines()] == ["1", "2", "4", "5"]


def test_a_long_list_of_problems_is_cut(refusal):
    lines = refusal(SEEDS + "".join(f"k{n}: 1\n" for n in range(50))).splitlines()
    assert (len(lines), lines[-1]) == (21, "and 30 more")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
def test_a_job_is_read_as_it_was_saved(checked, encoding):
    order = checked(f"name: 手机论坛\r\n{SEEDS}scope: {{exclude: [登录]}}\r\n".encode(encoding)).job.order
    assert (order.name, order.scope.exclude) == ("手机论坛", ["登录"])


def test_text_that_looks_like_a_number_stays_as_typed(checked):
    text = "name: 2024.10\nscope: {skip_suffixes: [.001], exclude: [007]}\nfetch: {headers: {DNT: 1, X: true}}\n"
    job = checked(SEEDS + text + "processors: [{use: warc, prefix: 1.50}]")
    order = job.job.order
    assert (order.name, order.scope.skip_suffixes, order.scope.exclude) == ("2024.10", [".001"], ["007"])
    assert order.fetch.headers == {"DNT": "1", "X": "true"}
    assert [step.processor.settings.prefix for step in job.chain.steps if step.name == "warc"] == ["1.50"]


def test_units_quoted_numbers_merges_and_empty_sections(checked):
    text = "scope:\ntoe_threads: '3'\nlimits: &l {max_bytes: 1KiB}\nfetch: {timeout: 2m, <<: *l}"
    order = checked(SEEDS + text).job.order
    assert (order.scope.max_hops, order.toe_threads, order.fetch.timeout, order.fetch.max_bytes) == (20, 3, 120, 1024)


def test_more_values_keep_the_comments():
    text = with_more("# mine\nseeds:\n  - a  # first\nscope:\n", "seeds", ["a", "b"])
    assert text.startswith("# mine\nseeds:\n  - a  # first\n  - b\n")
    assert parse_job(with_more(text, "scope.exclude", ["x"]), "job", Path()).order.scope.exclude == ["x"]


PIECES = [*"[]{}:,-?&*!|>'\"#%@ \n\t\\\0", ": ", "\n  ", "&a ", "*a", "<<: ", "!!int ", "!!map ", "!!seq ", "!!str "]
PIECES += [
    "!!bool ",
    "!!float ",
    "%YAML 1.1\n---\n",
    "0x",
    "0o",
    "1e999",
    "._",
    "=",
    '"\\ud800"',
    "seeds",
    "name",
    "论",
]


@settings(max_examples=300)
@given(st.binary() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["", SEEDS, SEEDS + "name: "]))
def test_any_text_is_a_job_or_a_job_error(content, start):
    with contextlib.suppress(JobError):
        job = parse_job(start + content if isinstance(content, str) else start.encode() + content, "job", Path())
        assert check_job(job).seeds


SCHEMA = CrawlOrder.model_json_schema()
KEYS = sorted({key for part in (SCHEMA, *SCHEMA["$defs"].values()) for key in part["properties"]})
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("~/\0(*:. 1论") | st.sampled_from(["warc", "ip"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*KEYS, *["use"] * 30]), inner),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from(sorted(SCHEMA["properties"])), VALUES)
def test_any_setting_is_accepted_or_a_job_error(key, value):
    with contextlib.suppress(JobError):
        assert check_job(parse_job(json.dumps({"seeds": ["a.test"], key: value}), "job", Path())).seeds
