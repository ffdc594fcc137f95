"""Sites that want a login, and a search of a crawl's files for secrets."""

import asyncio
import base64
import contextlib
import gzip
import secrets
from urllib.parse import parse_qsl, quote, quote_plus

from support.crawling import until
from support.site import redirect, reply

PASSWORD = "s3cr3t Pa$$/wörd&7"


def assert_kept_secret(folder, *values, also=""):
    """In every file but the state and the copy of a cookies file."""
    texts = {"the output": also.encode()}
    for path in folder.rglob("*"):
        if path.is_file() and path.relative_to(folder).parts[0] not in ("state", "files"):
            texts[path] = gzip.decompress(path.read_bytes()) if ".gz" in path.name else path.read_bytes()
    assert len(texts) > 3
    for value in values:
        forms = [value, quote(value, safe=""), quote_plus(value), base64.b64encode(value.encode()).decode().rstrip("=")]
        assert [(place, form) for place, text in texts.items() for form in forms if form.encode() in text] == []


@contextlib.asynccontextmanager
async def paused(controller):
    """Runs a crawl until it pauses itself. Afterwards it is stopped, unless it has ended."""
    running = asyncio.create_task(controller.run())
    try:
        await until(lambda: controller.state == "paused" or running.done(), 10)
        assert controller.state == "paused"
        yield running
    finally:
        if not running.done():
            controller.stop()
        await running


class Forum:
    """Members see `pages` threads. A session ends after `lifetime` pages, and guests get `wall`."""

    def __init__(self, pages=4, lifetime=1000, method="post", wall=None, logout='<a href="/logout?t=1">Log out</a>'):
        self.pages, self.lifetime, self.method, self.logout = pages, lifetime, method, logout
        self.wall = wall or redirect("/login?next=1")
        self.password, self.sessions, self.issued, self.tries, self.extra = PASSWORD, {}, [], [], ""
        self.routes = {"*": self.answer}

    def admit(self):
        self.issued.append(token := "k7" + secrets.token_hex(15))
        self.sessions[token] = self.lifetime
        return token

    def form(self):
        return reply(
            '<form action="/search"><input name=q></form>'
            f'<form action="/enter" method={self.method}><input type=hidden name=csrf value="a&amp;b">'
            "<input name=nick><input type=password name=pw><input type=submit name=go value=In></form>",
            headers={"Set-Cookie": "visit=1"},
        )

    def answer(self, request):
        path, _, query = request.target.partition("?")
        cookies = dict(pair.partition("=")[::2] for pair in request.headers.get("cookie", "").split("; "))
        if path == "/login":
            return self.form()
        if path == "/enter":
            self.tries.append(fields := dict(parse_qsl(request.body.decode() or query)))
            if fields != {"csrf": "a&b", "nick": "ann", "pw": self.password, "go": "In"} or "visit" not in cookies:
                return self.form()
            return redirect("/", headers={"Set-Cookie": f"member={self.admit()}; Path=/; HttpOnly"})
        token = cookies.get("member")
        if path == "/logout":
            self.sessions.pop(token, None)
        if self.sessions.get(token, 0) <= 0 or path == "/staff":
            return self.wall
        self.sessions[token] -= 1
        threads = "".join(f'<a href="/t{number}">t</a>' for number in range(self.pages))
        return f"members only {threads}{self.logout}{self.extra.replace('TOKEN', token)}"

    def credentials(self, site, **more):
        return [{"site": site.url(""), "form": site.url("/login"), "user": "ann", "password": "${PW}", **more}]

    def assert_all_archived(self, site, output):
        for number in range(self.pages):
            assert b"members only" in output.record(site.url(f"/t{number}")).block
