"""These commands unfold and sort the map, and ask a model for its takeaways."""

import asyncio
from collections.abc import Callable

from ....core.base.errors import Problem
from ....core.layout.map import Map, is_ordinary
from ...keys.keymap import Commands
from ..page import CanvasPage

commands = Commands("The map", "canvas")


def can_fold(page: CanvasPage) -> bool:
    state = page.state
    if state.view != "map" or not state.cursor or state.cursor in state.stretches:
        return False
    return is_ordinary(state.canvas, state.node)


@commands.add("unfold", "enter", "Unfold this stretch of the map", "unfold", scope="stretch")
async def toggle_stretch(page: CanvasPage) -> None:
    state = page.state

    def toggled(drawing: Map) -> Map:
        if not is_ordinary(state.canvas, state.node):
            raise Problem("This node always stands on the map. Only the turns between such nodes fold.")
        return drawing.toggled(state.cursor)

    await _redraw(page, toggled)


@commands.add("map_by_time", "", "Sort the map by time, or by its wires again")
async def sort(page: CanvasPage) -> None:
    page.state.view, page.state.inspecting = "map", False
    await page.sync()
    await _redraw(page, Map.resorted)


@commands.add("takeaways", "", "Takeaways and marks, by a model")
async def takeaways(page: CanvasPage) -> None:
    from ..takeaways import offer

    await offer(page)


async def _redraw(page: CanvasPage, change: Callable[[Map], Map]) -> None:
    state = page.state
    async with page.syncing:
        if isinstance(state.drawing, Map):
            drawing = await asyncio.to_thread(change, state.drawing)
            state.drawing, state.cursor = drawing, drawing.row_of(state.cursor)
    await page.sync()
