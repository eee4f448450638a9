"""The Atlas page lays out the projects, their sessions or the hits of a search, and a preview."""

import asyncio
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ...core.base.errors import Problem
from ...core.base.text import count, excerpt
from ...core.graph.model import now
from ...core.history.hits import Hit, Hits
from ...core.history.sessions import SessionEntry
from ...core.mirror.overview import Overview, name_of, note_visit
from ...services import mirrors
from ..flows.refresher import Refresher
from ..page import Page, with_tabs
from ..widgets.blocks import BLANK, Block, paragraph
from ..widgets.cells import Piece, Pieces
from ..widgets.document import Document
from ..widgets.lines import Bar, LineView
from ..widgets.panes import Panes
from ..widgets.rows import LeadingList, RowList
from .hits import Search, hit_blocks, hit_rows, hits_title
from .labels import LazyRows, project_column, project_row, session_blocks, session_row
from .listing import ALL, Filter, Filtering, Project, projects_of
from .place import Pane, Place

ROOM_FOR_PROJECTS = 70  # below this width a session's title needs their column
THREE_COLUMNS = 150  # from this width the preview stands beside the sessions, not under them


class AtlasPage(Page):
    DEFAULT_CSS = "AtlasPage .beside { layout: horizontal; }"
    other_scopes = ("sessions", "hits")

    def __init__(self) -> None:
        super().__init__()
        self.place = self.workbench.place(Place)
        self.overview = Overview([], {}, set())
        self.refresher = Refresher(self, self._refreshed)
        self.projects = LeadingList[Project](lambda project: self.enter_project(project.folder))
        self.sessions: RowList[SessionEntry] = RowList()
        self.hits: RowList[Hit] = RowList()
        self.preview = Document()
        self._panes = Panes[Pane](
            {
                "projects": self.projects,
                "sessions": self.sessions,
                "hits": self.hits,
                "preview": self.preview,
            }
        )
        self._main = Widget(self._panes["sessions"], self._panes["hits"], self._panes["preview"])
        self._bars = Bar(partial(header, self), id="header"), Bar(partial(status, self))
        self.listed: list[Project] = []
        self._listed_for = self.palette
        self._previewed: object = None
        self._loading = asyncio.Lock()
        self.total = 0
        self._drawn = False
        self._arranged: object = None
        self._arriving = asyncio.create_task(self._load(arriving=True))  # while the widgets are mounted

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self._bars[0]
        yield Widget(self._panes["projects"], self._main, id="panes")
        yield self._bars[1]
        yield self.footer

    async def on_mount(self) -> None:
        try:
            self._adopt(await self._arriving)
        except Problem as problem:
            self.say(str(problem), "error")
        self.relist()
        self.call_after_refresh(self._begin)

    def _begin(self) -> None:
        """Start the background work. This runs after the first frame, which its threads would slow down."""
        self._drawn = True
        self.redraw()
        self.follow()
        self.refresher.start()

    @property
    def view(self) -> LineView:
        return self._panes.views[self.place.pane]

    @property
    def panes(self) -> list[Pane]:
        return ["hits", "preview"] if self.place.found else ["projects", "sessions", "preview"]

    @property
    def chosen(self) -> SessionEntry | Hit | None:
        return self.hits.value if self.place.found else self.sessions.value

    def scopes(self) -> list[str]:
        return ["atlas", "hits" if self.place.found else "sessions", "page", "anywhere"]

    async def save(self, leaving: bool = False) -> None:
        self._note_cursors(keep_top=True)

    async def poll(self) -> None:
        await self.refresher.poll()
        if not self.retired:
            self._bars[1].repaint()

    async def reload(self, always: bool = False) -> None:
        async with self._loading:
            latest = await self._load()
            if not self.retired and self.is_attached and (always or latest != self.overview):
                self._note_cursors()
                self._adopt(latest)
                self.relist()

    async def _load(self, arriving: bool = False) -> Overview:
        if arriving:
            await asyncio.to_thread(self.place.arrive, self.services)
        return await asyncio.to_thread(mirrors.sessions, self.services, self.place.visit)

    def _adopt(self, latest: Overview) -> None:
        self.overview = latest
        self.total = [each.kind for each in latest.sessions].count("conversation")

    async def _refreshed(self, complete: bool) -> None:
        # An empty list says something else once it is known to be complete.
        await self.reload(always=complete and not self.overview.sessions)
        if complete and not self.retired:
            visit = await asyncio.to_thread(
                note_visit, self.workbench.services.store, self.overview.sessions, now()
            )
            self.place.visit = self.place.visit or visit
            self._bars[1].repaint()

    def go(self, pane: Pane) -> None:
        self.place.pane = pane
        self._arrange()
        self.redraw()

    def narrow(self, wanted: Filter) -> None:
        """The cursor stays on its session, unless the words or the order ask for the top of the list."""
        self._note_cursors()
        if (wanted.words.strip() and wanted.words != self.place.filter.words) or (
            wanted.order != self.place.filter.order
        ):
            self.place.session = ""
        self.place.filter, self.sessions.index = wanted, 0
        self.relist()

    def enter_project(self, folder: str) -> None:
        self.place.project, self.place.session, self.sessions.index = folder, "", 0
        self._list_sessions()

    def show_hits(self, search: Search | None, found: Hits | None, at: int = 0) -> None:
        self._note_cursors()
        place = self.place
        place.search, place.found, place.hit = search, found, at
        place.pane = "hits" if found else "sessions"
        self.relist()

    def _note_cursors(self, keep_top: bool = False) -> None:
        self.place.hit = self.hits.index
        if session := self.sessions.value:
            # While the first index fills, a cursor that was never moved stays at the top.
            settled = keep_top or self.sessions.index or self.place.visit
            self.place.session = name_of(session) if settled else ""

    def relist(self) -> None:
        place, palette = self.place, self.palette
        self._listed_for = palette
        self.listed = projects_of(self.overview, place.filter, place.here)
        if place.found:
            self.hits.show(hit_rows(place.found, palette), place.hit)
        self._list_sessions()

    def _list_sessions(self) -> None:
        place, palette, listed = self.place, self.palette, self.listed
        at = next((i for i, each in enumerate(listed) if each.folder == place.project), 0)
        self.projects.show(LazyRows(listed, partial(project_row, here=place.here, palette=palette)), at)
        sessions = listed[at].sessions
        mixed = listed[at].folder == ALL and len(listed) > 2 and self.app.size.width >= ROOM_FOR_PROJECTS
        names = project_column(listed) if mixed else {}
        width = max(map(len, {each.runner for each in sessions}), default=0)
        self.sessions.empty = self._why_empty()
        self.sessions.show(
            LazyRows(
                sessions,
                lambda each: session_row(each, self.overview, palette, names.get(each.project, ""), width),
            ),
            next(
                (
                    i
                    for i, each in enumerate(sessions if place.session else ())
                    if name_of(each) == place.session
                ),
                self.sessions.index,
            ),
        )
        self._arrange()
        if self._drawn:
            self.redraw()
            self.follow()

    def _why_empty(self) -> str:
        if not self.overview.sessions:
            if not self.refresher.completed:
                return "Looking for your coding agents' sessions…"
            return f"No coding agent's sessions were found. {self.key('sources')} adds a folder."
        if elsewhere := sum(len(each.sessions) for each in self.listed if each.folder == ALL):
            return f"None here, but {elsewhere:,} in other projects. {self.key('all_projects')} shows them."
        return f"No session fits the filter. {self.key('atlas_back')} clears it."

    async def sync(self) -> None:
        async with self.syncing:
            if self.retired:
                return
            if self._listed_for is not self.palette:
                self._note_cursors()
                self.relist()
            chosen, found, palette = self.chosen, self.place.found, self.palette
            if isinstance(chosen, Hit) and found:
                blocks = await asyncio.to_thread(hit_blocks, chosen, found, palette)
            elif isinstance(chosen, SessionEntry):
                blocks = await asyncio.to_thread(
                    session_blocks, self.services, chosen, self.overview, palette
                )
            else:
                blocks = self._introduction()
            if self.is_attached:
                shown = name_of(chosen) if isinstance(chosen, SessionEntry) else chosen
                self.preview.show(blocks, keep_place=shown == self._previewed)
                self._previewed = shown

    def _introduction(self) -> list[Block]:
        lines = (
            "The Atlas lists the sessions of your coding agents, from the logs that they keep.",
            "Open one to get a mirror: a canvas that grows with the session, and that you can prune, "
            "ask from, and hand to the next agent. The logs are only ever read.",
            f"{self.key('sources')} shows where they are looked for.",
        )
        blocks = [block for line in lines for block in (paragraph((line, self.palette.muted)), BLANK)]
        return [] if self.overview.sessions else blocks

    def _arrange(self) -> None:
        place, palette, width = self.place, self.palette, self.app.size.width
        project = self.projects.value
        titles: dict[Pane, str] = {
            "projects": "Projects",
            "sessions": f"{excerpt(project.name, 30)} · {count(len(project.sessions), 'session')}"
            if project
            else "Sessions",
            "hits": hits_title(place.search, place.found) if place.search and place.found else "",
            "preview": "Turn" if place.found else "Session",
        }
        # With nothing to list, the space is used to explain what the page is for.
        empty = bool(self.listed) and not (self.overview.sessions or place.found or place.pane == "projects")
        if empty:
            titles["preview"] = "About the Atlas"
        shown = self.panes if self.wide else ["sessions", "preview"] if empty else [place.pane]
        beside = self.wide and (width >= THREE_COLUMNS or bool(place.found))
        self._panes.label(titles, place.pane, palette)
        if self._arranged == (arranged := (place.pane, shown, beside, width)):
            return
        self._arranged = arranged
        for name, pane in self._panes.frames.items():
            pane.display = name in shown
            share = "5fr" if name == "sessions" else "4fr"
            if name == "projects":
                pane.styles.width = max(26, width // 6) if self.wide else "1fr"
            else:
                pane.styles.width, pane.styles.height = (share, "100%") if beside else ("100%", share)
        self._main.display = shown != ["projects"]
        self._main.styles.width, self._main.styles.height = "1fr", "100%"
        self._main.set_class(beside, "beside")

    def on_resize(self) -> None:
        self._arrange()

    def on_row_list_moved(self) -> None:
        self.follow()

    def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        if message.again and not self.dialog:
            self.workbench.perform(self.workbench.keymap["open_session"])

    def on_click(self, event: events.Click) -> None:
        if not self.dialog and (pane := self._panes.at(event.screen_offset)):
            self.go(pane)


def header(page: AtlasPage, width: int) -> tuple[Pieces, Pieces]:
    palette, total = page.palette, page.total
    left: list[Piece] = [(" Atlas ", palette.strong), (f"  {count(total, 'session')}", palette.dim)]
    if changed := sum(each.changed for each in page.listed if each.folder == ALL):
        left.append((f"  ● {changed:,} changed", palette.warning))
    return with_tabs(page, "atlas_page", left, [], width)


def status(page: AtlasPage, width: int) -> tuple[Pieces, Pieces]:
    palette, wanted = page.palette, page.place.filter
    progress = [*page.refresher.status(palette), (" ", palette.dim)]
    if page.place.found:
        return [
            (" Δ", palette.good),
            (" a change that a tool call made   ", palette.dim),
            ("≈", palette.warning),
            (" said, and not verified", palette.dim),
        ], progress
    left: list[Piece] = []
    if (typing := isinstance(page.dialog, Filtering)) or wanted.words:
        left = [(" / ", palette.accent), (wanted.words[-(width // 2) :], palette.strong)]
        left.append(("▏" if typing else " ", palette.accent))
    choices = (
        wanted.runner and f"only {wanted.runner}",
        wanted.changed and "only changed",
        wanted.subthreads and "with sub-threads",
    )
    left += [(f" {choice} ·", palette.accent) for choice in choices if choice]
    order = "by title" if wanted.order == "title" else f"{wanted.order} first"
    columns = not page.wide and page.place.pane == "sessions" and page.sessions.rows and not progress[1:]
    return [*left, (f" {order}", palette.dim)], [("age turns  ", palette.dim)] if columns else progress
