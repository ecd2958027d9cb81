"""Tool arguments. One model gives a tool its schema, forgives a sloppy call, and explains a bad one."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails

from gateway.domain.errors import Invalid
from gateway.domain.times import parse_time
from gateway.domain.zones import current_zone
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import quotable

_ERRORS_SHOWN = 3
_LONGEST_LIST = 1000


def _decoded(value: object) -> object:
    """Models often send a list or an object as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _texts(value: object) -> object:
    value = _decoded(value)
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > _LONGEST_LIST:
        raise ValueError(f"{len(items):,} items are over the limit. Send fewer")
    return [item for item in items if item is not None]


def _words(value: object) -> object:
    value = _decoded(value)
    return _texts(
        [word.strip() for word in value.split(",") if word.strip()] if isinstance(value, str) else value
    )


def _time(value: object, *, end: bool = False) -> datetime:
    try:
        return parse_time(str(value), current_zone(), end=end)
    except Invalid as error:
        raise ValueError(str(error)) from None


def _deadline(value: object) -> object:
    return "" if str(value).strip().lower() == "never" else _time(value, end=True)


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
"""A list of sentences. A lone string is one item."""
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
"""A list of tags, ids or names. A lone string is split at its commas."""
Time = Annotated[datetime, BeforeValidator(_time), WithJsonSchema({"type": "string"})]
"""A bare date is the start of that day in the caller's zone."""
EndTime = Annotated[
    datetime, BeforeValidator(lambda value: _time(value, end=True)), WithJsonSchema({"type": "string"})
]
"""A bare date is the end of that day."""
Deadline = Annotated[datetime | Literal[""], BeforeValidator(_deadline), WithJsonSchema({"type": "string"})]
"""As `EndTime`, and `never` is read as empty."""
Fields = Annotated[dict[str, Any], BeforeValidator(_decoded), WithJsonSchema({"type": "object"})]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Mapping[str, object], cleaner: Cleaner) -> Self:
        if unknown := [name for name in given if name not in cls.model_fields]:
            names = ", ".join(quotable(cleaner, name) for name in unknown[:_ERRORS_SHOWN])
            raise Invalid(
                f"Unknown argument {names}. This tool takes: {', '.join(cls.model_fields) or 'none'}."
            )
        values = {name: _tidied(cls.model_fields[name].annotation, value) for name, value in given.items()}
        try:
            return cls.model_validate({name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise Invalid(" ".join(map(_explained, error.errors()[:_ERRORS_SHOWN]))) from None

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Flat: several clients cannot read `$ref` or a union of types."""
        schema = cls.model_json_schema()
        properties = {name: _flat(one, schema.get("$defs", {})) for name, one in schema["properties"].items()}
        required = {"required": schema["required"]} if "required" in schema else {}
        return {"type": "object", "properties": properties, **required}


def _tidied(annotation: Any, value: object) -> object:
    """An empty string stands for "not given" wherever text is not wanted, and a choice has any case."""
    kinds = get_args(annotation) or (annotation,)
    if not isinstance(value, str) or (str in kinds and Ellipsis not in kinds):
        return value
    if any(isinstance(kind, type) and issubclass(kind, StrEnum) for kind in kinds):
        value = value.strip().lower().replace("-", "_").replace(" ", "_")
    return value if value.strip() else None


def _explained(error: ErrorDetails) -> str:
    name = error["loc"][0] if error["loc"] else "arguments"
    if error["type"] == "missing":
        return f"{name} is required."
    return f"{name}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."


def _flat(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    inner: dict[str, Any] = next(
        (choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"), {}
    )
    flat = inner | schema
    if "$ref" in flat:
        named = definitions[flat["$ref"].rpartition("/")[2]]
        flat = {key: value for key, value in named.items() if key != "description"} | flat
    if "items" in flat:
        flat["items"] = _flat(flat["items"], definitions)
    return {key: value for key, value in flat.items() if key not in ("anyOf", "$ref", "title", "default")}
