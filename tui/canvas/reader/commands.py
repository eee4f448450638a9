"""These commands act on the reader's passage or document, for example to ask, highlight or clip."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ....core.base.errors import Problem
from ....core.base.text import count, one_line
from ....core.graph.model import Anchor
from ...dialogs.picker import Picker, choose
from ...keys.keymap import Commands
from ...terminal.programs import copy
from ...widgets.rows import Row
from ..commands import cursor, materials, undo, versions
from ..commands.questions import compose
from ..labels import label
from ..page import CanvasPage
from .movement import commands as moves
from .movement import is_paged, moved, reading_of

if TYPE_CHECKING:
    from ..intake import TypeAhead
    from .reading import Reading

commands = Commands("In the reader", "reader")


async def _stored(page: CanvasPage, ahead: TypeAhead | None = None) -> Reading | None:
    """Wait until the whole document is on the canvas. Return None if the user will not wait."""
    from ...flows.waits import waited_for

    if not reading_of(page).document.node and (intake := page.state.intake):
        wait = ahead.waited_for if ahead else waited_for
        await wait(
            page, f"Reading {intake.name}", intake.ended.wait(), partial(intake.progress, page.palette)
        )
    reading = page.state.reading
    return reading if reading and reading.document.node else None


@commands.add("read_ask", "a", "Ask about this passage", "ask")
async def ask(page: CanvasPage) -> None:
    from ..intake import TypeAhead

    state, ahead = page.state, TypeAhead()
    if await _stored(page, ahead):
        await compose(page, state.next_question)
        if ahead.text and page.composer.field:
            page.composer.field.insert(ahead.text)
    elif ahead.text:
        state.draft = replace(state.draft, question=state.draft.question + ahead.text)
        await page.sync()


@commands.add(
    "read_open",
    "enter",
    "Go to what was asked about this passage, or to the page that it cites",
    "thread",
    lambda page: reading_of(page).threads_here(),
)
async def open_thread(page: CanvasPage) -> None:
    from ....core.materials.citations import pages_in
    from .documents import follow_citation

    reading, nodes = reading_of(page), page.state.canvas.nodes
    if not (ids := reading.threads_here()) and not reading.document.paged and pages_in(reading.passage.value):
        await follow_citation(page, reading.document.node, reading.passage.value)
        return
    if not ids:
        raise Problem(f"Nothing was asked about this passage. {page.key('read_ask')} asks.")
    rows = [Row(label(nodes[id], page.palette), id) for id in ids]
    if id := await choose(page, "Asked about this passage", rows):
        page.state.close_reader()
        await page.sync(id)


commands.extend(moves)


@commands.add("read_choose", "space", "Send this page too with the next question", "choose page", is_paged)
async def choose_page(page: CanvasPage) -> None:
    if not is_paged(page):
        page.view.page(2)
        return
    reading_of(page).chosen ^= {reading_of(page).page}
    moved(page)


@commands.add("read_choose_range", "P", "Type the pages to send with the next question")
async def choose_range(page: CanvasPage) -> None:
    from ....core.materials.pages import format_range
    from ....core.materials.passages import chosen_pages
    from ...dialogs.prompt import Prompt

    reading = reading_of(page)
    pages = partial(chosen_pages, reading.document)
    pages("")
    about = "Such as 2-5,9. The passage's own page always goes."
    typed = await page.ask(Prompt("Pages to send", format_range(reading.chosen), about, check=pages))
    if typed is not None:
        reading.chosen = set(pages(typed)) if typed else set()
        moved(page)


@commands.add("read_highlight", "H", "Highlight this passage, or take its highlight away", "highlight")
async def highlight(page: CanvasPage) -> None:
    from ....core.materials import passages

    if reading := await _stored(page):
        id, text = reading.document.node, reading.passage.value
        if reading.document.attachment and page.state.canvas.node(id).kind == "turn":
            raise Problem(
                f"An attachment on a turn keeps no highlights. {page.key('read_clip')} clips a note."
            )
        old = min((each for each in reading.highlights if text and text in each), key=len, default="")
        await page.commit(partial(passages.highlight, id=id, text=old or text, remove=bool(old)))


@commands.add("read_clip", "o", "Clip this passage as a note", "clip")
async def clip(page: CanvasPage) -> None:
    from ....core.materials import passages

    if reading := await _stored(page):
        passage = reading.passage.value
        await page.commit(
            partial(passages.clip, document=reading.document, passage=passage, page=reading.page)
        )


@commands.add("read_threads", "L", "List what was asked, clipped and highlighted here")
async def threads(page: CanvasPage) -> None:
    from .reading import passage_of

    reading, palette = reading_of(page), page.palette
    found = [
        (label(node, palette), (node.anchor or Anchor("")).page, passage_of(node))
        for node in reading.threads
        if passage_of(node)
    ]
    found += [
        (
            [("¶ ", palette.warning), (one_line(text, 200), palette.text)],
            reading.document.page_of(text) or 0,
            text,
        )
        for text in reading.highlights
    ]
    if not found:
        raise Problem("Nothing has been asked, clipped or highlighted here yet.")
    rows = [
        Row(left, (reading.place_of(number), text), [(f"p.{number}", palette.dim)] if number else [])
        for left, number, text in sorted(found, key=lambda each: each[1])
    ]
    if chosen := await page.ask(Picker(f"In {reading.document.name}", rows)):
        reading.go_to(*chosen)
        moved(page)


@commands.add("read_digest", "d", "Digest this document")
async def digest(page: CanvasPage) -> None:
    if reading := await _stored(page):
        await materials.digest(page, reading.document.node)


@commands.add("read_copy", "y", "Copy this passage")
async def copy_passage(page: CanvasPage) -> None:
    text = reading_of(page).passage.value
    await copy(page.workbench, text)
    page.say(f"Copied {count(len(text), 'character')}.")


commands.add("read_pane", "tab shift+tab", "Go to the answer beside the text")(cursor.switch_pane)
commands.add("read_stop", "S ctrl+c", "Stop the answer, or the reading in")(versions.stop)
commands.add("read_undo", "u", "Undo")(undo.undo)
commands.add("read_redo", "U ctrl+r", "Redo")(undo.redo)


@commands.add("read_close", "escape", "Go back to the graph", "back")
async def close(page: CanvasPage) -> None:
    page.state.close_reader()
    await page.sync()
