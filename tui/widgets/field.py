"""This is the only text input. It is imported on first use, since the first frame does not need it."""

import re
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult, Location, Selection

from ...core.base.errors import Problem
from ...core.base.text import storable, visible
from ..terminal.internals import has_styles
from .folds import TOKEN, Folds, is_large, is_unwieldy, spelt_out, token_spans

_WORD = re.compile(rf"{TOKEN}|\w+")
_SPACED_WORD = re.compile(r"\S+")


class Field(TextArea):
    """It has readline's keys. With `folding`, `text` holds a token for a large paste, so read `value`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("ctrl+a", "line_start"),
        ("ctrl+e", "line_end"),
        ("ctrl+b", "cursor_left"),
        ("ctrl+f", "cursor_right"),
        ("alt+b,alt+left", "cursor_word_left"),
        ("alt+f,alt+right", "cursor_word_right"),
        ("alt+shift+left", "cursor_word_left(True)"),
        ("alt+shift+right", "cursor_word_right(True)"),
        ("ctrl+h", "delete_left"),
        ("ctrl+u", "kill_to_start"),
        ("ctrl+k", "kill_to_end"),
        ("ctrl+w", "kill_to_space"),
        ("alt+backspace,ctrl+backspace", "kill_word_left"),
        ("alt+d,alt+delete,ctrl+delete", "kill_word_right"),
        ("ctrl+y", "yank"),
        ("ctrl+underscore", "undo"),
        ("alt+z,ctrl+shift+z", "redo"),
    ]

    def __init__(self, text: str = "", masked: bool = False, folding: bool = False) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False  # a blink is traffic, on a link that may be slow
        self.match_cursor_bracket = False
        self.masked, self.folding = masked, folding
        self._folds = Folds()
        self._given = self._loaded = self._killed = ""
        self._after_kill: tuple[str, Location] | None = None
        self.fill(text)

    def fill(self, text: str) -> None:
        """Start afresh with a text. If that is the present one, its folds stay as they are."""
        if not self.folding:
            self.load_text(text)
            self._given, self._loaded = text, self.text
        else:
            held = self.text if text == self.value else self._folds.fit(text)
            self.load_text(held)
            self._folds.keep_only(held + self._killed)
        self.selection = Selection.cursor(self.document.end)

    def change_to(self, text: str) -> None:
        """Replace the text in a way that ctrl+z undoes."""
        if not self.folding:
            self._put(text, (0, 0), self.document.end)
        elif text != self.value:
            self._put(self._folds.fit(text), (0, 0), self.document.end)

    @property
    def value(self) -> str:
        return "".join(self.pieces)

    @property
    def pieces(self) -> list[str]:
        """Return the value in pieces, in which a folded text is the same object each time."""
        if self.folding:
            return self._folds.pieces(self.text)
        # Loading a text evens out its line ends, which must not count as an edit.
        return [self._given if self.text == self._loaded else storable(self.text)]

    @property
    def selected_text(self) -> str:
        return "".join(self._folds.pieces(super().selected_text))

    @property
    def on_first_row(self) -> bool:
        return self.navigator.is_first_wrapped_line(self.cursor_location)

    @property
    def on_last_row(self) -> bool:
        return self.navigator.is_last_wrapped_line(self.cursor_location)

    def paste(self, text: str) -> None:
        """Insert a text. Right after a fold of the same text, unfold that instead."""
        row, column = self.cursor_location
        line = self.document[row]
        start = next((start for start, end in token_spans(line) if end == column), column)
        if not self.selection.is_empty or self._folds.pieces(line[start:column]) != [text]:
            self.history.checkpoint()
            self.replace(text, *self.selection, maintain_selection_offset=False)
        elif is_unwieldy(text):
            raise Problem("This paste is too long to unfold here. Edit it in $EDITOR.")
        else:
            self._put(spelt_out(text), (row, start), (row, column))

    def edit(self, edit: Edit) -> EditResult:
        """Every change passes here. It takes a token whole or not at all, and folds what is large."""
        if self.folding:
            top = self._outside_token(edit.top, forward=edit.top == edit.bottom)
            bottom = self._outside_token(edit.bottom, forward=True)
            text = self._folds.fold(edit.text) if self._should_fold(edit.text) else spelt_out(edit.text)
            edit = Edit(text, top, bottom, edit.maintain_selection_offset)
        return super().edit(edit)

    def _should_fold(self, text: str) -> bool:
        # Many small pastes would slow the field as much as one large one.
        return is_large(text) or (len(text) > self.wrap_width > 0 and is_unwieldy(self.text))

    def _put(self, held: str, start: Location, end: Location) -> None:
        """Put in a text that is already spelt as the field holds it."""
        self.history.checkpoint()
        super().edit(Edit(held, start, end, maintain_selection_offset=False))

    def _outside_token(self, place: Location, forward: bool) -> Location:
        row, column = place
        for start, end in token_spans(self.document[row]) if row < self.document.line_count else ():
            if start < column < end:
                return row, end if forward else start
        return place

    def validate_selection(self, selection: Selection) -> Selection:
        forward = selection.end > self.selection.end
        return Selection(*(self._outside_token(place, forward) for place in selection))

    def get_cursor_word_left_location(self) -> Location:
        return self._start_of(_WORD)

    def get_cursor_word_right_location(self) -> Location:
        row, column = self.cursor_location
        line = self.document[row]
        if column == len(line):
            return self.get_cursor_right_location()
        word = _WORD.search(line, column)
        return row, word.end() if word else len(line)

    def _start_of(self, word: re.Pattern[str]) -> Location:
        row, column = self.cursor_location
        if column == 0:
            return self.get_cursor_left_location()
        return row, max((found.start() for found in word.finditer(self.document[row], 0, column)), default=0)

    def action_line_start(self) -> None:
        self.move_cursor((self.cursor_location[0], 0))

    def action_line_end(self) -> None:
        row = self.cursor_location[0]
        self.move_cursor((row, len(self.document[row])))

    def action_kill_to_start(self) -> None:
        row, column = self.cursor_location
        self._kill_to((row, 0) if column else self.get_cursor_left_location())

    def action_kill_to_end(self) -> None:
        row, column = self.cursor_location
        length = len(self.document[row])
        self._kill_to((row, length) if column < length else self.get_cursor_right_location())

    def action_kill_to_space(self) -> None:
        self._kill_to(self._start_of(_SPACED_WORD))

    def action_kill_word_left(self) -> None:
        self._kill_to(self.get_cursor_word_left_location())

    def action_kill_word_right(self) -> None:
        self._kill_to(self.get_cursor_word_right_location())

    def kill_all(self) -> None:
        self.select_all()
        self._kill_to((0, 0))

    def _kill_to(self, place: Location) -> None:
        """Delete the selection, or else up to a place, and keep it for ctrl+y. Kills in a row add up."""
        cursor = self.cursor_location
        other = place if self.selection.is_empty else self.selection.start
        if killed := self.get_text_range(cursor, other):
            earlier = self._killed if self._after_kill == (self.text, cursor) else ""
            self._killed = killed + earlier if other < cursor else earlier + killed
            self._put("", cursor, other)
            self._after_kill = self.text, self.cursor_location

    def action_yank(self) -> None:
        if self._killed:
            self._put(self._killed, *self.selection)
            self._after_kill = None

    def action_cut(self) -> None:
        # Textual's would put a token on the clipboard in the place of its text.
        if not self.folding:
            super().action_cut()
        elif text := self.selected_text:
            self.app.copy_to_clipboard(text)
            self._kill_to(self.selection.start)

    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if has_styles(self) else [Strip.blank(crop.width)] * crop.height

    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index)
        if self.masked:
            return Text("•" * len(line), end="", no_wrap=True)
        shown = Text(visible(self._folds.labelled(line) if self.folding else line), end="", no_wrap=True)
        for start, end in token_spans(line):
            shown.stylize("bold", start, end)
        return shown
