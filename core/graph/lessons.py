"""A turn that is ruled out may leave a lesson: a note that the other branches of its fork are sent."""

from collections.abc import Container

from msgspec.structs import replace

from . import edits
from .canvas import Canvas, Change
from .model import Node
from .walk import walk


def lesson_of(canvas: Canvas, id: str) -> Node | None:
    return next((node for node in canvas.nodes.values() if node.lesson_of == id), None)


def rule_out(canvas: Canvas, id: str, lesson: str) -> Change:
    """Mark a turn as ruled out, and write its lesson or reword the one that it has."""
    text = " ".join(edits.require_text(lesson, "lesson").split())
    change = edits.mark(canvas, edits.turn(canvas, id).id, "ruleout")
    change.label = f"rule out {edits.quoted(canvas.nodes[id])}, and keep its lesson"
    note = lesson_of(canvas, id)
    if note is None:
        added = edits.add_note(canvas, text)
        note = added.nodes[added.subject]
        assert note
    return change.put(replace(note.with_version(note.active, question=text), lesson_of=id, archived=False))


def lessons_for(canvas: Canvas, parents: tuple[str, ...]) -> list[str]:
    """Returns the lessons that a new question with these parents is due, and has not been offered yet."""
    notes = [node for node in canvas.nodes.values() if node.lesson_of and not node.archived]
    walked: set[str] = set()
    for parent in parents if notes else ():
        walked.update(walk(canvas, parent, walked))
    return [
        note.id
        for note in notes
        if (turn := canvas.nodes.get(note.lesson_of))
        and turn.version.mark == "ruleout"
        and (turn.id not in walked or turn.archived)
        and note.id not in walked
        and not any(wire.target in walked for wire in canvas.outgoing[note.id])
        and _shares_fork(canvas, turn, note, walked)
    ]


def _shares_fork(canvas: Canvas, turn: Node, note: Node, walked: Container[str]) -> bool:
    """Whether a path meets the turn's own at or below the fork that the turn had when it was ruled out."""
    nodes, id = canvas.nodes, turn.id
    if turn.fan and any(node.fan == turn.fan and node.id in walked for node in nodes.values()):
        return True  # The turns of a fan-out are branches of one fork, even if they are roots.
    while above := [each for each in canvas.parents[id] if not nodes[each].lesson_of]:
        # Files fork only those branches that share no turn.
        main = [each for each in above if nodes[each].kind == "turn" or canvas.parents[each]]
        if any(each in walked for each in main or above):
            return True
        if not main:
            return False
        others = [wire.target for wire in canvas.outgoing[main[0]] if wire.kind == "path" and wire.on]
        if any(other != id and nodes[other].order < note.order for other in others):
            return False
        id = main[0]
    return False
