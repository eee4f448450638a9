"""This runs a tool's work in a child process, so that a time limit or a stop really ends it."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar, TypeVarTuple

from ...core.base.errors import Problem
from ...importers.materials import child

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


async def stoppable(work: Callable[[child.Progress], _Result]) -> _Result:
    """The work runs in a thread, and ends at its next report of progress once nobody waits for it."""
    stopped = threading.Event()

    def tick(*_: object) -> None:
        if stopped.is_set():
            raise Problem("The call was stopped.")

    try:
        return await asyncio.to_thread(work, tick)
    finally:
        stopped.set()


async def apart(
    seconds: float, job: Callable[[*_Arguments], Iterator[object]], *arguments: *_Arguments
) -> str:
    """Returns the one text that the job yields."""
    try:
        return await stoppable(lambda tick: str(child.result(seconds, tick, job, *arguments)))
    except child.Died as cause:
        raise Problem(f"The call failed, since {cause}. Ask for something simpler or smaller.") from None
