"""Every project is a topic. This module names them, and says which sessions a project's folder stands for."""

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import PurePath

from ...history.scope import Exactly, projects_in

LABELLED = "kind = 'conversation' AND asked AND NOT copy"  # the turns that can belong to a topic


def free_id(name: str, taken: Collection[str]) -> str:
    ids = (slug(name) + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(id for id in ids if id not in taken and id != "inbox")


def slug(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.casefold()))[:48].strip("-") or "topic"


def indexed_projects(index: sqlite3.Connection) -> dict[str, str]:
    """Returns each folder with its name. The oldest comes first, so that a newcomer takes no other's id."""
    sql = """SELECT project FROM sessions WHERE kind = 'conversation' AND project != '' AND turns
        GROUP BY project ORDER BY min(started), project"""
    paths = {folder: PurePath(folder) for (folder,) in index.execute(sql)}
    names = Counter(path.name for path in paths.values())
    return {
        folder: (path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}") or folder
        for folder, path in paths.items()
    }


def covered_by(index: sqlite3.Connection, folders: Iterable[str]) -> set[str]:
    """Returns the values of `sessions.project`. A saved folder may since have been joined to another."""
    found: set[str] = set()
    for folder in folders:
        known = index.execute("SELECT 1 FROM sessions WHERE project = ?", (folder,)).fetchone()
        found.update([folder] if known else projects_in(index, Exactly(folder)))
    return found
