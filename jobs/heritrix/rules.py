"""One decide rule, as the scope rules that do the same."""

import re
from collections.abc import Iterable

from toecrawl.engine.scope.prefixes import written_surts
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Section, size, validation_error
from toecrawl.jobs.heritrix.java_regex import python_pattern
from toecrawl.jobs.heritrix.seed_lists import SeedList, read_seed_list

ALL = {"accept": "accept_all", "reject": "reject_all"}
REJECT_MATCHES = {"use": "regex", "decision": "reject"}
_PREFIX_RULES = {"SurtPrefixed": "surts", "OnHosts": "hosts", "OnDomains": "domains"}
_PATTERNS = {
    "MatchesRegex": "regex",
    "MatchesListRegex": "regex",
    "MatchesFilePattern": "regex",
    "HopsPathMatchesRegex": "hop_path",
    "ContentTypeMatchesRegex": "content_type",
}
_ENDINGS = {
    "images": "bmp gif jpe?g png svg tiff?",
    "audio": "aac aiff? m3u m4a midi? mp2 mp3 mp4 mpa ogg ra ram wav wma",
    "video": "asf asx avi flv mov mp4 mpeg mpg qt ram rm smil wmv",
    "misc": "doc pdf ppt swf",
}
_MAX_HOPS = 10_000
_MAX_REPEATS = 99


def rules_for(job: HeritrixJob, bean: Bean, seeds: SeedList) -> list[Section] | None:
    """The scope rules that do what a decide rule did, or None if there are no such rules."""
    kind = _standard_kind(bean)
    positive, negate = kind.replace("Not", "", 1), "Not" in kind
    if kind in ("Accept", "Reject"):
        return [{"use": ALL[kind.lower()]}]
    if kind in ("SeedAccept", "SchemeNotInSet"):  # seeds are always in scope, and only http and https ever are
        return []
    if positive not in _PREFIX_RULES and positive not in _PATTERNS:
        return _limit_rule(job, bean, kind)
    decision = (bean.text("decision") or "accept").lower()
    if decision not in ALL:
        bean.is_idle = decision in ("none", "pass")
        return None
    rule = {"use": (_PREFIX_RULES | _PATTERNS)[positive], "decision": decision} | ({"negate": True} if negate else {})
    if positive in _PREFIX_RULES:
        return prefix_rules(job, bean, rule, seeds)
    if positive == "MatchesFilePattern" and (endings := _preset(bean)):
        return [rule | {"whole": True, "patterns": [rf"(?i).*\.({'|'.join(endings)})"]}]
    needs_all = not bean.flag("listLogicalOr", default=True) or (bean.text("list-logic") or "").upper() == "AND"
    return pattern_rules(bean, rule | ({"all": True} if needs_all else {}), "regex", "regexList")


def _standard_kind(bean: Bean) -> str:
    """The rule's class, or for a library's own subclass of SurtPrefixedDecideRule, the nearest one of Heritrix's."""
    kind = bean.kind.removesuffix("DecideRule")
    has_prefixes = bean.peek("seedsAsSurtPrefixes", "surtsSource", "surtsSourceFile")
    is_subclass = has_prefixes or re.search(r"SurtPrefixed|On\w*(Domains|Hosts)$|ScopePlusOne", kind)
    if not is_subclass or kind.replace("Not", "", 1) in _PREFIX_RULES or "Via" in kind:
        return kind
    if kind == "ScopePlusOne":
        nearest = "OnDomains" if bean.flag("useDomain", default=True) else "OnHosts"
    else:
        nearest = "OnDomains" if "Domains" in kind else "OnHosts" if "Hosts" in kind else "SurtPrefixed"
    nearest = ("Not" if re.search("Not[A-Z]", kind) else "") + nearest
    bean.remark(f"it is read as {nearest}DecideRule, since its own code is not run")
    return nearest


def _preset(bean: Bean) -> list[str]:
    preset = (bean.text("usePreset", "use-preset-pattern") or ("custom" if bean.peek("regex") else "all")).lower()
    groups = [group for name, group in _ENDINGS.items() if preset == "all" or preset.startswith(name)]
    return list(dict.fromkeys(" ".join(groups).split()))


def pattern_rules(bean: Bean, rule: Section, *names: str) -> list[Section]:
    patterns, texts = [], bean.texts(*names)
    for java in texts:
        try:
            patterns.append(python_pattern(java))
        except ValueError as error:
            bean.remark(f"{java}: {error}", *names)
    # With one pattern less, these would match more than they did.
    found = bean.peek(*names)
    is_whole = not found or not found.remarks
    if patterns and not is_whole and bool(rule.get("all")) != bool(rule.get("negate")):
        bean.remark("so the whole rule is left out", *names)
        return []
    return [rule | {"whole": True, "patterns": patterns}] if patterns else []


def prefix_rules(job: HeritrixJob, bean: Bean, rule: Section, seeds: SeedList) -> list[Section]:
    use = rule["use"]
    has_seeds = bean.flag("seedsAsSurtPrefixes", default=True)
    source = bean.take("surtsSource", "surtsSourceFile")
    seed_list = read_seed_list(job, source)
    is_keeping = (rule["decision"] == "accept") != bool(rule.get("negate"))
    if seed_list.minus and is_keeping and source:
        source.remark("its - lines belong in a rule that rejects")
    own = seed_list.plain + seed_list.plus + ([] if is_keeping else seed_list.minus)
    own += seeds.plus if is_keeping else []
    job.spend(len(own))
    if use == "surts":
        lists = {"surts": own, "file": seed_list.file}
    else:
        if seed_list.file and source:
            source.remark(f"list its hosts under `{use}`")
        if seeds.file and is_keeping:
            bean.remark(f"if the seeds file has + lines, list their hosts under `{use}`")
        lists = {use: _hosts(bean, own, without_www=use == "domains")}
    rule |= {"seeds": has_seeds} | {key: value for key, value in lists.items() if value}
    if has_seeds or use in rule or "file" in rule:
        return [rule]
    return [{"use": ALL[rule["decision"]]}] if rule.get("negate") else []


def host_in(surt: str) -> str | None:
    """The host that a SURT prefix names, if any: example.org for `(org,example,`."""
    labels = re.split(r"[:)]", surt.removeprefix("("))[0].strip(",").split(",")
    host = ".".join(reversed(labels))
    return None if validation_error({"overrides": [{"site": host}]}) else host


def _hosts(bean: Bean, lines: Iterable[str], without_www: bool) -> list[str]:
    hosts = [host_in(written_surts(line)[0]) for line in lines]
    if None in hosts:
        bean.remark("a prefix that names no host is skipped")
    return list(dict.fromkeys(host.removeprefix("www.") if without_www else host for host in hosts if host))


def hops(bean: Bean, name: str, default: int) -> int:
    return int(min(max(bean.number(name, default=default), 0), _MAX_HOPS))


def depth_rule(bean: Bean) -> Section:
    return {"use": "path_depth", "limit": max(1, hops(bean, "maxPathDepth", 20))}


def repeat_rules(most: int) -> list[Section]:
    return [{"use": "repeated_segments", "limit": min(most, _MAX_REPEATS), "as_heritrix": True}] if most > 0 else []


def _limit_rule(job: HeritrixJob, bean: Bean, kind: str) -> list[Section] | None:
    usual = "accept" if kind in ("Transclusion", "PrerequisiteAccept") else "reject"
    if (bean.text("decision") or ("" if kind == "ResourceLongerThan" else usual)).lower() != usual:
        return None
    rule: Section
    match kind:
        case "PrerequisiteAccept":
            rule = {"use": "prerequisite"}
        case "TooManyHops":
            rule = {"use": "max_hops", "limit": hops(bean, "maxHops", 20), "as_heritrix": True}
        case "Transclusion":
            most = hops(bean, "maxTransHops", 3 if job.version == 1 else 2)
            guesses = hops(bean, "maxSpeculativeHops", 1)
            rule = {"use": "transclusion", "max_hops": most, "max_speculative_hops": guesses}
        case "TooManyPathSegments":
            rule = depth_rule(bean)
        case "PathologicalPath":
            return repeat_rules(hops(bean, "maxRepetitions", 2))
        case "ContentLength" | "ResourceLongerThan":
            bean.take("useHeaderLength")
            if not 1 <= (limit := bean.number("contentLengthThreshold")) < 2**62:
                return []
            rule = {"use": "max_size", "limit": size(limit)}
        case _:
            return None
    return [rule]
