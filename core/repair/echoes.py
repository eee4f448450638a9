"""This module follows the values that a wrong turn introduced through the turns that come after it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..graph import steps
from ..graph.canvas import Canvas
from ..graph.model import Node
from ..graph.node_text import sent_text
from ..graph.walk import reach
from ..text.values import Holder, Value, values_in

Progress = Callable[[int, int], object]  # given what is done and the total; it may raise to stop the work

_OPERANDS = 60  # the nearest numbers, which a result is most likely worked from
_FOLLOWED = 400
_TOLERANCE = 1e-9
_ROUNDING = 1e-15  # the share of a float that a few operations may lose
_NAME = re.compile(r"(?<=[a-z,;] )[A-Z][A-Za-z-]{2,}|\b[A-Z]{4,}\b")
_WORTH_READING = re.compile(r"\d|```|~~~")
_AMOUNT = re.compile(r"([\d,]{1,20}(?:\.\d+)?)(?: ?[^\d.:/-]+)?")


class Echo(NamedTuple):
    repeats: list[str]
    derives: list[str]
    in_question: bool  # so no new answer is rid of it

    def __str__(self) -> str:
        parts = (("repeats", self.repeats), ("derives", self.derives))
        return "; ".join(f"{verb} {', '.join(values[:6])}" for verb, values in parts if values)


class _Suspect(NamedTuple):
    value: Value
    clue: str  # every text that holds the value has this, once it is folded
    number: float | None


class _Trail(NamedTuple):
    """This is what a turn hands on to those that are wired from it."""

    suspects: list[_Suspect]
    operands: list[float]


def _files(canvas: Canvas, node: Node) -> list[str]:
    return [sent_text(canvas.blobs, each) for each in node.attachments if each.on and each.text]


def _answer(node: Node) -> str:
    """Returns what the model said, without the steps that are switched off."""
    if not node.version.steps:
        return node.answer
    return "\n\n".join(
        step.text for step in node.version.steps if step.kind == "text" and steps.is_on(node, step)
    )


def _heard(canvas: Canvas, node: Node) -> list[str]:
    """Returns the other steps that are sent, which are the user's words and the calls that are on."""
    texts: list[str] = []
    for step in node.version.steps:
        if step.kind != "text" and steps.is_on(node, step):
            texts += [step.text, *steps.details_of(canvas.blobs, node, step)]
    return texts


def _text(canvas: Canvas, node: Node) -> str:
    return "\n".join([*_files(canvas, node), node.passage, node.question, node.answer, *_heard(canvas, node)])


def _values(text: str) -> list[Value]:
    found = [value for value in values_in(text) if value.text not in ("0", "1")]
    found += [Value("identifier", name, "") for name in _NAME.findall(text)]
    return list({value.text: value for value in found}.values())


def _number(value: Value) -> float | None:
    digits = _AMOUNT.fullmatch(value.text) if value.kind == "number" else None
    return float(digits[1].replace(",", "")) if digits else None


def _numbers(values: Iterable[Value]) -> list[float]:
    return [number for value in values if (number := _number(value))]


def _results(text: str) -> list[tuple[Value, float]]:
    """Returns a text's numbers. Reading values is slow, so only fences and lines with a digit are read."""
    lines = "\n".join(line for line in text.split("\n") if _WORTH_READING.search(line))
    return [(value, number) for value in _values(lines) if (number := _number(value))] if lines else []


def _folded(text: str) -> str:
    return text.casefold().replace(",", "")


def _suspect(value: Value) -> _Suspect:
    text = _folded(value.text)
    # A number's unit may be spelled in another way, and so may the spaces in any value.
    digits = re.match(r"[\d.]+", text) if value.kind == "number" else None
    clue = digits[0] if digits else max(text.split(), key=len, default="").rstrip(".")
    return _Suspect(value, clue, _number(value))


def _held(suspects: list[_Suspect], texts: list[str]) -> list[_Suspect]:
    """A plain search rules out nearly every suspect, at a small part of the cost of the exact test."""
    folded = _folded("\n".join(texts))
    if not (likely := [each for each in suspects if each.clue in folded]):
        return []
    holder = Holder(texts)
    return [each for each in likely if each.value in holder]


def _context(canvas: Canvas, id: str) -> list[Node]:
    found = reach(canvas, id)
    return [canvas.nodes[each] for each in found.order if each not in found.left_out]


def introduced(canvas: Canvas, bad: str) -> list[Value]:
    """Returns the values that are new in the turn, and the old ones that its question brings back.

    The old ones count because a rollback goes wrong by restoring them.
    """
    earlier = [node for node in _context(canvas, bad)[:-1] if not node.archived]
    values = _values(_text(canvas, canvas.nodes[bad]))[:_FOLLOWED]
    everything, nearest = (Holder(_text(canvas, node) for node in nodes) for nodes in (earlier, earlier[-1:]))
    asked = Holder([canvas.nodes[bad].question])
    return [
        each for each in values if each not in everything or (each in asked and each not in nearest)
    ] or values


def echoes(
    canvas: Canvas, bad: str, values: list[Value], followers: Sequence[str], progress: Progress
) -> dict[str, Echo]:
    """`followers` are in dependency order. It is worked out from the texts, so it can only suggest."""
    before = [value for node in _context(canvas, bad)[-_OPERANDS:] for value in _values(_text(canvas, node))]
    trails = {bad: _Trail(list(map(_suspect, values)), _numbers(before)[-_OPERANDS:])}
    found: dict[str, Echo] = {}
    for done, id in enumerate(followers):
        progress(done, len(followers))
        node = canvas.nodes[id]
        sources = [trails[wire.source] for wire in canvas.incoming[id] if wire.on and wire.source in trails]
        trails[id], echo = _examined(canvas, node, _joined(sources or [trails[bad]]))
        if (echo.repeats or echo.derives) and not node.archived:
            found[id] = echo
    return found


def _joined(trails: list[_Trail]) -> _Trail:
    if len(trails) == 1:
        return trails[0]
    suspects = dict.fromkeys(each for trail in trails for each in trail.suspects)
    return _Trail(list(suspects), [number for trail in trails for number in trail.operands])


def _examined(canvas: Canvas, node: Node, trail: _Trail) -> tuple[_Trail, Echo]:
    """Returns what the node hands on, and what it echoes of that which was handed to it."""
    answer = _answer(node)
    heard = _files(canvas, node) if node.in_place else _heard(canvas, node)
    repeats = _held(trail.suspects, [node.passage, node.question, answer, *heard])
    operands = trail.operands + [number for _, number in _results(node.question)]
    operands += [number for _, number in _results("\n".join(heard))][-_OPERANDS:]
    results = _results(answer)
    wrong = [each.number for each in trail.suspects if each.number][-_OPERANDS:]
    seen, ascending = {*operands, *wrong}, sorted(operands)
    derives: list[Value] = []
    for value, number in results:
        if number not in seen and (repeats or _follows(number, wrong, ascending)):
            derives.append(value._replace(sentence=""))
            wrong.append(number)
            seen.add(number)
    suspects = trail.suspects
    if derives and len(suspects) < _FOLLOWED:
        suspects = list(dict.fromkeys([*suspects, *map(_suspect, derives)][:_FOLLOWED]))
    known = list(dict.fromkeys(operands + [number for _, number in results]))
    echo = Echo(
        [each.value.text for each in repeats],
        [value.text for value in derives],
        bool(_held(repeats, [node.question])),
    )
    return _Trail(suspects[:_FOLLOWED], known[-_OPERANDS:]), echo


def _follows(result: float, wrong: list[float], operands: list[float]) -> bool:
    """Whether one step of arithmetic leads there from a wrong number. The operands are in ascending order.

    Each operation is solved for the operand that it would need, and pairs are tried only if that is there.
    """
    ends = [*operands, float("inf")]
    slack = _TOLERANCE + result * _ROUNDING
    low, high = max(result - slack, result * _ROUNDING), result + slack
    for a in wrong:
        less, more = a - a * _ROUNDING, a + a * _ROUNDING
        if (
            ends[bisect_left(ends, low - more)] <= high - less
            or ends[bisect_left(ends, less - high)] <= more - low
            or ends[bisect_left(ends, less + low)] <= more + high
            or ends[bisect_left(ends, low / a)] <= high / a
            or ends[bisect_left(ends, a / high)] <= a / low
            or ends[bisect_left(ends, a * low)] <= a * high
        ) and any(
            abs(each - result) < _TOLERANCE
            for b in operands
            for each in (a + b, abs(a - b), a * b, a / b, b / a)
        ):
            return True
    return False
