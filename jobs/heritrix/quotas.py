"""Quotas and queue budgets, as limits for each host."""

from itertools import product

from toecrawl.jobs.heritrix.beans import HeritrixJob
from toecrawl.jobs.heritrix.draft import Section, carry, size
from toecrawl.jobs.heritrix.queues import policy_bean
from toecrawl.jobs.heritrix.roles import Role

_QUOTAS = {
    "limits.max_documents_per_host": ("FetchResponses", "FetchSuccesses"),
    "limits.max_bytes_per_host": ("AllKb", "SuccessKb"),
}


def carry_quotas(job: HeritrixJob, draft: Section) -> None:
    quotas, frontier = job.one(Role.QUOTAS), job.one(Role.FRONTIER)
    cost = policy_bean(job, Role.COST_POLICY, "costAssignmentPolicy", "cost-policy")
    is_free = cost.kind.startswith("Zero") if cost.kind else job.version == 1
    if cost.kind and not cost.kind.startswith(("Zero", "Unit")):
        cost.remark("every URL costs the same here")
    for key, (exact, near) in _QUOTAS.items():
        given = [(quotas, f"{whose}Max{what}") for whose, what in product(("host", "server", "group"), (exact, near))]
        if exact == "FetchResponses" and not is_free:
            given.append((frontier, "queueTotalBudget"))
        limits = [(number, bean, name) for bean, name in given if (number := bean.number(name)) > 0]
        for _, bean, name in limits:
            if name != f"hostMax{exact}":
                bean.remark(f"{key} stands in for it, and counts every response of a host", name)
        if limits:
            least, bean, name = min(limits, key=lambda each: each[0])
            value = size(least * 1024) if exact == "AllKb" else least
            carry(draft, key, value, bean, name)
