"""These commands open the condense review from the canvas, and work on the condensed copy that it builds."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ....core.base.sqlite_failures import Damaged, Unwritable
from ....core.base.text import count
from ....core.graph import edits
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...flows.waits import waited_for
from ...keys.keymap import Commands
from ...widgets.blocks import BLANK, markdown, paragraph
from ...widgets.rows import Row
from ..answers import show, start_job
from ..labels import label
from ..page import CanvasPage

if TYPE_CHECKING:
    from ....core.answers.generation import Outcome
    from ....core.condense.review import Distillate
    from ....core.condense.runs import Run

commands = Commands("Condense", "canvas")


def _crowded(page: CanvasPage) -> bool:
    return page.composer.crowded


def _in_copy(page: CanvasPage) -> bool:
    return bool(page.state.cursor) and bool(page.state.node.copied_from or page.state.node.condensed_from)


@commands.add(
    "condense", "c", "Condense: review the long stretches that could be folded", "condense", _crowded
)
@commands.add("condense_draft", "ctrl+t", "Keep the draft, and condense", "condense", _crowded, "composer")
async def condense(page: CanvasPage) -> None:
    from ....core.condense.review import Review
    from ....core.condense.runs import why_none
    from ..condense.page import CondensePage

    state = page.state
    if state.review is None:
        state.review = await asyncio.to_thread(Review, state.workspace)
    else:
        await asyncio.to_thread(state.review.refresh)
    if not state.review.runs:
        page.say(await asyncio.to_thread(why_none, state.review.canvas), "warning")
        return
    too_long = state.gauge.window is not None and page.composer.tokens >= state.gauge.window
    page.composer.close()
    await page.save()
    await page.workbench.show(review_page := CondensePage(state, state.review))
    if too_long:
        await page.workbench.keymap["fit"].run(review_page)


@commands.add("pin", "!", "Pin or unpin this turn; a pinned one is never condensed")
async def pin(page: CanvasPage) -> None:
    node = page.state.node
    await page.commit(partial(edits.pin, id=node.id, pinned=not node.pinned))


@commands.add(
    "twin", "f", "Go to this node in the other tree; from a distill node, to its run", "other tree", _in_copy
)
async def twin(page: CanvasPage) -> None:
    from ....core.condense import twins

    state, palette = page.state, page.palette
    found = await asyncio.to_thread(twins.twins, state.canvas, state.node.id)
    rows = [Row(label(state.canvas.nodes[ids[0]], palette), ids, [(ids[0], palette.dim)]) for ids in found]
    menu = Menu("It is in several trees", rows)
    if ids := await page.ask(menu) if found[1:] else found[0]:
        state.phrase, state.matches = "", set(ids) if ids[1:] else set()
        await page.sync(ids[0])
        if ids[1:]:
            page.say(f"This is the original, of {count(len(ids), 'turn')}. {page.key('twin')} goes back.")


@commands.add(
    "compare", "F", "Test a condensed tree: ask one question of it and of its original", "test", _in_copy
)
async def compare(page: CanvasPage) -> None:
    from ....core.condense import twins
    from ....services.condense import comparison as compared
    from ...dialogs.prompt import Prompt
    from ..condense.side_by_side import SideBySide

    state = page.state
    id = state.node.id
    priced = await asyncio.to_thread(compared, page.services, state.workspace, id, "")
    if not await ensure_model(page):
        return
    about = (
        f"It is asked twice, from {edits.quoted(state.node)}: with ≈{priced.original.tokens:,} tokens "
        f"of the original, and with ≈{priced.condensed.tokens:,} of the condensed tree."
    )
    # Approval comes before the question is typed, since a refusal would throw it away.
    if not await approved(page, priced):
        return
    if not (question := await page.ask(Prompt("Ask both trees", about=about))):
        return
    comparison = await asyncio.to_thread(compared, page.services, state.workspace, id, question)
    dialog = SideBySide(comparison)

    async def ended(task: "asyncio.Task[Outcome]") -> None:
        dialog.end()
        await show(page.workbench, state)
        task.result()

    start_job(page, comparison, ended)
    retire = await page.ask(dialog)
    if retire:
        await page.commit(partial(twins.archive_original, id=id), follow=True)


@commands.add("archive_original", "", "Archive the tree that this one was condensed from")
async def archive_original(page: CanvasPage) -> None:
    from ....core.condense import twins

    await page.commit(partial(twins.archive_original, id=page.state.node.id), follow=True)


async def distil_again(page: CanvasPage) -> None:
    """Regenerate a distill node. As in the review, nothing changes until the user approves."""
    from ....core.condense import twins
    from ....services.condense import redistiller
    from ..condense.distillers import choose_distiller, hold

    state = page.state
    id = state.node.id
    run = twins.run_behind(state.canvas, id)
    make = partial(redistiller, page.services, state.workspace, id)
    distiller = await choose_distiller(page, make, f"Distil {count(len(run.ids), 'turn')} again")
    if distiller is None:
        return
    try:
        written = await waited_for(page, "Distilling", distiller.run())
        if written and await _approved(page, run, written[0]):
            await page.commit(partial(twins.redistil, id=id, run=run, distillate=written[0]))
    except (Unwritable, Damaged) as failure:
        if not distiller.text.strip():
            raise
        hold(state, f"answer {id} {state.canvas.node(id).active}", distiller.text)
        page.workbench.failures.report(failure, asked=True)
        page.say(f"{failure} The distillate is kept: {page.key('edit_answer')} opens it.", "error")


async def _approved(page: CanvasPage, run: "Run", distillate: "Distillate") -> bool:
    from ....core.condense.losses import check, listed

    palette = page.palette
    found = await asyncio.to_thread(check, run, distillate.text)
    longer = "It is longer than its run." if found.longer else ""
    notes = {
        "Not carried over": listed([loss.value.text for loss in found.missing]),
        "Not in the run": listed([value.text for value in found.invented]),
        "Warning": " ".join(filter(None, (distillate.notice, longer))),
    }
    blocks = [
        paragraph((f"{name}: ", palette.warning), (text, palette.text))
        for name, text in notes.items()
        if text
    ]
    if blocks:
        blocks.append(BLANK)
    blocks += markdown(run.as_sent(distillate.text))
    return bool(await page.ask(Pager("Use this distillate?", blocks, [("y", "approve")])))
