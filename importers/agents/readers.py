"""This parses logs in other processes, for the one process that writes the index.

A worker only reads, so it can be killed at any moment. Whatever it fails to deliver is read by the caller,
who then meets the same error, if there is one.
"""

import gc
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import SimpleQueue

import msgspec

from ...core.base.files import MEGABYTE
from .log_file import Bookmark, Reading, read_log
from .transcript import Transcript

BYTES_PER_WORKER = 64 * MEGABYTE  # starting one costs as much as parsing a quarter of this
MOST_WORKERS = 4  # the writer cannot keep up with more
_BATCH_BYTES, _BATCH_LOGS = 2 * MEGABYTE, 64
_AHEAD = 3  # the batches that each process may have read before the writer wants them

_DELIVERY = msgspec.msgpack.Decoder(tuple[list[Transcript], Bookmark, bool, str])

Batch = list[str]


def workers_for(size: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores - 1, MOST_WORKERS, size // BYTES_PER_WORKER)


def readings(logs: Sequence[tuple[str, int]], workers: int) -> Generator[Reading | None, None, None]:
    """It gives a reading for each path and size, in order. None leaves that log to the caller."""
    waiting = deque(_batches(logs))
    begun: deque[tuple[Batch, _Worker | list[Reading | None]]] = deque()
    with ExitStack() as stack:
        crew: list[_Worker] = []
        with suppress(OSError):  # the system has no more processes to give
            for _ in range(workers):
                crew.append(stack.enter_context(closing(_Worker())))
        while waiting or begun:
            for worker in crew:
                while waiting and worker.has_room():
                    worker.give(waiting[0])
                    begun.append((waiting.popleft(), worker))
            is_late = not begun or (isinstance(next_up := begun[0][1], _Worker) and not next_up.has_news())
            if is_late and waiting and len(begun) < _AHEAD * (len(crew) + 1):
                batch = waiting.popleft()
                begun.append((batch, list(map(_read, batch))))
            else:
                batch, source = begun.popleft()
                yield from source.take(batch) if isinstance(source, _Worker) else source


def _batches(logs: Sequence[tuple[str, int]]) -> Iterator[Batch]:
    batch: Batch = []
    held = 0
    for path, size in logs:
        if batch and (held + size > _BATCH_BYTES or len(batch) == _BATCH_LOGS):
            yield batch
            batch, held = [], 0
        batch.append(path)
        held += size
    if batch:
        yield batch


def _read(path: str) -> Reading | None:
    try:
        if (reading := read_log(Path(path))) is None:
            return Reading([], Bookmark(""))
        transcripts = list(reading.transcripts)
    except Exception:  # the caller reads it again, and notes why it fails
        return None
    for log in transcripts:
        log.drop_old_links()
    return reading._replace(transcripts=transcripts)


class _Worker:
    """It is no child of `multiprocessing`, whose pools outlive a parent that is killed."""

    def __init__(self) -> None:
        self._line, far_end = Pipe()
        self._started = self._failed = False
        self._given = 0
        with far_end:
            # -P keeps the working folder's modules out, and a session of its own keeps Ctrl+C from it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def has_news(self) -> bool:
        return self._failed or self._line.poll()

    def has_room(self) -> bool:
        """It gets no work until it has started, so that the first logs do not wait for that."""
        if not self._started and self.has_news():
            self._started = True
            self._receive()
        return self._started and not self._failed and self._given < _AHEAD

    def give(self, batch: Batch) -> None:
        self._given += 1
        try:
            self._line.send(batch)
        except OSError:
            self._failed = True

    def take(self, batch: Batch) -> Iterator[Reading | None]:
        self._given -= 1
        for packed in self._receive() or [b""] * len(batch):
            try:
                yield Reading(*_DELIVERY.decode(packed))
            except msgspec.DecodeError:
                yield None

    def _receive(self) -> list[bytes]:
        if not self._failed:
            try:
                return list(self._line.recv())
            except (EOFError, OSError):
                self._failed = True
        return []

    def close(self) -> None:
        self._process.kill()
        self._line.close()
        self._process.wait()


def _serve() -> None:
    """Threads tend the line, so that neither side ever waits for the other to listen."""
    line = Connection(sys.stdin.fileno())
    asked, answered = SimpleQueue[Batch](), SimpleQueue[list[bytes]]()

    def listen() -> None:
        try:
            while True:
                asked.put(line.recv())
        finally:
            os._exit(0)  # the writer has gone, even if by `kill -9`

    def answer() -> None:
        while True:
            line.send(answered.get())

    gc.set_threshold(200_000)  # turns form no cycles
    line.send([])
    for task in (listen, answer):
        threading.Thread(target=task, daemon=True).start()
    while True:
        answered.put([_packed(_read(path)) for path in asked.get()])


def _packed(reading: Reading | None) -> bytes:
    try:
        return msgspec.msgpack.encode(reading)
    except (ValueError, TypeError, OverflowError):
        return b""


if __name__ == "__main__":
    _serve()
