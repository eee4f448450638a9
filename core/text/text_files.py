"""A text file is held as lines together with its form, so that an edit changes no other byte."""

import codecs
import re
from collections import Counter
from typing import NamedTuple

from ..base.errors import Problem

# The mark of UTF-32 starts with that of UTF-16, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Line(NamedTuple):
    text: str
    ending: str


class TextFile(NamedTuple):
    lines: list[Line]
    ending: str = "\n"  # the commonest, which new lines get
    final_newline: bool = True
    encoding: str = "utf-8"
    mark: bytes = b""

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
            return self.mark + self.text.encode(self.encoding)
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
    mark = next((each for each in _MARKS if data.startswith(each)), b"")
    body = data[len(mark) :]
    encoding = _MARKS[mark] if mark else _encoding_of(body)
    try:
        text = body.decode(encoding)
        if "\0" not in text and text.encode(encoding) == body:
            return split(text)._replace(encoding=encoding, mark=mark)
    except UnicodeError:
        pass
    raise Problem(f"{name} is not text in an encoding that can be kept. Save it as UTF-8 first.")


def _encoding_of(data: bytes) -> str:
    try:
        data.decode()
    except UnicodeDecodeError:
        import chardet

        era = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME
        found = chardet.detect(data, max_bytes=len(data) + 1, encoding_era=era, prefer_superset=True)
        return found["encoding"] or "utf-8"
    return "utf-8"
