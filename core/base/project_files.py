"""This changes files inside one project's folder: all of them or none, and in a way that can be reversed."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from .errors import Problem
from .files import MEGABYTE, flush, read_data
from .text import excerpt, visible

FILE_LIMIT = 4 * MEGABYTE


class FileChange(Struct, frozen=True):
    name: str  # its real path, from the project's folder
    before: bytes | None  # None where there is no file
    after: bytes | None
    mode: int | None = None  # what it had, for when it comes back after a deletion
    executable: bool = False  # for a file that never had a mode


class Writing(Struct, frozen=True):
    root: str
    inode: int  # of the root, so that a record in a backup from elsewhere writes nothing here
    files: tuple[FileChange, ...]
    folders: tuple[str, ...]  # those that it makes, the deepest first


def confined(root: Path, path: str | Path) -> str:
    """Returns the real path from `root`, and refuses one that leads out of it or into git's own files."""
    written = str(path)
    if not written or visible(written) != written or "\n" in written or "\t" in written:
        raise Problem(f"'{excerpt(written, 200)}' is not a usable name for a file.")
    real = Path(os.path.realpath(root / path))
    if not real.is_relative_to(root):
        raise Problem(
            f"{excerpt(path, 200)} leads outside the project, {root}. Only files in it are written."
        )
    inside = real.relative_to(root)
    if any(part.casefold() == ".git" for part in (*inside.parts, *Path(path).parts)):
        raise Problem(f"{excerpt(path, 200)} is inside .git, which is never written.")
    return str(inside)


def read(root: Path, name: str) -> tuple[bytes | None, int | None]:
    """Returns a file's bytes and its mode, or None for both if it is not there."""
    try:
        mode = (root / name).lstat().st_mode
    except FileNotFoundError:
        return None, None
    except OSError as error:
        raise Problem(f"Cannot use {excerpt(name, 200)}: {error.strerror}. Check the path.") from None
    if not stat.S_ISREG(mode):
        raise Problem(f"{name} is not an ordinary file. Name a file.")
    return read_data(root / name, FILE_LIMIT), stat.S_IMODE(mode)


def writing_of(root: Path, files: Sequence[FileChange]) -> Writing:
    folders = {each for file in files for each in Path(file.name).parents if not (root / each).exists()}
    if clashes := [file.name for file in files if Path(file.name) in folders]:
        raise Problem(f"{clashes[0]} would have to be both a file and a folder.")
    return Writing(str(root), root.stat().st_ino, tuple(files), tuple(sorted(map(str, folders))[::-1]))


def require_unchanged(writing: Writing) -> None:
    for file in writing.files:
        if not _holds(writing, file.name, file.before):
            raise Problem(
                f"{file.name} changed after the change was shown, so nothing was written. Look at it again."
            )


def write(writing: Writing) -> None:
    require_unchanged(writing)
    _put_all(writing, writing.files)


def repeat(writing: Writing, back: bool) -> list[str]:
    """Undoes or redoes a writing. Returns the files that were left alone because they have changed since."""
    files, left = [], []
    for file in writing.files:
        wanted = _reversed(file) if back else file
        if _holds(writing, file.name, wanted.before):
            files.append(wanted)
        elif not _holds(writing, file.name, wanted.after):
            left.append(file.name)
    if files:
        _put_all(writing, files)
    return left


def _reversed(file: FileChange) -> FileChange:
    return FileChange(file.name, file.after, file.before, file.mode, file.executable)


def _holds(writing: Writing, name: str, data: bytes | None) -> bool:
    """A folder on the way may have become a link meanwhile, so the path is checked again."""
    root = Path(writing.root)
    try:
        same_place = root.stat().st_ino == writing.inode and confined(root, name) == name
        return same_place and read(root, name)[0] == data
    except (OSError, Problem):
        return False


def _put_all(writing: Writing, files: Sequence[FileChange]) -> None:
    """Every new text is on the disk before the first file is replaced, so a full disk changes nothing."""
    root = Path(writing.root)
    staged: dict[str, Path] = {}
    done: list[FileChange] = []
    try:
        for file in files:
            _stage(root, file, staged)
        for file in files:
            _swap(root, file, staged)
            done.append(file)
    except OSError as error:
        stuck = [each.name for each in done if not _taken_back(root, each, staged)]
        outcome = f"These stay changed: {', '.join(stuck)}." if stuck else "Nothing was changed."
        raise Problem(f"Cannot write {file.name}: {error.strerror}. {outcome}") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()
        for folder in writing.folders:
            with suppress(OSError, Problem):
                if confined(root, folder) == folder:
                    (root / folder).rmdir()  # This fails unless it is empty.


def _taken_back(root: Path, file: FileChange, staged: dict[str, Path]) -> bool:
    try:
        _stage(root, _reversed(file), staged)
        _swap(root, _reversed(file), staged)
    except OSError:
        return False
    return True


def _stage(root: Path, file: FileChange, staged: dict[str, Path]) -> None:
    if file.after is None:
        return
    path = root / file.name
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".tdag-{os.urandom(6).hex()}")
    handle = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if file.executable else 0o666)
    staged[file.name] = temporary
    with os.fdopen(handle, "wb") as stream:
        if file.before is not None:
            old = path.stat()
            with suppress(OSError):  # Only root may give a file away.
                os.fchown(handle, old.st_uid, old.st_gid)
            os.fchmod(handle, stat.S_IMODE(old.st_mode))
        elif file.mode is not None:
            os.fchmod(handle, file.mode)
        stream.write(file.after)
        stream.flush()
        os.fsync(handle)


def _swap(root: Path, file: FileChange, staged: dict[str, Path]) -> None:
    path = root / file.name
    if file.after is None:
        path.unlink()
    else:
        staged[file.name].replace(path)
    flush(path.parent)
