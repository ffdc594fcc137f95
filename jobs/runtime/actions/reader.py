"""Streams an action file as steps, which are the same whenever it is read, so that a count says how far it is done."""

import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Literal

from toecrawl.engine.errors import JobError
from toecrawl.engine.link import Hop
from toecrawl.engine.order.units import format_size
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.util.textfile import as_text
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.config.added_seeds import read_added, write_added
from toecrawl.jobs.config.gzip_input import MaybeGzipped
from toecrawl.jobs.config.problems import Problem, shown
from toecrawl.jobs.config.seed_files import MAX_LINE, ScopeLines, file_seeds, seed_url

MAX_SEEDS_BYTES = 2_000_000_000
_KEPT_PROBLEMS = 1000
_CHUNK = 1 << 20
How = Literal["queue", "force", "include"]
Steps = Generator[KnownUrl | None, None, None]
"""An action file's steps. None stands for a line that asks for nothing."""
_HOW: dict[str, How] = {"include": "include", "schedule": "queue", "force": "force"}
_TAG = re.compile(r"F[+a-z]")
_HOPS = re.compile(r"(?:(\d{1,9})\+)?([A-Z]*)")
_MAX_HOPS = 1000
_OUR_HOPS = str.maketrans(
    {letter: Hop.LINK for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ" if letter not in list(Hop)} | {"I": Hop.EMBED}
)
"""Heritrix also has I for what it infers, such as a favicon, and S for a submitted form."""


def _hops(text: str) -> str | None:
    """Translate a hop path, or return None. Heritrix writes a long one as a count and then its last 50 hops."""
    if not (found := _HOPS.fullmatch(text)):
        return "" if text == "-" else None
    return (Hop.LINK * min(int(found[1] or 0), _MAX_HOPS) + found[2].translate(_OUR_HOPS))[-_MAX_HOPS:]


def _via(text: str) -> str:
    try:
        return parse_url(text) if text else ""
    except ValueError:
        return ""


def parse_line(line: str, how: How = "queue") -> KnownUrl | None:
    """Parse a line of Heritrix's recovery log, `F+ URL HOPS VIA`, of which all but the URL may be left out.

    Returns None if it names no page: a comment, time stamp or DNS lookup. Raises ValueError for a bad line.
    """
    words = line.strip("\ufeff\x1a").split()
    words = words[: next((index for index, word in enumerate(words) if word.startswith("#")), None)]
    if not words or words[0] in ("T", "E"):
        return None
    tag = words.pop(0) if _TAG.fullmatch(words[0]) else ""
    if not words:
        raise ValueError("there is no URL")
    first, *rest = words
    if first.startswith("dns:"):
        return None
    url, hops = seed_url(first), _hops(rest[0]) if rest else ""
    if hops is not None:
        del rest[:1]
    elif not (tag and ":" in rest[0]):  # Heritrix leaves a seed's hops empty, even if it has a via
        raise ValueError("only hops, such as LLE, and a via may follow the URL; write %20 for a space")
    if hops and hops.endswith(Hop.PREREQUISITE):  # the crawl asks for its own
        return None
    return KnownUrl(url, hops or "", _via(rest[0] if rest else ""), "", how=how)


class ActionFile:
    """Reads an action file, blocking. JobError is raised only before the first step, so a bad file is refused whole."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name, self._packed = path, name, MaybeGzipped(path)
        self.problems: list[str] = []
        self.skipped = 0

    @property
    def damage(self) -> str:
        return self._packed.damage

    def _skip(self, line: int | None, message: str) -> None:
        self.skipped += 1
        if len(self.problems) < _KEPT_PROBLEMS:
            self.problems.append(str(Problem(self._name, line, (), message)))

    def _whole(self, limit: float = float("inf")) -> Iterator[bytes]:
        size = 0
        with self._packed.opened() as file:
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                if size > limit:
                    raise JobError(f"it unpacks to more than {format_size(limit)}")
                yield chunk
        if self.damage:
            raise JobError(self.damage)

    def save_seeds(self, kept: Path, scratch: Path, disk: Disk) -> None:
        """Write its seeds and scope lines to `kept`, unless it has none."""
        with tempfile.NamedTemporaryFile(dir=scratch) as unpacked:
            if self._packed.is_gzip:
                unpacked.writelines(self._whole(MAX_SEEDS_BYTES))
                unpacked.flush()
            source, lines = Path(unpacked.name) if self._packed.is_gzip else self._path, ScopeLines()
            try:
                seeds = file_seeds(source, lambda problem: self._skip(problem.line, problem.message), lines)
                write_added(kept, seeds, lines, disk)
            except JobError as error:
                cause = _without(source, error)
                raise JobError(f"line {cause}" if cause[0].isdigit() else cause) from None

    def seeds(self, kept: Path) -> Steps:
        yield from (KnownUrl(url, "", "", url, how="seed") for url in read_added(kept, ScopeLines()))

    def urls(self, kind: str) -> Steps:
        if kind == "recover":
            # Twice, as Heritrix does: a URL's F+ comes long before its Fs.
            yield from self._steps("include", ("Fs ", "Fi "), lambda line, message: None)
            yield from self._steps("queue", ("F+ ",), self._skip)
        else:
            for _ in self._whole() if self._packed.is_gzip else ():
                yield None
            yield from self._steps(_HOW[kind], (), self._skip)

    def _steps(self, how: How, tags: tuple[str, ...], skip: Callable[[int, str], None]) -> Steps:
        """Yield a step for each line. With `tags` it is a recovery log, and only whole lines with them count."""
        for number, line in self._lines():
            entry = None
            try:
                if len(line) >= MAX_LINE:
                    raise ValueError(f"it is longer than {MAX_LINE:,} characters")
                if tags and not line.endswith("\n"):
                    raise ValueError("the log ends in the middle of this line")
                if not tags or line.startswith(tags):
                    entry = parse_line(line, how)
                elif (line[0] != "F" or line[2:3] != " ") and parse_line(line):
                    raise ValueError("a line of a recover log begins with a tag, such as F+")
            except ValueError as error:
                skip(number, f"skipped {shown(line.strip())}: {error}")
            yield entry

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._packed.opened() as file:
            try:
                text = as_text(file, "")
            except JobError as error:
                raise JobError(_without("", error)) from None
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                yield number, line
                while len(line) >= MAX_LINE and not line.endswith("\n"):
                    line = text.readline(MAX_LINE)


def _without(name: object, error: JobError) -> str:
    return str(error).removeprefix(f"{name}:").lstrip()
