"""A user's pattern means what it means to `re`, and cannot run for long."""

import hashlib
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import regex

from toecrawl.engine.patterns import user_pattern
from toecrawl.engine.patterns.cost import cheap_length
from toecrawl.engine.patterns.deadline import within
from toecrawl.engine.patterns.syntax import parse
from toecrawl.engine.patterns.translation import translate
from toecrawl.engine.patterns.user_pattern import UserPattern, noting_timeouts
from toecrawl.engine.scope.rules.patterns import Regex

SLOW, SLUG = "/(a|aa)+$", "http://a.test/" + "a" * 80 + "!"
CHARACTERS = r"a b a b / - . \w \W \d \D \s \S [^a] [^b] [ab] [^\W\d] [\s\S] [^\s\S] i K ß İ [a-z] [^A-Z] 论"
OTHERS = r"[[:alpha:]] a{e<=1} \b \B ^ $ \A \Z (?-i:a) (?-i:\1) (?:)"
ATOMS = [*CHARACTERS.split(), *OTHERS.split()]
GROUPS = ["(", "(", "(?:", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:", "(?s:", "(?m:", "(?x:", "(?(1)"]
REPEATS = ["", "", "*", "+", "?", "*?", "+?", "{2}", "{0,2}", "*+", "{1,3}?"]
ALPHABETS = ["ab", "aab/-", "abAB/-1 \n\x1c_²٣\u0301ıİiIKk\u212aſßẞ论:]"]


def random_pattern(chance, depth):
    kind = chance.random()
    if not depth or kind < 0.2:
        return chance.choice(ATOMS)
    if kind < 0.6:
        return random_pattern(chance, depth - 1) + ("|" if kind > 0.5 else "") + random_pattern(chance, depth - 1)
    return f"{chance.choice(GROUPS)}{random_pattern(chance, depth - 1)}){chance.choice(REPEATS)}"


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_translated_pattern_matches_what_re_matches():
    chance, matched = random.Random(14), []
    for _ in range(1500):
        source = chance.choice(["([ab]+)", "(.)?", "()", "(b)??"]) + random_pattern(chance, 3)
        flags = chance.choice([0, 0, re.IGNORECASE, re.ASCII, re.ASCII | re.IGNORECASE])
        try:
            plain = re.compile(source, flags)
        except re.error:
            continue
        translated = regex.compile(translate(parse(source, flags)), regex.VERSION1)
        for _ in range(20):
            text = "".join(chance.choices(chance.choice(ALPHABETS), k=chance.randrange(7)))
            expected = bool(plain.search(text)), bool(plain.fullmatch(text))
            assert (bool(translated.search(text)), bool(translated.fullmatch(text))) == expected, (source, flags, text)
            matched.append(expected[0])
    assert min(matched.count(True), matched.count(False)) > 5000


@pytest.mark.parametrize(
    "source", [r"\.pdf$", r"[?&](sort|order)=", r"^https?://[^/]+/a", "|".join(map(str, range(999)))]
)
def test_a_linear_pattern_is_left_to_re_for_any_text(source):
    assert cheap_length(parse(source, 0), len(source), whole=False) > 1 << 30


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"/(\w+-?)+\.pdf$", "/" + "a" * 60),
        ("(a|aa)+$", "a" * 80 + "!"),
        ("a?" * 40 + "a" * 40 + "$", "a" * 40 + "!"),
        ("(a|a)" * 40 + "b", "a" * 40),
        ("(?=(a*)*b)", "a" * 60),
        ("(?>(a*)*b)", "a" * 60),
        (r"(a*)*\1b", "a" * 60),
        ("(x)?(?(1)y|(a+)+b)", "a" * 60),
        (r"[^a]*/[^a]*/[^a]*/[^a]*/[^a]*/a", "/" * 500),
        (r"(?i)[a-z]*A[a-z]*A[a-z]*A[a-z]*A[a-z]*A\d", "a" * 500),
        ("(((a?){1000}){1000}){1000}b", "a"),
    ],
)
def test_a_pattern_that_would_never_end_does_so_in_any_thread(source, text):
    with ThreadPoolExecutor() as threads:
        assert not threads.submit(UserPattern(source, "setting", "nothing").test, text).result()


def test_the_warning_names_the_pattern_the_setting_and_the_url(caplog):
    pattern = UserPattern(SLOW, "scope.exclude", "it is kept")
    with noting_timeouts() as noted:
        assert [pattern.test(url, url) for url in (SLUG, SLUG[:-1], SLUG + "b")] == [None, True, None]
    warning = f"scope.exclude: the pattern '{SLOW}' ran out of time, so it is kept. Simplify it; see {SLUG}"
    assert list(map(str, noted.values())) == [warning]
    assert (pattern.test(SLUG, SLUG), pattern.test(SLUG, SLUG), caplog.messages) == (None, None, [warning])


def test_many_slow_urls_share_one_deadline_and_other_patterns_keep_theirs(monkeypatch):
    given = []
    monkeypatch.setattr(user_pattern, "_RATIONED_FOR", 600)
    monkeypatch.setattr(UserPattern, "_rationed_until", 0)
    monkeypatch.setattr(
        user_pattern, "within", lambda seconds, search: given.append(seconds) or within(seconds, search)
    )
    slow, other = (UserPattern(source, "setting", "nothing") for source in (SLOW, "/(a|aa)+!"))
    assert [slow.test(SLUG) for _ in range(50)] == [None] * 50
    assert other.test(SLUG)
    assert [seconds > 0.001 for seconds in given] == [True, *[False] * 49, True]


def test_time_that_other_threads_use_does_not_count():
    is_done, block = threading.Event(), bytes(1 << 22)

    def burn():
        while not is_done.is_set():
            hashlib.sha256(block)

    def search(timeout):
        """Like a search that the machine keeps waiting, the first two times."""
        timeouts.append(timeout)
        started = time.process_time()
        while len(timeouts) < 3 and time.process_time() < started + timeout:
            time.sleep(timeout)
        if len(timeouts) < 3:
            raise TimeoutError
        return "found"

    timeouts = []
    with ThreadPoolExecutor() as threads:
        threads.submit(burn)
        try:
            assert within(0.02, search) == "found"
        finally:
            is_done.set()


@pytest.mark.parametrize("decision", ["accept", "reject"])
@pytest.mark.parametrize("negate", [False, True])
def test_a_rule_has_no_opinion_unless_its_other_patterns_settle_it(decision, negate):
    def opinion(*patterns, **more):
        return Regex(decision=decision, negate=negate, patterns=patterns, **more).decide(SLUG + "%20", "L")

    assert opinion(SLOW) is opinion(SLOW, "absent") is opinion(SLOW, "test", all=True) is None
    assert opinion(SLOW, "test") is opinion("test")
    assert opinion(SLOW, "absent", all=True) is opinion("absent")
