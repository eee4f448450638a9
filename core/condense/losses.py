"""The loss check finds what a distillate lost and what it made up. It is computed, and asks no model."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..base.text import one_line
from ..graph.node_text import sent_answer
from ..text.values import Holder, Value, values_in
from .runs import Run

LATER_TURNS = 200
SHOWN = 10  # losses, before the rest are asked for
_PASSING = re.compile(
    r"/(?:tmp|temp|var/folders)/|^/[\w:-]+$"
    r"|^\d{1,2}:\d\d|^\d{4}-\d\d-\d\d|^[0-9a-f-]{12,}$|^\d+(?:\.\d+)? ?m?s$|^\d$"
)


class Loss(NamedTuple):
    value: Value
    used_later: bool

    @property
    def weight(self) -> int:
        """The user's words come first, and temporary paths, times and the like last."""
        if self.value.kind == "words":
            return 3
        if _PASSING.search(self.value.text):
            return 1 if self.used_later and self.value.text[1:] else -1
        return 2 if self.used_later else 0


class Check(NamedTuple):
    missing: list[Loss]  # the weightiest first
    invented: list[Value]
    saving: int

    @property
    def longer(self) -> bool:
        return self.saving < 0


def texts_of(run: Run) -> list[str]:
    """Returns what was said, without the attachments, which are never lost."""
    return [text for node in run.turns for text in (node.passage, node.question, sent_answer(node)) if text]


def listed(values: list[str]) -> str:
    more = f" · and {len(values) - SHOWN:,} more" if values[SHOWN:] else ""
    return " · ".join(one_line(each, 80) for each in values[:SHOWN]) + more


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
    texts, sent = texts_of(run), run.as_sent(distillate)
    kept, later, folded = Holder([sent]), later_text(run), " ".join(sent.split())
    words = [line.text for line in run.lines if line.kind in ("said", "rejected")]
    missing = [
        Loss(Value("words", text, text), False) for text in words if " ".join(text.split()) not in folded
    ]
    held = _distinct(value for text in texts for value in values_in(text))
    missing += [Loss(value, value in later) for value in held if value not in kept]
    files = [run.canvas.blobs[each.text] for node in run.turns for each in node.attachments if each.text]
    names = [each.name for node in run.turns for each in node.attachments]
    source = Holder([*texts, *files, *names, *run.highlights, run.brief, *(line.text for line in run.lines)])
    invented = [value for value in _distinct(values_in(distillate)) if value not in source]
    return Check(sorted(missing, key=lambda loss: -loss.weight), invented, run.saving(distillate))


def carry_over(distillate: str, value: Value) -> str:
    """Adds the user's words, or the sentence that holds a lost value, word for word."""
    lead = "The user said: " if value.kind == "words" else "> "
    return f"{distillate.rstrip()}\n\n{lead}{value.sentence}".lstrip()
