"""These commands stop, regenerate and replay answers, and switch between or compare their versions."""

import asyncio

from ....core.answers.answer import Answer
from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.graph import edits
from ....core.graph.model import Node
from ....services import answers
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...flows.waits import waited_for
from ...keys.keymap import Commands
from ...widgets.blocks import BLANK, Block, paragraph, ruled
from ...widgets.cells import short
from ...widgets.rows import Row
from ..answers import start, start_replay
from ..labels import gist
from ..page import CanvasPage
from .condense import distil_again
from .steps import on_turn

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
    if generation := state.jobs.generations.get(state.cursor):
        generation.stop()
    elif page.workbench.busy:
        for jobs in page.workbench.jobs.values():
            jobs.stop()
    else:
        raise Problem(f"Nothing is being answered. {page.key('quit')} quits.")


async def regeneration(page: CanvasPage, node: Node, sibling: bool = False) -> Answer | None:
    """Prepare the job, or return None if the turn has no model or its request is not allowed."""
    if not await ensure_model(page, node):
        return None
    job = await asyncio.to_thread(
        answers.regeneration, page.services, page.state.workspace, node.id, "", sibling
    )
    return job if await approved(page, job) else None


@commands.add("regenerate", "r", "Regenerate, as a new version", "regenerate")
async def regenerate(page: CanvasPage, sibling: bool = False) -> None:
    state = page.state
    node = edits.turn(state.canvas, state.node.id)
    if node.condensed_from and not sibling:
        await distil_again(page)
    elif job := await regeneration(page, node, sibling):
        await start(page, job)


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
    state, palette = page.state, page.palette
    if state.replaying:
        raise Problem(f"A replay is running. {page.key('stop')} stops it.")
    pricing = asyncio.to_thread(answers.replay, page.services, state.workspace)
    if (job := await waited_for(page, "Pricing the replay", pricing)) is None:
        return
    left_out, nodes = job.schedule.left_out, state.workspace.canvas.nodes
    if not job.total:
        page.say(left_out or "Nothing is stale.", "warning" if left_out else "good")
        return
    written = sum(turn.written or 0 for turn in job.plan.outlays)
    total = f"≈{job.plan.tokens:,} tokens in, and ≈{written:,} out if the answers keep their length."
    blocks: list[Block] = [
        paragraph((total, palette.strong)),
        paragraph((f"The old answers stay as versions. {left_out}", palette.dim)),
        BLANK,
    ]
    for number, turn in enumerate(job.plan.outlays, 1):
        size = short(turn.sent)
        cost = (f"too long: {size}", palette.error) if turn.too_long else (size, palette.muted)
        blocks.append(ruled((f"{number:>2}  {nodes[turn.subject].title}", palette.text), cost))
    title = f"Replay {count(job.total, 'stale turn')}, in this order?"
    if not (
        await page.ask(Pager(title, blocks, [("enter", "replay")], tall=False))
        and await ensure_model(page)
        and await approved(page, job)
    ):
        return
    if await asyncio.to_thread(job.holds):
        start_replay(page, job)
    else:
        await page.sync()
        page.say("The canvas changed meanwhile, so here is the new price.", "warning")
        await replay(page)


@commands.add("keep", "=", "Keep this answer although it is stale")
async def keep(page: CanvasPage) -> None:
    id = page.state.node.id
    if id not in page.state.canvas.stale:
        raise Problem("This node is not stale.")
    await page.commit(lambda canvas: edits.keep_answers(canvas, [id]))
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
