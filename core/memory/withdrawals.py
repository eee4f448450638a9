"""This module keeps what was erased, forgotten or marked wrong from coming back through a copy of it."""

import sqlite3
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.paths import Paths
from ..base.text import count
from ..brief import choices
from ..graph import edits
from ..graph.recall import WITHDRAWN, Item, Recall, item_tokens
from ..history import side_files, upkeep
from ..history.index import FILE, open_for_queries, open_index
from ..mirror import LEDGER
from ..mirror.departures import departures
from ..store.store import Retraction, Store, disowned_as
from ..store.workspace import Workspace
from .ledger import folder, history, ledger
from .profile import profile
from .refs import TurnRef, retracted


def screened(store: Store, recall: Recall) -> Recall:
    """A turn keeps what was recalled for it, and asking it again must not bring back what has gone since."""
    paths = _paths_of(store)
    reasons: dict[tuple[str, ...], str] = {}
    if recall.recalled:
        reasons |= dict.fromkeys(side_files.forgotten(str(paths.data)), "forgotten")
        reasons |= {("canvas", id): "erased" for id in store.erased()}
        with closing(open_for_queries(str(paths.data))[0]) as index:
            reasons |= dict(retracted(store, index).items())

    def checked(item: Item) -> Item:
        if item.state != "sent":
            return item
        if item.kind == "profile":
            text = profile.without_removed(paths, item.text)
            return (
                replace(item, text=text, tokens=item_tokens("profile", text))
                if text
                else _struck(item, "removed")
            )
        sources = item.sources or [TurnRef(item.runner, item.session, item.turn, item.node).identity]
        found = (reasons.get(source) or reasons.get(source[:2]) for source in sources)
        return _struck(item, reason) if (reason := next(filter(None, found), "")) else item

    return replace(recall, items=tuple(map(checked, recall.items)))


def _struck(item: Item, reason: str) -> Item:
    return replace(item, state="struck", reason=WITHDRAWN + reason)


def _paths_of(store: Store) -> Paths:
    return Paths(store.database.path.parent, store.database.path.parent)


def erase_canvas(store: Store, id: str) -> None:
    """The copies go first, so that an erasure that fails half-way can be run again."""
    paths = _paths_of(store)
    _delete_handoffs(paths, store, id)
    _drop_facts(paths, "canvas", id)
    profile.drop_proposals(paths, f"canvas {id} ")
    if not (paths.data / FILE).exists():
        store.erase(id)
        return
    with closing(open_index(str(paths.data))) as index, upkeep.sole_writer(str(paths.data)):
        upkeep.erase_canvas(index, id)
        store.erase(id)


def after_forgetting(store: Store, runner: str, session: str) -> None:
    """A mirror is the user's to keep, but the files that were handed off from it are only copies."""
    paths = _paths_of(store)
    store.remember(*choices.key_of(runner, session), None)
    for entry in store.canvases() + store.canvases(deleted=True):
        if store.remembers(entry.id, f"{LEDGER}{runner} {session}"):
            _delete_handoffs(paths, store, entry.id)


def _delete_handoffs(paths: Paths, store: Store, canvas: str) -> None:
    for departure in departures(store, canvas):
        for file in (paths.data / "handoffs").glob(f"{departure.token}*"):
            _delete(file)


def _delete(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(f"Cannot delete {file}: {error.strerror}. Mend that, and try again.") from None


def _drop_facts(paths: Paths, runner: str, session: str) -> None:
    if (folder(paths) / "topics.sqlite3").exists():
        with ledger(paths, write=True) as book:
            book.execute("PRAGMA secure_delete = ON")
            book.execute(
                """DELETE FROM facts WHERE json_extract(CAST(source AS TEXT), '$.runner') = ?
                AND json_extract(CAST(source AS TEXT), '$.session') = ?""",
                (runner, session),
            )


def carry_over(present: Paths, restored: Paths) -> list[str]:
    """Withdraw from a backup that is being restored what was withdrawn after it. Says what that left out."""
    lost = side_files.forgotten(str(present.data))
    # Damage is the usual reason for a restore, and must not stand in its way.
    with suppress(Problem, sqlite3.DatabaseError):
        if (present.data / FILE).exists():
            with history(present) as index:
                lost |= set(index.execute("SELECT runner, id FROM forgotten"))
    notes = []
    if lost:
        side_files.note_forgotten(str(restored.data), lost)
        with closing(open_index(str(restored.data))) as index:
            if sessions := upkeep.forget_listed(index, str(restored.data)):
                notes.append(f"Left out, as forgotten since: {count(sessions, 'session')}.")
    with suppress(Problem), closing(Store(restored)) as new:
        if (present.data / new.database.path.name).exists():
            with closing(Store(present)) as old:
                notes += _carry_canvases(old, new)
    return notes


def _carry_canvases(old: Store, new: Store) -> list[str]:
    entries = {entry.id: entry for entry in new.canvases() + new.canvases(deleted=True)}
    retractions = old.retractions()
    verdicts = {(each.canvas, each.node): each.reason for each in retractions}
    for canvas, node in old.disowned():
        verdicts[canvas, node.id] = reason = disowned_as(node)
        if (source := node.source) and not node.copied_from:
            retractions.append(
                Retraction(canvas, node.id, source.runner, source.session, source.turn, reason)
            )
    for retraction in retractions:
        new.adopt_retraction(retraction)
    # Pruning is an everyday edit, which a restore takes back. A turn that was wrong is wrong still.
    wrong = [place for place, reason in verdicts.items() if reason == "marked wrong" and place[0] in entries]
    for canvas in {canvas for canvas, _ in wrong}:
        workspace = Workspace(new, entries[canvas])
        for id in workspace.canvas.nodes.keys() & {id for owner, id in wrong if owner == canvas}:
            workspace.commit(partial(edits.mark, id=id, mark="wrong"), batch="restore")
    for id in old.erased():
        erase_canvas(new, id)
    return [
        f"Left out, as erased since: the canvas '{entries[id].name}'." for id in old.erased() if id in entries
    ]
