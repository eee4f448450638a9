"""An observation is what a turn's record shows to have happened. No rule here guesses at meaning."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from .commands import Part, essence, hides_status, only_asks
from .records import EXIT_CODE, NOT_RUN, Remark, ToolCall, Turn

Kind = Literal["said", "rejected", "marked", "changed", "commit", "failed", "claimed"]
Sequel = Literal["passed", "unclear", "failing"]

_NAMES_SHELL = re.compile(r"bash|shell|terminal|^exec|^run_?command|^command", re.IGNORECASE).search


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
    accounts = {f"t{index + 1}" for index in turn.accounts}
    if ends_in_text(turn) and not turn.interrupted:
        accounts.add(f"t{len(turn.said)}")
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
    if has_failed(call):
        yield Observation("failed", id, call.command, call.error)
    for touch in call.touches if call.ok else ():
        if touch.kind not in ("read", "fetch"):
            yield Observation("changed", id, touch.path, touch.kind, touch.added, touch.removed)
    for commit in call.commits:
        yield Observation("commit", id, commit.subject, commit.hash)


def ends_in_text(turn: Turn) -> bool:
    """A text that a call follows announces work, and is no account of it."""
    return len(turn.said) > (turn.calls[-1].after if turn.calls else 0)


def is_command(call: ToolCall) -> bool:
    return bool(call.command and _NAMES_SHELL(call.name))


def has_failed(call: ToolCall) -> bool:
    """It is a shell command that ran and went wrong. A search that found nothing did not go wrong."""
    if not (call.error or (call.ok is False and not call.rejected)) or call.error.startswith(NOT_RUN):
        return False
    return is_command(call) and not (call.error in ("", f"{EXIT_CODE}1") and only_asks(call.command))


def sequels(turns: Iterable[Turn]) -> dict[tuple[int, str], Sequel]:
    """It tells what became of each failed command, by its turn's position and its step.

    It has "passed" once a later run of it exits with 0. It is "unclear" if the latest run showed no error but
    its status was hidden, as by a pipe. Otherwise it is "failing", as far as these turns show.
    """
    found: dict[tuple[int, str], Sequel] = {}
    unmended: dict[tuple[Part, ...], list[tuple[int, str]]] = {}
    for position, turn in enumerate(turns):
        for number, call in enumerate(turn.calls, 1):
            sequel: Sequel
            if has_failed(call):
                sequel = "failing"
                unmended.setdefault(_identity(call), []).append((position, f"c{number}"))
            elif unmended and call.ok and not call.rejected and is_command(call):
                # Two long commands that were cut may differ in what was cut off.
                unsure = call.unchecked or call.command.endswith("…") or hides_status(call.command)
                sequel = "unclear" if unsure else "passed"
            else:
                continue
            found.update(dict.fromkeys(unmended.get(_identity(call), ()), sequel))
            if sequel == "passed":
                unmended.pop(_identity(call), None)
    return found


def _identity(call: ToolCall) -> tuple[Part, ...]:
    return essence(call.command) or (Part((call.command,), ""),)
