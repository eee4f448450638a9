"""This module estimates how much of a question's request the provider still has in its cache."""

from datetime import UTC, datetime, timedelta

import msgspec

from ..base.errors import Problem
from ..graph.canvas import Canvas
from ..models.endpoint import Model
from ..store.receipts import outline

LIFE = timedelta(minutes=5)  # the shortest among providers


def kept_after(canvas: Canvas, turn: str, model: Model) -> int:
    """Returns what the provider said that it kept of a turn's request, if a follow-up can still use that."""
    version = canvas.nodes[turn].version
    if not version.receipt:
        return 0
    try:
        receipt = outline(canvas.blobs, version.receipt)
        age = datetime.now(UTC) - datetime.fromisoformat(receipt.time)
    except (Problem, msgspec.DecodeError, ValueError, TypeError):  # an imported receipt may hold anything
        return 0
    if age > LIFE or receipt.model != model.name or turn in canvas.stale:
        return 0
    return (receipt.cached_tokens or 0) + (receipt.cache_written_tokens or 0)
