"""What was spent, and the daily budget."""

import asyncio
from datetime import date

from ..core.models.endpoint import Model
from ..core.usage.budget import is_set, overrun
from .dialogs.pager import Pager
from .keymap import Commands
from .lazily import loaded
from .page import Page
from .widgets.blocks import BLANK, paragraph

commands = Commands("Usage", "page")

_WAIVED = "budget waived"


@commands.add("usage", "$", "Show the tokens and cost spent, and set a daily budget")
async def usage(page: Page) -> None:
    await loaded("usage_view")
    from .usage_view import show

    await show(page)


async def within_budget(page: Page, tokens: int, model: Model | None = None, replies: int = 1) -> bool:
    """Whether to go on and send `tokens`, as the gauge prices them. It asks if they would pass the budget."""
    app, today = page.workbench, date.today().isoformat()
    budget, store = app.settings.budget, app.store
    if not is_set(budget):
        return True

    def judge() -> str:
        # A waiver is for one day and one budget: a new limit is meant to be kept.
        waived = store.recall("", _WAIVED, str, "") == f"{today} {budget}"
        return "" if waived else overrun(store, budget, tokens, model or app.connections.default, replies)

    if not (warning := await asyncio.to_thread(judge)):
        return True
    blocks = [
        paragraph((warning, page.palette.warning)),
        BLANK,
        paragraph(("Nothing has been sent.", page.palette.muted)),
    ]
    # Not Enter, which has just been pressed to send and may come twice.
    offers = [("y", "go ahead"), ("t", "and ask no more today")]
    key = await page.ask(Pager("Pass the budget?", blocks, offers, tall=False))
    if key == "t":
        await asyncio.to_thread(store.remember, "", _WAIVED, f"{today} {budget}")
    return key is not None
