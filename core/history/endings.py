"""This module finds the file that the user means by its name, or by the end of its path."""

import os
import sqlite3

from ..base.projects import Locator, holds
from .hits import SeveralFiles
from .links import former_checkouts, holder_of, links, moved, parted
from .scope import Scope


def file_ending_in(index: sqlite3.Connection, target: str, line: int | None, cwd: str, scope: Scope) -> str:
    """It is empty if no file with a history fits. Files where the user stands come before any others."""
    name = target if line is None else target.rpartition(":")[0]
    if name.startswith(("/", "~", "./", "../", "file://")):
        return ""
    ending = f"/{os.path.normpath(name)}"
    locator, former, moves, apart = Locator(), former_checkouts(index), links(index), parted(index)
    here, checkout = locator.locate(os.path.realpath(cwd))
    changed: dict[str, bool] = {}
    for path, project, relative, was_changed in index.execute(
        f"""SELECT path, files.project, relative, max(touches.kind != 'read') FROM files
        CROSS JOIN touches ON file = files.row CROSS JOIN turns ON turns.row = turn
        CROSS JOIN sessions ON sessions.row = session
        WHERE substr(path, ?) = ? AND path < '0' AND (ok OR touches.kind != 'read') AND {scope.sql}
        GROUP BY files.row ORDER BY max(time) DESC, path""",
        (-len(ending), ending, *scope.values),
    ).fetchall():
        # The same file in each checkout of a project is one file, and is named by the nearest checkout.
        if not project and (top := holder_of(path, former)):
            project, relative = former[top], path[len(top) + 1 :]
        if project and not holder_of(path, apart):
            if project == here:
                path = f"{checkout}/{relative}"
            elif project in former or os.path.lexists(f"{project}/.git"):
                path = f"{project}/{relative}"
        path = moved(moves, path)
        changed[path] = changed.get(path, False) or bool(was_changed)
    paths = [path for path in changed if holds(checkout or cwd, path)] or list(changed)
    if len(paths) > 1:
        paths.sort(key=lambda path: not changed[path])
        raise SeveralFiles(name, [path if line is None else f"{path}:{line}" for path in paths])
    return paths[0] if paths else ""
