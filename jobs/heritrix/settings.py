"""Heritrix's plain numbers and switches, each with the key that it becomes."""

from dataclasses import dataclass
from typing import Any

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Noted, Section, objection, size
from toecrawl.jobs.heritrix.roles import Role

_MILLISECONDS, _KB = 0.001, 1024
_MOST_RETRIES = 100


@dataclass(frozen=True)
class Setting:
    key: str
    role: Role
    name: str
    old_role: Role | None = None
    """In version 1, where it differs. So too the name and the default."""
    old_name: str = ""
    default: float = 0
    old_default: float | None = None
    unit: float = 1
    unlimited: Any = 0
    """What a limit of 0 or less becomes."""

    def place(self, version: int) -> tuple[Role, str]:
        return (self.old_role or self.role, self.old_name or self.name) if version == 1 else (self.role, self.name)

    def value(self, number: float) -> Any:
        if number <= 0:
            return self.unlimited
        if self.key == "fetch.max_retries":
            return min(number, _MOST_RETRIES)
        is_size = any(word in self.key for word in ("bytes", "bandwidth"))
        return size(number * self.unit) if is_size else number * self.unit


_PAUSE, _QUEUES, _HTTP = Role.DISPOSITION, Role.FRONTIER, Role.HTTP
_LIMITER, _CONTROLLER = Role.LIMITER, Role.CONTROLLER
SETTINGS = (
    Setting("toe_threads", _CONTROLLER, "maxToeThreads", default=25, old_default=50, unlimited=1),
    Setting("politeness.delay_factor", _PAUSE, "delayFactor", _QUEUES, default=5, old_default=4),
    Setting("politeness.min_delay", _PAUSE, "minDelayMs", _QUEUES, default=3000, old_default=2000, unit=_MILLISECONDS),
    Setting(
        "politeness.max_delay", _PAUSE, "maxDelayMs", _QUEUES, default=30000, old_default=20000, unit=_MILLISECONDS
    ),
    Setting(
        "politeness.max_crawl_delay",
        _PAUSE,
        "respectCrawlDelayUpToSeconds",
        _QUEUES,
        "respect-crawl-delay-up-to-secs",
        300,
    ),
    Setting("politeness.max_bandwidth", _QUEUES, "total-bandwidth-usage-KB-sec", unit=_KB, unlimited=None),
    Setting(
        "politeness.max_bandwidth_per_host", _PAUSE, "maxPerHostBandwidthUsageKbSec", _QUEUES, unit=_KB, unlimited=None
    ),
    Setting("fetch.timeout", _HTTP, "timeoutSeconds", default=1200, unlimited="365d"),
    Setting("fetch.connect_timeout", _HTTP, "soTimeoutMs", default=20000, unit=_MILLISECONDS, unlimited="365d"),
    Setting("fetch.idle_timeout", _HTTP, "soTimeoutMs", default=20000, unit=_MILLISECONDS, unlimited="365d"),
    Setting("fetch.max_bytes", _HTTP, "maxLengthBytes", unlimited="1000TB"),
    Setting("fetch.max_retries", _QUEUES, "maxRetries", default=30),
    Setting("fetch.retry_delay", _QUEUES, "retryDelaySeconds", default=900),
    Setting(
        "limits.max_documents", _LIMITER, "maxDocumentsDownload", _CONTROLLER, "max-document-download", unlimited=None
    ),
    Setting("limits.max_bytes", _LIMITER, "maxBytesDownload", _CONTROLLER, unlimited=None),
    Setting("limits.max_time", _LIMITER, "maxTimeSeconds", _CONTROLLER, "max-time-sec", unlimited=None),
)
_CAVEATS = {
    "fetch.max_retries": "here a 429 or 5xx is tried again too, so consider fewer",
    "fetch.retry_delay": "here it doubles each time, up to an hour",
}


def carry(draft: Section, key: str, value: Any, bean: Bean, *names: str, caveat: str = "") -> None:
    """Sets a key such as `fetch.timeout`, with a comment that says where it came from."""
    section, _, last = key.rpartition(".")
    found = bean.peek(*names)
    if reason := objection({section: {last: value}} if section else {last: value}):
        bean.remark(reason, *names)
        return
    source = f"{bean.name}.{found.name}" if found and not found.remarks else "Heritrix's default"
    (draft.setdefault(section, {}) if section else draft)[last] = Noted(value, source + (caveat and f"; {caveat}"))


def carry_numbers(job: HeritrixJob, draft: Section) -> None:
    for setting in SETTINGS:
        role, name = setting.place(job.version)
        bean = job.one(role)
        default = setting.old_default if job.version == 1 and setting.old_default else setting.default
        if (value := setting.value(number := bean.number(name, default=default))) is not None:
            is_unlimited = number <= 0 and isinstance(value, str)
            carry(
                draft,
                setting.key,
                value,
                bean,
                name,
                caveat="no limit" if is_unlimited else _CAVEATS.get(setting.key, ""),
            )
    if job.one(_QUEUES).number("maxRetries") > _MOST_RETRIES:
        job.one(_QUEUES).remark(f"it was cut to {_MOST_RETRIES}", "maxRetries")
    if job.having(Role.DISK_MONITOR):
        monitor = job.one(Role.DISK_MONITOR)
        free = max(0, monitor.number("pauseThresholdMiB", default=500)) * _KB**2
        carry(draft, "limits.min_free_disk", size(free) if free else 0, monitor, "pauseThresholdMiB")


def carry_site_numbers(bean: Bean, version: int, site: Section) -> None:
    """`bean` holds only what a sheet sets."""
    for setting in SETTINGS:
        role, name = setting.place(version)
        is_per_site = setting.key.startswith(("politeness", "fetch")) and setting.key != "politeness.max_bandwidth"
        if is_per_site and role is bean.role and bean.text(name):
            carry(site, setting.key, setting.value(bean.number(name)), bean, name)
