"""This module marks a document's pages inside one text, and reads and writes ranges of pages or lines."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from ..base.errors import Problem
from ..base.text import count, excerpt

MARKER = re.compile(r"^\(p\.(\d{1,6})\)$", re.MULTILINE)
THEIR_MARKER = re.compile(r"<!--\s*tdag-page:(\d{1,6})\s*-->")
_SPAN = re.compile(r"(\d{0,9})(?:(-)(\d{0,9}))?")

# One of these lines starts a page whose text cannot be taken as it stands.
NO_TEXT = "[This page has no text layer.]"
BY_OCR = "[Read by OCR.]"
DAMAGED = "[This page is damaged, and text may be missing.]"
FAILED = "[This page could not be read.]"


class Page(NamedTuple):
    number: int  # counted from 1, whatever is printed on it
    text: str


def join_pages(pages: Iterable[Page]) -> str:
    """A line of the document that looks like a marker is indented, so that it cannot pass for one."""
    indented = r" \g<0>"
    return "\n\n".join(f"(p.{page.number})\n{MARKER.sub(indented, page.text)}" for page in pages)


def split_pages(text: str) -> list[Page]:
    """Empty unless the text starts with a marker, ours or ThoughtDAG's."""
    before, *rest = (THEIR_MARKER if THEIR_MARKER.match(text.lstrip()) else MARKER).split(text)
    pages = zip(rest[::2], rest[1::2], strict=True)
    return [] if before.strip() else [Page(int(number), body.strip("\n")) for number, body in pages]


def in_their_markers(text: str) -> str:
    """Rewrites the page markers in ThoughtDAG's form. `in_our_markers` gives the same text back."""
    return text if THEIR_MARKER.search(text) else MARKER.sub(r"<!-- tdag-page:\1 -->", text)


def in_our_markers(text: str) -> str:
    return THEIR_MARKER.sub(r"(p.\1)", text)


def parse_range(typed: str, total: int, unit: str = "page") -> list[int]:
    """`2-5`, `7`, `9-` and `-3`, with commas or spaces between them. Nothing means all."""
    spaced = " ".join(typed.split())
    tidy = re.sub(r" ?(?:[-–—:]|\.\.) ?", "-", re.sub(r"(?i)\b(?:pp?\.?|l) ?(?=\d)", "", spaced))
    numbers: set[int] = set()
    for span in re.findall(r"[^\s,;]+", tidy):
        found = _SPAN.fullmatch(span)
        if not found or span == "-":
            raise Problem(f"'{excerpt(typed, 40)}' is not a range of {unit}s. Write it like 2-5 or 1,4,9-.")
        first = int(found[1] or 1)
        last = int(found[3] or total) if found[2] else first
        if outside := [each for each in (first, last) if not 1 <= each <= total]:
            raise Problem(f"There is no {unit} {outside[0]:,}: it has {count(total, unit)}.")
        if first > last:
            raise Problem(f"The range {span} runs backwards. Write it as {last}-{first}.")
        numbers.update(range(first, last + 1))
    return sorted(numbers or range(1, total + 1))


def is_past_the_end(problem: Problem) -> bool:
    """Recognises the error by its message, since only that comes back from the process that reads a PDF."""
    return str(problem).startswith(("There is no page ", "There is no line "))


def format_range(numbers: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(set(numbers))), key=lambda each: each[1] - each[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(str(span[0]) if len(span) == 1 else f"{span[0]}-{span[-1]}" for span in spans)
