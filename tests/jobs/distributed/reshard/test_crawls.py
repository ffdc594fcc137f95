"""Real crawls that change their number of shards on the way."""

import asyncio
from collections import Counter

import msgspec

from support.crawling import Output, loopback_resolver
from support.passes import next_pass
from support.sharded import Web, hosts_of, pages_in
from support.site import links, reply
from toecrawl import open_crawl
from toecrawl.jobs.config.editing import with_values
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.distributed.reshard.reshard import reshard
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import read_snapshot

POST = """<div class="post" id="post{id}"><a class="username" href="/0#{who}">{who}</a>
<span class="date">2024-05-1{n} 09:05</span><div class="content">{text}</div></div>"""
TEXTS = ["My kettle trips the fuse whenever the toaster is on as well.", "Try the kettle on another circuit, then."]


class Forums(Web):
    """Each page is a thread with an ETag. A site gives its cookie only with its first page."""

    def __init__(self, serve):
        super().__init__(serve, pages=8)
        self.without_cookie, self.emptied = [], set()

    def _page(self, request):
        host, number = request.headers["host"].partition(":")[0], int(request.target[1:])
        if f"visitor={host}" not in request.headers.get("cookie", ""):
            self.without_cookie.append(host)
        count = 2 if (host, number) in self.emptied else 3
        headers = {"ETag": f'"{count}"'}
        if self.without_cookie.count(host) == 1:
            headers["Set-Cookie"] = f"visitor={host}; Path=/"
        if request.headers.get("if-none-match") == headers["ETag"]:
            return reply(status=304, headers=headers)
        posts = [
            POST.format(id=100 + 10 * number + n, who=f"user{n}", n=n, text=f"{TEXTS[n % 2]} {host} {number} {n}")
            for n in range(count)
        ]
        anchors = super()._page(request).parts[0].partition(b"\r\n\r\n")[2].decode()
        return reply(f"<title>Kettle {number}</title><div>{''.join(posts)}</div>{anchors}", headers=headers)


async def go_on(folder, max_documents=None, again=False):
    job_file = CrawlFolder(folder).job_file
    job_file.write_text(with_values(job_file.read_text(), {"limits.max_documents": max_documents}))
    controller = open_crawl(folder, again=again, resolver=loopback_resolver)
    await controller.run()
    return Output(folder, controller)


def figures(output):
    totals = msgspec.structs.asdict(output.controller.statistics)
    same = {name: totals[name] for name in totals.keys() - {"commits", "seconds", "ended_after"}}
    return same, [sorted(output.report(name)) for name in ("hosts", "seeds", "mimetype", "responsecode")]


async def test_from_1_to_3_to_2_to_1_in_the_middle_of_two_passes(serve, crawl):
    web = Forums(serve)
    settings = web.settings | {"topic": {"terms": ["kettle"]}, "processors": ["posts"]}
    output = await crawl(web.seed, limits={"max_documents": 9}, **settings)
    folder, before = output.folder, figures(output)

    assert reshard(folder, 3).notes == []
    assert load_job(folder / "job.yaml").order.processes == 3
    assert figures(await go_on(folder, 9)) == before
    await go_on(folder, 22)
    assert len(web.site.pages) == 22
    reshard(folder, 2)
    first_pass = figures(await go_on(folder))
    assert pages_in(output) == (web.urls, web.urls)
    assert len(web.site.pages) == len(web.urls)
    assert len(web.site.asked("/robots.txt")) == len(web.hosts)
    assert Counter(item["change"] for item in output.items("posts")) == {"new": 3 * len(web.urls)}

    reshard(folder, 1)
    assert [path.name for path in folder.glob("state/shard*")] == []
    finished = await go_on(folder)
    assert finished.controller.nothing_to_do
    assert figures(finished) == first_pass
    log_lengths = {f"logs/{path.name}": path.stat().st_size for path in folder.glob("logs/crawl*")}
    assert len(log_lengths) == 4

    web.emptied.add((web.hosts[3], 5))
    await go_on(folder, 20, again=True)
    reshard(folder, 2)
    totals = (await go_on(folder)).controller.statistics
    assert (totals.pass_number, totals.documents, totals.revisits) == (2, 48, 47)
    assert len(web.site.pages) == 2 * len(web.urls)
    assert sorted(web.without_cookie) == sorted(web.hosts)
    assert len(output.items("posts")) == 3 * len(web.urls)
    assert [(item["kind"], item["change"]) for item in output.items("changes")] == [("posts", "gone")]
    archived = {record.headers["WARC-Record-ID"] for record in output.records()}
    assert {record.headers["WARC-Refers-To"] for record in output.records("revisit")} <= archived
    old, new = read_snapshot(CrawlFolder(folder)).details.passes
    assert (old.outcome, old.fetched, new.outcome) == ("complete", first_pass[0]["fetched"], "complete")
    assert new.log_offsets == log_lengths


async def test_quotas_payloads_and_a_seeds_redirect_carry_over(serve, crawl):
    first, second = hosts_of(0)[0], hosts_of(1)[0]
    site = serve({"*": lambda request: reply("the same" * 50)})
    site.routes["/"] = reply(status=302, headers={"Location": site.url("/new/", second)})
    site.routes["/new/"] = links(*range(9))
    site.routes["/late"] = site.routes["*"]
    seed = site.url("/", first)
    settings = {"recrawl": {"deduplicate": "any_url"}, "toe_threads": 1}
    output = await crawl(seed, limits={"max_documents": 4, "max_documents_per_host": 6}, **settings)
    await asyncio.to_thread(reshard, output.folder, 2)
    totals = (await go_on(output.folder)).controller.statistics
    assert site.pages == ["/", "/new/", *(f"/new/{n}" for n in range(5))]
    assert (totals.disregarded, totals.revisits) == (4, 4)

    await next_pass(output.folder, late := site.url("/late", first), processes=2, **settings)
    assert output.record(late, "revisit").headers["WARC-Refers-To-Target-URI"] == site.url("/new/0", second)
