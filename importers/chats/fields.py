"""This reads the fields of an export, any of which may be missing or of another type."""

from datetime import UTC, datetime
from typing import Any

from ...core.base.text import storable

Table = dict[str, Any]


def table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Table]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text_of(value: object) -> str:
    return storable(value) if isinstance(value, str) else ""


def word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def id_of(value: object) -> str:
    return str(value) if type(value) is int else text_of(value)


def joined(texts: list[str]) -> str:
    return "\n\n".join(text for text in texts if text and not text.isspace())


def time_of(value: Any) -> str:
    """It reads seconds, milliseconds or ISO 8601. A bad time is ignored, so that the chat is not lost."""
    try:
        try:
            seconds = float(value)
            moment = datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        except ValueError:
            moment = datetime.fromisoformat(value.strip().upper())
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, AttributeError, OverflowError, OSError):
        return ""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
