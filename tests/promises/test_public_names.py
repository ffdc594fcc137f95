"""What programs may rely on. A line of public_names.txt is never changed or removed, and a new one is for ever.

`python tests/promises/test_public_names.py` prints the lines that the file lacks.
"""

import enum
import inspect
import pkgutil
import re
from pathlib import Path

import typer

import toecrawl
from toecrawl import CrawlOrder, testing
from toecrawl.cli.commands import app
from toecrawl.jobs.config.chain import PROCESSORS
from toecrawl.jobs.config.scope_rules import RULES
from toecrawl.jobs.config.validate import POLICIES, SEEN_FILTERS
from toecrawl.webui.app import make_app

HERE = Path(__file__).parent
PINNED = HERE / "public_names.txt"


def parameters(name, function):
    """Each with its place, if it may be given by place."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            where = f" at {place}" if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) else ""
            yield f"python {name}({each.name}{where}{'' if each.default is each.empty else ', optional'})"


def python_names():
    manual = (HERE.parents[1] / "docs/python.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", manual, re.MULTILINE | re.DOTALL))
    for module in (toecrawl, testing):
        for name in module.__all__:
            public, full_name = getattr(module, name), f"{module.__name__}.{name}"
            yield f"python {full_name}"
            if inspect.isfunction(public):
                yield from parameters(full_name, public)
            elif isinstance(public, enum.EnumType):
                yield from (f"python {full_name}.{member.name} = {member.value}" for member in public)
            else:  # a class's public members are those in the manual, which test_docs.py checks against the code
                cells = " ".join(re.findall(r"^\| (`.*?) \|", sections.get(name, ""), re.MULTILINE))
                for member in re.findall(r"`(?:await |async )?(\w+)[^`]*`", cells):
                    yield f"python {full_name}.{member}"
                    if inspect.isfunction(method := getattr(public, member, None)):
                        yield from parameters(f"{full_name}.{member}", method)


def command_line(command, words):
    yield f"command {words}"
    for parameter in command.params:
        yield from (
            f"command {words} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")
        )
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_line(inner, f"{words} {name}")


def keys(schema, path, definitions, above=()):
    if (reference := schema.get("$ref", "").rpartition("/")[2]) and reference not in above:
        yield from keys(definitions[reference], path, definitions, (*above, reference))
    for name, inner in schema.get("properties", {}).items():
        yield f"key {path}.{name}"
        yield from keys(inner, f"{path}.{name}", definitions, above)
    for value in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"key {path} = {value}"
    inside = [
        schema.get("items"),
        schema.get("additionalProperties"),
        *schema.get("anyOf", ()),
        *schema.get("oneOf", ()),
    ]
    for inner in inside:
        if isinstance(inner, dict):
            yield from keys(inner, path, definitions, above)


def job_keys():
    models = {"job": CrawlOrder}
    for kind in (PROCESSORS, POLICIES, SEEN_FILTERS, RULES):
        yield f"entry-points {kind.entry_point_group}"
        for name, plugin in kind.built_in.items():
            plugin = pkgutil.resolve_name(plugin) if isinstance(plugin, str) else plugin
            models[f"{kind.entry_point_group.partition('.')[2]}.{name}"] = plugin.Settings
    for path, model in models.items():
        schema = model.model_json_schema()
        yield f"key {path}"
        yield from keys(schema, path, schema.get("$defs", {}))


def routes():
    """The console's pages are for people, and may move."""
    for route in make_app(None, "token").router.routes():
        if route.method != "HEAD" and re.match(r"/(api|engine|metrics|feed)", route.resource.canonical):
            yield f"route {route.method} {route.resource.canonical}"


def public_names():
    return {*python_names(), *command_line(typer.main.get_command(app), "toecrawl"), *job_keys(), *routes()}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def test_no_public_name_is_gone_and_none_has_come_unnoticed():
    found = public_names()
    assert sorted(pinned() - found) == [], "programs rely on these"
    assert sorted(found - pinned()) == [], "if these are meant to be kept for ever, add them to public_names.txt"


if __name__ == "__main__":
    print(*sorted(public_names() - pinned()), sep="\n")
