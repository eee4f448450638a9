"""These commands stop, regenerate and replay answers, and switch between or compare their versions."""

import asyncio
from typing import TYPE_CHECKING

from ....core.answers.answer import Answer
from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.graph import edits
from ....core.graph.model import Node
from ....services import answers
from ...dialogs.checkboxes import Checkboxes
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...flows.waits import waited_for
from ...keys.keymap import Commands
from ...widgets.cells import short
from ...widgets.rows import Row
from ..answers import start, start_replay
from ..labels import gist
from ..page import CanvasPage
from .condense import distil_again
from .steps import on_turn

if TYPE_CHECKING:
    from ....core.answers.replay import Replay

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
    "Replay stale turns, or keep their answers",
    "replay",
    lambda page: page.state.stale and not page.state.jobs.busy,
)
async def replay(page: CanvasPage) -> None:
    state = page.state
    if state.replaying:
        raise Problem(f"A replay is running. {page.key('stop')} stops it.")
    pricing = asyncio.to_thread(answers.replay, page.services, state.workspace)
    if (job := await waited_for(page, "Pricing the replay", pricing)) is None:
        return
    left_out = job.schedule.left_out
    if not job.total:
        page.say(left_out or "Nothing is stale.", "warning" if left_out else "good")
        return
    dialog = await _choose_turns(page, job)
    key = await page.ask(dialog)
    chosen = [id for id in job.schedule.sizes if id in dialog.checked]
    if key and not chosen:
        raise Problem("No turn was checked, so nothing was done. Space checks one, and a all.")
    if key == "=":
        await _keep(page, chosen)
    if key != "enter":
        return
    shown = job.schedule.sizes
    job = await asyncio.to_thread(answers.replay, page.services, state.workspace, set(chosen))
    if not (await ensure_model(page) and await approved(page, job)):
        return
    if job.schedule.sizes == {id: shown[id] for id in chosen} and await asyncio.to_thread(job.holds):
        start_replay(page, job)
    else:
        await page.sync()
        page.say("The canvas changed meanwhile, so here is the new price.", "warning")
        await replay(page)


async def _choose_turns(page: CanvasPage, job: "Replay") -> Checkboxes:
    from ....core.answers.replay import sent_to, tools_warning

    state, palette, canvas = page.state, page.palette, page.state.workspace.canvas
    outlays = {each.subject: each for each in job.plan.outlays}
    checked = outlays.keys() & await asyncio.to_thread(sent_to, canvas, state.node.id)
    # On the turn that was changed, what follows it in the thread is meant.
    checked = checked or outlays.keys() & state.onward()
    rows = []
    for id, turn in outlays.items():
        size = short(turn.sent)
        cost = (f"too long: {size}", palette.error) if turn.too_long else (size, palette.muted)
        rows.append(Row([(canvas.nodes[id].title, palette.text)], id, [cost]))

    def about(ids: set[str]) -> str:
        sent, written = sum(outlays[id].sent for id in ids), sum(outlays[id].written or 0 for id in ids)
        return (
            f"{len(ids):,} of {count(job.total, 'turn')}: ≈{sent:,} tokens in, and ≈{written:,} out if the "
            f"answers keep their length. The old answers stay as versions. {job.schedule.left_out} "
            f"{tools_warning(canvas, ids)}"
        )

    offers = [("enter", "replay"), ("=", "keep the answers")]
    return Checkboxes("Replay stale turns, in this order?", rows, checked, about, offers)


async def _keep(page: CanvasPage, ids: list[str]) -> None:
    page.state.selected = []
    await page.commit(lambda canvas: edits.keep_answers(canvas, ids))
    if not page.state.canvas.stale.isdisjoint(ids):
        page.say("It is still stale, because a turn before it is. Keep or replay that one.", "warning")


@commands.add("keep", "=", "Keep this answer, or the selected ones, although stale")
async def keep(page: CanvasPage) -> None:
    if not (ids := [id for id in page.state.chosen if id in page.state.canvas.stale]):
        raise Problem("This node is not stale.")
    await _keep(page, ids)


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
            [(f"v{i + 1}  ", palette.accent), (gist(node.versions[i]), palette.text)],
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
