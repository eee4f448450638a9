"""A link records where the user says that a project has moved, so that its history follows it."""

import os
import sqlite3
from collections.abc import Container

from ..base.errors import Problem
from ..base.projects import holds

_SAMPLE = 50


def link(index: sqlite3.Connection, old: str, new: str) -> None:
    if old == new:
        raise Problem(f"{old} cannot be linked to itself. Give the old path first, then the new one.")
    index.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", (old, new))


def unlink(index: sqlite3.Connection, old: str) -> None:
    if not index.execute("DELETE FROM links WHERE old = ?", (old,)).rowcount:
        raise Problem(f"{old} is not linked to anything. Give the old path, as it was linked.")


def links(index: sqlite3.Connection) -> list[tuple[str, str]]:
    """Each old path, with its new one."""
    return index.execute("SELECT old, new FROM links ORDER BY old").fetchall()


def spellings(index: sqlite3.Connection, paths: list[str]) -> list[str]:
    """The paths, then what each was called before the moves on record."""
    moves = links(index)
    # A chain uses a link once, so that links that form a circle come to an end.
    found: dict[str, tuple[str, ...]] = dict.fromkeys(paths, ())
    waiting = list(found)
    for path in waiting:
        for old, new in moves:
            if holds(new, path) and old not in found[path]:
                former = os.path.normpath(os.path.join(old, path[len(new) :].lstrip("/")))
                if former not in found:
                    found[former] = (*found[path], old)
                    waiting.append(former)
    return waiting


def vanished_holders(index: sqlite3.Connection, relative: str, but: Container[int]) -> list[str]:
    """Folders that are gone, in which a file at this relative path has a history, `but` for some files."""
    ending = f"/{relative}"
    files = index.execute("SELECT row, path FROM files WHERE substr(path, ?) = ?", (-len(ending), ending))
    folders = {path.removesuffix(ending) for row, path in files if path.startswith("/") and row not in but}
    worked_in = "SELECT 1 FROM sessions WHERE instr(cwd || '/', ?) = 1"
    return [
        folder
        for folder in sorted(folders)
        if folder and not os.path.exists(folder) and index.execute(worked_in, (f"{folder}/",)).fetchone()
    ]


def resembles(index: sqlite3.Connection, old: str, new: str) -> bool:
    """Whether most of the files that were worked on in the old folder are in the new one."""
    under = "SELECT path FROM files WHERE path > ?1 || '/' AND path < ?1 || '0' LIMIT ?2"
    present = [os.path.lexists(new + path[len(old) :]) for (path,) in index.execute(under, (old, _SAMPLE))]
    return 2 * sum(present) > len(present)
