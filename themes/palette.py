"""This loads a theme, which is one of ours or a TOML file in the user's `themes` folder."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from rich.color import Color, ColorParseError
from rich.errors import StyleSyntaxError
from rich.style import Style

from ..core.base.errors import Problem
from ..core.base.files import read_toml
from ..core.base.paths import Paths

VERSION = 1
_OURS = Path(__file__).parent
_CODE_THEMES = ("ansi_dark", "ansi_light", "github-dark", "friendly")


class Palette(NamedTuple):
    name: str
    dark: bool
    code: str  # a Pygments style
    background: Color
    surface: Color
    text: Style
    muted: Style
    dim: Style
    border: Style
    accent: Style
    reference: Style
    good: Style
    warning: Style
    error: Style
    cursor: Style
    highlight: Style

    @property
    def strong(self) -> Style:
        return self.text + Style(bold=True)

    @property
    def heading(self) -> Style:
        return self.accent + Style(bold=True)


STYLES = Palette._fields[5:]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    dark: bool
    code: str
    background: str
    surface: str
    styles: dict[str, str]
    version: int = VERSION
    base: str = ""


def _files(folder: Path) -> dict[str, Path]:
    found = sorted(folder.glob("*")) if folder.is_dir() else []
    return {path.stem.lower(): path for path in found if path.suffix.lower() == ".toml"}


def theme_files(paths: Paths) -> dict[str, Path]:
    return _files(_OURS) | _files(paths.config / "themes")


def load_palette(paths: Paths, name: str) -> Palette:
    name, files = name.strip().lower(), theme_files(paths)
    if name not in files:
        raise Problem(
            f"There is no theme '{name}'. Set `theme` in config.toml to one of: {', '.join(files)}."
        )
    path = files[name]
    table = _lower_keys(read_toml(path))
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise Problem(f"{path} is for a newer thoughtdag (version {version}). Upgrade to use it.")
    if path.parent != _OURS:
        ours = _files(_OURS)
        default = "light" if table.get("dark") is False else "dark"
        if (base := str(table.get("base", default)).lower()) not in ours:
            raise Problem(f"{path}: there is no base theme '{base}'. Choose one of: {', '.join(ours)}.")
        inherited = read_toml(ours[base])
        if isinstance(table.get("styles"), dict):
            table["styles"] = inherited["styles"] | table["styles"]
        table = inherited | table
    try:
        file = msgspec.convert(table, _File, strict=False)
        if unknown := file.styles.keys() - STYLES:
            raise Problem(f"{path}: there is no style '{min(unknown)}'. The styles are {', '.join(STYLES)}.")
        styles = [Style.parse(file.styles[style]) for style in STYLES]
        colours = Color.parse(file.background), Color.parse(file.surface)
    except (msgspec.ValidationError, StyleSyntaxError, ColorParseError) as error:
        raise Problem(f"{path} has a bad setting: {error}. Mend it, or choose another theme.") from None
    if file.code not in _CODE_THEMES:
        from pygments.styles import get_all_styles

        if file.code not in get_all_styles():
            raise Problem(f"{path}: `code` is not a Pygments style. Try one of: {', '.join(_CODE_THEMES)}.")
    return Palette(name, file.dark, file.code, *colours, *styles)


def without_colour(palette: Palette) -> Palette:
    """Under `NO_COLOR`, a weight or a line tells apart what otherwise differs only in colour."""
    bold = Style(bold=True)
    return palette._replace(
        name="no colour",
        accent=bold,
        warning=bold,
        error=bold,
        border=palette.dim,
        highlight=Style(underline=True) + bold,
    )


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.lower(): _lower_keys(value) if isinstance(value, dict) else value for key, value in table.items()
    }
