"""This module finds the pages that an answer cites, and warns of those that the model was never sent."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..graph.canvas import Canvas
from ..graph.context import compile_request
from ..graph.model import Anchor, Attachment, Node
from ..models.bodies import messages_in
from ..store.receipts import unpack
from .documents import document_of, holder_of
from .extract import PDF
from .pages import MARKER, THEIR_MARKER, format_range

_SPAN = r"\d{1,6}(?:\s*[-–]\s*(?:p\.\s*)?\d{1,6})?"
CITATION = re.compile(
    rf"[(（\[]pp?\.\s*{_SPAN}(?:\s*[,;]\s*(?:pp?\.\s*)?{_SPAN}){{0,50}}[)）\]]", re.IGNORECASE
)
_LONGEST_SPAN = 200
_UNMARKED_PDF = re.compile(r"^\[PDF: .*\]\n(?!\(p\.\d+\)$|\s*<!--\s*tdag-page:)", re.MULTILINE)


class Citation(NamedTuple):
    page: int
    sent: bool


def pages_in(text: str) -> list[int]:
    """Returns the cited pages, in the order in which they are first cited."""
    pages: list[int] = []
    for citation in CITATION.findall(text):
        for span in re.findall(_SPAN, citation, re.IGNORECASE):
            ends = [int(each) for each in re.findall(r"\d+", span)]
            pages += range(ends[0], ends[-1] + 1) if 0 <= ends[-1] - ends[0] <= _LONGEST_SPAN else ends
    return list(dict.fromkeys(pages))


def citing_text(node: Node) -> str:
    return node.answer if node.kind == "turn" else node.question if node.anchor else ""


def _documents(canvas: Canvas, node: Node) -> Iterator[tuple[Node, Attachment]]:
    """The PDFs upstream by any wire, nearest first, and a whole one before pages that were cut from it."""
    queue, seen = [node], {node.id}
    for each in queue:
        if each.anchor and (holder := holder_of(canvas, each.anchor)):
            yield from ((holder, file) for file in holder.attachments if file.mime == PDF)
        yield from ((each, file) for file in each.attachments if file.mime == PDF)
        sources = [wire.source for wire in sorted(canvas.incoming[each.id], key=lambda wire: not wire.on)]
        queue += [canvas.nodes[id] for id in sources if id not in seen]
        seen.update(sources)


def _sent_pages(canvas: Canvas, node: Node) -> set[int] | None:
    """By the receipt where there is one, since the wires may have changed after the answer.

    None if a PDF went without page markers, as an imported one may: any page may be in it.
    """
    texts: list[str] = []
    if node.version.receipt:
        last = unpack(canvas.blobs, node.version.receipt)
        for receipt in (last, *(unpack(canvas.blobs, each) for each in last.earlier)):
            for message in messages_in(receipt.request):
                content = message.get("content") if message.get("role") == "user" else None
                parts = content if isinstance(content, list) else [{"text": content}]
                texts += [str(part.get("text")) for part in parts if isinstance(part, dict)]
    else:
        texts = [part.content for part in compile_request(canvas, node.id).parts if part.attachment]
    if any(map(_UNMARKED_PDF.search, texts)):
        return None
    return {int(number) for text in texts for number in MARKER.findall(text) + THEIR_MARKER.findall(text)}


def citations(canvas: Canvas, id: str) -> list[Citation]:
    """Empty where no PDF is in play: a page of some book that the model knows is not ours to check."""
    node = canvas.node(id)
    if not (pages := pages_in(citing_text(node))):
        return []
    claimed = node.kind == "turn" or node.version.receipt
    sent = _sent_pages(canvas, node) if claimed else set(pages)
    if sent is None or (not (claimed and sent) and next(_documents(canvas, node), None) is None):
        return []
    return [Citation(page, page in sent) for page in pages]


def unsent_pages(canvas: Canvas, id: str) -> list[int]:
    return sorted(page for page, sent in citations(canvas, id) if not sent)


def unsent_warning(pages: list[int]) -> str:
    return f"It cites p.{format_range(pages)}, which {'were' if pages[1:] else 'was'} not sent to the model."


def places_of(canvas: Canvas, id: str, page: int) -> list[Anchor]:
    """Finds the page in each document that the node may mean, the likeliest first."""
    found: dict[str, Anchor] = {}
    for holder, file in _documents(canvas, canvas.node(id)):
        origin = (file.snapshot and file.snapshot.location) or file.name
        if origin not in found and any(
            each.number == page for each in document_of(canvas, holder.id, file.id).pages
        ):
            found[origin] = Anchor(holder.id, file.id, page)
    return list(found.values())


def numbered(cited: Iterable[tuple[str, str]]) -> list[str]:
    """The web pages that an answer cites, each under the number that the answer gives it."""
    return [" ".join(f"[{number}] {title} {url}".split()) for number, (url, title) in enumerate(cited, 1)]
