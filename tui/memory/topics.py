"""This adds, changes and removes topics, and files things under them."""

import asyncio
from functools import partial

from ...core.base.errors import Problem
from ...core.history.hits import Hit
from ...core.memory.overview import topic_turns
from ...core.memory.refs import TurnRef
from ...core.memory.topics import inbox, topics
from ...core.memory.topics.labels import correct_label
from ...core.memory.topics.topics import Topic
from ...services.topics import projects_for
from ..dialogs.picker import Picker
from ..dialogs.prompt import Prompt
from ..widgets.rows import Row
from .contents import Spot
from .page import MemoryPage


async def _describe(page: MemoryPage, old: Topic | None) -> tuple[str, str] | None:
    taken = {
        each.topic.name.casefold()
        for each in page.contents.projects
        if each.topic != old and not each.topic.whole
    }

    def check(name: str) -> None:
        if not name or len(name) > topics.LONGEST_NAME:
            raise Problem(f"A name has 1 to {topics.LONGEST_NAME} characters. Type one.")
        if name.casefold() in taken:
            raise Problem("Another topic has that name. Choose a different one.")

    naming = Prompt("The topic's name", old.name if old else "", "Such as: Billing service", check=check)
    if (name := await page.ask(naming)) is None:
        return None
    hint = "One sentence. Turns are matched by its words and by the name's."
    about = await page.ask(Prompt(f"What belongs in {name}?", old.about if old else "", hint))
    return None if about is None else (name, about)


async def add(page: MemoryPage) -> None:
    paths = page.workbench.paths
    if described := await _describe(page, None):
        # It belongs to the project that the cursor is on, or else to the working folder's.
        under = page.project.topic.projects if page.project and page.project.topic.whole else ()
        projects = await asyncio.to_thread(projects_for, page.services) if not under else list(under)
        topic = await asyncio.to_thread(topics.add_topic, paths, *described, projects)
        await page.wrote(f"Added {topic.name}", partial(topics.remove_topic, paths, topic.id))
        await page.go(page.place.pane, Spot("topic", topic.id))


async def edit(page: MemoryPage) -> None:
    paths, old = page.workbench.paths, page.topic
    if (described := await _describe(page, old)) and described != (old.name, old.about):
        topic = await asyncio.to_thread(topics.edit_topic, paths, old.id, *described)
        await page.wrote(
            f"Changed {topic.name}", partial(topics.edit_topic, paths, old.id, old.name, old.about)
        )


async def remove(page: MemoryPage) -> None:
    paths = page.workbench.paths
    old = await asyncio.to_thread(topics.remove_topic, paths, page.topic.id)
    await page.wrote(f"Removed {old.name}; its dossier's file is kept", partial(topics.put_topic, paths, old))


async def file(page: MemoryPage) -> None:
    app, chosen = page.workbench, page.chosen
    if not isinstance(chosen, inbox.Fact | Hit):
        raise Problem("Go to a fact in the inbox, or to a hit of a search, to file it.")
    if not page.contents.projects:
        raise Problem(f"There is no topic yet. {page.key('add_topic')} adds one.")
    rows = [Row([(each.topic.name, page.palette.text)], each.topic) for each in page.contents.projects]
    if (topic := await page.ask(Picker("File it under", rows))) is None:
        return
    if isinstance(chosen, Hit):
        await relabel(page, topic, TurnRef.of_hit(chosen), True)
    else:
        filed = await asyncio.to_thread(inbox.file_to, app.paths, app.services.store, chosen.id, topic.id)
        await page.wrote(filed.message, filed.undo)


async def relabel(page: MemoryPage, topic: Topic, ref: TurnRef, belongs: bool) -> None:
    app = page.workbench
    label = partial(correct_label, app.paths, topic.id, ref)
    turns = await asyncio.to_thread(topic_turns, app.paths, app.services.store, topic)
    before = any(each.ref.identity == ref.identity for each in turns)
    await asyncio.to_thread(label, belongs)
    await page.wrote(
        f"Turn {ref.turn} {'is now' if belongs else 'is no longer'} in {topic.name}", partial(label, before)
    )
