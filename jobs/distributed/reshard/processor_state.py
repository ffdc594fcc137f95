"""Moves the processors' state."""

import contextlib
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from toecrawl.engine.run.chain import Chain, hook_errors
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.storage.state import CommittedState, Overlay, ProcessorState, site_of_state
from toecrawl.engine.storage.store import SHARD, Store, Table
from toecrawl.jobs.distributed.reshard.stores import Heirs, NewShard, opened
from toecrawl.jobs.folder import CrawlFolder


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


def merge_state(chain: Chain, old: Sequence[CrawlFolder], heir: NewShard) -> None:
    """Let the processors that have the hook correct the state that has been moved to a new shard."""
    for step in chain.with_hook("merge_state"):
        heir.flush()
        step.processor.state = ProcessorState(Overlay(heir.store), step.name)
        token = current_staged.set(staged := Staged())
        try:
            with hook_errors(step, "merge_state"), contextlib.closing(_old_states(old, step.name)) as states:
                step.processor.merge_state(states)
        finally:
            current_staged.reset(token)
        prefix = Table.PROCESSOR_STATE.key()
        heir.put_all({key: value for key, value in staged.rows.items() if key.startswith(prefix)})


def _old_states(old: Sequence[CrawlFolder], processor: str) -> Generator[Mapping[str, Any], None, None]:
    """Each can be read until the next is asked for, since there may be more shards than can be open at once."""
    for folder in old:
        with opened(folder) as store:
            yield CommittedState(Overlay(store), processor)
