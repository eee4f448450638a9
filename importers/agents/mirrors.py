"""This mirrors sessions onto canvases, and brings mirrors up to date. Logs are only read."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import locked
from ...core.base.text import excerpt, one_line
from ...core.graph.canvas import Canvas, Change
from ...core.graph.edits import Edit
from ...core.history.sessions import SessionEntry, opening_with, turn_key
from ...core.mirror import ledger as ledgers
from ...core.mirror.departures import ANCHOR, departures, tokens_in
from ...core.mirror.ledger import Ledger, node_id
from ...core.store.records import CanvasEntry, NewCanvas
from ...core.store.store import Store
from ...core.store.workspace import Workspace
from ...core.text.masking import mask
from .tail import Tail

Tick = Callable[[], object]


class Remirror(Problem):
    """The session has a mirror, or had one. Making another requires `again`."""


class Mirror(NamedTuple):
    canvas: CanvasEntry
    node: str  # the turn that was asked for, or else the live one; empty if it was deleted
    added: int


class News(NamedTuple):
    added: int = 0
    returned: tuple[str, ...] = ()  # the runners of sessions that came back from a hand-off


def mirror(
    store: Store,
    index: sqlite3.Connection,
    session: SessionEntry,
    *,
    turn: int | None = None,
    into: CanvasEntry | None = None,
    again: bool = False,
    tick: Tick = lambda: None,
) -> Mirror:
    """Create a session's mirror, or append what is new. With `again`, start another and leave the old be.

    An `into` with no id names a canvas to create.
    """
    if session.runner == "canvas":
        raise Problem(f"{excerpt(session.id, 80)} is a canvas already. `thoughtdag open` opens it.")
    # Without the lock, two commands at once would each find no mirror and make one.
    with locked(store.database.path.with_name("mirrors.lock")):
        return _mirror(store, index, session, turn, into, again, tick)


def _mirror(
    store: Store,
    index: sqlite3.Connection,
    session: SessionEntry,
    turn: int | None,
    into: CanvasEntry | None,
    again: bool,
    tick: Tick,
) -> Mirror:
    wanted = "" if turn is None else node_id(turn_key(index, session, turn))
    name = f"“{excerpt(mask(session.title), 40)}”"
    home = ledgers.home_of(store, session.runner, session.id)
    ledger, added = Ledger(session.runner, session.id, mask(session.title)), None
    if home:
        workspace = Workspace(store, home)
        old = ledgers.ledger_of(workspace, session.runner, session.id)
        live = old is not None and ledgers.is_subscribed(workspace, old)
        if live and (into.id == home.id if into else not again):
            if again:
                raise Problem(
                    f"{name} is on that canvas now. Mirror it again into another, or into a new one."
                )
            added = _sync(workspace, index, session.runner, session.id, tick)
        elif not again and live:
            raise Remirror(f"{name} is mirrored on '{home.name}', which would get no more of its turns.")
        elif not again:
            raise Remirror(
                f"Every turn of {name} was taken off '{home.name}', and this brings them all back."
            )
    elif returning := _departure_of(store, index, session, into):
        into, ledger = returning
    if added is None:
        turns = Tail(index, ledger, tick).read()
        home = (
            into or store.add([NewCanvas(one_line(ledger.title, 60), Change(""), project=session.project)])[0]
        )
        home = home if home.id else store.create(home.name, session.project)
        workspace = Workspace(store, home)
        added = ledgers.append(workspace, ledger, turns, as_step=bool(into and not ledger.departure)) or 0
    assert home is not None
    node = wanted or (ledgers.ledger_of(workspace, session.runner, session.id) or ledger).leaf
    return Mirror(home, node if node in workspace.canvas.nodes else "", added)


def catch_up(workspace: Workspace, index: sqlite3.Connection, tick: Tick = lambda: None) -> News:
    """Append to a canvas's mirrors, and mount the sessions that its hand-offs began."""
    added, returned = append_new(workspace, index, tick), []
    waiting = departures(workspace.store, workspace.id)
    for runner, id, title, question in opening_with(index, ANCHOR) if waiting else ():
        ledger = _returning(workspace.store, workspace.id, runner, id, title, question)
        if ledger and (new := ledgers.append(workspace, ledger, Tail(index, ledger, tick).read())):
            added += new
            returned.append(runner)
    return News(added, tuple(returned))


def append_new(workspace: Workspace, index: sqlite3.Connection, tick: Tick = lambda: None) -> int:
    """It reads the logs that the index knows, so the index need not be up to date."""
    return sum(
        _sync(workspace, index, each.runner, each.session, tick) for each in ledgers.subscriptions(workspace)
    )


def _sync(workspace: Workspace, index: sqlite3.Connection, runner: str, session: str, tick: Tick) -> int:
    while (ledger := ledgers.ledger_of(workspace, runner, session)) and ledgers.is_subscribed(
        workspace, ledger
    ):
        tail = Tail(index, ledger, tick)
        turns = tail.read()
        # None: another process appended meanwhile, so its ledger is the one to go on from.
        if (added := ledgers.append(workspace, ledger, turns) if tail.moved else 0) is not None:
            return added
        workspace.refresh()
    return 0


def _returning(store: Store, canvas: str, runner: str, id: str, title: str, question: str) -> Ledger | None:
    """A session mounts once. If the user deletes it, it stays away."""
    found = [each for each in departures(store, canvas) if each.token in tokens_in(question)]
    if not found or store.recall("", ledgers.key_of(runner, id), str, ""):
        return None
    branch = f"side: {runner}" if found[0].mode == "side" else ""
    return Ledger(runner, id, mask(title), found[0].node, branch)


def _departure_of(
    store: Store, index: sqlite3.Connection, session: SessionEntry, into: CanvasEntry | None
) -> tuple[CanvasEntry, Ledger] | None:
    for found in opening_with(index, ANCHOR, session.row):
        for canvas in [into] if into else store.canvases():
            if ledger := _returning(store, canvas.id, *found):
                return canvas, ledger
    return None


def with_steps(workspace: Workspace, index: sqlite3.Connection, tick: Tick = lambda: None) -> Edit:
    """Reads the sessions of turns that were mirrored without steps, and returns the edit that adds them."""
    sources = [node.source for node in workspace.canvas.nodes.values() if node.source]
    logged = {
        turn.id: turn
        for runner, session in dict.fromkeys(
            (each.runner, each.session) for each in sources if not each.stepped
        )
        for turn in Tail(index, Ledger(runner, session, ""), tick).read()
    }

    def edit(canvas: Canvas) -> Change:
        change = Change("give the mirrored turns their steps")
        for node in canvas.nodes.values():
            if node.source and not node.source.stepped and (turn := logged.get(node.id)):
                change.put(turn.fill(node, convert=True)).blobs.update(turn.blobs)
        return change

    return edit
