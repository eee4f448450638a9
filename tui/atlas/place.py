"""This records where the user is in the Atlas. It outlasts the page, so that they return to that place."""

from pathlib import Path
from typing import Literal

from ...core.base.projects import project_of
from ...core.history.hits import Hits, Move
from ...core.mirror.overview import last_visit
from ...services.home import Services
from .hits import Search
from .listing import Filter

Pane = Literal["projects", "sessions", "hits", "preview"]


class Place:
    def __init__(self) -> None:
        self.here = ""  # the project that the workspace was started in
        # This is fixed at the start, or opening one changed session would clear the others' badges.
        self.visit: str | None = None
        self.pane: Pane = "sessions"
        self.filter = Filter()
        self.project: str | None = None  # None means the first project, until the user chooses
        self.session = ""
        self.search: Search | None = None
        self.found: Hits | None = None
        self.hit = 0
        self.moves: tuple[Search, list[Move]] | None = None  # what the last `why` advised linking
        self.asked = {"why": "", "find": ""}

    def arrive(self, services: Services) -> None:
        self.visit = self.visit or last_visit(services.store)
        try:
            cwd = str(Path.cwd())
        except OSError:
            return
        self.here = project_of(cwd) or cwd
