import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from webencodings.labels import LABELS

from support.data import shared_data
from toecrawl.engine.web.charset import decode, encode_query, sniff_charset
from toecrawl.engine.web.charset_declared import MAX_PRESCAN

CHARSETS = sorted(set(LABELS.values()))
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)

TEXTS = [
    ("gbk", "gbk", "手机论坛欢迎您", "这款手机的电池很耐用，拍照效果也不错，就是价格有点贵。大家觉得值得买吗？"),
    ("big5", "big5", "歡迎光臨手機論壇", "這款手機的電池很耐用，拍照效果也不錯，就是價格有點貴。大家覺得值得買嗎？"),
    (
        "shift_jis",
        "cp932",
        "掲示板へようこそ",
        "この携帯電話は電池が長持ちして、写真もきれいですが、少し値段が高いです。",
    ),
    (
        "euc-jp",
        "euc_jp",
        "掲示板へようこそ",
        "この携帯電話は電池が長持ちして、写真もきれいですが、少し値段が高いです。",
    ),
    (
        "euc-kr",
        "cp949",
        "게시판에 오신 것을 환영합니다",
        "이 휴대폰은 배터리가 오래가고 사진도 잘 나오지만 조금 비쌉니다.",
    ),
    ("windows-1251", "cp1251", "Добро пожаловать", "У этого телефона хорошая батарея и камера, но цена высоковата."),
    ("windows-874", "cp874", "ยินดีต้อนรับทุกท่าน", "โทรศัพท์รุ่นนี้แบตเตอรี่ทนมาก แต่ราคาค่อนข้างแพง"),
    ("windows-1252", "cp1252", "Café crème", "Ce téléphone a une très bonne batterie, mais il coûte déjà 900 €."),
]


def test_html5lib_cases():
    cases = [
        case.split(b"\n#encoding\n")
        for path in sorted(shared_data("html5lib-encoding").glob("*.dat"))
        for case in path.read_bytes().split(b"#data\n")[1:]
    ]
    assert len(cases) == 82
    assert [page for page, label in cases if sniff_charset(page, guess=False) != label.strip().lower().decode()] == []


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        (b"\xef\xbb\xbf<meta charset=big5>", "text/html; charset=gbk", "utf-8"),
        (b"\xff\xfe<\0", "text/html; charset=gbk", "utf-16le"),
        (b"\xfe\xff\0<", "", "utf-16be"),
        (b"<meta charset=big5>", "text/html; charset=GB2312", "gbk"),
        (b"", 'text/html;CHARSET="gb18030"; x=y', "gb18030"),
        (b"", "text/html; charset=utf-16", "utf-16le"),
        (b"", "text/html; charset=none, text/html; charset=latin1", "windows-1252"),
        (b"<meta charset=big5>", "text/html; charset=\udcff", "big5"),
        (b"<meta charset=big5>", "text/html; x-charset=gbk", "big5"),
        (b"<META HTTP-EQUIV=Content-Type CONTENT='text/html; Charset=SJIS'/>", "", "shift_jis"),
        (b"<meta charset=gbk charset=big5>", "", "gbk"),
        (b"<meta charset=x-user-defined>", "", "windows-1252"),
        (b"<!--><meta charset=gbk>", "", "gbk"),
        (b"<!-- <meta charset=gbk> --><script charset=big5></script>", "", "utf-8"),
        (b"<p>x</p>" * 5000 + b"<meta charset=gbk>", "", "gbk"),
        (b" " * 1000 + b"<meta charset=iso-8859-15>", "", "iso-8859-15"),
        (b" " * MAX_PRESCAN + b"<meta charset=gbk>", "", "utf-8"),
        (b"<?xml version='1.0' encoding='GBK'?><html>", "", "gbk"),
        (b"<?xml version='1.0' encoding='GBK'?><meta charset=big5>", "", "big5"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_bom_then_header_then_page(body, content_type, expected):
    assert sniff_charset(body, content_type) == expected


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("css", b'@charset "gb2312"; a{}', "gbk"),
        ("css", b'@charset "utf-16";', "utf-8"),
        ("css", b'a{} @charset "gbk"; /* <meta charset=gbk> */', "windows-1252"),
        ("xml", b'\n<?xml version="1.0" encoding = "Big5"?><a/>', "big5"),
        ("xml", '<?xml version="1.0"?>'.encode("utf-16be"), "utf-16be"),
        ("xml", b'<?xml version="1.0"?><a encoding="gbk"><meta charset="gbk"/>', "windows-1252"),
        ("text", b"<meta charset=gbk>", "windows-1252"),
    ],
)
def test_each_kind_has_its_own_declaration(kind, body, expected):
    assert sniff_charset(body, kind=kind, guess=False) == expected


@pytest.mark.parametrize(("charset", "codec", "title", "paragraph"), TEXTS, ids=[text[0] for text in TEXTS])
def test_undeclared_pages_are_guessed(charset, codec, title, paragraph):
    short = f"<title>{title}</title>".encode(codec)
    long = short + b"<script>" + b"var a = 1;\n" * 20_000 + b"</script>" + f"<p>{paragraph}</p>".encode(codec) * 500
    assert sniff_charset(short) == charset
    assert sniff_charset(long) == charset
    assert sniff_charset(paragraph.encode(codec)[:-1], kind="text") == charset


@pytest.mark.parametrize(
    ("charset", "codec", "title", "paragraph"),
    [*TEXTS[:5], ("utf-8", "utf-8", *TEXTS[0][2:])],
    ids=lambda text: text if text.isascii() else "",
)
def test_a_title_cut_in_mid_character_does_not_spoil_the_guess(charset, codec, title, paragraph):
    page = b"<a>" + title.encode(codec)[:-1] + b"...</a><p>" + paragraph.encode(codec) + b"</p>"
    assert sniff_charset(page) == charset


def test_a_misspelt_meta_is_left_to_the_guess():
    page = b'<meta httpequiv="ContentType" content="text/html; charset=gbk">' + TEXTS[0][3].encode("gbk")
    assert sniff_charset(page) == "gbk"
    assert sniff_charset(page, guess=False) == "windows-1252"


def test_utf8_needs_no_detector():
    program = (
        "import sys; from toecrawl.engine.web.charset import sniff_charset as sniff;"
        r"print(sniff(b''), sniff(b'tea'), sniff(b'\xe8\x8c\xb6\xe8\x8c'), 'chardet' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "utf-8 utf-8 utf-8 False\n"


@pytest.mark.parametrize("unit", [b"<", b"<!--", b"<a ", b'<a b="', b"<meta ", b"<meta a=b", b" ", b"/", b"<?", b"a "])
def test_markup_that_never_closes(unit):
    assert sniff_charset(b"<meta " + unit * (120_000 // len(unit)) + b"charset") == "utf-8"


@pytest.mark.parametrize(
    ("body", "charset", "text"),
    [
        (b"\xe9\x46\x80\x95\x32\x82\x36", "gb2312", "镕€𠀀"),
        (b"\xa3\xa0\xb2\xe8\x80", "gb18030", "\u3000茶€"),
        (b"\xb2<a>\xff\xb2\xe8\x810<", "gbk", "\ufffd<a>\ufffd茶\ufffd0<"),
        (b"\x87\x40\x81\x60\x81<", "shift_jis", "①～\ufffd<"),
        (b"\x85\x88\x92\x83", "shift_jis", "\ufffd茶"),
        (b"\xad\xa1\xfc\xe2\xc3\xe3", "euc-jp", "①髙茶"),
        (b"\x1b$BCc\x1b(I1\x1b(B", "iso-2022-jp", "茶ｱ"),
        (b"\x8c\x63", "euc-kr", "똠"),
        (b"\x9d\xef\xa3\xe1", "big5", "嘅€"),
        (b"\x80\x81\x8d\x8f\x90\x9d\xe9", "latin1", "€\x81\x8d\x8f\x90\x9dé"),
        (b"\x98\xff", "windows-1251", "\x98я"),
        (b"\xaa", "windows-1253", "\ufffd"),
        (b"a\x80", "x-user-defined", "a\uf780"),
        (b"abc", "replacement", "\ufffd"),
        (b"\xef\xbb\xbf\xe8\x8c\xb6", "gbk", "茶"),
        (b"\xff\xfea\0b", "utf-16le", "a\ufffd"),
        (b"\xe8\x8c\xb6\xff", "no-such-charset", "茶\ufffd"),
    ],
)
def test_decode(body, charset, text):
    assert decode(body, charset) == text


@pytest.mark.parametrize(
    ("text", "charset", "query"),
    [
        ("q=茶&x=%20", "gbk", b"q=\xb2\xe8&x=%20"),
        ("q=🍵", "gbk", b"q=%26%23127861%3B"),
        ("€𠀀", "gbk", b"\x80%26%23131072%3B"),
        ("€𠀀", "gb18030", b"\xa2\xe3\x95\x32\x82\x36"),
        ("茶嘅", "big5", b"\xaf\xf9%26%2322021%3B"),
        ("茶é", "euc-jp", b"\xc3\xe3%26%23233%3B"),
        ("１é", "iso-2022-jp", b"\x1b$B%231\x1b(B%26%23233%3B"),
        ("é\x81茶", "windows-1252", b"\xe9\x81%26%2333590%3B"),
        ("\ud800", "windows-1253", b"%26%2365533%3B"),
        ("茶\ud800", "utf-16le", "茶\ufffd".encode()),
        ("茶", "replacement", "茶".encode()),
    ],
)
def test_encode_query(text, charset, query):
    assert encode_query(text, charset) == query


FRAGMENTS = [b"<meta ", b"charset=", b"gbk", b"utf-16", b'"', b">", b"<!--", b"-->", b"\x1b$B", b"\x1b(", b"\xff\xfe"]
bodies = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=8), max_size=12).map(b"".join)


@quick
@given(bodies, st.text(max_size=20), st.sampled_from(["html", "css", "xml", "text"]))
def test_any_bytes_get_a_charset_and_decode_to_well_formed_text(body, content_type, kind):
    assert sniff_charset(body, content_type, kind=kind) in CHARSETS
    for charset in CHARSETS:
        assert len(decode(body, charset).encode().decode()) <= len(body)


@quick
@given(st.text(st.characters(exclude_categories=()), max_size=10))
def test_any_query_encodes_and_keeps_its_separators(text):
    for charset in CHARSETS:
        query = encode_query(f"a={text}&b", charset)
        assert query.startswith(b"a=")
        assert query.endswith(b"&b")
