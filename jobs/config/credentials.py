"""Checks a job's credentials and secrets before it starts, and adds the scope rule against logging out."""

from collections.abc import Collection, Iterable, Iterator

from toecrawl.engine.errors import JobError, Key
from toecrawl.engine.order.order import CrawlOrder, FetchOrder
from toecrawl.engine.order.secrets import REFERENCE, is_secret_header, reveal, secret_value
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.kept_secrets import KeptSecrets
from toecrawl.jobs.config.plugins import NamedPath, PluginLoader
from toecrawl.jobs.config.problems import Problem
from toecrawl.processors.fetch.login.cookies_file import load_cookies


def _fetch_sections(order: CrawlOrder) -> Iterator[tuple[Key, FetchOrder]]:
    yield ("fetch",), order.fetch
    yield from ((("overrides", index, "fetch"), each.fetch) for index, each in enumerate(order.overrides))


def _secret_headers(order: CrawlOrder) -> Iterator[tuple[Key, str]]:
    for key, fetch in _fetch_sections(order):
        for name, text in fetch.headers.items():
            if is_secret_header(name, text):
                yield (*key, "headers", name), text


def _secret_fields(order: CrawlOrder) -> Iterator[tuple[Key, str | None]]:
    yield from _secret_headers(order)
    yield from (((*key, "proxy"), fetch.proxy) for key, fetch in _fetch_sections(order))
    for index, credential in enumerate(order.credentials):
        yield ("credentials", index, "user"), credential.user
        yield ("credentials", index, "password"), credential.password
        yield from ((("credentials", index, "fields", name), text) for name, text in credential.fields.items())
    for index, alert in enumerate(order.alerts):
        yield from ((("alerts", index, key), getattr(alert, key)) for key in ("url", "secret", "user", "password"))


def unset_secrets(job: Job, of_plugins: Iterable[tuple[Key, str]]) -> Iterator[Problem]:
    """Yield a problem for each `${NAME}` that is not set, and for each alert URL that is bad once filled.

    A job in a console's folder has that console's secrets, also on the command line."""
    fields = [*_secret_fields(job.order), *of_plugins]
    if any(REFERENCE.search(text or "") for _, text in fields):
        KeptSecrets(job.base.resolve().parent).load()
    for key, text in fields:
        for name in REFERENCE.findall(text or ""):
            try:
                secret_value(name)
            except JobError as error:
                yield job.problem(key, str(error))
    for index, alert in enumerate(job.order.alerts):
        try:
            if alert.url:
                alert.check_url(reveal(alert.url))
        except JobError:  # reported above
            continue
        except ValueError as error:
            yield job.problem(("alerts", index), str(error))


def cookie_file_problems(loader: PluginLoader) -> Iterator[Problem]:
    """Yield a problem for each cookies file that cannot be read, and add the others to the loader's paths."""
    job = loader.job
    for index, credential in enumerate(job.order.credentials):
        if credential.cookies_file is not None:
            key = ("credentials", index, "cookies_file")
            try:
                loader.paths.append(NamedPath(key, load_cookies(job.base, credential)[0], is_secret=True))
            except JobError as error:
                yield job.problem(key, str(error))


def with_logout_rule(scope: Scope, order: CrawlOrder) -> Scope:
    if order.credentials or any(_secret_headers(order)):
        from toecrawl.processors.fetch.login.logout_rule import LogoutRule  # most jobs have no use for it

        LogoutRule.within(scope, order)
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
