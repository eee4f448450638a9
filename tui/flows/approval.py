"""This is the workspace's policy for approving a job: it asks only where there is a concern."""

import asyncio
from typing import Any

from ...core.jobs.job import Concerns, Job, Plan
from ...core.store.settings import load_settings
from ...core.usage.budget import is_waived, waive
from ...services import answers
from ..dialogs.pager import Pager
from ..page import Page
from ..widgets.blocks import BLANK, paragraph


async def approved(page: Page, job: Job[Any]) -> bool:
    """Ask for approval only if there is a concern, since the user has already seen the job's price."""
    store, palette = page.services.store, page.palette

    async def ask(plan: Plan, concerns: Concerns) -> bool:
        if not concerns.text:
            return True
        budget = (await asyncio.to_thread(load_settings, page.services.paths)).budget
        if await asyncio.to_thread(is_waived, store, budget):
            concerns = concerns._replace(budget="")
        if not concerns.text:
            return True
        blocks = [
            paragraph((concerns.text, palette.warning)),
            BLANK,
            paragraph(("Nothing has been sent.", palette.muted)),
        ]
        # Enter has just been pressed to send, and may come twice, so it is not offered.
        offers = (
            [("y", "go ahead"), ("t", "and ask no more today")] if concerns.budget else [("y", "go ahead")]
        )
        key = await page.ask(
            Pager("Pass the budget?" if concerns.budget else "Go ahead?", blocks, offers, tall=False)
        )
        if key == "t":
            await asyncio.to_thread(waive, store, budget)
        return key is not None

    return await answers.approve(page.services, job, ask)
