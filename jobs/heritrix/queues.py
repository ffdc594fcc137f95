"""The queue policy and the order of the frontier."""

import re

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section, carry
from toecrawl.jobs.heritrix.roles import Role

_POLICIES = {
    "elfhash": "(?i).*ELF_?Hash.*",
    "surt_authority": "SurtAuthorityQueueAssignmentPolicy",
    "hostname": "HostnameQueueAssignmentPolicy",
    "domain": "(AssignmentLevelSurt|TopmostAssignedSurt)QueueAssignmentPolicy",
    "ip": "IPQueueAssignmentPolicy",
}


def carry_queues(job: HeritrixJob, draft: Section) -> None:
    usual = "hostname" if job.version == 1 else "surt_authority"
    policy = policy_bean(job, Role.QUEUE_POLICY, "queueAssignmentPolicy")
    use = next((name for name, classes in _POLICIES.items() if re.fullmatch(classes, policy.kind[:200])), None)
    if policy.kind and not use:
        policy.remark(f"there is no such queue policy here, so {usual} is used")
    source = policy.kind if use else "Heritrix's default"
    frontier = draft["frontier"] = {"queue_policy": Commented(use or usual, source)}
    if use == "elfhash":
        frontier["queues_per_host"] = Commented(101, "the usual class has 100; a prime spreads URLs better")
        advice = "Heritrix has no such cap; raise it if the site agrees"
        draft["politeness"]["max_connections_per_host"] = Commented(6, advice)
    elif (count := policy.number("parallelQueues")) > 1:
        frontier["queue_policy"] = Commented("elfhash", policy.kind)
        carry(draft, "frontier.queues_per_host", count, policy, "parallelQueues")
        carry(draft, "politeness.max_connections_per_host", count, policy, "parallelQueues")
        policy.remark("a host's URLs are spread by a hash of the whole URL", "parallelQueues")
    preparer = job.one(Role.PREPARER)
    if (depth := preparer.number("preferenceDepthHops", default=-1)) == 0:
        carry(draft, "frontier.order", "depth_first", preparer, "preferenceDepthHops")
    elif depth > 0:
        preparer.remark("the crawl is breadth first throughout", "preferenceDepthHops")


def policy_bean(job: HeritrixJob, role: Role, *names: str) -> Bean:
    """The bean of a policy. Version 1 names its class; version 3 gives a bean, or finds the one that stands alone."""
    holder = job.one(Role.FRONTIER if job.version == 1 else Role.PREPARER)
    if job.version == 1 and (named := holder.text(*names)) and (found := holder.peek(*names)):
        policy = job.add(f"{holder.name}.{found.name}", named, found.place)
    else:
        policy = next(holder.beans(*names), None) or job.one(role)
        if not policy.kind and (alone := job.one(role)) is not policy and alone.kind:  # an override has set a property
            alone.properties |= policy.properties
            policy.is_read = True
            policy = alone
    policy.is_read = True
    return policy
