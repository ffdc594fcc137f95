"""The catalogues are whole and up to date, and the templates mark all their text. `make catalogues` refreshes them."""

import re
import runpy
from html.parser import HTMLParser
from pathlib import Path

import pytest
from jinja2 import Environment, nodes

from toecrawl.engine.translation.language import ENGLISH, LANGUAGES
from toecrawl.webui.language import NAMES

ROOT = Path(__file__).parents[3]
TOOL = runpy.run_path(str(ROOT / "docs/make_catalogues.py"))
CATALOGUES = [(code, domain) for code in LANGUAGES if code != ENGLISH.code for domain in TOOL["DOMAINS"]]
_PLACEHOLDER = re.compile(r"%\(\w+\)s|%%?|\{[^{}]*\}|</?[a-z][^>]*>")
_WORDY = re.compile(r"(?!True|False|None)[A-Z][a-z]|[A-Z]+s? [a-z]|[A-Za-z]+,? [a-z]+ [a-z]")
_OF_EVERY_LANGUAGE = re.compile(
    r"\b(toecrawl|YAML|URL|robots\.txt|jsonl|Parquet|SQLite|Slack|QingFeng|MAIL_PASSWORD|html, image|[0-9]xx)\b"
    r"|\S*example\.org\S*|\[\?&\]sort="
)


def forms(text):
    return [text] if isinstance(text, str) else list(text)


@pytest.mark.parametrize(("code", "domain"), CATALOGUES)
def test_a_catalogue_has_just_the_messages_of_the_source(code, domain):
    catalogue, source = LANGUAGES[code].catalogue(domain), TOOL["messages_in_source"](LANGUAGES[code], domain)
    ours, theirs = ({(each.context, each.id) for each in messages if each.id} for messages in (catalogue, source))
    assert len(theirs) > 50 and ours ^ theirs == set() and not catalogue.obsolete


@pytest.mark.parametrize(("code", "domain"), CATALOGUES)
def test_every_message_is_translated_with_its_placeholders_and_tags(code, domain):
    catalogue = LANGUAGES[code].catalogue(domain)
    messages = [each for each in catalogue if each.id]
    assert "model-made" in catalogue.header_comment
    assert [each.id for each in messages if each.fuzzy or not all(forms(each.string))] == []
    for message in messages:
        for translation in forms(message.string):
            assert sorted(_PLACEHOLDER.findall(translation)) == sorted(_PLACEHOLDER.findall(forms(message.id)[-1]))
            if domain == "console":  # it may stand in an attribute
                assert not set('"<>') & set(_PLACEHOLDER.sub("", translation)), translation


class _ShownText(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        shown = ("title", "alt", "placeholder", "aria-label", "data-label", "data-unit", "data-busy", "data-too-large")
        self.texts += [value for name, value in attributes if name in shown]

    def handle_data(self, data):
        self.texts.append(data)


def _unmarked_strings(node):
    """The strings of expressions that read like a label or a sentence, and go through no gettext function."""
    if isinstance(node, nodes.Const) and _WORDY.match(str(node.value)):
        yield node.value
    name = getattr(node.node, "name", getattr(node.node, "attr", "")) if isinstance(node, nodes.Call) else ""
    if name in ("_", "ngettext", "pgettext"):
        children = node.kwargs
    else:
        children = () if name in ("startswith", "removeprefix") else node.iter_child_nodes()
    for child in children:
        yield from _unmarked_strings(child)


def unmarked_text(source):
    environment = Environment()
    source = re.sub(r"{% (block script_messages|macro described).*?{%-? end(block|macro) %}", "", source, flags=re.S)
    html = "".join(text if kind == "data" else " " for _, kind, text in environment.lex(source))
    texts = _ShownText(re.sub(r"<code>.*?</code>", "", html)).texts
    texts += [text for text in _unmarked_strings(environment.parse(source)) if text not in NAMES["tab"]]
    return [text.strip() for text in texts if re.search("[A-Za-z]{2}", _OF_EVERY_LANGUAGE.sub("", text))]


def test_the_templates_mark_all_their_text():
    sample = '<p title="A tip">Hello {{ note("Not saved.") }} {{ _("Saved.") }}</p>'
    assert unmarked_text(sample) == ["A tip", "Hello", "Not saved."]
    found = {path.name: unmarked_text(path.read_text("utf-8")) for path in (ROOT / "webui/templates").iterdir()}
    assert len(found) > 30 and {name: texts for name, texts in found.items() if texts} == {}


def test_the_scripts_and_styles_hold_no_sentence():
    for path in (ROOT / "webui/static").glob("*.*s"):
        code = re.sub(r"(?m)^\s*//.*|/\*.*|(font|--mono).*", "", path.read_text("utf-8"))
        assert re.findall(r"[\"`][A-Z][a-z]+[ :].*", code) == [], path.name
