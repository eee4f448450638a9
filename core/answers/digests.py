"""This module sums a document up as a digest.

A digest is a note, which brings no earlier turns into a request, so it can stand in for its document.
"""

import asyncio
from collections.abc import Iterator

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count, one_line, sentence_spans
from ..graph import edits, wiring
from ..graph.blobs import digest_of
from ..graph.canvas import Canvas, Change
from ..graph.model import Anchor, Node, Version, now
from ..jobs.consultant import Consultant
from ..jobs.gauge import Gauge, TooLong
from ..jobs.job import Job, Plan
from ..materials.documents import Document, document_of, headings_in, threads_of
from ..materials.pages import Page, join_pages
from ..materials.passages import anchor_to
from ..models.messages import size
from ..store import receipts
from ..store.workspace import Workspace
from ..text.tokens import estimate, estimate_message

INSTRUCTION = (
    "Write a digest of the text above for someone who will not see it. Keep its claims, definitions, "
    "requirements and figures, in its own order and language. Add nothing that it does not say."
)
CITING = " End each point with the page that it comes from, in the form (p.N)."
WINDOW_SHARE = 0.6  # the rest is for the reply
UNKNOWN_WINDOW = 32_000
EXTRACTED_POINTS = 60

Messages = list[tuple[str, str]]


def _basis(document: Document) -> str:
    return digest_of(join_pages(document.pages))


def digestible(canvas: Canvas, id: str) -> Document:
    node = canvas.node(id)
    if node.kind not in ("file", "link") or any(each.image for each in node.attachments):
        raise Problem(f"{edits.quoted(node)} is not a document. Choose a file of text, a PDF or a link.")
    if (document := document_of(canvas, id)).blank:
        raise Problem(f"{edits.quoted(node)} has no text to digest. Bring its file in again.")
    return document


def source_of(canvas: Canvas, digest: Node) -> Node:
    if not (digest.anchor and digest.anchor.digested):
        raise Problem(f"{edits.quoted(digest)} is not a digest. `thoughtdag digest` makes one.")
    if digest.anchor.node not in canvas.nodes:
        raise Problem("Its document is no longer on the canvas. Undo may bring it back.")
    return canvas.nodes[digest.anchor.node]


def digests_of(canvas: Canvas, id: str) -> list[Node]:
    threads = threads_of(canvas, document_of(canvas, id))
    return [node for node in threads if node.anchor and node.anchor.digested and not node.archived]


def is_outdated(canvas: Canvas, digest: Node) -> bool:
    anchor = digest.anchor
    if not (anchor and anchor.digested and anchor.node in canvas.nodes):
        return False
    return anchor.digested != _basis(document_of(canvas, anchor.node))


def _pieces(page: Page, room: int) -> Iterator[Page]:
    """A page that is too long is halved, at a line's end if it has one."""
    if estimate(page.text) <= room or len(page.text) < 2:
        yield page
        return
    middle = len(page.text) // 2
    cut = page.text.rfind("\n", middle // 2, middle) + 1 or page.text.rfind(" ", middle // 2, middle) + 1
    for half in (page.text[: cut or middle], page.text[cut or middle :]):
        yield from _pieces(Page(page.number, half), room)


def instruction_for(document: Document) -> str:
    return INSTRUCTION + CITING if document.paged else INSTRUCTION


def requests_for(document: Document, gauge: Gauge) -> list[Messages]:
    """Returns requests that cover the whole document, in as many parts as the window needs."""
    instruction = instruction_for(document)
    heading = f"[{'PDF' if document.paged else 'File'}: {document.name}]"
    room = int((gauge.window or UNKNOWN_WINDOW) * WINDOW_SHARE / gauge.scale)
    if (room := room - estimate_message(instruction + heading)) < 50:
        raise TooLong(f"A window of {gauge.window:,} tokens is too small for a digest. Choose another model.")
    parts: list[list[Page]] = []
    left = 0
    for piece in (piece for page in document.pages for piece in _pieces(page, room)):
        if (tokens := estimate_message(piece.text)) > left:
            parts.append([])
            left = room
        parts[-1].append(piece)
        left -= tokens
    texts = (join_pages(part) if document.paged else "".join(page.text for page in part) for part in parts)
    return [[("user", f"{heading}\n{text}\n\n{instruction}")] for text in texts]


class Digester(Job[str]):
    """Its result is the digest's node. What was paid for is kept, even if a later part fails."""

    doing = "digesting"

    def __init__(self, workspace: Workspace, consultant: Consultant, document: Document) -> None:
        super().__init__()
        self._workspace, self._consultant, self.document = workspace, consultant, document
        self._gauge = consultant.known_gauge()
        self._requests = requests_for(document, self._gauge)
        outlay = self._gauge.outlay([size(each) for each in self._requests])
        calls = count(outlay.calls, "call")
        summary = f"This sends all of it to {consultant.model.name}: ≈{outlay.sent:,} tokens, in {calls}."
        self.plan, self.total = Plan((outlay,), summary), outlay.calls

    async def run(self) -> str:
        document, consultant, window = self.document, self._consultant, self._gauge.window
        replies: list[str] = []
        kept: list[receipts.Receipt] = []
        try:
            for messages in self._requests:
                self.advance(len(replies), self.total)
                time = now()
                reply = await self.step(consultant.ask(messages))
                if not (reply.strip() and (call := consultant.call)):
                    raise Problem("The model gave an empty digest. Try again.")
                replies.append(reply.strip())
                hash = digest_of(repr(messages))
                kept.append(receipts.of_call(call, hash, [document.node], [], time, size(messages), window))
        finally:
            if replies:
                saving = asyncio.to_thread(_save, self._workspace, document, replies, kept, self.total)
                id = await asyncio.shield(saving)
        return id


def _save(
    workspace: Workspace, document: Document, replies: list[str], kept: list[receipts.Receipt], parts: int
) -> str:
    blobs: dict[str, str] = {}
    names: list[str] = []
    for receipt in kept:
        earlier = names[:] if receipt is kept[-1] else []
        name, more = receipts.pack(replace(receipt, earlier=earlier), workspace.blob)
        names.append(name)
        blobs |= more
    whole = len(replies) == parts
    share = "" if whole else f" (only {len(replies)} of {count(parts, 'part')})"
    text = "\n\n".join([f"Digest of {document.name}{share}, by a model", *replies])
    version = Version(text, model=kept[-1].model, receipt=names[-1])
    if not whole:
        version = replace(version, status="stopped", notice="It stopped before the document's end.")
    elif any(each.capped for each in kept):
        version = replace(version, status="capped", notice="It hit the output cap, so it is cut short.")
    workspace.keep(blobs)
    return workspace.commit(lambda canvas: add_digest(canvas, document, version)).subject


def extract(document: Document) -> Version:
    """Makes a digest with no model, from the first full sentence of evenly spread sections or pages."""
    text = document.pages[0].text
    sections = [(page.number, "", page.text) for page in document.pages]
    if not document.paged and document.markdown and (headings := headings_in(text)):
        ends = [offset for *_, offset in headings[1:]] + [len(text)]
        sections = [
            (0, title, text[start:end].partition("\n")[2])
            for (_, title, start), end in zip(headings, ends, strict=True)
        ]
    elif not document.paged:
        sections = [(0, "", paragraph) for paragraph in text.split("\n\n") if paragraph.strip()]
    titles = {heading.page: heading.title for heading in reversed(document.outline)}
    points = []
    for number, title, body in sections[:: -(-len(sections) // EXTRACTED_POINTS) or 1]:
        sentences = [body[start:end] for start, end in sentence_spans(body[:4000])]
        full = (each for each in sentences if len(each) > 40 and each[-1] in ".。!?")
        sentence = one_line(next(full, max(sentences, key=len)), 300)
        title = title or titles.get(number, "")
        lead = f"{title}: " if title else ""
        citation = f" (p.{number})" if number else ""
        points.append(f"- {lead}{sentence}{citation}")
    heading = f"Digest of {document.name}, as an extract of opening sentences"
    return Version("\n".join([heading, "", *points]), origin="extract")


def add_digest(canvas: Canvas, document: Document, version: Version) -> Change:
    node = Node(edits.unused_id(canvas), (version,), kind="note", order=canvas.next_order, created=now())
    change = Change(f"digest {document.name}", node.id).put(node)
    if document.node not in canvas.nodes:  # it was deleted while the model wrote
        return change
    return anchor_to(canvas, change, Anchor(document.node, document.attachment, digested=_basis(document)))


def stand_in(canvas: Canvas, id: str) -> Change:
    """Wherever the document, or another digest of it, is sent, switch that off and send this digest."""
    digest = canvas.node(id)
    document = source_of(canvas, digest)
    if digest.archived:
        raise Problem(f"{edits.quoted(digest)} is archived, so it would send nothing. Restore it first.")
    replaced = [document.id, *(each.id for each in digests_of(canvas, document.id) if each.id != id)]
    wires = [wire for each in replaced for wire in canvas.outgoing[each] if wire.on and wire.target != id]
    if not wires:
        raise Problem(
            f"{edits.quoted(document)} is not sent to any node. Ask from the digest, or wire it in."
        )
    change = Change(f"send the digest in place of {edits.quoted(document)}", id)
    for wire in {wire.target: wire for wire in wires}.values():
        change.wires |= wiring.connect(canvas, id, wire.target, wire.kind).wires
    return change.put(*(replace(wire, on=False) for wire in wires))
