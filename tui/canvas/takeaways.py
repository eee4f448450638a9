"""This offers to have a model write takeaways, and lets the user review what it proposed."""

import asyncio
from functools import partial

from ...core.base.errors import Problem
from ...core.base.text import count
from ...core.jobs.job import Stopped
from ...core.layout.drawing import MARK_GLYPHS, MARK_NAMES
from ...core.map import takeaways
from ...core.map.takeaways import Proposal, TakeawayWriter
from ...services.takeaways import writer
from ..dialogs.checkboxes import Checkboxes
from ..dialogs.pager import Pager
from ..flows.approval import approved
from ..flows.connect import ensure_model
from ..flows.waits import waited_for
from ..widgets.blocks import BLANK, paragraph
from ..widgets.rows import Row
from .answers import show, start_job
from .page import CanvasPage


async def offer(page: CanvasPage) -> None:
    state = page.state
    if state.jobs.of(TakeawayWriter):
        page.say(f"Takeaways are being written already. {page.key('stop')} stops that.", "warning")
    elif proposals := await asyncio.to_thread(takeaways.pending, state.workspace):
        await _review(page, proposals)
    elif await ensure_model(page):
        await _write(page)


async def _write(page: CanvasPage) -> None:
    app, state, palette = page.workbench, page.state, page.palette
    if (
        job := await waited_for(page, "Working out the price", writer(page.services, state.workspace))
    ) is None:
        return
    if not job.turns:
        raise Problem("No answered turn lacks a takeaway, so there is nothing to write.")
    about = "The model writes a line for each turn and proposes marks. Nothing changes until you accept them."
    blocks = [paragraph((job.plan.summary, palette.text)), BLANK, paragraph((about, palette.muted))]
    # Enter has just been pressed in the palette, and may come twice, so it is not offered.
    if not await page.ask(Pager("Write takeaways?", blocks, [("y", "write them")], tall=False)):
        return
    if not await approved(page, job):
        return

    async def ended(task: asyncio.Task[int]) -> None:
        await show(app, state)
        if isinstance(task.exception(), Stopped):
            app.page.say("Stopped. The takeaways that were written wait for your review.", "warning")
        else:
            written = f"The model summed up {task.result():,} of {count(len(job.turns), 'turn')}."
            # No dialog opens by itself, since a key that was meant for something else would answer it.
            app.page.say(f"{written} {app.keymap.key('takeaways')} reviews them.", "warning")

    start_job(page, job, ended)
    await page.sync()


async def _review(page: CanvasPage, proposals: list[Proposal]) -> None:
    workspace, palette = page.state.workspace, page.palette
    proposed = [each for each in proposals if each.mark]
    rows: list[Row[str]] = []
    for each in proposed:
        tag = f"{MARK_GLYPHS[each.mark]} {MARK_NAMES[each.mark]:9} "
        rows.append(Row([(tag, palette.warning), (each.takeaway, palette.text)], each.node))
    written, offers = count(len(proposals), "takeaway"), [("y", "accept"), ("d", "discard")]

    def about(checked: set[str]) -> str:
        return (
            f"This saves {written}, which no request will hold, and {count(len(checked), 'mark')}. "
            "A mark that you accept counts as your own."
        )

    boxes = Checkboxes("Marks that the model proposes", rows, [each.node for each in proposed], about, offers)
    lines = [paragraph((each.takeaway, palette.text)) for each in proposals]
    dialog = boxes if proposed else Pager(f"{written}, and no marks", lines, offers, tall=False)
    key = await page.ask(dialog)
    if key == "d":
        await asyncio.to_thread(takeaways.discard, workspace)
        page.say("The proposals are discarded.")
    elif key:
        await page.commit(partial(takeaways.accept, proposals=proposals, marked=boxes.checked))
