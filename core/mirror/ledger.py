"""The ledger records what has been mirrored of a session, so that only the rest is appended.

A turn that is in the ledger and not on the canvas was deleted, and never comes back by itself.
"""

import os
from collections.abc import Sequence

from msgspec import Struct

from ..base.text import one_line, storable
from ..graph.node_text import measured
from ..store.growth import Growth
from ..store.records import CanvasEntry
from ..store.store import Store
from ..store.workspace import Workspace
from . import LEDGER
from .turns import Logged


class Stretch(Struct):
    """How far one of a session's logs has been read."""

    root: str  # the node that its first turn follows
    ids: list[str] = []  # by position
    leaf: str = ""
    log: str = ""
    stamp: list[int] = []
    bookmark: bytes = b""
    log_bytes: bytes = b""  # stands for `log` where the name is not UTF-8

    @property
    def path(self) -> str:
        return os.fsdecode(self.log_bytes) or self.log

    def read_up_to(self, path: str, stamp: list[int]) -> None:
        self.log, self.stamp = storable(path), stamp
        self.log_bytes = b"" if self.log == path else os.fsencode(path)


class Ledger(Struct):
    runner: str
    session: str
    title: str
    departure: str = ""  # the node whose hand-off began this session
    branch: str = ""
    operation: int = 0  # the undo step that mirrored it, unless the canvas began with it
    revision: int = 0
    parents: dict[str, str] = {}  # of every turn that was mirrored
    stretches: dict[str, Stretch] = {}

    @property
    def key(self) -> str:
        return key_of(self.runner, self.session)

    @property
    def leaf(self) -> str:
        """The turn that the agent would go on from."""
        return self.stretches[max(self.stretches)].leaf if self.stretches else ""


def node_id(key: int) -> str:
    """The same in every session that holds a copy of the turn, so a fork branches off its original."""
    return f"{key & (2**48 - 1):012x}"


def key_of(runner: str, session: str) -> str:
    return f"{LEDGER}{runner} {session}"


def home_of(store: Store, runner: str, session: str) -> CanvasEntry | None:
    """The one canvas that a session is registered to."""
    id = store.recall("", key_of(runner, session), str, "")
    return next((entry for entry in store.canvases() if entry.id == id), None) if id else None


def ledger_of(workspace: Workspace, runner: str, session: str) -> Ledger | None:
    ledger = workspace.store.recall(workspace.id, key_of(runner, session), Ledger, Ledger("", "", ""))
    return ledger if ledger.session else None


def subscriptions(workspace: Workspace) -> list[Ledger]:
    ledgers = workspace.store.recall_all(workspace.id, LEDGER, Ledger)
    return [ledger for ledger in ledgers if is_subscribed(workspace, ledger)]


def is_subscribed(workspace: Workspace, ledger: Ledger) -> bool:
    """It is worked out each time, so undoing the deletion of a session's last node takes it up again."""
    return (
        workspace.store.recall("", ledger.key, str, "") == workspace.id
        and not workspace.canvas.nodes.keys().isdisjoint(ledger.parents)
        and (not ledger.operation or workspace.in_force(ledger.operation))
    )


def append(
    workspace: Workspace, ledger: Ledger, turns: Sequence[Logged], as_step: bool = False
) -> int | None:
    """Save some turns with the ledger that counts them. A ledger at revision 0 registers its session here.

    Returns how many nodes are new; None, with nothing saved, if the ledger was overtaken or its
    subscription has ended.
    """
    store = workspace.store
    with workspace.growing() as growth:
        stored = ledger_of(workspace, ledger.runner, ledger.session)
        if not ledger.revision:
            if stored and is_subscribed(workspace, stored):
                return None
            store.remember("", ledger.key, workspace.id)
        elif not (stored and stored.revision == ledger.revision and is_subscribed(workspace, stored)):
            return None
        known = [turn for turn in turns if turn.id in ledger.parents or growth.node(turn.id)]
        _fill_in(growth, [turn for turn in known if turn.id in ledger.parents])
        ledger.parents.update({turn.id: ledger.parents.get(turn.id, turn.parent) for turn in known})
        new = list({turn.id: turn for turn in turns if turn.id not in ledger.parents}.values())
        if as_step and new:
            ledger.operation = growth.begin(f"mirror “{one_line(ledger.title, 32)}”", new[0].id)
        for order, turn in enumerate(new, growth.canvas.next_order):
            _add(growth, ledger, turn, order)
        ledger.revision += 1
        store.remember(workspace.id, ledger.key, ledger)
    return len(new)


def _fill_in(growth: Growth, turns: list[Logged]) -> None:
    for turn in turns:
        growth.keep(turn.blobs)
        growth.revise(turn.id, turn.fill)


def _add(growth: Growth, ledger: Ledger, turn: Logged, order: int) -> None:
    ledger.parents[turn.id] = turn.parent
    lineage = [turn.parent] if turn.parent else []
    while lineage and not growth.node(lineage[-1]) and (above := ledger.parents.get(lineage[-1])):
        if len(lineage) > len(ledger.parents):  # a log that was rewritten can name its turns in a circle
            break
        lineage.append(above)
    if turn.id in lineage:  # two of a session's logs hold it, one after the other
        del lineage[lineage.index(turn.id) :]
    branch = ledger.branch if turn.parent == ledger.departure else ""
    growth.keep(turn.blobs)
    growth.add(measured(turn.as_node(order, branch)), lineage, ledger.operation)
