"""Describes the endpoints: as an OpenAPI 3.1 document, and as the forms of the browsable page."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from gateway import __version__
from gateway.web.api.endpoints import ENDPOINTS, Endpoint

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
_FAILURES = {
    "400": "The input is malformed or past a limit.",
    "401": "The token is missing, wrong, expired or revoked.",
    "403": "The client may not do this.",
    "404": "There is no such memory, conversation, repository or context.",
    "408": "The body took too long to arrive.",
    "409": "That version has been replaced. Read the memory again, and change its current version.",
    "413": "The body is over the limit.",
    "429": "The client is over its rate limit. See Retry-After.",
    "503": "The store or a model is not available.",
}


@dataclass(frozen=True)
class EndpointForm:
    endpoint: Endpoint
    fields: dict[str, Schema]
    required: list[str]
    reply: str
    """The shape of the reply, as JSON with types in place of values."""


def document(public_url: str) -> Schema:
    requests, results, components = _schemas()
    paths: dict[str, Schema] = {}
    for endpoint in ENDPOINTS:
        operation = {
            "operationId": endpoint.run.__name__,
            "description": endpoint.description,
            **_input(endpoint, requests, components),
            "responses": {
                "200": {"description": "Done.", "content": _json(results[endpoint])},
                **{status: {"$ref": f"#/components/responses/{status}"} for status in _FAILURES},
            },
        }
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Memory Gateway", "version": __version__},
        "servers": [{"url": public_url}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {
                code: {"description": text, "content": _json(_ERROR)} for code, text in _FAILURES.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


@cache
def forms() -> list[EndpointForm]:
    _, results, components = _schemas()
    return [
        EndpointForm(
            endpoint,
            schema["properties"],
            schema.get("required", []),
            json.dumps(_shape(results[endpoint], components), indent=2),
        )
        for endpoint in ENDPOINTS
        for schema in [endpoint.arguments.input_schema()]
    ]


@cache
def _schemas() -> tuple[dict[Endpoint, Schema], dict[Endpoint, Schema], Schema]:
    """References to each endpoint's body and reply, and the schemas that they refer to."""
    found, shared = TypeAdapter.json_schemas(
        [
            *((one, "validation", TypeAdapter(one.arguments)) for one in ENDPOINTS if one.has_body),
            *((one, "serialization", one.result) for one in ENDPOINTS),
        ],
        ref_template=_REFERENCE,
    )
    requests = {one: schema for (one, mode), schema in found.items() if mode == "validation"}
    return requests, {one: found[one, "serialization"] for one in ENDPOINTS}, shared["$defs"]


def _input(endpoint: Endpoint, requests: dict[Endpoint, Schema], components: Schema) -> Schema:
    schema = endpoint.arguments.input_schema()
    parameters = [
        _parameter(
            name,
            field,
            "path" if name in endpoint.path_names else "query",
            name in schema.get("required", ()),
        )
        for name, field in schema["properties"].items()
        if name in endpoint.path_names or not endpoint.has_body
    ]
    if not endpoint.has_body:
        return {"parameters": parameters}
    body = requests[endpoint]
    if endpoint.path_names:
        body = components[body["$ref"].rpartition("/")[2]]
        body = body | {
            "properties": {
                name: one for name, one in body["properties"].items() if name not in endpoint.path_names
            },
            "required": [name for name in body["required"] if name not in endpoint.path_names],
        }
    return {"parameters": parameters, "requestBody": {"required": True, "content": _json(body)}}


def _parameter(name: str, field: Schema, place: str, required: bool) -> Schema:
    """An object travels in a query as JSON."""
    value = {"content": _json(field)} if field["type"] == "object" else {"schema": field}
    return {"name": name, "in": place, "required": required, **value}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def _shape(schema: Schema, components: Schema) -> object:
    if "$ref" in schema:
        return _shape(components[schema["$ref"].rpartition("/")[2]], components)
    if "anyOf" in schema:
        shape = _shape(schema["anyOf"][0], components)
        return f"{shape} or null" if isinstance(shape, str) else shape
    if "properties" in schema:
        return {name: _shape(field, components) for name, field in schema["properties"].items()}
    if "items" in schema:
        return [_shape(schema["items"], components)]
    return " | ".join(schema.get("enum", ())) or schema.get("format") or schema["type"]
