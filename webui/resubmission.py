"""Does the work of a form once, however often it is sent: a double click gets the first click's answer again."""

import asyncio
import hashlib
from collections.abc import Mapping

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from toecrawl.webui.security import OPEN_PATHS, is_for_the_engine, read_form

FIELD = "once"
"""A hidden field with a random value. It tells a form that is sent twice from one that was loaded and sent anew."""
_DONE_SECONDS = 600
_REFUSED_SECONDS = 2
"""Short, so that a form which was refused can be tried again by reloading."""


def _digest(address: str, form: Mapping[str, object]) -> bytes:
    parts: list[object] = [address]
    for name, value in form.items():
        if isinstance(value, web.FileField):
            parts.append((name, value.filename, hashlib.sha256(value.file.read()).digest()))
            value.file.seek(0)
        else:
            parts.append((name, value))
    return hashlib.sha256(repr(parts).encode()).digest()


class Resubmissions:
    def __init__(self) -> None:
        self._answers: dict[bytes, asyncio.Future[web.StreamResponse]] = {}

    @web.middleware
    async def answer_once(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        is_of_a_page = not (request.path.startswith(("/api/", *OPEN_PATHS)) or is_for_the_engine(request))
        form = await read_form(request) if request.method == hdrs.METH_POST and is_of_a_page else {}
        if FIELD not in form:
            return await handler(request)
        key = await asyncio.to_thread(_digest, request.path_qs, form)
        if key not in self._answers:
            self._answers[key] = asyncio.ensure_future(handler(request))
            self._answers[key].add_done_callback(lambda answer: self._forget_later(key, answer))
        answer = await asyncio.shield(self._answers[key])
        assert isinstance(answer, web.Response)
        return web.Response(status=answer.status, headers=answer.headers, body=answer.body)  # each is sent only once

    def _forget_later(self, key: bytes, answer: asyncio.Future[web.StreamResponse]) -> None:
        is_done = not (answer.cancelled() or answer.exception()) and answer.result().status == 303
        answer.get_loop().call_later(_DONE_SECONDS if is_done else _REFUSED_SECONDS, self._answers.pop, key)
