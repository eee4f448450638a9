"""This module pairs a condensed tree with its original, so that the user can move between them, compare them,
distil a run again or prune the original.
"""

import asyncio
from functools import partial

from msgspec.structs import replace

from ..answers.answer import Answering
from ..answers.asker import Asker
from ..answers.generation import Generation, Outcome
from ..base.errors import Problem
from ..graph import edits
from ..graph.canvas import Canvas, Change
from ..graph.model import Node, new_id
from ..graph.walk import walk
from ..jobs.job import Plan
from ..materials.drafts import Draft, drop_unsent
from .build import distill_version, freshen
from .originals import tree_of
from .review import Distillate
from .runs import Run


def sources(canvas: Canvas, node: Node) -> list[str]:
    """What a node was copied or distilled from, as far as that is still on the canvas."""
    return [
        id for id in ([node.copied_from] if node.copied_from else node.condensed_from) if id in canvas.nodes
    ]


def twins(canvas: Canvas, id: str) -> list[list[str]]:
    """Where a node stands in other trees: its original first, then its copies, newest first.

    A turn that was asked after the copy was built has the twins of the nearest turn behind it.
    """
    made_from: dict[str, list[list[str]]] = {}
    for node in sorted(canvas.nodes.values(), key=lambda node: -node.order):
        for source in sources(canvas, node):
            made_from.setdefault(source, []).append([node.id])
    for each in reversed(walk(canvas, id)):
        if found := list(filter(None, [sources(canvas, canvas.nodes[each]), *made_from.get(each, [])])):
            return found
    raise Problem("This node is in no condensed tree, and has none. Condense its tree first.")


def pair(canvas: Canvas, id: str) -> tuple[str, str]:
    """The node of the original and the node of the condensed tree that stand at the same point."""
    node = canvas.node(id)
    if found := sources(canvas, node):
        return found[-1], id
    copies = [other for other in canvas.nodes.values() if id in sources(canvas, other)]
    if not copies:
        raise Problem(
            f"{edits.quoted(node)} is not in both trees. Choose a node that was there when it was condensed."
        )
    newest = max(copies, key=lambda other: other.order)
    return sources(canvas, newest)[-1], newest.id


def archive_original(canvas: Canvas, id: str) -> Change:
    """Archive the tree that the one at `id` was condensed from, with what was asked there since."""
    condensed = tree_of(canvas, [pair(canvas, id)[1]])
    originals = {source for each in condensed for source in sources(canvas, canvas.nodes[each])}
    # The user may have wired the two trees together.
    copies = canvas.descendants(
        *(each for each in condensed - originals if sources(canvas, canvas.nodes[each]))
    )
    change = edits.archive(canvas, sorted(canvas.descendants(*originals) - copies))
    change.label, change.subject = "archive the original tree", pair(canvas, id)[1]
    # Pruning the original changes nothing that was distilled, so it makes no distill node stale.
    freshen(canvas, change, [each for each in canvas.distilled & copies if each not in canvas.stale])
    return change


def run_behind(canvas: Canvas, id: str) -> Run:
    """What is left today of the run that a distill node replaced."""
    node = canvas.node(id)
    if not node.condensed_from:
        raise Problem(f"{edits.quoted(node)} is no distill node. Choose one that replaced a run.")
    ids = [each for each in node.condensed_from if each in canvas.nodes and not canvas.nodes[each].archived]
    if not ids:
        raise Problem("The turns that this replaced are all archived or deleted. Restore them first.")
    return Run(canvas, [edits.settled(canvas.nodes[each]).id for each in ids])


def redistil(canvas: Canvas, id: str, run: Run, distillate: Distillate) -> Change:
    """Give a distill node a new version."""
    if run_behind(canvas, id).basis != run.basis:
        raise Problem("The run changed meanwhile. Distil it again.")
    node = canvas.nodes[id]
    version = replace(distill_version(run, distillate), fingerprint=-1)
    change = Change(f"distil {edits.quoted(node)} again", id)
    change.put(replace(node, versions=(*node.versions, version), active=len(node.versions)))
    freshen(canvas, change, [id])
    return change


class Side:
    def __init__(self, name: str, draft: Draft, asker: Asker) -> None:
        self.name = name
        self.draft = draft
        request = draft.preview(asker.workspace.canvas)
        outlay = asker.gauge_for(request.canvas.nodes[request.target]).outlay([request.tokens])
        # That the original no longer fits is the very reason to condense.
        self.outlay, self.tokens = outlay._replace(too_long=0), outlay.sent
        self.generation: Generation | None = None
        self.outcome: Outcome | None = None

    @property
    def text(self) -> str:
        return self.generation.text if self.generation else ""

    @property
    def answered(self) -> bool:
        return bool(self.outcome and self.outcome.answered)


class Comparison(Answering):
    """Both questions become turns, with receipts, in one undo step."""

    def __init__(self, asker: Asker, id: str, question: str) -> None:
        super().__init__()
        self._asker = asker
        original, condensed = pair(asker.workspace.canvas, id)
        self.original = Side("Original", Draft(question, (original,)), asker)
        self.condensed = Side("Condensed", Draft(question, (condensed,)), asker)
        self.plan = Plan((self.condensed.outlay, self.original.outlay))

    async def run(self) -> Outcome:
        """The condensed tree goes first, since the original may no longer fit the window."""
        batch = new_id()
        for side in (self.condensed, self.original):
            side.generation = await self._begin(partial(self._asker.ask, side.draft, None, batch))
            side.outcome = outcome = await self._finish(side.generation)
            if not self.condensed.answered:
                return outcome
        await asyncio.to_thread(drop_unsent, self._asker.workspace, self.original.draft.question)
        return outcome
