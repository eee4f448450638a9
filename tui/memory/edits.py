"""This edits the profile and the dossiers by hand, accepts or rejects proposed changes, and shows or undoes
past ones.
"""

import asyncio
from collections.abc import Iterable
from functools import partial

from ...core.base.errors import Problem
from ...core.memory.dossiers import review
from ...core.memory.dossiers.dossiers import SECTIONS, Sentence
from ...core.memory.dossiers.review import Change, rewrite_section
from ...core.memory.dossiers.view import view
from ...core.memory.pasted_lists import import_list
from ...core.memory.profile import profile
from ...core.memory.topics import inbox
from ...core.memory.topics.labels import Labelled
from ...core.memory.topics.topics import Topic
from ...core.text.masking import mask
from ..dialogs.pager import Pager
from ..dialogs.prompt import LinesPrompt, Prompt, edit_kept
from ..widgets.blocks import BLANK, Block, paragraph, ruled
from ..widgets.cells import moment
from . import topics
from .page import MemoryPage
from .sheets import Line, Written


def _name(page: MemoryPage) -> profile.Name:
    return "identity" if page.place.spot.id == "identity" else "preferences"


async def _noted(page: MemoryPage, entry: profile.Entry | None, otherwise: str = "Nothing changed.") -> None:
    if entry:
        await page.wrote(entry.message, partial(profile.undo, page.workbench.paths, entry.id))
    else:
        page.say(otherwise)


async def noted_in_dossier(page: MemoryPage, topic: Topic, entry: review.Entry) -> None:
    if entry.summary:
        await page.wrote(entry.summary, partial(review.undo, page.workbench.paths, topic, entry.id))
    else:
        page.say("Nothing changed.")


async def _set_sentence(page: MemoryPage, section: str, old: Sentence | None, text: str) -> None:
    topic = page.topic
    entry = await asyncio.to_thread(review.edit_sentence, page.workbench.paths, topic, section, old, text)
    await noted_in_dossier(page, topic, entry)


async def _set_line(page: MemoryPage, old: str, new: list[str]) -> None:
    await _noted(page, await asyncio.to_thread(profile.change, page.workbench.paths, _name(page), [old], new))


async def add(page: MemoryPage) -> None:
    chosen = page.chosen
    if page.place.spot.kind == "profile":
        about = "It goes with every question."
        if text := await page.ask(LinesPrompt(f"Add to {_name(page).title()}", about=about, check=_check)):
            entry = await asyncio.to_thread(profile.add, page.workbench.paths, _name(page), _lines(text))
            await _noted(page, entry, "The profile says that already.")
    elif isinstance(chosen, Written):
        if text := await page.ask(Prompt(f"Add to “{chosen.section}”", about="Updates leave it as it is.")):
            await _set_sentence(page, chosen.section, None, text)
    else:
        await topics.add(page)


def _check(text: str) -> None:
    for line in _lines(text):
        profile.fit(line)


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


async def accept(page: MemoryPage, proposal: profile.Proposal) -> None:
    entry = await asyncio.to_thread(profile.accept, page.workbench.paths, proposal)
    await _noted(page, entry, "The profile says that already.")
    await page.reload()


async def edit(page: MemoryPage) -> None:
    chosen = page.chosen
    if isinstance(chosen, Line):
        if (
            text := await page.ask(LinesPrompt("Edit the line", mask(chosen.text), check=_check))
        ) is not None:
            await _set_line(page, chosen.text, _lines(text))
    elif isinstance(chosen, Written) and chosen.sentence:
        prompt = Prompt("Edit the sentence", chosen.sentence.text, "Updates then leave it as it is.")
        if (text := await page.ask(prompt)) is not None:
            await _set_sentence(page, chosen.section, chosen.sentence, text)
    elif isinstance(chosen, Written):
        await add(page)
    elif page.place.spot.kind == "topic":
        await topics.edit(page)
    else:
        await whole(page)


async def remove(page: MemoryPage) -> None:
    chosen = page.chosen
    if isinstance(chosen, Line):
        await _set_line(page, chosen.text, [])
    elif isinstance(chosen, profile.Proposal):
        paths = page.workbench.paths
        await asyncio.to_thread(profile.reject, paths, chosen)
        await page.wrote(
            "Rejected the proposal",
            partial(profile.propose, paths, chosen.name, chosen.text, chosen.by, chosen.replaces),
        )
    elif isinstance(chosen, Written) and chosen.sentence:
        await _set_sentence(page, chosen.section, chosen.sentence, "")
    elif isinstance(chosen, Labelled):
        await topics.relabel(page, page.topic, chosen.ref, False)
    elif isinstance(chosen, inbox.Fact):
        filed = await asyncio.to_thread(inbox.discard, page.workbench.paths, chosen.id)
        await page.wrote(filed.message, filed.undo)
    elif page.project and page.place.pane == "contents":
        await topics.remove(page)
    else:
        raise Problem("There is nothing here to remove. Go to a line, a sentence, a topic or a fact.")


async def whole(page: MemoryPage, outside: bool = False) -> None:
    await page.save()
    paths, unsaved, chosen = page.workbench.paths, page.place.unsaved(page.services), page.chosen

    async def edited(title: str, lines: list[str]) -> list[str] | None:
        text = "".join(f"- {line}\n" for line in lines)
        saved = await edit_kept(page, unsaved, title, title, text, outside)
        return None if saved is None else profile.lines_in(saved)

    if page.place.spot.kind == "profile":
        title = _name(page).title()
        lines = await asyncio.to_thread(profile.read, paths, _name(page))
        if (after := await edited(title, lines)) is None:
            return
        await _noted(page, await asyncio.to_thread(profile.change, paths, _name(page), lines, after))
    else:
        topic, section = page.topic, chosen.section if isinstance(chosen, Written) else SECTIONS[0]
        shown = await asyncio.to_thread(view, paths, page.services.store, topic)
        before, title = shown.sections.get(section, []), f"{topic.name}: {section}"
        if (after := await edited(title, [each.text for each in before])) is None:
            return
        await noted_in_dossier(
            page, topic, await asyncio.to_thread(rewrite_section, paths, topic, section, before, after)
        )
    unsaved.pop(title, None)


async def paste_list(page: MemoryPage) -> None:
    await page.save()
    app, unsaved = page.workbench, page.place.unsaved(page.services)
    if text := await edit_kept(page, unsaved, "Paste a list of memories, one to a line", "import", ""):
        imported = await asyncio.to_thread(import_list, app.paths, app.services.store, text)
        unsaved.pop("import", None)
        await page.wrote(imported.message, imported.undo)


async def changelog(page: MemoryPage) -> None:
    paths, palette, blocks = page.workbench.paths, page.palette, list[Block]()

    def note(what: str, time: str, undone: bool, removed: Iterable[str], added: Iterable[str]) -> None:
        title = f"{what} (undone)" if undone else what
        blocks.append(ruled((title, palette.heading), (moment(time), palette.muted)))
        for sign, texts, style in (("− ", removed, palette.error), ("+ ", added, palette.good)):
            shown = palette.dim if undone else style
            blocks.extend(Block(((text, shown),), margin=(sign, shown), hanging=True) for text in texts)
        blocks.append(BLANK)

    if project := page.project:
        for entry in await asyncio.to_thread(review.changelog, paths, project.topic):
            removed = [each.old.text for each in entry.applied if each.old]
            added = [each.new.text for each in entry.applied if each.new]
            note(entry.summary, entry.time, entry.undone, removed, added)
            refused = [each.text for each in entry.rejected if not entry.applied]
            blocks[-1:-1] = [paragraph((f"× {text}", palette.muted)) for text in refused]
    else:
        for each in await asyncio.to_thread(profile.changelog, paths):
            how = {"you": "by you", "import": "imported"}.get(each.by, "learned from a turn")
            note(f"{each.name.title()}, {how}", each.time, each.undone, each.removed, each.added)
    title = f"Changelog · {project.topic.name if project else 'You'}"
    await page.ask(Pager(title, blocks or [paragraph(("Nothing has changed yet.", palette.muted))]))


async def undo(page: MemoryPage) -> None:
    """Undo the last step taken on this page.

    With none left, use the changelog of the document in view, which outlasts a restart.
    """
    paths, place, project = page.workbench.paths, page.place, page.project
    if place.steps:
        message, step = place.steps.pop()
        await asyncio.to_thread(step)
    elif project:
        message = (await asyncio.to_thread(review.undo, paths, project.topic)).summary
    elif place.spot.kind == "profile":
        message = (await asyncio.to_thread(profile.undo, paths)).message
    else:
        raise Problem("There is nothing to undo here.")
    await page.reload()
    page.say(f"Undid: {message}")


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
