"""This module lets several threads and processes share one SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..base.errors import Problem
from ..base.files import make_private_folder
from ..base.locks import try_lock
from ..base.schemas import Writing
from ..base.sqlite_failures import NO_ROOM, Damaged, Unwritable, code_of, is_corruption
from ..base.sqlite_files import open_to_read
from . import migrations

BUSY_SECONDS = 30
_ALMOST_FULL = 1 << 20


class Database:
    """Reads have a connection of their own, so they never wait behind a write.

    Even to read, SQLite has to make two files. Where it cannot, each read opens the store by itself, until
    the disk takes writes again.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.writers = Writers(path.with_name("answering"))
        self.failing = False  # the last write found the disk full or read-only
        self._reading = threading.RLock()
        self._writing = threading.RLock()
        self._open: tuple[sqlite3.Connection, sqlite3.Connection] | None = None
        try:
            with self._explained():
                self._connections()
        except Unwritable as unwritable:
            try:
                with self._explained(), closing(open_to_read(str(path))) as reader:
                    readable = migrations.version_of(reader, path) == len(migrations.STEPS)
            except Unwritable:
                readable = False
            if not readable:
                raise unwritable from None

    def _connections(self) -> tuple[sqlite3.Connection, sqlite3.Connection]:
        """The reader and the writer."""
        if opened := self._open:
            return opened
        with self._reading, ExitStack() as on_failure:
            if self._open is None:
                make_private_folder(self.path.parent)
                if not self.path.exists():
                    os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
                # SQLite would open it all the same, and stay read-only after the file no longer is.
                if not os.access(self.path, os.W_OK):
                    raise self._unwritable("it is read-only")
                # The journal mode can only be changed by a file's sole connection.
                writer = self._connect(on_failure)
                migrations.migrate(writer, self.path, BUSY_SECONDS)
                reader = self._connect(on_failure)
                on_failure.pop_all()
                self._open = reader, writer
            return self._open

    def _connect(self, on_failure: ExitStack) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        on_failure.callback(connection.close)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")
        # Always, or erasing a canvas would leave its earlier states behind in free pages.
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def close(self) -> None:
        with self._writing, self._reading:
            for connection in self._open or ():
                connection.close()
            self.writers.close()

    def empty_log(self) -> None:
        """The write-ahead log holds old pages until it is emptied."""
        with self._writing, self._explained():
            self._connections()[1].execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._reading, self._explained():
            if self._open is None:
                with suppress(Unwritable), self._explained():
                    self._connections()
            if self._open:
                return self._open[0].execute(sql, values).fetchall()
            with closing(open_to_read(str(self.path))) as reader:
                return reader.execute(sql, values).fetchall()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the outermost block ends."""
        with self._writing:
            try:
                with self._explained():
                    writer = self._connections()[1]
                    if writer.in_transaction:
                        yield writer
                        return
                    changes = writer.total_changes
                    with Writing(writer):
                        # A newer thoughtdag may have migrated the store since it was opened here.
                        migrations.version_of(writer, self.path)
                        yield writer
                    if writer.total_changes != changes:
                        self.failing = False
            except Unwritable:
                self.failing = True
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unwritable(
                f"Cannot use {self.path}: {error.strerror}. Mend that, or set TDAG_HOME."
            ) from None
        except sqlite3.DatabaseError as error:
            if is_corruption(error):
                raise Damaged(f"{self.path} is damaged ({str(error)[:40]}).") from None
            if code_of(error) == sqlite3.SQLITE_BUSY:
                raise Unwritable(
                    f"Cannot use {self.path}: {error}. Another process is holding it; try again."
                ) from None
            if code_of(error) in NO_ROOM:
                raise self._unwritable(str(error)) from None
            raise Problem(f"Cannot use {self.path}: {error}. Report that as a fault.") from None

    def _unwritable(self, cause: str) -> Unwritable:
        """SQLite has several names for a full disk, and none says what to do."""
        folder, remedy = self.path.parent, "Check the disk's space and permissions"
        with suppress(OSError):
            disk = os.statvfs(folder)
            if self.path.exists() and not os.access(self.path, os.R_OK):
                cause, remedy = "permission denied", "Check its owner and permissions"
            elif not (os.access(folder, os.W_OK) and os.access(self.path, os.W_OK)):
                cause, remedy = "it is read-only", "Make it writable"
            elif disk.f_bavail * disk.f_frsize < _ALMOST_FULL or "full" in cause:
                cause, remedy = "the disk is full", "Make room"
        return Unwritable(f"Cannot save to {self.path}: {cause}. {remedy}.")


_LEFT_OVER_SECONDS = 3600


class Writers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: tuple[int, int] | None = None  # this process's number, and the handle of its file
        self._lock = threading.Lock()

    def own(self) -> int:
        """This process's number. The lock is taken before the number is stored anywhere."""
        with self._lock:
            if self._held is None:
                number = int.from_bytes(os.urandom(6)) | 1 << 48
                try:
                    make_private_folder(self._folder)
                    handle = os.open(self._folder / str(number), os.O_CREAT | os.O_RDWR, 0o600)
                    try_lock(handle)
                except OSError as error:
                    raise Unwritable(
                        f"Cannot write in {self._folder}: {error.strerror}. Mend that."
                    ) from None
                self._held = number, handle
                self._sweep()
            return self._held[0]

    def is_alive(self, number: int) -> bool:
        if self._held and self._held[0] == number:
            return True
        try:
            with (self._folder / str(number)).open("rb") as file:
                return not try_lock(file.fileno(), shared=True)
        except FileNotFoundError:
            return False
        except OSError:  # in doubt, an answer is not cut short
            return True

    def close(self) -> None:
        with self._lock:
            if self._held:
                os.close(self._held[1])
                with suppress(OSError):
                    (self._folder / str(self._held[0])).unlink()
                self._held = None

    def _sweep(self) -> None:
        """A process that was killed leaves its file. A new one may not be locked yet."""
        for file in self._folder.glob("[0-9]*"):
            with suppress(OSError, ValueError):
                if time.time() - file.stat().st_mtime > _LEFT_OVER_SECONDS and not self.is_alive(
                    int(file.name)
                ):
                    file.unlink()
