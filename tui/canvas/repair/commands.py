"""These commands open repair, blame, suggested wires and the check-up, which are imported on first use."""

import asyncio
from importlib import import_module

from ...keys.keymap import Commands
from ..commands.steps import on_turn
from ..page import CanvasPage

commands = Commands("Repair", "canvas")


async def _imported(module: str) -> None:
    """Import a module of dialogs in a thread, since what they need is slow to import."""
    await asyncio.to_thread(import_module, f".{module}", __package__)


def _is_wrong(page: CanvasPage) -> bool:
    return bool(page.state.cursor) and page.state.node.version.mark == "wrong"


@commands.add("repair", "R", "This turn is wrong: see what rests on it, and repair that", "repair", _is_wrong)
async def repair(page: CanvasPage) -> None:
    await _imported("repairs")
    from .repairs import begin

    await begin(page, page.state.node.id)


@commands.add(
    "ask_again",
    "V",
    "Ask this turn again, and compare before and after",
    "ask again",
    lambda page: page.state.repaired and on_turn(page),
)
async def ask_again(page: CanvasPage) -> None:
    await _imported("repairs")
    from .repairs import ask_and_compare

    await ask_and_compare(page)


@commands.add("blame", "I", "Blame: find what in its context makes this answer wrong")
async def blame(page: CanvasPage) -> None:
    await _imported("blame")
    from .blame import begin

    await begin(page)


@commands.add("suggest", "%", "Suggest what to connect to this question, or cut from it")
async def suggest(page: CanvasPage) -> None:
    await _imported("advice")
    from .advice import show_suggestions

    await show_suggestions(page)


@commands.add("check_up", "#", "Check this canvas's wiring")
async def check_up(page: CanvasPage) -> None:
    await _imported("advice")
    from .advice import show_check_up

    await show_check_up(page)
