"""The items of a JSON array of any length, with one of them in memory at a time.

The standard decoder does the work. Unlike ijson's it takes lone surrogates, and it can start again after
an item that is broken.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE

ITEM_LIMIT = 128 * MEGABYTE  # characters
BRACKET_LIMIT = 4_000_000  # each costs far more as an object than as text

_DECODE = json.JSONDecoder(strict=False).raw_decode
_SOLID = re.compile(r"[^ \t\r\n\ufeff]")
# Up to the next bracket outside a string. Possessive, so that a failure takes linear time.
_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_LONGEST_TOKEN = 12  # an error this near the end may only be where a piece was cut


class Broken(NamedTuple):
    """In place of an item that is not valid JSON, but whose brackets match."""

    reason: str


class Items:
    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self._name, self._pieces = name, pieces
        self._text, self._at, self._number = "", 0, 0

    def __iter__(self) -> Iterator[object]:
        if self._peek() != "[":
            raise foreign(self._name)
        self._at += 1
        while (next_one := self._peek()) != "]":
            if not next_one:
                raise self._cut_short()
            self._number += 1
            yield self._item()
            if (after := self._peek()) == ",":
                self._at += 1
            elif after not in ("]", ""):
                raise self._invalid("a comma is missing")
        self._at += 1
        if self._peek():
            raise self._invalid("text follows the end of the list")

    def _peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while not (found := _SOLID.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._more():
                return ""
        self._at = found.start()
        return found[0]

    def _more(self) -> bool:
        """Double what is held, so that a long item is tried only a few times."""
        held = [self._text[self._at :]]
        size = before = len(held[0])
        if before > ITEM_LIMIT:
            raise self._too_large(f"{ITEM_LIMIT // MEGABYTE} MB")
        brackets = _brackets(held[0])
        if brackets > BRACKET_LIMIT:
            raise self._too_large(f"{BRACKET_LIMIT:,} brackets")
        for piece in self._pieces:
            held.append(piece)
            size += len(piece)
            brackets += _brackets(piece)
            if size > min(2 * before, ITEM_LIMIT) or brackets > BRACKET_LIMIT:
                break
        self._text, self._at = "".join(held), 0
        return size > before

    def _item(self) -> object:
        while True:
            try:
                item, end = _DECODE(self._text, self._at)
            except RecursionError:
                raise Problem(
                    f"{self._name} is nested too deeply; the limit is about 900 levels. Export it again."
                ) from None
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) - _LONGEST_TOKEN and not error.msg.startswith("Unterminated"):
                    return self._skip(error.msg)
                if not self._more():
                    return self._skip(error.msg)
            except ValueError:
                return self._skip("a number is too long")
            else:
                length = end - self._at
                if isinstance(item, int | float) and end > len(self._text) - _LONGEST_TOKEN and self._more():
                    continue
                self._at += length
                return item

    def _skip(self, reason: str) -> Broken:
        if self._text[self._at] not in "[{":
            raise self._invalid(reason)
        depth = length = 0
        while True:
            if found := _BRACKET.match(self._text, self._at + length):
                length = found.end() - self._at
                depth += 1 if found[1] in "[{" else -1
                if not depth:
                    self._at += length
                    return Broken(reason)
            elif not self._more():
                raise self._cut_short()

    def _cut_short(self) -> Problem:
        return Problem(
            f"{self._name} is cut short or damaged at conversation {max(1, self._number):,}. "
            "Download the export again."
        )

    def _invalid(self, reason: str) -> Problem:
        return Problem(
            f"{self._name} is not valid JSON ({reason}, near item {self._number:,}). Export it again."
        )

    def _too_large(self, limit: str) -> Problem:
        return Problem(
            f"Conversation {self._number:,} of {self._name} is over the limit of {limit}. "
            "Take it out of the file."
        )


def _brackets(text: str) -> int:
    return text.count("{") + text.count("[")


def foreign(name: object) -> Problem:
    return Problem(
        f"{name} is not a ThoughtDAG canvas, and holds no ChatGPT or Claude.ai conversation. "
        "Choose a *.thoughtdag.json, or an export's zip or conversations.json."
    )
