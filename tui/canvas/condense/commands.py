"""These are the condense review's commands, which choose, distil and approve runs and build the copy."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.models.messages import size
from ...dialogs.pager import Pager
from ...flows.approval import approved as allowed
from ...flows.connect import ensure_model
from ...keys.keymap import Commands, cycled
from ...widgets.blocks import BLANK, Block, paragraph, plain, ruled
from ..page import CanvasPage

if TYPE_CHECKING:
    from ....core.condense.runs import Run
    from .page import CondensePage

commands = Commands("Review runs", "condense")

ROOMY = 0.8  # of the window


async def _current(page: CondensePage) -> Run:
    await page.caught_up()
    if page.run is None:
        raise Problem(f"There are no runs any more. {page.key('leave_review')} goes back.")
    return page.run


def _has_text(page: CondensePage) -> bool:
    return bool(page.run and page.review.distillate(page.run))


def _to_review(page: CondensePage) -> bool:
    return bool(page.run and page.review.stage(page.run) in ("ready", "changed"))


def _require_idle(page: CondensePage) -> None:
    if page.distiller:
        raise Problem(f"Distilling is under way. Wait for it, or stop it with {page.key('stop_distilling')}.")


@commands.add("check_run", "space", "Check or uncheck this run", "check", scope="runs")
async def check_run(page: CondensePage) -> None:
    run = await _current(page)
    await page.decide(partial(page.review.check, run, not page.review.entry(run).checked))


@commands.add(
    "carry_over",
    "space enter",
    "Carry this value's sentence over, word for word",
    "carry over",
    scope="losses",
)
async def carry(page: CondensePage) -> None:
    from ....core.condense.losses import carry_over
    from .texts import MORE

    run = await _current(page)
    value, distillate = page.losses.value, page.review.distillate(run)
    if value is MORE:
        page.unfolded = True
        await page.sync()
        return
    if value is None or distillate is None or page.details is None or page.details.check is None:
        raise Problem("There is nothing to carry over.")
    if value in page.details.check.invented:
        raise Problem(f"The run does not hold {value.text}. {page.key('edit_distillate')} edits it out.")
    await page.decide(partial(page.review.edit, run, carry_over(distillate.text, value)))
    page.distillate.jump(to_end=True)


@commands.add(
    "distil",
    "enter",
    "Distil the checked runs, or read this one's distillate",
    "distil",
    lambda page: not _has_text(page) and not page.distiller,
)
async def distil(page: CondensePage) -> None:
    from ....services import condense
    from .distillers import choose_distiller, start

    run, review = await _current(page), page.review
    wanted = await asyncio.to_thread(review.wanted)
    if review.distillate(run) is None and not wanted:
        raise Problem(f"No run is checked. {page.key('check_run')} checks one.")
    if not page.distiller and (run in wanted or review.distillate(run) is None):
        distiller = await choose_distiller(
            page,
            partial(condense.distiller, page.services, review, wanted),
            f"Distil {count(len(wanted), 'run')}",
        )
        if distiller is None:
            return
        start(page, distiller)
        page.runs.show(page.runs.rows, review.runs.index(run if run in wanted else wanted[0]))
    page.pane = "distillate"
    await page.sync()


@commands.add(
    "fit",
    "t",
    "Check the fewest, oldest runs that fit the request into a size",
    "fit",
    lambda page: page.pane == "runs",
)
async def fit(page: CondensePage) -> None:
    from ...dialogs.prompt import Prompt

    gauge = page.state.gauge
    if (request := await asyncio.to_thread(page.request)) is None:
        raise Problem(
            "There is no request to fit. Open the review from the turn that you want to go on from."
        )

    def number(typed: str) -> int:
        digits = typed.lower().replace(",", "").replace("_", "").replace("k", "000")
        if not digits.isdecimal():
            raise Problem(f"'{typed}' is no number of tokens. Type one, such as 8000 or 32k.")
        return int(digits)

    about = f"A question from there is now sent ≈{gauge.price(request.tokens):,} tokens."
    if typed := await page.ask(
        Prompt("Fit this into how many tokens?", str(gauge.window or ""), about, check=number)
    ):
        # A request that only just fits would leave no room for its question and its answer.
        wanted = int(number(typed) * ROOMY) if number(typed) == gauge.window else number(typed)
        reached = gauge.price(await asyncio.to_thread(page.review.fit, request, int(wanted / gauge.scale)))
        await page.sync()
        if reached > number(typed):
            page.say(f"Condensing reaches ≈{reached:,} tokens at best. Prune as well.", "warning")
        else:
            page.say(f"The checked runs bring it to ≈{reached:,} tokens. {page.key('distil')} distils them.")


@commands.add("stop_distilling", "S ctrl+c", "Stop distilling", "stop", lambda page: page.distiller)
async def stop(page: CondensePage) -> None:
    if not page.distiller:
        raise Problem(f"Nothing is being distilled. {page.key('leave_review')} goes back.")
    page.distiller.stop()


async def _move_on(page: CondensePage) -> None:
    """Move to the next run that awaits a verdict."""
    review, here = page.review, page.runs.index
    waiting = [
        index
        for index, run in enumerate(review.runs)
        if review.entry(run).checked and review.stage(run) not in ("approved", "whole")
    ]
    if waiting:
        page.runs.show(page.runs.rows, next((index for index in waiting if index > here), waiting[0]))
    elif review.approved():
        page.say(f"Every checked run is reviewed. {page.key('build')} builds the condensed tree.")
    await page.sync()


@commands.add("approve", "y", "Approve this distillate", "approve", _to_review)
async def approve(page: CondensePage) -> None:
    run = await _current(page)
    if page.streaming:
        raise Problem("This run is still being distilled. Wait for it to end.")
    if not page.wide and page.pane == "runs" and _has_text(page):
        page.pane = "distillate"
        await page.sync()
        page.say(f"Read it first. {page.key('approve')} then approves it.")
        return
    await asyncio.to_thread(page.review.approve, run)
    await _move_on(page)


@commands.add("edit_distillate", "e", "Edit this distillate, or write one", "edit", _has_text)
async def edit(page: CondensePage) -> None:
    from ...dialogs.prompt import edit_kept
    from .texts import unsaved_name

    run = await _current(page)
    text = distillate.text if (distillate := page.review.distillate(run)) else ""
    name = unsaved_name(run)
    if (edited := await edit_kept(page, page.state.unsaved, "Edit the distillate", name, text)) is not None:
        await page.decide(partial(page.review.edit, run, edited))
        page.state.unsaved.pop(name, None)


@commands.add("redistil", "r", "Distil this run again, with an instruction", "redo", _has_text)
async def redistil(page: CondensePage) -> None:
    from ....services import condense
    from ...dialogs.prompt import Prompt
    from .distillers import start

    run = await _current(page)
    _require_idle(page)
    if not await ensure_model(page):
        return
    make = partial(condense.distiller, page.services, page.review, [run], page.services.connections.resolve())
    # This is checked before the note is typed, since a refusal would throw the note away.
    if not await allowed(page, priced := make()):
        return
    about = f"What should the model do differently? This sends ≈{priced.plan.tokens:,} tokens."
    if (note := await page.ask(Prompt("Distil this run again", about=about))) is not None:
        start(page, make(note))
        page.pane = "distillate"
        await page.sync()


@commands.add("keep_whole", "n", "Keep this run whole", "keep whole", _to_review)
async def keep_whole(page: CondensePage) -> None:
    await asyncio.to_thread(page.review.keep_whole, await _current(page))
    await _move_on(page)


@commands.add("earlier_distillate", "u <", "Take a verdict back, or else go back to the earlier text")
async def earlier(page: CondensePage) -> None:
    run, review = await _current(page), page.review
    if review.stage(run) == "whole":
        await page.decide(partial(review.check, run, True))
    elif review.stage(run) == "approved":
        await page.decide(partial(review.withdraw, run))
    else:
        await page.decide(partial(review.step, run, -1))


@commands.add("later_distillate", "U >", "Go on to the later text")
async def later(page: CondensePage) -> None:
    await page.decide(partial(page.review.step, await _current(page), 1))


@commands.add(
    "build",
    "B",
    "Build the condensed tree from the approved runs",
    "build",
    lambda page: page.review.approved(),
)
async def build_tree(page: CondensePage) -> None:
    from ....services.condense import build_tree

    review, palette = page.review, page.palette
    approved = review.approved()
    unreviewed = sum(review.entry(run).checked for run in review.runs) - len(approved)
    notes = [note for run, _ in approved for note in run.carried if "not carried over" in note]
    if unreviewed:
        notes.append(f"Not approved, and so copied whole: {count(unreviewed, 'checked run')}.")
    blocks = [paragraph((note, palette.text)) for note in notes]
    if approved and notes and not await page.ask(Pager("Build?", blocks, [("enter", "build")], tall=False)):
        return
    copy = await asyncio.to_thread(build_tree, review)
    canvas_page = await _leave(page, copy.copies.get(page.came_from, copy.subject))
    key = page.key
    canvas_page.say(
        f"Built. {key('twin')} shows the original, {key('compare')} tests it, {key('undo')} undoes."
    )


async def _leave(page: CondensePage, cursor: str) -> CanvasPage:
    state = page.state
    await page.retire()
    state.inspecting = False
    state.adopt(await asyncio.to_thread(state.draw, cursor), cursor)
    await page.workbench.show(canvas_page := CanvasPage(state))
    return canvas_page


@commands.add("next_run", "J ]", "Go to the next run")
async def next_run(page: CondensePage) -> None:
    page.runs.move(1)


@commands.add("previous_run", "K [", "Go to the previous run")
async def previous_run(page: CondensePage) -> None:
    page.runs.move(-1)


@commands.add(
    "next_review_pane", "tab l right", "Go to the next pane: runs, original, distillate, loss check", "pane"
)
async def next_pane(page: CondensePage, step: int = 1) -> None:
    from .page import PANES

    page.pane = cycled(PANES, page.pane, step)
    await page.sync()


@commands.add("previous_review_pane", "shift+tab h left", "Go to the previous pane")
async def previous_pane(page: CondensePage) -> None:
    await next_pane(page, -1)


@commands.add("distil_preview", "p", "Read the exact request that distils this run", "preview")
async def preview(page: CondensePage) -> None:
    from ....core.condense import prompts
    from ....core.condense.distiller import distilled_before

    run, palette, gauge = await _current(page), page.palette, page.state.gauge
    requests = await asyncio.to_thread(
        lambda: prompts.requests(run, gauge, distilled_before(page.review, run))
    )
    blocks: list[Block] = []
    for number, messages in enumerate(requests, 1):
        for role, content in messages:
            part = (f"request {number} of {len(requests)}", palette.dim)
            blocks += [
                ruled((role, palette.heading), part),
                *plain(content, palette.text, ("│ ", palette.accent)),
                BLANK,
            ]
    await page.ask(
        Pager(f"Distilling this run now sends ≈{gauge.price(sum(map(size, requests))):,} tokens", blocks)
    )


@commands.add("open_run", "f", "Go to this run on the canvas")
async def open_run(page: CondensePage) -> None:
    await _leave(page, (await _current(page)).ids[0])


@commands.add(
    "leave_review", "escape", "Step out: to the runs, then to the canvas. The review is kept", "back"
)
async def leave(page: CondensePage) -> None:
    if page.pane == "runs":
        await _leave(page, page.came_from)
    else:
        page.pane = "runs"
        await page.sync()
