import datetime
import hashlib
import itertools
import random
import re
import subprocess
import threading
import time
from urllib.parse import parse_qsl, urlencode

import pytest

from support.crawling import COMMAND, Output, toecrawl, until, write_job
from support.plugins import add_service
from support.site import redirect
from support.walking import ORIGIN, walk
from toecrawl import open_crawl
from toecrawl.processors.postprocess.traps import detector

PATIENCE = 10
SETTINGS = {
    "processors": [{"use": "traps", "patience": PATIENCE}],
    "scope": {"max_hops": 5000},
    "frontier": {"queue_policy": "elfhash", "queues_per_host": 5},
    "limits": {"max_documents": 1500},
}
YEAR = time.gmtime().tm_year
COUNTER = itertools.count()


def page(words, *targets):
    return f"<h1>{words}</h1>" + "".join(f'<a href="{target}">more</a>' for target in targets)


def token(seed=None):
    return hashlib.md5(str(next(COUNTER) if seed is None else seed).encode()).hexdigest()


def word(seed=None):
    return token(seed).translate(str.maketrans("0123456789", "ghijklmnop"))[:7]


def numbers(target):
    return [int(each) for each in re.findall(r"\d+", target)]


def calendar(form, events=()):
    def answer(target):
        year, month = sorted(numbers(target), reverse=True)
        around = [divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1)]
        grid = "".join(f"<td>{day}</td>" for day in range(1, 29 + month % 4))
        title = datetime.date(year, month, 1).strftime("%B %Y")
        what = f"Concert of {word(target)}" if (year, month) in events else "No events"
        return page(f"{title}</h1>{grid}<h1>{what}", *(form.format(y, m + 1) for y, m in around))

    return answer


def days(form):
    def answer(target):
        date = datetime.datetime.strptime(target, form)
        around = [date + datetime.timedelta(step) for step in (-30, -1, 1, 30)]
        return page(date.strftime("Nothing on %d %B %Y"), *(each.strftime(form) for each in around))

    return datetime.date(YEAR, 11, 20).strftime(form), answer


def far(seed):
    return random.Random(seed).randrange(1_000_000)


def shop(target):
    if target.startswith("/item"):
        return page(target)
    chosen = parse_qsl(target.partition("?")[2])
    offers = [(name, value) for name in ("colour", "size", "make", "cut", "sort") for value in ("aa", "bb")]
    items = [f"/item/{n}" for n in range(6) if (n + len(chosen)) % 3]
    mixes = [f"/shop?{urlencode([*chosen, offer])}" for offer in offers if offer[0] not in dict(chosen)]
    return page(f"Filters: {', '.join(value for _, value in chosen)}", *items, *mixes)


def ids_on_every_link(target):
    n = int(dict(parse_qsl(target.partition("?")[2]))["t"])
    return page(f"Thread {n}", *(f"/view?t={other % 15}&k={token()}" for other in (0, 1, 2, n + 1)))


NEWS = {f"/news/{n}": page(f"Story {n}", f"/news/{(n + 1) % 10}") for n in range(10)}
EVENTS = [(YEAR + 1, 3), (YEAR + 2, 8), (YEAR - 2, 5), (YEAR - 9, 1)]
MONTHS = "/cal/{}/{:02}"
TRAPS = {
    "calendar": ("calendar", MONTHS.format(YEAR, 6), calendar(MONTHS), []),
    "calendar in a query": ("calendar", f"/c?month=6&year={YEAR}", calendar("/c?month={1}&year={0}"), []),
    "calendar with events": (
        *("calendar", MONTHS.format(YEAR, 6), calendar(MONTHS, EVENTS)),
        [MONTHS.format(*event) for event in EVENTS],
    ),
    **{form: ("calendar", *days(form), []) for form in ("/events/%Y/%m/%d/", "/e?d=%Y%m%d", "/e?on=%d.%m.%Y")},
    "random numbers": ("changing-ids", "/n/1", lambda t: page("Hi", *(f"/n/{far(t + x)}" for x in "abc")), ["/n/1"]),
    "frames": ("changing-ids", "/f/", lambda t: "".join(f"<iframe src=/f/{token()}></iframe>" for _ in "ab"), ["/f/"]),
    "growing": ("growing-path", "/d/", lambda t: page("Same", "a/", "b/", "c/") + "<img src=/i.png>", ["/d/"]),
    "growing numbers": ("growing-path", "/d/", lambda t: page(f"At {t}", "1/", "2/"), ["/d/"]),
    "ids": ("changing-ids", "/v", lambda t: page("Hi", f"/v?k={token()}", f"/v?k={token()}"), ["/v"]),
    "ids in the path": ("changing-ids", "/s/", lambda t: page(t, f"/s/{token()}/x", f"/s/{token()}/x"), ["/s/"]),
    "short ids": ("changing-ids", "/r/", lambda t: page("Hi", *(f"/r/{token()[:8]}" for _ in range(3))), ["/r/"]),
    "timestamps": ("changing-ids", "/v", lambda t: page(time.time(), f"/v?at={time.time_ns()}"), ["/v"]),
    "mixes": ("parameter-mix", "/shop", shop, ["/shop", "/shop?size=aa", *(f"/item/{n}" for n in range(6))]),
    "one body": (
        *("one-body", "/w/"),
        lambda t: page(f"You asked for {t} at {datetime.datetime.now()}", f"/w/{word()}", f"/w/{word()}"),
        ["/w/"],
    ),
}


def trap_site(serve, entrance, answer):
    routes = {"/": page("Home", "/news/0", entrance), "/i.png": "", "*": lambda request: answer(request.target)}
    return serve(routes | NEWS), ["/", *NEWS]


def retired(output):
    return [line[3] for line in output.log if line[1] == "-4000"]


def reported(output):
    return [line.split() for line in output.report("traps")[1:]]


@pytest.mark.parametrize("name", TRAPS)
async def test_a_trap_is_retired_and_its_pattern_excludes_it(name):
    kind, entrance, answer, inside = TRAPS[name]
    routes, good = NEWS | {"/": page("Home", "/news/0", entrance)}, {"/", *NEWS, *inside}
    found = await walk(lambda target: routes.get(target) or answer(target), patience=PATIENCE)
    assert good <= set(found.fetched) and len(found.fetched) < 700
    assert {reason.split()[0] for reason in found.retired.values()} == {kind}
    patterns = "|".join({reason.split()[1] for reason in found.retired.values()})
    assert not any(re.search(patterns, ORIGIN + target) for target in good)

    excluding = await walk(lambda target: routes.get(target) or answer(target), exclude=patterns, spare=[""])
    assert good <= set(excluding.fetched) and len(excluding.fetched) < 700


NOISE = {
    "a visitor count": lambda: f"You are visitor number {next(COUNTER)}",
    "a count in an element of its own": lambda: f"访问量：<b>{1000 + next(COUNTER):,}</b>",
    "a forum's footer": lambda: f"Processed in 0.{far(token())} second(s), {far(token())} queries, {far(token())} ms",
    "a named token": lambda: f"<script>csrf = '{word()}-{word().upper()}'</script>Request id: {token()[:6]}7",
    "a bare token": lambda: f"{word()}{word().upper()}{far(token())}z",
    "a counter's image": lambda: f"<img src='http://count.test/c.gif?r={far(token())}'>",
}


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("name", ["calendar", "growing", "ids", "one body"])
async def test_what_changes_with_each_visit_hides_no_trap(name, noise):
    _, entrance, answer, _ = TRAPS[name]
    found = await walk(
        lambda target: page("Home", entrance) if target == "/" else f"{answer(target)}<p>{NOISE[noise]()}",
        limit=200,
        patience=PATIENCE,
    )
    assert found.retired


async def test_a_crawl_retires_and_reports(serve, crawl):
    site, good = trap_site(serve, *TRAPS["growing"][1:3])
    output = await crawl(site.url(), **SETTINGS)
    assert output.controller.reason == "" and set(good) <= set(site.pages)
    assert sum(int(trap[0]) for trap in reported(output)) == len(retired(output)) > 0
    assert not {site.url(target) for target in site.pages} & set(retired(output))
    for _, kind, pattern, example in reported(output):
        assert kind == "growing-path" and example in retired(output) and re.search(pattern, example)


async def test_a_trap_is_seen_through_redirects(serve, crawl):
    def answer(target):
        return page("Same", word(), word()) if target.endswith("/") else redirect(target + "/")

    site, good = trap_site(serve, "/d/", answer)
    output = await crawl(site.url(), **SETTINGS | {"limits": {"max_documents": 400}})
    assert output.controller.reason == "" and set(good) <= set(site.pages) and retired(output)


async def test_with_ids_on_every_link_each_page_is_fetched_a_few_times():
    found = await walk(lambda target: ids_on_every_link("?t=0" if target == "/" else target), patience=PATIENCE)
    assert len(found.fetched) < 200
    assert {numbers(target)[0] for target in found.fetched[1:]} == set(range(15))


def chain(name, words, length=120):
    targets = [name(n) for n in range(length)]
    return {target: page(words(n), *targets[n + 1 : n + 2]) for n, target in enumerate(targets)}


def threads(first, later):
    routes = {}
    for t in range(30):
        routes[first.format(t)] = page("x", later.format(t, 2), first.format((t + 1) % 30))
        routes |= {later.format(t, p): page("x", later.format(t, min(p + 1, 4))) for p in range(2, 5)}
    return routes


def day(n):
    return (datetime.date(YEAR - 1, 2, 1) - datetime.timedelta(n)).strftime("/news/%Y/%m/%d")


def gap(words):
    return lambda n: f"About {word(n)}" if n < 25 or n > 110 else words


SERIES = {
    "only links differ": chain("/t/{}".format, lambda n: "x"),
    "only the number differs": chain("/thread-{}-1-1.html".format, "Thread {}".format),
    "numbers like years": chain(lambda n: f"/t/{2030 + n // 12}/{n % 12 + 1}", lambda n: "x"),
    "numbers between letters": chain("/f12t{}p1.html".format, lambda n: "x"),
    "long numbers": chain(lambda n: f"/p/{8_123_456_000 + n}", lambda n: "Deleted"),
    "a run of deleted threads": chain("/topic?t={}".format, gap("Deleted")),
    "numbers with slugs": chain(lambda n: f"/t/{n}-{word(n)}", lambda n: "Login required"),
    "threads and their pages": threads("/f/t/{}", "/f/t/{}/page/{}"),
    "unknown parameters": threads("/f?thema={}&seite=1&s=a", "/f?thema={}&seite={}&s=a"),
    "products by hash": chain(lambda n: f"/p/{token(n)}", "Price {}".format),
    "prices beside a count": chain(lambda n: f"/p/{token(n)}", lambda n: f"Price {n}</h1>Views: {far(n)}"),
    "talks": chain(lambda n: f"/p/{token(n)}", lambda n: f"Session: {word(n)}"),
    "long numbers far apart": chain(lambda n: f"/s/{10**17 + far(n)}", lambda n: f"Post {10**17 + far(n)}"),
    "numbers in no order": chain(lambda n: f"/t/{far(n)}", lambda n: f"Thread {far(n)}"),
    "numbers in no order, shown as paths": chain(lambda n: f"/t/{far(n)}", lambda n: f"/t/{far(n)}"),
    "rising numbers far apart": chain(lambda n: f"/t/{10_000 + 5000 * n}", lambda n: "x"),
    "a number among many parameters": chain("/f?mod=v&nr={}&extra=1&mobile=no&a=1".format, "Thread {}".format),
    "words": chain(lambda n: f"/wiki/{word(n)}", word),
    "an archive with a gap": chain(day, gap("Nothing today")),
    "an archive of numbers": chain(day, lambda n: f"Temperature {n * 7 % 23}"),
    "an archive of pictures": {t: f"{p}<img src={t}.png>" for t, p in chain(day, lambda n: "x", 70).items()},
    "a gallery": {t: f"{p}<img src={t}.png>" for t, p in chain(lambda n: f"/g/{token(n)}", lambda n: "x", 50).items()},
    "locked pages that an index lists": {"/i": page("Index", *(f"/t/{token(n)}" for n in range(80)))}
    | chain(lambda n: f"/t/{token(n)}", lambda n: "Login required", 80),
}


@pytest.mark.parametrize("name", SERIES)
async def test_a_series_is_never_a_trap(name):
    routes = {"/": page("Home", next(iter(SERIES[name]))), **SERIES[name]}
    found = await walk(lambda target: routes.get(target, ""), patience=PATIENCE)
    assert set(routes) <= set(found.fetched) and not found.retired


@pytest.mark.parametrize("setting", [{"enabled": False}, {"patience": PATIENCE, "spare": ["/d/"]}])
async def test_the_job_can_turn_it_off(serve, crawl, setting):
    site, _ = trap_site(serve, *TRAPS["growing"][1:3])
    output = await crawl(site.url(), processors=[{"use": "traps", **setting}], limits={"max_documents": 150})
    assert len(site.pages) == 150 and not retired(output)


async def test_a_trap_outlasts_a_run_but_not_a_pass(serve, opened, tmp_path):
    site, _ = trap_site(serve, *TRAPS["one body"][1:3])
    controller = opened(site.url(), **SETTINGS | {"toe_threads": 1})
    add_service(controller, before_fetch=lambda: controller.statistics.disregarded and controller.stop())
    await controller.run()
    assert controller.statistics.queued
    site.requests.clear()
    await opened(site.url(), **SETTINGS).run()
    output = Output(tmp_path / "out")
    assert len([target for target in site.pages if target.startswith("/w/")]) < PATIENCE
    assert sum(int(trap[0]) for trap in reported(output)) == len(retired(output))

    last = retired(output)[-1]
    site.routes["*"] = "Mended"
    await open_crawl(output.folder, again=True).run()
    assert not reported(output) and site.asked(last.removeprefix(site.url("")))


async def test_a_url_of_a_trap_that_is_now_excluded_is_logged_as_out_of_scope(serve, opened, crawl):
    site, _ = trap_site(serve, *TRAPS["one body"][1:3])
    controller = opened(site.url(), **SETTINGS | {"toe_threads": 1})
    add_service(controller, before_fetch=lambda: controller.statistics.disregarded and controller.stop())
    await controller.run()
    output = await crawl(site.url(), **SETTINGS | {"scope": {"exclude": ["/w/"]}})
    assert len(retired(output)) == controller.statistics.disregarded
    assert "-5000" in [line[1] for line in output.log]


async def test_a_trap_and_its_counts_survive_a_kill(serve, tmp_path):
    _, entrance, answer, _ = TRAPS["one body"]
    site, good = trap_site(serve, entrance, answer)
    site.routes["/"] = page("Home", "/news/0", entrance, "/s/0")
    site.routes |= {f"/s/{n}": page(n, f"/s/{n + 1}") for n in range(7)}
    killed = False

    async def held(request):
        await until(lambda: killed, 90)
        return page("Late", entrance + "again")

    site.routes["/s/7"], output = held, Output(tmp_path / "out")
    job = write_job(tmp_path / "job.yaml", site.url(), **SETTINGS | {"frontier": {}})
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", output.folder], stderr=subprocess.DEVNULL) as process:
        try:
            await until(lambda: site.asked("/s/7"), 90)
        finally:
            process.kill()
    killed, before = True, len(site.pages)
    assert retired(output)
    await open_crawl(output.folder).run()
    assert set(good) <= set(site.pages)
    assert len([target for target in site.pages[before:] if target.startswith("/w/")]) < PATIENCE
    assert sum(int(trap[0]) for trap in reported(output)) == len(retired(output)) == len(set(retired(output)))


def test_the_summary_and_why_tell_of_it(serve, tmp_path):
    site, _ = trap_site(serve, *TRAPS["ids"][1:3])
    result = toecrawl("crawl", write_job(tmp_path / "job.yaml", site.url()), "--dir", tmp_path / "out")
    ((count, _, pattern, example),) = reported(Output(tmp_path / "out"))
    assert f"changing-ids, {count} URLs retired; for scope.exclude: '{pattern}'" in result.stdout
    assert f"part of a trap: changing-ids {pattern}" in toecrawl("why", tmp_path / "out", example).stdout


async def test_a_long_page_is_sampled_off_the_loop(monkeypatch):
    threads = set()
    monkeypatch.setattr(detector, "fingerprint", lambda *_: threads.add(threading.current_thread()) or 1)
    await walk(lambda target: '<a href="/cal/2090-01">x</a><a href="/cal/2090-02">x</a>' + "hits 1 " * 10_000)
    assert threads and threading.current_thread() not in threads
