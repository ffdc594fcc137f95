"""Keeps a page from steering the crawler into the machine or the network that it runs in."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from toecrawl.engine.api import CrawlContext, Status
from toecrawl.processors.fetch.failure import FetchFailed

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# What `is_global` says of these depends on the release of Python.
_SPECIAL = [ip_network(network) for network in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")]
_ENDS_IN_A_NUMBER = re.compile(r"(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)$")


def _destination(text: str) -> IPv4Address | IPv6Address:
    """The address that the text leads to: for an IPv6 address that stands for an IPv4 address, the latter."""
    address = ip_address(text)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


@lru_cache(4096)
def is_public(text: str) -> bool:
    """Whether this is the address of one machine on the open internet."""
    try:
        address = _destination(text)
    except ValueError:
        return False
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


class AllowList:
    """`fetch.allow_private`: hosts with their subdomains, addresses and networks."""

    def __init__(self, entries: Collection[str]) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        hosts = []
        for entry in entries:
            try:
                self._networks.append(ip_network(entry.strip("[]")))
            except ValueError:
                hosts.append("." + entry.rstrip("."))
        self._endings = tuple(hosts)

    def has_host(self, host: str) -> bool:
        return ("." + host.rstrip(".")).endswith(self._endings)

    def has_address(self, text: str) -> bool:
        try:
            address = ip_address(text)
        except ValueError:
            return False
        # Not NAT64 or 6to4: those lead to the private network of some gateway, which is not the one that was listed.
        mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
        return any(form in network for form in (address, mapped) if form for network in self._networks)


def _refusal(what: str) -> FetchFailed:
    return FetchFailed(Status.PRIVATE_ADDRESS, f"{what} is not in fetch.allow_private", retry=False)


class AddressGuard:
    """Permits public and listed addresses, and the seeds' hosts, which are read each time since they can change."""

    def __init__(self, crawl: CrawlContext) -> None:
        self._scope, self._listed = crawl.scope, AllowList(crawl.order.fetch.allow_private)

    def _trusts(self, host: str) -> bool:
        return host in self._scope.seed_hosts or self._listed.has_host(host)

    def _allows(self, address: str) -> bool:
        return is_public(address) or self._listed.has_address(address)

    def permitted(self, host: str, addresses: Sequence[str]) -> Sequence[str]:
        """The host's addresses that may be connected to. Raises FetchFailed if there is none."""
        if self._trusts(host):
            return addresses
        if allowed := [address for address in addresses if self._allows(address)]:
            return allowed
        raise _refusal(addresses[0])

    def check_for_proxy(self, host: str, addresses: Sequence[str]) -> None:
        """Raise FetchFailed unless every address is permitted, since the proxy chooses. The list may be empty."""
        name = host.rstrip(".")  # as some proxies read it
        if not addresses and ("." + name).endswith(".localhost"):
            addresses = ["127.0.0.1"]
        elif not addresses and _ENDS_IN_A_NUMBER.search(name):
            addresses = [name]
        for address in addresses:
            self.permitted(host, [address])
