"""Connects this process to a Ray cluster. The modules that import Ray are imported only after that."""

import logging
import socket
import threading
from concurrent.futures import Future

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.cluster import check_address
from toecrawl.engine.util.server_url import require_extra
from toecrawl.jobs.folder import CrawlFolder

_CONNECT_SECONDS, _JOIN_SECONDS = 5, 60


def join_cluster(address: str) -> None:
    """Connect to a cluster, unless the program has connected to Ray itself. Raises JobError or CrawlError."""
    try:
        check_address(address)
    except ValueError as error:
        raise JobError(f"the address of a Ray cluster {error}") from None
    try:
        require_extra("ray", "ray")
    except ValueError as error:
        raise JobError(str(error)) from None
    try:
        if address != "auto":  # Ray itself would try for minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CrawlError(f"cannot reach the Ray cluster at {address}: {cause}") from None
    joined = Future[None]()
    # In a thread, Ray leaves the handlers of signals alone, and can be given up on.
    threading.Thread(target=_connect, args=(address, joined), daemon=True).start()
    try:
        joined.result(_JOIN_SECONDS)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or f"no answer in {_JOIN_SECONDS} s"
        raise CrawlError(
            f"cannot join the Ray cluster at {address}: {cause}. Run this on a machine where `ray start` has run"
        ) from None


def _connect(address: str, joined: Future[None]) -> None:
    try:
        import ray

        if not ray.is_initialized():
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:
        joined.set_exception(error)
    else:
        joined.set_result(None)


def join_cluster_of(folder: CrawlFolder) -> None:
    from toecrawl.jobs.config.job import load_job  # slow, and `toecrawl extract --as` has no job

    if not (cluster := load_job(folder.job_file).order.cluster):
        raise JobError(f"the crawl in {folder.path} is on a cluster, but {folder.job_file} has no `cluster` any more")
    join_cluster(cluster.ray)
