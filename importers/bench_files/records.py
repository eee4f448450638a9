"""One JSON file of the benchmark, read as a checked record."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, write_text
from ...core.base.text import excerpt
from ..json_file import read_json

LIMIT = 32 * MEGABYTE

_T = TypeVar("_T")


def read_record(path: Path, kind: type[_T], what: str) -> _T:
    remedy = "Mend it, or move it away."
    try:
        return msgspec.convert(read_json(path, LIMIT), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(f"{path} is not {what}: {excerpt(error, 200)}. {remedy}") from None
    except Problem as problem:
        raise Problem(str(problem).replace("Export it again.", remedy)) from None


def write_record(path: Path, record: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(record)).decode() + "\n")


def files(folder: Path, pattern: str) -> list[Path]:
    """Without hidden ones, such as the `._` twins that macOS leaves in an archive."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def require_empty(folder: Path, remedy: str) -> None:
    try:
        taken = folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
    except OSError as error:
        raise Problem(f"Cannot use {folder}: {error.strerror}. {remedy}") from None
    if taken:
        raise Problem(f"{folder} holds other files. {remedy}")
