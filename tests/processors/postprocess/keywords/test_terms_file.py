import pytest

from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.terms_file import read_terms

EXPECTED = [parse_term("青峰科技 | QingFeng | 青峰"), parse_term("C#"), parse_term("Acme, Inc.")]
FILES = [
    ("a.txt", "# 公司\n\n青峰科技 | QingFeng | 青峰  # ours\n  C#\nAcme, Inc."),
    ("a.txt", "关键词：\n青峰科技\tQingFeng\t青峰\nC#\nAcme, Inc.\n"),
    ("a.csv", '青峰科技,QingFeng,青峰\nC#,,\n,,\n"Acme, Inc.",,\n'),
    ("a.csv", '```csv\n青峰科技,QingFeng,青峰\nC#\n"Acme, Inc."\n```\n'),
    ("a.csv", "term;alias;price, net\n青峰科技;QingFeng、青峰;1,5\nC#;;2,5\nAcme, Inc.;;3,5\n"),
    ("a.CSV", "sep=;\nOur list;;\n\nNo.;Term;Alias 1;Alias 2\n1;青峰科技;QingFeng;青峰\n2;C#\n3;Acme, Inc.\n"),
    ("a.csv", '监测名单,,\n公司名称,别名,备注\n青峰科技,QingFeng、青峰,"两行\n备注"\n# no\nC#,,\n"Acme, Inc.",,\n'),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(("name", "text"), FILES)
def test_a_file_as_people_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_terms(tmp_path / name) == EXPECTED


def test_a_term_that_could_be_a_heading_drops_nothing(tmp_path):
    (tmp_path / "a.txt").write_text("acme\nbrand\nzenith\n")
    assert [term.name for term in read_terms(tmp_path / "a.txt")] == ["acme", "brand", "zenith"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"a\n\n# b\nc AND\n", "a.txt:4: a phrase is missing"),
        ("a.csv", b'a\n"b\nc\n', "a.csv:2: this is not valid CSV"),
        ("a.csv", b"term\nAcme, Inc.\n", "a.csv:2: this row has more cells"),
        ("a.txt", b"\xef\xbb\xbfa\nb\xff\n", "a.txt:2: this line cannot be read"),
        ("a.txt", b"# nothing\n", "a.txt: there are no terms"),
        ("a.xlsx", b"PK\x03\x04", "a.xlsx: this is a spreadsheet"),
    ],
)
def test_an_error_names_the_file_and_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_terms(tmp_path / name)
