"""Text, Markdown and source files, whole or by lines."""

import re
from itertools import groupby

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import decode
from ...core.materials.extract import Extract
from ...core.materials.pages import format_range, parse_range

_SAMPLE = 8192
# Not those that logs and manual pages hold: bell, backspace, tab, line ends, form feed and escape.
_CONTROL = re.compile("[\x01-\x06\x0e-\x1a\x1c-\x1f]")


def text_of(data: bytes, source: str, charset: str) -> str:
    binary = Problem(
        f"{source} is a binary file. Add a PDF, text, HTML, a .docx, or a PNG, JPEG, GIF or WebP."
    )
    try:
        text = decode(data, source, charset)
    except Problem:
        if b"\0" in data or _is_noise(data[:_SAMPLE].decode("latin-1")):
            raise binary from None
        raise
    if text.count("\0") > max(1, len(text) / 1000) or _is_noise(text[:_SAMPLE]):
        raise binary
    if not text.strip():
        raise Problem(f"{source} is empty. There is nothing to add.")
    return text.replace("\0", "␀")  # a log gets a few when its writer is killed


def _is_noise(sample: str) -> bool:
    return len(_CONTROL.findall(sample)) > max(2, len(sample) / 20)


def with_lines(head: Extract, text: str, selection: str) -> Extract:
    total = text.count("\n") + (not text.endswith("\n"))
    numbers = parse_range(selection, total, "line") if selection.strip() else []
    if len(numbers) in (0, total):
        return replace(head, text=text, total=total)
    lines, chosen = text.split("\n"), set(numbers)
    parts: list[str] = []
    for kept, run in groupby(range(numbers[0], numbers[-1] + 1), chosen.__contains__):
        span = list(run)
        if kept:
            parts += lines[span[0] - 1 : span[-1]]
        else:
            parts.append(f"[… line{'s' * (len(span) > 1)} {format_range(span)} left out …]")
    return replace(head, text="\n".join(parts), total=total, selection=format_range(numbers))
