"""Heritrix's plain numbers and switches, each with the key that it becomes."""

import math
from dataclasses import dataclass
from typing import Any

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section, carry, size
from toecrawl.jobs.heritrix.roles import Role

_MILLISECONDS, _KB = 0.001, 1024
# Heritrix never retries a 429 or 5xx, and its delay does not double. Here its 30 retries at 900 s would let one broken
# page hold a crawl open for a day, and one 503 slow a host for hours. These add up to about one of its delays.
_MAX_RETRIES, _LONGEST_RETRY_DELAY = 5, 30
_WHY_CUT = "here a 429 or 5xx is tried again too, and the delay doubles"


@dataclass(frozen=True)
class Setting:
    key: str
    role: Role
    name: str
    old_role: Role | None = None
    """The role in version 1, where it differs. `old_name` and `old_default` are likewise."""
    old_name: str = ""
    default: float = 0
    old_default: float | None = None
    unit: float = 1
    unlimited: Any = 0
    """What a limit of 0 or less becomes."""
    most: float = math.inf

    def place(self, version: int) -> tuple[Role, str]:
        return (self.old_role or self.role, self.old_name or self.name) if version == 1 else (self.role, self.name)

    def value(self, number: float) -> Any:
        if number <= 0:
            return self.unlimited
        number = min(number, self.most)
        is_size = any(word in self.key for word in ("bytes", "bandwidth"))
        return size(number * self.unit) if is_size else number * self.unit


_DELAYS, _QUEUES, _HTTP = Role.DISPOSITION, Role.FRONTIER, Role.HTTP
_LIMITER, _CONTROLLER = Role.LIMITER, Role.CONTROLLER
SETTINGS = (
    Setting("toe_threads", _CONTROLLER, "maxToeThreads", default=25, old_default=50, unlimited=1),
    Setting("politeness.delay_factor", _DELAYS, "delayFactor", _QUEUES, default=5, old_default=4),
    Setting("politeness.min_delay", _DELAYS, "minDelayMs", _QUEUES, default=3000, old_default=2000, unit=_MILLISECONDS),
    Setting(
        "politeness.max_delay", _DELAYS, "maxDelayMs", _QUEUES, default=30000, old_default=20000, unit=_MILLISECONDS
    ),
    Setting(
        "politeness.max_crawl_delay",
        _DELAYS,
        "respectCrawlDelayUpToSeconds",
        _QUEUES,
        "respect-crawl-delay-up-to-secs",
        300,
    ),
    Setting("politeness.max_bandwidth", _QUEUES, "total-bandwidth-usage-KB-sec", unit=_KB, unlimited=None),
    Setting(
        "politeness.max_bandwidth_per_host", _DELAYS, "maxPerHostBandwidthUsageKbSec", _QUEUES, unit=_KB, unlimited=None
    ),
    Setting("fetch.timeout", _HTTP, "timeoutSeconds", default=1200, unlimited="365d"),
    Setting("fetch.connect_timeout", _HTTP, "soTimeoutMs", default=20000, unit=_MILLISECONDS, unlimited="365d"),
    Setting("fetch.idle_timeout", _HTTP, "soTimeoutMs", default=20000, unit=_MILLISECONDS, unlimited="365d"),
    Setting("fetch.max_bytes", _HTTP, "maxLengthBytes", unlimited="1000TB"),
    Setting("fetch.max_retries", _QUEUES, "maxRetries", default=30, most=_MAX_RETRIES),
    Setting("fetch.retry_delay", _QUEUES, "retryDelaySeconds", default=900, most=_LONGEST_RETRY_DELAY),
    Setting(
        "limits.max_documents", _LIMITER, "maxDocumentsDownload", _CONTROLLER, "max-document-download", unlimited=None
    ),
    Setting("limits.max_bytes", _LIMITER, "maxBytesDownload", _CONTROLLER, unlimited=None),
    Setting("limits.max_time", _LIMITER, "maxTimeSeconds", _CONTROLLER, "max-time-sec", unlimited=None),
)


def carry_numbers(job: HeritrixJob, draft: Section) -> None:
    for setting in SETTINGS:
        role, name = setting.place(job.version)
        bean = job.one(role)
        default = setting.old_default if job.version == 1 and setting.old_default else setting.default
        _carry(draft, setting, bean, name, bean.number(name, default=default))
    _keep_delays_in_order(job, draft["politeness"])
    if job.having(Role.DISK_MONITOR):
        monitor = job.one(Role.DISK_MONITOR)
        free = max(0, monitor.number("pauseThresholdMiB", default=8192)) * _KB**2
        carry(draft, "limits.min_free_disk", size(free) if free else 0, monitor, "pauseThresholdMiB")


def _keep_delays_in_order(job: HeritrixJob, politeness: Section) -> None:
    """Cuts a min_delay that is above max_delay, since Heritrix would take max_delay and toecrawl min_delay."""
    least, most = politeness.get("min_delay"), politeness.get("max_delay")
    if not (least and most and least.value > most.value):
        return
    if job.having(Role.SHEET_BINDING):  # a site may have a longer one, and then needs the shortest as it is
        job.remarks.append(f"{job.name}: min_delay is above max_delay; here it wins, in Heritrix it did not")
    else:
        politeness["min_delay"] = Commented(most.value, f"{least.comment}; cut to max_delay, as Heritrix did")


def carry_site_numbers(bean: Bean, version: int, site: Section) -> None:
    """Carries over a sheet's numbers for one site. `bean` holds only what the sheet sets."""
    for setting in SETTINGS:
        role, name = setting.place(version)
        is_per_site = setting.key.startswith(("politeness", "fetch")) and setting.key != "politeness.max_bandwidth"
        if is_per_site and role is bean.role and bean.text(name):
            _carry(site, setting, bean, name, bean.number(name), is_for_site=True)


def _carry(draft: Section, setting: Setting, bean: Bean, name: str, number: float, is_for_site: bool = False) -> None:
    value, caveat = setting.value(number), ""
    if number > setting.most:
        caveat = f"cut from {number:g}, as {_WHY_CUT}"
    elif number <= 0 and isinstance(value, str):
        caveat = "no limit"
    if value is not None or is_for_site:  # a site's null lifts the job's limit
        carry(draft, setting.key, value, bean, name, caveat=caveat)
    if number > setting.most and bean.peek(name):
        bean.remark(f"it was cut to {setting.most:g}, as {_WHY_CUT}", name)
