"""A board to watch, and receivers for its alerts. As a plugin, it finds the posts `<p id=...>` that name Acme."""

import email
import email.policy
import json
import socket

from aiosmtpd.controller import Controller

from toecrawl import Processor
from toecrawl.processors.extract.posts import Post, Posts

MENTIONS = f"{__file__}:Mentions"


class Mentions(Processor):
    def should_process(self, curi):
        return curi.status == 200 and curi.is_html

    async def process(self, curi):
        curi.results[Posts] = Posts()
        for post in curi.dom.xpath("//p[@id]"):
            key, text = post.get("id"), str(post.text_content())
            curi.results[Posts].append(Post(key, curi.url, None, None, None, text, []))
            if "Acme" in text and self.state.get(key) != text:
                change, self.state[key] = "edited" if key in self.state else "new", text
                match = {"id": key, "terms": ["Acme"], "url": f"{curi.url}#{key}", "date": post.get("title")}
                if score := post.get("data-negativity"):
                    match["negativity"] = float(score)
                curi.emit("matches", match | {"snippet": text, "change": change, "attention": ["骗"] * ("骗" in text)})
            if post.get("class") == "odd":
                self.warn("odd", "this page is odd", curi.url)


def board(threads):
    """Routes for a dict of lists of posts, which may change."""

    def thread(name):
        return lambda _: "".join(f'<p id="{name}-{n}">{text}</p>' for n, text in enumerate(threads[name]))

    index = "".join(f'<a href="/{name}">x</a>' for name in threads)
    return {"/": index} | {f"/{name}": thread(name) for name in threads}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def alerts_of(requests):
    return [alert for request in requests for alert in json.loads(request.body)["alerts"]]


class MailServer:
    """It listens within `with`, each time on the same port."""

    def __init__(self, **options):
        self.port, self.messages, self._options = free_port(), [], options

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    @property
    def text(self):
        return "".join(message.get_content() for message in self.messages)

    def __enter__(self):
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=30, **self._options)
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()
