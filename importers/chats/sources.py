"""The text of an export, a piece at a time, from a JSON file or from inside a zip."""

import codecs
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.base.text import excerpt

SIZE_LIMIT = 16 * 1024 * MEGABYTE
RATIO_LIMIT = 500  # prose packs about 5 to 1, and deflate cannot pass 1,032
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
        with zipfile.ZipFile(file) as archive:
            members = _members(path, archive)
            total = sum(member.file_size for member in members)
            for member in members:
                name = f"{excerpt(member.filename, 80)} in {path}"
                with archive.open(member) as inner:
                    yield name, _decoded(pieces(inner), name)


def _members(path: Path, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = [each for each in archive.infolist() if _MEMBER.search(each.filename)]
    if not members:
        raise Problem(f"{path} holds no conversations.json. Choose the zip that ChatGPT or Claude.ai sent.")
    # zipfile unpacks the other methods without a bound on memory.
    if any(each.flag_bits & 1 or each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in members):
        raise Problem(f"{path} is encrypted or packed in an unusual way. Unpack it and import the JSON.")
    # zipfile never gives more than the stated size, so a false one gains nothing.
    size = _within_limit(path, sum(each.file_size for each in members))
    packed = min(path.stat().st_size, sum(each.compress_size for each in members))
    if size > max(16 * MEGABYTE, RATIO_LIMIT * packed):
        raise Problem(
            f"{path} unpacks to over {RATIO_LIMIT} times its size, which is the limit. "
            "If you trust it, unpack it and import the JSON."
        )
    return sorted(members, key=lambda each: each.filename.casefold())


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
