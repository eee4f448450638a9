"""This module asks for a file's lock without blocking. Every command passes here, so it imports little."""

import fcntl
import time


def try_lock(handle: int, patience: float = 0, shared: bool = False) -> bool:
    """False if another still holds it after `patience` seconds. Closing the handle gives it up."""
    end = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= end:
                return False
            time.sleep(0.01)
