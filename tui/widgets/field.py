"""This is the only text input. It is imported on first use, since the first frame does not need it."""

from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea

from ...core.base.text import storable, visible
from ..terminal.internals import has_styles


class Field(TextArea):
    def __init__(self, text: str = "", masked: bool = False) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False  # a blink is traffic, on a link that may be slow
        self.match_cursor_bracket = False
        self.masked = masked
        self.fill(text)

    def fill(self, text: str) -> None:
        self.load_text(text)
        self._given, self._loaded = text, self.text
        self.selection = type(self.selection).cursor(self.document.end)

    def change_to(self, text: str) -> None:
        """Replace the text in a way that ctrl+z undoes."""
        self.replace(text, (0, 0), self.document.end, maintain_selection_offset=False)

    @property
    def value(self) -> str:
        """Return the text, as it was given if it is unedited, since loading it evens out its line ends."""
        return self._given if self.text == self._loaded else storable(self.text)

    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if has_styles(self) else [Strip.blank(crop.width)] * crop.height

    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index)
        return Text("•" * len(line) if self.masked else visible(line), end="", no_wrap=True)
