"""Telling whether the process that is streaming an answer is still there.

A process id cannot say: it means another process in another container, on another machine or after a restart.
So a writer holds a lock on a file of its own, which the system releases however the process ends.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from ..base.files import make_private_folder
from ..base.locks import try_lock
from ..base.sqlite_failures import Unwritable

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
