"""The Memory page's keys. This is imported at start-up, so what they do is imported on use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..keymap import Commands
from ..lazily import loaded

if TYPE_CHECKING:
    from .page import MemoryPage

commands = Commands("Memory", "memory")


def _add(
    id: str,
    keys: str,
    title: str,
    does: str,
    hint: str = "",
    when: Callable[[MemoryPage], object] = bool,
    scope: str = "",
) -> None:
    """`does` is a module and a function in it, then any argument."""
    name, *arguments = does.split()
    module, function = name.split(".")

    async def run(page: MemoryPage) -> None:
        await page.ready()
        await getattr(await loaded(f"memory.{module}"), function)(page, *arguments)

    commands.add(id, keys, title, hint, when, scope)(run)


def _at(*kinds: str) -> Callable[[MemoryPage], bool]:
    return lambda page: page.place.spot.kind in kinds


def _on(*kinds: str) -> Callable[[MemoryPage], bool]:
    """By the name of the value's type, which is not imported yet."""
    return lambda page: type(page.chosen).__name__ in kinds


def _listed(page: MemoryPage) -> bool:
    return page.place.pane == "contents" and page.place.spot.kind == "topic"


def _reading(page: MemoryPage) -> bool:
    return page.place.mode == "dossier" and not page.place.job


def _unbuilt(page: MemoryPage) -> object:
    return _reading(page) and page.project and not (page.project.built or page.project.review)


def _behind(page: MemoryPage) -> object:
    return _reading(page) and page.project and page.project.built and page.project.new + page.project.facts


def _waiting(page: MemoryPage) -> object:
    return page.place.mode != "review" and page.project and page.project.review


def _editable(page: MemoryPage) -> bool:
    return _listed(page) or _on("Line", "Written")(page)


def _removable(page: MemoryPage) -> bool:
    return _on("Line", "Written", "Labelled", "Fact", "Proposal")(page)


_add("stop_memory_work", "S ctrl+c", "Stop the model's work", "working.stop", "stop", scope="working")

_add("accept_change", "y", "Accept the change", "reviewing.one accept", "accept", scope="changes")
_add("reject_change", "n", "Reject the change, for good", "reviewing.one reject", "reject", scope="changes")
_add("edit_change", "e", "Accept the change in your own words", "reviewing.reword", "edit", scope="changes")
_add("accept_changes", "Y", "Accept every change", "reviewing.every accept", "accept all", scope="changes")
_add("reject_changes", "N", "Reject every change", "reviewing.every reject", "reject all", scope="changes")

_add("review_dossier", "r", "Review the changes that wait", "reviewing.begin", "review", _waiting, "topic")
_add("build_dossier", "B", "Build the dossier", "working.write build", "build", _unbuilt, "topic")
_add("update_dossier", "U", "Update the dossier", "working.write update", "update", _behind, "topic")
_add("rebuild_dossier", "R", "Rebuild the dossier from the start", "working.write rebuild", scope="topic")
_add("topic_turns", "t", "List the topic's turns, or its dossier", "moving.turns", "turns", _reading, "topic")
_add("edit_topic", "m", "Change the topic's name and sentence", "topics.edit", scope="topic")

_add(
    "memory_open",
    "enter space",
    "Open it, or the turn that it rests on",
    "moving.enter",
    "open",
    lambda page: True,
)
_add("file_under", "f", "File the fact or the turn under a topic", "topics.file", "file", _on("Fact", "Hit"))
_add(
    "cite_turn",
    "c",
    "Cite the turn onto the last canvas",
    "finding.cite_turn",
    "cite",
    _on("Hit", "Labelled"),
)
_add(
    "memory_add",
    "a",
    "Add a line, a sentence or a topic",
    "editing.add",
    "add",
    _at("profile", "topic", "no topic"),
)
_add("memory_edit", "e", "Edit the line, the sentence or the topic", "editing.edit", "edit", _editable)
_add(
    "memory_remove",
    "d delete",
    "Remove the line, sentence, topic, label or fact",
    "editing.remove",
    "remove",
    _removable,
)
_add("memory_edit_all", "w", "Edit the whole document or section", "editing.whole")
_add("memory_edit_outside", "E", "Edit the document or section in $EDITOR", "editing.whole outside")
_add(
    "search_memory",
    "/",
    "Search dossiers, conversations and memory files",
    "finding.search",
    "search",
    lambda page: True,
)
_add("add_topic", "T", "Add a topic", "topics.add")
_add(
    "propose_topics",
    "P",
    "Propose topics from your past questions",
    "working.propose",
    "propose",
    _at("no topic"),
)
_add("label_turns", "L", "Label turns with the decision model", "working.label", "label", _listed)
_add(
    "import_memories", "I", "Import a pasted list of memories", "editing.paste_list", "import", _at("profile")
)
_add("memory_changelog", "H", "Show the changelog", "changes.changelog", "changelog", _at("profile", "topic"))
_add("memory_undo", "u", "Undo the last change to memory", "changes.undo")
_add("memory_sources", "S", "Choose the folders that are read", "moving.sources")
_add("next_memory_pane", "tab l right", "Go to the next pane: contents, document, source", "moving.pane next")
_add("previous_memory_pane", "shift+tab h left", "Go to the previous pane", "moving.pane previous")
_add("memory_back", "escape", "Step out", "moving.back", "back", lambda page: page.place.pane != "contents")
