"""This opens a document in the reader at a given place, such as a page that an answer cites."""

import asyncio
from typing import TYPE_CHECKING

from ....core.base.errors import Problem
from ....core.graph.edits import quoted
from ....core.graph.model import Anchor
from ....core.materials import citations
from ....core.materials.documents import document_of, holder_of
from ...dialogs.picker import choose
from ...widgets.rows import Row
from .reading import Reading, passage_of

if TYPE_CHECKING:
    from ..page import CanvasPage


async def open_document(page: "CanvasPage", place: Anchor, text: str = "") -> None:
    """Open a document at the place's page and at `text`. With neither, open it where it was left."""
    state = page.state
    canvas = state.canvas
    if (holder := holder_of(canvas, place)) is None:
        raise Problem("Its document is no longer on the canvas. Undo may bring it back.")

    def read() -> Reading:
        document = document_of(canvas, holder.id, place.attachment)
        if any(each.image and each.id == document.attachment for each in holder.attachments):
            raise Problem(
                f"{document.name} is an image, which cannot be shown. {page.key('ask')} asks about it."
            )
        if document.blank:
            raise Problem(f"{quoted(holder)} has no text to read.")
        return Reading(document, state.bookmarks.get(f"{document.node} {document.attachment}", (0, 0)))

    reading = await asyncio.to_thread(read)
    if place.page or text:
        reading.go_to(reading.place_of(place.page), text)
    await show(page, reading)


async def show(page: "CanvasPage", reading: Reading) -> None:
    from .view import ReaderView

    state = page.state
    state.keep_bookmark()
    if page.reader is None:
        page.reader = ReaderView(reading)
        await page.graph_pane.mount(page.reader)
    state.reading, state.inspecting, state.tab, state.selected = reading, False, "turn", []
    await page.sync()
    page.reader.moved(to_top=True)


async def follow_citation(page: "CanvasPage", id: str, within: str = "") -> None:
    """Go to a page that a node cites, or to the place it came from. `within` narrows the citations."""
    canvas, palette = page.state.canvas, page.palette
    node = canvas.node(id)
    cited = await asyncio.to_thread(citations.citations, canvas, id)
    if here := [each for each in cited if each.page in citations.pages_in(within)]:
        cited = here
    rows: list[Row[int]] = [
        Row(
            [(f"p.{each.page}", palette.text)],
            each.page,
            [] if each.sent else [("cited, but not sent", palette.warning)],
        )
        for each in cited
        if here or not (each.sent and node.anchor and each.page == node.anchor.page)
    ]
    if node.anchor and not here:
        where = f"p.{node.anchor.page}, where" if node.anchor.page else "Where"
        rows.append(Row([(f"{where} this came from", palette.text)], -1))
    if not rows:
        raise Problem(f"{quoted(node)} cites no page of a document on this canvas.")
    number = await choose(page, "Go to a page", rows)
    if number is None:
        return
    if number < 0 and node.anchor:
        await open_document(page, node.anchor, passage_of(node))
        return
    places = await asyncio.to_thread(citations.places_of, canvas, id, number)
    if not places:
        raise Problem(f"No document behind {quoted(node)} has a p.{number}. The model may have made it up.")
    names = {each.id: each.name for place in places for each in canvas.nodes[place.node].attachments}
    choices = [Row([(names[each.attachment], palette.text)], each) for each in places]
    if place := await choose(page, f"p.{number} of which document?", choices):
        await open_document(page, place)
        if not next(each.sent for each in cited if each.page == number):
            page.say(f"p.{number} was not sent to the model, so it cannot have read this.", "warning")
