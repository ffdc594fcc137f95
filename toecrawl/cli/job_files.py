"""`toecrawl check`, `init` and `schema`."""

import json
import shlex
import sys
from importlib.resources import files
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.processor import Stage
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.copying import plain, yaml_text
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.config.starters import STARTERS, default_settings, starter_text
from toecrawl.jobs.launch.open_crawl import check_job_file, locate


def _described(name: str, settings: dict[str, object]) -> str:
    return printable(f"{name} {json.dumps(settings, ensure_ascii=False)}" if settings else name)


def print_effective_job(path: Path) -> None:
    """Prints the job with all its defaults, as a job file. The scope rules and the chain are in comments."""
    checked = check_job_file(locate(path, None)[0])
    order, warnings = checked.job.order, checked.warnings
    text = yaml_text(plain(order, defaults=True))
    for key in {"max_hops", "max_embed_hops"} - order.scope.model_fields_set:  # to state these is to narrow the scope
        text = text.replace(f"\n  {key}: ", f"\n  # {key}: ", 1)
    print(text)
    print(f"# User-Agent: {order.user_agent}\n# The scope rules, of which the last with an opinion wins:")
    for rule in checked.scope.rules + checked.scope.added_rules:
        print(f"#   {_described(rule.name, plain(getattr(rule, 'settings', {}), defaults=True))}")
    print("# The chain:")
    for stage in Stage:
        for index, step in enumerate(step for step in checked.chain.steps if step.processor.stage == stage):
            details = plain(step.processor.settings, defaults=True) | ({"when": step.when.pattern} if step.when else {})
            print(f"#   {'' if index else stage.name.lower():12} {_described(step.name, details)}")
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(f"{path} is valid, with {counted(len(checked.seeds), 'seed')}.", file=sys.stderr)


def _starter(use: str | None) -> bytes:
    if use is None:
        return files("toecrawl.jobs").joinpath("starter.yaml").read_bytes()
    to_fill_in = {"seeds": ["https://example.org/"], "keywords.terms": ["Example Company | ExampleCo"]}
    return starter_text(use, to_fill_in | default_settings(use)).encode()


def write_starter(path: Path, use: str | None = None) -> None:
    try:
        with path.open("xb") as file:
            file.write(_starter(use))
    except FileExistsError:
        raise JobError(f"{path} already exists; name another file") from None
    except OSError as error:
        raise JobError(f"cannot write {path}: {error.strerror}") from None
    needed = "seeds and terms" if use == "watch" else "seeds"
    print(f"Wrote {path}. Put your {needed} in it, then run: toecrawl crawl {shlex.quote(str(path))}")
    if use is None:
        print(f"For a job that is made for one use, add --for and one of: {', '.join(STARTERS)}.")


def print_schema() -> None:
    schema = CrawlOrder.model_json_schema()
    for name, definition in schema["properties"].items():
        if "$ref" in definition or definition.get("type") == "array":  # a section may be left empty
            described = {key: definition.pop(key) for key in ("description",) if key in definition}
            schema["properties"][name] = {**described, "anyOf": [definition, {"type": "null"}]}
    schema["anyOf"] = [{"required": ["seeds"]}, {"required": ["seeds_file"]}]
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2))
