"""This module replaces our symbols with ASCII, for a terminal or a font that lacks them."""

import codecs
import os

# Each replacement is one cell wide, so that nothing moves.
_PLAIN = {
    "-": "─–—−‐·▱░▭",
    "|": "│┃║▍▏",
    "+": "├┤╭╮╯╰┏┓┗┛┬┴┼Δ",
    ":": "╎┊",
    "~": "╌≈…",
    ".": "┈",
    "=": "═≡±",
    "x": "╳×",
    "X": "✗",
    "#": "█▐■▰",
    "_": "□",
    ">": "▌▸›→↳↗»",
    "<": "←",
    "^": "↑↱",
    "v": "↓✓",
    "*": "●•✦",
    "o": "○◦",
    "@": "◉",
    "D": "◆",
    "M": "◈",
    "/": "⊘⠹⠼⠧",
    "\\": "⠋⠙⠸⠴⠦⠇⠏",
    "0": "∅",
    "%": "↻",
    "P": "¶",
    '"': "“”",
    "'": "‘’",
    "?": "\ufffd" + "".join(map(chr, range(0x2400, 0x2422))),
}
# Whatever else draws boxes and blocks, as Markdown's tables and rules do.
_TABLE = dict.fromkeys(range(0x2500, 0x25A0), "-")
_TABLE |= {ord(glyph): plain for plain, glyphs in _PLAIN.items() for glyph in glyphs}


def wants_ascii(encoding: str | None) -> bool:
    """Returns True if `TDAG_ASCII` says so, or if the locale is not UTF-8."""
    chosen = os.environ.get("TDAG_ASCII", "").strip().lower()
    if chosen:
        return chosen not in ("0", "no", "false", "off")
    return codecs.lookup(encoding or "utf-8").name != "utf-8"


def in_ascii(text: str, encoding: str | None) -> str:
    """Other people's letters stay, as far as the encoding has them."""
    from unicodedata import combining, east_asian_width

    def shown(character: str) -> str:
        if character.encode(encoding or "utf-8", "ignore"):
            return character
        return "" if combining(character) else "??" if east_asian_width(character) in "WF" else "?"

    text = text.translate(_TABLE)
    return text if text.isascii() else "".join(map(shown, text))
