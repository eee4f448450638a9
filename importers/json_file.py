"""This reads a JSON file that came from elsewhere, and so may be malformed."""

import json
from pathlib import Path
from typing import Any

import msgspec

from ..core.base.errors import Problem
from ..core.base.files import read_text
from ..core.base.text import storable

NESTING_LIMIT = 100


def read_json(path: Path, limit: int) -> Any:
    return parse_json(read_text(path, limit), str(path))


def parse_json(text: str, source: str) -> Any:
    """`source` names the text in messages."""
    if not text.strip():
        raise Problem(f"{source} is empty. Export it again.")
    try:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError:
            # Slower, but it accepts the lone surrogates that JavaScript writes, and says where a fault is.
            value = json.loads(storable(json.dumps(json.loads(text), ensure_ascii=False, allow_nan=False)))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Problem(f"{source} is not valid JSON ({error.msg}: {where}). Export it again.") from None
    except ValueError:
        raise Problem(
            f"{source} holds NaN, Infinity or a number too large to read. Export it again."
        ) from None
    except RecursionError:
        raise _too_deep(source) from None
    level = [value]
    for _ in range(NESTING_LIMIT + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        level = [inner for each in nested for inner in (each.values() if isinstance(each, dict) else each)]
        if not nested:
            return value
    raise _too_deep(source)


def _too_deep(source: str) -> Problem:
    return Problem(f"{source} is nested more than {NESTING_LIMIT} levels deep, which is the limit.")
