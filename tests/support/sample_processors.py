"""Processors that the command line can load from this file, since it imports nothing of the tests."""

from toecrawl import Processor, ReportLine, Secret

FILE = __file__


class Hosts(Processor):
    """Counts pages by host, and in all. Its name is that of one of the crawl's own reports."""

    report_header = "[#pages] [host]"
    warns_on_reshard = False

    async def process(self, curi):
        for key in (f"host {curi.host}", "all"):
            self.state[key] = self.state.get(key, 0) + 1

    def report_lines(self):
        for key in self.state.keys_under("host "):
            yield ReportLine(f"{self.state[key]} {key[5:]}\n", int(key[9:-5]), summary=key)

    def explain_url(self, url):
        return f"{self.state['all']} pages here"

    def merge_state(self, old_states):
        self.state["all"] = sum(old.get("all", 0) for old in old_states)


class Keyed(Processor):
    class Settings(Processor.Settings):
        keys: list[Secret]

    async def process(self, curi):
        curi.emit("lengths", {"length": len(self.settings.keys[0].reveal())})


class FetchesWhatThePageSays(Processor):
    class Settings(Processor.Settings):
        method: str = "GET"

    async def process(self, curi):
        await self.fetch(curi, curi.text, method=self.settings.method)
