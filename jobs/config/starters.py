"""The starters: a commented job for each of the four uses, for `toecrawl init` and the console's forms.

Settings are flat here. They have keys such as `scope.max_hops`, and `keywords.terms` for a processor's."""

import importlib.util
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toecrawl.jobs.config.copying import yaml_text
from toecrawl.processors.fetch.browser.executable import NoBrowser, find_executable

SAFETY_NET = 1000
_WARNING_WORDS = ["complaint", "fraud", "scam", "refund", "lawsuit", "投诉", "骗", "退款", "维权", "起诉"]


@dataclass(frozen=True)
class Starter:
    heading: str
    processors: tuple[str, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    examples: Mapping[str, Any] = field(default_factory=dict)
    """Settings that are shown as comments, unless they are given."""


STARTERS = {
    "archive": Starter(
        "Archives a site as WARC files, in warcs/.",
        (),
        {"politeness.robots": "obey_robots_txt", "limits.max_documents": SAFETY_NET},
        {"schedule": "0 3 * * 1"},
    ),
    # A watch has no limit, since each pass would end at it and miss the same pages.
    "watch": Starter(
        "Watches a site for a name. Each mention goes to items/matches.jsonl, and new ones to the alerts.",
        ("posts", "keywords"),
        {
            "keywords.warning_words": _WARNING_WORDS,
            "recrawl.mode": "adaptive",
            "schedule": "every 1h",
            "alerts": ["feed"],
        },
        {"keywords.tone": True},
    ),
    "products": Starter(
        "Collects a shop's products in items/products.jsonl, with no template.",
        ("product",),
        {"product.fetch_images": True, "limits.max_documents": SAFETY_NET},
        {"schedule": "0 3 * * *"},
    ),
    "corpus": Starter(
        "Builds a corpus for `toecrawl search`: each page's text and Markdown, in items/articles.jsonl.",
        ("article",),
        {"limits.max_documents": SAFETY_NET},
        {"schedule": "0 3 * * 1"},
    ),
}
_EXAMPLES = {"contact": "you@example.org", "scope.prefixes": ["https://example.org/"], "browser.mode": "auto"}
# In the order of the file. A key that is not here comes last in its section, without a comment.
_COMMENTS = {
    "seeds": "Where the crawl begins. Without `scope.prefixes`, it stays within each seed's folder.",
    "seeds_file": "More seeds, one to a line.",
    "contact": "Where site owners can reach you. It goes into the User-Agent.",
    "toe_threads": "How many URLs are worked on at once.",
    "scope.skip_utility_pages": "Whether to leave out edit forms, diffs, sort orders and the like.",
    "scope.prefixes": "Follow only the links that begin with one of these. A seed that you add may need one too.",
    "scope.exclude": "Regular expressions for URLs to leave out.",
    "scope.max_hops": "How many links away from a seed a page may be.",
    "browser.mode": "`auto` renders the pages that scripts build, with Chromium. Or `always`; by default `never`.",
    "politeness.robots": "`obey_robots_txt` obeys that file, but follows the links of pages that say nofollow.",
    "politeness.min_delay": "The shortest wait between two fetches of a queue.",
    "limits.max_documents": "A safety net for the first try: raise it and start again to go on.",
    "processors": "",
    "posts": "Splits a page into its posts, each with its author and date.",
    "keywords": "Searches the posts, and the main text of other pages.",
    "keywords.terms": "What to find. `A | B` are aliases. AND, OR, NOT, NEAR/5 and /regex/ work too.",
    "keywords.warning_words": "A match that also has one of these is marked for attention.",
    "keywords.tone": "Scores how negative each match is. The first run downloads a model of 480 MB.",
    "product": "Reads the name, price, stock and specifications from each page that sells one product.",
    "product.fetch_images": "Archives its photos too.",
    "article": "Takes each page's main text, without its menus.",
    "article.when": "Only of the pages whose URL has this regular expression.",
    "mirror": "Also saves plain files, in mirror/.",
    "recrawl.mode": "`adaptive` asks again for what has probably changed, and `full` for everything.",
    "schedule": "When `toecrawl serve` begins a new pass: an interval, or a cron line.",
    "alerts": "Who hears of new matches and of trouble. `feed` is an Atom feed in the console. Others are such as\n"
    "{use: slack, url: '${SLACK_URL}'}, where ${NAME} is an environment variable or one of the console's secrets.",
}
_PROCESSORS = ("posts", "keywords", "product", "article", "mirror")


def has_browser() -> bool:
    try:
        find_executable(None, Path())
    except NoBrowser:
        return False
    return True


def has_tone() -> bool:
    return importlib.util.find_spec("sentence_transformers") is not None


def default_settings(use: str) -> dict[str, Any]:
    """What a new job for this use begins with, given what is installed."""
    settings = {"scope.skip_utility_pages": True, **STARTERS[use].settings}
    if has_browser():
        settings["browser.mode"] = "auto"
    return settings


def _comment(key: str) -> str:
    return "".join(f"# {line}\n" for line in _COMMENTS.get(key, "").splitlines())


def _entries(section: str, settings: Mapping[str, Any], examples: Mapping[str, Any]) -> str:
    """The lines of a section or a processor, or of a key that stands alone."""
    text = ""
    for key in dict.fromkeys([*_COMMENTS, *settings]):
        if key.partition(".")[0] == section:
            name = key.rpartition(".")[2]
            if key in settings:
                text += _comment(key) + yaml_text({name: settings[key]})
            elif key in examples:
                text += _comment(key) + textwrap.indent(yaml_text({name: examples[key]}), "# ")
    return text


def _processor(name: str, settings: Mapping[str, Any], examples: Mapping[str, Any]) -> str:
    own = textwrap.indent(_entries(name, settings, examples), "  ")
    return _comment(name) + (f"- use: {name}\n{own}" if own else f"- {name}\n")


def starter_text(use: str, settings: Mapping[str, Any]) -> str:
    """The job file for a use, with just these settings. `mirror: True` among them adds that processor."""
    starter, settings = STARTERS[use], dict(settings)
    processors = [*starter.processors, *(["mirror"] if settings.pop("mirror", False) else [])]
    blocks = [f"# {starter.heading}\n"]
    for section in dict.fromkeys(key.partition(".")[0] for key in [*_COMMENTS, *settings]):
        if section == "processors":
            lines = "".join(_processor(name, settings, starter.examples) for name in processors)
        elif section not in _PROCESSORS:
            lines = _entries(section, settings, {**_EXAMPLES, **starter.examples})
        else:
            continue
        stands_alone = section != "processors" and section in _COMMENTS
        if lines:
            blocks.append(lines if stands_alone else f"{section}:\n{textwrap.indent(lines, '  ')}")
    return "\n".join(blocks)
