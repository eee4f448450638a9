"""This holds the steps that several groups of commands share, such as picking a passage or editing a text."""

from collections.abc import Callable

from ....core.base.errors import Problem
from ....core.base.sqlite_failures import Damaged, Unwritable
from ....core.graph.canvas import Canvas, Change
from ....core.graph.edits import Edit
from ..page import CanvasPage


def on_turn(page: CanvasPage) -> bool:
    return bool(page.state.cursor) and page.state.node.kind == "turn"


async def pick_passage(page: CanvasPage, title: str, text: str) -> str | None:
    from ...dialogs.passage import PassagePicker

    if not text.strip():
        raise Problem("This node has no text to pick from yet.")
    return await page.ask(PassagePicker(title, text))


async def edit_text(
    page: CanvasPage,
    title: str,
    name: str,
    text: str,
    edit: Callable[[Canvas, str], Change],
    outside: bool = False,
    follow: bool = False,
) -> None:
    """Edit a text and save it. Until it is saved, what was typed is kept under `name`."""
    from ...dialogs.prompt import edit_kept

    def saving(edited: str) -> Edit:
        return lambda canvas: edit(canvas, edited)

    while (edited := await edit_kept(page, page.state.unsaved, title, name, text, outside)) is not None:
        try:
            await page.commit(saving(edited), follow)
        except (Unwritable, Damaged) as failure:
            page.workbench.failures.report(failure, asked=True)
            offer = f"{page.key('send')} tries again; {page.key('copy_typed')} copies the text."
            page.say(f"{failure} {offer}", "error")
            outside = False
        else:
            page.state.unsaved.pop(name, None)
            return
