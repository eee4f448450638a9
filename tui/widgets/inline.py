"""This styles one line of Markdown. It takes out only the signs of code spans and of clear bold text."""

import re
from unicodedata import east_asian_width

from rich.style import Style

from ...themes.palette import Palette
from .cells import Piece
from .wrapping import joined

CODE_SPAN = re.compile(r"(?<![`\\])(?P<ticks>`++)(?P<code>(?:[^`]++|(?!(?P=ticks)(?!`))`++)++)(?P=ticks)")
# A dollar sign that a letter or a digit follows does not close a formula, since it starts a price or a name.
_FORMULA = (
    r"\$\$.+?\$\$|\\\(.{0,500}?\\\)|\\\[.{0,500}?\\\]"
    r"|\$(?:[^\s$`][^$`]*+(?<!\s)| [^$`]++(?<= ))\$(?![0-9A-Za-z{(])"
)
# Nothing inside these is markup.
LITERAL = re.compile(f"{CODE_SPAN.pattern}|{_FORMULA}")

_BOLD = re.compile(r"(?<![*\\])(\*{2,3})(?=[^\s*,;)\]}])((?:[^*]|\*(?!\*))++)(?<![\s\\(\[{=])\1(?!\*)")
# These keep their signs, which may be a glob or an index.
_ITALIC = re.compile(r"(?<![^\s(])\*([\"“]?[^\W\d_][^*]*+)(?<![\s/(])\*(?![^\s.,;:!?)])")
_LINK = re.compile(r"(?<![\w\]])\[([^\[\]]++)\]\([^\s()]++\)")
_SIGNS = re.compile(r"[`*\[]")


def styled(line: str, base: Style, palette: Palette) -> list[Piece]:
    if not _SIGNS.search(line):
        return [(line, base)]
    styles: list[Style | None] = [base] * len(line)  # A sign that is taken out has none.

    def paint(start: int, end: int, style: Style | None) -> None:
        styles[start:end] = [
            None if each is None or style is None else each + style for each in styles[start:end]
        ]

    for found in LITERAL.finditer(line):
        if code := found["code"]:
            start, end = found.span("code")
            if code[0] == code[-1] == " " and "`" in code:
                start, end = start + 1, end - 1
            paint(found.start(), start, None)
            paint(start, end, palette.reference)
            paint(end, found.end(), None)
    masked = LITERAL.sub(lambda found: "\0" * len(found[0]), line)
    for pattern, style in ((_ITALIC, Style(italic=True)), (_LINK, palette.accent)):
        for found in pattern.finditer(masked):
            paint(found.start(), found.start(1), palette.muted)
            paint(*found.span(1), style)
            paint(found.end(1), found.end(), palette.muted)
    at = 0
    while bold := _BOLD.search(masked, at):
        at = bold.start(2)
        if _is_bold(bold):
            paint(*bold.span(1), None)
            paint(*bold.span(2), Style(bold=True, italic=len(bold[1]) == 3 or None))
            paint(bold.end(2), bold.end(), None)
            at = bold.end()
    return joined(line, styles)


def _is_bold(found: re.Match[str]) -> bool:
    """Two pairs of stars may also be powers, unpacked arguments, globs or a part of an address."""
    line, inside = found.string, found[2]
    before, after = line[: found.start()][-1:], line[found.end() :][:1]
    if "://" in line[: found.start()].rpartition(" ")[2] and not _has_wide(before + inside[0]):
        return False
    if "/" in (before, inside[0]) and (inside[-1] == "/" or after == inside[0] or "*" in inside):
        return False
    if before in ("'", '"') and inside[0] == before:
        return False
    if (_in_word(before) or before in (")", "]")) and not _has_wide(inside[0]):
        return False
    if _in_word(after) or after == "(":
        return inside[-1] == ":" or _has_wide(before + inside)
    return True


def _has_wide(text: str) -> bool:
    """Chinese, Japanese and Korean put no spaces around markup."""
    return any(east_asian_width(character) in ("W", "F") for character in text)


def _in_word(character: str) -> bool:
    return (character.isalnum() or character == "_") and not _has_wide(character)
