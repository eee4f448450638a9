"""These record what the user says of projects: that one has moved or joins another, or stands apart."""

import os
import sqlite3
from collections.abc import Container, Iterable

from ..base.errors import Problem
from ..base.projects import holds

_SAMPLE = 50


def link(index: sqlite3.Connection, old: str, new: str) -> None:
    if old == new:
        raise Problem(f"{old} cannot be linked to itself. Give the old path first, then the new one.")
    index.execute("DELETE FROM parted WHERE folder = ?", (old,))
    index.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", (old, new))


def unlink(index: sqlite3.Connection, old: str) -> None:
    """It takes a link away, or a parting."""
    removed = index.execute("DELETE FROM links WHERE old = ?", (old,)).rowcount
    if not removed + index.execute("DELETE FROM parted WHERE folder = ?", (old,)).rowcount:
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


def parted(index: sqlite3.Connection) -> list[str]:
    """The folders that the user made projects of their own. One comes before any that holds it."""
    return [folder for (folder,) in index.execute("SELECT folder FROM parted ORDER BY folder DESC")]


def holder_of(path: str, folders: Iterable[str]) -> str:
    return next((folder for folder in folders if holds(folder, path)), "")


def moved(moves: list[tuple[str, str]], path: str) -> str:
    """Where a path is after the moves. Of paths whose links form a circle, all give the same one."""
    chain, unused = [path], dict(sorted(moves, reverse=True))
    while old := holder_of(path, unused):
        path = os.path.normpath(os.path.join(unused.pop(old), path[len(old) :].lstrip("/")))
        if path in chain:
            return min(chain[chain.index(path) :])
        chain.append(path)
    return path


def former_checkouts(index: sqlite3.Connection) -> dict[str, str]:
    """Each checkout that is gone, with its project. One comes before any that holds it."""
    return dict(index.execute("SELECT top, project FROM former_checkouts ORDER BY top DESC"))
