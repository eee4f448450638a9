"""This runs a tool's work in a child process, so that a time limit or a stop really ends it."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVarTuple

from ...core.base.errors import Problem
from ...importers.materials import child

_Arguments = TypeVarTuple("_Arguments")


async def apart(
    seconds: float, job: Callable[[*_Arguments], Iterator[object]], *arguments: *_Arguments
) -> Any:
    """Returns the one thing that the job yields."""
    stopped = threading.Event()

    def tick(*_: object) -> None:
        if stopped.is_set():
            raise Problem("The call was stopped.")

    try:
        return await asyncio.to_thread(lambda: child.result(seconds, tick, job, *arguments))
    except child.Died as cause:
        raise Problem(f"The call failed, since {cause}. Ask for something simpler or smaller.") from None
    finally:
        stopped.set()
