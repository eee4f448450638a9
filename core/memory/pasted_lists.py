"""This module sorts a pasted list of memories, such as another assistant keeps, into the profile and the
inbox.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..base.errors import Problem
from ..base.json_values import pick
from ..base.paths import Paths
from ..base.text import count
from ..store.store import Store
from .profile import profile
from .profile.statements import Kind, has_secret, kind_of
from .refs import TurnRef
from .topics import inbox

MOST = 500  # lines
IMPORTED = TurnRef("import", "list", 0)  # the source of a fact that no turn stands behind
_LABEL = r"(?i)^\[?(preference|identity|project)s?(?:\]:?|:)\s*"
_DATE = r"^\[?\d{4}-\d\d-\d\d\]?[\s.:–-]*"
_PROJECT = r"(?i)^(?:we|our)\b|\b(?:project|repo|repository|decided|working on|is building)\b|项目|我们"
_PREFERENCE = (
    r"(?i)\b(?:prefers?|likes?|dislikes?|hates?|wants?|always|never|avoids?)\b|^(?:uses?|answer|reply|respond|keep|"
    r"write|be|do not|don['’]t)\b|喜欢|偏好|希望|习惯|不要"
)
_IDENTITY = (
    r"(?i)^(?:(?:the )?user(?:['’]s)? |i |my )?(?:is|am|name|works?|lives?|"
    r"stud(?:y|ies)|speaks?|has|have|teach(?:es)?)\b"
    r"|^i['’]m\b|^(?:用户|我)(?:是|叫|住|在)"
)
_KINDS: dict[str, Kind] = {"preference": "preferences", "identity": "identity", "project": "project"}


class Imported(NamedTuple):
    added: int  # to the profile
    filed: int
    left_out: int  # secrets, and lines that are too long
    steps: list[Callable[[], object]]

    @property
    def message(self) -> str:
        said = f"Imported {count(self.added, 'profile line')} and {count(self.filed, 'project fact')}"
        return said + (f"; left out {self.left_out} with a secret or too long" if self.left_out else "")

    def undo(self) -> None:
        for step in reversed(self.steps):
            step()


def import_list(paths: Paths, store: Store, text: str) -> Imported:
    lines = _lines(text)
    if not lines:
        raise Problem("The list is empty. Give one memory to a line.")
    if len(lines) > MOST:
        raise Problem(f"The list has {len(lines):,} lines, and at most {MOST} are taken. Import it in parts.")
    fit = [
        line for line in lines if len(line) <= profile.LONGEST and "<!--" not in line and not has_secret(line)
    ]
    sorted_lines = [_sorted(line) for line in fit]
    added, filed, steps = 0, 0, list[Callable[[], object]]()
    for name in profile.NAMES:
        texts = [line for kind, line in sorted_lines if kind == name and line]
        if entry := profile.add(paths, name, texts, "import"):
            added += len(entry.added)
            steps.append(partial(profile.undo, paths, entry.id))
    for kind, line in sorted_lines:
        if kind == "project" and line and (fact := inbox.file_fact(paths, store, line, IMPORTED)).changed:
            filed += 1
            steps.append(fact.undo)
    return Imported(added, filed, len(lines) - len(fit), steps)


def _lines(text: str) -> list[str]:
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if isinstance(listed, list):
        text = "\n".join(" ".join(_from_json(each).split()) for each in listed)
    return [line for line in profile.lines_in(text) if re.search(r"\w", line) and not line.startswith("```")]


def _from_json(item: object) -> str:
    text = pick(str, item) or pick(str, item, "text") or pick(str, item, "content") or ""
    category = (pick(str, item, "category") or "").lower().removesuffix("s")
    return f"{category}: {text}" if text and category in _KINDS else text


def _sorted(line: str) -> tuple[Kind, str]:
    """What fits nowhere goes to the inbox, from where it is sent with no question."""
    line = re.sub(_DATE, "", line)
    if label := re.match(_LABEL, line):
        return _KINDS[label[1].lower()], line[label.end() :]
    guesses: tuple[tuple[Kind, str], ...] = (
        ("project", _PROJECT),
        ("preferences", _PREFERENCE),
        ("identity", _IDENTITY),
    )
    guess = next((kind for kind, pattern in guesses if re.search(pattern, line)), None)
    return kind_of(line) or guess or "project", line
