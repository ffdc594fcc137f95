"""Who the crawler says it is, and how it asks: user agent, robots.txt, headers, proxy and certificates."""

import re
import unicodedata
from urllib.parse import quote

from toecrawl.engine.order.secrets import is_secret_header
from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section, carry, validation_error
from toecrawl.jobs.heritrix.logins import SECRET_NAME, variable
from toecrawl.jobs.heritrix.roles import Role

_AGENT = "Mozilla/5.0 (compatible; heritrix/@VERSION@ +@OPERATOR_CONTACT_URL@)"
_AGENT_NAMES = ("userAgentTemplate", "user-agent")
_SENDER_NAMES = ("operatorFrom", "from")
_ROBOTS_NAMES = ("robotsPolicyName", "type")
_ROBOTS_POLICIES = {"obey": "obey", "classic": "obey", "robotstxtonly": "obey_robots_txt", "ignore": "ignore"}
_TRUST_NAMES = ("sslTrustLevel", "trust-level")
_UNFILLED = re.compile(r"ENTER_AN?_|_HERE\b|\[see override")


def carry_fetching(job: HeritrixJob, draft: Section) -> None:
    metadata, http = job.one(Role.METADATA), job.one(Role.HTTP)
    if (name := metadata.text("jobName", "name")) and not _UNFILLED.search(name):
        draft["name"] = as_name(unicodedata.normalize("NFC", name))
    contact, sender = _filled_in(metadata, "operatorContactUrl"), _filled_in(metadata, *_SENDER_NAMES)
    if contact or sender:
        carry(draft, "contact", contact or sender, metadata, *(["operatorContactUrl"] if contact else _SENDER_NAMES))
    carry_agent(job, metadata, draft)
    carry_robots(job.one(Role.ROBOTS_POLICY) if job.version == 1 else metadata, draft)
    if sender and not validation_error({"fetch": {"headers": {"From": sender}}}):
        draft.setdefault("fetch", {})["headers"] = {"From": sender}
    carry_requests(http, draft)
    carry_trust(http, draft)


def carry_site_fetching(job: HeritrixJob, bean: Bean, site: Section) -> None:
    """Carries over a sheet's fetch settings for one site. `bean` holds only what the sheet sets."""
    if bean.role is Role.METADATA and bean.peek(*_AGENT_NAMES):
        carry_agent(job, bean, site)
    if bean.role in (Role.METADATA, Role.ROBOTS_POLICY) and bean.peek(*_ROBOTS_NAMES):
        carry_robots(bean, site)
    if bean.role is Role.HTTP:
        carry_requests(bean, site)
        if bean.peek(*_TRUST_NAMES):
            carry_trust(bean, site)


def _filled_in(bean: Bean, *names: str) -> str | None:
    text, found = bean.text(*names), bean.peek(*names)
    if found and text and _UNFILLED.search(text):
        found.remark("it was never filled in")
        found.is_unusable = True
        return None
    return text


def carry_agent(job: HeritrixJob, bean: Bean, draft: Section) -> None:
    agent = _filled_in(bean, *_AGENT_NAMES) or _AGENT
    contact = job.one(Role.METADATA).text("operatorContactUrl")
    if "@OPERATOR_CONTACT_URL@" in agent and (not contact or _UNFILLED.search(contact)):
        if agent != _AGENT:
            bean.remark("it needs operatorContactUrl", *_AGENT_NAMES)
        return
    agent = agent.replace("@VERSION@", "1.14" if job.version == 1 else "3", 1)
    agent = " ".join(agent.replace("@OPERATOR_CONTACT_URL@", contact or "", 1).split())
    carry(draft, "fetch.user_agent", agent, bean, *_AGENT_NAMES, caveat="remove it to crawl as toecrawl")


def carry_robots(bean: Bean, draft: Section) -> None:
    policy = (bean.text(*_ROBOTS_NAMES) or "obey").lower()
    carry(draft, "politeness.robots", _ROBOTS_POLICIES.get(policy, "obey"), bean, *_ROBOTS_NAMES)
    if policy not in _ROBOTS_POLICIES:
        bean.remark("robots.txt and robots meta tags are both obeyed, as the site wrote them", *_ROBOTS_NAMES)


def carry_trust(http: Bean, draft: Section) -> None:
    level = (http.text(*_TRUST_NAMES) or "open").lower()
    carry(draft, "fetch.verify_certificates", level != "open", http, *_TRUST_NAMES)
    if level == "loose":
        http.remark("self-signed certificates are refused too", *_TRUST_NAMES)


def carry_requests(http: Bean, draft: Section) -> None:
    for line in http.texts("acceptHeaders"):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or validation_error({"fetch": {"headers": {name: value}}}):
            http.remark("one of them is not a header", "acceptHeaders")
            continue
        is_secret = is_secret_header(name, value) or SECRET_NAME.search(name)
        header = Commented(variable("HEADER", name), "set it to the header's value") if is_secret else value
        draft.setdefault("fetch", {}).setdefault("headers", {})[name] = header
    if host := http.text("httpProxyHost"):
        host = host.removeprefix("http://")
        if not re.fullmatch(r"[\w.:\[\]-]+", host):
            http.remark("it is not a host", "httpProxyHost")
            return
        port = int(http.number("httpProxyPort"))
        user = http.text("httpProxyUser")
        login = quote(user or "", safe="")
        if user and http.take("httpProxyPassword"):
            login += ":" + variable("PROXY_PASSWORD", host)
        proxy = f"http://{login}{login and '@'}{host}{f':{port}' if port > 0 else ''}"
        carry(draft, "fetch.proxy", proxy, http, "httpProxyHost")
