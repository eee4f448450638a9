"""Answering the changes that wait for a dossier."""

import asyncio

from ...core.base.errors import Problem
from ...core.memory.dossiers import review
from ...core.memory.dossiers.review import Change
from ..dialogs.prompt import Prompt
from .edits import noted_in_dossier
from .page import MemoryPage


async def begin(page: MemoryPage) -> None:
    if not (page.project and page.project.review):
        raise Problem(f"Nothing waits for review. {page.key('update_dossier')} reads the topic's new turns.")
    await page.go("cards", mode="review")


def _change(page: MemoryPage) -> Change:
    if not isinstance(change := page.cards.card.value, Change):
        raise Problem("Nothing waits for review.")
    return change


async def _answer(page: MemoryPage, ids: list[str] | None, accept: bool, text: str | None = None) -> None:
    app, topic = page.workbench, page.topic
    entry = await asyncio.to_thread(review.answer, app.paths, app.services.store, topic, ids, accept, text)
    await noted_in_dossier(page, topic, entry)
    if page.project and not page.project.review:
        await page.go(page.place.pane, mode="dossier")
    elif not entry.summary:
        page.say("Those that are held back take an answer each.", "warning")


async def one(page: MemoryPage, accept: bool) -> None:
    await _answer(page, [_change(page).id], accept)


async def every(page: MemoryPage, accept: bool) -> None:
    await _answer(page, None, accept)


async def reword(page: MemoryPage) -> None:
    change = _change(page)
    about = "It is accepted as you write it, and updates leave it as it is."
    if text := await page.ask(Prompt(change.section, change.sentence.text, about)):
        await _answer(page, [change.id], True, text)
