"""This writes to stdout and stderr. What is meant for a person is first made safe for a terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from ..core.base.errors import Problem
from ..core.base.text import visible

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from typing import TextIO


class ReaderGone(Exception):
    """Nobody is reading stdout any more."""


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()  # None if the process was started with it closed


def write(text: str) -> None:
    _to_stdout(_for_a_person(text, sys.stdout))


def _for_a_person(text: str, stream: TextIO | None) -> str:
    text = visible(text)
    if text.isascii() or stream is None:
        return text
    from ..core.base.glyphs import in_ascii, wants_ascii

    return in_ascii(text, stream.encoding) if wants_ascii(stream.encoding) else text


def write_lines(*lines: str) -> None:
    write("".join(f"{line}\n" for line in lines))


def write_exact(text: str) -> None:
    """It writes for another program to read, so the text is unchanged and UTF-8 whatever the locale."""
    if is_terminal(sys.stdout):
        write(text)
    else:
        _to_stdout(text, "utf-8")


def write_utf8(text: str) -> None:
    """It writes for another program that may show the text, so control characters become symbols."""
    write_exact(visible(text))


def write_json(document: object) -> None:
    import json

    text = json.dumps(document, ensure_ascii=False)
    # Escapes keep the value exact, and keep control characters away from a terminal.
    _to_stdout((text if visible(text) == text else json.dumps(document)) + "\n", "utf-8")


def tell(line: str, end: str = "\n") -> None:
    """It writes one line on stderr, whatever the text holds."""
    from contextlib import suppress

    with suppress(OSError):
        _send(sys.stderr, _for_a_person(line, sys.stderr).replace("\n", " ") + end)


def table(rows: Sequence[tuple[str, ...]]) -> list[str]:
    """Aligned columns. Free text goes last, where the width of its characters does not matter."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def section(heading: str, text: str) -> list[str]:
    return ["", f"── {heading}", text] if text else []


def _to_stdout(text: str, encoding: str = "") -> None:
    try:
        _send(sys.stdout, text, encoding)
    except BrokenPipeError:
        raise ReaderGone from None
    except OSError as error:
        raise Problem(f"Cannot write the output: {error.strerror}. Send it somewhere else.") from None


def _send(stream: TextIO | None, text: str, encoding: str = "") -> None:
    if stream is None:
        return
    try:
        stream.buffer.write(text.encode(encoding or stream.encoding, "replace"))
        stream.buffer.flush()
    except OSError:
        # Otherwise Python tries the buffer again on its way out, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


_CELLS = 30
_MEGABYTE = 1024 * 1024
_WORTH_SHOWING = 20 * _MEGABYTE


def bar(done: int, total: int) -> str:
    filled = "█" * (_CELLS * done // total if total else 0)
    return f"{filled:░<{_CELLS}} {done // _MEGABYTE:,}{f' of {total // _MEGABYTE:,}' if total else ''} MB"


def progress_bar(done: int, total: int) -> None:
    """It shows the progress of indexing, unless the work would be over before a bar could be read."""
    if not is_terminal(sys.stderr):
        return
    if not total:
        tell("Another process is indexing. Waiting for it…")
    elif total >= _WORTH_SHOWING:
        line = f"Indexing {bar(done, total)}"
        tell(line if done < total else " " * len(line), end="\r")
