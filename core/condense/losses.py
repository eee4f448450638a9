"""The loss check finds what a distillate lost and what it made up. It is computed, and asks no model."""

from collections.abc import Iterable
from typing import NamedTuple

from ..graph.node_text import sent_answer
from ..text.values import Holder, Value, values_in
from .runs import Run

LATER_TURNS = 200


class Loss(NamedTuple):
    value: Value
    used_later: bool


class Check(NamedTuple):
    missing: list[Loss]  # those that later turns use come first
    invented: list[Value]
    saving: int

    @property
    def longer(self) -> bool:
        return self.saving < 0


def texts_of(run: Run) -> list[tuple[str, str]]:
    """Who said what, without the attachments, which are never lost."""
    said = [(("Q", node.passage), ("Q", node.question), ("A", sent_answer(node))) for node in run.turns]
    return [(who, text) for turn in said for who, text in turn if text]


def later_text(run: Run) -> Holder:
    """What the nearest turns after a run say."""
    canvas, queue = run.canvas, [run.ids[-1]]
    seen = set(queue)
    for id in queue:
        for wire in canvas.outgoing[id]:
            if wire.on and wire.target not in seen and len(queue) <= LATER_TURNS:
                seen.add(wire.target)
                queue.append(wire.target)
    nodes = [canvas.nodes[id] for id in queue[1:] if not canvas.nodes[id].archived]
    return Holder(text for node in nodes for text in (node.question, node.answer))


def _distinct(values: Iterable[Value]) -> list[Value]:
    """Each value once, with the last sentence that holds it: that is the one that still stands."""
    return list({value.text: value for value in values}.values())


def check(run: Run, distillate: str) -> Check:
    texts = [text for _, text in texts_of(run)]
    kept, later = Holder([run.with_highlights(distillate)]), later_text(run)
    held = _distinct(value for text in texts for value in values_in(text))
    missing = [Loss(value, value in later) for value in held if value not in kept]
    files = [run.canvas.blobs[each.text] for node in run.turns for each in node.attachments if each.text]
    names = [each.name for node in run.turns for each in node.attachments]
    source = Holder([*texts, *files, *names, *run.highlights])
    invented = [value for value in _distinct(values_in(distillate)) if value not in source]
    return Check(sorted(missing, key=lambda loss: not loss.used_later), invented, run.saving(distillate))


def carry_over(distillate: str, value: Value) -> str:
    """Adds the sentence that holds a lost value, word for word."""
    return f"{distillate.rstrip()}\n\n> {value.sentence}".lstrip()
