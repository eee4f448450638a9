"""This finds OpenCode's sessions: in a database for each release channel, and before 1.2 in JSON files."""

import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ....core.history.records import Session
from ..agent import Agent
from ..transcript import Transcript
from .opencode_files import is_session_file, session_in_files
from .opencode_turns import Heading, Row, read_session

_MAGIC = b"SQLite format 3\0"
_WAL_VERSION = slice(18, 19)  # of the header: 2 if the database keeps a write-ahead log
_SESSION_COLUMNS = {"id", "parent_id", "directory", "title", "time_created"}
_COLUMNS = {
    "session": _SESSION_COLUMNS,
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "data"},
    "session_v2": _SESSION_COLUMNS,
    "session_message": {"id", "session_id", "type", "seq", "time_created", "data"},
    "session_part": {"message_id", "ordinal", "data"},
}
_FIRST_TABLES, _SECOND_TABLES = {"session", "message", "part"}, {"session_v2", "session_message"}
_HOLDS_SESSIONS = re.compile(r"session(?:_v\d+|_part)?").fullmatch
_FIRST_ROWS = """
    SELECT CAST(message.id AS TEXT), CAST(message.time_created AS INTEGER), '',
        CAST(message.data AS BLOB), CAST(part.data AS BLOB)
    FROM message LEFT JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND message.id IS NOT NULL
    ORDER BY message.time_created, message.id, part.id
"""
_SECOND_ROWS = """
    SELECT CAST(message.id AS TEXT), CAST(message.time_created AS INTEGER), CAST(message.type AS TEXT),
        CAST(message.data AS BLOB), CAST(part.data AS BLOB)
    FROM session_message AS message LEFT JOIN {parts} AS part ON part.message_id = message.id
    WHERE message.session_id = ? AND message.id IS NOT NULL
    ORDER BY message.seq, message.id, part.ordinal
"""
_NO_PARTS = "(SELECT NULL AS message_id, NULL AS ordinal, NULL AS data WHERE 0)"  # before 2.2.2
_ASKED_SINCE_COPY = """
    SELECT 1 FROM session_message
    WHERE session_id = ? AND type = 'user'
        AND NOT EXISTS (SELECT 1 FROM message WHERE id = session_message.id)
"""


class OpenCode(Agent):
    runner = "opencode"
    variables = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "OPENCODE_DB")
    program = "opencode"
    resuming = ("--session",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        # The folder is not searched as a whole, since it also holds keys and whole checkouts.
        root = Path(environ.get("XDG_DATA_HOME") or home / ".local/share") / "opencode"
        found = [root / "opencode.db"]
        with suppress(OSError):
            found += sorted(root.glob("opencode-*.db"))
        if (chosen := environ.get("OPENCODE_DB")) and chosen != ":memory:":
            found.append(root / chosen)
        return [*dict.fromkeys(found), root / "storage/session"]

    def recognises(self, path: Path, head: bytes) -> bool:
        if not head.startswith(_MAGIC):
            return is_session_file(path, head)
        if path.name == "opencode.db" or path.match("opencode-*.db"):
            return True  # whatever its tables are, so that unknown ones are reported
        # The schema can lie anywhere in the file, or only in its write-ahead log.
        with suppress(ValueError, OSError), _opened(path, head) as database:
            return _Database(database).is_known
        return False

    def read_file(self, path: Path, head: bytes, detail: str = "") -> Iterator[Transcript]:
        if not head.startswith(_MAGIC):
            yield read_session(self.runner, *session_in_files(path), bool(detail))
            return
        with _opened(path, head) as connection:
            database = _Database(connection)
            if database.has_tables and not database.is_known:
                raise ValueError("Its tables are of a version of OpenCode that this release cannot read")
            for heading, rows in database.sessions(detail):
                yield read_session(self.runner, heading, rows, bool(detail))
            if database.unknown and not detail:
                skipped = {f"unknown table {name[:60]}": 1 for name in database.unknown}
                yield Transcript(Session(self.runner), skipped=skipped)

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [Path(environ.get("XDG_CONFIG_HOME") or home / ".config") / "opencode/AGENTS.md"]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        yield project / "AGENTS.md"


@contextmanager
def _opened(path: Path, head: bytes) -> Iterator[sqlite3.Connection]:
    """It shows all that was committed.

    Plain `mode=ro` would create `-wal` and `-shm` files, and write to one.
    """
    path = path.resolve()
    wal = Path(f"{path}-wal")
    try:
        with ExitStack() as stack:
            if not wal.exists():
                options = "immutable=1" if head[_WAL_VERSION] == b"\2" else "mode=ro"
            elif Path(f"{path}-shm").exists():
                options = "mode=ro&readonly_shm=1"
            else:  # SQLite cannot read the log without making its index, so it gets a copy to do that in
                scratch = Path(stack.enter_context(TemporaryDirectory()))
                shutil.copyfile(wal, scratch / wal.name)
                path, options = shutil.copyfile(path, scratch / path.name), "mode=ro"
            database = stack.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?{options}", uri=True)))
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            yield database
    except sqlite3.Error as error:
        raise ValueError(error) from None


class _Database:
    """Version 2 copies the sessions into tables of its own once, and version 1 goes on using the old ones."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        names = {
            name
            for (name,) in self._connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        fitting = {
            table
            for table in names & _COLUMNS.keys()
            if _COLUMNS[table]
            <= {column[1] for column in self._connection.execute(f"PRAGMA table_info({table})")}
        }
        self._tables: set[str] = set()
        if fitting >= _FIRST_TABLES:
            self._tables |= _FIRST_TABLES
        if fitting >= _SECOND_TABLES:
            self._tables |= fitting - _FIRST_TABLES
        self.has_tables, self.is_known = bool(names), bool(self._tables)
        self.unknown = sorted(filter(_HOLDS_SESSIONS, names - self._tables))

    def sessions(self, only: str) -> Iterator[tuple[Heading, Iterator[Row]]]:
        first, second = self._listed("session", only), self._listed("session_v2", only)
        second_rows = _SECOND_ROWS.format(
            parts="session_part" if "session_part" in self._tables else _NO_PARTS
        )
        for id in first | second:
            if id in second and not (id in first and self._went_on_in_first(first[id], second[id])):
                yield _heading(second[id]), self._rows(second_rows, id)
            else:
                yield _heading(first[id]), self._rows(_FIRST_ROWS, id)

    def _listed(self, table: str, only: str) -> dict[str, dict[str, Any]]:
        if table not in self._tables:
            return {}
        rows = self._connection.execute(
            f"SELECT * FROM {table} WHERE ? IN ('', id) ORDER BY time_created, id", (only,)
        )
        names = [column[0] for column in rows.description]
        return {str(row["id"]): row for row in (dict(zip(names, each, strict=True)) for each in rows)}

    def _went_on_in_first(self, original: dict[str, Any], copy: dict[str, Any]) -> bool:
        newer = _number(original.get("time_updated")) > _number(copy.get("time_updated"))
        return newer and not self._connection.execute(_ASKED_SINCE_COPY, (copy["id"],)).fetchone()

    def _rows(self, sql: str, session: str) -> Iterator[Row]:
        for (id, time, kind, data), rows in groupby(
            self._connection.execute(sql, (session,)), itemgetter(0, 1, 2, 3)
        ):
            yield Row(id, time or 0, kind or "", data or b"", [row[4] for row in rows if row[4] is not None])


def _heading(row: dict[str, Any]) -> Heading:
    names = "id", "parent_id", "directory", "title", "revert", "fork_session_id"
    id, parent, cwd, title, revert, forked_from = (str(row.get(name) or "") for name in names)
    began, archived = _number(row["time_created"]), bool(row.get("time_archived"))
    return Heading(id, parent, cwd, title, began, archived, revert, forked_from)


def _number(value: object) -> int:
    return value if isinstance(value, int) else 0


AGENT = OpenCode()
