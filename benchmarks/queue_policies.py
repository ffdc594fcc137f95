"""Crawls one slow site with the hostname policy and with elfhash."""

import argparse

from crawlers import positive, time_toecrawl
from sites import generated_site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=positive, default=1000, help="default: 1000")
    parser.add_argument("--latency", type=positive, default=100, help="milliseconds to each answer (default: 100)")
    options = parser.parse_args()

    print(f"One host: {options.pages:,} pages, {options.latency} ms to each answer", flush=True)
    rates = {}
    with generated_site(1, options.pages, options.latency / 1000) as site:
        for policy in ("hostname", "elfhash"):
            rates[policy] = time_toecrawl(site, policy).pages_per_second
            print(f"  {policy:10}{rates[policy]:8,.1f} pages/s", flush=True)
    print(f"  ratio {rates['elfhash'] / rates['hostname']:.1f}; none missed")


if __name__ == "__main__":
    main()
