"""This lists a turn's steps, to read each in full and to choose which later turns are sent."""

import asyncio
from functools import partial

from ...core.base.text import one_line
from ...core.graph import edits, steps
from ...core.graph.model import Node, Step
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..flows.sessions import open_turn
from ..widgets.blocks import BLANK, Block, diff, markdown, plain, ruled
from ..widgets.cells import checkbox, short
from ..widgets.rows import Row
from .page import CanvasPage
from .step_text import run_label, runs_of

ATTACHMENTS: tuple[Step, ...] = ()  # the value of the row that leads to the turn's attachments


def _row(page: CanvasPage, node: Node, run: list[Step]) -> Row[tuple[Step, ...]]:
    palette, on = page.palette, steps.is_on(node, run[0])
    price = short(page.state.gauge.price(sum(each.tokens for each in run)))
    left = [checkbox(on, palette), *run_label(run, palette)]
    return Row(left, tuple(run), [(price, palette.muted) if on else (f"+{price}", palette.dim)])


async def choose_steps(page: CanvasPage, id: str) -> bool:
    """Returns True if the user asks for the turn's attachments instead."""
    first = page.state.canvas.node(id)
    # The calls of an answer that was made here are few, and the user has come to pick among them.
    unfolded = set() if first.source else {each.id for each in first.version.steps}
    place = ""
    while page.workbench.page is page:
        node = page.state.canvas.node(id)
        runs = [part for run in runs_of(node) for part in _parts(run, unfolded)]
        rows = [_row(page, node, run) for run in runs]
        if node.attachments:
            rows.append(Row([("    Its attachments…", page.palette.text)], ATTACHMENTS))
        here = next((index for index, run in enumerate(runs) if any(each.id == place for each in run)), 0)
        sent = short(page.state.gauge.price(node.answer_tokens))
        menu = Menu(f"The steps of {edits.quoted(node)} send ≈{sent} tokens", rows, index=here)
        menu.space, menu.enter = "send or leave out", "open"
        if not (chosen := await page.ask(menu)):
            return chosen == ATTACHMENTS
        place, ids = chosen[0].id, [each.id for each in chosen]
        unfolded.update(ids)
        if menu.spaced or (not chosen[1:] and await _read(page, node, chosen[0])):
            await page.commit(
                partial(edits.send_steps, id=id, ids=ids, send=not steps.is_on(node, chosen[0]))
            )
    return False


def _parts(run: list[Step], unfolded: set[str]) -> list[list[Step]]:
    return [[step] for step in run] if any(step.id in unfolded for step in run) else [run]


async def _read(page: CanvasPage, node: Node, step: Step) -> bool:
    """Returns True if the user switches the step."""
    offers = [("space", "leave out" if steps.is_on(node, step) else "send")]
    if step.subthread and node.source:
        offers.append(("o", "open the subagent's thread"))
    title = (
        one_line(steps.caption(step), 100)
        if step.kind == "call"
        else "You"
        if step.kind == "user"
        else "Text"
    )
    key = await page.ask(Pager(title, await asyncio.to_thread(_blocks, page, node, step), offers))
    if key == "o" and node.source:
        await open_turn(page, node.source.runner, step.subthread)
    return key == "space"


def _blocks(page: CanvasPage, node: Node, step: Step) -> list[Block]:
    palette = page.palette
    if step.kind != "call":
        return markdown(step.text) if step.kind == "text" else plain(step.text, palette.text)
    arguments, result = steps.details_of(page.state.canvas.blobs, node, step)
    blocks = plain(step.text, palette.strong)
    if arguments:
        blocks += diff(arguments, palette) if "\n+++ " in arguments else plain(arguments, palette.text)
    missing = "No result was recorded for it." if step.outcome == "unfinished" else "There is none."
    blocks += [BLANK, ruled(("Result", palette.heading))]
    return blocks + (plain(result, palette.text) if result else plain(missing, palette.dim))
