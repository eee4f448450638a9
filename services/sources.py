"""These change what the index holds: where logs are looked for, and what stays out or is taken out."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from ..core.base.errors import Problem
from ..core.base.text import count, excerpt
from ..core.history import upkeep
from ..core.history.sessions import SessionEntry, resolve_session
from ..core.store.settings import load_settings
from ..importers.agents.agent import expanded, spellings, within
from ..importers.agents.survey import Progress
from .history import Index, refresh
from .home import Services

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


def list_folder(services: Services, key: FolderList, folder: str, listed: bool) -> bool:
    """Put a folder into a list of config.toml, or take it out. Returns whether that changed anything."""
    before: list[str] = getattr(load_settings(services.paths).history, key)
    others = [each for each in before if expanded(each) != folder]
    if changed := listed == (others == before):
        services.save_setting(f"history.{key}", [*others, folder] if listed else others)
    return changed


def status(services: Services) -> upkeep.Status:
    with Index(services, whole=True) as index:
        return upkeep.status(index)


def warning_of_excluding(services: Services, folder: str, progress: Progress | None = None) -> str:
    """It is empty unless sessions would be lost that no log could bring back."""
    # The refresh notices a log that was deleted a moment ago.
    refresh(services, progress)
    folders = spellings([folder])
    with Index(services, as_it_is=True) as index:
        lost = sum(any(within(place, folders) for place in row) for row in upkeep.places_only_here(index))
    return f"This removes {count(lost, 'session')} whose logs are gone, for good." if lost else ""


def lost_by_forgetting(services: Services, session: SessionEntry) -> int:
    """It counts the session's turns that no log could bring back."""
    with Index(services, as_it_is=True) as index:
        return upkeep.only_in_index(index, session.row)


def forget(services: Services, session: SessionEntry, tick: Callable[[], object] = lambda: None) -> list[str]:
    """Returns the forks that repeat it. `tick` can still call it off after a wait for another writer."""
    with Index(services, as_it_is=True) as index, upkeep.sole_writer(services.folder):
        tick()
        # Rows may have changed while the question was open.
        forks = upkeep.forget(index, resolve_session(index, f"{session.runner}:{session.id}").row)
    if (services.paths.data / "handoffs").is_dir():
        from ..core.memory.withdrawals import after_forgetting

        after_forgetting(services.store, session.runner, session.id)
    return forks


def purge(services: Services, only_cache: bool) -> None:
    with Index(services, as_it_is=True) as index, upkeep.sole_writer(services.folder):
        upkeep.purge(index, only_cache)
