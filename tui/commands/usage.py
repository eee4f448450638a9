"""This shows a table of what was spent, from which the user can set the budget."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, get_args

from textual.app import ComposeResult

from ...core.base.errors import Problem
from ...core.store.records import CanvasEntry
from ...core.store.settings import Budget, load_settings
from ...core.usage import spending
from ...core.usage.budget import read_cost, read_tokens
from ...core.usage.spending import Grouping, Line, Tally
from ...services.home import Services
from ..canvas.page import CanvasPage
from ..dialogs.dialog import Dialog, navigate
from ..keys.keymap import Commands, cycled
from ..page import Page
from ..widgets.blocks import paragraph
from ..widgets.cells import CROWDED, Pieces, bar
from ..widgets.document import Document
from ..widgets.footer import Hints
from ..widgets.lines import Bar
from ..widgets.rows import Row, RowList

_GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
_TURNS = {"tab": 1, "l": 1, "right": 1, "shift+tab": -1, "h": -1, "left": -1}


class _Limit(NamedTuple):
    name: str
    about: str
    read: Callable[[str], float]


_LIMITS = {
    "b": _Limit("tokens", "In and out, such as 200k.", read_tokens),
    "B": _Limit("cost", "As providers report it, such as 0.50; many report none.", read_cost),
}


@dataclass
class _View:
    """This holds the table's state, which outlasts the dialog while a budget is typed."""

    by: Grouping = "day"
    canvas: CanvasEntry | None = None  # None for all of them
    here: CanvasEntry | None = None  # the one that `c` narrows to


class Spending(Dialog[Line | _Limit]):
    """Its result is a node to go to, or a limit to set."""

    def __init__(self, services: Services, budget: Budget, view: _View) -> None:
        super().__init__("Usage", tall=True)
        self._store, self._budget, self._view = services.store, budget, view
        self._today = Tally()
        self._headings = self._sums = ""
        self._list: RowList[Line] = RowList()
        self._list.empty = "No model has been called."
        self._legend = Document()

    def compose(self) -> ComposeResult:
        yield Bar(self._standing)
        yield Bar(self._tabs)
        yield Bar(lambda width: ([], [(f"{self._headings} ", self.workbench.palette.muted)]))
        yield self._list
        yield Bar(self._total)
        yield self._legend

    async def on_mount(self) -> None:
        await self._load()

    def on_resize(self) -> None:
        self._legend.styles.height = self._legend.height_at(self.app.size.width - 2, 2)

    async def _load(self) -> None:
        store, view, palette = self._store, self._view, self.workbench.palette

        def read() -> tuple[list[Row[Line]], Tally, list[str], Tally]:
            lines = spending.spending(store, view.by, view.canvas.id if view.canvas else None)
            whole = spending.total(lines)
            figures = spending.aligned(lines, whole)
            rows = [
                Row([(line.label, palette.dim if line.gone else palette.text)], line, [(cells, palette.text)])
                for line, cells in zip(lines, figures[1:], strict=False)
            ]
            return rows, whole, figures, spending.today(store)

        rows, whole, figures, self._today = await asyncio.to_thread(read)
        self._headings, self._sums = (figures[0], figures[-1]) if rows else ("", "")
        self._list.show(rows)
        self._legend.show([paragraph((whole.legend, palette.dim))] if whole.legend else [])
        self.on_resize()
        self.workbench.page.redraw()

    def _standing(self, width: int) -> tuple[Pieces, Pieces]:
        palette, budget, today = self.workbench.palette, self._budget, self._today
        share = max(
            today.tokens / budget.tokens if budget.tokens else 0,
            (today.cost or 0) / budget.cost if budget.cost else 0,
        )
        style = palette.error if share >= 1 else palette.warning if share >= CROWDED else palette.accent
        meter = [*bar(round(8 * share), 8, style, palette), (f" {share:.0%} ", style)]
        line = [(f" {spending.standing(today, budget)}", palette.strong)]
        return line, meter if budget.tokens or budget.cost else []

    def _tabs(self, width: int) -> tuple[Pieces, Pieces]:
        palette, view = self.workbench.palette, self._view
        tabs = [
            (f"[{by}]", palette.accent) if by == view.by else (f" {by} ", palette.muted) for by in _GROUPINGS
        ]
        scope = view.canvas.name[: max(8, width // 3)] if view.canvas else "all canvases"
        return [(" By ", palette.dim), *tabs], [(f"{scope} ", palette.reference)]

    def _total(self, width: int) -> tuple[Pieces, Pieces]:
        strong = self.workbench.palette.strong
        return [(" In all" if self._sums else "", strong)], [(f"{self._sums} ", strong)]

    def hints(self) -> Hints:
        view = self._view
        enter = {"node": "go there", "canvas": "its nodes"}.get(view.by, "") if self._list.rows else ""
        scope = "all" if view.canvas else "this canvas" if view.here else ""
        offers = [("tab", "by"), ("enter", enter), ("c", scope), ("b/B", "token/cost budget")]
        return [offer for offer in offers if offer[1]]

    async def press(self, key: str) -> bool:
        view = self._view
        if key in _TURNS:
            view.by = cycled(_GROUPINGS, view.by, _TURNS[key])
            await self._load()
        elif key == "c":
            view.canvas = None if view.canvas else view.here
            await self._load()
        elif key == "enter":
            await self._choose()
        elif key in _LIMITS:
            self.finish(_LIMITS[key])
        elif key in ("q", "$"):
            self.finish(None)
        else:
            navigate(self._list, key)
        return True

    async def _choose(self) -> None:
        view, line = self._view, self._list.value
        if line is None or not line.key:
            return
        if view.by == "canvas":
            view.by, view.canvas = "node", CanvasEntry(line.key, line.label, "")
            await self._load()
        elif view.by == "node" and line.gone:
            raise Problem("That node, or its canvas, has been removed. Its tokens still count.")
        elif view.by == "node":
            self.finish(line)

    async def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        message.stop()
        if message.again:
            self.workbench.spawn(self._choose())


commands = Commands("Usage", "page")


@commands.add("usage", "$", "Show the tokens and cost spent, and set a daily budget")
async def usage(page: Page) -> None:
    app, view = page.workbench, _View()
    if isinstance(page, CanvasPage):
        view.here = CanvasEntry(page.state.workspace.id, page.state.workspace.name, "")
    while True:
        # Another process may have changed the budget.
        app.settings.budget = (await asyncio.to_thread(load_settings, app.paths)).budget
        chosen = await page.ask(Spending(app.services, app.settings.budget, view))
        if not isinstance(chosen, _Limit):
            break
        await _set(page, chosen)
    if chosen is None:
        return
    if isinstance(page, CanvasPage) and chosen.canvas == page.state.workspace.id:
        await page.sync(chosen.key)
    else:
        await app.open(await asyncio.to_thread(app.services.store.find, chosen.canvas), chosen.key)


async def _set(page: Page, limit: _Limit) -> None:
    from ..dialogs.prompt import Prompt

    app = page.workbench
    now = getattr(app.settings.budget, limit.name)
    about = f"{limit.about} Work that would pass it asks first. Leave it empty for none. Now: "
    about += f"{now:,}." if now else "none."
    typed = await page.ask(Prompt(f"The daily budget of {limit.name}", about=about, check=limit.read))
    page.footer.clear()
    if typed is not None:
        await asyncio.to_thread(app.services.save_setting, f"budget.{limit.name}", limit.read(typed))
