"""This module restores a backup.

It is unpacked and checked beside the present data. One rename then decides the restore, and every step
after that can be taken again, so the next start finishes what a crash cut short.
"""

import errno
import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..base import restore_lock
from ..base.errors import Problem, TooNew
from ..base.files import MEGABYTE, flush, make_private_folder, read_toml
from ..base.paths import Paths
from ..base.sqlite_files import damage_in, is_in_use
from ..history import index, side_files
from ..memory.ledger import ledger
from ..memory.withdrawals import carry_over
from ..models import connections
from ..store import settings
from ..store.store import Store
from . import manifest as format
from .manifest import CONNECTIONS, LEDGER, STORE, Manifest, Tick

ASIDE = "before-restore"
_UNPACKING = ".tdag-restore-"
_NEW, _OLD = "new", "old"
_RESTORED = format.IN_CONFIG + format.IN_DATA
# A log that stayed behind would be played into the restored file.
_REPLACED = (
    *_RESTORED,
    side_files.WORD_INDEX,
    *(name + ending for name in (STORE, index.FILE, side_files.WORD_INDEX) for ending in format.SIDECARS),
)
_OWN_WORK = {
    STORE: ("canvases", "usage"),
    index.FILE: ("sessions", "forgotten", "links"),
    LEDGER: ("labels", "facts", "changelog"),
}


class Unpacked(NamedTuple):
    """A backup that has passed every check. Nothing has been touched yet."""

    paths: Paths
    folder: Path
    created: str
    canvases: int
    notes: list[str]  # what it holds that has been withdrawn since

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def put_in_place(self) -> Path | None:
        """Where the present data went, if there was any. The caller has closed its own store."""
        paths = self.paths
        try:
            make_private_folder(paths.config)
            if not os.access(paths.config, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(paths.config))
            with restore_lock.Alone(str(paths.data)) as alone:
                if not alone or any(is_in_use(str(paths.data / name)) for name in format.DATABASES):
                    raise _in_use("Nothing was changed")
                self.folder.rename(paths.data / restore_lock.PENDING)
                return _finish(paths)
        except OSError as error:
            raise _cannot_restore(error, paths) from None


def unpack(paths: Paths, file: Path, tick: Tick = lambda: None) -> Unpacked:
    with format.opened(file) as (archive, manifest):
        try:
            make_private_folder(paths.data)
            restore_lock.hold(str(paths.data))
            needed = sum(member.size for member in manifest.files.values())
            if needed > (free := shutil.disk_usage(paths.data).free):
                raise Problem(
                    f"{file} unpacks to {needed // MEGABYTE:,} MB, and {paths.data} has "
                    f"{free // MEGABYTE:,} MB free. Make room."
                )
            folder = Path(tempfile.mkdtemp(dir=paths.data, prefix=_UNPACKING))
            try:
                _extract(file, archive, manifest, folder / _NEW, tick)
                _check(file, folder / _NEW, tick)
                restored = Paths(folder / _NEW, folder / _NEW)
                notes = carry_over(paths, restored)
                with closing(Store(restored)) as store:
                    canvases = len(store.canvases())
                (folder / _OLD).mkdir(0o700)
                _flush_tree(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
        except OSError as error:
            raise _cannot_restore(error, paths) from None
    return Unpacked(paths, folder, manifest.created, canvases, notes)


def _extract(file: Path, archive: zipfile.ZipFile, manifest: Manifest, home: Path, tick: Tick) -> None:
    for name, member in manifest.files.items():
        make_private_folder((home / name).parent)
        (home / name).touch(0o600, exist_ok=False)
        with archive.open(name) as source, (home / name).open("wb") as target:
            if format.pour(source, target, member.size, tick) != member:
                raise format.damaged(file, f"{name} does not match its checksum")


def _check(file: Path, home: Path, tick: Tick) -> None:
    """Open it as a start would."""
    for name in format.DATABASES:
        tick()
        if (home / name).exists() and (damage := damage_in(str(home / name))):
            raise format.damaged(file, f"{name}: {damage}")
    for name, known in (("config.toml", settings.VERSION), (CONNECTIONS, connections.VERSION)):
        version = None
        with suppress(Problem):  # a typing mistake is reported at the next start, and can be mended
            version = read_toml(home / name).get("version")
        if isinstance(version, int) and version > known:
            raise TooNew(f"{file}: {name}", version, "version")
    paths = Paths(home, home)
    try:
        if (home / LEDGER).exists():
            with ledger(paths) as book:
                book.execute("SELECT count(*) FROM labels")
        if (home / index.FILE).exists():
            with closing(index.open_index(str(home))) as history:
                history.execute("DELETE FROM cache")  # it describes the folders of the old home
        Store(paths).close()
    except (Problem, sqlite3.DatabaseError) as error:
        cause = str(error).replace(f"{home}/", "")
        if isinstance(error, TooNew):
            raise Problem(f"{file}: {cause}") from None
        raise format.damaged(file, cause.partition(". ")[0]) from None


def has_data(paths: Paths) -> bool:
    """Starting once leaves empty databases behind, and those are no data. A damaged one is."""
    for top in _RESTORED:
        place = format.place_of(paths, top)
        if top not in (*format.DATABASES, "windows.json") and any(_documents(place)):
            return True
    return any(_has_rows(paths.data / name, tables) for name, tables in _OWN_WORK.items())


def _documents(place: Path) -> list[Path]:
    if place.is_symlink() or not place.is_dir():
        return [place] if os.path.lexists(place) else []
    ours = (Path(LEDGER).name, ".profile.lock")
    return [each for each in place.rglob("*") if not each.name.startswith(ours)]


def _has_rows(path: Path, tables: tuple[str, ...]) -> bool:
    if not path.exists():
        return path.is_symlink()
    try:
        with closing(sqlite3.connect(path)) as connection:
            return any(connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in tables)
    except sqlite3.DatabaseError:
        return True


def finish_interrupted(paths: Paths) -> str:
    """What to tell the user; empty if another process finished it first."""
    try:
        with restore_lock.Alone(str(paths.data)) as alone:
            if alone and restore_lock.is_pending(str(paths.data)):
                aside = _finish(paths) or max(paths.data.glob(f"{ASIDE}-*"), default=None)
                where = f" Earlier data is in {aside}." if aside else ""
                return f"Finished a restore that was interrupted.{where}"
    except OSError as error:
        raise _cannot_restore(error, paths) from None
    if restore_lock.is_pending(str(paths.data)):
        raise _in_use("A restore is not finished")
    return ""


def _finish(paths: Paths) -> Path | None:
    work, aside = paths.data / restore_lock.PENDING, None
    old, new = work / _OLD, work / _NEW
    make_private_folder(paths.config)
    flush(paths.data)
    # For as long as `old` is here, nothing of the backup has been moved in.
    if old.exists():
        for name in _REPLACED:
            _move(format.place_of(paths, name), old / name)
        for folder in (old, *paths):
            flush(folder)
        aside = free_name(paths, ASIDE) if has_data(Paths(old, old)) else None
        old.rename(aside or work / "empty")
        flush(work)
    for name in _RESTORED:
        _move(new / name, format.place_of(paths, name))
    for folder in paths:
        flush(folder)
    # With the folder to ourselves, any other unpacking is one that was killed.
    for folder in (*paths.data.glob(f"{_UNPACKING}*"), work):
        shutil.rmtree(folder)
    return aside


def free_name(paths: Paths, kind: str) -> Path:
    stem = f"{kind}-{datetime.now():%Y-%m-%d-%H%M%S}"
    places = (paths.data / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(place for place in places if not os.path.lexists(place))


def _move(source: Path, target: Path) -> None:
    """A target is whole once it has its name, even where the settings are on another disk."""
    if not os.path.lexists(source):
        return
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        if not os.path.lexists(target):
            partial = target.with_name(f".tdag-{target.name}")
            _remove(partial)
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, partial, symlinks=True)
            else:
                shutil.copy2(source, partial, follow_symlinks=False)
            _flush_tree(partial)
            partial.rename(target)
            flush(target.parent)
        _remove(source)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush_tree(top: Path) -> None:
    for path in (*top.rglob("*"), top):
        if not path.is_symlink():
            flush(path)


def _in_use(outcome: str) -> Problem:
    return Problem(
        f"{outcome}: another process is using the data. Close every other workspace, and any agent that "
        "runs `thoughtdag mcp`, then try again."
    )


def _cannot_restore(error: OSError, paths: Paths) -> Problem:
    cause = f"{error.filename or paths.data}: {error.strerror}"
    if restore_lock.is_pending(str(paths.data)):
        return Problem(f"The restore stopped at {cause}. Mend that; the next command then finishes it.")
    return Problem(f"Cannot restore, because of {cause}. Nothing was changed; mend that and try again.")
