"""This finds the commits that a shell command made, from what it printed and else from what it asked for."""

import re
from typing import NamedTuple

from .commands import Part, parts_of
from .error_lines import tells_of_error
from .records import Commit

_HASH = "[0-9a-f]{7,64}"
_ANNOUNCED = re.compile(rf"^\[[^\]\n]{{1,300}} ({_HASH})\] (.+)$", re.MULTILINE).findall
_LISTED = re.compile(rf"^(?:\* )?({_HASH}) (?:\((?:HEAD|tag:)[^)\n]*\) )?(.+)$", re.MULTILINE).findall
_BARE = re.compile(rf"^(?:commit )?({_HASH})(?: \(HEAD.*)?$", re.MULTILINE).search
_PUSHED = re.compile(rf"^ *(?:\+ )?{_HASH}\.\.\.?({_HASH}) ", re.MULTILINE).search
_REFUSED = re.compile(r"nothing (?:added )?to commit|no changes added to commit|Aborting commit").search
_CHANGED = re.compile(r"^ *\d+ files? changed", re.MULTILINE).search
_TRIED_PUSH = re.compile(
    r"failed to push|has no upstream branch|No configured push destination|Could not read from remote"
    r"|unable to access '|Authentication failed for|could not read Username"
).search
_MESSAGE = re.compile(r"(?:-[aqnsvei]*m|--message=?)(.*)", re.DOTALL).fullmatch
_COMMITTING = frozenset({"commit", "ci", "cherry-pick", "revert", "rebase", "merge"})
_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace"})


class _Attempt(NamedTuple):
    subject: str  # empty if the command does not spell it out
    decides: bool  # the whole command fails if this does


def commits_made(command: str, output: str, ok: bool) -> list[Commit]:
    parts = parts_of(command)
    if not any(map(_commits, parts)):
        return []
    announced = [Commit(hash, subject.strip()) for hash, subject in _ANNOUNCED(output)]
    attempts = _attempts(parts)
    if len(announced) >= len(attempts):
        return announced
    listed = [Commit(hash, subject.strip()) for hash, subject in _LISTED(output)]
    made = []
    for attempt in attempts:
        same = (each for each in announced if attempt.subject and each.subject.startswith(attempt.subject))
        if known := next(same, None):
            announced.remove(known)
            made.append(known)
        elif _went_through(attempt, parts, output, ok, listed):
            made += _named(attempt, output, listed, alone=len(attempts) == 1)
    return made + announced


def _git(part: Part) -> tuple[str, ...]:
    """It gives the words from git's subcommand on, and nothing for another program."""
    names = [word.rpartition("/")[2] for word in part.words[:3]]
    if "git" not in names or part.program in ("echo", "grep", "rg", "man"):
        return ()
    place = names.index("git") + 1
    while place < len(part.words) and part.words[place].startswith("-"):
        place += 2 if part.words[place] in _WITH_VALUE else 1
    return part.words[place:]


def _commits(part: Part) -> bool:
    """A project's own script for committing passes git's line on."""
    return not _COMMITTING.isdisjoint(_git(part)[:1]) or "commit" in part.program


def _attempts(parts: tuple[Part, ...]) -> list[_Attempt]:
    attempts = []
    for place, part in enumerate(parts):
        words = _git(part)
        # Only git's own line can tell whether a commit on a condition was made.
        conditional = parts[place - 1].then == "||" or parts[0].program == "if"
        if words[:1] == ("commit",) and not conditional and {"--dry-run", "--help", "-h"}.isdisjoint(words):
            decides = all(each.then in ("&&", "") for each in parts[place:])
            attempts.append(_Attempt(_subject(words, part.input), decides))
    return attempts


def _subject(words: tuple[str, ...], given: str) -> str:
    """Git takes the whole first paragraph as the subject."""
    for word, following in zip(words, (*words[1:], ""), strict=True):
        if found := _MESSAGE(word):
            given = found[1] or following
            break
    return "" if given.startswith("$") else " ".join(given.strip().partition("\n\n")[0].split())


def _went_through(
    attempt: _Attempt, parts: tuple[Part, ...], output: str, ok: bool, listed: list[Commit]
) -> bool:
    if ok and attempt.decides:
        return True
    # After a commit, `git status` says the same as a refusal does.
    if _REFUSED(output) and not any(_git(part)[:1] == ("status",) for part in parts):
        return False
    if any(each.subject == attempt.subject for each in listed) or (attempt.decides and _TRIED_PUSH(output)):
        return True
    if listed and attempt.subject:
        return False
    return ok and (bool(_CHANGED(output)) or not (tells_of_error(output) or "failed" in output.lower()))


def _named(attempt: _Attempt, output: str, listed: list[Commit], alone: bool) -> list[Commit]:
    if not attempt.subject:
        return listed[:1] if alone else []
    if known := [each for each in listed if each.subject == attempt.subject]:
        return known[:1]
    found = _BARE(output) or _PUSHED(output)
    return [Commit(found[1] if found and alone else "", attempt.subject)]
