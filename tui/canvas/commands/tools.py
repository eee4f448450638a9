"""These commands switch tools on for a question, a turn or a canvas, and decide on calls that wait."""

import asyncio
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from ....core.answers.calls import Choice, Permission
from ....core.base.errors import Problem
from ....core.graph import edits
from ....core.graph.toolset import Toolset, toolset_of
from ....services import toolsets
from ....services.tools.kits import ABOUT
from ...dialogs.checkboxes import Checkboxes
from ...dialogs.pager import Pager
from ...keys.keymap import Commands
from ...page import Page
from ...widgets.blocks import plain
from ...widgets.footer import Hints
from ...widgets.rows import Row
from ..kits import described
from ..page import CanvasPage

commands = Commands("Tools", "canvas")


async def _choose(page: CanvasPage, checked: Iterable[str], offers: Hints) -> tuple[str, Toolset] | None:
    """Returns the key that closed the list, and the tools that were checked."""
    palette = page.palette
    rows = [Row([(f"{name:9}", palette.text), (about, palette.dim)], name) for name, about in ABOUT.items()]
    about = "What the model reads goes to its provider. Later turns get only the results that you send on."
    dialog = Checkboxes("Tools that the model may call", rows, checked, lambda _: about, offers)
    key = await page.ask(dialog)
    toolset = await described(page, page.state, dialog.checked) if key else None
    return (key, toolset) if key and toolset else None


@commands.add(
    "tools", "f4", "Switch tools on or off, for this question or this canvas", "tools", scope="composer"
)
async def tools(page: CanvasPage) -> None:
    state = page.state
    page.composer.read()
    offers = [("enter", "this question"), ("c", "this canvas")]
    if not (chosen := await _choose(page, state.tools.kits, offers)):
        return
    key, toolset = chosen
    if key == "c":
        await asyncio.to_thread(toolsets.keep_kits, state.workspace, toolset.kits)
        state.canvas_tools = toolset
    state.draft = replace(state.draft, tools=None if key == "c" else toolset)
    state.previewed = None
    await page.sync()


@commands.add("turn_tools", "f4", "Choose the tools with which this turn is regenerated")
async def turn_tools(page: CanvasPage) -> None:
    state = page.state
    node = edits.askable(state.canvas, state.node.id)
    kits = await asyncio.to_thread(lambda: toolset_of(state.canvas.blobs, node).kits)
    if chosen := await _choose(page, kits, [("enter", "this turn")]):
        await page.commit(partial(edits.set_tools, id=node.id, toolset=chosen[1]))


def _waiting(page: Page) -> list[tuple["asyncio.Future[Choice]", Permission]]:
    everything = (each for jobs in page.workbench.jobs.values() for each in jobs.waiting.items())
    return [(choice, permission) for choice, permission in everything if not choice.done()]


@commands.add("decide", "f5", "Allow or refuse the call that is waiting", "decide", _waiting, "anywhere")
async def decide(page: Page) -> None:
    if not (waiting := _waiting(page)):
        raise Problem("No call is waiting for your approval.")
    choice, permission = waiting[0]
    choices: dict[str, Choice] = {"y": "once", "a": "always", "n": "no"}
    offers = [("y", "once"), ("a", permission.always), ("n", "no")]
    blocks = plain(permission.details, page.palette.text)
    if (key := await page.ask(Pager(permission.title, blocks, offers, tall=False))) and not choice.done():
        choice.set_result(choices[key])
