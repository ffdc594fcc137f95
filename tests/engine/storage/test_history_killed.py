import subprocess
import time

from support.crawling import COMMAND, Output, toecrawl, write_job
from support.passes import tagged
from support.site import links


def test_revisits_of_a_killed_pass_name_captures_of_another(serve, tmp_path):
    pages = {f"/{n}": tagged(f"<p>Page {n} <a href=/{n}.txt>text</a>") for n in range(15)}
    site = serve({"/": links(*pages), **pages, "*": tagged("Some text", "text/plain")})
    job, folder = tmp_path / "job.yaml", tmp_path / "out"
    write_job(job, site.url(), politeness={"min_delay": 0.02}, processors=["mirror"])
    for again in [], ["--again"]:
        command, goal = ["crawl", str(job), "--dir", str(folder)], len(site.pages) + 12
        with subprocess.Popen([*COMMAND, *command, *again]) as process:
            while len(site.pages) < goal and process.poll() is None:
                time.sleep(0.005)
            process.kill()
        assert process.returncode == -9 and toecrawl(*command).returncode == 0
    output = Output(folder)
    full = {each.headers["WARC-Record-ID"]: each.headers["WARC-Target-URI"] for each in output.records()}
    revisits = [each.headers for each in output.records("revisit")]
    assert all(full[each["WARC-Refers-To"]] == each["WARC-Target-URI"] for each in revisits)
    assert len(revisits) == len({each["WARC-Target-URI"] for each in revisits}) == 31
    assert sum(each["WARC-Profile"].endswith("not-modified") for each in revisits) == 30
    assert output.items("changes") == []
