"""This lets the user choose a model or the brief to distil with, and runs it behind the page."""

import asyncio
from collections.abc import Callable

from ....core.base.errors import Problem
from ....core.base.sqlite_failures import Damaged, Unwritable
from ....core.base.text import count
from ....core.condense.distiller import Distiller
from ....core.condense.review import Distillate
from ....core.jobs.job import Stopped
from ....core.models.endpoint import Model
from ...dialogs.picker import Menu
from ...flows.approval import approved
from ...flows.connect import connect
from ...page import Page
from ...widgets.rows import Row
from ..state import CanvasState
from .page import CondensePage
from .texts import unsaved_name


async def choose_distiller(
    page: Page, make: Callable[[Model | None], Distiller], title: str
) -> Distiller | None:
    """Let the user choose between a model, shown with its price, and the brief."""
    connections, palette = page.services.connections, page.palette
    by_rule = [("Use the brief: your words, and what was observed", palette.text)]
    rows: list[Row[Distiller | str]] = [Row(by_rule, make(None), [("no model", palette.dim)], "e")]
    if connections.configured:
        job = await asyncio.to_thread(make, model := connections.resolve())
        cost = [(f"sends ≈{job.plan.tokens:,} tokens", palette.warning)]
        rows.insert(0, Row([(f"Ask {model.label}", palette.text)], job, cost, "m"))
    else:
        rows.append(Row([("Connect a model…", palette.text)], "connect", key="M"))
    chosen = await page.ask(Menu(title, rows))
    if isinstance(chosen, str):
        return await choose_distiller(page, make, title) if await connect(page) else None
    return chosen if chosen and await approved(page, chosen) else None


def hold(state: CanvasState, name: str, text: str) -> None:
    """A text that was paid for and could not be stored joins the unsaved edits, which are never lost."""
    if text.strip():
        state.unsaved[name] = "\n\n".join(filter(None, (state.unsaved.get(name), text)))


def start(page: CondensePage, distiller: Distiller) -> None:
    app, state, runs = page.workbench, page.state, distiller.runs

    async def ended(task: asyncio.Task[list[Distillate]]) -> None:
        try:
            task.result()
        except Problem as problem:
            if isinstance(problem, Unwritable | Damaged):
                hold(state, unsaved_name(runs[distiller.done]), distiller.text)
            kept = f"{problem} {distiller.done} of {len(runs)} are done, and the canvas is unchanged."
            app.page.say(kept, "warning" if isinstance(problem, Stopped) else "error")
        else:
            if not isinstance(app.page, CondensePage):
                app.page.say(f"{count(len(runs), 'distillate')} ready. {app.keymap.key('condense')} reviews.")
        finally:
            await app.page.sync()

    distiller.on_progress = lambda: app.spawn(app.page.sync())
    state.jobs.start(distiller, ended)
