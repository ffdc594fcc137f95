"""Brings the gettext catalogues up to date with the source. `make catalogues` runs it.

`console` and `alerts` hold every marked message. `engine` holds chosen messages of code that marks none."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_file
from babel.messages.pofile import write_po

from toecrawl.engine.translation.language import ENGLISH, LANGUAGES, Language
from toecrawl.webui.language import NAMES

ROOT = Path(__file__).parents[1]
DOMAINS = ("console", "alerts", "engine")
_MARKING = {"console": "webui", "alerts": "processors/postprocess/alerts"}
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


def _template_of(text: ast.JoinedStr) -> str:
    """An f-string as a template. A placeholder is named by the last name in its expression, or by its function."""
    template, names = "", []
    for part in text.values:
        if isinstance(part, ast.Constant):
            template += part.value.replace("{", "{{").replace("}", "}}")
            continue
        expression = re.split(r"[(\[]| if | or ", ast.unparse(part.value).lstrip("("))[0]
        name = ["value", *re.findall(r"[a-z][a-z_]*", expression.lower())][-1]
        names.append(name)
        number = names.count(name) if names.count(name) > 1 else ""
        is_number = part.format_spec and re.search(r"[,dfg]'$", ast.unparse(part.format_spec))
        template += f"{{{name}{number}{':,' if is_number else ''}}}"
    return template


def texts_in(node: ast.AST) -> Iterator[str]:
    """The strings in some code as templates, and both forms of each `counted` noun."""
    match node:
        case ast.Expr(ast.Constant()):  # a docstring
            return
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr():
            yield _template_of(node)
        case ast.Call(ast.Name("counted"), [_, ast.Constant(str(noun)), *plural]):
            yield f"{{count}} {noun}"
            yield f"{{count}} {getattr(plural[0], 'value', '') if plural else noun + 's'}"
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from texts_in(child)


def _chosen_messages(chosen: Catalog) -> Catalog:
    """Those of the catalogue's messages that the source still has."""
    found = Catalog()
    for package in ("engine", "frontier", "processors", "jobs", "webui", "toecrawl/cli"):
        for path in sorted((ROOT / package).rglob("*.py")):
            for text in texts_in(ast.parse(path.read_bytes())):
                if text and text in chosen and text not in found:
                    found.add(text, locations=[(str(path.relative_to(ROOT)), None)])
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
