"""This is the command line's one way to approve a job, to show its progress and to stop it."""

import asyncio
import sys
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from ..core.base.errors import Problem
from ..core.jobs.job import Concerns, Job, Plan
from ..services import answers
from . import output
from .invocation import Invocation
from .signals import OnEndingSignals
from .stdin import require_approval

_T = TypeVar("_T")


def approve(run: Invocation, job: Job[Any], given: bool, consequence: str = "") -> None:
    """It returns only if the job may run. With the approval `given`, a concern is only a warning."""
    heard: list[Concerns] = []

    async def note(plan: Plan, concerns: Concerns) -> bool:
        heard.append(concerns)
        return True

    # The user is asked once the event loop has ended, so that Ctrl-C at the prompt is heard.
    asyncio.run(answers.approve(run.services, job, note))
    if given and heard[0].text:
        output.tell(f"warning: {heard[0].text}")
    require_approval(" ".join(filter(None, (job.plan.summary, consequence, heard[0].text))), given)


def perform(job: Job[_T], quiet: bool = False) -> _T:
    """A signal stops the job, which then saves what it has."""
    shown = ""

    def show() -> None:
        nonlocal shown
        output.tell((shown := job.status).ljust(40), end="\r")

    async def work() -> _T:
        loop = asyncio.get_running_loop()
        with OnEndingSignals(lambda: loop.call_soon_threadsafe(job.stop)):
            return await job.run()

    if not quiet and output.is_terminal(sys.stderr):
        job.on_progress = show
    try:
        return asyncio.run(work())
    finally:
        if shown:
            output.tell(" " * max(40, len(shown)), end="\r")


def fail(run: Invocation, document: object, message: str) -> NoReturn:
    """It prints the document before it fails, so that a script still learns what was saved."""
    with suppress(output.ReaderGone):
        run.report(document)
    raise Problem(message)
