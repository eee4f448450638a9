"""This draws a code block's header and its highlighted lines."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from rich.style import Style

from ...themes.palette import Palette
from .blocks import Code, diff_style
from .cells import width_of
from .wrapping import Row, chopped, text_of, wrapped

if TYPE_CHECKING:
    from pygments.lexer import Lexer
    from pygments.token import _TokenType

WRAPPED = "↳ "
_DIFFS = ("diff", "patch", "udiff")


def header_rows(info: str, code: Code, width: int, palette: Palette) -> list[Row]:
    title = [(f"{code.number} ", palette.heading)] if code.number else []
    title += [(f"{info} ", palette.muted)] if info else []
    rows = wrapped(title, width)
    rows[-1].append(("─" * (width - width_of(rows[-1])), palette.border))
    return rows


def code_rows(text: str, code: Code, width: int, palette: Palette) -> Iterator[Row]:
    surface = Style(bgcolor=palette.surface)
    gutter = len(WRAPPED) if width > 2 * len(WRAPPED) else 0
    room = width - gutter
    for index, line in enumerate(_highlighted(text, code, palette)):
        source = text_of(line)
        indent = min(len(source) - len(source.lstrip(" ")), room // 2)
        for y, part in enumerate(chopped(line, room, room - indent)):
            continues = y or (code.continued and not index)
            margin = (WRAPPED if continues else "  ")[:gutter] + (" " * indent if y else "")
            row = [(margin, palette.dim), *part]
            row.append((" " * (width - width_of(row)), palette.text))
            yield [(each, style + surface) for each, style in row]


def _highlighted(text: str, code: Code, palette: Palette) -> list[Row]:
    if code.language in _DIFFS:
        return [[(line, diff_style(line, palette))] for line in text.split("\n")]
    source = f"{code.inside}\n{text}\n"
    known = code.language and code.language in _languages()
    tokens = list(_lexer(code.language).get_tokens_unprocessed(source)) if known else []
    if "".join(value for _, _, value in tokens) != source:  # Some lexers drop or change text.
        return [[(line, palette.text)] for line in text.split("\n")]
    lines: list[Row] = [[]]
    for _, token, value in tokens:
        style = palette.text + _token_style(palette.code, token)
        for index, part in enumerate(value.split("\n")):
            if index:
                lines.append([])
            if part:
                lines[-1].append((part, style))
    return lines[1:-1]


@cache
def _languages() -> frozenset[str]:
    """Asking Pygments for a name that it lacks would search every installed package for plugins."""
    from pygments.lexers import get_all_lexers

    return frozenset(name for _, names, _, _ in get_all_lexers(plugins=False) for name in names)


@cache
def _lexer(language: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language, startinline=True)


@cache
def _token_style(theme: str, token: "_TokenType") -> Style:
    from rich.syntax import Syntax

    if token[:1] == ("Error",):  # Answers hold fragments, which a lexer takes for errors.
        return Style()
    style = Syntax.get_theme(theme).get_style_for_token(token)
    return Style(color=style.color, bold=style.bold, italic=style.italic)
