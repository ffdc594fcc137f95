"""What people write, and the logs that are read back."""

import io
import json
import tempfile
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from fuzz.target import as_text, chance, target
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.units import parse_duration, parse_size
from toecrawl.engine.util import textfile
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.config.cron import CronLine
from toecrawl.jobs.config.seed_files import ScopeLines, file_seeds
from toecrawl.jobs.config.yaml_document import YamlDocument
from toecrawl.jobs.output.log_search import search_log, search_scope_log

_ZONES = [ZoneInfo(name) for name in ("UTC", "America/New_York", "Australia/Lord_Howe")]


@contextmanager
def saved(data, suffix=".txt"):
    with tempfile.NamedTemporaryFile(suffix=suffix) as file:
        file.write(data)
        file.flush()
        yield Path(file.name)


@target(
    [
        "# seeds\nhttp://a.example/x # one\r\nb.example\n+http://(org,example,\n-c.example/d/\n",
        'name,url\n"Tea, green",http://a.example/\n茶,b.example:81\n',
        "名称\t网址\n绿茶\thttp://例子.中国/\n".encode("gbk"),
        "a.example\r\n".encode("utf-16"),
    ],
    'http://¦a.example¦localhost¦[::1]¦1.2.3.4¦:80¦url¦\n¦\r¦\t¦,¦;¦|¦"¦ #¦+¦-¦(¦/¦\ufeff¦\u3000¦茶¦\udcff\udcfe¦\0',
)
def seeds(data):
    choices, problems = chance(data), []
    with saved(data, choices.choice([".txt", ".csv"])) as path, suppress(JobError):
        for seed in file_seeds(path, problems.append, ScopeLines()):
            assert parse_url(seed) == seed
    assert all(problem.line and str(problem).isprintable() for problem in problems)
    text = "x" + as_text(data).replace("\r", "")
    encoded = text.replace("\n", "\r\n").encode(choices.choice(["utf-8-sig", "utf-16", "utf-32"]))
    assert textfile.as_text(io.BytesIO(encoded), "seeds").read() == text


@target(
    [
        "name: a\nseeds: [a.example, 'b', \"c\\n\"]\nscope:\n  max_hops: 0x10 # why\n  exclude:\n    - |\n      d\n",
        "a: &x {b: 1.5e3, c: ~, d: 2030-01-01}\ne:\n  <<: *x\n  f: !!str true\n  g: >-\n    h\n",
    ],
    ": ¦- ¦? ¦\n¦\n  ¦[¦]¦{¦}¦, ¦&x ¦*x¦<<: ¦!!int ¦!!float ¦!!bool ¦!!null ¦!!map ¦!!seq ¦!!str ¦! ¦|¦>¦\"¦'¦\\u"
    "¦\\ud800¦\\U¦---\n¦%YAML 1.1\n¦%TAG ¦.inf¦0o¦0b¦_¦：¦\u2028¦\x85¦\ufeff",
)
def yaml(data):
    text = as_text(data)[:4000]  # the library is slow, and the limits on size have tests of their own
    try:
        document = YamlDocument(text, "job.yaml")
    except JobError as error:
        assert str(error).startswith("job.yaml:")
        str(error).encode()
        return
    json.dumps(document.data)
    assert document.with_scalars({}) == text
    for key in document.data if isinstance(document.data, dict) else ():
        assert 1 <= document.line_of((key,)) <= len(text.splitlines()) + 1


@target(
    ["*/15 2,3 1-7 jan-jun fri-sun", "30 2 29 feb *", "@daily", "1.5 h", "10MiB"],
    "*¦ ¦* ¦,¦-¦/¦0¦7¦31¦59¦mon¦sun¦feb¦december¦@hourly¦.¦ms¦d¦kb¦TiB¦٣¦99999999999",
)
def schedule(data):
    text, choices = as_text(data), chance(data)
    for parse in (parse_duration, parse_size):
        try:
            amount = parse(text)
        except ValueError as error:
            assert str(error).startswith("must be")
        else:
            assert 0 <= amount < 2**62 and parse(amount) == amount
    try:
        line = CronLine(text)
    except ValueError as error:
        assert str(error).startswith(("must be", "the ", "never")) and str(error).isprintable()
        return
    zone, earliest = choices.choice(_ZONES), choices.randrange(1_700_000_000, 2_000_000_000)
    moment = line.next_time(earliest, zone)
    assert moment >= earliest and datetime.fromtimestamp(moment, zone).second == 0
    assert line.next_time(moment, zone) == line.next_time((earliest + moment) / 2, zone) == moment


def _paged(search, path, limit, **filters):
    page = search(path, limit=limit, seconds=60, **filters)
    lines = page.lines
    while page.before is not None:
        page = search(path, limit=limit, seconds=60, before=page.before, **filters)
        lines += page.lines
    return lines


@target(
    [
        "2030-01-02T03:04:05.678Z   200         12 http://a.example/b L http://a.example/ text/html #001 "
        "20300102030405000+9 sha1:A http://a.example/ 2t,a note\n"
        "2030-01-02T03:04:06.000Z    -6          - http://b.example/ - - no-type #002 - - http://b.example/ -\n",
        "max_hops http://a.example/c LLE http://a.example/\n",
    ],
    "\n¦ ¦ - ¦\r¦404¦-9998¦#¦http://a.example/¦text/html¦P¦\u2028¦\0¦İ",
)
def logs(data):
    choices = chance(data)
    limit = choices.randint(1, 3) + len(data) // 50
    with saved(data) as path:
        for search in (search_scope_log, search_log):
            lines = _paged(search, path, len(data) + 1)
            assert _paged(search, path, limit) == lines
            assert all(line.offset == 0 or data[line.offset - 1] == ord("\n") for line in lines)
        status = choices.choice(["", "2xx", "404", "fetched", "errors", "failed", "disregarded"])
        filters = choices.choice([{}, {"host": "a.example"}, {"mime": "text/html"}, {"text": as_text(data[-9:-3])}])
        by_offset = {line.offset: line for line in lines}
        assert all(by_offset[line.offset] == line for line in _paged(search_log, path, limit, status=status, **filters))
