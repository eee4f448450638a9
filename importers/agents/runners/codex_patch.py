"""This works out what an `apply_patch` call does to files, from its text or from Codex's report of it."""

import re
from collections.abc import Iterator

from ....core.history.records import Touch
from .. import details, touches
from .codex_records import Change

BEGIN = "*** Begin Patch"

_SECTIONS = re.compile(r"\n\*\*\* (Add|Update|Delete) File: ([^\n]+)(?:\n\*\*\* Move to: ([^\n]+))?").split
_ADDED = re.compile(r"\n\+([^\n]*)").findall
_REMOVED = re.compile(r"\n-([^\n]*)").findall
_PATHS_IN_SCRIPT = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n\\\"`$]+)(?=\\n|\n)").findall


def _sections(text: str) -> Iterator[tuple[str, str, str | None, str]]:
    """Each file's action, path, destination and lines."""
    fields = iter(_SECTIONS(text.partition(BEGIN)[2].partition("\n*** End Patch")[0])[1:])
    return zip(fields, fields, fields, fields, strict=True)


def patch_touches(text: str, cwd: str) -> list[Touch]:
    found: list[Touch] = []
    for action, path, destination, body in _sections(text):
        path = path.strip()
        if action == "Add":
            found.append(touches.changed(path, cwd, [], _ADDED(body), "create"))
        elif action == "Delete":
            found.append(touches.deleted(path, cwd))
        else:
            found += _updated(path, destination and destination.strip(), body, cwd)
    return found


def change_touches(changes: dict[str, Change], cwd: str) -> list[Touch]:
    found: list[Touch] = []
    for path, change in changes.items():
        if change.type == "add":
            lines = change.content.removesuffix("\n").split("\n") if change.content else []
            found.append(touches.changed(path, cwd, [], lines, "create"))
        elif change.type == "delete":
            found.append(touches.deleted(path, cwd))
        else:
            found += _updated(path, change.move_path, change.unified_diff.partition("@@")[2], cwd)
    return found


def patch_diffs(text: str, cwd: str, root: str) -> dict[str, str]:
    """It gives the diffs by path. Their headings name files relative to `root`."""
    found: dict[str, str] = {}
    for action, name, destination, body in _sections(text):
        path, hunks = touches.absolute(name.strip(), cwd), []
        for piece in body.rstrip("\n").split("\n@@"):
            heading, *lines = piece.split("\n")
            lines = [line or " " for line in lines if line != "*** End of File"]
            hunks.append(details.hunk(lines, heading=heading))
        new = touches.absolute(destination.strip(), cwd) if destination else path
        diff = details.of_file(
            "" if action == "Add" else path, "" if action == "Delete" else new, root, "".join(hunks)
        )
        found[path] = f"{found[path]}\n{diff}" if path in found else diff
    return found


def change_diffs(changes: dict[str, Change], root: str) -> Iterator[str]:
    for path, change in changes.items():
        if change.type == "add":
            yield details.of_file("", path, root, details.between("", change.content))
        elif change.type == "delete":
            yield details.of_file(path, "", root, details.between(change.content, ""))
        else:
            yield details.of_file(path, change.move_path or path, root, details.hunks_in(change.unified_diff))


def paths_in_script(script: str, cwd: str) -> list[str]:
    """The files named by the patches in JavaScript's string literals."""
    return [touches.absolute(path.strip(), cwd) for path in dict.fromkeys(_PATHS_IN_SCRIPT(script))]


def _updated(path: str, destination: str | None, hunks: str, cwd: str) -> list[Touch]:
    removed, added = _REMOVED(hunks), _ADDED(hunks)
    # Models often take a line out and put it back, as context.
    if removed and (kept := set(removed).intersection(added)):
        removed, added = ([line for line in lines if line not in kept] for lines in (removed, added))
    edit = touches.changed(destination or path, cwd, removed, added)
    if not destination:
        return [edit]
    move = touches.moved(path, destination, cwd)
    return [move, edit] if removed or added else [move]
