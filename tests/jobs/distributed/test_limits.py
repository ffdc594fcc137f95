from hypothesis import given
from hypothesis import strategies as st

from toecrawl.jobs.distributed.limits import DocumentBudget

SHARD = st.integers(0, 2)


@given(st.integers(1, 30), st.lists(st.tuples(SHARD, st.sets(SHARD), st.integers(0, 20), st.booleans()), max_size=60))
def test_the_shares_never_add_up_to_more_than_the_limit_and_all_of_it_can_be_used(limit, steps):
    budget, shares, used = DocumentBudget(3), [0] * 3, [0] * 3

    def heartbeat(number, with_work, turn, wanted, reply_arrives=True):
        shares[number] = budget.grant(number, limit, with_work, turn)
        if reply_arrives:
            budget.confirmed(number, shares[number], used[number])
        used[number] = max(used[number], min(shares[number], used[number] + wanted))
        assert sum(map(max, shares, used)) <= limit

    for turn, (number, with_work, wanted, reply_arrives) in enumerate(steps):
        heartbeat(number, sorted(with_work), turn, wanted, reply_arrives)
    for tick in range(300):  # all have URLs queued, but only one can fetch
        heartbeat(tick % 3, [0, 1, 2], tick // 12, limit * (tick % 3 == 1))
    assert sum(used) == limit
