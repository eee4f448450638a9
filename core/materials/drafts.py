"""A draft is a question that was written but not sent.

This module previews its request, and keeps it if it is set aside or cannot be delivered.
"""

import re
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import storable
from ..graph import edits
from ..graph.blobs import keep
from ..graph.canvas import Canvas, Change
from ..graph.context import Request, compile_request
from ..graph.lessons import lessons_for
from ..graph.model import Anchor, Wire, WireKind
from ..graph.recall import Recall
from ..graph.toolset import Toolset
from ..store.workspace import Workspace
from .documents import document_of, pages_held
from .extract import Extract
from .pages import format_range
from .passages import anchor_to, chosen_pages
from .snapshots import attachment_of


class Mention(msgspec.Struct, frozen=True):
    """A node that is wired in for as long as the question holds `text`."""

    text: str
    node: str


@lru_cache(1)  # it is asked several times for each key
def named_in(question: str, mentions: tuple[Mention, ...]) -> tuple[Mention, ...]:
    """`@a.py` is not named by `@a.pyi` or `@a.py:3`, nor by another mention that starts with it."""
    if not mentions:
        return ()
    longest_first = sorted((each.text for each in mentions), key=len, reverse=True)
    names = "|".join(map(re.escape, longest_first))
    found = set(re.findall(rf"(?:{names})(?:(?<=”)|(?![./-]?\w|:\d))", question, re.ASCII))
    return tuple(each for each in mentions if each.text in found)


class ChangedFile(msgspec.Struct, frozen=True):
    """A file whose older texts a question leaves out from there on."""

    name: str
    older: tuple[str, ...]  # attachments
    newer: Extract | None  # None if the question is sent today's text already


class Draft(msgspec.Struct, frozen=True):
    question: str = ""
    parents: tuple[str, ...] = ()
    passage: str = ""
    model: str = ""
    recall: Recall | None = None
    anchor: Anchor | None = None  # in the document that is asked about
    pages: str = ""  # of that document; they alone are sent
    mentions: tuple[Mention, ...] = ()
    pasted: bool = False  # some of it was not typed here, so memory learns nothing from it
    without: tuple[str, ...] = ()  # the nodes that it leaves out from here on
    changed: tuple[ChangedFile, ...] = ()
    tools: Toolset | None = None  # None until some, or none, are chosen for this question

    @property
    def sources(self) -> tuple[str, ...]:
        """The nodes whose text it is wired to or cut from."""
        cut_from = [self.anchor.node] if self.anchor else []
        return tuple(dict.fromkeys((*self.parents, *cut_from, *(each.node for each in self.mentions))))

    def within(self, canvas: Canvas) -> "Draft":
        """Returns the draft without what the canvas no longer has, or the question no longer names."""
        nodes = canvas.nodes
        anchor, pages = self._place_within(canvas)
        return replace(
            self,
            parents=tuple(id for id in self.parents if id in nodes),
            without=tuple(id for id in self.without if id in nodes),
            anchor=anchor,
            pages=pages,
            mentions=tuple(each for each in named_in(self.question, self.mentions) if each.node in nodes),
        )

    def _place_within(self, canvas: Canvas) -> tuple[Anchor | None, str]:
        """Its document may have been detached, or read again with other pages."""
        if not (anchor := self.anchor) or anchor.node not in canvas.nodes:
            return None, ""
        if not self.pages:
            return anchor, ""
        files = canvas.nodes[anchor.node].attachments
        file = next((each for each in files if each.id == anchor.attachment), None)
        pages = pages_held(file, self.pages) if file else ""
        return anchor if pages else None, pages

    def as_turn(self, canvas: Canvas) -> Change:
        edits.require_text(self.question, "question")
        return self._as_turn(canvas)

    def _as_turn(self, canvas: Canvas) -> Change:
        change = edits.add_turn(canvas, self.question, self.parents, self.passage, self.model, self.recall)
        named = dict.fromkeys(each.node for each in self.mentions if each.node not in self.parents)
        for id in named:
            kind: WireKind = "quote" if edits.wireable(canvas, id).kind == "turn" else "path"
            order = canvas.next_order + len(change.wires)
            change.put(Wire(edits.unused_id(canvas), id, change.subject, order, kind))
        files = [id for id in named if canvas.nodes[id].kind != "turn"]
        lessons = lessons_for(canvas, (*self.parents, *files))
        for id in lessons:
            order = canvas.next_order + len(change.wires)
            change.put(Wire(edits.unused_id(canvas), id, change.subject, order, on=id not in self.without))
        if self.anchor:
            anchor_to(canvas, change, self.anchor, self.pages)
        node = change.nodes[change.subject]
        assert node
        newer = tuple(attachment_of(each.newer, change.blobs) for each in self.changed if each.newer)
        return change.put(
            replace(
                node,
                without=tuple(id for id in self.without if id not in lessons),
                attachments=node.attachments + newer,
                excluded=tuple(id for each in self.changed for id in each.older),
                tools=keep(change.blobs, self.tools.encode()) if self.tools and self.tools.tools else "",
            )
        )

    def preview(self, canvas: Canvas) -> Request:
        """The request that sending this would make."""
        change = self._as_turn(canvas)
        return compile_request(canvas.apply(change), change.subject, canvas.stale)


def unsent(workspace: Workspace) -> list[Draft]:
    """Questions that could not be delivered or were set aside, oldest first."""
    return workspace.store.recall(workspace.id, "unsent", list[Draft], [])


def keep_unsent(workspace: Workspace, draft: Draft) -> None:
    question, passage, model = map(storable, (draft.question, draft.passage, draft.model))
    parents = tuple(map(storable, draft.parents))
    draft = replace(
        draft, question=question, parents=parents, passage=passage, model=model, recall=None, changed=()
    )
    _replace_unsent(workspace, question, [draft])


def drop_unsent(workspace: Workspace, question: str) -> None:
    question = storable(question)
    if any(draft.question == question for draft in unsent(workspace)):
        _replace_unsent(workspace, question, [])


def _replace_unsent(workspace: Workspace, question: str, drafts: list[Draft]) -> None:
    def change(kept: list[Draft]) -> list[Draft]:
        return [other for other in kept if other.question != question] + drafts

    workspace.store.revise(workspace.id, "unsent", list[Draft], [], change)


def about_pages(canvas: Canvas, draft: Draft, typed: str) -> Draft:
    """The same question with some pages of the PDF among its parents, in place of all of it."""
    documents = [document_of(canvas, id) for id in draft.parents if canvas.nodes[id].kind == "file"]
    if len(paged := [each for each in documents if each.paged]) != 1:
        raise Problem("Pages are of one PDF. Ask from exactly one, beside any other nodes.")
    document, numbers = paged[0], chosen_pages(paged[0], typed)
    chosen = document._replace(pages=[page for page in document.pages if page.number in numbers])
    anchor = Anchor(document.node, document.attachment, chosen.page_of(draft.passage) or numbers[0])
    parents = tuple(id for id in draft.parents if id != document.node)
    return replace(draft, parents=parents, anchor=anchor, pages=format_range(numbers))
