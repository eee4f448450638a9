"""This reads unified diffs as models write them, and finds each hunk by its lines alone.

`git apply`, `patch` and the diff libraries rely on line numbers and counts, which models get wrong. They also
take the nearest of several matches, where we would rather refuse.
"""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..base.errors import Problem
from ..base.text import excerpt
from .masking import MASK
from .text_files import Line, TextFile

HUNK_LIMIT = 1000
_NO_FILE = "/dev/null"
_UNSUPPORTED = {
    "renames a file": ("rename from ", "rename to "),
    "copies a file": ("copy from ", "copy to "),
    "changes a file's mode": ("old mode ", "new mode "),
    "changes a binary file": ("Binary files ", "GIT binary patch"),
    "makes a link or a submodule": ("new file mode 12", "new file mode 16"),
    "is not in the unified format": ("*** Begin Patch", "***************"),
}


@dataclass
class Hunk:
    number: int  # counted from 1 through the whole diff
    lines: list[tuple[str, str]] = field(default_factory=list)  # each line's sign and text
    loose_end: int = 0  # how many empty lines end it, which may be context or only a gap
    final_newline: bool | None = None  # None unless the diff changes it

    def side(self, sign: str) -> list[str]:
        return [text for each, text in self.lines if each in (" ", sign)]

    def add(self, line: str) -> None:
        if line.startswith("\\ "):
            sign = self.lines[-1][0] if self.lines else " "
            if sign != " ":
                self.final_newline = sign == "-"
        else:
            # A line without a sign is taken as context, so it still has to be in the file.
            self.lines.append((line[0], line[1:]) if line.startswith((" ", "+", "-")) else (" ", line))
            self.loose_end = 0 if line else self.loose_end + 1


@dataclass
class FilePatch:
    name: str = ""  # empty for hunks that have no file header
    creates: bool = False
    deletes: bool = False
    executable: bool = False
    hunks: list[Hunk] = field(default_factory=list)


def looks_like_diff(text: str) -> bool:
    return bool(re.match(r"\s*(?:diff --git |--- .*\n\+\+\+ |@@(?: |\n))", text))


def parse(text: str) -> list[FilePatch]:
    lines = text.removesuffix("\n").split("\n")
    patches = [FilePatch()]
    hunk: Hunk | None = None
    announced = False  # a `diff --git` line has opened this file, and its other header may follow
    at = number = 0
    while at < len(lines):
        line, patch = lines[at], patches[-1]
        _require_supported(line)
        if line.startswith("diff --git "):
            patches.append(FilePatch(_git_name(line)))
            hunk, announced = None, True
        elif _is_header(lines[at : at + 3], inside_hunk=hunk is not None):
            if not announced:
                patches.append(FilePatch())
            _read_header(patches[-1], line, lines[at + 1])
            hunk, announced = None, False
            at += 1
        elif line.startswith("@@") or (hunk is None and line.startswith((" ", "+", "-"))):
            number += 1
            if number > HUNK_LIMIT:
                raise Problem(f"The diff has more than the limit of {HUNK_LIMIT:,} hunks.")
            hunk, announced = Hunk(number), False
            patch.hunks.append(hunk)
            if not line.startswith("@@"):
                hunk.add(line)
        elif re.match(r"diff -\w|Index: ", line):
            hunk = None
        elif hunk is not None:
            hunk.add(line)
        elif line.startswith("new file mode "):
            patch.creates, patch.executable = True, line.endswith("755")
        elif line.startswith("deleted file mode "):
            patch.deletes = True
        at += 1
    for patch in patches:
        patch.hunks = [each for each in patch.hunks if any(sign != " " for sign, _ in each.lines)]
    patches = [each for each in patches if each.hunks or each.creates or each.deletes]
    if not patches:
        raise Problem("The diff has no line that starts with + or -, so it changes nothing.")
    return patches


def _require_supported(line: str) -> None:
    for deed, starts in _UNSUPPORTED.items():
        if line.startswith(starts):
            raise Problem(f"The diff {deed}, so it cannot be applied here. Save it to a file instead.")


def _is_header(lines: Sequence[str], inside_hunk: bool) -> bool:
    """Inside a hunk, the same two lines could remove `-- a comment` and add `++ another`."""
    if len(lines) < 2 or not (lines[0].startswith("--- ") and lines[1].startswith("+++ ")):
        return False
    old, new = _name(lines[0][4:]), _name(lines[1][4:])
    if not inside_hunk or _NO_FILE in (old, new) or old.removeprefix("a/") == new.removeprefix("b/"):
        return True
    return lines[-1].startswith("@@") and " " not in old + new


def _read_header(patch: FilePatch, first: str, second: str) -> None:
    old, new = _name(first[4:]), _name(second[4:])
    patch.creates, patch.deletes = old == _NO_FILE, new == _NO_FILE
    if patch.deletes:
        patch.name = old.removeprefix("a/")
    elif old == new:
        patch.name = new
    else:
        patch.name = new.removeprefix("b/")
        # `diff -u app.py.orig app.py` names one file in two ways.
        if not patch.creates and not old.removeprefix("a/").startswith(patch.name):
            raise Problem(
                f"The diff renames {excerpt(old, 200)} to {excerpt(new, 200)}, so it cannot be applied here."
                " Save it to a file instead."
            )


def _git_name(line: str) -> str:
    """The two names are equally long unless the file is renamed, so the second half is one of them."""
    names = line.removeprefix("diff --git ").strip()
    return _name(names[len(names) // 2 :]).removeprefix("b/")


def _name(written: str) -> str:
    """A time may follow the name, and git quotes an unusual name as C does."""
    name = re.split(r"\t| \d{4}-\d\d-\d\d \d\d:", written.strip())[0].strip()
    if re.fullmatch(r'"(?:[^\\"]|\\[0-3][0-7]{2}|\\[\\"tn])*"', name):
        return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
    return name


class Places:
    """This finds where runs of whole lines stand in one file."""

    def __init__(self, file: TextFile) -> None:
        self._text = _joined([line.text for line in file.lines])

    def of(self, lines: Sequence[str]) -> list[int]:
        """Returns the first two places at most, as indexes of lines."""
        wanted = _joined(lines)
        first = self._text.find(wanted)
        second = self._text.find(wanted, first + 1)
        return [self._text.count("\n", 0, at) for at in (first, second) if at >= 0]

    def of_hunk(self, hunk: Hunk) -> tuple[list[int], list[tuple[str, str]]]:
        """Returns the places, and the hunk's lines without those at its end that were only a gap."""
        found = self.of(hunk.side("-"))
        if found or not hunk.loose_end:
            return found, hunk.lines
        return self.of(hunk.side("-")[: -hunk.loose_end]), hunk.lines[: -hunk.loose_end]


def _joined(lines: Sequence[str]) -> str:
    return "\n" + "".join(f"{line}\n" for line in lines)


def patched(file: TextFile, hunks: Sequence[Hunk], name: str) -> TextFile:
    """Hunks may come in any order and share context, but no two may change the same place."""
    places, ending = Places(file), file.ending
    removed: dict[int, int] = {}  # the hunk that removes each line
    added: dict[int, tuple[int, list[Line]]] = {}  # the hunk that adds lines before each line, and those
    final_newline = file.final_newline
    for hunk in hunks:
        found, lines = places.of_hunk(hunk)
        if len(found) != 1:
            raise Problem(f"Hunk {hunk.number} does not apply to {name}: {_cause(hunk, found, places)}")
        at = found[0]
        for sign, text in lines:
            other = hunk.number
            if sign == "+":
                other, new = added.setdefault(at, (hunk.number, []))
                new.append(Line(text, ending))
            else:
                if sign == "-":
                    other = removed.setdefault(at, hunk.number)
                at += 1
            if other != hunk.number:
                raise Problem(f"Hunks {other} and {hunk.number} change the same lines of {name}.")
        if at == len(file.lines) and hunk.final_newline is not None:
            final_newline = hunk.final_newline
    result: list[Line] = []
    for at in range(len(file.lines) + 1):
        if at in added:
            result += added[at][1]
        if at not in removed:
            result += file.lines[at : at + 1]
    return file._replace(lines=result, final_newline=final_newline)


def _cause(hunk: Hunk, found: Sequence[int], places: Places) -> str:
    old = hunk.side("-")
    if not old:
        return "it has no context to say where its lines go. Ask for a diff with context."
    if found:
        return (
            f"its context stands both at line {found[0] + 1:,} and at line {found[1] + 1:,}."
            " Ask for a diff with more context."
        )
    if hunk.side("+") and places.of(hunk.side("+")) and any(sign == "+" for sign, _ in hunk.lines):
        return "the file already has its new lines, so it seems to have been applied."
    # Only the start is searched, since each search reads the whole file.
    missing = next((line for line in old[:200] if line and not places.of([line])), None)
    if missing is None:
        return "its lines do not stand together in that order. Ask for a new diff."
    if MASK in missing:
        return f"it has {MASK} where the model was not shown a secret. Make this change by hand."
    return f"the file has no line “{excerpt(missing, 60)}” with that exact spacing. Ask for a new diff."
