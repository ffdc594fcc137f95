"""The terms of `keywords`, and their files."""

from fuzz.files import saved
from fuzz.target import as_text, chance, target
from toecrawl.processors.postprocess.keywords.excerpts import page_marks, snippet_of
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.matcher import Matcher
from toecrawl.processors.postprocess.keywords.terms_file import read_terms

_WORDS = ' AND ¦ OR ¦ NOT ¦ NEAR ¦ NEAR/3 ¦(¦)¦（¦|¦"¦“¦/¦\\¦\\b¦[¦]¦{9}¦+¦(?¦發¦ß¦Ａ¦\u200b¦\u0301¦\0'


@target(['(acme OR "a b") NEAR/3 投诉 NOT pie', r"青峰 | Acme (UK) | /qf-\d{3}(a|b)+/"], _WORDS)
def term(data):
    text = as_text(data)
    try:
        parsed = parse_term(text)
    except ValueError:
        return
    assert parsed.name
    for spans in Matcher([parsed]).find(text).values():
        assert all(0 <= start < end <= len(text) for start, end in spans)
        snippet, highlights = snippet_of(text, spans)
        assert highlights
        assert all(0 <= start < end <= len(snippet) for start, end in highlights)
        matched, present = page_marks(text, spans)
        assert matched
        assert matched <= present


@target(
    [
        "# ours\nacme | 青峰 # why\r\n",
        'title\nterm,alias\n"a, b",c;d\n',
        "关键词\t别名\n青峰\t青峰科技\n".encode("gbk"),
    ],
    _WORDS + "¦\n¦\r¦\t¦,¦;¦#¦term¦sep=¦\udcff\udcfe",
)
def terms_file(data):
    with saved(data, chance(data).choice([".txt", ".csv"])) as path:
        try:
            assert read_terms(path)
        except ValueError as error:
            assert str(error).startswith(f"{path}:")
