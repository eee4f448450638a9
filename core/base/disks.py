"""The journal mode that is safe on a file's disk. Every query passes here, so this imports little.

A write-ahead log rests on shared memory, which two machines on one network file system do not share. So it
is used only on file systems that are known to be local, and a rollback journal everywhere else.
"""

import os
import sqlite3
import time

MOUNTS = "/proc/self/mounts"
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "jfs", "tmpfs", "overlay"}


def file_system(path: str) -> str:
    """Empty where there is no table of mounts, as on macOS."""
    try:
        with open(MOUNTS, "rb") as table:
            rows = [line.split(" ") for line in os.fsdecode(table.read()).splitlines()]
    except OSError:
        return ""
    # A later mount hides an earlier one at the same place. White space is written in octal.
    kinds = {row[1]: row[2] for row in rows if len(row) > 2}
    place = os.path.realpath(path).translate({ord(each): f"\\{ord(each):03o}" for each in " \t\n\\"})
    while place not in kinds and place != "/":
        place = os.path.dirname(place)
    return kinds.get(place, "")


def is_local(path: str) -> bool:
    return file_system(path) in _LOCAL


def choose_journal(connection: sqlite3.Connection, path: str, patience: float) -> None:
    wanted = "wal" if is_local(path) else "delete"
    # This pragma ignores the busy timeout, which matters when two first starts race.
    deadline = time.monotonic() + patience
    while (present := connection.execute("PRAGMA journal_mode").fetchone()[0]) != wanted:
        try:
            connection.execute(f"PRAGMA journal_mode = {wanted}")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            if present == "wal":
                break  # it cannot be left while another process has it open, so a later start does that
            time.sleep(0.01)
    if wanted == "delete":
        # A long write would otherwise lock every reader out until it ends, those of this process too.
        connection.execute("PRAGMA cache_spill = OFF")
