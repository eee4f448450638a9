"""These commands step back and forth through a canvas's edits."""

import asyncio

from ....core.base.errors import Problem
from ...keys.keymap import Commands
from ..page import CanvasPage

commands = Commands("Edit", "canvas")


@commands.add("undo", "u", "Undo", "undo")
async def undo(page: CanvasPage, back: bool = True) -> None:
    state = page.state
    if state.replaying:
        raise Problem(f"A replay is running. {page.key('stop')} stops it; it then undoes as one step.")
    step = await asyncio.to_thread(state.workspace.undo if back else state.workspace.redo)
    await page.sync(step.subject if step.subject not in state.canvas.nodes or not state.inspecting else "")
    if not step.rows:  # A step that changes no node has written files.
        await page.check_files(now=True)
    done, then = (f"Undid: {step.label}", "redo") if back else (f"Redid: {step.label}", "undo")
    if step.warning:
        page.say(f"{done}. {step.warning}", "warning", then=then)
    else:
        page.say(done, then=then)


@commands.add("redo", "U ctrl+r", "Redo")
async def redo(page: CanvasPage) -> None:
    await undo(page, back=False)
