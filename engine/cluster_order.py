"""The job's `cluster` section."""

from typing import Annotated

from pydantic import Field

from toecrawl.engine.fields import NOT_BOOLEAN, Line, Section
from toecrawl.engine.shard import MAX_SHARDS


class ClusterOrder(Section):
    """A Ray cluster to crawl on."""

    ray: Line
    """Its address, such as `head.example:6379`, or `auto` on one of its machines."""
    shards: Annotated[int, Field(ge=2, le=MAX_SHARDS), NOT_BOOLEAN]
    """How many shards share the crawl's sites. Each takes a core."""
