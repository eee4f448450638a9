"""This keeps large texts out of a field, which holds a short token in the place of each.

A token is spelt in lone surrogates. No text that enters the field keeps any, so none can forge a token.
"""

import re
from itertools import count as numbers
from typing import NamedTuple

from ...core.base.text import count, storable

LARGE_LINES, LARGE_CHARACTERS = 10, 1_000
# Textual wraps and styles a whole line for each row that it draws, so past these a key would lag.
MOST_CHARACTERS, LONGEST_LINE = 50_000, 3_000

TOKEN = "\ud800[\udc00-\udc09]+"
_TOKEN = re.compile(f"({TOKEN})")
_DIGITS = {ord(str(digit)): 0xDC00 + digit for digit in range(10)}
# Textual would turn each of these into a plain line break.
_STAND_INS = {ord(each): 0xDD00 + at for at, each in enumerate("\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")}
_STOOD_FOR = {stand_in: code for code, stand_in in _STAND_INS.items()}


class Fold(NamedTuple):
    text: str
    label: str  # as long as its token, so that columns in the field are columns on the screen


def is_large(text: str) -> bool:
    return len(text) > LARGE_CHARACTERS or _line_count(text) > LARGE_LINES


def is_unwieldy(text: str) -> bool:
    return len(text) > MOST_CHARACTERS or any(len(line) > LONGEST_LINE for line in text.split("\n"))


def _line_count(text: str) -> int:
    return text.count("\n", 0, -1) + 1


def spelt_out(text: str) -> str:
    """Return a text as the field holds it when it is not folded."""
    return storable(text).translate(_STAND_INS)


def token_spans(line: str) -> list[tuple[int, int]]:
    return [found.span() for found in _TOKEN.finditer(line)]


class Folds:
    def __init__(self) -> None:
        self._folds: dict[str, Fold] = {}
        self._numbers = numbers()

    def fold(self, text: str) -> str:
        lines = _line_count(text)
        label = f"[pasted {count(lines, 'line') if lines > 1 else count(len(text), 'character')}]"
        token = "\ud800" + str(next(self._numbers)).zfill(len(label) - 1).translate(_DIGITS)
        self._folds[token] = Fold(storable(text), label)
        return token

    def fit(self, text: str) -> str:
        """Fold an unwieldy draft, but for its first and last lines, which often hold the question."""
        if not is_unwieldy(text):
            return spelt_out(text)
        start = text.find("\n", 0, LARGE_CHARACTERS) + 1
        end = text.rfind("\n", max(start, len(text) - LARGE_CHARACTERS))
        end = len(text) if end < 0 else end
        return spelt_out(text[:start]) + self.fold(text[start:end]) + spelt_out(text[end:])

    def keep_only(self, held: str) -> None:
        self._folds = {token: self._folds[token] for token in _TOKEN.findall(held)}

    def pieces(self, held: str) -> list[str]:
        return [
            self._folds[part].text if part in self._folds else part.translate(_STOOD_FOR)
            for part in _TOKEN.split(held)
            if part
        ]

    def labelled(self, line: str) -> str:
        return _TOKEN.sub(lambda token: self._folds[token[0]].label, line).translate(_STOOD_FOR)
