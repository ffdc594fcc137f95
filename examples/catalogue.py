import json

from toecrawl import CrawlURI, Hop, Processor

QUERY = "query ($after: String) { products(first: 50, after: $after) { nodes { name url } next } }"


class Catalogue(Processor):
    """Pages through a shop's GraphQL API, records each product and follows the link to its page."""

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.is_seed or (curi.method == "POST" and curi.status == 200)

    async def process(self, curi: CrawlURI) -> None:
        if curi.is_seed:
            self.ask(curi, after=None)
            return
        products = json.loads(curi.text)["data"]["products"]
        for product in products["nodes"]:
            curi.emit("catalogue", {"name": product["name"], "url": curi.resolve(product["url"])})
            curi.add_link(product["url"])
        if products["next"]:
            self.ask(curi, after=products["next"])

    def ask(self, curi: CrawlURI, after: str | None) -> None:
        body = json.dumps({"query": QUERY, "variables": {"after": after}})
        curi.add_link("/graphql", Hop.PAGE, method="POST", headers={"Content-Type": "application/json"}, body=body)
