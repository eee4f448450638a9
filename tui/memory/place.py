"""Where the user is on the Memory page. It outlasts the page, as does work that a model is doing."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ...core.memory.recall.search import Found
from ...core.store.unsaved import UnsavedEdits
from ...services.home import Services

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
        self.positions: dict[tuple[Spot, Mode], int] = {}
        self.found: Found | None = None
        self.unfolded: set[tuple[str, str]] = set()  # conversations that list all their hits
        self.steps: list[Step] = []
        self._unsaved: UnsavedEdits | None = None

    def unsaved(self, services: Services) -> UnsavedEdits:
        """The first call reads those of an earlier run."""
        if self._unsaved is None:
            self._unsaved = UnsavedEdits(services.store, "", _UNSAVED)
        return self._unsaved

    def keep_unsaved(self, services: Services) -> None:
        self.unsaved(services).save()
