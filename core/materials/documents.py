"""A document is whatever the reader can open: an attachment, a link, a note or an answer.

This module finds its pages, its headings and what was asked about it.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import msgspec

from ..base.errors import Problem
from ..graph.canvas import Canvas
from ..graph.edits import quoted
from ..graph.model import Anchor, Attachment, Node
from ..graph.node_text import sent_text
from .extract import PDF, Heading
from .pages import Page, format_range, parse_range, split_pages

_FENCE_OR_HEADING = re.compile(r"^(?:(```|~~~).*?^\1|(#{1,6}) +([^\n]+))", re.MULTILINE | re.DOTALL)
_MARKDOWN = ("text/markdown", "text/html", "wordprocessingml")
_LAST_PAGE = 999_999  # that a marker can name
_pages_of = lru_cache(4)(split_pages)  # the price of a question follows every key in the reader


class Document(NamedTuple):
    node: str
    attachment: str  # empty for the node's own text
    name: str
    pages: list[Page]  # one without pages has a single page 0
    outline: tuple[Heading, ...] = ()
    markdown: bool = False
    version: str = ""  # differs when the text does

    @property
    def paged(self) -> bool:
        return bool(self.pages and self.pages[0].number)

    @property
    def blank(self) -> bool:
        return not any(page.text.strip() for page in self.pages)

    def page_of(self, passage: str) -> int | None:
        """Where a passage starts. It may run over a page's end, with or without the marker there."""
        wanted = re.sub(r"\n\n\(p\.\d+\)\n", "\n", passage) if self.paged else passage
        if (offset := "\n".join(page.text for page in self.pages).find(wanted)) >= 0:
            for page in self.pages:
                if (offset := offset - len(page.text) - 1) < 0:
                    return page.number
        return None


def main_attachment(node: Node) -> Attachment | None:
    """Returns the attachment that a file node stands for."""
    return node.attachments[0] if node.kind == "file" and node.attachments else None


def pages_held(file: Attachment, pages: str) -> str:
    """Returns the pages of a range that an attachment has, without reading its text."""
    if file.mime != PDF:
        return ""
    if not (snapshot := file.snapshot) or not snapshot.total:
        return pages
    held = parse_range(snapshot.selection, snapshot.total)
    return format_range(set(held).intersection(parse_range(pages, _LAST_PAGE)))


def document_of(canvas: Canvas, id: str, attachment: str = "") -> Document:
    node = canvas.node(id)
    file = next((each for each in node.attachments if each.id == attachment), None)
    if attachment and file is None:
        raise Problem(f"{quoted(node)} has no attachment '{attachment}'. `thoughtdag show` lists its own.")
    if (file := file or main_attachment(node)) is None:
        text = node.answer or node.question
        return Document(id, "", node.title, [Page(0, text)], markdown=True, version=str(hash(text)))
    text = sent_text(canvas.blobs, file)
    pages = list(_pages_of(text)) if file.mime == PDF else []
    outline = canvas.blobs[file.snapshot.outline] if file.snapshot and file.snapshot.outline else "[]"
    return Document(
        id,
        file.id,
        file.name,
        pages or [Page(0, text)],
        msgspec.json.decode(outline, type=tuple[Heading, ...]),
        any(kind in file.mime for kind in _MARKDOWN),
        f"{file.text} {file.lifted}",
    )


def holder_of(canvas: Canvas, anchor: Anchor) -> Node | None:
    """The node that an anchor points to. ThoughtDAG's anchors name only the attachment."""
    if anchor.node:
        return canvas.nodes.get(anchor.node)
    nodes = canvas.nodes.values()
    return next((node for node in nodes for each in node.attachments if each.id == anchor.attachment), None)


def headings_in(markdown: str) -> list[tuple[int, str, int]]:
    """Each heading's level, title and offset."""
    return [
        (len(found[2]), found[3].strip(" #"), found.start())
        for found in _FENCE_OR_HEADING.finditer(markdown)
        if found[2]
    ]


def threads_of(canvas: Canvas, document: Document) -> list[Node]:
    """What was asked about its passages, or clipped from them, oldest first."""
    branches = {wire.target for wire in canvas.outgoing.get(document.node, ())}

    def belongs(node: Node) -> bool:
        if (anchor := node.anchor) is None:
            return bool(node.passage) and node.id in branches
        return anchor.node in ("", document.node) and anchor.attachment == document.attachment

    return sorted(filter(belongs, canvas.nodes.values()), key=lambda node: node.order)
