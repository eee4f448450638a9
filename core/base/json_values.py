"""These functions read JSON from other programs, which omit, null and reshape fields freely."""

from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


def pick(kind: type[T], value: Any, *path: str | int) -> T | None:
    """The value at `path` if it is a `kind`. Servers omit, null and reshape fields freely."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value if type(value) is kind else None


def present(**fields: Any) -> Json:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
