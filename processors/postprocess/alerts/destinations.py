"""A job's destinations, and which alerts each of them takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.processors.postprocess.alerts.alert import Alert, stable_id


@dataclass(frozen=True)
class Destination:
    name: str
    """Its place in the job and its kind, which gives no secret away."""
    order: AlertOrder

    @property
    def key(self) -> str:
        return stable_id(self.order.use, self.order.url, self.order.to)

    @property
    def is_feed(self) -> bool:
        return self.order.use == "feed"

    def takes(self, alert: Alert) -> bool:
        """Whether it wants the alert. A match that could not be judged passes `min_negativity`, lest it be missed."""
        order = self.order
        if alert.kind == "change":
            return order.changes
        if alert.kind != "match" or (order.matches == "attention" and alert.attention):
            return True
        if order.min_negativity is not None:
            return alert.negativity is None or alert.negativity >= order.min_negativity
        return order.matches == "all"


def destinations_of(orders: Sequence[AlertOrder]) -> list[Destination]:
    """Each address of an email is a destination of its own, so that one that fails stops no other."""
    found = []
    for index, order in enumerate(orders):
        if order.use == "email":
            for address in order.to:
                found.append(
                    Destination(f"alerts[{index}] (email to {address})", order.model_copy(update={"to": [address]}))
                )
        else:
            found.append(Destination(f"alerts[{index}] ({order.use})", order))
    return found
