"""This holds the state of one open document: the user's place in it, and what is marked."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ....core.base.text import one_line
from ....core.graph.canvas import Canvas
from ....core.graph.model import Anchor, Node
from ....core.materials.documents import Document, document_of, headings_in, threads_of
from ....core.materials.drafts import Draft
from ....core.materials.pages import Page, format_range
from ...widgets.passage import Passage, Place

# A text with no pages is laid out in sheets of this many characters, which the reader does not see.
SHEET = 8000
NEAR = 300  # characters: matches that lie this close in one sentence are seen together


class Span(NamedTuple):
    start: int
    end: int
    node: str = ""


def _sheets(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > SHEET:
        end = text.rfind("\n", start, start + SHEET) + 1 or start + SHEET
        yield text[start:end]
        start = end
    yield text[start:]


def pattern_of(phrase: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(map(re.escape, phrase.split())), re.IGNORECASE)


class Reading:
    def __init__(self, document: Document, bookmark: Place = (0, 0)) -> None:
        self.document = document  # its node is empty until all of it has been read in
        pages = document.pages
        self.texts = [page.text for page in pages] if document.paged else list(_sheets(pages[0].text))
        self.passage = Passage(self.texts, "\n" if document.paged else "")
        self.last_page = pages[-1].number
        self.chosen: set[int] = set()
        self.phrase = ""
        self.threads: list[Node] = []
        self.highlights: tuple[str, ...] = ()
        self._found: dict[int, list[Span]] = {}
        self._marked_for: Canvas | None = None
        self._node: Node | None = None
        page, offset = bookmark
        self.passage.select_at(self.place_of(page, offset))

    @property
    def key(self) -> str:
        return f"{self.document.node} {self.document.attachment}"

    @property
    def title(self) -> str:
        name = one_line(self.document.name, 40)
        return f"{name} · p.{self.page} of {self.last_page}" if self.document.paged else name

    @property
    def bookmark(self) -> Place:
        """A page and an offset into it, which outlast a change in the pages that the snapshot holds."""
        index, offset = self.passage.start
        return self.page, offset + (0 if self.document.paged else sum(map(len, self.texts[:index])))

    @property
    def page(self) -> int:
        return self.number_of(self.passage.start[0])

    def question(self, canvas: Canvas) -> Draft:
        """Draft a question about the passage.

        For a PDF it sends the chosen pages and the passage's own. For a text it sends the whole.
        """
        document, passage = self.document, self.passage
        anchor = Anchor(document.node, document.attachment, self.page)
        if document.paged:
            own = map(self.number_of, range(passage.start[0], passage.end[0] + 1))
            pages = format_range({*self.chosen, *own})
            return Draft("", (), passage.value, anchor=anchor, pages=pages).within(canvas)
        an_answer = canvas.nodes[document.node].kind == "turn" and not document.attachment
        return Draft("", (document.node,), passage.value, anchor=None if an_answer else anchor)

    def current(self, canvas: Canvas) -> "Reading | None":
        """Return this reading, a new one if the text has changed, or None if the document is gone."""
        document = self.document
        node = canvas.nodes.get(document.node)
        if not document.node or canvas is self._marked_for:
            return self
        if node is None or document.attachment not in ("", *(each.id for each in node.attachments)):
            return None
        reading = self
        if (
            node is not self._node
            and (now := document_of(canvas, node.id, document.attachment)).version != document.version
        ):
            reading = Reading(now, self.bookmark)
            reading.chosen, reading.phrase = self.chosen & {each.number for each in now.pages}, self.phrase
        reading.threads = threads_of(canvas, reading.document)
        reading.highlights = () if document.attachment and node.kind == "turn" else node.version.highlights
        reading._found, reading._marked_for, reading._node = {}, canvas, node
        return reading

    def number_of(self, index: int) -> int:
        return self.document.pages[index].number if self.document.paged else 0

    def place_of(self, page: int, offset: int = 0) -> Place:
        """Find the place for a page and an offset, on the nearest page that the document holds."""
        if self.document.paged:
            index = bisect_left(self.document.pages, page, key=lambda each: each.number)
            return min(index, len(self.texts) - 1), offset
        starts = [0, *accumulate(map(len, self.texts[:-1]))]
        index = max(0, bisect_right(starts, offset) - 1)
        return index, offset - starts[index]

    def add(self, page: Page) -> None:
        self.document.pages.append(page)
        self.texts.append(page.text)

    def outline(self) -> list[tuple[int, str, Place]]:
        document = self.document
        if not document.paged:
            headings = headings_in(document.pages[0].text) if document.markdown else []
            return [(level, title, self.place_of(0, offset)) for level, title, offset in headings]
        held = {page.number: index for index, page in enumerate(document.pages)}
        return [
            (each.level, each.title, (held[each.page], 0)) for each in document.outline if each.page in held
        ]

    def go_to(self, place: Place, text: str = "") -> None:
        """Go to `text` if it stands on that page at or after the place, and otherwise to the place."""
        index, offset = place
        sheets = [index] if self.document.paged else range(index, len(self.texts))
        pattern = pattern_of(text[:400].partition("\n")[0])
        hits = ((each, pattern.search(self.texts[each], offset if each == index else 0)) for each in sheets)
        self.passage.select_at(next(((each, hit.start()) for each, hit in hits if hit), place))

    def matches(self, phrase: str) -> Iterator[tuple[int, re.Match[str]]]:
        pattern = pattern_of(phrase)
        return ((index, found) for index, text in enumerate(self.texts) for found in pattern.finditer(text))

    def next_match(self, step: int) -> Place | None:
        """Find the match after or before the passage, wrapping round at the document's ends."""
        if not self.phrase:
            return None
        places = [(index, found.start()) for index, found in self.matches(self.phrase)][::step]
        passage, (index, offset) = self.passage, self.passage.focus
        after, before = min(passage.end, (index, offset + NEAR)), max(passage.start, (index, offset - NEAR))
        beyond = (each for each in places if (each >= after if step > 0 else each < before))
        return next(beyond, places[0] if places else None)

    def asked(self, index: int) -> list[Span]:
        """The passages of one sheet that were asked about or clipped."""
        found = self._found  # a thread replaces this when the canvas changes
        if index not in found:
            number = self.number_of(index)
            found[index] = [
                Span(*span, node.id)
                for node in self.threads
                for passage in [passage_of(node)]
                if not number or (node.anchor and 0 <= number - node.anchor.page <= ("\n" in passage))
                for span in self.spans(index, passage)
            ]
        return found[index]

    def spans(self, index: int, passage: str) -> list[tuple[int, int]]:
        """Find a passage in one sheet, or the part of the passage that lies in that sheet."""
        text = self.texts[index]
        if passage and passage in text:
            return [found.span() for found in re.finditer(re.escape(passage), text)]
        cuts = [found.start() for found in re.finditer("\n", passage)]
        bare = text.rstrip("\n")
        heads = [(len(bare) - cut, len(bare)) for cut in cuts if cut and bare.endswith(passage[:cut])]
        tails = [(0, len(tail)) for cut in cuts if (tail := passage[cut + 1 :]) and text.startswith(tail)]
        return heads[-1:] + tails[:1]

    def threads_here(self) -> list[str]:
        index = self.passage.start[0]
        start, end = self.passage.within(index)
        return [span.node for span in self.asked(index) if span.start < end and start < span.end]


def passage_of(node: Node) -> str:
    """What a thread is about: a question's passage, or what a note clipped."""
    if node.kind == "turn" or not node.anchor or node.anchor.digested:
        return node.passage
    return node.question.rpartition("\n\nFrom ")[0]
