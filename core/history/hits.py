"""These records hold what a query finds.

Their texts are whole, so that secrets can be masked before anything is cut short.
"""

from __future__ import annotations

import sqlite3

from ..base.errors import Problem
from ..base.text import excerpt

# Two agents can give out the same id. `RUNNER:ID` then tells their sessions apart.
REFERENCE = """CASE WHEN (SELECT count(*) FROM sessions AS twin WHERE twin.id = sessions.id) > 1
    THEN sessions.runner || ':' || sessions.id ELSE sessions.id END"""


class SeveralFiles(Problem):
    """A name fits several files. Each of `targets` can be asked about in its place."""

    LISTED = 20

    def __init__(self, name: str, targets: list[str]) -> None:
        listed = ", ".join(excerpt(target, 4096) for target in targets[: self.LISTED])
        more = f" and {len(targets) - self.LISTED:,} more" if len(targets) > self.LISTED else ""
        super().__init__(f"'{excerpt(name, 80)}' fits {len(targets):,} files. Name one: {listed}{more}")
        self.targets = targets  # those that were changed come first, and then the newest


class Change:
    """What a successful tool call did to a file; see `records.Touch`."""

    def __init__(self, kind: str, path: str, before: str, after: str) -> None:
        self.kind, self.path, self.before, self.after = kind, path, before, after


class Commit:
    def __init__(self, hash: str, subject: str) -> None:
        self.hash, self.subject = hash, subject


class Objection:
    """The user refused or interrupted a call on a file, and perhaps said why."""

    def __init__(self, tool: str, path: str, words: str) -> None:
        self.tool, self.path, self.words = tool, path, words


class Hit:
    """A turn, and where it comes from."""

    def __init__(self, index: sqlite3.Connection, row: int) -> None:
        found = index.execute(
            f"""SELECT sessions.id, {REFERENCE}, runner, kind, cwd, sessions.title, number, time, source_id,
                sessions.gone OR coalesce(segments.gone, 0) OR place IS NULL,
                question, answer, material, account
            FROM turns JOIN sessions ON sessions.row = turns.session JOIN texts ON texts.turn = turns.row
            LEFT JOIN segments ON segments.session = turns.session AND segments.name = turns.segment
            WHERE turns.row = ?""",
            (row,),
        ).fetchone()
        self.row = row
        self.session: str = found[0]
        self.reference: str = found[1]  # names the session to `resolve_session`
        self.runner: str = found[2]
        self.kind: str = found[3]
        self.cwd: str = found[4]
        self.title: str = found[5]
        self.turn: int = found[6]
        self.time: str = found[7]
        self.source_id: str = found[8]
        self.gone = bool(found[9])
        self.question: str = found[10]
        self.answer: str = found[11]
        self.material: str = found[12]
        self._account_start: int = found[13]
        # From `why`: changed, rejected, discussed or read. From `find`: question, answer, material or tool.
        self.match = ""
        self.place = ""  # from `find`: what kind of text holds the phrase; see `passages.PLACES`
        self.text = ""  # and that text
        self.words: list[str] = []  # for a turn that is only near: the starts of the words that it shares
        self.changes: list[Change] = []
        self.commits: list[Commit] = []  # from `why`: the first that was made after each change
        self.objections: list[Objection] = []
        self.retracted = ""  # for a caller that has looked at the canvases: what the user did to it there

    @property
    def account(self) -> str:
        """The last thing that the agent said. Nothing has checked it."""
        return self.answer[self._account_start :]


class Hits:
    def __init__(self, subject: str, total: int, hits: list[Hit]) -> None:
        self.subject = subject  # the path, the address or the phrase
        self.total = total  # before any limit
        self.hits = hits  # newest first
        self.nearest: list[Hit] = []  # from `find` with no hit: the turns that share most words, best first
        self.counts: dict[str, int] = {}  # from `why`: turns by `match`, those left out for only reading too
        self.notes: list[str] = []
        self.moves: list[Move] = []

    @property
    def remarks(self) -> list[str]:
        return self.notes + [move.advice for move in self.moves]


class Reading:
    """`with Reading(index):` sees one state of the index, whatever other processes write meanwhile."""

    def __init__(self, index: sqlite3.Connection) -> None:
        self._index = index

    def __enter__(self) -> None:
        self._index.execute("SAVEPOINT reading")

    def __exit__(self, *_: object) -> None:
        if self._index.in_transaction:
            self._index.execute("RELEASE reading")


class Move:
    def __init__(self, old: str, new: str, shared_file: str) -> None:
        self.old, self.new = old, new
        self.evidence = f"{old} is gone, and had a {shared_file} with a history."

    @property
    def advice(self) -> str:
        return f"{self.evidence} If it was this project: {shell_command('link', self.old, self.new)}"


def shell_command(*words: str) -> str:
    return " ".join(["thoughtdag", *map(_quoted, words)])


def _quoted(word: str) -> str:
    """As `shlex.quote` does, which is slow to import."""
    plain = word and all(letter.isalnum() or letter in "_@%+=:,./-" for letter in word)
    return word if plain else "'" + word.replace("'", "'\"'\"'") + "'"
