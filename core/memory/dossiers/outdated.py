"""This flags a sentence whose files were since changed in another session, or are gone."""

import os
import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from .dossiers import Sentence

_FEW = 3  # files; of turns that edited more, none can be taken for the sentence's own
_TOUCHES = """SELECT DISTINCT path, files.project, relative, touches.kind NOT IN ('read', 'fetch'),
        session, time, sessions.project
    FROM touches JOIN files ON files.row = file JOIN turns ON turns.row = turn
    JOIN sessions ON sessions.row = session WHERE turn = ? AND ok
        AND touches.kind NOT IN ('fetch', 'delete')"""
_LATER = """SELECT max(time) FROM files JOIN touches ON file = files.row JOIN turns ON turns.row = turn
    WHERE (path = ? OR (relative = ? AND relative != '' AND project = ?))
        AND ok AND kind NOT IN ('read', 'fetch') AND NOT copy AND time > ? AND session NOT IN (
            SELECT other.row FROM sessions AS own, sessions AS other WHERE own.row = ?
            AND (other.row = own.row OR other.parent = own.id))"""


class _File(NamedTuple):
    path: str
    repository: str
    relative: str
    edited: bool
    session: int
    time: str
    project: str

    @property
    def name(self) -> str:
        return PurePath(self.path).name


def outdated(index: sqlite3.Connection, sentences: Iterable[Sentence], observed: bool) -> dict[Sentence, str]:
    """A sentence's files are those that it names. With none, they are the few that its turns edited.

    A quotation stays true whatever happens to the files of its turn, so `observed` ones need the name.
    """
    found = {}
    for sentence in sentences:
        rows = (ref.row(index) for ref in sentence.sources)
        touched = (_File(*each) for row in rows for each in index.execute(_TOUCHES, (row,)))
        files = {
            each.path: each for each in sorted(touched, key=lambda each: (each.edited, each.time))
        }.values()
        named = [each for each in files if _names(sentence.text, each.name)]
        edited = [each for each in files if each.edited]
        judged = named or ([] if observed or len(edited) > _FEW else edited)
        reasons = [reason for each in judged if (reason := _fate(index, each))]
        if reasons and (named or 2 * len(reasons) > len(judged)):
            found[sentence] = reasons[0]
    return found


def _names(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text))


def _fate(index: sqlite3.Connection, file: _File) -> str:
    places = [file.path, str(Path(file.repository or file.project, file.relative or file.path))]
    # Logs may come from another machine, or from a worktree that is gone, and then nothing is known.
    ours = file.relative or file.path.startswith(f"{file.project}/")
    if ours and os.access(file.project, os.X_OK) and not any(map(os.path.lexists, places)):
        return f"{file.name} is gone"
    (time,) = index.execute(
        _LATER, (file.path, file.relative, file.repository, file.time, file.session)
    ).fetchone()
    return f"{file.name} was changed on {time[:10]}" if time else ""
