"""The composer is the field in which a question is typed, under a line that says what it would send."""

from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.widget import Widget

from ...core.base.text import count, one_line
from ...core.graph.edits import quoted
from ...core.graph.model import Node
from ...core.materials.drafts import Draft
from ...core.text.tokens import MESSAGE_OVERHEAD, estimate
from ...core.usage.cache import kept_after
from ..page import WIDE, Page
from ..widgets.cells import CROWDED, Pieces, meter, short
from ..widgets.lines import Bar
from .draft_recall import DraftRecall
from .state import CanvasState

if TYPE_CHECKING:
    from ..widgets.field import Field


class Composer(Widget):
    DEFAULT_CSS = "Composer { height: auto; }"

    def __init__(self, page: Page, state: CanvasState, recall: DraftRecall) -> None:
        super().__init__()
        self._page, self.state, self._recall = page, state, recall
        self.context_tokens: int | None = None  # these exclude the question; None until they are counted
        self.masked = 0  # files of the context in which a secret is masked
        self.reviewers: list[tuple[Node, int]] = []  # those that would read the answer, and what each is sent
        self.field: Field | None = None
        self._estimate = lru_cache(32)(estimate)  # so that a folded paste is counted once
        self._line = Bar(self._summary)

    def compose(self) -> ComposeResult:
        yield self._line

    @property
    def tokens(self) -> int:
        pieces = self.field.pieces if self.field and self.state.composing else []
        typed = sum(map(self._estimate, pieces)) + MESSAGE_OVERHEAD if any(pieces) else 0
        return self.state.gauge.price((self.context_tokens or 0) + typed)

    @property
    def crowded(self) -> bool:
        """Whether the next request nears the model's window."""
        window = self.state.gauge.window
        return window is not None and self.tokens >= CROWDED * window

    def find_reviewers(self) -> None:
        """It compiles their requests, so it is meant to run in a thread."""
        found = []
        if any(wire.watch for wire in self.state.canvas.references):
            from ...services.reviews import followers

            found = followers(self.state.services, self.state.workspace, self.state.preview())
        self.reviewers = found

    def _reviewers_status(self) -> str:
        (first, _), *others = self.reviewers
        price = short(sum(tokens for _, tokens in self.reviewers))
        if others or not first.reviewer:
            return f"{len(self.reviewers)} reviewers follow, +≈{price}"
        left = first.reviewer.limit - first.reviewer.used
        return f"{one_line(first.branch or 'a reviewer', 16)} follows, +≈{price}, {left} left"

    async def open(self) -> None:
        from ..widgets.field import Field

        if self.field is None:
            self.field = Field(folding=True)
            await self.mount(self.field)
        self.field.fill(self.state.draft.question)
        self.field.display = self.state.composing = True
        self.screen.set_focus(self.field)

    def renew(self, draft: Draft) -> None:
        """Put another draft in the open composer."""
        self.state.draft = draft
        if self.field:
            self.field.fill(draft.question)

    def close(self) -> None:
        self.read()
        self.state.composing = False
        self.screen.set_focus(None)
        if self.field:
            self.field.display = False

    def read(self) -> None:
        """Bring the draft up to date with the field."""
        if self.field and self.state.composing:
            self.state.draft = replace(self.state.draft, question=self.field.value)

    def on_text_area_changed(self) -> None:
        sources = self.state.next_question.sources
        self.read()
        self.repaint()
        self._page.footer.repaint()
        self._recall.typed()
        if sources != self.state.next_question.sources:
            self._page.follow()

    def repaint(self) -> None:
        self._line.repaint()

    def _recall_status(self) -> Pieces:
        state, palette = self.state, self._line.palette
        recall = state.recall
        if not state.composing:
            return ()
        if self._recall.on and (progress := self._recall.progress):
            found = len(recall.recalled) if recall else 0
            return [(f"recalls {found} · ", palette.reference), (f"{progress} · ", palette.warning)]
        if recall and recall.warning:
            return [("! recall · ", palette.warning)]
        elsewhere = [(f"{recall.elsewhere} elsewhere · ", palette.dim)] if recall and recall.elsewhere else []
        if recall and recall.recalled:
            return [(f"recalls {len(recall.recalled)} · ", palette.reference), *elsewhere]
        if elsewhere:
            return [("recalls 0 · ", palette.dim), *elsewhere]
        return [("recall on · " if self._recall.on else "recall off · ", palette.dim)]

    def _cache_status(self) -> Pieces:
        state = self.state
        draft = state.next_question
        # Anything but a plain follow-up changes the request's beginning.
        if (
            not state.model
            or len(draft.sources) != 1
            or draft.anchor
            or draft.mentions
            or draft.without
            or state.changed
        ):
            return ()
        cached = min(kept_after(state.canvas, draft.parents[0], state.model), self.tokens)
        return [(f" · ≈{short(cached)} cached", self._line.palette.dim)] if cached else ()

    def _place(self) -> str:
        state = self.state
        draft, nodes = state.next_question, state.canvas.nodes
        if draft.passage:
            pages = f" with p.{draft.pages}" if draft.pages else ""
            place = f"Ask{pages} about “{one_line(draft.passage, 60)}”"
        elif draft.anchor and draft.pages:
            place = f"Ask with p.{draft.pages} of {quoted(nodes[draft.anchor.node])}"
        elif len(draft.parents) > 1:
            place = f"Merge {len(draft.parents)} nodes into one question"
        elif draft.parents:
            place = f"Ask from {quoted(nodes[draft.parents[0]])}"
        else:
            return f"Ask with {count(len(draft.mentions), 'wire') if draft.mentions else 'no wires'}"
        return f"+{count(len(draft.mentions), 'wire')} · {place}" if draft.mentions else place

    def _summary(self, width: int) -> tuple[Pieces, Pieces]:
        state, palette = self.state, self._line.palette
        if state.composing and state.commanding:
            runs = " Enter runs this in your shell, and wires in its output"
            return [(runs, palette.warning)], [("a space before ! makes it a question ", palette.dim)]
        place = self._place()
        left = [(f" {place}", palette.heading if state.composing else palette.muted)]
        pause = "pause_from_composer" if state.composing else "pause_reviewers"
        kept = (
            [f"{self._reviewers_status()} ({self._page.workbench.keymap.key(pause)})"]
            if self.reviewers
            else []
        )
        if state.composing and state.tools.kits:
            kept.append(f"tools: {' '.join(state.tools.kits)}")
        if state.composing and state.changed:
            first, *others = (each.name for each in state.changed)
            name = first if len(first) < 28 else first.rpartition("/")[2]
            kept.append(f"sends the new {name}" + (f" and {len(others)} more" if others else ""))
        if state.composing and state.draft.without:
            kept.append(f"leaves out {len(state.draft.without)}")
        if self.masked and state.composing:
            kept.append(f"secrets masked in {count(self.masked, 'file')}")
        if state.draft.question and not state.composing:
            kept.append("draft kept")
        if state.unsent:
            kept.append(f"{len(state.unsent)} unsent")
        if state.composing and self.field and self.field.max_scroll_y:
            kept.append(count(self.field.document.line_count, "line"))
        if kept:
            left.insert(0, (f" {' · '.join(kept)} ·", palette.warning))
        if self.context_tokens is None:
            return left, ()
        size = meter(self.tokens, state.gauge.window, palette)
        if self.crowded:
            key = self._page.key("condense_draft" if state.composing else "condense")
            size += [(f" · {key}", palette.accent), (" condenses", palette.warning)]
        # On a narrow screen, a notice matters more than the size of the window.
        brief = not state.model or (kept and width < WIDE and not self.crowded)
        size = size[:1] if brief else size
        if not (brief or self.crowded):
            size += self._cache_status()
        return left, [*self._recall_status(), ("sends ", palette.muted), *size, (" ", palette.dim)]
