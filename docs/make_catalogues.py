"""Brings the gettext catalogues up to date with the source. `make catalogues` runs it.

`console` and `alerts` hold every marked message. `engine` holds chosen messages of code that marks none."""

import ast
from http import HTTPStatus
from itertools import chain
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_file
from babel.messages.pofile import write_po

from toecrawl.engine.translation.language import ENGLISH, LANGUAGES, Language
from toecrawl.webui.language import NAMES

ROOT = Path(__file__).parents[1]
DOMAINS = ("console", "alerts", "engine")
_MARKING = {"console": "webui", "alerts": "processors/postprocess/alerts"}
_PACKAGES = ("engine", "frontier", "processors", "jobs", "webui", "toecrawl/cli")
_KEYWORDS = DEFAULT_KEYWORDS | {"marked": None, "marked_counted": (1, 2), "say": None, "say_counted": (1, 2)}
_METHODS = {".py": "python", ".html": "jinja2.ext:babel_extract"}


def _marked_messages(domain: str) -> Catalog:
    found = Catalog()
    for path in sorted((ROOT / _MARKING[domain]).rglob("*")):
        if method := _METHODS.get(path.suffix):
            for _, message, _, context in extract_from_file(method, path, _KEYWORDS, options={"silent": "false"}):
                found.add(message, locations=[(path.name, None)], context=context)
    for context, names in NAMES.items() if domain == "console" else ():
        for name in names:
            found.add(name, locations=[("language.py", None)], context=context)
    return found


def _strings_in(path: Path) -> list[str]:
    """A module's strings, and the fixed parts of its f-strings, without its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [value for value in constants if isinstance(value, str)]


def _chosen_messages(chosen: Catalog) -> Catalog:
    """Those of the catalogue's messages whose words, between the placeholders, the source still has."""
    paths = [path for package in _PACKAGES for path in (ROOT / package).rglob("*.py")]
    source = "\0".join([*chain.from_iterable(map(_strings_in, paths)), *(status.phrase for status in HTTPStatus)])
    found = Catalog()
    for message in chosen:
        stretches = (text.strip(" .,;:()") for text, *_ in Formatter().parse(message.id))
        if message.id and all(text.removesuffix("s") in source for text in stretches):  # `counted` adds the s
            found.add(message.id)
    return found


def messages_in_source(language: Language, domain: str) -> Catalog:
    return _marked_messages(domain) if domain in _MARKING else _chosen_messages(language.catalogue(domain))


def refresh(language: Language, domain: str) -> None:
    catalogue, found = language.catalogue(domain), messages_in_source(language, domain)
    catalogue.update(found, no_fuzzy_matching=True, update_creation_date=False)
    with language.path(domain).open("wb") as file:
        write_po(file, catalogue, width=0, include_lineno=False)
    untranslated = sum(not message.string or not all(message.string) for message in catalogue if message.id)
    print(f"{language.path(domain)}: {untranslated} to translate, {len(catalogue.obsolete)} obsolete (#~) to remove")


if __name__ == "__main__":
    for each in LANGUAGES.values():
        for name in DOMAINS if each is not ENGLISH else ():
            refresh(each, name)
