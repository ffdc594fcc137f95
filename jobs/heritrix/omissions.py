"""Lists the beans and properties that the import did not read, each with the reason."""

import re
from dataclasses import dataclass, field

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob, Property, Value, property_key
from toecrawl.jobs.heritrix.roles import Role, role_by_class

# Beans for Heritrix's own state and reports. Apart from _STILL_MATTERS, nothing in them changes what is crawled.
_INTERNAL_BEANS = re.compile(
    r"Bdb(Module|ServerCache|UriUniqFilter|CookieStor(e|age))|StatisticsTracker|CrawlerLoggerModule|\w+Report"
    r"|SheetOverlaysManager|ConfigPathConfigurer|ActionDirectory|CheckpointService|CostUriPrecedencePolicy"
)
_STILL_MATTERS = {"cookiesloadfile", "checkpointintervalminutes"}
_INTERNAL_PROPERTIES = set(
    property_key(
        """disk-path logs-path checkpoints-path state-path scratch-path scratchDir settings-directory date
        recorder-in-buffer-bytes recorder-out-buffer-bytes bdb-cache-percent checkpoint-copy-bdbje-logs bdb
        recover-retain-failures recover-scope-includes recover-scope-enqueues recovery-log-enabled
        reread-seeds-on-config rebuild-on-reconfig surts-dump-file override-logger logToFile recheck-scope
        pause-at-start hold-queues balance-replenish-amount error-penalty-amount snooze-deactivate-ms snoozeLongMs
        target-ready-backlog use-bdb-for-cookies pool-max-active pool-max-wait maxWaitForIdleMs send-connection-close
        useHTTP11 acceptCompression accept-non-dns-resolves ip-validity-duration-seconds blockAwaitingSeedLines
        deferToPrevious startNewFilesOnCheckpoint ignoreUnresolvablePlaceholders ignoreInvalidKeys"""
    ).split()
)
# With these values Heritrix does what toecrawl always does.
_EQUIVALENT_VALUES = {
    property_key(name): value
    for value, names in {
        "true": """enabled compress digest-content send-referer send-if-modified-since send-if-none-match
            treat-frames-as-embed-links ignore-unexpected-html ignore-form-action-urls extract-only-form-gets
            seed-redirects-new-seed seedsRedirectNewSeeds write-requests write-metadata
            write-revisit-for-identical-digests write-revisit-for-not-modified""",
        "false": """also-check-via masquerade block-all calculate-robots-only ignore-cookies send-range force-retire
            pause-at-finish source-tag-seeds dump-pending-at-close skip-identical-digests processErrorOutlinks
            runWhileEmpty obeyRelNofollow extract-value-attributes overly-eager-link-detection logExtraInfo""",
        "0": "fetch-bandwidth maxFetchKBSec total-bytes-to-write maxTotalBytesToWrite httpProxyPort",
        "-1": "queue-total-budget checkpointIntervalMinutes",
        "1": "preference-embed-hops",
        "86400": "robot-validity-duration-seconds robotsValidityDurationSeconds",
        "sha1": "digest-algorithm",
        "iso-8859-1": "default-encoding",
        "org.archive.crawler.util.bdburiuniqfilter": "uri-included-structure",
    }.items()
    for name in names.split()
}
_NO_EQUAL = "there is no equivalent"
_REASONS = {
    "Script|BeanShell|Groovy": "scripts are never run",
    "SheetAssociation": "only sheets that are bound by SURT prefixes are carried over",
    "DecideRule|Filter$(?<!UniqFilter)": "there is no such rule here, so the scope may differ",
    "Canonicaliz|LowercaseRule|^Strip|^Fixup|RegexRule": "URLs are reported apart by toecrawl's own rules",
    "History|Persist|Resched|ChangeEvaluator": "later passes are set by `recrawl` and `schedule`",
    "UniqFilter": "the seen filter is set by `frontier.seen`",
}
_ADVICE = {
    "cookiesloadfile": "name the file as `cookies_file` under `credentials`",
    "loadcookiesfromfile": "name the file as `cookies_file` under `credentials`",
    "checkpointintervalminutes": "a crawl can always be resumed",
    "shouldfetchbodyrule": "the scope rules content_type and max_size do this",
    "midfetchdeciderules": "the scope rules content_type and max_size do this",
    **dict.fromkeys(("storepaths", "path", "directory"), "output goes into the crawl's folder"),
    **dict.fromkeys(("template", "suffix"), "only the prefix of a file's name can be chosen"),
}


@dataclass
class Omissions:
    left_out: list[str] = field(default_factory=list)
    """Omissions that may make the crawl differ, each with its file, line and reason."""
    needless: list[str] = field(default_factory=list)
    """The names of the beans and properties that have no bearing on the crawl."""


def find_omissions(job: HeritrixJob) -> Omissions:
    omissions = Omissions()
    reported: set[Bean] = set()  # a bean inside one of these needs no line of its own
    binds_by_rules = any(bean.kind == "DecideRuledSheetAssociation" for bean in job.beans)
    for bean in job.beans:
        is_unbound = bean.role is Role.SHEET and not binds_by_rules
        title = f"{bean.name} ({bean.kind})" if bean.kind not in ("", bean.name) else bean.name
        if bean.owner in reported and not bean.is_read and not bean.is_in_use:
            reported.add(bean)
        elif bean.is_idle or (not bean.is_read and (_is_empty(bean) or is_unbound)):
            reported.add(bean)
            omissions.needless += [] if _is_empty(bean) else [bean.name]
        elif _INTERNAL_BEANS.fullmatch(bean.kind):
            reported.add(bean)
            omissions.needless.append(bean.name)
            mattering = [each for key, each in bean.properties.items() if key in _STILL_MATTERS]
            _add_unread_properties(bean, mattering, omissions)
        elif not bean.is_read:
            reported.add(bean)
            omissions.left_out.append(f"{bean.place}: {title}: {_reason(bean)}")
        else:
            is_foreign = bean.role and bean.kind not in ("", "DecideRuleSequence") and not role_by_class(bean.kind)
            remarks = bean.remarks
            if not remarks and is_foreign and "DecideRule" not in bean.kind:
                remarks = ["its properties are read, but its own code is not run"]
            omissions.left_out += [f"{bean.place}: {title}: {remark}" for remark in remarks]
            _add_unread_properties(bean, list(bean.properties.values()), omissions)
    return Omissions(list(dict.fromkeys(omissions.left_out + job.remarks)), list(dict.fromkeys(omissions.needless)))


def _add_unread_properties(bean: Bean, properties: list[Property], omissions: Omissions) -> None:
    for each in properties:
        name, key = f"{bean.name}.{each.name}", property_key(each.name)
        omissions.left_out += [f"{each.place}: {name}: {remark}" for remark in each.remarks]
        is_alike = isinstance(each.value, str) and each.value.strip().lower() == _EQUIVALENT_VALUES.get(key)
        is_reported_as_beans = all(isinstance(item, Bean) and item.owner is bean for item in each.items)
        if each.is_read or is_alike or is_reported_as_beans or _is_empty(each.value):
            continue
        if key in _INTERNAL_PROPERTIES:
            omissions.needless.append(name)
        else:
            omissions.left_out.append(f"{each.place}: {name}: {_ADVICE.get(key, _NO_EQUAL)}")


def _reason(bean: Bean) -> str:
    key = property_key(bean.name.rpartition(".")[2])
    if bean.owner and key in _ADVICE:
        return _ADVICE[key]
    if bean.owner and key.endswith(("shouldprocessrule", "#deciderules")):
        return "a processor cannot have rules here; `when` gives it a URL pattern"
    if bean.role is Role.SHEET:
        return _REASONS["SheetAssociation"]
    return next((reason for kinds, reason in _REASONS.items() if re.search(kinds, bean.kind)), _NO_EQUAL)


def _is_empty(value: Value) -> bool:
    if isinstance(value, Bean):
        return value.kind == "DecideRuleSequence" and not any(each.value for each in value.properties.values())
    return not (value.strip() if isinstance(value, str) else value)
