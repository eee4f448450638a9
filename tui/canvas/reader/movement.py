"""These commands move through the reader's document by passage, page, outline or search."""

from __future__ import annotations

import asyncio
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from ....core.base.errors import Problem
from ...dialogs.picker import Picker
from ...keys.keymap import Commands
from ...widgets.rows import Row
from ..page import CanvasPage

if TYPE_CHECKING:
    from ...widgets.passage import Place
    from .reading import Reading

commands = Commands("In the reader", "reader")

LISTED_MATCHES = 500


def reading_of(page: CanvasPage) -> Reading:
    assert page.state.reading
    return page.state.reading


def is_paged(page: CanvasPage) -> bool:
    return reading_of(page).document.paged


def moved(page: CanvasPage, to_top: bool = False) -> None:
    assert page.reader
    page.reader.moved(to_top)


@commands.add("read_more", "J shift+down", "Take the next sentence into the passage", "more")
async def more(page: CanvasPage, step: int = 1, by_word: bool = False) -> None:
    reading_of(page).passage.move_end(step, by_word)
    moved(page)


async def _start(page: CanvasPage, step: int) -> None:
    reading_of(page).passage.move_start(step)
    moved(page)


commands.add("read_less", "K shift+up", "Leave the passage's last sentence out")(partial(more, step=-1))
commands.add("read_end_on", "l right", "End the passage a word later")(partial(more, by_word=True))
commands.add("read_end_back", "h left", "End it a word earlier")(partial(more, step=-1, by_word=True))
commands.add("read_start_on", "> shift+right", "Start it a word later")(partial(_start, step=1))
commands.add("read_start_back", "< shift+left", "Start it a word earlier")(partial(_start, step=-1))


@commands.add("read_next_page", "]", "Go to the next page, or heading", "page", is_paged)
async def turn_page(page: CanvasPage, step: int = 1) -> None:
    reading = reading_of(page)
    here = reading.passage.start
    if reading.document.paged:
        reading.go_to((max(0, min(here[0] + step, len(reading.texts) - 1)), 0))
    elif places := [
        place for *_, place in reading.outline()[::step] if place != here and (place > here) == (step > 0)
    ]:
        reading.go_to(places[0])
    else:
        page.view.page(2 * step)
        return
    moved(page, to_top=True)


commands.add("read_previous_page", "[", "Go to the previous page, or heading")(partial(turn_page, step=-1))


@commands.add(
    "read_outline",
    "t :",
    "Go to a heading of the outline, or to a page by its number",
    "outline",
    lambda page: is_paged(page) or reading_of(page).document.markdown,
)
async def outline(page: CanvasPage) -> None:
    reading, palette = reading_of(page), page.palette
    headings = await asyncio.to_thread(reading.outline)
    if not (headings or reading.document.paged):
        raise Problem(f"It has no headings. {page.key('read_search')} searches it.")

    def row(level: int, title: str, place: Place) -> Row[tuple[Place, str]]:
        number = reading.number_of(place[0])
        left = [
            ("  " * (min(level, 9) - 1), palette.dim),
            (title, palette.text if level < 3 else palette.muted),
        ]
        return Row(left, (place, title), [(f"p.{number}", palette.dim)] if number else [])

    rows = [row(*heading) for heading in headings]

    def narrow(typed: str) -> list[Row[tuple[Place, str]]]:
        words, number = typed.casefold().split(), typed.lower().removeprefix("p").strip(". ")
        found = [each for each in rows if all(word in each.left[1][0].casefold() for word in words)]
        if reading.document.paged and number.isdecimal() and len(number) < 7:
            place = reading.place_of(int(number))
            found.insert(0, Row([(f"Page {reading.number_of(place[0])}", palette.accent)], (place, "")))
        return found

    here = max(0, sum(place <= reading.passage.start for *_, place in headings) - 1)
    title = "Type a heading or a page's number" if reading.document.paged else "Type a heading"
    picker = Picker(
        title if rows else "It has no outline: type a page's number", rows, index=here, narrow=narrow
    )
    if chosen := await page.ask(picker):
        reading.go_to(*chosen)
        moved(page, to_top=True)


@commands.add("read_search", "/", "Search this document", "search")
async def search(page: CanvasPage) -> None:
    reading, palette = reading_of(page), page.palette

    def rows(typed: str) -> list[Row[Place]]:
        listed = []
        for index, found in islice(reading.matches(typed), LISTED_MATCHES):
            text, (start, end), number = reading.texts[index], found.span(), reading.number_of(index)
            left = [
                (f"{text[max(0, start - 24) : start]:>24}", palette.muted),
                (found[0], palette.highlight),
                (text[end : end + 100], palette.muted),
            ]
            listed.append(Row(left, (index, start), [(f"p.{number}", palette.dim)] if number else []))
        return listed

    picker = Picker(f"Search {reading.document.name}", [], narrow=rows, height=LISTED_MATCHES)
    if place := await page.ask(picker):
        reading.phrase = picker.typed.strip()
        reading.go_to(place)
        moved(page)


@commands.add(
    "read_next_match", "n", "Go to the next match", "next match", lambda page: reading_of(page).phrase
)
async def next_match(page: CanvasPage, step: int = 1) -> None:
    reading = reading_of(page)
    if (place := await asyncio.to_thread(reading.next_match, step)) is None:
        raise Problem(f"There is no match to go to. {page.key('read_search')} searches.")
    reading.go_to(place)
    moved(page)


commands.add("read_previous_match", "N", "Go to the previous match")(partial(next_match, step=-1))
