"""These describe the kits of tools that are chosen for a question, or that a canvas keeps."""

import asyncio
from collections.abc import Iterable

from ...core.base.errors import Problem
from ...core.graph.toolset import Toolset
from ...services import toolsets
from ..flows.waits import waited_for
from ..page import Page
from .state import CanvasState


async def described(
    page: Page, state: CanvasState, kits: Iterable[str], asked: bool = True
) -> Toolset | None:
    """Only work that a key `asked` for may put up a dialog while it lasts."""
    notes: list[str] = []
    work = toolsets.describe(page.services, state.workspace, kits, notes.append)
    toolset = await (waited_for(page, "Opening the tools", work) if asked else work)
    if notes:
        page.say(" ".join(notes), "warning")
    return toolset


async def load_canvas_tools(page: Page, state: CanvasState, asked: bool = True) -> None:
    """Describes the canvas's tools when they are first needed, since that may start servers."""
    before = state.canvas_tools
    kits = await asyncio.to_thread(toolsets.kits_of, state.workspace)
    if tuple(kits) == before.kits:
        return
    try:
        toolset = await described(page, state, kits, asked)
    except Problem as problem:
        toolset = None
        page.say(f"This canvas's tools are off. {problem}", "warning")
    if state.canvas_tools is before:  # The user may have chosen others meanwhile.
        state.canvas_tools = toolset or Toolset()
