"""The inspector pane follows the cursor, and shows its thread, its context, its recall or its receipt."""

from collections.abc import Callable
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from ...core.graph.edits import recall_of
from ...core.graph.model import Node
from ...core.graph.recall import Recall
from ...themes.palette import Palette
from ..widgets.blocks import Block, paragraph
from ..widgets.cells import Pieces, meter
from ..widgets.document import Document
from ..widgets.lines import Bar, LineView
from ..widgets.rows import RowList
from .checklist import Checklist, Item
from .recall_cards import Action, Card, Cards, cards, place_of
from .state import CanvasState, Tab
from .thread import Thread
from .thread_view import ThreadView

TABS: dict[Tab, str] = {"turn": "Thread", "context": "Context", "recall": "Recall", "receipt": "Receipt"}


class Content(NamedTuple):
    subject: object  # the scroll position is kept while this stays the same
    body: list[Block] | Checklist | Cards | Thread


def content_of(state: CanvasState, palette: Palette, key: Callable[[str], str]) -> Content:
    """Build the current tab's content. This may be slow, so it touches no widget and can run in a thread."""
    tab, canvas = state.tab, state.canvas
    node: Node | None = canvas.nodes.get(state.cursor)
    if tab == "context":
        return Content((tab, state.cursor, state.composing), Checklist(state.request(), state.gauge, palette))
    if tab == "recall" and (node or state.composing):
        recall = (state.recall or Recall()) if state.composing else recall_of(canvas, state.cursor)
        actions: dict[Action, tuple[str, str]] = (
            {} if state.composing else {"related": ("Related conversations…", "")}
        )
        return Content(
            (tab, state.cursor, state.composing), Cards(cards(recall, state.gauge, palette, actions))
        )
    if tab == "turn" and (node or state.composing):
        # This imports the renderer here, so that the first answer does not wait for it on the event loop.
        from ..widgets import markdown  # noqa: F401

        return Content(tab, Thread(state, palette, key))
    if node is None:
        return Content(None, [paragraph(("The conversation is shown here.", palette.dim))])
    from .receipt_text import receipt_blocks

    return Content((tab, node.id, node.active, node.version.id), receipt_blocks(canvas, node, palette, key))


class Inspector(Widget):
    def __init__(self, state: CanvasState) -> None:
        super().__init__(classes="pane")
        self.state = state
        self.document = Document()
        self.checklist: RowList[Item] = RowList()
        self._summary = Bar(self._summary_line)
        self._content = Content(None, [])
        self.cards: RowList[Card] = RowList()
        self.thread = ThreadView()
        self.checklist.display = self._summary.display = self.cards.display = self.thread.display = False

    def compose(self) -> ComposeResult:
        yield self.document
        yield self._summary
        yield self.checklist
        yield self.cards
        yield self.thread

    @property
    def view(self) -> LineView:
        return next(
            (view for view in (self.checklist, self.cards, self.thread) if view.display), self.document
        )

    def show(self, content: Content) -> None:
        same, body = content.subject == self._content.subject, content.body
        self._content = content
        views: dict[type, LineView] = {Checklist: self.checklist, Cards: self.cards, Thread: self.thread}
        view = views.get(type(body), self.document)
        if view is not self.view:
            self.view.display, view.display = False, True
            self._summary.display = view is self.checklist
        if isinstance(body, Cards):
            self.cards.active = self.state.inspecting and not self.state.composing
            self.cards.show(body.rows, place_of(body.rows, self.cards.value) if same else 0)
        elif isinstance(body, Checklist):
            self.checklist.active = self.state.inspecting
            self.checklist.show(body, body.position(self.checklist.value) if same else 0, self.state.large)
            self._summary.repaint()
        elif isinstance(body, Thread):
            self.thread.show(body)
        else:
            self.document.show(body, keep_place=same)

    def title(self, palette: Palette) -> Text:
        current = palette.heading + Style(underline=True)
        tabs = [Text(name, current if tab == self.state.tab else palette.dim) for tab, name in TABS.items()]
        return Text.assemble((" · ", palette.dim)).join(tabs)

    def tab_at(self, x: int) -> Tab | None:
        """The tab whose title is at a column of the top border."""
        start = 3
        for tab, name in TABS.items():
            if start <= x < start + len(name):
                return tab
            start += len(name) + 3
        return None

    def _summary_line(self, width: int) -> tuple[Pieces, Pieces]:
        if not isinstance(body := self._content.body, Checklist):
            return (), ()
        palette, gauge = self.document.palette, self.state.gauge
        size = meter(gauge.price(body.request.tokens), gauge.window, palette)
        return [
            (f" {'The next question' if self.state.looking_ahead else 'This node'} is sent", palette.muted)
        ], [*size, (" ", palette.dim)]
