"""This describes what tool calls did to files, in the same form for every agent."""

import posixpath
from collections import Counter

from ...core.history.records import Touch, TouchKind, marks, marks_of_text

SNIPPET = 100
MARKED_LINES = 20_000


def absolute(path: str, cwd: str) -> str:
    if not path.startswith("/") and cwd:
        path = f"{cwd}/{path}"
    return posixpath.normpath(path) if "/." in path or "//" in path or path.endswith("/") else path


def read(path: str, cwd: str) -> Touch:
    return Touch("read", absolute(path, cwd))


def fetched(url: str) -> Touch:
    return Touch("fetch", url)


def deleted(path: str, cwd: str) -> Touch:
    return Touch("delete", absolute(path, cwd))


def moved(old: str, new: str, cwd: str) -> Touch:
    return Touch("move", absolute(new, cwd), absolute(old, cwd))


def replaced(path: str, cwd: str, old: str, new: str, kind: TouchKind = "edit") -> Touch:
    """It compares the text before and after. Lines that are in both were only context."""
    if not old:
        first = _first([new.lstrip().partition("\n")[0]])
        lines = new.count("\n") + (0 if new[-1:] in "\n" else 1)
        return Touch(kind, absolute(path, cwd), "", first, marks_of_text(new, MARKED_LINES), lines)
    before, after = old.split("\n"), new.split("\n")
    if not (kept := set(before).intersection(after)):
        return changed(path, cwd, before, after if new else [], kind)
    removed, added = ([line for line in lines if line not in kept] for lines in (before, after))
    touch = changed(path, cwd, removed, added, kind)
    # A line such as a closing brace can be context and also be added once more.
    common = min(len(before) - len(removed), len(after) - len(added))
    if common > len(kept):
        counts = (map(Counter(lines).__getitem__, kept) for lines in (before, after))
        common = sum(map(min, *counts))
    touch.added, touch.removed = len(after) - common, len(before) - common
    return touch


def changed(path: str, cwd: str, removed: list[str], added: list[str], kind: TouchKind = "edit") -> Touch:
    written = marks(added[:MARKED_LINES])
    return Touch(kind, absolute(path, cwd), _first(removed), _first(added), written, len(added), len(removed))


def from_diff(path: str, cwd: str, lines: list[str], kind: TouchKind = "edit") -> Touch:
    """It takes a unified diff, or the hunks of one."""
    start = next((index for index, line in enumerate(lines) if line.startswith("@@")), 0)
    removed, added = ([line[1:] for line in lines[start:] if line[:1] == sign] for sign in "-+")
    return changed(path, cwd, removed, added, kind)


def _first(lines: list[str]) -> str:
    for line in lines:
        if line := line.strip():
            return line if len(line) <= SNIPPET else line[:SNIPPET] + "…"
    return ""
