"""The review page lists the runs, and shows each original beside its distillate with what was lost."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, get_args

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ....core.base.text import count, one_line
from ....core.condense.distiller import Distiller
from ....core.condense.losses import Check, check
from ....core.condense.review import Review
from ....core.condense.runs import Run
from ....core.graph.context import Request
from ....core.materials.drafts import Draft
from ....core.text.values import Value
from ...page import STREAM_SECONDS, Page
from ...widgets.blocks import Block, markdown, paragraph
from ...widgets.cells import Pieces, checkbox, difference, meter, short
from ...widgets.document import Document
from ...widgets.lines import Bar, LineView
from ...widgets.panes import Panes
from ...widgets.rows import Row, RowList
from ..graph import GraphView
from ..state import CanvasState
from . import texts

Pane = Literal["runs", "original", "distillate", "losses"]
PANES: tuple[Pane, ...] = get_args(Pane)


class _Details(NamedTuple):
    run: Run
    check: Check | None
    original: list[Block]
    distillate: list[Block]
    before: int
    after: int
    whose: str


class CondensePage(Page):
    other_scopes = ("runs", "losses")

    def __init__(self, state: CanvasState, review: Review) -> None:
        super().__init__()
        self.state = state
        self.review = review
        self.came_from = state.cursor
        self.pane: Pane = "runs"
        self.details: _Details | None = None
        self.runs: RowList[Run] = RowList()
        self.graph = GraphView(state)
        self.original, self.distillate = Document(), Document()
        self.losses: RowList[Value] = RowList()
        self._panes = Panes[Pane](
            {
                "runs": self.runs,
                "original": self.original,
                "distillate": self.distillate,
                "losses": self.losses,
            }
        )
        self._map = Widget(self.graph, id="map", classes="pane")
        both = Widget(self._panes["original"], self._panes["distillate"], id="texts")
        self._left = Widget(self._panes["runs"], self._map, id="list")
        self._right = Widget(both, self._panes["losses"], id="review")
        self._streamed = ""
        self.unfolded = False  # the loss check shows all its lines

    def compose(self) -> ComposeResult:
        yield Bar(self._header, id="header")
        yield Widget(self._left, self._right, id="panes")
        yield Bar(self._totals)
        yield self.footer

    async def on_mount(self) -> None:
        self.set_interval(STREAM_SECONDS, self._show_stream)
        await self.sync()

    @property
    def view(self) -> LineView:
        return self._panes.views[self.pane]

    @property
    def run(self) -> Run | None:
        return self.runs.value

    def scopes(self) -> list[str]:
        return [self.pane, "condense", "page", "anywhere"]

    async def decide(self, decision: Callable[[], None]) -> None:
        await asyncio.to_thread(decision)
        await self.sync()

    async def save(self, leaving: bool = False) -> None:
        await asyncio.to_thread(self.state.save, leaving)

    async def poll(self) -> None:
        await self.save()
        await asyncio.to_thread(self.state.workspace.refresh)
        if self.state.workspace.canvas is not self.review.canvas:
            await self.sync()

    async def sync(self) -> None:
        state, review = self.state, self.review
        async with self.syncing:
            if self.retired:
                return
            if state.workspace.canvas is not review.canvas:
                await asyncio.to_thread(review.refresh)
            # A run's saving needs its brief, which must not be made while a row is being drawn.
            await asyncio.to_thread(lambda: [run.expected_saving for run in review.runs])
            ids = self.run.ids if self.run else ()
            index = next(
                (i for i, run in enumerate(review.runs) if ids and ids[0] in run.ids), self.runs.index
            )
            self.runs.empty = "There are no runs any more."
            self.runs.show([self._row(run) for run in review.runs], index, slow=state.large)
            shown = self.run
            middle = shown.ids[min(1, len(shown.ids) - 1)] if shown else ""
            state.adopt(await asyncio.to_thread(state.draw, middle), middle)
            self.graph.spotlight = shown.ids if shown else ()
            details = await asyncio.to_thread(self._details, shown) if shown else None
            if self.is_attached:
                self._show(details)

    def _row(self, run: Run) -> Row[Run]:
        palette, review = self.palette, self.review
        checked = review.entry(run).checked
        left = [
            checkbox(checked, palette),
            (f"{len(run.ids):>2} ", palette.muted),
            (run.title, palette.text if checked else palette.dim),
        ]
        return Row(left, run, partial(self._verdict, run))

    def _verdict(self, run: Run) -> Pieces:
        palette, review = self.palette, self.review
        stage = texts.stage_of(review, run, self.distiller, palette)
        ((saving, style),) = difference(-self.state.gauge.price(review.saving(run)), palette)
        return [stage, (f" {saving}".rjust(7), style)]

    def request(self) -> Request | None:
        """Returns what a question from the turn that the user came from would be sent."""
        canvas = self.review.canvas
        node = canvas.nodes.get(self.came_from)
        return Draft("", (node.id,)).preview(canvas) if node and node.kind != "frame" else None

    def _details(self, run: Run) -> _Details:
        review, canvas, palette = self.review, run.canvas, self.palette
        distillate = review.distillate(run)
        found = check(run, distillate.text) if distillate else None
        # The request that matters is the one the user was at, if this run is part of it.
        request = self.request()
        if request and run.ids[-1] in request.reach.walked:
            inside, before, whose = (
                request.reach.walked,
                request.tokens,
                "A question from the turn that you were on",
            )
        else:
            inside, before, whose = (
                set(canvas.nodes),
                sum(each.tokens for each in review.runs),
                "All the runs hold",
            )
        folded = [each for each in review.runs if review.entry(each).checked and each.ids[-1] in inside]
        unsaved = self.state.unsaved.get(texts.unsaved_name(run), "")
        return _Details(
            run,
            found,
            texts.original_blocks(run, found, palette),
            texts.unsaved_blocks(unsaved, palette, self.key)
            + texts.distillate_blocks(review, run, found, palette, self.key),
            before,
            before - sum(map(review.saving, folded)),
            whose,
        )

    def _show(self, details: _Details | None) -> None:
        same = bool(details and self.details and details.run.ids == self.details.run.ids)
        streamed, self.details, self._streamed = self._streamed, details, ""
        self.original.show(details.original if details else [], keep_place=same)
        self.distillate.show(details.distillate if details else [], keep_place=same and not streamed)
        found = details.check if details else None
        self.losses.empty = (
            "✓ Every number, path, identifier, URL, command and quoted value is carried over."
            if found
            else "The values that a distillate drops or makes up are listed here."
        )
        self.losses.active = self.pane == "losses"
        self.unfolded = self.unfolded and same
        rows = texts.loss_rows(found, self.unfolded, self.palette) if found else []
        self.losses.show(rows, self.losses.index if same else 0)
        self._show_stream()
        self._arrange()
        self.redraw()

    @property
    def distiller(self) -> Distiller | None:
        return self.state.jobs.of(Distiller)

    @property
    def streaming(self) -> bool:
        distiller = self.distiller
        return bool(distiller and distiller.current and self.run and distiller.current.ids == self.run.ids)

    def _show_stream(self) -> None:
        if (
            (distiller := self.distiller)
            and self.streaming
            and (text := f"{distiller.text} ") != self._streamed
        ):
            doing = paragraph((f"▌ distilling · {self.key('stop_distilling')} stops", self.palette.accent))
            self.distillate.show([*markdown(text), doing], keep_place=bool(self._streamed), follow=True)
            self._streamed = text

    def _arrange(self) -> None:
        palette, details, price = self.palette, self.details, self.state.gauge.price
        titles: dict[Pane, str] = {
            "runs": "Runs · turns · saving",
            "original": "Original",
            "distillate": "Distillate",
            "losses": "Loss check",
        }
        if details:
            run = details.run
            titles["original"] += f" · {count(len(run.ids), 'turn')} · {short(price(run.tokens))}"
            if found := details.check:
                titles["distillate"] += f" · {short(price(run.tokens - found.saving))}"
                titles["losses"] += (
                    f" · {len(found.missing):,} not carried over · {len(found.invented):,} not in the run"
                )
        self._panes.label(titles, self.pane, palette)
        self._map.border_title = Text("Where it is", palette.muted)
        self._panes["runs"].styles.height = min(max(1, len(self.review.runs)), self.app.size.height // 3) + 2
        # The texts get the rows that the loss check does not need, unless it is the pane in use.
        room = self.app.size.height // (2 if self.pane == "losses" else 4 if self.wide else 12)
        self._panes["losses"].styles.height = max(1, min(len(self.losses.rows), room)) + 2
        self._left.display = self.wide or self.pane == "runs"
        self._right.display = self.wide or self.pane != "runs"

    def on_resize(self) -> None:
        self._arrange()

    def on_row_list_moved(self) -> None:
        if not self.dialog and self.details and self.run is not self.details.run:
            self.follow()

    def on_click(self, event: events.Click) -> None:
        if not self.dialog and (pane := self._panes.at(event.screen_offset)):
            self.pane = pane
            self.workbench.spawn(self.sync())

    def _header(self, width: int) -> tuple[Pieces, Pieces]:
        palette, review, run = self.palette, self.review, self.run
        left = [
            (" Condense ", palette.heading),
            (f"{one_line(self.state.workspace.name, max(20, width - 60))}  ", palette.strong),
        ]
        if run:
            text, style = texts.stage_of(review, run, self.distiller, palette)
            left += [(f"run {self.runs.index + 1} of {len(review.runs)}  ", palette.muted), (text, style)]
        approved = len(review.approved())
        return left, [(f"{approved} approved ", palette.good if approved else palette.dim)]

    def _totals(self, width: int) -> tuple[Pieces, Pieces]:
        if not (details := self.details):
            return (), ()
        palette, gauge = self.palette, self.state.gauge
        size = meter(gauge.price(details.after), gauge.window, palette)
        right = [
            (f"≈{short(gauge.price(details.before))} → ", palette.muted),
            *(size if gauge.window else size[:1]),
        ]
        return [(f" {details.whose}", palette.muted)], [*right, (" ", palette.dim)]
