"""This lock keeps a restore apart from every other process.

Every command passes here, so the module imports little.
"""

# A process holds the data folder, shared, for as long as it runs; a restore needs it alone. SQLite's own
# locks would not do: whoever waited for one would wake up holding a file that has been moved away.

import fcntl
import os
from collections.abc import Callable

from .locks import try_lock

PENDING = "restoring"  # in the data folder, from the moment that a restore is decided until it is done
PATIENCE_SECONDS = 2.0

_held: dict[str, int] = {}


def hold(folder: str, on_wait: Callable[[], object] = lambda: None) -> None:
    """Waits while a restore runs. Does nothing if there is no such folder yet."""
    try:
        if folder not in _held:
            _held[folder] = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        if not try_lock(_held[folder], shared=True):
            on_wait()
            fcntl.flock(_held[folder], fcntl.LOCK_SH)
    except OSError:  # whoever opens the store says what is wrong with the folder
        return


def release(folder: str) -> None:
    if folder in _held:
        os.close(_held.pop(folder))


def is_pending(folder: str) -> bool:
    return os.access(f"{folder}/{PENDING}", os.F_OK)


class Alone:
    """`with Alone(folder) as alone:` gives False if another process still holds the folder after a while."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __enter__(self) -> bool:
        hold(self._folder)
        return self._folder in _held and try_lock(_held[self._folder], PATIENCE_SECONDS)

    def __exit__(self, *_: object) -> None:
        hold(self._folder)  # shared again; a failed attempt gives the shared lock up too
