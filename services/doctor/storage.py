"""These check the data folder, its disk, the SQLite files in it and the backups."""

import os
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ...core.base import restore_lock, schemas
from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.schemas import file_system, is_local
from ...core.base.sqlite_files import check_whole, open_to_read
from ...core.base.text import one_line
from ...core.memory import ledger
from ...core.store import migrations
from ...core.store.store import names_in
from ...importers.agents.agent import expanded
from ...importers.agents.survey import stamp
from .findings import Finding, advice, broken, ok, settings_or_defaults, short

FULL_BYTES, LOW_BYTES = 10_000_000, 500_000_000
OLDEST_SQLITE = (3, 34)
_ELSEWHERE = "or set TDAG_HOME to another folder."


def _nearest(path: Path) -> Path:
    """It gives the path if that exists, or else the place where it would be made."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each))


def _unwritable(path: Path) -> str:
    place = _nearest(path)
    if not place.is_dir():
        return f"{short(place)} is not a folder."
    return "" if os.access(place, os.R_OK | os.W_OK | os.X_OK) else f"You cannot write to {short(place)}."


def folder(paths: Paths) -> Iterator[Finding]:
    if fault := _unwritable(paths.data):
        yield broken(fault, f"Mend that, {_ELSEWHERE}")
    elif not paths.data.exists():
        yield ok(f"{short(paths.data)} will be made at first use")
    elif paths.data.stat().st_mode & 0o077:
        mend = f"Run: chmod 700 {shlex.quote(str(paths.data))}"
        yield advice(f"Other users can look into {short(paths.data)}.", mend)
    else:
        yield ok(f"{short(paths.data)}, private to you")
    if restore_lock.is_pending(str(paths.data)):
        yield advice("A restore is running, or was interrupted.", "Run `thoughtdag list`, which finishes it.")


def disk(paths: Paths) -> Iterator[Finding]:
    place = _nearest(paths.data)
    if not place.exists():  # a dangling link, which `folder` reports
        return
    free, kind = shutil.disk_usage(place).free, file_system(str(place))
    if free < LOW_BYTES:
        report = broken if free < FULL_BYTES else advice
        yield report(f"Only {free / 1e6:,.0f} MB is free.", f"Make room, {_ELSEWHERE}")
    else:
        yield ok(f"{free / 1e9:,.1f} GB free" + (f", on {kind}" if kind else ""))


def sqlite(paths: Paths) -> Iterator[Finding]:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        yield broken(
            f"SQLite {sqlite3.sqlite_version} is too old.", f"Use a Python with SQLite {needed} or newer."
        )
        return
    journal = "a write-ahead log" if is_local(str(paths.data)) else "a rollback journal, which is safe on NFS"
    yield ok(f"{sqlite3.sqlite_version}, with {journal}")


def sound_format(path: Path, application: int, newest: int, if_damaged: str) -> int:
    """The file's format, or 0 if nothing is stored yet. Raises what would stop us from using it."""
    if not os.path.lexists(path):
        return 0
    if not os.access(path, os.R_OK | os.W_OK):
        raise Problem(f"You cannot write to {short(path)}. Make it yours, with mode 600.")
    for _ in range(3):
        before = stamp(str(path))
        try:
            return _format(path, application, newest)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise Problem(f"Cannot read {short(path)}: {error}. Check the disk, and try again.") from None
            if stamp(str(path)) == before:  # a write during the check could look like a fault
                raise Problem(
                    f"{short(path)} is damaged: {one_line(str(error), 100)}. {if_damaged}"
                ) from None
    raise Problem(f"{short(path)} changed while it was checked. Try again.")


def _format(path: Path, application: int, newest: int) -> int:
    with closing(open_to_read(str(path))) as database:
        version = schemas.version_of(database, short(path), application, newest)
        check_whole(database)
    return version


def canvases(paths: Paths) -> Iterator[Finding]:
    path, newest = paths.data / "canvases.sqlite3", len(migrations.STEPS)
    mend = (
        "The first command that meets the damage sets the file aside and keeps what can be read; "
        "`thoughtdag restore FILE` brings a backup back."
    )
    if not (version := sound_format(path, migrations.APPLICATION_ID, newest, mend)):
        yield ok("None yet")
        return
    sound = f"{len(names_in(path, deleted=False)):,} in a sound store of format {version}"
    yield ok(f"{sound}; it will be backed up and upgraded at the next start" if version < newest else sound)


def topics(paths: Paths) -> Iterator[Finding]:
    path, mend = ledger.folder(paths) / "topics.sqlite3", "Restore a backup, or move it away to label afresh."
    if version := sound_format(path, ledger.APPLICATION_ID, ledger.VERSION, mend):
        yield ok(f"Their labels are in a sound store of format {version}")


def backups(paths: Paths) -> Iterator[Finding]:
    if not (chosen := settings_or_defaults(paths).backups.folder.strip()):
        yield ok("Not automatic; `thoughtdag backup --folder DIR` makes them so")
    elif fault := _unwritable(place := Path(expanded(chosen))):
        yield broken(fault, "Mend that, or run `thoughtdag backup --folder DIR`.")
    else:
        yield ok(f"Changed canvases are copied to {short(place)}")
