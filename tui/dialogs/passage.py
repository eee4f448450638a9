"""This dialog picks a passage by keyboard, first a sentence at a time and then word by word."""

from bisect import bisect_right

from textual.app import ComposeResult
from textual.widgets.text_area import Selection

from ..widgets.field import Field
from ..widgets.footer import Hints
from ..widgets.passage import Passage
from .dialog import Dialog

_SELECT = {"j": 1, "k": -1, "down": 1, "up": -1, "ctrl+d": 10, "ctrl+u": -10, "pagedown": 10, "pageup": -10}
_SELECT |= {"G": 10**9, "g": -(10**9)}
_GROW = {"J": 1, "K": -1, "shift+down": 1, "shift+up": -1}
_END = {"l": 1, "h": -1, "right": 1, "left": -1}
_START = {"L": 1, "H": -1, "shift+right": 1, "shift+left": -1}


class PassagePicker(Dialog[str]):
    def __init__(self, title: str, text: str) -> None:
        super().__init__(title, tall=True)
        self.passage = Passage([text])
        self.field = Field(text)
        self.field.read_only = True
        self.field.show_cursor = self.field.can_focus = False
        self._line_starts = [0]
        for line in text.splitlines(keepends=True):
            self._line_starts.append(self._line_starts[-1] + len(line))
        del self._line_starts[self.field.document.line_count :]

    def compose(self) -> ComposeResult:
        yield self.field

    def on_mount(self) -> None:
        self._show()

    def hints(self) -> Hints:
        return [
            ("enter", "pick"),
            ("j/k", "sentence"),
            ("J/K", "more, less"),
            ("H/L", "start"),
            ("h/l", "end"),
        ]

    async def press(self, key: str) -> bool:
        if key == "enter":
            self.finish(self.passage.value)
        elif key in _SELECT:
            self.passage.select(_SELECT[key])
        elif key in _GROW:
            self.passage.move_end(_GROW[key], by_word=False)
        elif key in _END:
            self.passage.move_end(_END[key], by_word=True)
        elif key in _START:
            self.passage.move_start(_START[key])
        self._show()
        return True

    def _show(self) -> None:
        def place(offset: int) -> tuple[int, int]:
            row = bisect_right(self._line_starts, offset) - 1
            return row, offset - self._line_starts[row]

        start, end = map(place, self.passage.within(0))
        self.field.selection = Selection(start, end)
        top, bottom = (self.field.wrapped_document.location_to_offset(each).y for each in (start, end))
        height, shown = self.field.size.height, self.field.scroll_offset.y
        if height and not shown <= top <= bottom < shown + height:
            self.field.scroll_to(y=max(top - height // 2, bottom - height + 1), animate=False)
