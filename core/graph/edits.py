"""These functions edit single nodes. Each looks at a canvas and returns a change, which the store applies."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count, one_line, storable
from . import steps
from .blobs import keep
from .canvas import Canvas, Change
from .model import HighlightMode, Mark, Node, RoleMode, Version, Wire, new_id, now
from .recall import Recall, decode
from .staleness import fingerprints
from .toolset import Toolset
from .walk import walk

Edit = Callable[[Canvas], Change]

SYNTHESIS = (
    "Bring the threads above together: say where they agree, where they conflict, and what follows from them."
)


def quoted(node: Node) -> str:
    return f"“{one_line(node.title, 32)}”"


def unused_id(canvas: Canvas) -> str:
    while (id := new_id()) in canvas.nodes or id in canvas.wires:
        pass
    return id


def require_text(text: str, what: str) -> str:
    if not text.strip():
        raise Problem(f"The {what} is empty. Type something first.")
    return storable(text)


def turn(canvas: Canvas, id: str) -> Node:
    node = canvas.node(id)
    if node.kind != "turn":
        raise Problem(f"{quoted(node)} is a {node.kind}, and has no answer. Choose a turn.")
    return node


def askable(canvas: Canvas, id: str) -> Node:
    node = turn(canvas, id)
    if node.condensed_from:
        raise Problem(f"{quoted(node)} is a distillate. `thoughtdag condense --redo` distils its run again.")
    return node


def settled(node: Node) -> Node:
    if node.running:
        raise Problem(f"{quoted(node)} is still being answered. Wait for it, or stop it.")
    return node


def wireable(canvas: Canvas, id: str) -> Node:
    node = canvas.node(id)
    if node.kind == "frame":
        raise Problem(f"{quoted(node)} is a frame, which only labels a region. Choose a turn or a material.")
    return node


def _set(verb: str, node: Node, **fields: Any) -> Change:
    return Change(f"{verb} {quoted(node)}", node.id).put(replace(node, **fields))


def add_turn(
    canvas: Canvas,
    question: str,
    parents: Sequence[str] = (),
    passage: str = "",
    model: str = "",
    recall: Recall | None = None,
) -> Change:
    """An unanswered turn after `parents`. The question may be empty, to price one that is being typed."""
    node = Node(
        unused_id(canvas),
        (Version(storable(question)),),
        order=canvas.next_order,
        created=now(),
        passage=storable(passage),
        model=storable(model),
        signposted=True,
    )
    change = Change(f"ask {quoted(node)}", node.id)
    change.put(replace(node, recall=keep(change.blobs, recall.encode())) if recall and recall.items else node)
    for order, parent in enumerate(dict.fromkeys(parents), canvas.next_order):
        change.put(Wire(unused_id(canvas), wireable(canvas, parent).id, node.id, order))
    return change


def add_sibling(canvas: Canvas, id: str) -> Change:
    """The same question with the same wires into it, unanswered."""
    node = replace(
        askable(canvas, id),
        id=unused_id(canvas),
        versions=(Version(canvas.nodes[id].question),),
        active=0,
        order=canvas.next_order,
        created=now(),
        archived=False,
        branch="",
        pinned=False,
        condensed_from=(),
        copied_from="",
        attachments=tuple(each for each in canvas.nodes[id].attachments if not each.kind),
        source=None,
        switched=(),
        sent_unmasked=False,
        foreign="",
    )
    change = Change(f"ask {quoted(node)} again", node.id).put(node)
    for order, wire in enumerate(canvas.incoming[id], canvas.next_order):
        change.put(replace(wire, id=unused_id(canvas), target=node.id, order=order, foreign=""))
    return change


def add_note(canvas: Canvas, text: str, to: str | None = None) -> Change:
    version = Version(require_text(text, "note"), origin="user")
    node = Node(unused_id(canvas), (version,), kind="note", order=canvas.next_order, created=now())
    change = Change(f"add the note {quoted(node)}", node.id).put(node)
    if to is not None:
        change.put(Wire(unused_id(canvas), node.id, wireable(canvas, to).id, canvas.next_order))
    return change


def rewrite(
    canvas: Canvas, id: str, question: str | None = None, answer: str | None = None, beside: bool = False
) -> Change:
    """What a model wrote stays as a version of its own, and with `beside` any text does."""
    node = settled(canvas.node(id) if answer is None else turn(canvas, id))
    old = new = node.version
    if question is not None and question != old.question:
        text = require_text(question, "question" if node.kind == "turn" else "text")
        new = replace(new, question=text, reworded=bool(old.answer), takeaway="", topic="")
    if answer is not None and answer != old.answer:
        new = Version(
            new.question,
            storable(answer),
            origin="user",
            fingerprint=fingerprints(canvas, [id])[id],
            mark=old.mark,
            highlights=tuple(each for each in old.highlights if each in answer),
        )
    if new is old:
        return Change("", id)
    if beside or (old.answer and old.origin != "user" and not old.reworded):
        return _set("edit", node, versions=(*node.versions, replace(new, id="")), active=len(node.versions))
    return _set(
        "edit", node, versions=tuple(new if i == node.active else v for i, v in enumerate(node.versions))
    )


def show_version(canvas: Canvas, id: str, number: int) -> Change:
    node = canvas.node(id)
    if not 1 <= number <= len(node.versions):
        raise Problem(
            f"{quoted(node)} has {count(len(node.versions), 'version')}; there is no version {number}."
        )
    return _set(f"use version {number} of", node, active=number - 1)


def keep_answers(canvas: Canvas, ids: Sequence[str]) -> Change:
    """Accept answers as right for today's context."""
    nodes = [settled(turn(canvas, id)) for id in dict.fromkeys(ids)]
    prints = fingerprints(canvas, ids)
    label = f"keep the answer of {quoted(nodes[0])}" if len(nodes) == 1 else f"keep {len(nodes):,} answers"
    change = Change(label, nodes[-1].id)
    for node in nodes:
        change.put(node.with_version(node.active, fingerprint=prints[node.id]))
    return change


def archive(canvas: Canvas, ids: Sequence[str], archived: bool = True) -> Change:
    nodes = [canvas.node(id) for id in dict.fromkeys(ids)]
    change = Change(f"{'archive' if archived else 'restore'} {describe(nodes)}", nodes[0].id)
    return change.put(*(replace(node, archived=archived) for node in nodes))


def branch_from(canvas: Canvas, id: str) -> list[str]:
    """Returns a node and those that can be reached only through it.

    A merge with another branch is left out.
    """
    branch, stack = {canvas.node(id).id: None}, [id]
    while stack:
        for wire in canvas.outgoing[stack.pop()]:
            ways_in = [each for each in canvas.incoming[wire.target] if each.kind == "path"]
            if (
                wire.kind == "path"
                and wire.target not in branch
                and all(each.source in branch or canvas.nodes[each.source].kind != "turn" for each in ways_in)
            ):
                branch[wire.target] = None
                stack.append(wire.target)
    return list(branch)


def describe(nodes: Sequence[Node]) -> str:
    return quoted(nodes[0]) if len(nodes) == 1 else count(len(nodes), "node")


def mark(canvas: Canvas, id: str, mark: Mark) -> Change:
    node = canvas.node(id)
    return _set("mark" if mark else "unmark", node.with_version(node.active, mark=mark))


def pin(canvas: Canvas, id: str, pinned: bool = True) -> Change:
    return _set("pin" if pinned else "unpin", turn(canvas, id), pinned=pinned)


def highlight(canvas: Canvas, id: str, text: str, remove: bool = False) -> Change:
    node = settled(turn(canvas, id))
    if not remove and require_text(text, "highlight") not in node.answer:
        raise Problem(f"The answer of {quoted(node)} does not hold that text. Give it exactly as it stands.")
    return with_highlight(node, text, remove)


def with_highlight(node: Node, text: str, remove: bool) -> Change:
    text, kept = require_text(text, "highlight"), node.version.highlights
    if remove and text not in kept:
        raise Problem(f"That is not a highlight of {quoted(node)}. Give its exact text.")
    kept = tuple(each for each in kept if each != text) if remove else tuple(dict.fromkeys((*kept, text)))
    return _set(
        "unhighlight in" if remove else "highlight in", node.with_version(node.active, highlights=kept)
    )


def set_highlight_mode(canvas: Canvas, id: str, mode: HighlightMode) -> Change:
    return _set("set the highlight mode of", turn(canvas, id), highlight_mode=mode)


def set_role(canvas: Canvas, id: str, role: str, mode: RoleMode = "inherit") -> Change:
    role = storable(role) if role.strip() else ""
    return _set("set the role of", turn(canvas, id), role=role, role_mode=mode, role_from="")


def set_model(canvas: Canvas, id: str, model: str) -> Change:
    return _set("set the model of", turn(canvas, id), model=storable(model), server="", model_suggested=False)


def set_tools(canvas: Canvas, id: str, toolset: Toolset) -> Change:
    node = askable(canvas, id)
    change = Change(f"set the tools of {quoted(node)}", id)
    return change.put(replace(node, tools=keep(change.blobs, toolset.encode()) if toolset.tools else ""))


def name_branch(canvas: Canvas, id: str, name: str) -> Change:
    return _set("name the branch at", canvas.node(id), branch=" ".join(storable(name).split()))


def send_attachment(canvas: Canvas, id: str, attachment: str, send: bool) -> Change:
    """Exclude an attachment from here on, or send it here although it is excluded upstream.

    A mirrored turn's attachments are switched where they stand, for all that follows.
    """
    node, walked = canvas.node(id), [canvas.nodes[each] for each in walk(canvas, id)]
    verb = "include an attachment in" if send else "exclude an attachment from"
    for owner in walked:
        if any(each.kind and each.id == attachment for each in owner.attachments):
            switched = (
                replace(each, on=send) if each.id == attachment else each for each in owner.attachments
            )
            return _set(verb, owner, attachments=tuple(switched))
    excluded = tuple(each for each in node.excluded if each != attachment)
    included = tuple(each for each in node.included if each != attachment)
    upstream = any(attachment in other.excluded for other in walked[:-1])
    if send and upstream:
        included += (attachment,)
    elif not send and not upstream:
        excluded += (attachment,)
    return _set(verb, node, excluded=excluded, included=included)


def send_steps(canvas: Canvas, id: str, ids: Collection[str], send: bool) -> Change:
    node = settled(turn(canvas, id))
    flipped = {
        steps.switch_key(node, each)
        for each in node.version.steps
        if each.id in ids and steps.is_on(node, each) != send
    }
    verb = f"{'send' if send else 'leave out'} {count(len(ids), 'step')} of"
    return _set(verb, node, switched=tuple(sorted(flipped.symmetric_difference(node.switched))))


def send_again(canvas: Canvas, id: str, left_out: str) -> Change:
    """Take back the choice to leave a node out, wherever it was made on the way to `id`."""
    change = Change(f"send {quoted(canvas.node(left_out))} again", id)
    for node in map(canvas.node, walk(canvas, id)):
        if left_out in node.without:
            change.put(replace(node, without=tuple(each for each in node.without if each != left_out)))
    return change


def recall_of(canvas: Canvas, id: str) -> Recall:
    """Returns the turn's recall as it would be sent now, with whatever was withdrawn struck."""
    return canvas.screened(stored_recall(canvas, id)) if canvas.node(id).recall else Recall()


def stored_recall(canvas: Canvas, id: str) -> Recall:
    blob = canvas.node(id).recall
    return decode(canvas.blobs[blob]) if blob else Recall()


def choose_recalled(canvas: Canvas, id: str, send: Mapping[str, bool]) -> Change:
    """Strike or bring items, by their ids."""
    node = canvas.node(id)
    change = Change(f"change what is recalled for {quoted(node)}", id)
    chosen = stored_recall(canvas, id).with_choices(send)
    return change.put(replace(node, recall=keep(change.blobs, chosen.encode()))) if chosen.items else change
