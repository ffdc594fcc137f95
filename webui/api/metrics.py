"""The jobs' numbers in Prometheus's text format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from aiohttp import hdrs, web

from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.views import JobState, JobStatus


@dataclass(frozen=True)
class Metric:
    """`read` gives a number, None for no sample, or a number for each value of `label`."""

    name: str
    help: str
    read: Callable[[JobStatus], float | Mapping[Any, float] | None]
    label: str = ""


def _states(job: JobStatus) -> dict[str, int]:
    return {state: int(job.state == state) for state in get_args(JobState)}


METRICS = (
    Metric("state", "1 for the job's state.", _states, "state"),
    Metric("pass", "The number of the present pass.", lambda job: job.totals.pass_number),
    Metric("queued_urls", "URLs that are queued.", lambda job: job.queued),
    Metric("next_run_timestamp_seconds", "When the schedule next fires.", lambda job: job.next_run),
    Metric("fetched_total", "Responses of any status.", lambda job: job.fetched),
    Metric("fetched_bytes_total", "Bytes of the responses' bodies.", lambda job: job.totals.bytes),
    Metric("errors_total", "URLs that got no response or an HTTP error.", lambda job: job.totals.errors),
    Metric("retries_total", "Tries that were put back in their queue.", lambda job: job.totals.retries),
    Metric("finished_total", "Finished URLs.", lambda job: job.totals.statuses, "status"),
    Metric("rejected_total", "Links that scope turned away.", lambda job: job.totals.rejected, "rule"),
    Metric("items_total", "Items that processors emitted.", lambda job: job.totals.items, "item"),
    Metric("processor_errors_total", "Times a processor raised.", lambda job: job.totals.processor_errors, "processor"),
)


async def get_metrics(manager: JobManager) -> web.Response:
    """Get the jobs' numbers, for Prometheus."""
    text = "".join(f"{line}\n" for line in metric_lines(await manager.statuses()))
    return web.Response(body=text.encode(), headers={hdrs.CONTENT_TYPE: "text/plain; version=0.0.4; charset=utf-8"})


def metric_lines(jobs: Sequence[JobStatus]) -> Iterator[str]:
    for metric in METRICS:
        name = f"toecrawl_{metric.name}"
        yield f"# HELP {name} {metric.help}"
        yield f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"
        for job in jobs:
            crawl = _label("crawl", job.name)  # Prometheus keeps the label `job` for itself
            if isinstance(value := metric.read(job), Mapping):
                yield from (f"{name}{{{crawl},{_label(metric.label, key)}}} {each}" for key, each in value.items())
            elif value is not None:
                yield f"{name}{{{crawl}}} {value}"


def _label(name: str, value: object) -> str:
    escaped = str(value).replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
    return f'{name}="{escaped}"'
