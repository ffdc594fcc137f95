"""Heritrix's credentials. A password is never copied: the job names an environment variable in its place."""

import re

from toecrawl.engine.web.urls import host_of, parse_seed
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section, validation_error
from toecrawl.jobs.heritrix.roles import Role

SECRET_NAME = re.compile(r"pass|pwd|secret|token|key|auth|answer|pin\b|session|code", re.IGNORECASE)
_PASSWORD_NAME = re.compile(r"passw|pwd|pass$|^pw$", re.IGNORECASE)
_USER_NAME = re.compile(r"user|login|mail|account|name|^log$", re.IGNORECASE)
_SWITCH_NAME = re.compile(r"remember|save|auto|keep|submit|button", re.IGNORECASE)
_DOMAIN = ("domain", "credential-domain")


def variable(what: str, whose: str) -> str:
    """An environment variable for a secret. Its prefix keeps a file from choosing one that holds something else."""
    return "${CRAWL_" + f"{what}_{re.sub(r'[^A-Za-z0-9]', '_', whose)}".upper() + "}"


def carry_logins(job: HeritrixJob, draft: Section) -> None:
    for bean in job.one(Role.CREDENTIALS).beans("credentials"):
        is_form = bean.kind == "HtmlFormCredential"
        if not is_form and bean.kind not in ("HttpAuthenticationCredential", "Rfc2617Credential"):
            continue
        bean.is_read = True
        domain = (bean.text(*_DOMAIN) or "").rpartition("://")[2].rstrip("/")
        try:
            host = host_of(parse_seed(domain))
        except ValueError:
            bean.remark("it is not a host, so this login is left out", *_DOMAIN)
            continue
        site = f"https://{domain.removesuffix(':443')}" if domain.endswith(":443") else f"http://{domain}"
        entry: Section = {"site": site, **(_form(bean, domain) if is_form else _challenge(bean))}
        password = variable("FORM_PASSWORD" if is_form else "PASSWORD", host)
        entry["password"] = Commented(password, "set it to the password")
        if reason := validation_error({"credentials": [entry]}):
            bean.remark(reason)
        else:
            draft.setdefault("credentials", []).append(Commented(entry, bean.name))


def _challenge(bean: Bean) -> Section:
    bean.take("password")
    if bean.text("realm"):
        bean.remark("any realm of the site and its subdomains is answered", "realm")
    return {"user": bean.text("login")}


def _form(bean: Bean, domain: str) -> Section:
    url = bean.text("loginUri") or ""
    entry: Section = {"site": f"https://{domain.removesuffix(':443')}"} if url.startswith("https:") else {}
    entry["form"] = url if "://" in url else f"http://{domain}/{url.lstrip('/')}"
    bean.remark("`form` must be the page that shows the form, not where it is sent; check it", "loginUri")
    bean.take("httpMethod")  # the form itself says
    if not (items := bean.take("formItems")) or not isinstance(items.value, dict):
        return entry
    names = [name for name in items.value if not _SWITCH_NAME.search(name)]
    password = next(filter(_PASSWORD_NAME.search, names), None)
    user = next((name for name in names if _USER_NAME.search(name) and not SECRET_NAME.search(name)), None)
    for name, value in items.value.items():
        if name == user:
            entry["user"] = items.as_text(value)
        elif name != password and (password is None or SECRET_NAME.search(name)):
            items.remark(f"{name} may be a secret; if the form needs it, add it to `fields` as a variable")
        elif name != password:
            entry.setdefault("fields", {})[name] = items.as_text(value) or ""
    return entry
