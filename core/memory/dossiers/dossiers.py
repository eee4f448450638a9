"""This module reads and edits a dossier's Markdown file.

It changes a line at a time, so that whatever else the file holds stays.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from msgspec import Struct

from ...base.errors import Problem, TooNew
from ...base.files import MEGABYTE, read_text, write_text
from ...base.paths import Paths
from ...base.text import storable, visible
from ...text.masking import mask
from ..ledger import folder
from ..refs import TurnRef
from ..topics.topic_words import key

VERSION = 1
WHAT, DECISIONS, STATE, OPEN = SECTIONS = ("What it is", "Decisions taken", "Where it stands", "Still open")
LONGEST = 1500  # tokens; past them, an update proposes merges
NOTES = "Notes"  # the section of what stands above the first heading

_FORMAT = r"(?i)<!--\s*thoughtdag dossier,? format (\d{1,9})(, extractive)?.*-->"
_CHIP = r"(?i) ?\[([^\[\]]{0,80})\]\(turn:([^/\s()]+)/([^/\s()]+)/(\d{1,9})(?:#([^\s()]+))?\)"


class Sentence(Struct, frozen=True):
    text: str
    sources: tuple[TurnRef, ...] = ()  # none, if the user wrote it

    @property
    def date(self) -> str:
        return max((ref.date for ref in self.sources), default="")

    def is_after(self, other: "Sentence") -> bool:
        """Within one day, only the turns of one session tell their order."""
        if not (self.date and other.date):
            return False
        own, theirs = (max(each.sources, key=lambda ref: (ref.date, ref.turn)) for each in (self, other))
        if own.date == theirs.date:
            return own.session == theirs.session and own.turn > theirs.turn
        return own.date > theirs.date


class Draft(NamedTuple):
    section: str
    new: Sentence | None
    old: Sentence | None = None  # what it takes the place of
    merged: tuple[Sentence, ...] = ()  # more that it takes the place of


class _Row(NamedTuple):
    line: str
    section: str = ""  # of a heading or a sentence; empty for any other line
    sentence: Sentence | None = None


@dataclass
class Dossier:
    sections: dict[str, list[Sentence]]  # the four, then any of the user's own
    extractive: bool  # quoted with no model, and not written by one


def dossier_path(paths: Paths, topic_id: str) -> Path:
    return folder(paths) / "dossiers" / f"{topic_id}.md"


def load_dossier(paths: Paths, topic_id: str) -> Dossier | None:
    """With secrets masked, and with the sentences that are held back. A damaged file is a `Problem`."""
    page = Page(paths, topic_id)
    return page.dossier() if page.exists else None


def tidy(text: str) -> str:
    """As a sentence is stored."""
    return visible(" ".join(mask(storable(text)).split()))


def line_of(sentence: Sentence) -> str:
    # Escaped, a sentence can make no link, chip, tag, comment or heading.
    text = re.sub(r"\\(?=[\\(<#])|(?<=\])\(|<(?=[!/A-Za-z])|^#", r"\\\g<0>", tidy(sentence.text))
    return " ".join(["-", text, *map(_chip, sentence.sources)])


def _chip(ref: TurnRef) -> str:
    runner, session, node = (quote(each, safe="") for each in (ref.runner, ref.session, ref.node))
    label = re.sub(r"[^\w -]", "", ref.chip)[:80]
    fragment = f"#{node}" if node else ""
    return f"[{label}](turn:{runner}/{session}/{ref.turn}{fragment})"


@lru_cache(maxsize=8192)
def _sentence(line: str) -> Sentence:
    sources = [
        TurnRef(
            unquote(runner),
            unquote(session),
            int(turn),
            unquote(node),
            "".join(re.findall(r"\d{4}-\d\d-\d\d$", label)),
        )
        for label, runner, session, turn, node in re.findall(_CHIP, line)
    ]
    text = re.sub(r"^\s*(?:[-*+]|\d{1,3}[.)])(?:\s+|$)", "", re.sub(_CHIP, "", line))
    return Sentence(tidy(re.sub(r"\\([\\(<#])", r"\1", text)), tuple(dict.fromkeys(sources)))


class Page:
    """The file as it is now. Read and save it under the ledger's write lock."""

    def __init__(self, paths: Paths, topic_id: str, name: str = "") -> None:
        self.path = dossier_path(paths, topic_id)
        self.exists = self.path.exists()
        text = read_text(self.path, 4 * MEGABYTE) if self.exists else ""
        if "\0" in text:
            raise Problem(f"{self.path} is damaged, and was left as it is. Mend it, or move it away.")
        self._saved = text.rstrip("\n").split("\n") if text.strip() else []
        lines = self._saved or [
            line_of(Sentence(name or topic_id)).replace("-", "#", 1),
            _format_line(False),
            *(line for title in SECTIONS for line in ("", f"## {title}")),
        ]
        self._rows = _rows_of(lines)
        formats = [found for line in lines if (found := re.fullmatch(_FORMAT, line.strip()))]
        if formats and (version := int(formats[0][1])) > VERSION:
            raise TooNew(self.path, version)
        self.extractive = bool(formats and formats[0][2])

    def dossier(self) -> Dossier:
        sections: dict[str, list[Sentence]] = {title: [] for title in SECTIONS}
        for section, sentence in self.sentences():
            sections.setdefault(section, []).append(sentence)
        return Dossier(sections, self.extractive)

    def sentences(self) -> list[tuple[str, Sentence]]:
        return [(row.section, row.sentence) for row in self._rows if row.sentence]

    def _place(self, sentence: Sentence) -> int | None:
        rows = enumerate(self._rows)
        return next(
            (place for place, row in rows if row.sentence and row.sentence.text == sentence.text), None
        )

    def has(self, sentence: Sentence) -> bool:
        return self._place(sentence) is not None

    def add(self, section: str, sentence: Sentence) -> None:
        """It goes last, but before any that rest on later turns, since old turns may be read last."""
        rows, row = self._rows, _row(section, sentence)
        end = next((place + 1 for place in reversed(range(len(rows))) if rows[place].section == section), 0)
        while end and (above := rows[end - 1].sentence) and above.is_after(sentence):
            end -= 1
        if not end:
            rows += [_Row(""), _Row(f"## {section}", section), row]
        elif end < len(rows) and rows[end].line.strip().startswith("```"):
            rows.insert(end + 1, row)  # The sentence goes after a block's closing fence.
        else:
            rows.insert(end, row)

    def replace(self, old: Sentence, new: Sentence | None) -> bool:
        """False if `old` is no longer there."""
        if (place := self._place(old)) is not None:
            self._rows[place : place + 1] = [_row(self._rows[place].section, new)] if new else []
        return place is not None

    def save(self) -> None:
        lines = [row.line for row in self._rows]
        places = [place for place, line in enumerate(lines) if re.fullmatch(_FORMAT, line.strip())]
        if places:
            lines[places[0]] = _format_line(self.extractive)
        else:
            lines.insert(int(lines[0].startswith("# ")), _format_line(self.extractive))
        if lines != self._saved:
            write_text(self.path, "\n".join(lines) + "\n")


def _row(section: str, sentence: Sentence) -> _Row:
    line = line_of(sentence)
    return _Row(line, section, _sentence(line))


def _rows_of(saved: list[str]) -> list[_Row]:
    rows = [_Row(line) for line in saved]
    known = {key(title): title for title in SECTIONS}
    section, comment, fenced, begun = NOTES, False, False, False
    lines = [line.strip() for line in saved]
    last_closing = max((place for place, line in enumerate(lines) if "-->" in line), default=0)
    last_fence = max((place for place, line in enumerate(lines) if line.startswith("```")), default=0)
    for place, line in enumerate(lines):
        if comment or line.startswith("<!--"):
            comment = "-->" not in line and place < last_closing
        elif line.startswith("```"):
            fenced = not fenced and place < last_fence
        elif not fenced and (re.match(r"#{1,6}\s+\S", line) or (line[:1] != "-" and key(line) in known)):
            if key(line) in known or begun or not line.startswith("# "):
                section = known.setdefault(key(line), tidy(line.strip("# ")))
                rows[place], begun = _Row(saved[place], section), True
        elif re.search(r"\w", line) and (sentence := _sentence(line)).text:
            rows[place], begun = _Row(saved[place], section, sentence), True
    return rows


def _format_line(extractive: bool) -> str:
    how = ", extractive: quoted from the logs, with no model" if extractive else ""
    return f"<!-- thoughtdag dossier, format {VERSION}{how} -->"
