"""A `Canvas` holds the nodes and wires at one moment, and a `Change` leads from one moment to the next."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from operator import attrgetter
from typing import TypeVar

from ..base.errors import Problem
from .blobs import Blobs
from .model import Node, Wire
from .node_text import measured
from .recall import Recall
from .staleness import find_stale

_ORDER = attrgetter("order")
_Record = TypeVar("_Record", Node, Wire)


class Change:
    """One named edit: the new state of each node and wire that it touches, None if it is removed."""

    def __init__(self, label: str, subject: str = "") -> None:
        self.label = label
        self.subject = subject  # the node to look at afterwards
        self.nodes: dict[str, Node | None] = {}
        self.wires: dict[str, Wire | None] = {}
        self.blobs: dict[str, str] = {}

    def put(self, *records: Node | Wire) -> "Change":
        for record in records:
            if isinstance(record, Node):
                self.nodes[record.id] = measured(record)
            else:
                self.wires[record.id] = record
        return self


class Canvas:
    """Never modified, so any thread may read one, and a change can be priced by trying it."""

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        wires: Iterable[Wire] = (),
        blobs: Blobs | None = None,
        stale_notice: bool = True,
        screened: Callable[[Recall], Recall] = lambda recall: recall,
    ) -> None:
        self.screened = screened  # strikes from a turn's recall whatever has been withdrawn since
        self.nodes = {node.id: node for node in nodes}
        self.wires = {wire.id: wire for wire in sorted(wires, key=_ORDER)}
        self.distilled = frozenset([id for id, node in self.nodes.items() if node.condensed_from])
        self.blobs = Blobs() if blobs is None else blobs
        self.stale_notice = stale_notice
        self.next_order = 1 + max(map(_ORDER, (*self.nodes.values(), *self.wires.values())), default=0)
        # The same object for as long as a drawing's layout stays valid.
        self.shape = object()
        # What was stale when we last looked, and the nodes whose requests have been touched since.
        self._known: tuple[frozenset[str], frozenset[str] | None] = (frozenset(), None)
        # Shared with every later canvas, since switching back and undoing both return to a recent state.
        self._recent: deque[tuple[object, frozenset[str]]] = deque(maxlen=8)

        self.incoming: dict[str, list[Wire]] = {id: [] for id in self.nodes}
        self.outgoing: dict[str, list[Wire]] = {id: [] for id in self.nodes}
        # What the compiler sees: path wires as plain adjacency, and references, where they are on.
        self.parents: dict[str, list[str]] = {id: [] for id in self.nodes}
        self.references: list[Wire] = []
        for wire in self.wires.values():
            self.incoming[wire.target].append(wire)
            self.outgoing[wire.source].append(wire)
            if wire.on and wire.kind == "path":
                self.parents[wire.target].append(wire.source)
            elif wire.on:
                self.references.append(wire)

    @property
    def stale(self) -> frozenset[str]:
        stale, touched = self._known
        if touched is None or touched:
            state = (self.nodes, self.wires)
            if repeats := [found for other, found in tuple(self._recent) if other == state]:
                stale = repeats[0]
            else:
                stale = find_stale(self, stale, touched)
                self._recent.append((state, stale))
            self._known = (stale, frozenset())
        return stale

    def node(self, id: str) -> Node:
        try:
            return self.nodes[id]
        except KeyError:
            raise Problem(f"Node {id} is no longer on the canvas. Undo may bring it back.") from None

    def resolve(self, prefix: str) -> str:
        """The id that is `prefix`, or else the only one that starts with it."""
        if prefix in self.nodes:
            return prefix
        found = [id for id in self.nodes if prefix and id.startswith(prefix)]
        if not found:
            raise Problem(f"There is no node '{prefix}' on this canvas. `thoughtdag log` lists the ids.")
        if len(found) > 1:
            raise Problem(
                f"'{prefix}' starts {len(found)} node ids ({', '.join(found[:4])}). Type more of it."
            )
        return found[0]

    def between(self, source: str, target: str) -> list[Wire]:
        return [wire for wire in self.incoming[target] if wire.source == source]

    def descendants(self, *ids: str, paths_only: bool = False) -> set[str]:
        """The nodes themselves and all that wires lead to from them, off wires included."""
        found, queue, outgoing = set(ids), list(ids), self.outgoing
        for id in queue:
            for wire in outgoing[id]:
                if wire.target not in found and (wire.kind == "path" or not paths_only):
                    found.add(wire.target)
                    queue.append(wire.target)
        return found

    def apply(self, change: Change) -> "Canvas":
        self.blobs.update(change.blobs)
        after = copy(self)
        stale, touched = self._known
        after._known = (stale, None if touched is None else touched.union(self._touched_by(change)))
        after.nodes = _patched(self.nodes, change.nodes)
        after.wires = _patched(self.wires, change.wires)
        distilled = [id for id, node in change.nodes.items() if node and node.condensed_from]
        after.distilled = self.distilled.difference(change.nodes).union(distilled)
        written = [record for record in (*change.nodes.values(), *change.wires.values()) if record]
        after.next_order = max([self.next_order, *(record.order + 1 for record in written)])

        came_or_went = [id for id in change.nodes if (id in self.nodes) != (id in after.nodes)]
        if came_or_went or any(_route(self.wires.get(id)) != _route(new) for id, new in change.wires.items()):
            after.shape = object()
        if came_or_went or change.wires:
            after._reindex(self, change, came_or_went)
        return after

    def _touched_by(self, change: Change) -> Iterator[str]:
        changed = {id for id, node in change.nodes.items() if _bearing(self.nodes.get(id)) != _bearing(node)}
        yield from changed
        if changed:
            yield from (id for id in self.distilled if not changed.isdisjoint(self.nodes[id].condensed_from))
        for id, wire in change.wires.items():
            yield from (each.target for each in (self.wires.get(id), wire) if each and each.on)

    def _reindex(self, before: "Canvas", change: Change, came_or_went: list[str]) -> None:
        new = [wire for wire in change.wires.values() if wire]
        touched = [before.wires[id] for id in change.wires if id in before.wires] + new

        def untouched(wires: Iterable[Wire]) -> list[Wire]:
            return [wire for wire in wires if wire.id not in change.wires]

        def rebuilt(index: dict[str, list[Wire]], end: str) -> dict[str, list[Wire]]:
            lists = {
                id: untouched(index.get(id, ())) for id in {*came_or_went, *map(attrgetter(end), touched)}
            }
            for wire in new:
                lists[getattr(wire, end)].append(wire)
            return {id: sorted(wires, key=_ORDER) for id, wires in lists.items()}

        incoming = rebuilt(before.incoming, "target")
        self.incoming = before.incoming | incoming
        self.outgoing = before.outgoing | rebuilt(before.outgoing, "source")
        self.parents = before.parents | {
            id: [wire.source for wire in wires if wire.on and wire.kind == "path"]
            for id, wires in incoming.items()
        }
        self.references = sorted(
            untouched(before.references) + [wire for wire in new if wire.on and wire.kind != "path"],
            key=_ORDER,
        )
        for id in came_or_went:
            if id not in self.nodes:
                del self.incoming[id], self.outgoing[id], self.parents[id]


def _patched(records: dict[str, _Record], patch: Mapping[str, _Record | None]) -> dict[str, _Record]:
    result = dict(records) if patch else records
    for id, record in patch.items():
        if record is None:
            result.pop(id, None)
        else:
            result[id] = record
    return result


def _bearing(node: Node | None) -> object:
    """Returns the parts of a node that staleness depends on."""
    return node and (
        (node.kind, node.digest, node.answer_tokens, node.version.fingerprint, node.archived),
        node.version.origin,
        (node.role, node.role_mode, node.role_from, node.attachments),
        (node.excluded, node.included, node.without),
    )


def _route(wire: Wire | None) -> object:
    return wire and (wire.source, wire.target, wire.kind == "path", wire.order)
