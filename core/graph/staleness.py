"""This module finds stale answers, which were written for a request that the canvas no longer gives."""

# A turn's fingerprint covers everything that its request holds before its own question. Compiling every
# request would be quadratic. But a node's walk is its first parent's walk, then whatever its other parents
# add, so one descent through the tree of first parents extends a running hash of the conversation and visits
# each addition once. Materials and references are summed, not chained, so the sum does not depend on where
# the descent met them.
#
# An agent's answer is a record of what happened, so it is never stale. Staleness only passes through it.
#
# Fingerprints are stored. A change to what goes into them needs a migration.

from collections.abc import Collection, Container, Iterable

from msgspec import Struct
from msgspec.structs import replace

from .model import NO_ROLE, Node, Wire
from .node_text import attachment_heading, digest
from .walk import Wired, walk

_BASE = 0x1F35_9C6B_2D48_E7A1
_PRIME = 2**61 - 1


class _Extras(Struct, eq=False, gc=False):
    """What a request holds besides the conversation. Most turns share their parent's."""

    role: int = 0
    materials: int = 0  # with attachments and exclusions
    cited: dict[str, int] = {}  # for each source, the winning wire's index in `canvas.references`


def fingerprints(canvas: Wired, of: Collection[str] | None = None) -> dict[str, int]:
    """Returns today's fingerprint of every node, or at least of those in `of`."""
    # The sources of references take a second descent, so for a large share one over everything is cheaper.
    if of is None or len(of) > 1 + len(canvas.nodes) // 4:
        of = canvas.nodes
    conversations, extras = _descend(canvas, of)
    distinct = set(extras.values())
    wires = {
        index: canvas.references[index] for index in set[int]().union(*(e.cited.values() for e in distinct))
    }
    if unvisited := [wire.source for wire in wires.values() if wire.source not in conversations]:
        conversations |= _descend(canvas, unvisited)[0]
    blocks = {
        index: _block(canvas.nodes[wire.source], wire, conversations[wire.source])
        for index, wire in wires.items()
    }
    totals = {
        each: (each.role + each.materials + sum(map(blocks.__getitem__, each.cited.values()))) % _PRIME
        for each in distinct
    }
    found = {id: conversations[id] ^ totals[each] for id, each in extras.items()}
    for id in canvas.distilled & found.keys():
        found[id] ^= _replaced(canvas, canvas.nodes[id])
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
    nodes = canvas.nodes
    if touched is None:
        return frozenset(with_followers(canvas, _outdated(canvas, nodes)))
    changed = nodes.keys() & touched
    affected = canvas.descendants(*changed)
    # A change to a fresh turn mostly makes it stale, and then what is built on it needs no fingerprint.
    stale = with_followers(canvas, _outdated(canvas, changed - known) | (nodes.keys() & (known - affected)))
    return frozenset(stale | with_followers(canvas, _outdated(canvas, affected - stale - (changed - known))))


def _outdated(canvas: Wired, ids: Collection[str]) -> set[str]:
    nodes = canvas.nodes
    prints = fingerprints(canvas, ids) if ids else {}
    return {
        id
        for id, today in prints.items()
        if (version := (node := nodes[id]).versions[node.active]).fingerprint != today
        and version.origin != "agent"
        and node.answer_tokens
        and id in ids
    }


def with_followers(canvas: Wired, stale: set[str]) -> set[str]:
    """Returns `stale` together with the answers that are built on any of them."""
    nodes, outgoing = canvas.nodes, canvas.outgoing
    # An archived turn can be stale, but nothing is built on it. It only lets staleness through.
    queue = [id for id in stale if not nodes[id].archived]
    reached = set(queue)
    for id in queue:
        for wire in outgoing[id]:
            if (
                wire.target not in reached
                and wire.on
                and (wire.kind == "path" or _cites_answers(canvas, wire))
            ):
                reached.add(wire.target)
                queue.append(wire.target)
    answered = [nodes[id] for id in queue if nodes[id].answer_tokens]
    return stale.union([node.id for node in answered if node.versions[node.active].origin != "agent"])


def _cites_answers(canvas: Wired, wire: Wire) -> bool:
    source = canvas.nodes[wire.source]
    return source.kind == "turn" and not source.archived and (source.answer_tokens > 0 or wire.kind == "full")


def _descend(canvas: Wired, ids: Collection[str]) -> tuple[dict[str, int], dict[str, _Extras]]:
    """The hash of the conversation before each node, and its extras, on the way to `ids`."""
    nodes, parents = canvas.nodes, canvas.parents
    followers = _first_parent_tree(canvas, ids)
    citing: dict[str, list[tuple[int, str]]] = {}
    for index, wire in enumerate(canvas.references):
        citing.setdefault(wire.target, []).append((index, wire.source))

    conversations: dict[str, int] = {}
    all_extras: dict[str, _Extras] = {}
    # A dictionary keeps its order, so going back up the tree is popping its newest keys.
    walked: dict[str, None] = {}
    stack = [(root, 0, _Extras(), 0) for root in followers.get("", ())]
    while stack:
        id, conversation, extras, depth = stack.pop()
        for _ in range(len(walked) - depth):
            walked.popitem()
        while True:
            if len(parents[id]) > 1 or id in citing or id in extras.cited:
                added = walk(canvas, id, walked)
                walked.update(dict.fromkeys(added))
                for other in added[:-1]:
                    node = nodes[other]
                    if not node.plain:
                        extras = _passed_on(extras, node)
                        if node.archived or node.kind != "turn":
                            continue
                    conversation = (conversation * _BASE + node.digest) % _PRIME
                extras = _with_references(extras, citing, added, walked)
            else:
                walked[id] = None

            node = nodes[id]
            conversations[id] = conversation
            if node.plain:
                all_extras[id] = extras
            else:
                all_extras[id], extras = (
                    _own(extras, node, nodes.get(node.role_from)),
                    _passed_on(extras, node),
                )
            if node.plain or (node.kind == "turn" and not node.archived):
                conversation = (conversation * _BASE + node.digest) % _PRIME

            below = followers.get(id)
            if below is None:
                break
            id = below[0]
            if len(below) > 1:
                stack += [(other, conversation, extras, len(walked)) for other in below[1:]]
    return conversations, all_extras


def _first_parent_tree(canvas: Wired, ids: Collection[str]) -> dict[str, list[str]]:
    """Each node's followers, on the way to `ids`. The roots follow the empty id."""
    parents = canvas.parents
    followers: dict[str, list[str]] = {}
    placed = {""}
    for id in ids:
        while id not in placed:
            placed.add(id)
            above = parents[id]
            parent = above[0] if above else ""
            if parent in followers:
                followers[parent].append(id)
            else:
                followers[parent] = [id]
            id = parent
    return followers


def _with_references(
    extras: _Extras, citing: dict[str, list[tuple[int, str]]], added: list[str], walked: Container[str]
) -> _Extras:
    """Adds the references that end on `added`, and removes those whose source is now walked."""
    cited = extras.cited.copy()
    for source in cited.keys() & added:
        del cited[source]
    for target in citing.keys() & added:
        for index, source in citing[target]:
            if source not in walked and index <= cited.get(source, index):
                cited[source] = index
    return _Extras(extras.role, extras.materials, cited)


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
