"""This finds and hides secrets across many texts.

The rules know a password by the words around it, which an answer or a highlight that repeats it lacks. So
every text is read first, and what was found in one is then hidden in all.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from ...core.text.masking import MASK, mask

LEFT_OUT = "[recalled text, left out on export]"
# Base64 of an image or a PDF, in which chance alone would spell the start of a token.
_ENCODED = re.compile(r"(?:data:[\w/.+-]+;base64,|iVBORw0K|/9j/|R0lGOD|UklGR|JVBERi0)[A-Za-z0-9+/=\r\n]+")
_PIECE = re.compile(r"[A-Za-z0-9+/]{10,}")
# A path also starts in a file URL, after an escape in JSON, and after a flag such as -I.
_PATH_START = r"(?:(?<![\w./~-])|(?<=://)|(?<=\\[nrt])|(?<= -[A-Za-z]))"
_SHORTEST_SPREAD = 6
_LONGEST_WORD = 15


class Secrets:
    """Learn everything first, then hide."""

    def __init__(self) -> None:
        self.found: set[str] = set()
        self.folders: dict[str, str] = {}  # absolute paths to hide too, each with what stands for it
        self.recalled: list[str] = []  # whole texts to leave out, wherever they are quoted
        self._spared: set[str] = set()
        self._by_rule: dict[str, str] = {}
        self._fields: set[tuple[str, str]] = set()
        self._hidden: dict[str, str] = {}

    def learn(self, text: str) -> None:
        if text not in self._by_rule:
            masked = self._by_rule[text] = text if _ENCODED.fullmatch(text) else mask(text)
            if masked != text:
                self.found.update(_masked_values(text, masked) - self._spared)

    def spare(self, text: str) -> None:
        """The user has lifted the mask from this text, so its secrets stay wherever they stand."""
        self._spared |= _masked_values(text, mask(text))
        self.found -= self._spared

    def learn_json(self, text: str) -> None:
        if text:
            self.learn_value(msgspec.json.decode(text))

    def learn_value(self, value: Any, name: str = "") -> None:
        """In JSON, a field's name may be all that gives its value away."""
        if isinstance(value, dict):
            for key, each in value.items():
                self.learn(key)
                self.learn_value(each, key)
        elif isinstance(value, list):
            for each in value:
                self.learn_value(each, name)
        elif type(value) in (str, int):
            self.learn(text := str(value) if isinstance(value, str) else "")
            if self._by_rule[text] == text and self._is_telling(name, value):
                self._fields.add((name, str(value)))
                self.found.add(str(value))

    def _is_telling(self, name: str, value: object) -> bool:
        if not re.search("(?i)pass|pw|secret|token|credential|key|auth|cookie|sig|salt", name):
            return False
        field = msgspec.json.encode({name: value}).decode()
        return mask(field) != field

    def hide(self, text: str) -> str:
        if not (self.hides and text):
            return text
        if text not in self._hidden:
            hidden = text
            if not _ENCODED.fullmatch(text):
                for each in self.recalled:
                    hidden = hidden.replace(each, LEFT_OUT)
                hidden = self._without_secrets(hidden) if self.found else hidden
                hidden = self._without_folders(hidden)
            self._hidden[text] = hidden
        return self._hidden[text]

    @property
    def hides(self) -> bool:
        return bool(self.found or self.folders or self.recalled)

    def _without_folders(self, text: str) -> str:
        for folder in sorted(self.folders, key=len, reverse=True):
            if folder in text:
                text = re.sub(rf"{_PATH_START}{re.escape(folder)}(?![\w-]|\.\w)", self.folders[folder], text)
        return text

    def _without_secrets(self, text: str) -> str:
        masked = self._by_rule.get(text) or mask(text)
        text = self._with_spared(text, masked) if self._spared and masked != text else masked
        for value in self._spreading:
            text = text.replace(value, MASK)
        return _PIECE.sub(self._hide_piece, text) if self._spreading else text

    def _with_spared(self, text: str, masked: str) -> str:
        pieces, done = [], 0
        for first, last in _masked_spans(text, masked):
            if text[first:last] not in self._spared:
                pieces += [text[done:first], MASK]
                done = last
        return "".join([*pieces, text[done:]])

    def _hide_piece(self, found: re.Match[str]) -> str:
        """A title or a quoted passage may have cut a key in two."""
        piece = found[0]
        return MASK if not _is_word(piece) and piece in self._joined else piece

    def hide_excerpt(self, excerpt: str, whole: str) -> str:
        """It masks an excerpt just as it is masked within `whole`, so that it can still be found there."""
        hidden, start = self._without_secrets(whole) if self.found else whole, whole.find(excerpt)
        if start < 0 or hidden == whole:
            return self.hide(excerpt)
        done, end, pieces = start, start + len(excerpt), []
        for first, last in _masked_spans(whole, hidden):
            if first < end and last > start:
                pieces += [whole[done:first], MASK]
                done = last
        return self.hide("".join([*pieces, whole[done:end]]))

    def hide_json(self, text: str) -> str:
        if not (self.hides and text):
            return text
        value = msgspec.json.decode(text)
        return text if (hidden := self.hide_value(value)) == value else msgspec.json.encode(hidden).decode()

    def hide_value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {self.hide(key): self.hide_value(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self.hide_value(each, name) for each in value]
        if (name, str(value)) in self._fields:
            return MASK
        return self.hide(value) if isinstance(value, str) else value

    def count_gone(self, plain: str, masked: str) -> int:
        """How many of the secrets masking took out of a text, however that text escapes them."""
        if plain == masked:
            return 0
        before, after = Counter(plain.split("\n")), Counter(masked.split("\n"))
        gone, come = ("\n".join(lines.elements()) for lines in (before - after, after - before))
        runs = (max(re.split(r"[\W_]+", value), key=len) for value in self.found)
        return max(1, sum(gone.count(run) > come.count(run) for run in runs if run))

    @cached_property
    def _spreading(self) -> list[str]:
        """These values are hidden everywhere, longest first.

        A password like `postgres` is hidden only where it is given as one.
        """
        values = (each for each in self.found if len(each) >= _SHORTEST_SPREAD and not _is_word(each))
        return sorted(values, key=lambda value: (-len(value), value))

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self._spreading)


def _is_word(text: str) -> bool:
    return text.isalpha() and len(text) <= _LONGEST_WORD and (text[1:].islower() or text.isupper())


def _masked_values(text: str, masked: str) -> set[str]:
    values = (text[first:last] for first, last in _masked_spans(text, masked))
    return {value for value in values if value not in MASK}  # a mirrored turn has masks already


def _masked_spans(text: str, masked: str) -> Iterator[tuple[int, int]]:
    """What each mask stands for, found by laying the rest over the text."""
    opening, *rest = masked.split(MASK)
    start = len(opening)
    for place, piece in enumerate(rest, 1):
        end = len(text) - len(piece) if place == len(rest) else text.find(piece, start + 1)
        yield start, end
        start = end + len(piece)
