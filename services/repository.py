"""These bring the working project's files into a question, and keep them as they are on disk."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ..core.base.errors import Problem
from ..core.base.projects import holds, working_checkout, working_project
from ..core.base.text import count
from ..core.graph.canvas import Change
from ..core.graph.context import Request
from ..core.graph.edits import Edit
from ..core.graph.model import Attachment, Snapshot
from ..core.materials import snapshots
from ..core.materials.drafts import ChangedFile
from ..core.materials.extract import Extract, kept_exact
from ..core.store.records import CanvasEntry, NewCanvas
from ..core.store.store import NAME_LIMIT
from ..core.store.workspace import Workspace
from .home import Services
from .materials import change_of


def quick_canvas(services: Services) -> CanvasEntry:
    """Each project has one. Where two projects share a name, the second is called by its whole path."""
    store, project = services.store, working_project()
    for name in (project.rpartition("/")[2], project[20 - NAME_LIMIT :]):
        entry = store.find_or_add(NewCanvas(f"Quick: {name}", Change(""), project=project))
        if store.project(entry.id) == project:
            return entry
    raise Problem(f"The canvas '{entry.name}' belongs to another project. Rename it, or give --canvas.")


def read_several(typed: str, tick: Callable[[], object] = lambda: None) -> tuple[Edit, tuple[str, ...]]:
    """Returns the edit that adds a folder's or a pattern's files, and any warnings."""
    from ..importers.materials.folders import read_files

    files = read_files(typed, tick)
    name = f"{typed} · {count(len(files.extracts), 'file')}"
    return partial(snapshots.add_files, extracts=files.extracts, name=name), files.warnings


def changed_files(workspace: Workspace, request: Request) -> tuple[ChangedFile, ...]:
    """Returns the text files of a request that are no longer as they are on disk.

    A canvas that came from a file may name any path, so nothing is read for it unasked.
    """
    canvas, texts = request.canvas, dict[tuple[str, str], list[Attachment]]()
    for each in request.files:
        if each.snapshot and each.snapshot.location.startswith("/") and each.mime.startswith("text/"):
            texts.setdefault((each.snapshot.location, each.snapshot.selection), []).append(each)
    if not texts or workspace.store.project(workspace.id) is None:
        return ()
    found = []
    for files in texts.values():
        older = [each for each in files if each.snapshot and change_of(each.snapshot) == "changed"]
        if not older or not older[-1].snapshot or (newer := _read_again(older[-1].snapshot)) is None:
            continue
        # Lines outside a range may have been all that changed.
        older = [each for each in older if canvas.blobs[each.text] != newer.text]
        if older:
            name = older[-1].name.removesuffix(
                f" (lines {older[-1].snapshot and older[-1].snapshot.selection})"
            )
            missing = len(older) == len(files)
            ids = tuple(each.id for each in older)
            found.append(ChangedFile(name, ids, replace(newer, name=name) if missing else None))
    return tuple(found)


def _read_again(snapshot: Snapshot) -> Extract | None:
    from ..importers.materials.reader import read_material

    # A checkout can turn a file into a link to any other.
    path = Path(snapshot.location)
    if path.is_symlink() and not holds(working_checkout(), os.path.realpath(path)):
        return None
    try:
        extract = read_material(snapshot.location, kept_exact(snapshot.location, snapshot.selection))
    except Problem:
        return None
    return extract if extract.mime.startswith("text/") else None
