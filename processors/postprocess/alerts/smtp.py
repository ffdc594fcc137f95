"""Alerts by SMTP."""

import email.policy
import email.utils
import re
from email.message import EmailMessage
from urllib.parse import urlsplit

import aiosmtplib

from toecrawl.engine.order.alerts import THIS_MACHINE
from toecrawl.engine.order.secrets import reveal
from toecrawl.engine.translation.language import marked
from toecrawl.processors.postprocess.alerts.channel import (
    TIMEOUT,
    Channel,
    NotDelivered,
    connection_trouble,
    tells_of_a_limit,
)
from toecrawl.processors.postprocess.alerts.format import Digest

_UNTRUSTED = marked(
    "its certificate is not trusted (OpenSSL code {code}); "
    "if it is your own server with a self-signed one, set `tls: unverified` for this destination"
)
_LIMIT_CODES = re.compile(r"\b(?:[45]\.4\.5|[45]\.2\.2|4\.7\.28)\b")  # a sending limit, a full mailbox, Gmail's rate
_LIMIT_WAIT, _QUOTA_WAIT = 60, 1800


class EmailChannel(Channel):
    """Sends to the first of `to` alone: each address is its own destination, so one that fails stops no other."""

    max_alerts = 200
    per_minute = 20

    def _message(self, digest: Digest, sender: str) -> EmailMessage:
        message = EmailMessage(email.policy.SMTP)
        message["From"], message["To"], message["Subject"] = sender, self.order.to[0], digest.subject
        message["Date"] = email.utils.formatdate(usegmt=True)
        message["Message-ID"] = f"<{digest.id}@toecrawl.invalid>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(digest.text, cte="quoted-printable")
        return message

    async def send(self, digest: Digest) -> None:
        order, server = self.order, urlsplit(self.url)
        user, is_tls = reveal(order.user or ""), server.scheme == "smtps"
        needs_tls = order.tls == "required" or (bool(user) and server.hostname not in THIS_MACHINE)
        try:
            await aiosmtplib.send(
                self._message(digest, order.sender or (user if "@" in user else order.to[0])),
                hostname=server.hostname,
                port=server.port or (465 if is_tls else 587),
                username=user or None,
                password=reveal(order.password or "") or None,
                use_tls=is_tls,
                start_tls=False if is_tls or order.tls == "none" else needs_tls or None,  # None: if it is offered
                validate_certs=order.tls != "unverified",
                timeout=TIMEOUT,
            )
        except aiosmtplib.SMTPRecipientsRefused as error:
            raise self._refusal(error.recipients[0]) from None
        except aiosmtplib.SMTPResponseException as error:
            raise self._refusal(error) from None
        except (OSError, ValueError) as error:
            raise NotDelivered(connection_trouble(error, _UNTRUSTED)) from None
        except aiosmtplib.SMTPException as error:
            raise NotDelivered(self.masked(error)) from None

    def _refusal(self, error: aiosmtplib.SMTPResponseException) -> NotDelivered:
        reason = f"SMTP {error.code}: {self.masked(error.message)}"
        if _LIMIT_CODES.search(error.message) or tells_of_a_limit(error.message):
            return NotDelivered(reason, wait=_QUOTA_WAIT if error.code >= 500 else _LIMIT_WAIT)
        # A server that is told the size may refuse a large message before its DATA.
        is_of_the_message = isinstance(error, aiosmtplib.SMTPDataError) or error.code == 552
        return NotDelivered(reason, for_content=is_of_the_message and error.code >= 500)
