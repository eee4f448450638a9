"""The Memory page lays out the contents, the document under their cursor, and a line's source turn."""

import asyncio
import time
from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ...core.base.errors import Problem
from ...core.history.hits import Hit
from ...core.memory.overview import Project
from ...core.memory.profile.profile import Proposal
from ...core.memory.topics.inbox import Fact
from ...core.memory.topics.labels import Labelled
from ...core.memory.topics.topics import Topic
from ...services.topics import stamp
from ..flows.refresher import Refresher
from ..flows.waits import Tick, stoppable
from ..jobs import Jobs
from ..page import Page, with_tabs
from ..widgets.cells import Piece, Pieces, progress_bar
from ..widgets.document import Document
from ..widgets.lines import Bar, LineView
from ..widgets.panes import Panes
from ..widgets.rows import LeadingList, RowList
from . import contents
from .cards import Cards, source_blocks
from .contents import Mode, Pane, Place, Spot, Step
from .sheets import Line, Sheets, Written

LOOK_SECONDS = 2  # between checks of the files, which an editor or another process may change


class MemoryPage(Page):
    other_scopes = ("topic", "changes", "working")

    def __init__(self) -> None:
        super().__init__()
        self.place: Place = self.workbench.place(Place)
        self.contents = contents.Contents()
        self.jobs: Jobs = self.workbench.jobs_of("")
        self.refresher = Refresher(self, self._refreshed)
        self.loaded = asyncio.Event()
        self.list, self.cards, self.source = LeadingList(self._enter), Cards(), Document()
        self._panes = Panes[Pane](
            {
                "contents": self.list,
                "cards": self.cards,
                "source": self.source,
            }
        )
        self._titles: dict[Pane, str] = {"contents": "Memory", "cards": "", "source": ""}
        self._main = Widget(self._panes["cards"], self._panes["source"])
        self._status_bar = Bar(self._status)
        self._shown: tuple[Spot, Mode] | None = None
        self._built_for: object = None
        self._sourced: object = None
        self._stamp: object = None
        self._loads = 0
        self._loading = asyncio.Lock()
        self._look_at = 0.0
        self._labelling = ""

    def compose(self) -> ComposeResult:
        self._relist()
        self._arrange()
        yield Bar(self._header, id="header")
        yield Widget(self._panes["contents"], self._main, id="panes")
        yield self._status_bar
        yield self.footer

    def on_mount(self) -> None:
        async def begin() -> None:
            try:
                await self.reload()
            finally:
                self.loaded.set()
            self.refresher.start()

        self.workbench.spawn(begin())

    @property
    def view(self) -> LineView:
        return self._panes.views[self.place.pane]

    @property
    def panes(self) -> list[Pane]:
        return ["contents", "cards", "source"] if self.cards.card.sources else ["contents", "cards"]

    @property
    def project(self) -> Project | None:
        spot = self.place.spot
        return next((each for each in self.contents.projects if Spot("topic", each.topic.id) == spot), None)

    @property
    def topic(self) -> Topic:
        if self.project is None:
            raise Problem("That works on a topic. Go to one under Topics.")
        return self.project.topic

    @property
    def chosen(self) -> object:
        """What the cursor is on in the document, once the user has stepped into it."""
        return None if self.place.pane == "contents" else self.cards.card.value

    @property
    def can_edit(self) -> bool:
        return isinstance(self.chosen, Line | Written)

    @property
    def can_remove(self) -> bool:
        return isinstance(self.chosen, Line | Written | Labelled | Fact | Proposal)

    @property
    def can_file(self) -> bool:
        return isinstance(self.chosen, Fact | Hit)

    @property
    def can_cite(self) -> bool:
        return isinstance(self.chosen, Hit | Labelled)

    def scopes(self) -> list[str]:
        topic = self.place.spot.kind == "topic"
        reviewing = topic and self.place.mode == "review"
        applying = {"working": self.jobs.busy, "changes": reviewing, "topic": topic}
        narrow = [scope for scope, applies in applying.items() if applies]
        return [*narrow, "memory", "page", "anywhere"]

    async def save(self, leaving: bool = False) -> None:
        if self._shown:
            self.place.positions[self._shown] = self.cards.position
        await asyncio.to_thread(self.place.keep_unsaved, self.services)

    async def poll(self) -> None:
        await asyncio.to_thread(self.place.keep_unsaved, self.services)
        await self.refresher.poll()
        if not self.retired:
            self._status_bar.repaint()
        if time.monotonic() >= self._look_at and not self._loading.locked():
            await self._refreshed(True)

    async def _refreshed(self, complete: bool) -> None:
        app, self._look_at = self.workbench, time.monotonic() + LOOK_SECONDS
        if complete and await asyncio.to_thread(stamp, app.services) != self._stamp:
            app.spawn(self.reload())

    async def reload(self) -> None:
        app = self.workbench

        def load(tick: Tick) -> contents.Contents:
            def progress(done: int, total: int) -> None:
                tick()
                self._labelling = f"labelling by rule {100 * done // max(1, total)}%"

            self._stamp = stamp(app.services)
            return contents.load(app.services, progress)

        async with self._loading:
            if self.retired:
                return
            try:
                self.contents = await stoppable(load)
            finally:
                self._labelling = ""
            self._loads += 1
            if self.place.is_fresh and self.contents.here:
                self.place.spot = self.contents.here
        await self.sync()

    async def wrote(self, message: str, undo: Callable[[], object]) -> None:
        """Show and announce a write, and record how to undo it. Every write ends here."""
        self.place.steps.append(Step(message, undo))
        await self.reload()
        self.footer.say(message, "good", [(self.key("memory_undo"), "undo")])

    async def ready(self) -> None:
        """Wait until the page has loaded and caught up, so that a command can read the cursor."""
        await self.loaded.wait()
        self.place.is_fresh = False
        await self.sync()

    async def go(self, pane: Pane, spot: Spot | None = None, mode: Mode | None = None) -> None:
        self._enter(spot or self.place.spot)
        self.place.pane, self.place.mode = pane, mode or self.place.mode
        await self.sync()

    def _enter(self, spot: Spot) -> None:
        if spot != self.place.spot:
            self.place.spot, self.place.mode = spot, "dossier"

    def _relist(self) -> None:
        rows = contents.rows(self.contents, self.place.found, self.palette)
        at = next((i for i, row in enumerate(rows) if row.value == self.place.spot), self.list.index)
        self.list.show(rows, at)
        if self._loads and self.list.value:
            self._enter(self.list.value)

    async def sync(self) -> None:
        place, palette = self.place, self.palette
        async with self.syncing:
            if self.retired or not self._loads:
                return
            self._relist()
            shown = place.spot, place.mode
            wanted = shown, self._loads, palette, id(place.found), len(place.unfolded)
            if wanted != self._built_for:
                sheet = await asyncio.to_thread(Sheets(self.workbench, self.place, self.contents).of, *shown)
                await self.save()
                self._titles["cards"], self._shown, self._built_for = sheet.title, shown, wanted
                self.cards.show(sheet.cards, place.positions.get(shown, 0))
            await self._show_source()
            if self.is_attached:
                self._arrange()
                self.redraw()

    async def _show_source(self) -> None:
        card = self.cards.card
        if not card.sources or (wanted := (card.sources, card.text, self.palette)) == self._sourced:
            return
        self._sourced = wanted
        title, blocks, at = await asyncio.to_thread(
            source_blocks, self.services, card.sources[-1], card.text, self.palette
        )
        if len(card.sources) > 1:
            title += f" · and {len(card.sources) - 1} more"
        self._titles["source"] = title
        self.source.show(blocks)
        self.source.reveal(at)

    def _arrange(self) -> None:
        place, palette, panes = self.place, self.palette, self.panes
        if place.pane not in panes and self._loads:
            place.pane = "cards"
        shown = [place.pane]
        if place.pane == "contents":
            shown = panes[:2]
        elif self.wide:
            shown = panes
        elif place.pane == "cards" and place.mode == "review":  # a change is judged against its source
            shown = panes[1:]
        self.cards.active = place.pane != "contents"
        self._panes.label(self._titles, place.pane, palette)
        for name, pane in self._panes.frames.items():
            pane.display = name in shown
            if name == "contents":
                pane.styles.width = max(34, self.app.size.width // 5) if self.wide else 26
            else:
                pane.styles.width, pane.styles.height = "100%", "3fr" if name == "cards" else "2fr"
        self._main.styles.width, self._main.styles.height = "1fr", "100%"

    def on_resize(self) -> None:
        self._arrange()

    def on_row_list_moved(self) -> None:
        self.place.is_fresh = False
        self.follow()

    def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        if message.again and not self.dialog:
            self.workbench.perform(self.workbench.keymap["memory_open"])

    def on_click(self, event: events.Click) -> None:
        if not self.dialog and (pane := self._panes.at(event.screen_offset)):
            self.place.pane = pane
            self.follow()

    def _header(self, width: int) -> tuple[Pieces, Pieces]:
        palette = self.palette
        left: list[Piece] = [(" Memory ", palette.strong)]
        if waiting := sum(each.review for each in self.contents.projects):
            left.append((f"  ± {waiting:,} to review", palette.warning))
        return with_tabs(self, "memory_page", left, [], width)

    def _status(self, width: int) -> tuple[Pieces, Pieces]:
        palette = self.palette
        if self.jobs.busy:
            job = self.jobs.running[0]
            return [
                (f" {job.status[0].upper()}{job.status[1:]}… ", palette.accent),
                *progress_bar(job.done, job.total, palette),
            ], []
        if self.project and self.place.mode == "review":
            said = "Nothing changes until you accept it. What you reject does not come back."
        elif self.project and not self.project.built and self.place.pane != "contents":
            said = (
                f"These lines are quoted or counted. With a model, {self.key('build_dossier')} explains them."
            )
        elif self.contents.projects:
            said = f"Each project is a topic. {self.key('add_topic')} adds a finer one."
        else:
            said = f"What you and your agents said, to read and recall. {self.key('add_topic')} adds a topic."
        busy = [(self._labelling, palette.muted)] if self._labelling else self.refresher.status(palette)
        return [(f" {said}", palette.dim)], [*busy, (" ", palette.dim)] if busy else []
