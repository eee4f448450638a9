"""This stores each chat on a canvas of its own. Importing the chat again adds what is new to that canvas."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...core.base.files import MEGABYTE
from ...core.base.text import count
from ...core.graph.blobs import keep
from ...core.graph.canvas import Canvas, Change
from ...core.graph.model import Attachment, Node, Version, Wire, now
from ...core.graph.node_text import attachment_tokens, digest
from ...core.graph.staleness import fingerprints
from ...core.store.records import CanvasEntry, NewCanvas
from ...core.store.store import Store
from ...core.store.workspace import Workspace
from .reader import Listed, conversations
from .sources import Progress
from .turns import Conversation, Turn

# A transaction for each chat would spend its time waiting for the disk, and one for all of them
# would lock other writers out.
_BATCH_BYTES = 4 * MEGABYTE
_WORDS = {
    "new": "imported",
    "grown": "with new turns",
    "restored": "restored",
    "unchanged": "already here",
    "deleted": "left deleted",
}
_PREFIX = "chat "
_HOMES = """SELECT key, id, name, updated, deleted FROM state CROSS JOIN canvases ON id = scope
    WHERE key IN (SELECT value FROM json_each(?))"""


class Home(NamedTuple):
    canvas: CanvasEntry
    deleted: bool


class Outcome(NamedTuple):
    canvas: CanvasEntry
    state: Literal["new", "grown", "unchanged", "restored", "deleted"]
    node: str = ""  # the one to look at, if any came


class _Imported(Struct):
    """Turns' digests by the undo step that brought them, oldest first. The first import is step 0."""

    steps: dict[int, dict[str, int]]


def homes(store: Store, keys: Sequence[str]) -> dict[str, Home]:
    """It gives the canvases of those chats that were imported before."""
    return {
        key.removeprefix(_PREFIX): Home(CanvasEntry(*entry), bool(deleted))
        for key, *entry, deleted in store.database.query(
            _HOMES, json.dumps([_PREFIX + each for each in keys])
        )
    }


def import_chats(
    store: Store,
    chosen: Sequence[Listed],
    progress: Progress = lambda done, total: None,
    *,
    view: str = "lanes",
    name: str = "",
    restore: bool = False,
) -> Iterator[Outcome]:
    """Each outcome is on disk when it is given. With `restore`, a deleted canvas comes back."""
    read = size = 0

    def advance(done: int, total: int) -> None:
        nonlocal read, size
        read, size = done, total
        progress(done, total)

    for path in dict.fromkeys(each.path for each in chosen):
        batch: dict[str, Conversation] = {}
        saved = 0
        for conversation in conversations(path, [each for each in chosen if each.path == path], advance):
            if conversation.key in batch or read - saved > _BATCH_BYTES:
                yield from _save(store, list(batch.values()), view, name, restore)
                batch, saved = {}, read
            progress(read, size)  # a chance to stop
            batch[conversation.key] = conversation
        yield from _save(store, list(batch.values()), view, name, restore)


def _save(store: Store, batch: list[Conversation], view: str, name: str, restore: bool) -> list[Outcome]:
    outcomes: dict[str, Outcome] = {}
    with store.database.write():
        # Under the write lock, so that two imports at once make no duplicates either.
        known = homes(store, [each.key for each in batch])
        new = [each for each in batch if each.key not in known]
        entries = store.add(
            [NewCanvas(name or each.title, grow(Canvas(), each, {}), project="") for each in new]
        )
        for each, entry in zip(new, entries, strict=True):
            store.remember(entry.id, _PREFIX + each.key, _Imported({0: digests(each)}))
            store.remember(entry.id, "place", {"cursor": each.leaf, "view": view})
            outcomes[each.key] = Outcome(entry, "new", each.leaf)
        for each in batch:
            if (home := known.get(each.key)) is None:
                continue
            if not home.deleted:
                outcomes[each.key] = _update(store, home.canvas, each, view)
            elif restore:
                outcomes[each.key] = _update(store, store.restore(home.canvas), each, view)._replace(
                    state="restored"
                )
            else:
                outcomes[each.key] = Outcome(home.canvas, "deleted")
    return [outcomes[each.key] for each in batch]


def _update(store: Store, entry: CanvasEntry, conversation: Conversation, view: str) -> Outcome:
    key, exported = _PREFIX + conversation.key, digests(conversation)
    steps = store.recall(entry.id, key, _Imported, _Imported({})).steps
    if steps == {0: exported}:
        return Outcome(entry, "unchanged")
    workspace = Workspace(store, entry)
    # What an undone import brought was not deleted, so it may come again.
    in_force = [turns for step, turns in steps.items() if not step or workspace.in_force(step)]
    seen = {id: digest for turns in in_force for id, digest in turns.items()}
    brought: dict[str, int] = {}

    def edit(canvas: Canvas) -> Change:
        change = grow(canvas, conversation, seen)
        brought.update({id: exported[id] for id in change.nodes})
        return change

    saved = workspace.commit(edit)
    if not saved.label:
        return Outcome(entry, "unchanged")
    store.remember(entry.id, key, _Imported(steps | {saved.operation: brought}))
    unset: dict[str, object] = {"view": view}
    place = store.recall(entry.id, "place", dict[str, object], unset)
    store.remember(entry.id, "place", place | {"cursor": saved.subject})
    return Outcome(entry._replace(updated=now()), "grown", saved.subject)


def summary(outcomes: Sequence[Outcome]) -> str:
    states = Counter[str](each.state for each in outcomes)
    parts = [f"{states[state]:,} {words}" for state, words in _WORDS.items() if states[state]]
    return f"{count(len(outcomes), 'conversation')}: {', '.join(parts)}."


def digests(conversation: Conversation) -> dict[str, int]:
    return {turn.id: digest(turn.asked.text, turn.answer) for turn in conversation.turns}


def grow(canvas: Canvas, conversation: Conversation, seen: Mapping[str, int]) -> Change:
    """`seen` has the digests of the turns that were imported before. One that is gone was deleted."""
    change = Change("")
    nearest = {"": ""}  # for each turn, itself or else its closest forebear that is on the canvas
    added: list[str] = []
    for turn in conversation.turns:
        parent, node = nearest[turn.parent], canvas.nodes.get(turn.id)
        nearest[turn.id] = turn.id if node or turn.id not in seen else parent
        if node:
            _complete(change, node, turn, seen.get(turn.id))
        elif turn.id not in seen:
            order = canvas.next_order + len(added)
            added.append(turn.id)
            change.put(_node(turn, order, change.blobs))
            if parent:
                change.put(Wire(f"{turn.id}-in", parent, turn.id, order))
    today = fingerprints(canvas.apply(change), added) if added else {}
    for id in added:
        if node := change.nodes[id]:
            change.nodes[id] = node.with_version(0, fingerprint=today[id])
    change.label = f"import {count(len(change.nodes), 'turn')}"
    change.subject = conversation.leaf if conversation.leaf in change.nodes else next(iter(change.nodes), "")
    return change


def _complete(change: Change, node: Node, turn: Turn, imported: int | None) -> None:
    """An answer that has grown is filled in, unless it was edited here.

    An older export never shortens one.
    """
    answer = turn.answer
    for index, version in enumerate(node.versions):
        untouched = version.origin == "import" and digest(version.question, version.answer) == imported
        if untouched and answer != version.answer and answer.startswith(version.answer):
            change.put(node.with_version(index, answer=answer, reasoning=turn.reasoning, model=_model(turn)))
            return


def _model(turn: Turn) -> str:
    return next((each.model for each in reversed(turn.replies) if each.model), "")


def _node(turn: Turn, order: int, blobs: dict[str, str]) -> Node:
    attachments = []
    for number, (name, text) in enumerate(turn.asked.files, 1):
        mime = "application/pdf" if name.lower().endswith(".pdf") else "text/plain"
        attachment = Attachment(f"{turn.id}-{number}", name, mime, keep(blobs, text) if text else "")
        attachments.append(replace(attachment, tokens=attachment_tokens(attachment, text)))
    version = Version(turn.asked.text, turn.answer, turn.reasoning, origin="import", model=_model(turn))
    return Node(turn.id, (version,), order=order, created=turn.created, attachments=tuple(attachments))
