"""What a job's credentials and secret headers need before it can start."""

import os
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from toecrawl.engine.errors import JobError, Key
from toecrawl.engine.order.credentials import CredentialOrder
from toecrawl.engine.order.order import CrawlOrder, FetchOrder
from toecrawl.engine.order.secrets import REFERENCE, is_secret_header, reveal, secret_value
from toecrawl.engine.run.chain import Chain
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.util.textfile import open_text
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.plugins import NamedPath, PluginLoader
from toecrawl.jobs.config.problems import Problem, ProblemsFound
from toecrawl.processors.fetch.cookies.set_cookie import Cookie
from toecrawl.processors.fetch.http import Http
from toecrawl.processors.fetch.login.cookies_file import read_cookies


def _fetch_sections(order: CrawlOrder) -> Iterator[tuple[Key, FetchOrder]]:
    yield ("fetch",), order.fetch
    yield from ((("overrides", index, "fetch"), each.fetch) for index, each in enumerate(order.overrides))


def _secret_headers(order: CrawlOrder) -> Iterator[tuple[Key, str]]:
    for key, fetch in _fetch_sections(order):
        yield from (
            ((*key, "headers", name), text) for name, text in fetch.headers.items() if is_secret_header(name, text)
        )


def _secret_fields(order: CrawlOrder) -> Iterator[tuple[Key, str | None]]:
    yield from _secret_headers(order)
    yield from (((*key, "proxy"), fetch.proxy) for key, fetch in _fetch_sections(order))
    for index, credential in enumerate(order.credentials):
        yield ("credentials", index, "user"), credential.user
        yield ("credentials", index, "password"), credential.password
        yield from ((("credentials", index, "fields", name), text) for name, text in credential.fields.items())
    for index, alert in enumerate(order.alerts):
        yield from ((("alerts", index, key), getattr(alert, key)) for key in ("url", "secret", "user", "password"))
    for index, processor in enumerate(order.processors):
        if processor.use == "mongodb" and processor.enabled:
            yield ("processors", index, "url"), str((processor.model_extra or {}).get("url"))


def unset_secrets(job: Job) -> Iterator[Problem]:
    for key, text in _secret_fields(job.order):
        for name in REFERENCE.findall(text or ""):
            try:
                secret_value(name)
            except JobError as error:
                yield job.problem(key, str(error))
    for index, alert in enumerate(job.order.alerts):
        try:
            if alert.url:
                alert.check_url(reveal(alert.url))
        except JobError:  # told above
            continue
        except ValueError as error:
            yield job.problem(("alerts", index), str(error))


def _read_cookies(job: Job, credential: CredentialOrder) -> tuple[Path, list[Cookie]]:
    path = job.path(credential.cookies_file or "").absolute()
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        raise JobError(f"{path}: this is not a file")
    with open_text(path) as file:
        return path, read_cookies(file, str(path), credential)


def check_cookie_files(loader: PluginLoader) -> None:
    job, problems = loader.job, []
    for index, credential in enumerate(job.order.credentials):
        if credential.cookies_file is not None:
            key = ("credentials", index, "cookies_file")
            try:
                loader.paths.append(NamedPath(key, _read_cookies(job, credential)[0], is_secret=True))
            except JobError as error:
                problems.append(job.problem(key, str(error)))
    if problems:
        raise ProblemsFound(problems)


def hand_over_cookie_files(job: Job, chain: Chain) -> None:
    for step in chain.steps:
        if isinstance(step.processor, Http):
            step.processor.read_cookies = partial(_read_cookies, job)


def with_logout_rule(scope: Scope, order: CrawlOrder) -> Scope:
    if order.credentials or any(_secret_headers(order)):
        from toecrawl.processors.fetch.login.logout_rule import Logout  # most jobs have no use for it

        Logout.within(scope, order)
    return scope


def login_warnings(job: Job, seeds: Collection[str]) -> Iterator[Problem]:
    hooks = [(index, alert.url) for index, alert in enumerate(job.order.alerts) if alert.use != "email"]
    for key, text in [*_secret_headers(job.order), *((("alerts", index, "url"), url) for index, url in hooks if url)]:
        if not REFERENCE.search(text):
            yield job.problem(key, "this value is stored and shown with the job; if it is a secret, write ${NAME}")
    for index, credential in enumerate(job.order.credentials):
        near = [seed for seed in seeds if credential.covers_host(host_of(seed))]
        if near and not any(map(credential.covers, near)):
            message = f"its scheme or port is not that of {near[0]}, which is fetched without these credentials"
            yield job.problem(("credentials", index, "site"), message)
