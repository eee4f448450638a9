"""These edits connect, switch and remove wires, and delete nodes. None of them can make a cycle of paths."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..base.errors import Problem
from .canvas import Canvas, Change
from .edits import describe, quoted, unused_id, wireable
from .model import Wire, WireKind

KIND_NAMES: dict[WireKind, str] = {"path": "path", "quote": "quote", "full": "full reference"}


def _ends(canvas: Canvas, source: str, target: str) -> str:
    return f"{quoted(canvas.node(source))} → {quoted(canvas.node(target))}"


def _existing(canvas: Canvas, source: str, target: str) -> list[Wire]:
    ends = _ends(canvas, source, target)
    if not (wires := canvas.between(source, target)):
        raise Problem(f"There is no wire {ends}. Wires run from the earlier node to the later one.")
    return wires


def connect(canvas: Canvas, source: str, target: str, kind: WireKind = "path") -> Change:
    """Add a wire, or give the one that is there this kind and switch it on."""
    ends = _ends(canvas, wireable(canvas, source).id, wireable(canvas, target).id)
    change = Change(f"wire {ends} as a {KIND_NAMES[kind]}", target)
    # A reference brings no references of its own, so a loop that it closes still compiles.
    if source == target or (kind == "path" and source in canvas.descendants(target, paths_only=True)):
        raise Problem(
            f"The wire {ends} would make a cycle. Wire an earlier node into a later one, or quote it."
        )
    if wires := canvas.between(source, target):
        return change.put(*(replace(wire, kind=kind, on=True) for wire in wires))
    return change.put(Wire(unused_id(canvas), source, target, canvas.next_order, kind))


def switch(canvas: Canvas, source: str, target: str, on: bool) -> Change:
    change = Change(f"switch {'on' if on else 'off'} {_ends(canvas, source, target)}", target)
    return change.put(*(replace(wire, on=on) for wire in _existing(canvas, source, target)))


def disconnect(canvas: Canvas, source: str, target: str) -> Change:
    change = Change(f"remove the wire {_ends(canvas, source, target)}", target)
    change.wires = {wire.id: None for wire in _existing(canvas, source, target)}
    return change


def delete(canvas: Canvas, ids: Sequence[str]) -> Change:
    """Remove nodes. A path that ran through them is joined up, so what follows keeps its past."""
    gone = dict.fromkeys(ids)
    change = Change(f"delete {describe([canvas.node(id) for id in gone])}", ids[0])
    change.nodes = dict.fromkeys(gone)
    change.wires = {wire.id: None for id in gone for wire in canvas.incoming[id] + canvas.outgoing[id]}
    orphans = [wire.target for id in gone for wire in canvas.outgoing[id] if wire.kind == "path"]
    order = canvas.next_order
    for target in dict.fromkeys(id for id in orphans if id not in gone):
        for source, on in _paths_around(canvas, target, gone).items():
            # All of the target's paths are renumbered, so that a new one takes the old one's place.
            present = canvas.between(source, target)
            paths = [wire for wire in present if wire.kind == "path"]
            change.wires |= {wire.id: None for wire in paths[1:]}  # only an imported file doubles a path
            wire = next(iter(paths + present), None)
            if wire and wire.kind != "path" and not on:
                continue
            change.put(
                replace(wire or Wire(unused_id(canvas), source, target), order=order, kind="path", on=on)
            )
            order += 1
    return change


def _paths_around(canvas: Canvas, target: str, gone: dict[str, None]) -> dict[str, bool]:
    """The target's path sources in walk order, looking through `gone`, and whether each is on."""
    sources: dict[str, bool] = {}
    seen: set[tuple[str, bool]] = set()
    stack = [(target, True)]
    while stack:
        id, on = step = stack.pop()
        if step in seen:
            continue
        seen.add(step)
        if id == target or id in gone:
            stack += [
                (wire.source, on and wire.on) for wire in reversed(canvas.incoming[id]) if wire.kind == "path"
            ]
        elif on and not sources.get(id):
            sources.pop(id, None)
            sources[id] = True
        else:
            sources.setdefault(id, False)
    return sources
