"""These part the fields of a canvas file into those that we know and those that are only carried along."""

from typing import Any, TypeVar

import msgspec

_S = TypeVar("_S", bound=msgspec.Struct)


class Fault(Exception):
    """What is wrong with the file, as the rest of a sentence."""


def split(table: dict[str, Any], kind: type[_S], what: str) -> tuple[_S, dict[str, Any]]:
    """The fields that we know, where null means absent, and all the others."""
    known = kind.__struct_encode_fields__
    try:
        fields = {key: table[key] for key in known if table.get(key) is not None}
        return msgspec.convert(fields, kind, strict=False), {k: v for k, v in table.items() if k not in known}
    except msgspec.ValidationError as error:
        raise Fault(f"{what} is malformed ({error})") from None


def as_foreign(fields: dict[str, Any]) -> str:
    return msgspec.json.encode(fields).decode() if fields else ""
