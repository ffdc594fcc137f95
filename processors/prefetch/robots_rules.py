"""Reading and matching robots.txt (RFC 9309)."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toecrawl.engine.web.charset import decode
from toecrawl.engine.web.urls import escape_bytes

MAX_ROBOTS_BYTES = 500 * 1024
# Every wildcard rule may scan the whole target. Where their total length times the target's exceeds this (a full
# file of them, and a target of about 400 characters), the target is refused unread.
MAX_WILDCARD_WORK = 200_000_000
DEFAULT_TOKEN = "toecrawl"

# A product token has no digits, so `bot2/1.0` is `bot`, in a User-Agent and in robots.txt alike.
_TOKEN = re.compile(r"[A-Za-z_-]+|[0-9][A-Za-z0-9_-]*")
_COMPATIBLE = re.compile(r"compatible[;,]\s*", re.IGNORECASE)
_COMMENT = re.compile(r"\([^)]*\)?")
_ROBOT_WORD = re.compile("bot|crawl|spider|archiv", re.IGNORECASE)
_BROWSERS = ("mozilla", "opera", "msie", "konqueror")
_BOM_OR_ITS_START = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_SECONDS = re.compile(rb"([0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)\s*(?:s[a-z]*)?", re.IGNORECASE)
_ESCAPE = re.compile("%([0-9A-Fa-f]{2})")
# These mean something else when escaped. Left out: `*` and `$`, which a rule can name only by escaping them,
# and `'`, which URL parsing escapes in a query.
_RESERVED = b":/?#[]@!&()+,;="


class _Rule(NamedTuple):
    length: int
    allow: bool
    prefix: str
    after_wildcards: tuple[str, ...]
    anchored: bool
    text: str

    def matches_after_prefix(self, target: str) -> bool:
        """Whether the rest of the rule matches. A part's first place leaves the most room, so nothing backtracks."""
        position = len(self.prefix)
        if not self.after_wildcards:
            return not self.anchored or position == len(target)
        for part in self.after_wildcards:
            found = target.find(part, position)
            if found < 0:
                return False
            position = found + len(part)
        return not self.anchored or target.endswith(self.after_wildcards[-1])


_TOO_COSTLY = _Rule(0, False, "", (), False, "too many wildcard rules for so long a URL")


class RobotsRules:
    """What one robots.txt asks of one crawler. `RobotsRules()` allows everything.

    `crawl_delay` is in seconds, uncapped. `sitemaps` are as written, so they may be relative or invalid.
    """

    __slots__ = ("_rules", "_wildcard_length", "crawl_delay", "sitemaps")

    def __init__(
        self, rules: Iterable[_Rule] = (), crawl_delay: float | None = None, sitemaps: Iterable[str] = ()
    ) -> None:
        self._rules = sorted(rules, reverse=True)  # the longest first, and Allow before Disallow
        self._wildcard_length = sum(rule.length for rule in self._rules if rule.after_wildcards)
        self.crawl_delay = crawl_delay
        self.sitemaps = list(sitemaps)

    @property
    def size(self) -> int:
        """About how many bytes of memory the rules take."""
        rules = sum(250 + 3 * len(rule.text) + 90 * len(rule.after_wildcards) for rule in self._rules)
        return rules + sum(60 + len(url) for url in self.sitemaps)

    def allows(self, target: str) -> bool:
        """Whether this path and query may be fetched."""
        rule = self._best_match(target)
        return rule is None or rule.allow

    def deciding_rule(self, target: str) -> str | None:
        """The rule that allows or refuses the target, in printable ASCII: `Disallow: /d`. None if none applies."""
        rule = self._best_match(target)
        return None if rule is None else rule.text

    def _best_match(self, target: str) -> _Rule | None:
        if target == "/robots.txt":
            return None
        if self._wildcard_length * len(target) > MAX_WILDCARD_WORK:
            return _TOO_COSTLY
        target = _comparable(target)
        for rule in self._rules:
            if target.startswith(rule.prefix) and rule.matches_after_prefix(target):
                return rule
        return None


def parse_robots(body: bytes, agent: str, any_part: bool = False) -> RobotsRules:
    """The merged groups that name `agent`, a bare product token; or, if there is none, those for `*`.

    With `any_part`, `agent` is a whole User-Agent, and the first name that is found in it is chosen.
    """
    agent = agent.lower()
    patterns: dict[str, set[tuple[bool, bytes]]] = {}
    delays: dict[str, float] = {}
    sitemaps: dict[str, None] = {}
    group: set[str] = set()
    group_has_rules = False
    for key, value in _directives(body):
        if key in (b"user-agent", b"useragent", b"user agent"):
            if group_has_rules:
                group, group_has_rules = set(), False
            name = _agent_named(value)
            if any_part and name != "*":
                name = value.decode("latin-1").lower()
            if name and (name in (agent, "*") or (any_part and name in agent)):
                group.add(name)
                patterns.setdefault(name, set())
        elif key in (b"allow", b"disallow"):
            group_has_rules = True
            for name in group if value else ():
                patterns[name].add((key == b"allow", value))
        elif key == b"crawl-delay" and (seconds := _SECONDS.fullmatch(value)):
            # It does not end the list of agents, but it is meant only for those above it.
            for name in group:
                delays.setdefault(name, float(seconds[1]))
        elif key == b"sitemap" and value:
            sitemaps[escape_bytes(value)] = None
    chosen = next((name for name in patterns if name != "*"), "*")
    return RobotsRules((_rule(*pattern) for pattern in patterns.get(chosen, ())), delays.get(chosen), sitemaps)


def product_token(user_agent: str) -> str:
    """The name that robots.txt knows this User-Agent by. One that names only a browser is still toecrawl."""
    candidates = [
        user_agent.strip(),
        *_COMPATIBLE.split(user_agent)[1:],
        *filter(_ROBOT_WORD.search, (product.partition("/")[0] for product in _COMMENT.sub(" ", user_agent).split())),
    ]
    tokens = (found[0] for found in map(_TOKEN.match, candidates) if found)
    return next((token for token in tokens if token.lower() not in _BROWSERS), DEFAULT_TOKEN)


def _directives(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each line's lower-case key and its value."""
    text = body[:MAX_ROBOTS_BYTES]
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = decode(text, "utf-16le").encode()
    lines = _BOM_OR_ITS_START.sub(b"", text).splitlines()
    if len(body) > MAX_ROBOTS_BYTES and not text.endswith((b"\r", b"\n")):
        lines.pop()  # half a rule would match more than the whole
    for line in lines:
        line = line.partition(b"#")[0]
        fields = line.split(b":", 1) if b":" in line else line.split()
        if len(fields) == 2:
            yield fields[0].strip().lower(), fields[1].strip()


def _agent_named(value: bytes) -> str | None:
    if value.split()[:1] == [b"*"]:
        return "*"
    token = _TOKEN.match(value.decode("latin-1"))
    return token[0].lower() if token else None


def _rule(allow: bool, pattern: bytes) -> _Rule:
    anchored = pattern.endswith(b"$")
    parts = [_comparable(part) for part in pattern.removesuffix(b"$").decode("latin-1").split("*")]
    # The length is that of the rule in a URL's spelling, however the file spelt it.
    length = int(anchored) + sum(1 if character < "\x80" else 3 for character in "*".join(parts))
    text = f"{'Allow' if allow else 'Disallow'}: {escape_bytes(pattern)}"
    return _Rule(length, allow, parts[0], tuple(parts[1:]), anchored, text)


def _comparable(text: str) -> str:
    """The text with one character for each byte, escaped or not, so that no match starts or ends inside an escape."""
    return _ESCAPE.sub(_unescape, text) if "%" in text else text


def _unescape(escape: re.Match[str]) -> str:
    byte = int(escape[1], 16)
    return chr(0x100 + byte if byte in _RESERVED else byte)
