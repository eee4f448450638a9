"""The inspector pane follows the cursor, and shows that turn, its context, its recall or its receipt."""

from collections.abc import Callable
from typing import NamedTuple, get_args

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
from .turn_text import turn_blocks

TABS: tuple[Tab, ...] = get_args(Tab)


class Content(NamedTuple):
    subject: object  # the scroll position is kept while this stays the same
    body: list[Block] | Checklist | Cards
    streaming: bool = False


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
    if node is None:
        return Content(None, [paragraph(("The turn under the cursor is shown here.", palette.dim))])
    subject = tab, node.id, node.active, node.version.id
    if tab == "receipt":
        from .receipt_text import receipt_blocks

        return Content(subject, receipt_blocks(canvas, node, palette, key))
    if node.answer:
        from ..widgets import markdown  # noqa: F401  (so that the first answer is not imported for on the loop)
    return Content(subject, turn_blocks(state, node, palette, key), node.version.status == "running")


class Inspector(Widget):
    def __init__(self, state: CanvasState) -> None:
        super().__init__(classes="pane")
        self.state = state
        self.document = Document()
        self.checklist: RowList[Item] = RowList()
        self._summary = Bar(self._summary_line)
        self._content = Content(None, [])
        self.cards: RowList[Card] = RowList()
        self.checklist.display = self._summary.display = self.cards.display = False

    def compose(self) -> ComposeResult:
        yield self.document
        yield self._summary
        yield self.checklist
        yield self.cards

    @property
    def view(self) -> LineView:
        return next((view for view in (self.checklist, self.cards) if view.display), self.document)

    def show(self, content: Content) -> None:
        same, body = content.subject == self._content.subject, content.body
        self._content = content
        view = (
            self.checklist
            if isinstance(body, Checklist)
            else self.cards
            if isinstance(body, Cards)
            else self.document
        )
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
        else:
            self.document.show(body, keep_place=same, follow=content.streaming)

    def title(self, palette: Palette) -> Text:
        current = palette.heading + Style(underline=True)
        tabs = [Text(tab.title(), current if tab == self.state.tab else palette.dim) for tab in TABS]
        return Text.assemble((" · ", palette.dim)).join(tabs)

    def tab_at(self, x: int) -> Tab | None:
        """The tab whose title is at a column of the top border."""
        start = 3
        for tab in TABS:
            if start <= x < start + len(tab):
                return tab
            start += len(tab) + 3
        return None

    def _summary_line(self, width: int) -> tuple[Pieces, Pieces]:
        if not isinstance(body := self._content.body, Checklist):
            return (), ()
        palette, gauge = self.document.palette, self.state.gauge
        size = meter(gauge.price(body.request.tokens), gauge.window, palette)
        return [
            (f" {'The next question' if self.state.looking_ahead else 'This node'} is sent", palette.muted)
        ], [*size, (" ", palette.dim)]
