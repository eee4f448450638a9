"""This finds related conversations by a node's own terms, which the user or a model can change."""

import asyncio
from functools import partial

from ...core.base.text import one_line
from ...core.memory.recall import excerpts, related
from ...core.memory.recall.excerpts import Excerpt
from ...core.memory.recall.related import cite
from ...core.memory.topics.topics import load_topics, topics_named
from ...core.models.messages import size
from ...services import recall
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..dialogs.prompt import Prompt
from ..flows.sessions import hit_of, open_ref
from ..flows.waits import waited_for
from ..widgets.blocks import plain
from ..widgets.cells import checkbox
from ..widgets.rows import Row
from .page import CanvasPage

_TERMS = 9


async def show_related(page: CanvasPage) -> None:
    app, state = page.workbench, page.state
    question = state.draft.question if state.composing else state.node.question
    terms = dict.fromkeys(excerpts.terms_of(question)[:_TERMS], True)
    refreshing = page.draft_recall.refresh_index()
    if page.draft_recall.indexing and await waited_for(page, "Indexing", asyncio.wait([refreshing])) is None:
        return
    topics = topics_named(question, await asyncio.to_thread(load_topics, app.paths))
    about = f"Topics: {', '.join(topic.name for topic in topics)}" if topics else ""

    def search() -> list[Excerpt]:
        chosen = [term for term, on in terms.items() if on]
        return recall.related_turns(
            app.services, state.workspace, question, chosen, page.draft_recall.everywhere
        )

    place = 0
    while app.page is page:
        menu = Menu(
            "Related conversations",
            _rows(page, question, terms, await asyncio.to_thread(search)),
            about,
            place,
        )
        if (chosen := await page.ask(menu)) is None:
            return
        place = menu.list.index
        if isinstance(chosen, Excerpt):
            if await _open_or_cite(page, chosen):
                return
        elif chosen == "add":
            terms |= dict.fromkeys((await page.ask(Prompt("Add search words")) or "").split(), True)
        elif chosen == "expand":
            asking = recall.more_terms(app.services, state.workspace, question)
            terms |= dict.fromkeys(await waited_for(page, "Asking", asking) or (), True)
        else:
            await _switch_terms(page, terms)


def _rows(
    page: CanvasPage, question: str, terms: dict[str, bool], found: list[Excerpt]
) -> list[Row[Excerpt | str]]:
    palette = page.palette
    chips = [
        (f"[{term}] ", palette.accent) if on else (f" {term}  ", palette.dim) for term, on in terms.items()
    ]
    price = [(f"sends ≈{size(related.expansion_request(question)):,} tokens", palette.warning)]
    rows: list[Row[Excerpt | str]] = [
        Row(chips or [("No terms", palette.dim)], "terms", key="t"),
        Row([("Add words…", palette.text)], "add", key="+"),
        Row([("Let the model add words", palette.text)], "expand", price, "m"),
    ]
    conversations: dict[tuple[str, str], list[Excerpt]] = {}
    for each in found:
        conversations.setdefault((each.ref.runner, each.ref.session), []).append(each)
    for group in conversations.values():
        rows.append(Row([(group[0].title, palette.heading)], right=[(group[0].ref.chip, palette.dim)]))
        rows += [Row([(one_line(each.text, 200), palette.text)], each) for each in group]
    if not found:
        rows.append(Row([("Nothing in your history holds these words.", palette.dim)]))
    return rows


async def _switch_terms(page: CanvasPage, terms: dict[str, bool]) -> None:
    place, palette = 0, page.palette
    while terms:
        rows = [Row([checkbox(on, palette), (term, palette.text)], term) for term, on in terms.items()]
        menu = Menu("Search by", rows, index=place)
        menu.enter = "switch"
        if (term := await page.ask(menu)) is None:
            return
        terms[term], place = not terms[term], menu.list.index


async def _open_or_cite(page: CanvasPage, excerpt: Excerpt) -> bool:
    state = page.state
    offers = [("o", "open its turn"), ("c", "cite it here")]
    key = await page.ask(Pager(excerpt.title, plain(excerpt.text, page.palette.text), offers))
    if key == "o":
        await open_ref(page, excerpt.ref)
    elif key == "c":
        hit = await hit_of(page, excerpt.ref)
        saved = await page.commit(partial(cite, hit=hit, to=None if state.composing else state.cursor))
        if state.composing:
            state.wire_into_draft(saved.subject)
            await page.sync()
    return key is not None
