"""This module records hand-offs.

An anchor leaves with a node's context, so that the agent's session can be wired back to that node.
"""

import re
from typing import Literal

from msgspec import Struct

from ..graph.model import now
from ..graph.node_text import digest
from ..store.store import Store
from . import DEPARTURE

Mode = Literal["side", "continue"]

ANCHOR = "thoughtdag-return:"
LEFT_OUT = "(The context above was handed over here.)"
_TOKEN = rf"{ANCHOR}([0-9a-f]{{14}})"
# The context itself, in the wrapper that Pi gives a file, and the line that points to it.
_HANDED_OVER = (
    r"(?s)(?:<file [^>\n]*>\s*)?<!-- {0} -->.*?<!-- /{0} -->(?:\s*</file>)?",
    r"\[{0}\] Read [^\n]* first: it is our conversation so far\.(?: It has \d+ lines\. [^\n]* last line\.)?",
)


class Departure(Struct):
    token: str
    canvas: str
    node: str
    mode: Mode
    time: str

    def wrap(self, context: str) -> str:
        return f"<!-- {ANCHOR}{self.token} -->\n{context}\n<!-- /{ANCHOR}{self.token} -->\n"

    def pointer(self, file: str, lines: int) -> str:
        return (
            f"[{ANCHOR}{self.token}] Read {file} first: it is our conversation so far. It has {lines} lines. "
            "If you were given only its start, read on in ranges up to the closing anchor on its last line."
        )


def depart(store: Store, canvas: str, node: str, mode: Mode) -> Departure:
    departure = Departure(f"{digest(canvas, node, mode):014x}", canvas, node, mode, now())
    store.remember(canvas, DEPARTURE + departure.token, departure)
    return departure


def departures(store: Store, canvas: str) -> list[Departure]:
    return store.recall_all(canvas, DEPARTURE, Departure)


def tokens_in(question: str) -> list[str]:
    return re.findall(_TOKEN, question)


def without_handed_over(question: str) -> str:
    """Removes the handed-over context from a question, since the wire from the departure node sends it."""
    shorter = question
    for token in dict.fromkeys(tokens_in(question)):
        for pattern in _HANDED_OVER:
            shorter = re.sub(pattern.format(ANCHOR + token), "", shorter)
    return question if shorter == question else shorter.strip() or LEFT_OUT
