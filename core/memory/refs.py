"""A `TurnRef` lets memory point at a turn of the index. This module also tells which turns are retracted."""

import sqlite3

from msgspec import Struct

from ..history.hits import Hit
from ..store.store import Store, disowned_as


class TurnRef(Struct, frozen=True, omit_defaults=True):
    runner: str
    session: str
    turn: int
    node: str = ""  # on a canvas, whose turns are numbered anew when one is deleted
    date: str = ""

    @classmethod
    def of(cls, runner: str, session: str, turn: int, source_id: str, time: str) -> "TurnRef":
        return cls(runner, session, turn, source_id if runner == "canvas" else "", time[:10])

    @classmethod
    def of_hit(cls, hit: Hit) -> "TurnRef":
        return cls.of(hit.runner, hit.session, hit.turn, hit.source_id, hit.time)

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.runner, self.session, self.node or str(self.turn)

    @property
    def chip(self) -> str:
        return f"{self.runner} {self.date}".strip()

    def row(self, index: sqlite3.Connection) -> int | None:
        """Its row in `turns`, which holds only until the next refresh. None if it is no longer indexed."""
        found = index.execute(
            f"""SELECT turns.row FROM sessions JOIN turns ON session = sessions.row
            WHERE runner = ? AND id = ? AND {"source_id" if self.node else "number"} = ?""",
            (self.runner, self.session, self.node or self.turn),
        ).fetchone()
        return int(found[0]) if found else None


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
