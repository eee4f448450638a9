"""The overview lists every session, where it is mirrored, and whether it has grown since the user last saw
it.
"""

import json
import sqlite3
from operator import attrgetter
from typing import NamedTuple

import msgspec

from ..history.sessions import SessionEntry
from ..store.records import CanvasEntry
from ..store.store import Store
from . import LEDGER

_OPENED, _VISIT = "atlas opened", "atlas visit"


class Overview(NamedTuple):
    sessions: list[SessionEntry]  # the most recently active first
    homes: dict[str, CanvasEntry]  # by `name_of`, as is `changed`
    changed: set[str]


def name_of(session: SessionEntry) -> str:
    """Names a session in a way that outlasts a refresh, as its row does not."""
    return f"{session.runner} {session.id}"


def overview(store: Store, index: sqlite3.Connection, visit: str | None) -> Overview:
    """A session that was never opened has changed if it was active after `visit`."""
    canvases = {entry.id: entry for entry in store.canvases()}
    sql = "SELECT key, body FROM state WHERE scope = '' AND substr(key, 1, ?) = ?"
    homes = {
        key.removeprefix(LEDGER): canvases[id]
        for key, body in store.database.query(sql, len(LEDGER), LEDGER)
        if (id := json.loads(body)) in canvases
    }
    sessions = _sessions(index)
    opened, changed = store.recall("", _OPENED, dict[str, int], {}), set()
    known = {name.partition(" ")[2] for name in (*opened, *homes)}
    for session in [each for each in sessions if each.id in known or (visit and each.updated > visit)]:
        name = name_of(session)
        if name in opened:
            grown = session.turns > opened[name]
        else:
            grown = name in homes or (visit is not None and session.updated > visit)
        if grown and not (name in homes and _is_up_to_date(store, index, session, homes[name])):
            changed.add(name)
    return Overview(sessions, homes, changed)


def note_opened(store: Store, session: SessionEntry) -> None:
    store.revise("", _OPENED, dict[str, int], {}, lambda before: before | {name_of(session): session.turns})


def last_visit(store: Store) -> str | None:
    return store.recall("", _VISIT, str, "") or None


def note_visit(store: Store, sessions: list[SessionEntry], now: str) -> str:
    """A visit is dated by the newest turn that it showed, so a turn that was indexed late still counts."""
    before = last_visit(store)
    visit = max([before or "", *(each.updated for each in sessions if each.updated <= now)]) or now
    if visit != before:
        store.remember("", _VISIT, visit)
    return visit


def _sessions(index: sqlite3.Connection) -> list[SessionEntry]:
    """As one JSON value: that takes half the time of fetching rows, and SQLite builds it without the GIL."""
    # The index holds the user's own canvases too, which have their own list.
    (rows,) = index.execute(
        f"""SELECT json_group_array(json_array({", ".join(SessionEntry._fields)})) FROM sessions
        WHERE kind != 'memory' AND (runner != 'canvas' OR id GLOB '/*')"""
    ).fetchone()
    sessions = msgspec.json.decode(rows, type=list[SessionEntry], strict=False)
    return sorted(sessions, key=attrgetter("updated"), reverse=True)


def _is_up_to_date(store: Store, index: sqlite3.Connection, session: SessionEntry, home: CanvasEntry) -> bool:
    from .ledger import Ledger, key_of, node_id

    ledger = store.recall(home.id, key_of(session.runner, session.id), Ledger, Ledger("", "", ""))
    sql = "SELECT key FROM turns WHERE session = ? ORDER BY number DESC LIMIT 1"
    return all(node_id(key) in ledger.parents for (key,) in index.execute(sql, (session.row,)))
