"""This module finds stale answers, which were written for a request that the canvas no longer gives."""

# A turn's fingerprint covers everything that its request holds before its own question. Compiling every
# request would be quadratic. But a node's walk is its first parent's walk, then whatever its other parents
# add, so one descent through the tree of first parents extends a running hash of the conversation, and takes
# each addition a run at a time. Materials and references are summed, not chained, so the sum does not depend
# on where the descent met them.
#
# An agent's answer is a record of what happened, so it is never stale. Staleness only passes through it.
#
# Fingerprints are stored. A change to what goes into them needs a migration.

from collections.abc import Collection, Iterable, Set
from functools import lru_cache
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from .model import NO_ROLE, Node, Wire
from .node_text import attachment_heading, digest
from .numbering import BASE, PRIME, Numbering, Run
from .walk import Wired


class _Extras(Struct, eq=False, gc=False):
    """What a request holds besides the conversation. Most turns share their parent's."""

    role: int = 0
    materials: int = 0  # with attachments and exclusions
    cited: dict[int, int] = {}  # for each source, the winning wire's index in `canvas.references`


_UNVISITED = _Extras()


def fingerprints(canvas: Wired, of: Collection[str] | None = None) -> dict[str, int]:
    """Returns today's fingerprint of every node, or of those in `of`."""
    ids = list(canvas.nodes if of is None else of)
    numbers = list(map(canvas.numbering.numbers.__getitem__, ids))
    return dict(zip(ids, map(_fingerprints(canvas, numbers).__getitem__, numbers), strict=True))


def _fingerprints(canvas: Wired, wanted: Collection[int]) -> list[int]:
    """The list is indexed by number, and holds a fingerprint only for those that are wanted."""
    numbers, descent = canvas.numbering.numbers, _Descent(canvas)
    descent.visit(wanted)
    conversations, extras = descent.conversations, descent.extras.copy()
    distinct = set(map(extras.__getitem__, wanted))
    wires = {
        index: canvas.references[index] for index in set[int]().union(*(e.cited.values() for e in distinct))
    }
    sources = {numbers[wire.source] for wire in wires.values()}
    descent.visit([source for source in sources if extras[source] is _UNVISITED])
    blocks = {
        index: _block(canvas.nodes[wire.source], wire, conversations[numbers[wire.source]])
        for index, wire in wires.items()
    }
    totals = {
        each: (each.role + each.materials + sum(map(blocks.__getitem__, each.cited.values()))) % PRIME
        for each in distinct
    }
    found = [0] * len(conversations)
    for number in wanted:
        found[number] = conversations[number] ^ totals[extras[number]]
    for id in canvas.distilled:
        if extras[numbers[id]] is not _UNVISITED:
            found[numbers[id]] ^= _replaced(canvas, canvas.nodes[id])
    return found


def _replaced(canvas: Wired, node: Node) -> int:
    """A distill node also rests on the turns that it replaced, though no wire leads from them."""
    turns = map(canvas.nodes.get, node.condensed_from)
    return digest(
        *[f"{each.digest} {_material(each)}" if each and not each.archived else "" for each in turns]
    )


def find_stale(
    canvas: Wired, known: frozenset[str] = frozenset(), touched: Iterable[str] | None = None
) -> frozenset[str]:
    """`known` is what was stale before the nodes in `touched` changed; only what follows them is checked."""
    numbering = canvas.numbering
    if touched is None:
        stale = _with_followers(canvas, _outdated(canvas, range(len(numbering.ids))))
    else:
        changed = _numbered(canvas, touched)
        affected = _downstream(numbering, changed, canvas.references)
        before = _numbered(canvas, known)
        # A change to a fresh turn mostly makes it stale, and then what is built on it needs no fingerprint.
        fresh = changed - before
        stale = _with_followers(canvas, _outdated(canvas, fresh) | (before - affected))
        stale |= _with_followers(canvas, _outdated(canvas, affected - stale - fresh))
    return frozenset(map(numbering.ids.__getitem__, stale))


def _numbered(canvas: Wired, ids: Iterable[str]) -> set[int]:
    """A node that is gone may have no number any more."""
    numbers = canvas.numbering.numbers
    return {number for number in map(numbers.get, ids) if number is not None}


def _outdated(canvas: Wired, numbers: Iterable[int]) -> set[int]:
    written = canvas.numbering.written
    if not (answers := [number for number in numbers if written[number] is not None]):
        return set()
    today = _fingerprints(canvas, answers)
    return {number for number in answers if written[number] != today[number]}


def with_followers(canvas: Wired, stale: set[str]) -> set[str]:
    """Returns `stale` together with the answers that are built on any of them."""
    return set(map(canvas.numbering.ids.__getitem__, _with_followers(canvas, _numbered(canvas, stale))))


def _with_followers(canvas: Wired, stale: set[int]) -> set[int]:
    if not stale:
        return stale
    numbering = canvas.numbering
    # An archived turn can be stale, but nothing is built on it. It only lets staleness through.
    archived = {
        number for number in stale & numbering.special if canvas.nodes[numbering.ids[number]].archived
    }
    references = [wire for wire in canvas.references if _cites_answers(canvas, wire)]
    written = numbering.written
    followers = _downstream(numbering, stale - archived, references)
    return stale.union([number for number in followers if written[number] is not None])


def _downstream(numbering: Numbering, starts: Set[int], references: list[Wire]) -> set[int]:
    """Returns `starts`, and all that the paths and these references lead to from them."""
    numbers, heads, below = numbering.numbers, numbering.heads, numbering.below
    citing: dict[int, list[int]] = {}
    for wire in references:
        citing.setdefault(numbers[wire.source], []).append(numbers[wire.target])
    reached = bytearray(len(heads))
    queue = list(starts)
    for number in queue:
        while not reached[number]:
            reached[number] = 1
            if number in below:
                queue += below[number]
            if number in citing:
                queue += citing[number]
            number += 1
            if heads[number]:
                break
    return set(compress(range(len(reached)), reached))


def _cites_answers(canvas: Wired, wire: Wire) -> bool:
    source = canvas.nodes[wire.source]
    return source.kind == "turn" and not source.archived and (source.answer_tokens > 0 or wire.kind == "full")


@lru_cache(4096)
def _power(length: int) -> int:
    return pow(BASE, length, PRIME)


class _Descent:
    """It finds the hash of the conversation before each node that it visits, and the node's extras."""

    def __init__(self, canvas: Wired) -> None:
        self._nodes = canvas.nodes
        self._numbering = numbering = canvas.numbering
        size, numbers = len(numbering.ids), numbering.numbers
        self.conversations = [0] * size
        self.extras = [_UNVISITED] * size
        self._citing: dict[int, list[tuple[int, int]]] = {}
        for index, wire in enumerate(canvas.references):
            self._citing.setdefault(numbers[wire.target], []).append((index, numbers[wire.source]))
        self._unusual = bytearray(size)  # the nodes that add more than their digest
        for number in (*numbering.special, *self._citing):
            self._unusual[number] = 1

    def visit(self, wanted: Iterable[int]) -> None:
        numbering, unusual = self._numbering, self._unusual
        heads, above, digests = numbering.heads, numbering.above, numbering.digests
        conversations, all_extras = self.conversations, self.extras
        stops, branches = self._route(wanted)
        walked = bytearray(len(heads))
        trail: list[Run] = []  # what is marked in `walked`, so that going back up the tree can unmark it
        stack = [(root, 0, _Extras(), 0) for root in branches.get(-1, ())]
        while stack:
            head, conversation, extras, depth = stack.pop()
            while len(trail) > depth:
                first, end = trail.pop()
                walked[first:end] = bytes(end - first)
            end = heads.find(1, head + 1)
            # The run is walked up to `ahead`, and is in the trail up to `kept`.
            ahead = kept = head
            merge = head if len(above[head]) > 1 else -1
            for number in compress(range(head, end), stops[head:end]):
                if number != ahead or number == merge or unusual[number] or number in extras.cited:
                    runs = numbering.walk(number, walked)
                    trail += runs
                    conversation, extras = self._add(runs, walked, conversation, extras)
                walked[number] = 1
                ahead = number + 1
                conversations[number], all_extras[number] = conversation, extras
                if unusual[number] and not (node := self._nodes[numbering.ids[number]]).plain:
                    all_extras[number] = _own(extras, node, self._nodes.get(node.role_from))
                    extras = _passed_on(extras, node)
                if numbering.spoken[number]:
                    conversation = (conversation * BASE + digests[number]) % PRIME
                if number in branches:
                    trail.append((kept, ahead))
                    kept, depth = ahead, len(trail)
                    for branch in branches[number]:
                        stack.append((branch, conversation, extras, depth))
            trail.append((kept, ahead))

    def _route(self, wanted: Iterable[int]) -> tuple[bytearray, dict[int, list[int]]]:
        """Returns the nodes to stop at, and the heads to go on to from each. The roots follow -1."""
        heads, above = self._numbering.heads, self._numbering.above
        stops = bytearray(len(heads))
        for number in wanted:
            stops[number] = 1
        branches: dict[int, list[int]] = {}
        placed: set[int] = set()
        end = len(stops)
        while (last := stops.rfind(1, 0, end)) >= 0:
            end = head = heads.rfind(1, 0, last + 1)
            while head not in placed:
                placed.add(head)
                parent = above[head][0] if above[head] else -1
                branches.setdefault(parent, []).append(head)
                if parent >= 0:
                    stops[parent] = 1
                    # The loop above comes to a run further down by itself.
                    if parent >= end:
                        head = heads.rfind(1, 0, parent + 1)
        return stops, branches

    def _add(
        self, runs: list[Run], walked: bytearray, conversation: int, extras: _Extras
    ) -> tuple[int, _Extras]:
        """Adds what a walk found before its last node, and the references into any of its nodes."""
        numbering, unusual, citing = self._numbering, self._unusual, self._citing
        hashes, target = numbering.hashes, runs[-1][1] - 1
        wires = list(citing.get(target, ()))
        for first, end in (*runs[:-1], (runs[-1][0], target)):
            number = unusual.find(1, first, end)
            while number >= 0:
                wires += citing.get(number, ())
                if number in numbering.special:
                    extras = _passed_on(extras, self._nodes[numbering.ids[number]])
                if not numbering.spoken[number]:
                    conversation = (conversation - hashes[first]) * _power(number - first) + hashes[number]
                    conversation, first = conversation % PRIME, number + 1
                number = unusual.find(1, number + 1, end)
            conversation = ((conversation - hashes[first]) * _power(end - first) + hashes[end]) % PRIME
        # A reference is not sent once its source is walked.
        now_walked = list(filter(walked.__getitem__, extras.cited))
        if not wires and not now_walked:
            return conversation, extras
        cited = extras.cited.copy()
        for source in now_walked:
            del cited[source]
        for index, source in wires:
            if not walked[source] and index <= cited.get(source, index):
                cited[source] = index
        return conversation, _Extras(extras.role, extras.materials, cited)


def _block(source: Node, wire: Wire, conversation: int) -> int:
    """A reference stands for all of its source's conversation, even the part that it does not repeat.

    Finding that part for each turn would cost a walk each, and a change there makes the source stale
    in any case.
    """
    if source.archived or source.kind == "frame":
        return 0
    if source.kind != "turn":
        return _material(source)
    return digest(wire.kind if conversation else "", f"{conversation} {source.digest}")


def _material(node: Node) -> int:
    """What a node sends outside the conversation: its attachments and, unless it is a turn, its text."""
    if node.archived or node.kind == "frame":
        return 0
    place, text = (node.id, 0) if node.kind == "turn" else ("", node.digest)
    return text + sum(
        digest(place, each.id, attachment_heading(each), f"{each.text} lifted" if each.lifted else each.text)
        for each in node.attachments
        if each.on and each.text
    )


def _role(node: Node) -> int:
    return digest("role", node.role) if node.role else 0


def _with_materials(extras: _Extras, node: Node) -> int:
    return (
        extras.materials + _material(node) + sum(digest("without", id) for id in node.excluded + node.without)
    )


def _own(extras: _Extras, node: Node, chosen: Node | None) -> _Extras:
    """Adds what a turn sends ahead of its own question. `chosen` is the node that gives it its role."""
    has_role = node.role_mode == "reset" or (node.role and node.role_mode == "inherit")
    materials = _with_materials(extras, node) + sum(digest("with", id) for id in node.included)
    if node.passage and not node.archived:
        materials += digest("passage", node.passage)
    role = _role(node) if has_role else extras.role
    if node.role_from == NO_ROLE:
        role = 0
    elif chosen and chosen.role:
        role = _role(chosen)
    return replace(extras, role=role, materials=materials)


def _passed_on(extras: _Extras, node: Node) -> _Extras:
    """Adds what a node sends to the nodes after it."""
    role = extras.role
    if node.kind == "turn" and (node.role or node.role_mode == "reset"):
        role = 0 if node.role_mode == "reset" else _role(node)
    return replace(extras, role=role, materials=_with_materials(extras, node))
