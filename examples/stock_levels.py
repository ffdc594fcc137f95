import json

from toecrawl import CrawlURI, Processor, ReportLine, Stage


class StockLevels(Processor):
    """Asks a shop's API for the stock of each product page, and reports what is sold out."""

    stage = Stage.EXTRACT
    report_header = "[sold-out-page]"

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 and curi.is_html

    async def process(self, curi: CrawlURI) -> None:
        skus = await self.offload(curi, lambda: curi.dom.xpath("//@data-sku"))
        if not skus:
            return
        query = json.dumps({"sku": skus[0]}).encode()
        headers = {"Content-Type": "application/json"}
        answer = await self.fetch(curi, "/api/stock", method="POST", headers=headers, body=query)
        if answer.status == 200:
            self.state[curi.url] = json.loads(answer.text)["stock"]
        else:
            self.warn("api", f"the stock could not be had: status {answer.status}", curi.url)

    def report_lines(self) -> list[ReportLine]:
        return [ReportLine(url) for url, stock in self.state.items() if not stock]
