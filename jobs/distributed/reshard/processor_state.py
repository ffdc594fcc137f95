"""Moves the processors' state."""

from collections import Counter

from toecrawl.engine.run.chain import Chain
from toecrawl.engine.storage.state import site_of_state
from toecrawl.engine.storage.store import SHARD, Store, Table
from toecrawl.jobs.distributed.reshard.stores import Heirs


def move_state(store: Store, source: int, chain: Chain, heirs: Heirs) -> Counter[str]:
    """A value goes with the site whose URI last wrote it. What only hooks wrote, and what is shared, goes to all.

    Where values meet, a URI's beats a hook's, and then the predecessor's wins. Returns each processor's lost values.
    """
    shared = {step.name for step in chain.steps if step.processor._shares_state}
    lost = Counter[str]()
    for key, value in store.scan(Table.PROCESSOR_STATE.key()):
        name, site = key[3:].partition(b"\0")[0].decode(), site_of_state(value)
        for heir in heirs if site == SHARD or name in shared else filter(None, [heirs.of(site)]):
            if rival := heir.get(key):
                lost[name] += rival[:-2] != value[:-2]
                is_alike = (site == SHARD) == (site_of_state(rival) == SHARD)
                if not (source == heir.predecessor if is_alike else site != SHARD):
                    continue
            heir.put(key, value)
    return +lost
