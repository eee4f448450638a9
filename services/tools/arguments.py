"""A tool's arguments are a struct, whose docstring and fields are what the model is told of the tool."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec

from ...core.base.errors import Problem
from ...core.base.json_values import Json
from ...core.base.text import excerpt
from ...core.models.messages import ToolSpec
from ...core.tools.tool import Tool


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    pass


Kind = TypeVar("Kind", bound=Arguments)


def spec_of(name: str, kind: type[Arguments]) -> ToolSpec:
    _, schemas = msgspec.json.schema_components([kind])
    schema = schemas[kind.__name__]
    del schema["title"]
    return ToolSpec(name, " ".join(schema.pop("description").split()), schema)


def parsed(name: str, kind: type[Kind], arguments: Json) -> Kind:
    # Models send null for what they mean to leave out, and numbers in quotes.
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        return msgspec.convert(given, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Problem(f"Wrong arguments: {excerpt(error, 200)}. See the schema of {name}.") from None


def tool_of(name: str, kind: type[Kind], run: Callable[[Kind], Awaitable[str]]) -> Tool:
    async def call(arguments: Json) -> str:
        return await run(parsed(name, kind, arguments))

    return Tool(spec_of(name, kind), call)
