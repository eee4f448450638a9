"""This turns a palette into Textual's theme, and holds the style sheet."""

from rich.color import ANSI_COLOR_NAMES, Color
from textual.theme import Theme

from ..themes.palette import Palette

CSS = """
Page { layers: page dialog; align: center middle; background: $background; overflow: hidden; }
Bar { height: 1; }
#header { background: $surface; }
#panes { height: 1fr; layout: horizontal; }
.pane { height: 100%; width: 1fr; border: round $border-blurred; border-title-color: $foreground; }
#panes.stacked { layout: vertical; }
.stacked > .pane { width: 100%; height: 2fr; }
.stacked > Inspector.pane { height: 3fr; }
.threaded > Inspector.pane { width: 2fr; }
.pane.active { border: round $primary; }
LineView { height: 1fr; }
Field, Field:focus {
    height: auto; max-height: 40vh; border: none; padding: 0 1;
    background: $surface; scrollbar-size-vertical: 0;
}
#list { width: 3fr; max-width: 100%; }
#list > .pane, #review > .pane { width: 100%; }
#map { height: 1fr; }
#review { width: 7fr; }
#texts, #sides { layout: horizontal; height: 1fr; }
#sides > Document { width: 1fr; }
#stage { height: 1fr; align: center middle; }
#stage > Document { width: 62; height: 10; }
#stage > RowList { width: 62; height: 5; }
Dialog {
    layer: dialog; width: 100; max-width: 100%; height: auto; margin: 1 0 2 0;
    background: $surface; border: heavy $primary; border-title-style: bold;
}
Dialog.tall { width: 100%; height: 1fr; }
Dialog.tall Field, Dialog.tall Field:focus { height: 1fr; max-height: 100%; }
"""

_ANSI_NAMES = {number: name for name, number in ANSI_COLOR_NAMES.items() if number < 16}


def _css(colour: Color | None) -> str:
    if colour is None or colour.is_default:
        return "ansi_default"
    if colour.number in _ANSI_NAMES:
        return f"ansi_{_ANSI_NAMES[colour.number]}"
    return colour.get_truecolor().hex


def textual_theme(palette: Palette) -> Theme:
    own_colours = palette.background.is_default
    variables = {"border-blurred": _css(palette.border.color)}
    if own_colours:
        names = ("ansi-background", "ansi-foreground", "input-cursor-background", "input-cursor-foreground")
        variables |= dict.fromkeys(names, "ansi_default")
    return Theme(
        # A theme that was edited on disk gets a new name, so that Textual applies it again.
        f"{palette.name}-{hash(palette)}",
        primary=_css(palette.accent.color),
        foreground=_css(palette.text.color),
        background=_css(palette.background),
        surface=_css(palette.surface),
        dark=palette.dark,
        ansi=own_colours,
        variables=variables,
    )
