"""This reads the turns that a session's ledger has not seen.

They come from the logs, or from the index once the logs are gone.
"""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from ...core.history.records import Session, Turn, number_of_key
from ...core.history.segments import Segment, segments_of, stored_turns, turn_before, turns_if_rewritten
from ...core.mirror.departures import without_handed_over
from ...core.mirror.ledger import Ledger, Stretch, node_id
from ...core.mirror.turns import Logged
from .log_file import Bookmark, read_log
from .survey import stamp
from .transcript import Transcript

# The details of older calls are on the canvas already, and no longer change.
_OPEN_CALLS = 20


def stamp_of(log: str) -> list[int]:
    """Empty if the log is gone. A database's newest rows are in its write-ahead log."""
    parts = [log, f"{log}-wal"] if log.endswith(".db") else [log]
    return [number for facts in map(stamp, parts) for number in facts or ()]


class Tail:
    """Reading moves the ledger's bookmarks on. `tick` is called between turns, and may raise to stop."""

    def __init__(
        self, index: sqlite3.Connection, ledger: Ledger, tick: Callable[[], object] = lambda: None
    ) -> None:
        self._index, self._ledger, self._tick = index, ledger, tick
        self.moved = False

    def read(self, forks: tuple[str, ...] = ()) -> list[Logged]:
        ledger, turns = self._ledger, list[Logged]()
        earlier = 0
        for segment in segments_of(self._index, ledger.runner, ledger.session):
            _, kind, cwd, name, log = segment
            if name not in ledger.stretches:
                root, inherited = self._root(segment, (*forks, ledger.session))
                ledger.stretches[name] = Stretch(root)
                turns += inherited
            stretch = ledger.stretches[name]
            # Of a log that was cut short or begun again, only the index has every turn under its number.
            facts = stamp_of(log)
            if rewritten := turns_if_rewritten(self._index, segment):
                facts = [-rewritten]
            if (stretch.path, stretch.stamp) != (log, facts):
                self.moved = True
                transcript = None if kind == "memory" or rewritten else self._from_log(stretch, log, facts)
                stretch.read_up_to(log, facts)
                if transcript:
                    ids = [node_id(number_of_key(ledger.runner, turn.key)) for turn in transcript.turns]
                else:
                    transcript, ids = self._from_index(
                        segment, Session(ledger.runner, ledger.session, cwd=cwd)
                    )
                turns += self._logged(stretch, transcript, ids, earlier)
            earlier += len(stretch.ids)
        return turns

    def _root(self, segment: Segment, forks: tuple[str, ...]) -> tuple[str, list[Logged]]:
        """The node that a log's first turn follows, and the way there if that lies in another session."""
        ledger = self._ledger
        if (parent := turn_before(self._index, ledger.runner, segment)) is None:
            return ledger.departure, []
        key = parent[1]
        if parent[0] in forks:
            return node_id(key), []
        original = Tail(self._index, Ledger(ledger.runner, parent[0], ""), self._tick).read(forks)
        turns, id, way = {turn.id: turn for turn in original}, node_id(key), []
        while turn := turns.pop(id, None):
            way.append(turn)
            id = turn.parent
        return node_id(key), way[::-1]

    def _from_log(self, stretch: Stretch, log: str, facts: list[int]) -> Transcript | None:
        # A file that changed without growing was rewritten.
        grew = stretch.bookmark and stretch.path == log and stretch.stamp[:1] < facts[:1]
        bookmark = msgspec.msgpack.decode(stretch.bookmark, type=Bookmark) if grew else None
        stretch.bookmark, session = b"", self._ledger.session
        try:
            reading = read_log(Path(log), bookmark, detail=session) if facts else None
            found = [each for each in (reading.transcripts if reading else ()) if each.session.id == session]
        except (OSError, ValueError):
            return None
        if not (reading and found):
            return None
        if reading.resumable:
            kept = msgspec.structs.replace(found[0])
            kept.shrink()
            kept.turns = [_without_old_details(turn) for turn in kept.turns]
            stretch.bookmark = msgspec.msgpack.encode(
                reading.bookmark._replace(checkpoint=msgspec.msgpack.encode(kept))
            )
        return found[0]

    def _from_index(self, segment: Segment, session: Session) -> tuple[Transcript, list[str]]:
        log = Transcript(session)
        log.turns, keys, session.leaf = stored_turns(self._index, segment)
        ids = list(map(node_id, keys))
        # The index may be behind what was read from the log before it went.
        seen = self._ledger.parents
        log.first = next((place for place, id in enumerate(ids) if id not in seen), len(ids))
        del log.turns[: log.first]
        return log, ids[log.first :]

    def _logged(self, stretch: Stretch, log: Transcript, ids: list[str], earlier: int) -> Iterator[Logged]:
        if not ids:
            return
        # A log can give two turns one id, and neither may take the other's place.
        taken = set(stretch.ids[: log.first])
        for place, id in enumerate(ids):
            if id in taken:
                ids[place] = node_id(number_of_key(id, str(log.first + place)))
            taken.add(id)
        stretch.ids[log.first :] = ids

        def at(position: int | None) -> str:
            return (
                stretch.ids[position]
                if position is not None and 0 <= position < len(stretch.ids)
                else stretch.root
            )

        stretch.leaf = at(log.last if log.session.leaf is None else log.session.leaf)
        for number, (id, turn) in enumerate(zip(ids, log.turns, strict=True), earlier + log.first + 1):
            self._tick()
            if self._ledger.departure:
                turn.question = without_handed_over(turn.question)
            yield Logged(id, at(turn.parent), log.session, number, turn)


def _without_old_details(turn: Turn) -> Turn:
    old = len(turn.calls) - _OPEN_CALLS
    calls = [
        msgspec.structs.replace(call, arguments="", diff="", output="")
        if place < old and call.ok is not None
        else call
        for place, call in enumerate(turn.calls)
    ]
    return msgspec.structs.replace(turn, calls=calls)
