"""These commands copy an answer's code, save it to a file, or apply it as a diff."""

import asyncio
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from ....core.base.errors import Problem
from ....core.base.files import path_of
from ....core.base.text import count
from ....core.graph.model import Node
from ....core.text.code_blocks import CodeBlock
from ...keys.keymap import Commands
from ...terminal.programs import copy as to_clipboard
from ..page import CanvasPage

if TYPE_CHECKING:
    from ....services.code import Proposal

commands = Commands("Code", "canvas")
_TITLE = "Copy, save or apply a code block"


def _has_code(page: CanvasPage) -> bool:
    return bool(page.state.cursor) and _has_fence(page.state.node.answer)


@lru_cache(1)
def _has_fence(answer: str) -> bool:
    """The footer asks at every repaint, which is too often to parse the answer."""
    return bool(re.search(r"(?m)^[ \t>*+\d.)-]*(?:```+[^`\n]*$|~~~)", answer))


@commands.add("code_from_composer", "ctrl+x", _TITLE, "code", _has_code, scope="composer")
@commands.add("code", "ctrl+x", _TITLE, "code", _has_code)
async def use_code(page: CanvasPage) -> None:
    from ....services import code
    from ..code_dialog import CodeDialog

    canvas = page.state.canvas
    node, blocks = await asyncio.to_thread(code.nearest_blocks, canvas, page.state.node.id)
    dialog = CodeDialog(canvas, node, blocks, page.palette)
    await dialog.turn_to(next((each for each in blocks if code.is_diff(each)), blocks[0]).number)
    deed = await page.ask(dialog)
    if deed == "copy":
        await to_clipboard(page.workbench, dialog.block.text)
        page.say(f"Copied block {dialog.block.number}, {count(len(dialog.block.text), 'character')}.")
    elif deed == "save":
        await _save(page, node, dialog.block)
    elif deed == "apply" and dialog.proposal:
        await _write(page, dialog.proposal)


async def _save(page: CanvasPage, node: Node, block: CodeBlock) -> None:
    from ....services import code
    from ...dialogs.pager import Pager
    from ...dialogs.prompt import PathPrompt
    from ..code_dialog import listing

    typed, about = code.suggested_path(block), ""
    while answer := await page.ask(PathPrompt(f"Save block {block.number} to", typed, about)):
        typed = answer
        try:
            proposal = await asyncio.to_thread(code.propose, page.state.canvas, node, block, path_of(typed))
        except Problem as problem:
            about = str(problem)
            continue
        if proposal.replaces:
            change = listing(proposal.diff, "diff")
            if not await page.ask(Pager(f"Change {proposal.names}?", change, [("y", "write")], tall=False)):
                return
        await _write(page, proposal)
        return


async def _write(page: CanvasPage, proposal: "Proposal") -> None:
    from ....services import code

    if not proposal.writing.files:
        page.say("The project already has that text, so nothing changed.")
        return
    await asyncio.to_thread(code.write, page.state.workspace, proposal)
    await page.check_files(now=True)
    keys = page.key("undo")
    if page.state.composing:
        keys = f"{page.key('leave_composer')}, then {keys}"
    page.say(f"Wrote {proposal.names}. To undo that, press {keys}.")
