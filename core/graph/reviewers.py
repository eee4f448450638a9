"""A reviewer is a turn that reads a branch through references, so that no turn of the branch is sent it."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count
from . import branches, edits
from .canvas import Canvas, Change
from .model import Node, Reviewer, Wire, WireKind
from .walk import reach

QUESTION = "Review the conversation above, and its last answer most of all. Be brief and specific."
MOST_ROUNDS = 100
MOST_FOLLOWING = 12


def name_of(node: Node) -> str:
    return node.branch or "reviewer"


def watches(canvas: Canvas) -> list[Wire]:
    """Returns the wires through which reviewers read, apart from those that are off or archived."""
    nodes = canvas.nodes
    return [
        wire
        for wire in canvas.references
        if wire.watch and nodes[wire.target].reviewer and not nodes[wire.target].archived
    ]


def watching(canvas: Canvas, walked: Container[str]) -> list[Node]:
    """Returns the reviewers of a branch, given its nodes, with those of its latest turns first."""
    latest_first = sorted(watches(canvas), key=lambda wire: -canvas.nodes[wire.source].order)
    ids = {wire.target: None for wire in latest_first if wire.source in walked and wire.target not in walked}
    return [canvas.nodes[id] for id in ids]


def following(canvas: Canvas) -> list[str]:
    """Returns the reviewers that would spend tokens by themselves."""
    ids = {wire.target: None for wire in watches(canvas)}
    return [id for id in ids if reviewer_of(canvas, id).active]


def due(canvas: Canvas, answered: str) -> list[str]:
    """Returns the reviewers that gain a version after an answer."""
    if not (active := following(canvas)) or answered not in canvas.nodes:
        return []
    return [node.id for node in watching(canvas, reach(canvas, answered).walked) if node.id in active]


def reviewer_of(canvas: Canvas, id: str) -> Reviewer:
    if (reviewer := canvas.node(id).reviewer) is None:
        raise Problem(f"{edits.quoted(canvas.nodes[id])} is no reviewer. Choose the reviewer's own node.")
    return reviewer


def add(canvas: Canvas, id: str, name: str, role: str, reviewer: Reviewer, model: str = "") -> Change:
    """Add an unanswered reviewer of the branch that ends at a turn."""
    reviewed = edits.settled(edits.turn(canvas, id))
    if reviewed.archived:
        raise Problem(f"{edits.quoted(reviewed)} is archived. Restore it first.")
    if not reviewed.answer_tokens:
        raise Problem(f"{edits.quoted(reviewed)} has no answer to review. Choose a turn that has one.")
    if not 1 <= reviewer.limit <= MOST_ROUNDS:
        raise Problem(f"A reviewer follows for 1 to {MOST_ROUNDS} rounds. Choose a number in that range.")
    _require_room(canvas, int(reviewer.follows))
    change = edits.add_turn(canvas, QUESTION, model=model)
    change.label = f"have {name} review {edits.quoted(reviewed)}"
    node = canvas.apply(change).nodes[change.subject]
    node = replace(node, branch=name, role=role, role_mode="reset", reviewer=reviewer, supplied=QUESTION)
    change.put(Wire(edits.unused_id(canvas), id, node.id, canvas.next_order, "full", watch=True))
    return _with_sources(canvas, change, node, id)


def next_round(canvas: Canvas, id: str, answered: str) -> Change:
    """Move a reviewer on to a later answer, and count the round. It pauses after its last."""
    node, reviewer = canvas.node(id), reviewer_of(canvas, id)
    if id not in due(canvas, answered):
        raise Problem(f"{name_of(node)} no longer follows this branch.")
    walked, used = reach(canvas, answered).walked, reviewer.used + 1
    wire = next(each for each in watches(canvas) if each.target == id and each.source in walked)
    node = replace(node, reviewer=replace(reviewer, used=used, paused=used >= reviewer.limit))
    change = Change(f"have {name_of(node)} review {edits.quoted(canvas.nodes[answered])}", id)
    change.put(node, replace(wire, source=answered))
    return _with_sources(canvas, change, node, answered) if wire.kind == "full" else change


def _with_sources(canvas: Canvas, change: Change, node: Node, id: str) -> Change:
    """A reference holds only questions and answers, so the files and quotes of the branch are added to it."""
    found, nodes = reach(canvas, id), canvas.nodes
    sent = [nodes[each] for each in found.order if not nodes[each].archived and each not in found.left_out]
    sources: dict[str, WireKind] = {each.id: "quote" for each in sent if each.kind != "turn"}
    sources |= {each.wire.source: each.wire.kind for each in found.references}
    wired = {node.id, *(wire.source for wire in canvas.incoming.get(node.id, ()))}
    for order, source in enumerate((each for each in sources if each not in wired), canvas.next_order + 1):
        change.put(Wire(edits.unused_id(canvas), source, node.id, order, sources[source]))
    held = [each for turn in sent if turn.kind == "turn" for each in turn.attachments if not each.kind]
    return change.put(
        replace(
            node,
            attachments=tuple({each.id: each for each in (*node.attachments, *held)}.values()),
            without=tuple(sorted(found.left_out)),
            excluded=tuple(sorted(found.excluded)),
        )
    )


def pause(canvas: Canvas, ids: Sequence[str]) -> Change:
    change = Change(f"pause {count(len(ids), 'reviewer')}", ids[0])
    for id in ids:
        change.put(replace(canvas.node(id), reviewer=replace(reviewer_of(canvas, id), paused=True)))
    return change


def resume(canvas: Canvas, ids: Sequence[str]) -> Change:
    """Have reviewers follow, from the next answer on. One that had used all its rounds gets them anew."""
    _require_room(canvas, len(set(ids).difference(following(canvas))))
    change = Change(f"have {count(len(ids), 'reviewer')} follow", ids[0])
    for id in ids:
        old = reviewer_of(canvas, id)
        _watched(canvas, id)
        new = replace(old, follows=True, paused=False, used=old.used if old.used < old.limit else 0)
        change.put(replace(canvas.nodes[id], reviewer=new))
    return change


def _require_room(canvas: Canvas, more: int) -> None:
    if more and len(following(canvas)) + more > MOST_FOLLOWING:
        raise Problem(f"At most {MOST_FOLLOWING} reviewers can follow on one canvas. Pause or archive some.")


def _watched(canvas: Canvas, id: str) -> str:
    for wire in watches(canvas):
        if wire.target == id:
            return wire.source
    raise Problem(
        f"{name_of(canvas.nodes[id])} is archived, or its wire is off or gone. Restore that, or review anew."
    )


def bring_in(canvas: Canvas, id: str) -> Change:
    """Put a criticism at the end of its branch. It is a copy, so that later rounds make nothing stale."""
    reviewer_of(canvas, id)
    node = edits.settled(canvas.nodes[id])
    if not node.answer.strip():
        raise Problem(f"{name_of(node)} has written nothing yet. Regenerate it first.")
    source = _watched(canvas, id)
    end = [source, *branches.onward(canvas, source)][-1]
    text = f"Criticism from {name_of(node)}\n\n{node.answer}"
    if canvas.nodes[end].question == text:
        return Change("", end)
    change = edits.add_note(canvas, text)
    change.label = f"bring in the criticism from {name_of(node)}"
    # Briefs must not take it for the user's words, and a distillate would not hold it, so it is pinned.
    note = (
        canvas.apply(change).nodes[change.subject].with_version(0, origin="model", model=node.version.model)
    )
    return change.put(
        replace(note, in_place=True, pinned=True),
        Wire(edits.unused_id(canvas), end, note.id, canvas.next_order),
    )
