"""A `Canvas` holds the nodes and wires at one moment, and a `Change` leads from one moment to the next."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from operator import attrgetter
from typing import TypeVar

from ..base.errors import Problem
from .blobs import Blobs
from .model import Node, Wire
from .node_text import digest, measured
from .numbering import Numbering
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


class _Finding:
    """What is stale in one state of a canvas. A thread that needs it waits for one that is finding it."""

    def __init__(self, state: int) -> None:
        self.state = state
        self.lock = threading.Lock()
        self.stale: frozenset[str] | None = None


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
        self.archived = frozenset([id for id, node in self.nodes.items() if node.archived])
        self.lessons = frozenset([id for id, node in self.nodes.items() if node.lesson_of])
        # Their requests depend on nodes from which no wire need lead to them.
        self._borrowers = self.distilled.union([id for id, node in self.nodes.items() if node.role_from])
        self.blobs = Blobs() if blobs is None else blobs
        self.stale_notice = stale_notice
        self.next_order = 1 + max(map(_ORDER, (*self.nodes.values(), *self.wires.values())), default=0)
        # The same object for as long as a drawing's layout stays valid.
        self.shape = object()
        self.grown_from: tuple[object, Wire] | None = (
            None  # the shape before, if one node and wire were added
        )
        # What was stale when we last looked, and the nodes whose requests have been touched since.
        self._known: tuple[frozenset[str], frozenset[str] | None] = (frozenset(), None)
        self._numbered: tuple[Numbering | None, frozenset[str]] = (None, frozenset())  # likewise
        # Shared with every later canvas, since switching back and undoing both return to a recent state.
        self._recent: deque[_Finding] = deque(maxlen=8)
        self._state = 0  # the digests, XORed, of all that bears on staleness and is new or gone since then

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
    def numbering(self) -> Numbering:
        numbering, touched = self._numbered
        if numbering is None:
            numbering = Numbering(self.nodes, self.parents)
        elif touched:
            numbering = numbering.updated(self.nodes, self.parents, touched)
        self._numbered = (numbering, frozenset())
        return numbering

    @property
    def stale(self) -> frozenset[str]:
        stale, touched = self._known
        if touched is None or touched:
            finding = next((each for each in tuple(self._recent) if each.state == self._state), None)
            if finding is None:
                self._recent.append(finding := _Finding(self._state))
            with finding.lock:
                if finding.stale is None:
                    finding.stale = find_stale(self, stale, touched)
                stale = finding.stale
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
        after._note(change)
        after.nodes = _patched(self.nodes, change.nodes)
        after.wires = _patched(self.wires, change.wires)
        after.distilled = _members(self.distilled, change, lambda node: node.condensed_from)
        after.archived = _members(self.archived, change, lambda node: node.archived)
        after.lessons = _members(self.lessons, change, lambda node: node.lesson_of)
        after._borrowers = _members(
            self._borrowers, change, lambda node: node.condensed_from or node.role_from
        )
        written = [record for record in (*change.nodes.values(), *change.wires.values()) if record]
        after.next_order = max([self.next_order, *(record.order + 1 for record in written)])

        came_or_went = [id for id in change.nodes if (id in self.nodes) != (id in after.nodes)]
        rerouted = [id for id, new in change.wires.items() if _route(self.wires.get(id)) != _route(new)]
        if came_or_went or rerouted:
            after.shape, after.grown_from = object(), None
            if len(rerouted) == 1 and rerouted[0] not in self.wires:
                wire = after.wires[rerouted[0]]
                after.grown_from = (self.shape, wire) if came_or_went == [wire.target] else None
        if came_or_went or change.wires:
            after._reindex(self, change, came_or_went)
        return after

    def _note(self, change: Change) -> None:
        """Keeps what a change touches, so that only that is looked at again. Call it before patching."""
        (stale, unchecked), (numbering, unread) = self._known, self._numbered
        if numbering is None:
            self._known, self._recent = (frozenset(), None), deque(maxlen=self._recent.maxlen)
            return
        touched = set()
        for id, node in change.nodes.items():
            if (old := _bearing(self.nodes.get(id))) != (new := _bearing(node)):
                touched.add(id)
                self._state ^= _digest(old) ^ _digest(new)
        borrowers = [self.nodes[id] for id in self._borrowers] if touched else []
        touched.update(
            [node.id for node in borrowers if not touched.isdisjoint((node.role_from, *node.condensed_from))]
        )
        for id, wire in change.wires.items():
            for each in (self.wires.get(id), wire):
                if each and each.on:
                    touched.add(each.target)
                    self._state ^= _digest(each)
        self._known = (stale, None if unchecked is None else unchecked | touched)
        self._numbered = (numbering, unread | touched)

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


def _members(ids: frozenset[str], change: Change, belongs: Callable[[Node], object]) -> frozenset[str]:
    return ids.difference(change.nodes).union(
        id for id, node in change.nodes.items() if node and belongs(node)
    )


def _digest(value: object) -> int:
    return 0 if value is None else digest(repr(value))


def _bearing(node: Node | None) -> object:
    """Returns the parts of a node that staleness depends on."""
    return node and (
        (node.kind, node.digest, node.answer_tokens, node.version.fingerprint, node.archived),
        (node.id, node.version.origin, node.plain, node.passage, node.condensed_from),
        (node.role, node.role_mode, node.role_from, node.attachments),
        (node.excluded, node.included, node.without),
    )


def _route(wire: Wire | None) -> object:
    return wire and (wire.source, wire.target, wire.kind == "path", wire.order)
