"""Setting a damaged database aside. Nothing is deleted, and a suspicion alone moves nothing."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from ..errors import Problem
from ..files import flush
from ..history import index
from ..memory import ledger
from ..paths import Paths
from . import backups_lock, migrations, records
from .backups_format import DATABASES, LEDGER, SIDECARS, STORE
from .backups_restore import free_name
from .failures import is_corruption
from .pieces import Pieces, is_folded
from .salvage import salvage
from .sqlite_files import is_in_use, open_to_read

ASIDE = "damaged"
# Each file's application id, and the newest format that we know.
_OURS = {
    STORE: (migrations.APPLICATION_ID, len(migrations.STEPS)),
    index.FILE: (index.APPLICATION_ID, len(index.STEPS)),
    LEDGER: (ledger.APPLICATION_ID, ledger.VERSION),
}
_AFRESH = {
    STORE: "Nothing in it could be read, so the next start has no canvases",
    index.FILE: "The next `thoughtdag index` reads the logs again, without the turns whose logs are gone",
    LEDGER: "Topics and dossiers stay; their labels, inbox and reviews start afresh",
}


def set_aside(paths: Paths, complaint: str) -> str:
    """What to tell the user; empty if nothing is damaged. The caller has closed its own connections."""
    named = [name for name in DATABASES if str(paths.data / name) in complaint]
    told = []
    with backups_lock.Alone(str(paths.data)) as alone:
        for name in named or DATABASES:
            path = paths.data / name
            if not _is_ours(path, name) or not (fault := _fault(path)):
                continue
            finding = f"{path} is damaged ({fault})."
            if not alone or is_in_use(str(path)):
                told.append(
                    f"{finding} It is left as it is while in use. Close every workspace, and any agent that "
                    "runs `thoughtdag mcp`, then try again."
                )
                continue
            try:
                told.append(f"{finding} {_move(paths, name)}")
            except (OSError, Problem):
                told.append(f"{finding} It cannot be set aside. Check the disk's space and permissions.")
    return " ".join(told)


def _is_ours(path: Path, name: str) -> bool:
    """By its header, since SQLite may not get that far. A file with none is taken for ours by its name."""
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except OSError:
        return False
    if not header.startswith(b"SQLite format 3\0") or len(header) < 100:
        return bool(header)
    application, newest = _OURS[name]
    return int.from_bytes(header[68:72]) == application and int.from_bytes(header[60:64]) <= newest


def _fault(path: Path) -> str:
    try:
        with closing(open_to_read(str(path))) as connection:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                return str(verdict).splitlines()[-1][:80]
            if path.name == STORE:
                _read_every_row(connection)
    except sqlite3.DatabaseError as error:
        return str(error)[:40] if is_corruption(error) else ""
    except Problem:
        return "a node or a wire cannot be read"
    return ""


def _read_every_row(store: sqlite3.Connection) -> None:
    for table in ("canvases", "blobs", "operations", "state", "usage"):
        for _ in store.execute(f"SELECT * FROM {table}"):
            pass
    for row in store.execute("SELECT kind, id, body FROM records"):
        records.change_of([row])
    sql = """SELECT canvas, kind, images.id, before, after
        FROM images JOIN operations ON operations.id = operation"""
    for canvas, kind, id, *images in store.execute(sql):
        for image in images:
            if is_folded(image):
                Pieces(store, canvas, id).unfold(image)
            else:
                records.change_of([(kind, id, image)])


def _move(paths: Paths, name: str) -> str:
    """What is salvaged is ready first, so that a failure leaves the file where it was."""
    path = paths.data / name
    scratch = Path(tempfile.mkdtemp(dir=paths.data, prefix=".tdag-salvage-"))
    try:
        outcome = salvage(path, scratch) if name == STORE else ""
        aside = free_name(paths, ASIDE)
        aside.mkdir(0o700)
        # The log goes first: SQLite would delete one that it found beside a new file.
        for ending in (*SIDECARS, ""):
            if os.path.lexists(f"{path}{ending}"):
                Path(f"{path}{ending}").rename(aside / f"{path.name}{ending}")
        if outcome:
            (scratch / STORE).rename(path)
        for folder in (aside, path.parent):
            flush(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    single = ", and `thoughtdag import FILE` a canvas's automatic one" * (name == STORE)
    return (
        f"It is now in {aside}, unchanged. {outcome or _AFRESH[name]}. "
        f"`thoughtdag restore FILE` brings back a backup{single}."
    )
