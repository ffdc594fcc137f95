"""The part that a bean plays in a crawl, known by its class in either version, or else by its usual id."""

import re
from enum import Enum


class Role(Enum):
    """Each value is the bean's usual id, and a pattern for the names of its Java classes."""

    METADATA = "metadata", "CrawlMetadata"
    ROBOTS_POLICY = "", "RobotsHonoringPolicy"
    SEEDS = "seeds", "TextSeedModule"
    SCOPE = "scope", "(Deciding|Broad|Domain|Host|Path|SurtPrefix)Scope"
    CONTROLLER = "crawlController", "CrawlController"
    LIMITER = "crawlLimiter", "CrawlLimitEnforcer"
    DISK_MONITOR = "diskSpaceMonitor", "DiskSpaceMonitor"
    FRONTIER = "frontier", "BdbFrontier"
    QUEUE_POLICY = "queueAssignmentPolicy", r"\w*QueueAssignmentPolicy|(?i:\w*ELFHash\w*)"
    COST_POLICY = "costAssignmentPolicy", r"\w+CostAssignmentPolicy"
    CREDENTIALS = "credentialStore", "CredentialStore"
    SHEET = "", "Sheet"
    SHEET_BINDING = "", "SurtPrefixesSheetAssociation"
    CANDIDATE_CHAIN = "candidateProcessors", "CandidateChain"
    FETCH_CHAIN = "fetchProcessors", "FetchChain"
    DISPOSITION_CHAIN = "dispositionProcessors", "DispositionChain"
    SCOPER = "candidateScoper", "CandidateScoper"
    PREPARER = "preparer", "FrontierPreparer|LinksScoper"
    QUOTAS = "quotaEnforcer", "QuotaEnforcer"
    PRESELECTOR = "preselector", "Preselector"
    PRECONDITIONS = "preconditions", "PreconditionEnforcer"
    DNS = "fetchDns", "FetchDNS"
    HTTP = "fetchHttp", "FetchHTTP2?"
    HEADER_LINKS = "extractorHttp", "ExtractorHTTP"
    HTML_LINKS = "extractorHtml", "(Aggressive|Jericho)?ExtractorHTML"
    CSS_LINKS = "extractorCss", "ExtractorCSS"
    SITEMAP_LINKS = "extractorSitemap", "ExtractorSitemap|ExtractorRobotsTxt"
    SCRIPT_LINKS = "extractorJs", "ExtractorJS"
    JSON_LINKS = "extractorJson", "ExtractorJson"
    PDF_LINKS = "extractorPdf", "ExtractorPDF"
    WARC = "warcWriter", "WARCWriter(Chain)?Processor"
    ARC = "arcWriter", "ARCWriterProcessor"
    MIRROR = "mirrorWriter", "MirrorWriterProcessor"
    CANDIDATES = "candidates", "CandidatesProcessor|FrontierScheduler"
    DISPOSITION = "disposition", "DispositionProcessor|CrawlStateUpdater"


_CLASSES = {role: re.compile(role.value[1]) for role in Role}
_IDS = {role.value[0].lower(): role for role in Role if role.value[0]}


def role_by_class(kind: str) -> Role | None:
    return next((role for role, classes in _CLASSES.items() if classes.fullmatch(kind[:200])), None)


def role_by_id(name: str) -> Role | None:
    return _IDS.get(name.lower())
