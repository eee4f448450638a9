"""A text file is held as lines together with its form, so that an edit changes no other byte."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from ..base.errors import Problem
from .encodings import encoding_of


class Line(NamedTuple):
    text: str
    ending: str


class TextFile(NamedTuple):
    lines: list[Line]
    ending: str = "\n"  # the commonest, which new lines get
    final_newline: bool = True
    encoding: str = "utf-8"

    @property
    def text(self) -> str:
        text = "".join(line.text + line.ending for line in self.lines)
        return text.removesuffix(self.lines[-1].ending) if self.lines and not self.final_newline else text

    def holding(self, text: str) -> "TextFile":
        """Returns another text in this file's form."""
        endings = dict(self.lines)
        lines = [Line(line.text, endings.get(line.text, self.ending)) for line in split(text).lines]
        return self._replace(lines=lines)

    def encode(self, name: str) -> bytes:
        try:
            return self.text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Problem(
                f"{name} is in {self.encoding}, which has no {error.object[error.start]!r}."
                " Save the file as UTF-8 first."
            ) from None


def split(text: str) -> TextFile:
    *pieces, last = re.split(r"(\r\n|\r|\n)", text)
    lines = list(map(Line, pieces[::2], pieces[1::2]))
    ending = Counter(pieces[1::2]).most_common(1)[0][0] if lines else "\n"
    if last:
        lines.append(Line(last, ending))
    return TextFile(lines, ending, final_newline=not last)


def decode(data: bytes, name: str) -> TextFile:
    # An edit may add any letter to a file that has held only ASCII so far.
    encoding = (encoding_of(data) or "utf-8").replace("ascii", "utf-8")
    with suppress(UnicodeError):
        text = data.decode(encoding)
        if "\0" not in text and text.encode(encoding) == data:
            return split(text)._replace(encoding=encoding)
    raise Problem(f"{name} is not text in an encoding that can be kept. Save it as UTF-8 first.")
