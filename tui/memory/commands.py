"""These are the Memory page's commands.

They are imported at start-up, so they import the rest on first use.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ..keys.keymap import Commands

if TYPE_CHECKING:
    from .page import MemoryPage

commands = Commands("Memory", "memory")


def _when_ready(run: Callable[[MemoryPage], Awaitable[None]]) -> Callable[[MemoryPage], Awaitable[None]]:
    """A command reads the cursor, so it waits until the page has loaded and caught up."""

    async def ready_and_run(page: MemoryPage) -> None:
        await page.ready()
        await run(page)

    return ready_and_run


def _at(*kinds: str) -> Callable[[MemoryPage], bool]:
    return lambda page: page.place.spot.kind in kinds


def _listed(page: MemoryPage) -> bool:
    return page.place.pane == "contents" and page.place.spot.kind == "topic"


def _own_topic(page: MemoryPage) -> bool:
    return _listed(page) and not page.topic.whole


def _reading(page: MemoryPage) -> bool:
    return page.place.mode == "dossier" and not page.jobs.busy


def _unbuilt(page: MemoryPage) -> object:
    return _reading(page) and page.project and not (page.project.built or page.project.review)


def _behind(page: MemoryPage) -> object:
    return _reading(page) and page.project and page.project.built and page.project.new + page.project.facts


def _waiting(page: MemoryPage) -> object:
    return page.place.mode != "review" and page.project and page.project.review


@commands.add("stop_memory_work", "S ctrl+c", "Stop the model's work", "stop", scope="working")
async def stop_memory_work(page: MemoryPage) -> None:
    page.jobs.stop()


@commands.add("accept_change", "y", "Accept the change", "accept", scope="changes")
@_when_ready
async def accept_change(page: MemoryPage) -> None:
    from .edits import one

    await one(page, accept=True)


@commands.add("reject_change", "n", "Reject the change, for good", "reject", scope="changes")
@_when_ready
async def reject_change(page: MemoryPage) -> None:
    from .edits import one

    await one(page, accept=False)


@commands.add("edit_change", "e", "Accept the change in your own words", "edit", scope="changes")
@_when_ready
async def edit_change(page: MemoryPage) -> None:
    from .edits import reword

    await reword(page)


@commands.add("accept_changes", "Y", "Accept every change", "accept all", scope="changes")
@_when_ready
async def accept_changes(page: MemoryPage) -> None:
    from .edits import every

    await every(page, accept=True)


@commands.add("reject_changes", "N", "Reject every change", "reject all", scope="changes")
@_when_ready
async def reject_changes(page: MemoryPage) -> None:
    from .edits import every

    await every(page, accept=False)


@commands.add("review_dossier", "r", "Review the changes that wait", "review", _waiting, scope="topic")
@_when_ready
async def review_dossier(page: MemoryPage) -> None:
    from .edits import begin

    await begin(page)


@commands.add("build_dossier", "B", "Build the dossier", "build", _unbuilt, scope="topic")
@_when_ready
async def build_dossier(page: MemoryPage) -> None:
    from .jobs import write

    await write(page, "build")


@commands.add("update_dossier", "U", "Update the dossier", "update", _behind, scope="topic")
@_when_ready
async def update_dossier(page: MemoryPage) -> None:
    from .jobs import write

    await write(page, "update")


@commands.add("rebuild_dossier", "R", "Rebuild the dossier from the start", scope="topic")
@_when_ready
async def rebuild_dossier(page: MemoryPage) -> None:
    from .jobs import write

    await write(page, "rebuild")


@commands.add("topic_turns", "t", "List the topic's turns, or its dossier", "turns", _reading, scope="topic")
@_when_ready
async def topic_turns(page: MemoryPage) -> None:
    from .movement import turns

    await turns(page)


@commands.add("edit_topic", "m", "Change the topic's name and sentence", scope="topic")
@_when_ready
async def edit_topic(page: MemoryPage) -> None:
    from .topics import edit

    await edit(page)


@commands.add(
    "memory_open", "enter space", "Open it, or the turn that it rests on", "open", lambda page: True
)
@_when_ready
async def memory_open(page: MemoryPage) -> None:
    from .movement import enter

    await enter(page)


@commands.add(
    "file_under", "f", "File the fact or the turn under a topic", "file", lambda page: page.can_file
)
@_when_ready
async def file_under(page: MemoryPage) -> None:
    from .topics import file

    await file(page)


@commands.add("cite_turn", "c", "Cite the turn onto the last canvas", "cite", lambda page: page.can_cite)
@_when_ready
async def cite_turn(page: MemoryPage) -> None:
    from .searches import cite_chosen

    await cite_chosen(page)


@commands.add(
    "memory_add", "a", "Add a line, a sentence or a topic", "add", _at("profile", "topic", "no topic")
)
@_when_ready
async def memory_add(page: MemoryPage) -> None:
    from .edits import add

    await add(page)


@commands.add(
    "memory_edit",
    "e",
    "Edit the line, the sentence or the topic",
    "edit",
    lambda page: _listed(page) or page.can_edit,
)
@_when_ready
async def memory_edit(page: MemoryPage) -> None:
    from .edits import edit

    await edit(page)


@commands.add(
    "memory_remove",
    "d delete",
    "Remove the line, sentence, topic, label or fact",
    "remove",
    lambda page: page.can_remove,
)
@_when_ready
async def memory_remove(page: MemoryPage) -> None:
    from .edits import remove

    await remove(page)


@commands.add("memory_edit_all", "w", "Edit the whole document or section")
@_when_ready
async def memory_edit_all(page: MemoryPage) -> None:
    from .edits import whole

    await whole(page)


@commands.add("memory_edit_outside", "E", "Edit the document or section in $EDITOR")
@_when_ready
async def memory_edit_outside(page: MemoryPage) -> None:
    from .edits import whole

    await whole(page, outside=True)


@commands.add(
    "search_memory", "/", "Search dossiers, conversations and memory files", "search", lambda page: True
)
@_when_ready
async def search_memory(page: MemoryPage) -> None:
    from .searches import search

    await search(page)


@commands.add("add_topic", "T", "Add a topic")
@_when_ready
async def add_topic(page: MemoryPage) -> None:
    from .topics import add

    await add(page)


@commands.add(
    "propose_topics",
    "P",
    "Have a model propose topics; in the profile, which lines hold",
    "propose",
    _at("no topic"),
)
@_when_ready
async def propose_topics(page: MemoryPage) -> None:
    from .jobs import propose, settle

    await (settle if page.place.spot.kind == "profile" else propose)(page)


@commands.add("label_turns", "L", "Have a model label the turns", "label", _own_topic)
@_when_ready
async def label_turns(page: MemoryPage) -> None:
    from .jobs import label

    await label(page)


@commands.add("import_memories", "I", "Import a pasted list of memories", "import", _at("profile"))
@_when_ready
async def import_memories(page: MemoryPage) -> None:
    from .edits import paste_list

    await paste_list(page)


@commands.add("memory_changelog", "H", "Show the changelog", "changelog", _at("profile", "topic"))
@_when_ready
async def memory_changelog(page: MemoryPage) -> None:
    from .edits import changelog

    await changelog(page)


@commands.add("memory_undo", "u", "Undo the last change to memory")
@_when_ready
async def memory_undo(page: MemoryPage) -> None:
    from .edits import undo

    await undo(page)


@commands.add("memory_sources", "S", "Choose the folders that are read")
@_when_ready
async def memory_sources(page: MemoryPage) -> None:
    from .movement import sources

    await sources(page)


@commands.add("next_memory_pane", "tab l right", "Go to the next pane: contents, document, source")
@_when_ready
async def next_memory_pane(page: MemoryPage) -> None:
    from .movement import pane

    await pane(page, 1)


@commands.add("previous_memory_pane", "shift+tab h left", "Go to the previous pane")
@_when_ready
async def previous_memory_pane(page: MemoryPage) -> None:
    from .movement import pane

    await pane(page, -1)


@commands.add("memory_back", "escape", "Step out", "back", lambda page: page.place.pane != "contents")
@_when_ready
async def memory_back(page: MemoryPage) -> None:
    from .movement import back

    await back(page)
