"""A job is work that spends tokens or takes long. It has a plan, shows its progress, and can be stopped."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Generic, NamedTuple, TypeVar

from ..base.errors import Problem
from ..base.paths import Paths
from ..base.text import count
from ..store.settings import load_settings
from ..store.store import Store
from ..usage.budget import Outlay, overrun

_T = TypeVar("_T")
_R = TypeVar("_R")


class Stopped(Problem):
    def __init__(self) -> None:
        super().__init__("Stopped.")


class OverBudget(Problem):
    """Work that nobody is watching would pass the budget, and was not sent."""


class Plan(NamedTuple):
    """What a job would send, and to which models. For a job that adapts, it is a ceiling."""

    outlays: tuple[Outlay, ...] = ()
    summary: str = ""  # for the user to approve
    elsewhere: int = 0  # turns of other projects, which are not sent

    @property
    def calls(self) -> int:
        return sum(each.calls for each in self.outlays)

    @property
    def tokens(self) -> int:
        return sum(each.sent for each in self.outlays)


class Job(Generic[_T]):
    """Making one may be slow, and spends nothing. After `approve`, `run` sends what its plan says."""

    doing = "working"
    plan = Plan()
    is_one_step = False  # its edits undo together, so nothing may be undone while it runs

    def __init__(self) -> None:
        self.done = self.total = 0
        self.stopped = False
        self.on_progress: Callable[[], object] = lambda: None
        self._step: asyncio.Task[Any] | None = None

    @property
    def status(self) -> str:
        return (
            f"{self.doing} {min(self.done + 1, self.total):,} of {self.total:,}" if self.total else self.doing
        )

    async def run(self) -> _T:
        raise NotImplementedError

    def stop(self) -> None:
        """Call it from the event loop. What has been paid for is kept."""
        if not self.stopped and self._step:
            self._step.cancel()
        self.stopped = True

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        self.on_progress()

    async def step(self, work: Coroutine[Any, Any, _R]) -> _R:
        """Awaits work that a stop cuts short, by raising `Stopped`."""
        if self.stopped:
            work.close()
            raise Stopped
        self._step = step = asyncio.create_task(work)
        try:
            return await step
        except asyncio.CancelledError:
            if self.stopped and not ((outer := asyncio.current_task()) and outer.cancelling()):
                raise Stopped from None
            raise
        finally:
            self._step = None


class Concerns(NamedTuple):
    """Each is a sentence for the user, or empty."""

    budget: str
    window: str

    @property
    def text(self) -> str:
        return f"{self.budget} {self.window}".strip()


# A policy asks, warns or refuses, and says whether the job may run.
Policy = Callable[[Plan, Concerns], Awaitable[bool]]


async def approve(store: Store, paths: Paths, plan: Plan, policy: Policy) -> bool:
    """Every plan that spends passes here before anything is sent."""
    budget = await asyncio.to_thread(lambda: overrun(store, load_settings(paths).budget, plan.outlays))
    # A lone request is left to its own check, which asks the server again and says what to cut.
    too_long = sum(each.too_long for each in plan.outlays) if plan.calls > 1 else 0
    window = f"{count(too_long, 'request')} may not fit the model's window." if too_long else ""
    return await policy(plan, Concerns(budget, window))


async def unattended(plan: Plan, concerns: Concerns) -> bool:
    """Nobody is there to ask, so the budget is never passed."""
    if concerns.budget:
        raise OverBudget(f"It was not asked. {concerns.budget}")
    return True
