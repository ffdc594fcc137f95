"""The CrawlOrder: the pydantic models of a job file. Their docstrings become the job reference and the schema.

Begin with `order.py`. It imports `web.urls`, `shard.partition`, `util`, `errors` and `version` of the engine."""
