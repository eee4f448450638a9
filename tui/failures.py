"""This lets the workspace go on after a failure. The user is told once, and a fault of ours leaves a log."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from ..core.base.errors import Problem
from ..core.base.files import write_text
from ..core.base.paths import Paths
from ..core.base.sqlite_failures import points_to_damage

REMINDER_SECONDS = 60.0


class Failures:
    def __init__(
        self,
        paths: Paths,
        say: Callable[[str], object],
        explained: Callable[[Problem], str],
        spawn: Callable[[Coroutine[Any, Any, None]], object],
    ) -> None:
        self._paths, self._tell, self._explained, self._spawn = paths, say, explained, spawn
        self.survived = False  # otherwise a fault ends the app, which is how a test learns of it
        self.damage: Exception | None = None  # it is dealt with once the store is closed
        self.last_fault: Exception | None = None
        self._told_at: dict[str, float] = {}

    def report(self, error: Exception, asked: bool = False) -> None:
        """Tell the user of an error.

        Background work may fail at every tick, so its repeats are held back for a while. A failure of
        something that the user `asked` for is always reported.
        """
        if points_to_damage(error):
            self.damage = error
        same = self._explained(error) if isinstance(error, Problem) else _trace(error)
        if not asked and time.monotonic() < self._told_at.get(same, float("-inf")) + REMINDER_SECONDS:
            return
        self._told_at[same] = time.monotonic()
        if isinstance(error, Problem):
            self._say(same)
        else:
            self.last_fault = error
            self._spawn(self._log(error))

    def recovered(self, problem: Problem) -> None:
        """Forget that a problem was reported, so that it is reported again if it comes back."""
        self._told_at = {told: at for told, at in self._told_at.items() if not told.startswith(str(problem))}

    async def _log(self, error: Exception) -> None:
        self._say(await asyncio.to_thread(log_crash, self._paths, error))

    def _say(self, message: str) -> None:
        with suppress(Exception):  # the footer may be what is broken
            self._tell(message)


def log_crash(paths: Paths, error: Exception) -> str:
    """Write where it happened and return what to tell the user."""
    from .. import __version__

    path = paths.data / "last-error.log"
    told = f"That failed with an unexpected {type(error).__name__}. What was saved is safe"
    try:
        write_text(path, f"thoughtdag {__version__}\n{_trace(error)}")
    except Problem:
        return f"{told}."
    return f"{told}; the details are in {path}."


def _trace(error: BaseException) -> str:
    """List the lines of code and the kinds of error.

    Values and messages are left out, as one may be a key.
    """
    import traceback

    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return "\n".join(
        f"{''.join(traceback.format_tb(each.__traceback__))}{type(each).__name__}\n" for each in chain[::-1]
    )
