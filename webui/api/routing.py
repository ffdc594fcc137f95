"""A route of the API. Its handler's signature says what it takes and gives, to the server and to OpenAPI alike."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import msgspec
from aiohttp import web

from toecrawl.webui.errors import Refusal
from toecrawl.webui.keys import MANAGER
from toecrawl.webui.security import read_form

JSON, YAML, BYTES = "application/json", "application/yaml", "application/octet-stream"


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type=JSON)


@dataclass(frozen=True)
class Route:
    """The handler takes the manager, the path's variables, and perhaps `query` (a Struct) and `body`.

    With `files` it also takes a multipart form, whose files it gets by name in place of a body.

    It returns a response, or what is to be sent as JSON. Its name and docstring go into the OpenAPI document.
    """

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    takes: str = JSON
    gives: str = JSON

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        arguments: dict[str, Any] = dict(request.match_info)
        if "query" in self.types:
            arguments["query"] = _parse_query(request, self.types["query"])
        if "files" in self.types:
            arguments["files"] = await _parse_files(request) if request.content_type == "multipart/form-data" else {}
        if "body" in self.types:
            body = await request.read()
            arguments["body"] = _parse_json(body, self.types["body"]) if self.takes == JSON else body
        result = await self.handler(request.app[MANAGER], **arguments)
        if isinstance(result, web.StreamResponse):
            return result
        return web.Response(status=204) if result is None else json_response(result)


def _parse_query(request: web.Request, kind: Any) -> object:
    """A parameter that is left blank, as forms leave them, has its default."""
    given = {name: value.encode(errors="replace").decode() for name, value in request.query.items() if value}
    try:
        return msgspec.convert(given, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Refusal(422, f"the query is wrong: {error}") from None


async def _parse_files(request: web.Request) -> dict[str, bytes]:
    fields = [field for field in (await read_form(request)).values() if isinstance(field, web.FileField)]
    return {field.filename: await asyncio.to_thread(field.file.read) for field in fields}


def _parse_json(body: bytes, kind: Any) -> object:
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(422, f"the JSON body is wrong: {error}") from None
