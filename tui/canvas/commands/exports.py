"""These commands copy text to the clipboard or to a file, and export the canvas."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ....core.base.errors import Problem
from ....core.base.files import write_text
from ....core.base.text import count, one_line
from ....core.text.code_blocks import code_blocks
from ...dialogs.picker import Menu
from ...keys.keymap import Commands
from ...terminal.programs import copy as to_clipboard
from ...widgets.rows import Row
from ..page import CanvasPage
from .steps import pick_passage

if TYPE_CHECKING:
    from ....importers.exports import Export, Format, Masking

commands = Commands("Copy and export", "canvas")


class Exported(NamedTuple):
    text: str
    summary: str  # what a page or a link holds


async def _pick_text(page: CanvasPage, title: str) -> str | None:
    node = page.state.node
    texts = {
        "a": ("The answer", node.answer),
        "q": ("The question" if node.kind == "turn" else "The text", node.question),
        "p": ("A passage…", node.answer or node.question),
        "r": ("The request, as Markdown", ""),
        "i": ("The node's id", node.id),
    }
    for block in await asyncio.to_thread(code_blocks, node.answer):
        texts[str(block.number)] = (f"Code block {block.number}: {one_line(block.text, 50)}", block.text)
    rows = [
        Row([(name, page.palette.text)], key, key=key if len(key) == 1 else "")
        for key, (name, _) in texts.items()
        if key != "a" or node.answer
    ]
    if (key := await page.ask(Menu(title, rows))) is None:
        return None
    if key == "r":
        exported = await _exported(page, "context", [node.id])
        return exported.text if exported else None
    text = texts[key][1]
    return await pick_passage(page, title, text) if key == "p" else text


async def _exported(page: CanvasPage, format: "Format", nodes: Sequence[str]) -> Exported | None:
    """Return the export, or None if the user steps out.

    If something is masked or left out, the user is told and can keep it in.
    """
    from ...flows.waits import waited_for

    def prepare(personal: bool = False) -> "Export":
        from ....importers.exports import Export

        workspace, connections = page.state.workspace, page.services.connections
        return Export(workspace, format, nodes, connections, memory=personal, paths=personal)

    def examine() -> tuple["Export", int]:
        return (export := prepare()), export.count_secrets("unlifted")

    if (examined := await waited_for(page, "Looking for secrets", asyncio.to_thread(examine))) is None:
        return None
    export, secrets = examined
    choice: str | None = "safe"
    if secrets or export.lacks_memory:
        found = [count(secrets, "secret")] if secrets else []
        found += ["your profile or recalled text"] if export.lacks_memory else []
        rows = [
            Row([("Mask secrets, and leave out memory and local paths", page.palette.text)], "safe", key="m"),
            Row([("Keep everything in", page.palette.text)], "whole", key="K"),
        ]
        about = "That changes only what leaves; the canvas stays as it is."
        choice = await page.ask(Menu(f"Found {' and '.join(found)}", rows, about))

    def write() -> Exported:
        from ....importers.exports import SHARED

        chosen = export if choice == "safe" else prepare(personal=True)
        masking: Masking = "unlifted" if choice == "safe" else "none"
        return Exported(chosen.text(masking), chosen.summary(masking) if format in SHARED else "")

    return await waited_for(page, "Exporting", asyncio.to_thread(write)) if choice else None


async def write_new_file(page: CanvasPage, suggested: str, text: str, about: str = "") -> None:
    from ....core.base.files import path_of
    from ...dialogs.prompt import PathPrompt

    def unused(typed: str) -> None:
        # Replacing a file could not be undone.
        if not typed or path_of(typed).exists():
            raise Problem(f"{typed or 'That'} is there already. Choose a new name.")

    if typed := await page.ask(PathPrompt("Write to", suggested, about, check=unused)):
        await asyncio.to_thread(write_text, path_of(typed), text)
        page.say(f"Wrote {typed}")


@commands.add("copy", "y", "Copy to the clipboard")
async def copy(page: CanvasPage) -> None:
    if text := await _pick_text(page, "Copy"):
        await to_clipboard(page.workbench, text)
        page.say(f"Copied {count(len(text), 'character')}. {page.key('copy_to_file')} writes a file instead.")


@commands.add("copy_to_file", "Y", "Copy to a file")
async def copy_to_file(page: CanvasPage) -> None:
    if text := await _pick_text(page, "Copy to a file"):
        await write_new_file(page, "copied.md", text)


@commands.add("export", "", "Export this canvas")
async def export_canvas(page: CanvasPage) -> None:
    state, palette = page.state, page.palette
    of_several: dict[Format, str] = {
        "markdown": "Markdown",
        "mermaid": "Mermaid graph",
        "highlights": "Highlights, with their sources",
        "html": "Web page, with the graph and the thread",
    }
    of_one: dict[Format, str] = {
        "transcript": "Its path, as a transcript",
        "context": "Its context, as Markdown",
        "request": "Its exact request, as JSON",
    }
    of_all: dict[Format, str] = {
        "thoughtdag": "ThoughtDAG file, which imports again",
        **of_several,
        "link": "Share link, which uploads nothing",
    }
    groups: list[tuple[str, dict[Format, str], tuple[str, ...]]] = [("The canvas", of_all, ())]
    if state.selected:
        groups.insert(
            0, (f"The selection of {count(len(state.selected), 'node')}", of_several, (*state.selected,))
        )
    if state.cursor:
        groups.append((f"This node: {state.node.title}", of_one, (state.cursor,)))
    rows: list[Row[tuple[Format, tuple[str, ...]]]] = []
    for heading, names, nodes in groups:
        rows.append(Row([(heading, palette.heading)]))
        rows += [Row([(f"  {name}", palette.text)], (format, nodes)) for format, name in names.items()]
    if (chosen := await page.ask(Menu("Export", rows, index=1))) and (made := await _exported(page, *chosen)):
        await _hand_over(page, chosen[0], made)


async def _hand_over(page: CanvasPage, format: "Format", exported: Exported) -> None:
    from ....core.text.masking import mask
    from ....importers.exports import file_name

    text, summary = exported
    if not text:
        raise Problem("That node sends nothing, so there is nothing to export.")
    place: str | None = "file"
    if format == "link":
        rows = [
            Row([("Copy it to the clipboard", page.palette.text)], "clipboard", key="y"),
            Row([("Write it to a file", page.palette.text)], "file", key="f"),
        ]
        place, summary = await page.ask(Menu("Share link", rows, summary)), ""
    if place == "clipboard":
        await to_clipboard(page.workbench, text.strip())
        page.say("Copied the link. If your terminal cuts it short, write it to a file.")
    elif place:
        await write_new_file(page, file_name(mask(page.state.workspace.name), format), text, summary)
