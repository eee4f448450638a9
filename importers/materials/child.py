"""This runs a job in a process of its own, which can hang, crash or be stopped without harm.

A job is a generator function at the top of a module, which is pickled with its arguments and imports its
heavy libraries in its body, so that only the child loads them. Because the child has read a stranger's file,
what it yields comes back as MessagePack, which cannot run code.
"""

import os
import pickle
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Any, TypeVarTuple

from msgspec import msgpack

from ...core.base.errors import Problem
from ...core.base.text import excerpt, storable
from ...core.materials.extract import Extract, PasswordNeeded
from ...core.materials.pages import Page
from . import limits

Progress = Callable[[Extract | None, Page | None], None]

_Arguments = TypeVarTuple("_Arguments")

_TICK_SECONDS = 0.1
_LENGTH_BYTES = 4
_PR_SET_PDEATHSIG = 1


class Died(Exception):
    """The job ended before its work did. The message says why."""


def stream(
    seconds: float,
    progress: Progress,
    job: Callable[[*_Arguments], Iterator[object]],
    *arguments: *_Arguments,
) -> Generator[Any]:
    """What the job yields, each item within `seconds`. Closing it ends the process."""
    request = pickle.dumps((job, [storable(a) if isinstance(a, str) else a for a in arguments], seconds))
    try:
        process = subprocess.Popen(
            # -P and the folder keep the user's files from being imported, whatever PYTHONPATH says.
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the application to handle
        )
    except OSError as error:
        raise Problem(f"Cannot start the reader: {error.strerror}. Close something, and try again.") from None
    with process:
        try:
            for kind, value in _exchange(process, request, progress):
                if kind == "end":
                    return
                if kind != "item":
                    raise {"problem": Problem, "password": PasswordNeeded, "error": Died}[kind](value)
                yield value
            timed_out = process.wait() == -signal.SIGALRM
            raise Died("it took too long" if timed_out else "the reader crashed")
        finally:
            process.kill()


def result(
    seconds: float,
    progress: Progress,
    job: Callable[[*_Arguments], Iterator[object]],
    *arguments: *_Arguments,
) -> Any:
    """The one thing that a job yields."""
    with closing(stream(seconds, progress, job, *arguments)) as items:
        return next(items)


def _exchange(process: subprocess.Popen[bytes], request: bytes, progress: Progress) -> Iterator[Any]:
    assert process.stdin and process.stdout
    unsent, received, ticked = memoryview(request), bytearray(), time.monotonic()
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        while True:
            for key, _ in selector.select(_TICK_SECONDS / 2):
                if key.fileobj is process.stdin:
                    try:
                        unsent = unsent[process.stdin.write(unsent) or 0 :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := os.read(key.fd, 1 << 16):
                    received += chunk
                else:
                    return
            while len(received) >= (end := _LENGTH_BYTES + int.from_bytes(received[:_LENGTH_BYTES])):
                yield msgpack.decode(received[_LENGTH_BYTES:end])
                del received[:end]
            if time.monotonic() - ticked >= _TICK_SECONDS:
                progress(None, None)
                ticked = time.monotonic()


def allow(seconds: float) -> None:
    """A job sets the time left until its next item. The kernel enforces it, since C code holds the GIL."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _confine(parent: int) -> None:
    import resource

    # Everywhere, an orphan ends at its next write or when its time is up. On Linux it ends at once.
    for number in (signal.SIGALRM, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        sys.exit()
    sys.setrecursionlimit(20_000)  # for pages whose tags are never closed
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, limits.MEMORY_BYTES)):
        with suppress(ValueError, OSError):  # it is lower already
            resource.setrlimit(kind, (limit, limit))


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    job, arguments, seconds = pickle.loads(sys.stdin.buffer.read())

    def send(kind: str, value: object) -> None:
        allow(0)  # a parent that is slow to listen is no fault of the document
        message = msgpack.encode([kind, value])
        replies.write(len(message).to_bytes(_LENGTH_BYTES) + message)
        replies.flush()
        allow(seconds)

    try:
        allow(seconds)
        for item in job(*arguments):
            send("item", item)
        send("end", None)
    except Problem as problem:
        send("password" if isinstance(problem, PasswordNeeded) else "problem", str(problem))
    except Exception as error:
        send("error", excerpt(str(error) or type(error).__name__, 100))


if __name__ == "__main__":
    _confine(int(sys.argv[1]))
    _serve()
