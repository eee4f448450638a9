"""The compiler turns a canvas and a target into a request.

Only one function does so, so that what is shown is what is sent.
"""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from typing import Literal

import msgspec

from ..text.tokens import MESSAGE_OVERHEAD, estimate, estimate_message
from .canvas import Canvas
from .model import MATERIALS, NO_ROLE, Attachment, Node, Wire
from .node_text import STALE_NOTICE, attachment_heading, sent_answer, sent_passage, sent_question, sent_text
from .recall import decode
from .signposts import signposts, verdict
from .toolset import toolset_of
from .walk import Reach, Reference, reach

Layer = Literal["role", "memory", "materials", "references", "conversation"]

NOTICE_TOKENS = estimate(STALE_NOTICE) + 1


class Part(msgspec.Struct, gc=False):
    """One message, and where it came from."""

    role: str
    content: str
    tokens: int
    layer: Layer
    node: str
    attachment: str = ""
    image: str = ""  # a data URL
    masked: bool = False  # it is an attachment in which a secret is masked


class Request:
    """Most of a long request is plain turns. They are priced from their stored sizes, and become
    messages only when someone reads them, so that a price can follow every key."""

    def __init__(
        self,
        canvas: Canvas,
        reach: Reach,
        stale: Container[str],
        opening: list[Part],
        extras: dict[str, list[Part]],
    ) -> None:
        self.canvas = canvas
        self.target = reach.order[-1]
        self.reach = reach
        self.opening = opening  # all that comes before the conversation
        self.extras = extras  # what stands before a turn's question; every turn that is not plain is a key
        self._stale = stale
        walked = map(canvas.nodes.__getitem__, reach.order)
        self.turns = [
            node for node in walked if (node.plain or node.id in extras) and node.id not in reach.left_out
        ]
        own = self.turns[-1:] if self.turns and self.turns[-1].id == self.target else []
        earlier = self.turns[: len(self.turns) - len(own)]
        self.conversation_tokens = (
            sum([node.question_tokens + node.answer_tokens for node in earlier])
            + NOTICE_TOKENS * len([node for node in (earlier if stale else ()) if node.id in stale])
            + sum(node.question_tokens for node in own)
            + sum(part.tokens for parts in extras.values() for part in parts)
        )
        self.toolset = toolset_of(canvas.blobs, canvas.nodes[self.target])
        self.tokens = sum(part.tokens for part in opening) + self.conversation_tokens + self.toolset.tokens

    @property
    def follow_up_tokens(self) -> int | None:
        """Returns the tokens that a next turn would send before its question, or None if that needs
        compiling.
        """
        node = self.canvas.nodes[self.target]
        if not node.plain or node.recall or node.tools or node.sent_unmasked:
            return None
        if self.reach.references and not node.signposted:
            return None
        return self.tokens + (_answer(self.canvas, node, self._stale)[1] if node.answer_tokens else 0)

    def parts_of(self, turns: Iterable[Node]) -> list[Part]:
        """The messages of some of the conversation's turns."""
        parts: list[Part] = []
        for node in turns:
            id = node.id
            parts += self.extras.get(id, ())
            if question := node.versions[node.active].question:
                parts.append(Part("user", question, node.question_tokens, "conversation", id))
            if node.answer_tokens and id != self.target:
                text, tokens = _answer(self.canvas, node, self._stale)
                parts.append(Part("assistant", text, tokens, "conversation", id))
        return parts

    @cached_property
    def parts(self) -> list[Part]:
        return self.opening + self.parts_of(self.turns)

    @property
    def masked(self) -> list[Part]:
        """Returns the attachments in which a secret is masked."""
        return [part for parts in (self.opening, *self.extras.values()) for part in parts if part.masked]

    @property
    def files(self) -> list[Attachment]:
        """Returns the attachments that are sent, with those whose text another one already holds."""
        nodes, reach = self.canvas.nodes, self.reach
        quoted = [each.wire.source for each in reach.references if nodes[each.wire.source].kind != "turn"]
        holders = [node for node in map(nodes.__getitem__, (*reach.order, *quoted)) if node.attachments]
        return [
            each
            for node in holders
            if not node.archived and node.id not in reach.left_out
            for each in node.attachments
            if each.on and each.text and each.id not in reach.excluded
        ]

    @property
    def messages(self) -> list[dict[str, str]]:
        return [
            {"role": part.role, "content": part.content} | ({"image": part.image} if part.image else {})
            for part in self.parts
        ]

    @cached_property
    def hash(self) -> str:
        return sha256(msgspec.json.encode([*self.messages, *self.toolset.tools])).hexdigest()

    @cached_property
    def nodes(self) -> list[str]:
        """The nodes whose text is sent, in the order that the model reads them."""
        chains = {each.wire.source: each.chain for each in self.reach.references if each.wire.kind == "full"}
        ids: list[str] = []
        for part in self.parts:
            if part.layer not in ("role", "memory"):
                ids += (*chains.get(part.node, ()), part.node)
        return list(dict.fromkeys(ids))

    @property
    def wires(self) -> list[str]:
        incoming = self.canvas.incoming
        paths = [
            wire.id for id in self.reach.order for wire in incoming[id] if wire.on and wire.kind == "path"
        ]
        return paths + [reference.wire.id for reference in self.reach.references]

    def heaviest(self, limit: int) -> list[tuple[Node, int]]:
        weights: dict[str, int] = {}
        for part in self.parts:
            weights[part.node] = weights.get(part.node, 0) + part.tokens
        return [
            (self.canvas.nodes[id], weights[id])
            for id in sorted(weights, key=lambda id: -weights[id])[:limit]
        ]


def compile_request(canvas: Canvas, target: str, stale: Container[str] | None = None) -> Request:
    """The request that answers `target`. Pass `stale` when it is known, to skip finding it again."""
    canvas.node(target)
    if not canvas.stale_notice:
        stale = ()
    elif stale is None:
        stale = canvas.stale
    found = reach(canvas, target)
    walked = [canvas.nodes[id] for id in found.order]
    sources = [canvas.nodes[reference.wire.source] for reference in found.references]
    special = [node for node in walked[:-1] if not node.plain] + walked[-1:]
    own = walked[-1]
    sent_texts: set[str] = set()
    parts: list[Part] = []

    def repeats(node: Node, attachment: Attachment) -> bool:
        """The same text is sent once. A command that prints it again is news, however."""
        return attachment.text in sent_texts and not node.in_place

    def attachments(node: Node, layer: Layer) -> Iterator[Part]:
        for each in node.attachments:
            if each.on and each.text and each.id not in found.excluded and not repeats(node, each):
                sent_texts.add(each.text)
                whole = canvas.blobs[each.text]
                text = whole if own.sent_unmasked else sent_text(canvas.blobs, each)
                content = f"{attachment_heading(each)}\n{text}"
                image = f"data:{each.mime};base64,{canvas.blobs[each.original]}" if each.image else ""
                yield Part("user", content, each.tokens, layer, node.id, each.id, image, text is not whole)

    def material(node: Node, layer: Layer) -> Iterator[Part]:
        yield from attachments(node, layer)
        if text := sent_question(node):
            yield Part("user", text, node.question_tokens, layer, node.id)

    if speaker := role_source(canvas, special):
        parts.append(Part("system", speaker.role, estimate_message(speaker.role), "role", speaker.id))

    recalled: list[Part] = []
    if own.recall:
        for name, text, tokens in canvas.screened(decode(canvas.blobs[own.recall])).messages():
            # What changes with each question goes last, so that providers can cache all before it.
            place = recalled if name == "recall" and own.signposted and not own.archived else parts
            place.append(Part("user", text, tokens, "memory", target, name))

    sent = [node for node in special if not node.archived and node.id not in found.left_out]
    placed = _placed_materials(canvas, found, sent)
    for node in sent + sources:
        if node.kind in MATERIALS and node.id not in placed:
            parts += material(node, "materials")

    for reference, source in zip(found.references, sources, strict=True):
        if source.kind == "turn":
            parts.append(_reference_block(canvas, reference, stale, own.signposted))

    extras: dict[str, list[Part]] = {}
    for id, lines in signposts(canvas, found).items() if own.signposted else ():
        extras[id] = [_line("\n".join(lines), id)]
    for node in sent:
        if node.id in placed:
            extras.setdefault(placed[node.id], []).extend(material(node, "conversation"))
        elif node.kind == "turn":
            before = extras.setdefault(node.id, [])
            before += attachments(node, "conversation")
            before += recalled if node is own else []
            if text := sent_passage(node):
                before.append(_line(text, node.id))
    return Request(canvas, found, stale, parts, extras)


def _line(text: str, turn: str) -> Part:
    return Part("user", text, estimate_message(text), "conversation", turn)


def _placed_materials(canvas: Canvas, found: Reach, sent: list[Node]) -> dict[str, str]:
    """Returns, for each material that is sent in place, the turn before whose question it stands."""
    wanted = {node.id for node in sent if node.in_place}
    placed: dict[str, str] = {}
    following = ""
    for id in reversed(found.order) if wanted else ():
        node = canvas.nodes[id]
        if node.kind == "turn" and not node.archived and id not in found.left_out:
            following = id
        elif id in wanted and following:
            placed[id] = following
    return placed


def deciding_wires(request: Request) -> list[Wire]:
    """The wires into the target, then those upstream that are more than a link in a chain."""
    incoming = request.canvas.incoming
    found = list(incoming[request.target])
    for id in reversed(request.reach.order[:-1]):
        wires = incoming[id]
        if len(wires) > 1 or (wires and not (wires[0].on and wires[0].kind == "path")):
            found += wires
    return found


def role_source(canvas: Canvas, walked: list[Node]) -> Node | None:
    """The turn whose role applies to the last of `walked`."""
    if walked[-1].role_from == NO_ROLE:
        return None
    if (chosen := canvas.nodes.get(walked[-1].role_from)) and chosen.role:
        return chosen
    for node in reversed(walked):
        own = node is walked[-1]
        if node.kind != "turn" or (own and node.role_mode == "set-next"):
            continue
        if node.role_mode == "reset":
            return node if own and node.role else None
        if node.role:
            return node
    return None


def _answer(canvas: Canvas, node: Node, stale: Container[str]) -> tuple[str, int]:
    version = node.versions[node.active]
    text = (
        sent_answer(node, canvas.blobs) if version.steps or node.highlight_mode != "off" else version.answer
    )
    if node.id in stale:
        return f"{STALE_NOTICE}\n{text}", node.answer_tokens + NOTICE_TOKENS
    return text, node.answer_tokens


def _reference_block(canvas: Canvas, reference: Reference, stale: Container[str], signposted: bool) -> Part:
    source = canvas.nodes[reference.wire.source]
    behind = [canvas.nodes[id] for id in reference.chain]
    lines = [f"[Reference: {source.title}]"]
    if reference.wire.kind == "quote" and behind:
        lines.append("Trail (upstream questions): " + " → ".join(node.title for node in behind))
        behind = []
    if signposted:
        lines[:0] = filter(None, map(verdict, (*behind, source)))
    tokens = estimate("\n".join(lines)) + MESSAGE_OVERHEAD
    for node in (*behind, source):
        lines.append(f"Q: {node.question}")
        tokens += node.question_tokens
        if node.answer_tokens:
            text, price = _answer(canvas, node, stale)
            lines.append(f"A: {text}")
            tokens += price
    return Part("user", "\n".join(lines), tokens, "references", source.id)
