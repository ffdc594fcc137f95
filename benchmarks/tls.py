"""Crawls the same generated hosts over HTTP and over TLS, and compares time and memory.

Each host has a certificate of its own from an intermediate authority, and the crawl trusts the system's ones too.
"""

import argparse
import os
import ssl
from functools import partial
from pathlib import Path
from statistics import median

import trustme
from crawlers import Timing, positive, time_toecrawl
from measuring import scratch_folder
from sites import generated_site


def _server_tls(issuer: trustme.CA, address: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert(address).configure_cert(context)
    return context


def _report(name: str, timings: list[Timing], pages: int) -> float:
    wall = 1000 / median(timing.pages_per_second for timing in timings)
    cpu = 1000 * median(timing.cpu_seconds for timing in timings) / pages
    memory = median(timing.megabytes for timing in timings)
    print(f"{name:5}{wall:6.2f} ms a page, {cpu:.2f} ms of processor time with start-up, {memory:.0f} MB")
    return wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=positive, default=300, help="(default: 300)")
    parser.add_argument("--pages", type=positive, default=10, help="on each host (default: 10)")
    parser.add_argument("--rounds", type=positive, default=3, help="the median is reported (default: 3)")
    options = parser.parse_args()
    root, systems = trustme.CA(), ssl.get_default_verify_paths().cafile
    tls = partial(_server_tls, root.create_child_ca())
    with (
        scratch_folder() as scratch,
        generated_site(options.hosts, options.pages) as plain,
        generated_site(options.hosts, options.pages, tls=tls) as secure,
    ):
        authorities = scratch / "authorities.pem"
        authorities.write_bytes(root.cert_pem.bytes() + (Path(systems).read_bytes() if systems else b""))
        os.environ["SSL_CERT_FILE"] = str(authorities)
        timings: dict[str, list[Timing]] = {"HTTP": [], "TLS": []}
        for _ in range(options.rounds):
            timings["HTTP"].append(time_toecrawl(plain, "hostname"))
            timings["TLS"].append(time_toecrawl(secure, "hostname"))
    plain_cost, secure_cost = (_report(name, each, len(plain.pages)) for name, each in timings.items())
    print(f"Over TLS a page takes {secure_cost / plain_cost:.2f} times as long")


if __name__ == "__main__":
    main()
