"""A numbering gives a canvas's nodes consecutive numbers along its corridors.

A walk can then take a whole corridor in one step, and keep its marks in bytes.
"""

# A run is a range of numbers in which each node after the first, its head, has the one before it as its only
# parent. Any numbering gives the same results, so an edit keeps the numbers and only moves the heads.

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

from .model import Node

BASE = 0x1F35_9C6B_2D48_E7A1
PRIME = 2**61 - 1

Run = tuple[int, int]  # the first number, and the one after the last
Parents = Mapping[str, list[str]]


class Numbering:
    """Never modified. A node that is removed keeps its number, so that undo puts it back in its run."""

    def __init__(self, nodes: Mapping[str, Node], parents: Parents) -> None:
        self.numbers = _along_corridors(nodes, parents)
        self.ids = list(self.numbers)
        size = len(self.ids)
        self.heads = bytearray(size) + b"\1"  # the extra one ends the last run
        self.above: dict[int, tuple[int, ...]] = {}  # each head's parents
        self.special: set[int] = set()  # the nodes that are not plain
        self.spoken = bytearray(size)  # the turns that are not archived
        self.digests = [0] * size
        self.written: list[int | None] = [None] * size  # the fingerprint of an answer that can go stale
        self._read(nodes, parents, self.ids)

    def updated(self, nodes: Mapping[str, Node], parents: Parents, ids: Collection[str]) -> "Numbering":
        """Returns the numbering of a later canvas, in which only `ids` or their parents are different."""
        if len(ids) > 100 + len(nodes) // 2:
            return Numbering(nodes, parents)
        after = copy(self)
        new = sorted(
            (id for id in ids if id not in self.numbers and id in nodes), key=lambda id: nodes[id].order
        )
        if new:
            after.ids = self.ids + new
            after.numbers = self.numbers | {id: number for number, id in enumerate(new, len(self.ids))}
        after.heads = self.heads + b"\1" * len(new)
        after.above, after.special = self.above.copy(), self.special.copy()
        after.spoken = self.spoken + bytes(len(new))
        after.digests = self.digests + [0] * len(new)
        after.written = self.written + [None] * len(new)
        after._read(nodes, parents, [id for id in ids if id in after.numbers])
        vars(after).pop("_bends", None)
        if after.digests != self.digests:
            vars(after).pop("hashes", None)
        if after.above != self.above:
            vars(after).pop("below", None)
        return after

    def _read(self, nodes: Mapping[str, Node], parents: Parents, ids: Iterable[str]) -> None:
        numbers, heads, above = self.numbers, self.heads, self.above
        for id in ids:
            number, node, sources = numbers[id], nodes.get(id), parents.get(id, ())
            if len(sources) == 1 and numbers[sources[0]] == number - 1:
                heads[number] = 0
                above.pop(number, None)
            else:
                heads[number] = 1
                above[number] = tuple(map(numbers.__getitem__, sources))
            self.special.discard(number)
            if node is None:
                self.spoken[number], self.written[number] = 0, None
                continue
            if not node.plain:
                self.special.add(number)
            self.spoken[number] = node.kind == "turn" and not node.archived
            self.digests[number] = node.digest
            version = node.versions[node.active]
            # An agent's answer is a record of what happened, so it is never stale.
            self.written[number] = (
                version.fingerprint if node.answer_tokens and version.origin != "agent" else None
            )

    @cached_property
    def below(self) -> dict[int, list[int]]:
        """The heads that each node is a parent of."""
        found: dict[int, list[int]] = {}
        for head, parents in self.above.items():
            for parent in parents:
                found.setdefault(parent, []).append(head)
        return found

    @cached_property
    def hashes(self) -> list[int]:
        """The running hash of all the digests before each number. Two of them give the hash of a run."""
        return list(accumulate(self.digests, lambda hash, digest: (hash * BASE + digest) % PRIME, initial=0))

    @cached_property
    def _bends(self) -> bytearray:
        bends = self.heads.copy()
        for number in (*self.below, *self.special):
            bends[number] = bends[number + 1] = 1
        return bends

    def corridor(self, id: str) -> tuple[list[str], list[str]]:
        """Returns plain turns straight before a node and straight after it. None of them forks or merges."""
        number = self.numbers[id]
        first, end = self._bends.rfind(1, 0, number + 1), self._bends.find(1, number + 1)
        return self.ids[first:number], self.ids[number + 1 : end]

    def walk(self, start: int, walked: bytearray) -> list[Run]:
        """Goes depth first up the paths, and marks what it returns. All behind a mark must be marked too."""
        heads, above = self.heads, self.above
        runs: list[Run] = []
        stack: list[int | Run] = [start]
        while stack:
            last = stack.pop()
            if isinstance(last, tuple):
                runs.append(last)
            elif not walked[last]:
                end = last + 1
                first = heads.rfind(1, 0, end)
                if walked[first]:
                    first = walked.find(0, first)
                    runs.append((first, end))
                else:
                    stack.append((first, end))
                    stack += above[first][::-1]
                walked[first:end] = b"\1" * (end - first)
        return runs


def _along_corridors(nodes: Mapping[str, Node], parents: Parents) -> dict[str, int]:
    """At a fork the numbers go on along the longest branch, since most walks come up that one."""
    oldest_first = [node.id for node in sorted(nodes.values(), key=attrgetter("order"))]
    lengths: dict[str, int] = {}
    heirs: dict[str, str] = {}
    for id in reversed(oldest_first):
        if above := parents[id]:
            parent, length = above[0], lengths.get(id, 0) + 1
            if length > lengths.get(parent, 0):
                lengths[parent], heirs[parent] = length, id
    numbers: dict[str, int] = {}
    for id in oldest_first:
        while id not in numbers:
            numbers[id] = len(numbers)
            id = heirs.get(id, id)
    return numbers
