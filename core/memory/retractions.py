"""The turns that the user has archived or marked wrong, on any canvas. Memory no longer stands on them."""

import sqlite3

from ..store.store import Store, disowned_as
from .refs import TurnRef

Retracted = dict[tuple[str, str, str], str]  # from a `TurnRef.identity` to "archived" or "marked wrong"


def retracted(store: Store, index: sqlite3.Connection) -> Retracted:
    """It is read from the canvases each time, so undoing takes a retraction back."""
    found: Retracted = {}
    mirrored = [(each.runner, each.session, each.turn, each.reason) for each in store.retractions()]
    for canvas, node in store.disowned():
        found["canvas", canvas, node.id] = reason = disowned_as(node)
        if (source := node.source) and not node.copied_from:
            mirrored.append((source.runner, source.session, source.turn, reason))
    for runner, session, turn, reason in mirrored:
        found[TurnRef(runner, session, turn).identity] = reason
        # The mirror may be of a fork, and the index counts a copied turn under its original.
        copies = index.execute(
            """SELECT theirs.id, twin.number FROM sessions AS ours
            JOIN turns AS own ON own.session = ours.row JOIN turns AS twin ON twin.key = own.key
            JOIN sessions AS theirs ON theirs.row = twin.session
            WHERE ours.runner = ? AND ours.id = ? AND own.number = ?""",
            (runner, session, turn),
        )
        found |= {TurnRef(runner, id, number).identity: reason for id, number in copies}
    return found
