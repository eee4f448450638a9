"""This loads the left pane, which counts what memory holds, and records where the user is on the page."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Literal, NamedTuple

from ...core.base.errors import Problem
from ...core.memory.overview import Coverage, Project, overview
from ...core.memory.profile import profile
from ...core.memory.recall.search import Found
from ...core.memory.topics import inbox
from ...core.memory.topics.labels import Progress
from ...core.store.unsaved import UnsavedEdits
from ...services.home import Services
from ...services.topics import projects_for
from ...themes.palette import Palette
from ..widgets.cells import Piece, Pieces
from ..widgets.rows import Row

_UNSAVED = "memory unsaved"

Pane = Literal["contents", "cards", "source"]
Mode = Literal["dossier", "review", "turns"]


class Spot(NamedTuple):
    """A row of the contents."""

    kind: Literal["found", "profile", "topic", "no topic", "inbox", "sources", "settings"]
    id: str = ""


class Step(NamedTuple):
    message: str
    undo: Callable[[], object]


class Place:
    def __init__(self) -> None:
        self.pane: Pane = "contents"
        self.spot = Spot("profile", "preferences")
        self.mode: Mode = "dossier"
        self.is_fresh = True  # until a key is pressed, the cursor goes to the working folder's project
        self.positions: dict[tuple[Spot, Mode], int] = {}
        self.found: Found | None = None
        self.unfolded: set[tuple[str, str]] = set()  # sessions that list all their hits
        self.steps: list[Step] = []
        self._unsaved: UnsavedEdits | None = None

    def unsaved(self, services: Services) -> UnsavedEdits:
        """Return the unsaved edits. The first call reads those that an earlier run left."""
        if self._unsaved is None:
            self._unsaved = UnsavedEdits(services.store, "", _UNSAVED)
        return self._unsaved

    def keep_unsaved(self, services: Services) -> None:
        self.unsaved(services).save()


class Contents(NamedTuple):
    lines: Mapping[profile.Name, int | None] = MappingProxyType({})  # None if the file is damaged
    projects: Sequence[Project] = ()
    coverage: Coverage = Coverage(0, 0)
    inbox: int = 0
    problem: str = ""  # why the topics cannot be listed
    here: Spot | None = None  # the working folder's project


def load(services: Services, progress: Progress) -> Contents:
    paths, store = services.paths, services.store
    lines: dict[profile.Name, int | None] = dict.fromkeys(profile.NAMES)
    for name in profile.NAMES:
        with suppress(Problem):  # its own pane says why
            lines[name] = len(profile.read(paths, name))
    try:
        projects, coverage = overview(paths, store, progress)
        folders = projects_for(services)
        here = (each.topic for each in projects if each.topic.whole and each.topic.projects[0] in folders)
        spot = next((Spot("topic", topic.id) for topic in here), None)
        return Contents(lines, projects, coverage, len(inbox.waiting(paths)), here=spot)
    except Problem as problem:
        return Contents(lines, problem=str(problem))


def rows(contents: Contents, found: Found | None, palette: Palette) -> list[Row[Spot]]:
    def row(name: str, spot: Spot, right: Pieces = ()) -> Row[Spot]:
        return Row([(f" {name}", palette.text)], spot, right)

    def figure(number: int | None) -> Pieces:
        return [("✗ damaged", palette.error)] if number is None else [(f"{number or '':}", palette.muted)]

    def listed(whole: bool) -> list[Row[Spot]]:
        return [
            row(each.topic.name, Spot("topic", each.topic.id), _waiting(each, palette))
            for each in contents.projects
            if each.topic.whole == whole
        ]

    topics, projects = listed(False), listed(True)
    none = "✗ Cannot be read" if contents.problem else "Add a topic…"
    return [
        *([row(f"“{found.phrase}”", Spot("found"), figure(found.total)), Row([])] if found else []),
        Row([("You", palette.heading)]),
        *(
            row(name.title(), Spot("profile", name), figure(contents.lines.get(name, 0)))
            for name in profile.NAMES
        ),
        Row([]),
        *([Row([("Projects", palette.heading)]), *projects, Row([])] if projects else []),
        Row([("Topics", palette.heading)]),
        *(
            topics
            or [Row([(f" {none}", palette.error if contents.problem else palette.muted)], Spot("no topic"))]
        ),
        row("Inbox", Spot("inbox"), figure(contents.inbox)),
        Row([]),
        Row([("Sources", palette.heading)], Spot("sources"), [("›", palette.dim)]),
        Row([("Settings", palette.heading)], Spot("settings"), [("›", palette.dim)]),
    ]


def _waiting(project: Project, palette: Palette) -> list[Piece]:
    if project.problem:
        return [("✗ damaged", palette.error)]
    if project.review:
        return [(f"± {project.review:,} to review", palette.warning)]
    if project.facts or (project.built and project.new):
        return [(f"{project.new + project.facts:,} new", palette.accent)]
    return [(f"{project.turns:,}", palette.muted)]
