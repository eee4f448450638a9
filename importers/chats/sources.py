"""This streams the items of an export from a JSON file or from inside a zip, so that a large one need not fit
in memory.
"""

import codecs
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.base.text import excerpt

SIZE_LIMIT = 16 * 1024 * MEGABYTE
RATIO_LIMIT = 500  # prose packs about 5 to 1, and deflate cannot pass 1,032
DEPTH_LIMIT = 3  # zips within one another
INNER_LIMIT = 100  # zips inside an export
PIECE = MEGABYTE

# Bytes read, of how many. It may raise to stop the work.
Progress = Callable[[int, int], object]

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_MEMBER = re.compile(r"(?i)(?:^|[/\\])conversations(?:-\d+)?\.json$")


def is_chat_export(path: Path) -> bool:
    """A zip or a JSON array, whatever its name. A canvas file is a JSON object."""
    try:
        if not path.is_file():  # looking into a pipe would use it up
            return False
        with path.open("rb") as file:
            head = file.read(65536)
    except OSError:
        return False
    start = head.decode(json.detect_encoding(head), "replace").lstrip("\ufeff \t\r\n")
    return head.startswith(_ZIP) or start.startswith("[")


def texts(path: Path, progress: Progress) -> Iterator[tuple[str, Iterator[str]]]:
    """Each conversations file's name, for messages, and its text."""
    done = total = 0

    def pieces(file: IO[bytes]) -> Iterator[bytes]:
        nonlocal done
        with _explained(path):
            while data := file.read(PIECE):
                done += len(data)
                progress(done, total)
                yield data

    with _explained(path), path.open("rb") as file:
        zipped = file.read(4) in _ZIP
        file.seek(0)
        if not zipped:
            total = _within_limit(path, path.stat().st_size)
            yield str(path), _decoded(pieces(file), str(path))
            return
        with ExitStack() as opened:
            members = _members(path, file, opened, progress)
            total = sum(member.file_size for _, member in members)
            for archive, member in members:
                name = f"{excerpt(member.filename, 80)} in {path}"
                with archive.open(member) as inner:
                    yield name, _decoded(pieces(inner), name)


def _members(
    path: Path, file: IO[bytes], opened: ExitStack, progress: Progress
) -> list[tuple[zipfile.ZipFile, zipfile.ZipInfo]]:
    """OpenAI's Privacy Portal sends the export as zips inside a zip."""
    files, packed = [file], path.stat().st_size
    for depth in range(1, DEPTH_LIMIT + 1):
        archives = [opened.enter_context(zipfile.ZipFile(each)) for each in files]
        listed = [
            (archive, each)
            for archive in archives
            for each in sorted(archive.infolist(), key=lambda each: each.filename.casefold())
            if not each.filename.startswith("__MACOSX/")
        ]
        if members := [each for each in listed if _MEMBER.search(each[1].filename)]:
            _check_members(path, [each for _, each in members], packed)
            return members
        inner = [each for each in listed if each[1].filename.lower().endswith(".zip")]
        # The zips of uploaded files beside them can be far larger.
        inner = [each for each in inner if "conversations" in each[1].filename.lower()] or inner
        if not inner:
            break
        if depth == DEPTH_LIMIT or len(inner) > INNER_LIMIT:
            raise Problem(
                f"{path} holds over {INNER_LIMIT} zips, or zips over {DEPTH_LIMIT} deep, which is the limit. "
                f"Unpack it and import {excerpt(inner[0][1].filename, 80)}."
            )
        size = _check_members(path, [each for _, each in inner], packed)
        # A zip is read from its end, and a packed one would be unpacked again for every step back.
        files = [opened.enter_context(TemporaryFile()) for _ in inner]  # noqa: SIM115
        for (archive, member), copy in zip(inner, files, strict=True):
            with archive.open(member) as source:
                while data := source.read(PIECE):
                    copy.write(data)
                    progress(0, size)
    raise Problem(f"{path} holds no conversations.json. Choose the zip that ChatGPT or Claude.ai sent.")


def _check_members(path: Path, members: list[zipfile.ZipInfo], packed: int) -> int:
    """It gives their size. `packed` is that of the outermost zip, so nesting gains no higher ratio."""
    # zipfile unpacks the other methods without a bound on memory.
    if any(each.flag_bits & 1 or each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in members):
        raise Problem(f"{path} is encrypted or packed in an unusual way. Unpack it and import the JSON.")
    # zipfile never gives more than the stated size, so a false one gains nothing.
    size = _within_limit(path, sum(each.file_size for each in members))
    if size > max(16 * MEGABYTE, RATIO_LIMIT * min(packed, sum(each.compress_size for each in members))):
        raise Problem(
            f"{path} unpacks to over {RATIO_LIMIT} times its size, which is the limit. "
            "If you trust it, unpack it and import the JSON."
        )
    return size


def _within_limit(path: Path, size: int) -> int:
    if size > SIZE_LIMIT:
        raise Problem(f"{path} holds over {SIZE_LIMIT >> 30} GB, the limit for a chat export. Split it.")
    return size


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise Problem(f"{path} is a zip that is cut short or damaged. Download it again.") from None


def _decoded(pieces: Iterator[bytes], name: str) -> Iterator[str]:
    first = next(pieces, b"")
    try:
        yield from codecs.iterdecode(chain([first], pieces), json.detect_encoding(first), "surrogatepass")
    except UnicodeError:
        raise Problem(f"{name} is not Unicode text. Export it again, or save it as UTF-8.") from None


ITEM_LIMIT = 128 * MEGABYTE  # characters
BRACKET_LIMIT = 4_000_000  # each costs far more as an object than as text

_DECODE = json.JSONDecoder(strict=False).raw_decode
_SOLID = re.compile(r"[^ \t\r\n\ufeff]")
# Up to the next bracket outside a string. Possessive, so that a failure takes linear time.
_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_LONGEST_TOKEN = 12  # an error this near the end may only be where a piece was cut


class Broken(NamedTuple):
    """This stands in for an item that is not valid JSON, but whose brackets match."""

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
