"""An observation is something that a turn's record shows to have happened. No rule here guesses at meaning."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from .records import Remark, ToolCall, Turn

Kind = Literal["said", "rejected", "marked", "changed", "commit", "failed", "claimed"]


class Observation(Struct, frozen=True, array_like=True, gc=False):
    """By kind, `text` and `detail` are:

    - said, marked, claimed: the words, and nothing;
    - rejected: the call, and the user's words;
    - changed: the file's path, and how it was touched;
    - commit: its subject, and its hash;
    - failed: the command, and the error's key lines.
    """

    kind: Kind
    step: str  # as `in_order` names it; empty for the question or the turn as a whole
    text: str
    detail: str = ""
    added: int = 0  # lines
    removed: int = 0


def in_order(turn: Turn) -> Iterator[tuple[str, str | ToolCall | Remark]]:
    """Yields a turn's texts, calls and remarks as they happened, each with an id that later ones keep."""
    places: list[tuple[tuple[int, int, int], str, str | ToolCall | Remark]] = []
    for index, text in enumerate(turn.said):
        places.append(((index + 1, -1, 0), f"t{index + 1}", text))
    for index, call in enumerate(turn.calls):
        places.append(((call.after, index, 1), f"c{index + 1}", call))
    for index, remark in enumerate(turn.remarks):
        places.append(((remark.texts, remark.calls, 0), f"u{index + 1}", remark))
    for _, id, step in sorted(places, key=lambda place: place[0]):
        yield id, step


def observe(turn: Turn) -> list[Observation]:
    found = [Observation("said", "", turn.question)] if turn.question else []
    accounts = {f"t{index + 1}" for index in (*turn.accounts, len(turn.said) - 1)}
    for id, step in in_order(turn):
        if isinstance(step, ToolCall):
            found += _of_call(id, step)
        elif isinstance(step, Remark):
            found.append(Observation("said", id, step.text))
        elif id in accounts:
            found.append(Observation("claimed", id, step))
    return found + [Observation("marked", "", text) for text in turn.marks]


def _of_call(id: str, call: ToolCall) -> Iterator[Observation]:
    if call.rejected:
        subject = call.command or ", ".join(each.path for each in call.touches)
        yield Observation("rejected", id, f"{call.name} {subject}".strip(), call.words)
    elif call.words:
        yield Observation("said", id, call.words)
    elif call.ok is False and call.command:
        yield Observation("failed", id, call.command, call.error)
    for touch in call.touches if call.ok else ():
        if touch.kind not in ("read", "fetch"):
            yield Observation("changed", id, touch.path, touch.kind, touch.added, touch.removed)
    for commit in call.commits:
        yield Observation("commit", id, commit.subject, commit.hash)
