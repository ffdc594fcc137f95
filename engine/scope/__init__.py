"""The scope: which URLs belong to the crawl, by an ordered list of rules and the prefixes of the seeds.

Begin with `scope.py`. It imports `order`, `web`, `util`, `link` and `dropped` of the engine."""
