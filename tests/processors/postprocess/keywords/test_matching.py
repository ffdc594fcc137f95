import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.processors.postprocess.keywords.excerpts import snippet_of
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.folding import fold, origins
from toecrawl.processors.postprocess.keywords.matcher import MAX_PLACES, Matcher

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def matched(term, text):
    return [text[start:end] for spans in Matcher([parse_term(term)]).find(text).values() for start, end in spans]


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("AT&T", "I left at&t.", ["at&t"]),
        ("C++", "C, C# and c++17", ["c++"]),
        ("Procter and Gamble", "PROCTER  AND\nGAMBLE", ["PROCTER  AND\nGAMBLE"]),
        ('"PROCTER AND GAMBLE"', "gamble, procter", []),
        ("Yahoo!", "Yahoo or Yahoo！", ["Yahoo！"]),
        ("Acme (UK) Ltd", "acme（uk） ltd, Acme (UK) Ltd", ["Acme (UK) Ltd"]),
        ("青峰(中国)有限公司", "是青峰（中國）有限公司的", ["青峰（中國）有限公司"]),
        ('27" screen', "a 27” screen", ["27” screen"]),
        ("/r/phones", "see /r/phones", ["/r/phones"]),
        ("ORACLE NOTES", "oracle notes", ["oracle notes"]),
        ("McDonald's", "McDonald’s", ["McDonald’s"]),
        ("acme", "acmes, macme, acme2, acmé", []),
        ("acme", "用ＡＣＭＥ的, Acme™, ac\u200bme's", ["ＡＣＭＥ", "Acme", "ac\u200bme"]),
        ("Straße", "ﬁne ﬁne STRASSE", ["STRASSE"]),
        ("café", "cafe\u0301 cafe", ["cafe\u0301"]),
        ("мир", "мировой МИР", ["МИР"]),
        ("삼성", "삼성은", ["삼성"]),
        ("ガス", "ｶﾞｽです", ["ｶﾞｽ"]),
        ("发财", "😀a發財b", ["發財"]),
        ("臺灣", "台湾", ["台湾"]),
        ("饼干", "餅乾", ["餅乾"]),
        ("什么", "什麼", ["什麼"]),
        ("华为P30", "華為 p30，华为P300", ["華為 p30"]),
        ("青峰 | QingFeng", "qingfeng即青峯", ["qingfeng", "青峯"]),
        (r"/\bqf-\d+\b/", "买ＱＦ－３０的 xqf-1", ["ＱＦ－３０"]),
        ("/退(貨|款)/ AND acme", "acme退货", ["acme", "退货"]),
        ("/x*/", "abc", []),
        ("apple AND phone", "an apple", []),
        ("apple NOT (pie OR apple juice)", "apple juice", []),
        ("apple AND NOT pie", "apple tart", ["apple"]),
        ("a OR b AND c", "a", ["a"]),
        ("(a | b) AND c", "a", []),
        ("青峰AND（投诉OR“退款”）", "退款吧青峰", ["退款", "青峰"]),
        ("a NEAR/2 b", "b x, y a x y z b", ["b", "a"]),
        ("a NEAR/1 b", "a x y b", []),
        ("a NEAR a", "a", []),
        ("青峰 NEAR/2 手机", "青峰的新手机", ["青峰", "手机"]),
        ("青峰 NEAR/1 手机", "青峰的新手机", []),
    ],
)
def test_what_a_term_matches(term, text, expected):
    assert matched(term, text) == expected


def test_overlapping_terms_are_all_reported_under_their_names():
    matcher = Matcher(map(parse_term, ["Acme Corp | 艾克", "corp", '"A AND B"', "other"]))
    assert list(matcher.find("a and b, ACME CORP")) == ["Acme Corp", "corp", "A AND B"]
    assert list(matcher.find("艾克")) == ["Acme Corp"]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (" ", "empty"),
        ("\u200b", "empty"),
        ("NOT a", "missing before NOT"),
        ("a AND", "missing at the end"),
        ("(a OR b", "never closed"),
        ('"a OR b', "quote is never closed"),
        ("a OR b)", "closes nothing"),
        ('"a" "b"', "is missing before 'b'"),
        ("a NEAR/x b", "needs a number"),
        ("/(/", "not a valid regular expression"),
        ("/((a{999}){999}){999}/", "repeats more than"),
        ("(" * 21 + "a OR b" + ")" * 21, "nested"),
        ("a" * 2001, "2,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_term_is_refused(term, message):
    with pytest.raises(ValueError, match=message):
        parse_term(term)


WORDS = ["ab", "abc", "c++", "青峰", "科技"]
trees = st.recursive(
    st.sampled_from(WORDS), lambda inner: st.tuples(inner, st.sampled_from(["AND", "OR", "NOT"]), inner), max_leaves=8
)


def written(tree, within="OR"):
    """With only the parentheses that precedence needs."""
    if isinstance(tree, str):
        return tree
    left, operator, right = tree
    text = f"{written(left, operator)} {operator} {written(right, 'OR' if operator == 'OR' else 'operand')}"
    return f"({text})" if within == "operand" or (operator == "OR" != within) else text


def holds(tree, words):
    if isinstance(tree, str):
        return tree in words
    left, right = holds(tree[0], words), holds(tree[2], words)
    return {"AND": left and right, "OR": left or right, "NOT": left and not right}[tree[1]]


@seeded
@given(trees, st.lists(st.sampled_from(WORDS)))
def test_an_expression_means_what_its_logic_says(tree, words):
    assert bool(matched(written(tree), ", ".join(words).upper())) == holds(tree, words)


@seeded
@given(st.text() | st.text("a ß\u200b\n發ﬁ¨"))
def test_each_folded_character_knows_its_origin(text):
    folded, places = fold(text), origins(text)
    assert all(char in fold(text[place]) for char, place in zip(folded, places, strict=True))


@seeded
@given(st.integers(0, 200), st.integers(0, 200), st.sampled_from(["字", "word\n"]))
def test_highlights_point_at_the_match(before, after, filler):
    text = f"{filler * before}青峰科技{filler * after}"
    found = Matcher(map(parse_term, ["青峰科技", "峰科"])).find(text)
    snippet, highlights = snippet_of(text, [span for spans in found.values() for span in spans])
    assert [snippet[start:end] for start, end in highlights] == ["青峰科技"]
    assert len(snippet) <= 242


@pytest.mark.parametrize("term", ["a", "/a/", "a OR b", "a AND z"])
def test_the_places_of_a_term_are_limited(term):
    assert matched(term, "a " * 2 * MAX_PLACES + "z") == ["a"] * MAX_PLACES


@pytest.mark.parametrize("first", ["a", "/a/", "(a OR b)"])
def test_hits_beyond_the_limit_still_decide_a_match(first):
    assert matched(f"{first} NEAR/1 z", "a " * 70_000 + "z") == ["a", "a", "z"]


def test_a_phrase_is_found_once_where_a_long_text_is_divided():
    for before in range(65_526, 65_538):
        assert matched("acme corp", "." * before + "acme corp.") == ["acme corp"]
