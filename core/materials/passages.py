"""This module ties a question, a clipping or a highlight to the passage of a document that it came from."""

from msgspec.structs import replace

from ..base.errors import Problem
from ..graph import edits
from ..graph.canvas import Canvas, Change
from ..graph.model import Anchor, Wire
from .documents import Document, document_of
from .pages import format_range, parse_range
from .snapshots import excerpt_of


def chosen_pages(document: Document, typed: str) -> list[int]:
    """A typed range, as far as the document holds it."""
    if not document.paged:
        raise Problem(f"{document.name} has no pages. Bring in a range of its lines instead.")
    held = [page.number for page in document.pages]
    if not (numbers := sorted(set(held).intersection(parse_range(typed, held[-1])))):
        raise Problem(
            f"The snapshot of {document.name} holds only p.{format_range(held)}. Choose from those."
        )
    return numbers


def anchor_to(canvas: Canvas, change: Change, anchor: Anchor, pages: str = "") -> Change:
    """Tie a new node to its document by a wire that is off, and attach the chosen pages to it."""
    holder, node = canvas.node(anchor.node), change.nodes[change.subject]
    assert node
    node = replace(node, anchor=anchor)
    if pages:
        document = document_of(canvas, holder.id, anchor.attachment)
        numbers = set(chosen_pages(document, pages))
        whole = next(each for each in holder.attachments if each.id == document.attachment)
        chosen = (page for page in document.pages if page.number in numbers)
        node = replace(node, attachments=(excerpt_of(whole, chosen, change.blobs),))
    if all(wire and wire.source != holder.id for wire in change.wires.values()):
        order = canvas.next_order + len(change.wires)
        change.put(Wire(edits.unused_id(canvas), holder.id, node.id, order, on=False))
    return change.put(node)


def place_of(document: Document, passage: str, page: int = 0) -> Anchor:
    """`page` tells equal passages apart."""
    found = page or document.page_of(edits.require_text(passage, "passage"))
    if found is None:
        raise Problem(f"{document.name} does not hold that text. Give it as `thoughtdag read` prints it.")
    return Anchor(document.node, document.attachment, found)


def clip(canvas: Canvas, document: Document, passage: str, page: int = 0) -> Change:
    anchor = place_of(document, passage, page)
    source = f"{document.name} (p.{anchor.page})" if anchor.page else document.name
    change = edits.add_note(canvas, f"{passage}\n\nFrom {source}")
    change.label = f"clip a passage of {edits.quoted(canvas.node(document.node))}"
    return anchor_to(canvas, change, anchor)


def highlight(canvas: Canvas, id: str, text: str, remove: bool = False) -> Change:
    """In a material a highlight only marks the passage: what is sent stays whole."""
    node = canvas.node(id)
    if node.kind == "turn":
        return edits.highlight(canvas, id, text, remove)
    if not remove:
        place_of(document_of(canvas, id), text)
    return edits.with_highlight(node, text, remove)
