"""This module builds the condensed tree as a copy beside the original, which is never touched."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count
from ..graph import edits
from ..graph.canvas import Canvas, Change
from ..graph.model import Reviewer, Version, now
from ..graph.staleness import fingerprints
from .originals import tree_of
from .review import Distillate
from .runs import Run, scan

BRANCH = "condensed"


class Copy(Change):
    def __init__(self, label: str) -> None:
        super().__init__(label)
        self.copies: dict[str, str] = {}  # by the original's id
        self.distilled: dict[str, Run] = {}  # by the distill node's id


def build(canvas: Canvas, approved: Sequence[tuple[Run, Distillate]]) -> Copy:
    if not approved:
        raise Problem("No run is approved, so there is nothing to build. Approve one first.")
    today = {run.ids: run for run in scan(canvas)}
    folds: dict[str, tuple[Run, Distillate]] = {}
    for run, distillate in approved:
        if run.ids not in today or today[run.ids].basis != run.basis:
            raise Problem(f"The run at {edits.quoted(run.turns[0])} has changed. Review it again.")
        folds |= dict.fromkeys(run.ids, (today[run.ids], distillate))

    copy = Copy(f"condense {count(len(approved), 'run')}")
    taken: set[str] = set()

    def new_id() -> str:
        while (id := edits.unused_id(canvas)) in taken:
            pass
        taken.add(id)
        return id

    originals = sorted(map(canvas.node, tree_of(canvas, folds)), key=lambda node: node.order)
    stands_for: dict[str, str] = {}
    for order, node in enumerate(originals, canvas.next_order):
        if edits.settled(node).id in stands_for:
            continue
        id = new_id()
        if node.id in folds:
            run, distillate = folds[node.id]
            new = replace(run.as_node(id, distill_version(run, distillate)), created=now())
            copy.distilled[id] = run
            stands_for |= dict.fromkeys(run.ids, id)
        else:
            # A copy of a reviewer must not spend tokens beside its original.
            reviewer = node.reviewer and Reviewer()
            new = replace(node, id=id, copied_from=node.id, foreign="", fan="", reviewer=reviewer)
            stands_for[node.id] = copy.copies[node.id] = id
        head = folds[node.id][0].ids[0] if node.id in folds else node.id
        if node.kind == "turn" and not canvas.incoming[head]:
            new = replace(new, branch=f"{new.branch.removesuffix(BRANCH)} {BRANCH}".strip())
        copy.put(replace(new, order=order))

    for copied in [node for node in copy.nodes.values() if node and (node.without or node.lesson_of)]:
        without = tuple(stands_for[id] for id in copied.without if id in stands_for)
        copy.put(replace(copied, without=without, lesson_of=stands_for.get(copied.lesson_of, "")))

    wires = sorted(
        (wire for node in originals for wire in canvas.incoming[node.id]), key=lambda wire: wire.order
    )
    for order, wire in enumerate(wires, canvas.next_order):
        source, target = stands_for[wire.source], stands_for[wire.target]
        if source != target:
            copy.put(replace(wire, id=new_id(), source=source, target=target, order=order, foreign=""))
    copy.subject = next(iter(copy.distilled))
    freshen(canvas, copy, list(copy.nodes))
    return copy


def freshen(canvas: Canvas, change: Change, ids: Sequence[str]) -> None:
    """Make some nodes fresh on the canvas that a change leads to."""
    after = canvas.apply(change)
    today = fingerprints(after, ids)
    for id in ids:
        node = after.nodes[id]
        # Versions that answered the same request stay in step.
        same = node.version.fingerprint
        versions = (
            replace(each, fingerprint=today[id]) if each.fingerprint == same else each
            for each in node.versions
        )
        change.nodes[id] = replace(node, versions=tuple(versions))


def distill_version(run: Run, distillate: Distillate) -> Version:
    return replace(
        run.as_version(distillate.text),
        origin=distillate.origin,
        model=distillate.model,
        notice=distillate.notice,
        receipt=distillate.receipt,
    )
