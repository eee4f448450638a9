"""This stores each chat on a canvas of its own. Importing the chat again adds what is new to that canvas."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...core.base.files import MEGABYTE
from ...core.base.text import count
from ...core.graph.blobs import digest_of, keep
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
    "completed": "completed",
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
    state: Literal["new", "grown", "completed", "unchanged", "restored", "deleted"]
    node: str = ""  # the one to look at, if any came
    marks: int = 0  # of what could not be read, in the turns that came or were completed


class _Imported(Struct):
    """The digests of turns and their files, by the undo step that brought them. The first import is 0."""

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
            outcomes[each.key] = Outcome(entry, "new", each.leaf, sum(turn.marks for turn in each.turns))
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
    touched: list[Turn] = []

    def edit(canvas: Canvas) -> Change:
        change = grow(canvas, conversation, seen)
        for turn in conversation.turns:
            node, before = change.nodes.get(turn.id), canvas.nodes.get(turn.id)
            if node and (not before or _content(node) != _content(before)):
                touched.append(turn)
                brought.update(_digests(turn))
        return change

    saved = workspace.commit(edit)
    if not saved.label:
        return Outcome(entry, "unchanged")
    store.remember(entry.id, key, _Imported(steps | {saved.operation: brought}))
    unset: dict[str, object] = {"view": view}
    place = store.recall(entry.id, "place", dict[str, object], unset)
    store.remember(entry.id, "place", place | {"cursor": saved.subject})
    state: Literal["grown", "completed"] = (
        "completed" if all(each.id in seen for each in touched) else "grown"
    )
    return Outcome(entry._replace(updated=now()), state, saved.subject, sum(each.marks for each in touched))


def _content(node: Node) -> object:
    return [(each.question, each.answer) for each in node.versions], node.attachments


def summary(outcomes: Sequence[Outcome]) -> str:
    states = Counter[str](each.state for each in outcomes)
    parts = [f"{states[state]:,} {words}" for state, words in _WORDS.items() if states[state]]
    told = f"{count(len(outcomes), 'conversation')}: {', '.join(parts)}."
    if marks := sum(each.marks for each in outcomes):
        told += (
            f" {count(marks, 'part')} could not be read, and {'are' if marks > 1 else 'is'} marked in place."
        )
    return told


def digests(conversation: Conversation) -> dict[str, int]:
    return {id: value for turn in conversation.turns for id, value in _digests(turn).items()}


def _digests(turn: Turn) -> dict[str, int]:
    files = {id: digest(digest_of(text)) for id, (_, text) in (turn.files | turn.documents).items()}
    return {turn.id: digest(turn.asked.text, turn.answer)} | files


def grow(canvas: Canvas, conversation: Conversation, seen: Mapping[str, int]) -> Change:
    """`seen` has the digests of the turns that were imported before. One that is gone was deleted."""
    change = Change("")
    nearest = {"": ""}  # for each turn, itself or else its closest forebear that is on the canvas
    added: list[str] = []
    for turn in conversation.turns:
        parent, node = nearest[turn.parent], canvas.nodes.get(turn.id)
        nearest[turn.id] = turn.id if node or turn.id not in seen else parent
        if node:
            _complete(change, node, turn, seen)
        elif turn.id not in seen:
            order = canvas.next_order + len(added)
            added.append(turn.id)
            change.put(_node(turn, order, change.blobs))
            if parent:
                change.put(Wire(f"{turn.id}-in", parent, turn.id, order))
    change.label = f"import {count(len(change.nodes), 'turn')}"
    change.subject = conversation.leaf if conversation.leaf in change.nodes else next(iter(change.nodes), "")
    # The chat's own answers were written with all that is only now filled in, so they do not go stale.
    kept = [turn.id for turn in conversation.turns if turn.id in canvas.nodes]
    kept = kept if len(change.nodes) > len(added) else []
    before = fingerprints(canvas, kept) if kept else {}
    after = canvas.apply(change)
    today = fingerprints(after, added + kept) if change.nodes else {}
    for id in added + kept:
        node = change.nodes.get(id) or after.nodes[id]
        for index, version in enumerate(node.versions):
            fresh = id not in canvas.nodes or (version.fingerprint == before[id] and not version.receipt)
            if fresh and version.fingerprint != today[id]:
                change.put(node := node.with_version(index, fingerprint=today[id]))
    return change


def _complete(change: Change, stored: Node, turn: Turn, seen: Mapping[str, int]) -> None:
    """It fills in what a turn lacks, and leaves what was edited or removed here.

    An older export never shortens an answer.
    """
    node, question, answer = stored, turn.asked.text, turn.answer
    for index, version in enumerate(node.versions):
        untouched = version.origin == "import" and digest(version.question, version.answer) == seen.get(
            turn.id
        )
        longer = answer.startswith(version.answer) or turn.bare_answer.startswith(version.answer)
        if untouched and longer and (question, answer) != (version.question, version.answer):
            node = node.with_version(
                index, question=question, answer=answer, reasoning=turn.reasoning, model=_model(turn)
            )
            break
    attachments = {each.id: each for each in node.attachments}
    for id, (name, text) in turn.files.items():
        if id in attachments and text and not attachments[id].text:
            attachments[id] = _attachment(id, name, text, change.blobs)
    for id, (name, text) in turn.documents.items():
        has_grown = id in attachments and node is not stored and digest(attachments[id].text) == seen.get(id)
        if has_grown or not (id in seen or id in attachments):
            attachments[id] = _attachment(id, name, text, change.blobs, "text/plain")
    if node is not stored or tuple(attachments.values()) != stored.attachments:
        change.put(replace(node, attachments=tuple(attachments.values())))


def _model(turn: Turn) -> str:
    return next((each.model for each in reversed(turn.replies) if each.model), "")


def _node(turn: Turn, order: int, blobs: dict[str, str]) -> Node:
    attachments = (
        *(_attachment(id, *each, blobs) for id, each in turn.files.items()),
        *(_attachment(id, *each, blobs, "text/plain") for id, each in turn.documents.items()),
    )
    version = Version(turn.asked.text, turn.answer, turn.reasoning, origin="import", model=_model(turn))
    return Node(turn.id, (version,), order=order, created=turn.created, attachments=attachments)


def _attachment(id: str, name: str, text: str, blobs: dict[str, str], mime: str = "") -> Attachment:
    mime = mime or ("application/pdf" if name.lower().endswith(".pdf") else "text/plain")
    attachment = Attachment(id, name, mime, keep(blobs, text) if text else "")
    return replace(attachment, tokens=attachment_tokens(attachment, text))
