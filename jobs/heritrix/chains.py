"""Heritrix's chains, as changes to the default chain."""

from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section, size
from toecrawl.jobs.heritrix.roles import Role

_USUAL = (Role.HEADER_LINKS, Role.HTML_LINKS, Role.CSS_LINKS, Role.SITEMAP_LINKS)
_OPTIONAL = (Role.SCRIPT_LINKS, Role.JSON_LINKS, Role.PDF_LINKS)
_WRITERS = (Role.WARC, Role.ARC, Role.MIRROR)
_MEMBERS = {
    Role.CANDIDATE_CHAIN: (),
    Role.FETCH_CHAIN: (*_USUAL, *_OPTIONAL, Role.QUOTAS),
    Role.DISPOSITION_CHAIN: _WRITERS,
}


def mark_idle_processors(job: HeritrixJob) -> None:
    """Marks the processors that did nothing in Heritrix: those that are switched off, or are in no chain."""
    chains = [chain for role in _MEMBERS for chain in job.having(role)]
    chained = {bean for chain in chains for bean in chain.beans("processors")}
    # Templates leave the choice of a writer to a placeholder.
    whole_chains = [chain for chain in chains if chain.role is Role.FETCH_CHAIN or not _has_placeholder(chain)]
    must_be_chained = {role for chain in whole_chains if chain.role for role in _MEMBERS[chain.role]}
    for chain in chains:
        chain.is_read = True
    for bean in job.beans:
        is_known = bean.role in (*_MEMBERS[Role.FETCH_CHAIN], *_WRITERS, Role.PRESELECTOR)
        if is_known or (bean in chained and not bean.role):
            is_off = not bean.flag("enabled", default=True)
            bean.is_idle |= is_off or (bean.role in must_be_chained and bean not in chained)
    for role in (Role.PRECONDITIONS, Role.DNS, Role.CANDIDATES, Role.DISPOSITION):
        job.one(role)


def _has_placeholder(chain: Bean) -> bool:
    members = chain.peek("processors")
    return members is not None and not all(isinstance(item, Bean) for item in members.items if item)


def carry_chains(job: HeritrixJob, draft: Section) -> None:
    traps = Commented({"use": "traps", "enabled": False}, "Heritrix has no trap detector; remove this to use it")
    robots = Commented({"use": "robots", "as_heritrix": True}, "always fetch robots.txt; match any part of the agent")
    draft["processors"] = [robots, *_extractors(job), *_writers(job), traps]


def _extractors(job: HeritrixJob) -> list[Commented]:
    changes = []
    is_listed = bool(job.having(Role.FETCH_CHAIN))
    has_own = any(
        "Extract" in bean.kind and not bean.role and not bean.java_class.startswith("org.archive.")
        for bean in job.beans
    )
    for role in (*_USUAL, *_OPTIONAL):
        use, beans = role.name.lower(), job.having(role)
        is_mentioned = is_listed or any(bean.role is role for bean in job.beans)
        for bean in beans:
            bean.is_read = True
        if role in _OPTIONAL and beans:
            changes.append(Commented(use, beans[0].name))
        elif role in _USUAL and not beans and is_mentioned and not (role is Role.HTML_LINKS and has_own):
            changes.append(Commented({"use": use, "enabled": False}, "the job has no such extractor"))
    html = job.one(Role.HTML_LINKS)
    if not html.flag("extractJavascript", default=True) and job.having(Role.SCRIPT_LINKS):
        html.remark("script_links also reads the scripts within pages", "extractJavascript")
    return changes


def _writers(job: HeritrixJob) -> list[Commented]:
    changes = []
    if job.having(Role.MIRROR):
        changes.append(Commented("mirror", job.one(Role.MIRROR).name))
    if job.having(Role.WARC) or job.having(Role.ARC):
        writer = job.one(Role.WARC if job.having(Role.WARC) else Role.ARC)
        if writer.role is Role.ARC:
            writer.remark("WARC files are written in place of ARC files")
        changes.append(Commented(_warc(writer, job.version), writer.name))
    elif any(map(_has_placeholder, job.having(Role.DISPOSITION_CHAIN))):
        changes.append(Commented("warc", "for the placeholder in the chain"))
    elif any(bean.role in _WRITERS for bean in job.beans):
        changes.append(Commented({"use": "warc", "enabled": False}, "the job writes no archive"))
        job.remarks.append(f"{job.name}: no WARC writer is switched on and in the chain, so no archive is written")
    return changes


def _warc(writer: Bean, version: int) -> Section:
    prefix = writer.text("prefix") or ("IAH" if version == 1 else "WEB")
    if as_name(prefix) != prefix:
        writer.remark("it was made fit for a file's name", "prefix")
    most = writer.number("maxFileSizeBytes", "max-size-bytes", default=10**8 if writer.role is Role.ARC else 10**9)
    return {"use": "warc", "prefix": as_name(prefix), "max_file_size": size(most) if 1 <= most < 10**15 else "1000TB"}
