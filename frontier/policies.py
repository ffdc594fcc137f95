"""Queue-assignment policies: which queue a URL waits in."""

from functools import lru_cache
from typing import ClassVar

from toecrawl.engine.order.plugin import Configurable
from toecrawl.engine.web.urls import host_of, site_of, split_origin, split_url, surt_host


class QueueAssignmentPolicy(Configurable):
    """Assigns each URL to a queue. A queue has one URI in flight and its own delay, so more queues mean more toes.

    The connection cap, Crawl-delay and Retry-After bind the whole host, whatever its queues.
    """

    needs_address: ClassVar[bool] = False
    """Whether the policy is asked again once the host's address is known."""
    within_site: ClassVar[bool] = False
    """Whether a queue never holds URLs of two registered domains, so that it can be stored with its site."""

    queues_per_host: int = 101
    """The job's `frontier.queues_per_host`."""

    def queue_for(self, url: str, address: str | None) -> str:
        """The queue's name. `address` is None unless `needs_address` is set and the host has been looked up."""
        raise NotImplementedError


def hostname_key(url: str) -> str:
    return _key_of_origin(split_url(url)[0])


@lru_cache(4096)
def _key_of_origin(origin: str) -> str:
    scheme, host, port = split_origin(origin)
    port = port or ("443" if scheme == "https" else "")
    return f"{host}#{port}" if port else host


def elf_hash(text: str) -> int:
    """ELFHash over UTF-16 code units, as the Java recipe for Heritrix computes it."""
    value = 0
    for unit in text.encode() if text.isascii() else memoryview(text.encode("utf-16"))[2:].cast("H"):
        value = (value << 4) + unit
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


class HostnamePolicy(QueueAssignmentPolicy):
    """One queue for each host and port: `www.a.org`, `www.a.org#443`."""

    within_site = True

    def queue_for(self, url: str, address: str | None) -> str:
        return hostname_key(url)


class ElfHashPolicy(QueueAssignmentPolicy):
    """`queues_per_host` queues for each host: `www.a.org+17`."""

    within_site = True

    def queue_for(self, url: str, address: str | None) -> str:
        return f"{host_of(url)}+{elf_hash(url) % self.queues_per_host}"


class SurtAuthorityPolicy(QueueAssignmentPolicy):
    """Like hostname, but http and https share a queue: `org,a,www,`."""

    within_site = True

    def queue_for(self, url: str, address: str | None) -> str:
        _, host, port = split_origin(split_url(url)[0])
        return f"{surt_host(host)}#{port}" if port else surt_host(host)


class DomainPolicy(QueueAssignmentPolicy):
    """One queue for a registered domain and all its hosts: `org,a,`."""

    within_site = True

    def queue_for(self, url: str, address: str | None) -> str:
        return surt_host(site_of(host_of(url)))


class IpPolicy(QueueAssignmentPolicy):
    """One queue for all the hosts at an address."""

    needs_address = True

    def queue_for(self, url: str, address: str | None) -> str:
        return address or hostname_key(url)


BUILT_IN = {
    name: f"{__name__}:{policy.__name__}"
    for name, policy in {
        "hostname": HostnamePolicy,
        "elfhash": ElfHashPolicy,
        "surt_authority": SurtAuthorityPolicy,
        "domain": DomainPolicy,
        "ip": IpPolicy,
    }.items()
}
