"""The alerts of the form for a watch. What is secret in them goes to the console's secrets, and not into the job."""

import secrets
from collections.abc import Mapping
from typing import Any

from toecrawl.engine.order.alerts import AlertOrder
from toecrawl.engine.order.secrets import REFERENCE
from toecrawl.engine.translation.language import ENGLISH
from toecrawl.webui.language import _, current_language

WEBHOOKS = ("slack", "dingtalk", "feishu", "wecom", "webhook")
_SIGNED = ("dingtalk", "feishu", "webhook")


def _field(key: str) -> str:
    return "mail_server" if key == "server" else f"alerts.{key}"


def _given(typed: Mapping[str, str], key: str) -> str:
    text = typed.get(_field(key), "")
    return text if key == "password" else text.strip()


def alert_errors(typed: Mapping[str, str]) -> dict[str, str]:
    """Errors by field. The job's own check would name only the whole destination."""
    use = _given(typed, "use")
    if use not in (*WEBHOOKS, "email"):
        return {}
    address = "server" if use == "email" else "url"
    for key in (address, "secret", "password"):
        if not _given(typed, key).isprintable() or len(_given(typed, key)) > 8000:
            return {_field(key): _("This must be one line of text.")}
    try:
        if not REFERENCE.search(url := _given(typed, address)):
            AlertOrder.model_construct(use="email" if use == "email" else "webhook").check_url(url)
    except ValueError as error:
        return {_field(address): str(error)}
    if use == "email" and not _given(typed, "to"):
        return {"alerts.to": _("Give at least one address.")}
    if use == "email" and bool(_given(typed, "user")) != bool(_given(typed, "password")):
        return {"alerts.password": _("Give both the account and its password, or neither.")}
    return {}


def alerts_of(typed: Mapping[str, str]) -> tuple[list[Any], dict[str, str]]:
    """The job's `alerts`, and the new secrets that they name."""
    use, new_secrets = _given(typed, "use"), {}

    def hidden(key: str) -> str:
        text = _given(typed, key)
        if not text or REFERENCE.fullmatch(text) or (key == "url" and REFERENCE.search(text)):
            return text
        name = f"{use}_{key}_{secrets.token_hex(4)}".upper()  # so that it is no other job's
        new_secrets[name] = text
        return f"${{{name}}}"

    in_language = {} if current_language() is ENGLISH else {"language": current_language().code}
    feed = {"use": "feed", **in_language} if in_language else "feed"
    entry: dict[str, Any]
    if use == "email":
        to = _given(typed, "to").translate(str.maketrans(",;，；", "    ")).split()
        entry = {
            "url": _given(typed, "server"),
            "to": to,
            "user": _given(typed, "user"),
            "password": hidden("password"),
        }
    elif use in WEBHOOKS:
        entry = {"url": hidden("url"), "secret": hidden("secret") if use in _SIGNED else ""}
    else:
        return [feed], {}
    entry = {"use": use, **entry, "matches": _given(typed, "matches"), **in_language}
    return [{key: value for key, value in entry.items() if value}, feed], new_secrets
