"""Functions for workers to import."""

import os
import signal
import time
from pathlib import Path

from toecrawl import Processor
from toecrawl.engine import uri


def where(curi=None):
    return os.getpid()


def read(curi, name):
    return getattr(curi, name)


def xpath(curi, path):
    return curi.dom.xpath(path)


def fail(error):
    raise error


class Awkward(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


def fail_awkwardly():
    raise Awkward("no ", "pickle")


def spin(marker=None):
    if marker:
        Path(marker).write_text(str(os.getpid()))
    return sum(range(10**13))  # one call into C


def wait_for(path, curi=None):
    Path(f"{path}.{os.getpid()}").touch()
    while not Path(path).exists():
        time.sleep(0.01)
    return os.getpid()


def die_if_told(curi, tally):
    """Dies as many times as the page says."""
    with Path(tally, curi.url.rpartition("/")[2] or "index").open("a") as file:
        file.write("x")
        tries = file.tell()
    if tries <= curi.text.count("die"):
        os.kill(os.getpid(), signal.SIGKILL)
    return tries


def pages_kept():
    import gc

    return sorted(each.url for each in gc.get_objects() if type(each) is uri.CrawlURI)


class Fragile(Processor):
    class Settings(Processor.Settings):
        tally: str

    async def process(self, curi):
        tries = await self.offload(curi, die_if_told, curi, self.settings.tally, pure=True, heavy=True)
        curi.emit("tries", {"url": curi.url, "tries": tries})
