"""This reads the files of a folder or a pattern, and labels files by their path in the project."""

import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.base.projects import holds, working_checkout
from ...core.base.text import count, excerpt, storable
from ...core.materials.extract import Extract, kept_exact
from . import limits
from .formats import HEAD_BYTES, format_of
from .project_files import project_files

_WILDCARD = re.compile(r"[*?\[]")


class Files(NamedTuple):
    extracts: list[Extract]
    skipped: list[str]

    @property
    def warnings(self) -> tuple[str, ...]:
        said = [warning for each in self.extracts for warning in each.warnings]
        if self.skipped:
            names = excerpt(", ".join(self.skipped), 120)
            said.append(f"Left out, as empty, not text, or a link out of the folder: {names}.")
        return tuple(said)


def labelled(extract: Extract) -> Extract:
    """Two files of one name must be told apart, and a diff must be able to name either."""
    top = working_checkout()
    folder, name = os.path.split(extract.location)
    path = f"{os.path.realpath(folder)}/{name}"
    if not extract.location.startswith("/") or not holds(top, path):
        return extract
    return replace(extract, name=storable(os.path.relpath(path, top)))


def names_several(typed: str) -> bool:
    path = _expanded(typed)
    if "://" in typed or not typed or "\0" in typed:
        return False
    return os.path.isdir(path) or (not os.path.lexists(path) and bool(_WILDCARD.search(typed)))  # noqa: PTH112


def _expanded(typed: str) -> str:
    return os.path.expanduser(typed)  # noqa: PTH111  (Path.expanduser raises for an unknown user)


def matches(parts: list[str], pattern: list[str]) -> bool:
    """As in a shell, `*` stays within one name and `**` spans folders. A folder brings all under it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and matches(parts[1:], pattern[1:])


def files_named(typed: str) -> tuple[Path, list[str]]:
    """Returns a folder and the files in it that are meant, without those that git ignores."""
    parts = Path(_expanded(typed)).parts
    fixed = len(parts)
    while fixed and not os.path.isdir(Path(*parts[:fixed])):  # noqa: PTH112
        fixed -= 1
    folder = Path(*parts[:fixed]).resolve()
    names = sorted(project_files(folder))
    return folder, [name for name in names if matches(name.split("/"), list(parts[fixed:]))]


def read_files(typed: str, tick: Callable[[], object] = lambda: None) -> Files:
    from .reader import read_material

    shown = excerpt(typed, 80)
    folder, names = files_named(typed)
    if len(names) > limits.FOLDER_FILES:
        raise Problem(
            f"{shown} has {count(len(names), 'file')}, over the limit of {limits.FOLDER_FILES}. "
            "Name a smaller folder or a pattern."
        )
    found, size = Files([], []), 0
    for name in names:
        tick()
        path = str(folder / name)
        try:
            extract = read_material(path, kept_exact(path, "")) if _may_be_text(folder, name) else None
        except Problem:
            extract = None
        if extract is None:
            found.skipped.append(name)
            continue
        found.extracts.append(labelled(replace(extract, name=storable(name))))
        size += len(extract.text)
        if size > limits.FOLDER_BYTES:
            raise Problem(
                f"{shown} is over the limit of {limits.FOLDER_BYTES // MEGABYTE} MB of text. "
                "Name a smaller folder or a pattern."
            )
    if not found.extracts:
        raise Problem(f"{shown} names no text file. Check it; files that git ignores are left out.")
    return found


def _may_be_text(folder: Path, name: str) -> bool:
    path = folder / name
    try:
        if not holds(str(folder), os.path.realpath(path)) or not path.is_file():
            return False
        with path.open("rb") as file:
            return format_of(file.read(HEAD_BYTES)) in ("text", "notebook")
    except OSError:
        return False
