"""A real console on loopback, with a real JobManager, in a thread of its own."""

import asyncio
import concurrent.futures
import json
import threading
import time
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from urllib.parse import quote

from support.crawling import job_settings
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.webui.app import make_app
from toecrawl.webui.server import bind, serving

TOKEN = "test-token-0123456789abcdef"


def job_text(seeds, **settings):
    """The YAML of a job without delays."""
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in job_settings(seeds, **settings).items())


@dataclass
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    """Talks to a console on loopback. `trust` is an SSLContext, for one that speaks TLS."""

    def __init__(self, port, token=TOKEN, trust=None):
        self.port, self.token, self._trust = port, token, trust
        self.url = f"{'https' if trust else 'http'}://127.0.0.1:{port}"
        self.login_url = f"{self.url}/login?token={token}"

    def request(self, method, path, body=None, headers=None, token=True):
        """Sends the path as it is and follows no redirect. A dict is sent as JSON. `token` may be another, or None."""
        token = self.token if token is True else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        body = json.dumps(body) if isinstance(body, dict) else body
        if self._trust:
            connection = HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self._trust)
        else:
            connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def create(self, name, seeds, **settings):
        answer = self.request("PUT", f"/api/jobs/{quote(name)}", job_text(seeds, **{"name": name} | settings))
        assert answer.status == 200, answer.text

    def act(self, name, action):
        answer = self.request("POST", f"/api/jobs/{quote(name)}/{action}")
        assert answer.status == 200, answer.text

    def job(self, name):
        return self.get(f"/api/jobs/{quote(name)}?details=1").json

    def wait(self, name, wanted, seconds=40):
        """Until the job is in this state, or this function of its JSON is true."""
        deadline = time.monotonic() + seconds
        while True:
            job = self.job(name)
            if wanted(job) if callable(wanted) else job["state"] == wanted:
                return job
            assert time.monotonic() < deadline, f"it is still {job['state']}: {job['reason']}"
            time.sleep(0.03)


class Console(Client):
    """`with Console(folder) as console:` gives `url`, `login_url`, `token` and `root`."""

    def __init__(self, root, *, token=TOKEN, allowed_hosts=(), max_running=4, tls=None, trust=None):
        self.root, self._listener = root, bind("127.0.0.1", 0)
        super().__init__(self._listener.getsockname()[1], token, trust)
        self._ready = concurrent.futures.Future()
        self._thread = threading.Thread(target=self._run, args=(allowed_hosts, max_running, tls), daemon=True)
        self._thread.start()
        self._ready.result(20)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def _run(self, *options):
        try:
            with self._listener:
                asyncio.run(self._serve(*options))
        except Exception as error:
            if self._ready.done():
                raise
            self._ready.set_exception(error)

    async def _serve(self, allowed_hosts, max_running, tls):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        async with JobManager(self.root, max_running) as self.manager:
            self.app = make_app(self.manager, self.token, allowed_hosts)
            async with serving(self.app, self._listener, tls):
                self._ready.set_result(None)
                await self._closing.wait()
