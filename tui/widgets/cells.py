"""This fits styled text into terminal cells, and formats counts, meters and times.

All one-line text is sanitised here, and none is read as markup.
"""

import os
import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ...core.base.projects import holds
from ...core.base.text import one_line, visible
from ...themes.palette import Palette

Piece = tuple[str, Style]
Pieces = Sequence[Piece]

CROWDED = 0.8  # the share of a window from which a request is shown as nearly too long
_PLAIN = Style()


def _clean(text: str) -> str:
    return visible(text).replace("\n", " ").replace("\t", " ")


def width_of(pieces: Pieces) -> int:
    return sum(cell_len(_clean(text)) for text, _ in pieces)


def _within(pieces: Pieces, room: int) -> tuple[list[Segment], int]:
    """Return as much as fits, with an ellipsis if it was cut, and the room that is left."""
    segments = []
    for text, style in pieces:
        text = _clean(text[: 4 * room + 4])
        length = cell_len(text)
        if length > room:
            if room:
                segments.append(Segment(set_cell_size(text, room - 1) + "…", style))
            return segments, 0
        segments.append(Segment(text, style))
        room -= length
    return segments, room


def fit(left: Pieces, right: Pieces, width: int) -> Strip:
    """Lay out one line. If both sides do not fit, the left one is cut first."""
    width = max(width, 0)
    ending, room = _within(right, width)
    gap = 1 if ending and room else 0
    beginning, room = _within(left, room - gap)
    return Strip([*beginning, Segment(" " * (room + gap), _PLAIN), *ending], width)


def under_cursor(strip: Strip, palette: Palette) -> Strip:
    def lit(style: Style | None) -> Style:
        if palette.cursor.reverse:  # reversing each colour on its own would make a patchwork
            return palette.cursor
        return (palette.muted if style == palette.dim else style or _PLAIN) + palette.cursor

    return Strip((Segment(text, lit(style)) for text, style, _ in strip), strip.cell_length)


def hints(pairs: Iterable[tuple[str, str]], palette: Palette) -> list[Piece]:
    """Keys and what they do, as in the footer."""
    return [
        piece for key, word in pairs for piece in ((f" {key}", palette.accent), (f" {word} ", palette.muted))
    ]


def short(number: int) -> str:
    """A count in at most five cells."""
    if number < 10_000:
        return f"{number:,}"
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1_000_000:.1f}M"


def difference(tokens: int, palette: Palette) -> list[Piece]:
    if not tokens:
        return [("±0", palette.dim)]
    return [(f"+{short(tokens)}", palette.warning) if tokens > 0 else (f"−{short(-tokens)}", palette.good)]


def meter(tokens: int, window: int | None, palette: Palette, cells: int = 8) -> list[Piece]:
    """A request's size against the model's window."""
    if window is None:
        return [(f"≈{short(tokens)} tokens", palette.text), (" · window unknown", palette.dim)]
    share = tokens / window
    style = palette.error if share >= 1 else palette.warning if share >= CROWDED else palette.accent
    filled = int(share * cells) + 1 if tokens else 0
    return [
        (f"≈{short(tokens)} tokens", palette.text if share < CROWDED else style),
        (f" of {short(window)} ", palette.muted),
        *([("· too long", style)] if share >= 1 else bar(filled, cells, style, palette)),
    ]


def checkbox(on: bool, palette: Palette) -> Piece:
    return ("[x] ", palette.accent) if on else ("[ ] ", palette.dim)


def bar(filled: int, cells: int, style: Style, palette: Palette) -> list[Piece]:
    filled = min(filled, cells)
    return [("▰" * filled, style), ("▱" * (cells - filled), palette.dim)]


def progress_bar(done: int, total: int, palette: Palette, cells: int = 8) -> list[Piece]:
    return bar(cells * done // total if total else 0, cells, palette.accent, palette)


def moment(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC" if time else ""


def from_home(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")  # noqa: PTH111  (Path.home raises if there is none)
    return f"~{path[len(home) :]}" if home and holds(home, path) else path


_EMPHASIS = re.compile(r"\*\*|`+\w*\n|`|^#+ ", re.MULTILINE)


def opening(markdown: str, length: int) -> str:
    """Gives the first words on one line, without the marks of emphasis."""
    return one_line(_EMPHASIS.sub("", markdown[: length * 3]), length)
