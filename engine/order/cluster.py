"""The job's `cluster` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from toecrawl.engine.order.types import NOT_BOOLEAN, Line, Section
from toecrawl.engine.shard.partition import MAX_SHARDS

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")


def check_address(text: str) -> str:
    """Accept only `auto` or HOST:PORT. With other forms, Ray would start a cluster of its own, or use a proxy."""
    if text != "auto" and not ((found := _ADDRESS.fullmatch(text)) and 0 < int(found[1]) < 65536):
        raise ValueError("should be auto, or the head's host and port, as in head.example:6379")
    return text


class ClusterOrder(Section):
    """A Ray cluster to crawl on."""

    ray: Annotated[Line, AfterValidator(check_address)]
    """The cluster's address, such as `head.example:6379`, or `auto`. The crawl is started on one of its machines."""
    shards: Annotated[int, Field(ge=2, le=MAX_SHARDS), NOT_BOOLEAN]
    """How many shards share the crawl's sites. Each can keep a core busy."""
