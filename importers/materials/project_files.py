"""This lists the names of a project's files, as git knows them."""

import os
import subprocess
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

LIMIT = 50_000
_FOLDERS = 2000  # outside git nothing says what to skip, and the folder may be a whole home
_GIT_SECONDS = 3
_GENERATED = {"node_modules", "__pycache__", "venv", "target"}


def project_files(folder: Path) -> list[str]:
    """Relative to `folder`. In a repository, what git ignores is left out."""
    # Git also lists nothing in a folder that a repository above it ignores.
    return _listed(folder, "--others", "--exclude-standard") or list(islice(_walk(folder), LIMIT))


def is_tracked(path: Path) -> bool:
    return bool(_listed(path.parent, "--", f":(literal){path.name}"))


def _listed(folder: Path, *arguments: str) -> list[str]:
    listing = ["ls-files", "-z", "--cached", *arguments]
    try:
        # A repository's own settings could name a monitor program for git to run.
        command = ["git", "-c", "core.fsmonitor=false", *listing]
        git = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [os.fsdecode(name) for name in dict.fromkeys(git.stdout.split(b"\0", LIMIT)[:LIMIT]) if name]


def _walk(folder: Path) -> Iterator[str]:
    """It goes level by level, so that one deep folder cannot use up the limit."""
    queue = [""]
    for parent in islice(queue, _FOLDERS):
        _, folders, names = next(os.walk(folder / parent), ("", [], []))
        yield from (parent + name for name in sorted(names) if name[0] != ".")
        kept = (name for name in sorted(folders) if name[0] != "." and name not in _GENERATED)
        queue += (f"{parent}{name}/" for name in kept if not (folder / parent / name).is_symlink())
