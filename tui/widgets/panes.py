"""This holds a page's named views, each in a frame with a title."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from rich.text import Text
from textual.geometry import Offset
from textual.widget import Widget

from ...core.base.text import visible
from ...themes.palette import Palette
from .lines import LineView

_N = TypeVar("_N", bound=str)


class Panes(Generic[_N]):
    def __init__(self, views: Mapping[_N, LineView]) -> None:
        self.views = views
        self.frames = {name: Widget(view, id=f"{name}-pane", classes="pane") for name, view in views.items()}
        self._titles: dict[_N, object] = {}

    def __getitem__(self, name: _N) -> Widget:
        return self.frames[name]

    def label(self, titles: Mapping[_N, str], active: _N, palette: Palette) -> None:
        for name, frame in self.frames.items():
            title = visible(titles[name]), palette.heading if name == active else palette.muted
            if title != self._titles.get(name):  # setting one draws its whole pane again
                self._titles[name], frame.border_title = title, Text(*title)
            frame.set_class(name == active, "active")

    def at(self, point: Offset) -> _N | None:
        shown = ((name, frame) for name, frame in self.frames.items() if frame.display)
        return next((name for name, frame in shown if frame.region.contains_point(point)), None)
