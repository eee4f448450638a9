"""What the user decides about the index: where logs are looked for, and what stays out."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Literal

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.text import excerpt
from ...core.history import upkeep
from ...core.history.sessions import resolve_session
from ...core.store.settings import load_settings, save_setting
from .discovery import expanded, spellings, within

FolderList = Literal["folders", "canvases", "disabled", "exclude"]


def absolute(folder: str) -> str:
    if not folder:
        raise Problem("The folder's name is empty. Give a path, or . for this one.")
    return expanded(folder if folder.startswith("~") else str(Path(folder).absolute()))


def state_of(folder: str) -> Literal["found", "absent", "unreadable"]:
    try:
        Path(folder).stat()
    except PermissionError:
        return "unreadable"
    except (OSError, ValueError):  # such as a name that is too long for any file
        return "absent"
    return "found" if os.access(folder, os.R_OK) else "unreadable"


def existing(folder: str) -> str:
    if state_of(path := absolute(folder)) == "absent":
        raise Problem(f"There is no folder {excerpt(folder, 200)}. Check the path.")
    return path


def list_folder(paths: Paths, key: FolderList, folder: str, listed: bool) -> bool:
    """Put a folder into a list of config.toml, or take it out. Returns whether that changed anything."""
    before: list[str] = getattr(load_settings(paths).history, key)
    others = [each for each in before if expanded(each) != folder]
    if changed := listed == (others == before):
        save_setting(paths, f"history.{key}", others + [folder] * listed)
    return changed


def lost_by_excluding(index: sqlite3.Connection, folder: str) -> int:
    """How many of a project's sessions no log could bring back."""
    folders = spellings([folder])
    rows = index.execute(
        f"SELECT cwd, project FROM sessions WHERE row IN (SELECT session {upkeep.ONLY_HERE})"
    )
    return sum(any(within(place, folders) for place in row) for row in rows)


def forget_session(
    paths: Paths, index: sqlite3.Connection, runner: str, id: str, tick: Callable[[], object] = lambda: None
) -> list[str]:
    """Returns the forks that repeat it. `tick` can still call it off after a wait for another writer."""
    with upkeep.sole_writer(str(paths.data)):
        tick()
        # Rows may have changed while the question was open.
        forks = upkeep.forget(index, resolve_session(index, f"{runner}:{id}").row)
    if (paths.data / "handoffs").is_dir():
        from ...core.memory.withdrawals import after_forgetting
        from ...core.store.store import Store

        with closing(Store(paths)) as store:
            after_forgetting(store, runner, id)
    return forks


def only_in_index(index: sqlite3.Connection, row: int) -> int:
    """How many turns of a session and its sub-threads no log could bring back."""
    family = """SELECT other.row FROM sessions AS own JOIN sessions AS other ON other.runner = own.runner
        WHERE own.row = ? AND own.id IN (other.id, other.parent)"""
    return int(
        index.execute(f"SELECT count(*) {upkeep.ONLY_HERE} AND session IN ({family})", (row,)).fetchone()[0]
    )
