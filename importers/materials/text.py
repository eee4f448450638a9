"""Text, Markdown and source files, whole or by lines."""

from itertools import groupby

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.materials.extract import Extract
from ...core.materials.pages import format_range, parse_range
from ..decoding import Decoded, decode


def text_of(data: bytes, source: str, charset: str) -> Decoded:
    binary = Problem(
        f"{source} is a binary file, or text that is damaged. "
        "Add a PDF, text, HTML, a .docx, or a PNG, JPEG, GIF or WebP."
    )
    try:
        text, warnings = decode(data, source, charset)
    except Problem:
        raise binary from None
    # A log gets a few zero bytes when its writer is killed. A binary file has many, and may be valid UTF-8.
    if text.count("\0") > max(1, len(text) / 1000):
        raise binary
    if not text.strip():
        raise Problem(f"{source} is empty. There is nothing to add.")
    return Decoded(text.replace("\0", "␀"), warnings)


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
        elif len(span) == 1:
            parts.append(f"[… line {span[0]} left out …]")
        else:
            parts.append(f"[… lines {format_range(span)} left out …]")
    return replace(head, text="\n".join(parts), total=total, selection=format_range(numbers))
