"""This module defines the index's format and opens its file.

Every query passes here, so it imports little.
"""

import errno
import os
import sqlite3

from ..base import schemas
from ..base.errors import Problem
from ..base.schemas import choose_journal

FILE = "history.sqlite3"
APPLICATION_ID = 0x54444149  # "TDAI"
BUSY_SECONDS = 60
BETWEEN = "\x01"  # parts the texts in one folded value, so that no phrase runs from one into the next
PAGE_SIZE = 16384  # a turn's text takes about 2 KB, which leaves a fifth of a 4 KB page unused
_FOLDED_ASCII = bytes(32 if chr(code).isspace() else code for code in range(128)).lower().ljust(256)

# Each step takes the format from one version to the next; none is ever changed.
STEPS = (
    """
    -- A file that was looked at, and how far. `size` is -1 if it has to be read again.
    CREATE TABLE logs (
        path TEXT PRIMARY KEY, runner TEXT NOT NULL, size INTEGER NOT NULL, mtime INTEGER NOT NULL,
        offset INTEGER NOT NULL, fingerprint BLOB NOT NULL, checkpoint BLOB,
        skipped TEXT NOT NULL, error TEXT NOT NULL);
    -- `kind` is conversation, subthread or memory. `project` is a repository's main folder, or else `cwd`.
    -- `title` is the best there is: the user's, the agent's, or the first question.
    -- `turns` counts questions and leaves copies out. `gone` means that no log of it is left.
    CREATE TABLE sessions (
        row INTEGER PRIMARY KEY, runner TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL,
        cwd TEXT NOT NULL, project TEXT NOT NULL, title TEXT NOT NULL, started TEXT NOT NULL,
        updated TEXT NOT NULL, parent TEXT NOT NULL, forked_from TEXT NOT NULL,
        archived INTEGER NOT NULL, turns INTEGER NOT NULL, gone INTEGER NOT NULL, UNIQUE (id, runner));
    CREATE TABLE segments (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, name TEXT NOT NULL,
        log TEXT NOT NULL, title TEXT NOT NULL, forked_from TEXT NOT NULL,
        base TEXT, base_ordinal INTEGER, leaf INTEGER,
        gone INTEGER NOT NULL, PRIMARY KEY (session, name));
    CREATE INDEX segments_by_log ON segments (log);
    -- `position` counts from 0 in a segment, and `parent` is one. `number` counts from 1 in the session.
    -- `copy` is set on all but the original of the turns that share a key. `asked` is 0 for a material.
    CREATE TABLE turns (
        row INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        segment TEXT NOT NULL, position INTEGER NOT NULL, number INTEGER NOT NULL, key INTEGER NOT NULL,
        origin TEXT NOT NULL, source_id TEXT NOT NULL, parent INTEGER, ordinal INTEGER NOT NULL,
        time TEXT NOT NULL, asked INTEGER NOT NULL, copy INTEGER NOT NULL, inherited INTEGER NOT NULL,
        interrupted INTEGER NOT NULL, mid_turn INTEGER NOT NULL, truncated INTEGER NOT NULL,
        UNIQUE (session, segment, position));
    CREATE INDEX turns_by_key ON turns (key);
    CREATE INDEX turns_by_origin ON turns (origin) WHERE origin != '';
    -- The closing account starts at `answer[account:]`. `calls` is JSON: [[name, command, ok], ...].
    CREATE TABLE texts (
        turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, question TEXT NOT NULL,
        account INTEGER NOT NULL, answer TEXT NOT NULL, material TEXT NOT NULL, compaction TEXT,
        calls TEXT NOT NULL);
    -- The question, the answer and the material as `fold` leaves them, to scan.
    CREATE TABLE folded (
        turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
        q BLOB NOT NULL, a BLOB NOT NULL, m BLOB NOT NULL);
    -- A file or a URL. `relative` is its path inside its checkout, and empty outside any repository.
    CREATE TABLE files (
        row INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, project TEXT NOT NULL, relative TEXT NOT NULL);
    CREATE INDEX files_by_place ON files (relative, project);
    -- `call` is a place in the turn's `calls`. `ok` is 1 only if that call is known to have succeeded.
    CREATE TABLE touches (
        turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE, call INTEGER NOT NULL,
        file INTEGER NOT NULL, kind TEXT NOT NULL, ok INTEGER NOT NULL,
        before TEXT NOT NULL, after TEXT NOT NULL, written BLOB NOT NULL);
    CREATE INDEX touches_by_turn ON touches (turn);
    CREATE INDEX touches_by_file ON touches (file);
    CREATE TABLE titles (
        runner TEXT NOT NULL, id TEXT NOT NULL, title TEXT NOT NULL, PRIMARY KEY (runner, id));
    -- The projects that were excluded at the last refresh.
    CREATE TABLE excluded (folder TEXT PRIMARY KEY);
    CREATE TABLE forgotten (runner TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (runner, id));
    -- A project that was at `old` is now at `new`.
    CREATE TABLE links (old TEXT PRIMARY KEY, new TEXT NOT NULL);
    -- Small things that can be worked out again.
    CREATE TABLE cache (key TEXT PRIMARY KEY, value BLOB NOT NULL)
    """,
    """
    -- A turn keeps its `position` for good. `place` is where its log has it now, or else NULL.
    ALTER TABLE turns ADD COLUMN place INTEGER;
    UPDATE turns SET place = position;
    -- `shape` is JSON: the length of each text in the answer, each call's `after`, and the turn's `accounts`.
    ALTER TABLE texts ADD COLUMN shape TEXT;
    ALTER TABLE touches ADD COLUMN added INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE touches ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
    -- What only a few calls and turns have. `events.py` lists the kinds.
    CREATE TABLE events (
        turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE, call INTEGER NOT NULL,
        kind TEXT NOT NULL, text TEXT NOT NULL, detail TEXT NOT NULL);
    CREATE INDEX events_by_turn ON events (turn);
    -- Commands, errors and commits, folded. They are apart from `folded`, so that `why` need not read them.
    CREATE TABLE folded_tools (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, t BLOB NOT NULL);
    INSERT INTO folded_tools SELECT turn, fold(group_concat(json_extract(value, '$[1]'), char(1)))
        FROM texts, json_each(calls) WHERE json_extract(value, '$[1]') != '' GROUP BY turn;
    -- `repository` is what the disk said of `cwd`: empty for a plain folder, and NULL if it was never seen.
    -- `project` now follows from that, from the other sessions and from the user's links.
    ALTER TABLE sessions ADD COLUMN repository TEXT;
    UPDATE sessions SET repository = project WHERE project != cwd;
    -- The title before it is told apart from others. NULL until it has been worked out.
    ALTER TABLE sessions ADD COLUMN subject TEXT;
    -- The checkouts that are gone, each with its project.
    CREATE TABLE former_checkouts (top TEXT PRIMARY KEY, project TEXT NOT NULL);
    -- The folders that the user made projects of their own.
    CREATE TABLE parted (folder TEXT PRIMARY KEY);
    -- Only a large index has these. `starts` holds each cell's first turn, as `sieve.py` explains.
    CREATE TABLE sieve_sheets (number INTEGER PRIMARY KEY, last INTEGER NOT NULL, starts BLOB NOT NULL);
    CREATE TABLE sieve_bits (row INTEGER PRIMARY KEY, bits BLOB NOT NULL);
    -- An `mtime` of -1 marks a log that an earlier format's reader went through.
    UPDATE logs SET mtime = -1, checkpoint = NULL;
    DELETE FROM cache
    """,
)


def fold(text: str) -> bytes:
    """Folds letter case and white space, so that a search ignores both."""
    text = text.replace("\0", " ")  # SQLite's GLOB stops at a NUL
    if not text.isascii():
        return " ".join(text.casefold().split()).encode("utf-8", "replace")
    # The same, without an object for each word.
    folded = text.encode().translate(_FOLDED_ASCII).strip()
    while b"  " in folded:
        folded = folded.replace(b"  ", b" ")
    return folded


def prepare_for_bulk(index: sqlite3.Connection) -> None:
    """Tunes the connection for many writes. Call it outside a transaction."""
    index.execute("PRAGMA cache_size = -8000")  # KB: what is written between two commits
    # Otherwise every savepoint copies the pages that it changes to a temporary file.
    index.execute("PRAGMA temp_store = MEMORY")


def cached(index: sqlite3.Connection, key: str) -> bytes:
    row = index.execute("SELECT value FROM cache WHERE key = ?", (key,)).fetchone()
    return row[0] if row else b""


def cache(index: sqlite3.Connection, key: str, value: bytes | None) -> None:
    """Stores a value under the key, or removes the key if the value is None."""
    if value is None:
        index.execute("DELETE FROM cache WHERE key = ?", (key,))
    else:
        index.execute("REPLACE INTO cache VALUES (?, ?)", (key, value))


def open_index(data_folder: str) -> sqlite3.Connection:
    path = os.path.join(data_folder, FILE)
    try:
        if not os.path.exists(path):
            _create(path)
        index = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            if schemas.version_of(index, path, APPLICATION_ID, len(STEPS)) < len(STEPS):
                _migrate(index, path)
            else:
                choose_journal(index, path, BUSY_SECONDS)
            index.execute("PRAGMA foreign_keys = ON")
            index.execute("PRAGMA secure_delete = ON")
            # A log is written in one transaction with its offset, so a lost commit is read again.
            index.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            index.close()
            raise
    except OSError as error:
        raise Problem(f"Cannot use {path}: {error.strerror}. Mend that, or set TDAG_HOME.") from None
    except sqlite3.DatabaseError as error:
        raise unusable(path, error) from None
    return index


def open_for_queries(data_folder: str) -> tuple[sqlite3.Connection, bool]:
    """Opens the index, and says if it is writable. An agent's sandbox may only let us read it."""
    try:
        return open_index(data_folder), True
    except Problem as problem:
        if not is_refusal(problem.__context__):
            raise
    return open_read_only(data_folder), False


def is_refusal(error: BaseException | None) -> bool:
    """Whether the system would not let us write."""
    if isinstance(error, OSError):
        return isinstance(error, PermissionError) or error.errno == errno.EROFS
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def open_read_only(data_folder: str) -> sqlite3.Connection:
    from ..base.sqlite_files import open_to_read

    path = os.path.join(data_folder, FILE)
    try:
        if os.path.exists(path):
            index = open_to_read(path)
            index.isolation_level = None
            if schemas.version_of(index, path, APPLICATION_ID, len(STEPS)) == len(STEPS):
                return index
            index.close()
    except sqlite3.DatabaseError as error:
        raise unusable(path, error) from None
    raise Problem(
        f"Cannot use {path}: its folder is read-only here, and it has to be made or upgraded. "
        "Run `thoughtdag index` once outside the sandbox."
    )


def unusable(path: str, error: sqlite3.DatabaseError) -> Problem:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
        return Problem(f"Cannot use {path}: {error}. It was left as it is; move it away to index afresh.")
    return Problem(f"Cannot use {path}: {error}. Check the disk's space and permissions, and try again.")


def _create(path: str) -> None:
    from pathlib import Path

    from ..base.files import make_private_folder

    make_private_folder(Path(path).parent)
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _migrate(index: sqlite3.Connection, path: str) -> None:
    import re

    index.execute(f"PRAGMA page_size = {PAGE_SIZE}")  # only a new file takes it
    index.create_function("fold", 1, fold)
    steps = [re.sub("--.*", "", step).split(";") for step in STEPS]
    schemas.migrate(index, path, APPLICATION_ID, steps, BUSY_SECONDS)


_COMMONEST_FIRST = b" etaonisrhlcdumpgfywb,.vk`-'\"_0123456789():/xjqz"
_PIECE = 40  # bytes, far below SQLite's limit for a pattern
_CACHE_KILOBYTES = 256


def holding(columns: str, needles: list[bytes]) -> tuple[str, list[object]]:
    """A condition that one of the columns holds one of the needles, and its values."""
    conditions: list[str] = []
    values: list[object] = []
    for needle in needles:
        # Each GLOB copies the text, so beyond a few they gain nothing.
        pattern = _pattern(needle) if len(needles) <= 2 else ""
        for column in columns:
            sieve = f"{column} != x'' AND CAST({column} AS TEXT) GLOB ? AND " if pattern else ""
            conditions.append(f"{sieve}instr({column}, ?)")
            values += [pattern, needle] if pattern else [needle]
    return f"({' OR '.join(conditions)})", values


def stream(index: sqlite3.Connection) -> None:
    """A scan reads each page once, and filling a large cache costs more than reading does."""
    index.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")


def _pattern(needle: bytes) -> str:
    """It fits every text that holds the needle, and few others. Empty if it would be no faster."""
    # Only ASCII is leapt to, and a letter or two would fit nearly any text.
    plain = bytes(byte if 0 < byte < 0x80 and byte not in b"*?[" else 0 for byte in needle)
    pieces = [piece[at : at + _PIECE] for piece in plain.split(b"\0") for at in range(len(piece) - 2)]
    rarest = max(pieces, key=lambda piece: _COMMONEST_FIRST.find(piece[0]) % 256, default=b"")
    return f"*{rarest.decode()}*" if rarest else ""
