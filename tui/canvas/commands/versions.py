"""Asking again, and comparing what came of it."""

import asyncio

from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.graph import edits
from ....core.graph.context import compile_request
from ....core.graph.model import Node
from ....core.models.pins import model_for
from ....core.usage.budget import is_set
from ...background import waited_for
from ...connect import ensure_model
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...keymap import Commands
from ...usage import within_budget
from ...widgets.blocks import BLANK, Block, paragraph, ruled
from ...widgets.cells import short
from ...widgets.rows import Row
from ..labels import gist
from ..page import CanvasPage
from ..streaming import start, start_replay
from .condensing import distil_again
from .shared import on_turn

commands = Commands("Answers and versions", "canvas")


def _has_versions(page: CanvasPage) -> bool:
    return bool(page.state.cursor) and len(page.state.node.versions) > 1


@commands.add(
    "stop",
    "S ctrl+c",
    "Stop this answer; on another node, stop them all",
    "stop",
    lambda page: page.state.jobs.busy,
)
async def stop(page: CanvasPage) -> None:
    state = page.state
    if state.cursor in state.jobs.generations:
        state.jobs.stop(state.cursor)
    elif busy := [other.jobs for other in page.workbench.states.values() if other.jobs.busy]:
        for jobs in busy:
            jobs.stop()
    else:
        raise Problem(f"Nothing is being answered. {page.key('quit')} quits.")


async def may_ask_again(page: CanvasPage, node: Node) -> bool:
    """Whether there is a model for a turn, and the budget or the user allows its request."""
    if not await ensure_model(page, node):
        return False
    if not is_set(page.workbench.settings.budget):
        return True
    state, model = page.state, model_for(page.workbench.connections, node)
    tokens = await asyncio.to_thread(
        lambda: state.asker.gauge(model).price(compile_request(state.canvas, node.id).tokens)
    )
    return await within_budget(page, tokens, model)


@commands.add("regenerate", "r", "Regenerate, as a new version", "regenerate")
async def regenerate(page: CanvasPage, sibling: bool = False) -> None:
    state = page.state
    node = edits.turn(state.canvas, state.node.id)
    if node.condensed_from and not sibling:
        await distil_again(page)
    elif await may_ask_again(page, node):
        await start(page, await asyncio.to_thread(state.asker.regenerate, node.id, sibling=sibling))


@commands.add("sibling", "s", "Regenerate, as a sibling")
async def sibling(page: CanvasPage) -> None:
    await regenerate(page, sibling=True)


@commands.add(
    "replay",
    "P",
    "Replay the stale turns",
    "replay",
    lambda page: page.state.stale and not page.state.jobs.busy,
)
async def replay(page: CanvasPage) -> None:
    from ....core.answers.replay import Replay, plan_replay

    state, palette = page.state, page.palette
    if state.jobs.replay:
        raise Problem(f"A replay is running. {page.key('stop')} stops it.")
    canvas = state.canvas
    plan = await waited_for(page, "Pricing the replay", asyncio.to_thread(plan_replay, canvas))
    if plan is None:
        return
    if not plan.prices:
        page.say(plan.left_out or "Nothing is stale.", "warning" if plan.left_out else "good")
        return
    price = state.gauge.price
    total = (
        f"≈{price(plan.input_tokens):,} tokens in, and ≈{price(plan.output_tokens):,} out "
        "if the answers keep their length."
    )
    blocks: list[Block] = [
        paragraph((total, palette.strong)),
        paragraph((f"The old answers stay as versions. {plan.left_out}", palette.dim)),
        BLANK,
    ]
    for number, (id, tokens) in enumerate(plan.prices.items(), 1):
        fits = state.gauge.fits(tokens)
        cost = (
            (short(price(tokens)), palette.muted)
            if fits
            else (f"too long: {short(price(tokens))}", palette.error)
        )
        blocks.append(ruled((f"{number:>2}  {canvas.nodes[id].title}", palette.text), cost))
    title = f"Replay {count(len(plan.prices), 'stale turn')}, in this order?"
    if not (
        await page.ask(Pager(title, blocks, [("enter", "replay")], tall=False))
        and await ensure_model(page)
        and await within_budget(page, price(plan.tokens), replies=0)
    ):
        return
    if await asyncio.to_thread(plan.holds, state.workspace):
        start_replay(page, Replay(state.asker, plan))
    else:
        await page.sync()
        page.say("The canvas changed meanwhile, so here is the new price.", "warning")
        await replay(page)


@commands.add("keep", "=", "Keep this answer although it is stale")
async def keep(page: CanvasPage) -> None:
    id = page.state.node.id
    if id not in page.state.canvas.stale:
        raise Problem("This node is not stale.")
    await page.commit(lambda canvas: edits.keep_answer(canvas, id))
    if id in page.state.canvas.stale:
        page.say("It is still stale, because a turn before it is. Keep or replay that one.", "warning")


@commands.add("previous_version", "< ,", "Use the previous version", "version", _has_versions)
async def previous_version(page: CanvasPage, step: int = -1) -> None:
    node = page.state.node
    if len(node.versions) < 2:
        raise Problem(f"This node has one version. {page.key('regenerate')} makes another.")
    number = (node.active + step) % len(node.versions) + 1
    await page.commit(lambda canvas: edits.show_version(canvas, node.id, number))


@commands.add("next_version", "> .", "Use the next version")
async def next_version(page: CanvasPage) -> None:
    await previous_version(page, 1)


@commands.add("diff", "d", "Compare two versions: their answers and their requests", "diff", _has_versions)
async def diff(page: CanvasPage) -> None:
    from ..receipt_text import diff_blocks

    canvas, node, palette = page.state.canvas, page.state.node, page.palette
    others = [index for index in range(len(node.versions)) if index != node.active]
    if not others or not on_turn(page):
        raise Problem(f"This node has one version. {page.key('regenerate')} makes another.")
    rows = [
        Row(
            [(f"v{i + 1}  ", palette.accent), (gist(node.versions[i].answer), palette.text)],
            i,
            [(node.versions[i].model[-24:], palette.dim)],
        )
        for i in reversed(others)
    ]
    menu = Menu(f"Compare version {node.active + 1} with", rows)
    other = await page.ask(menu) if others[1:] else others[0]
    if other is not None:
        old, new = sorted((other, node.active))
        blocks = await asyncio.to_thread(diff_blocks, canvas, node, old, new, palette)
        await page.ask(Pager(f"Version {old + 1} → version {new + 1} of {edits.quoted(node)}", blocks))
