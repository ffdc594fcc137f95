"""Alerts by SMTP."""

import email.policy
import email.utils
from email.message import EmailMessage
from urllib.parse import urlsplit

import aiosmtplib

from toecrawl.engine.order.secrets import reveal
from toecrawl.processors.postprocess.alerts.channel import TIMEOUT, Channel, NotDelivered, connection_trouble
from toecrawl.processors.postprocess.alerts.format import Digest

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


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
        needs_tls = bool(user) and server.hostname not in _THIS_MACHINE
        try:
            await aiosmtplib.send(
                self._message(digest, order.sender or (user if "@" in user else order.to[0])),
                hostname=server.hostname,
                port=server.port or (465 if is_tls else 587),
                username=user or None,
                password=reveal(order.password or "") or None,
                use_tls=is_tls,
                start_tls=False if is_tls else needs_tls or None,  # None: if the server offers it
                timeout=TIMEOUT,
            )
        except aiosmtplib.SMTPRecipientsRefused as error:
            raise self._refusal(error.recipients[0]) from None
        except aiosmtplib.SMTPResponseException as error:
            raise self._refusal(error) from None
        except (OSError, ValueError) as error:
            raise NotDelivered(connection_trouble(error)) from None
        except aiosmtplib.SMTPException as error:
            raise NotDelivered(self.masked(error)) from None

    def _refusal(self, error: aiosmtplib.SMTPResponseException) -> NotDelivered:
        for_content = isinstance(error, aiosmtplib.SMTPDataError) and error.code >= 500
        return NotDelivered(f"SMTP {error.code}: {self.masked(error.message)}", for_content=for_content)
