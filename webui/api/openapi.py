"""The OpenAPI 3.1 document, made from the routes."""

import re
from functools import cache
from typing import Any

import msgspec
from aiohttp import web

from toecrawl.engine.version import VERSION
from toecrawl.webui.api.routing import JSON, Route
from toecrawl.webui.errors import Failure

Json = dict[str, Any]
_FAILURES = "401: no valid token. 404: no such job or file. 409: impossible now. 413: too large. 422: bad input."


@cache
def describe_api(routes: tuple[Route, ...]) -> Json:
    components: Json = {}
    paths: Json = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "toecrawl", "version": VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, components: Json) -> Json:
    def content(media_type: str, kind: Any) -> Json:
        if kind in (bytes, web.Response, web.StreamResponse):
            return {"content": {media_type: {}}}
        (schema,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        components.update(named)
        return {"content": {media_type: {"schema": schema}}}

    responses = {"default": {"description": _FAILURES, **content(JSON, Failure)}}
    if (result := route.types["return"]) is type(None):
        responses["204"] = {"description": "Done."}
    else:
        responses["200"] = {"description": "Done.", **content(route.gives, result)}
    operation = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__ or "",
        "parameters": _parameters(route),
        "responses": responses,
    }
    if "body" in route.types:
        operation["requestBody"] = {"required": True, **content(route.takes, route.types["body"])}
    return operation


def _parameters(route: Route) -> list[Json]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if query := route.types.get("query"):
        fields = msgspec.json.schema(query)["$defs"][query.__name__]
        for name, schema in fields["properties"].items():
            parameters.append({"name": name, "in": "query", "required": name in fields["required"], "schema": schema})
    return parameters
