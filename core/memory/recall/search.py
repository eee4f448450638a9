"""This module searches dossiers, conversations and the agents' memory files at once."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import count, one_line
from ...history.find import find
from ...history.hits import Hit
from ...history.index import fold
from ...history.report import snippet
from ...store.store import Store
from ...text.masking import mask
from ..dossiers.dossiers import load_dossier
from ..refs import TurnRef, retracted
from ..topics.topics import load_topics, topics_named
from . import excerpts
from .shelf import Bounds

LIMIT = 200  # turns
_NEAR_TOKENS = 6000
_SHOWN = 5  # turns of one conversation, in `lines`


class InDossier(NamedTuple):
    topic: str  # its id
    name: str
    named: bool  # the phrase names the topic, so all of the dossier is a match
    sentences: list[str]


class Match(NamedTuple):
    hit: Hit
    snippet: str  # masked
    retracted: str  # why, or empty


class Conversation(NamedTuple):
    runner: str
    session: str
    title: str  # masked
    memory_file: bool
    matches: list[Match]


class Found(NamedTuple):
    phrase: str
    exact: bool  # if not, the turns are those nearest to its words
    total: int  # turns, before the limit
    dossiers: list[InDossier]
    conversations: list[Conversation]
    notes: list[str]

    def document(self) -> dict[str, object]:
        return {
            "phrase": self.phrase,
            "exact": self.exact,
            "total": self.total,
            "dossiers": [each._asdict() for each in self.dossiers],
            "conversations": [
                {
                    "runner": each.runner,
                    "session": each.session,
                    "title": each.title,
                    "memory_file": each.memory_file,
                    "hits": [
                        {"turn": hit.turn, "time": hit.time, "text": text, "retracted": why or None}
                        for hit, text, why in each.matches
                    ],
                }
                for each in self.conversations
            ],
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        lines = []
        for dossier in self.dossiers:
            lines += [f"Dossier: {dossier.name}", *(f"  {text}" for text in dossier.sentences), ""]
        for each in self.conversations:
            kind = "memory file of " if each.memory_file else ""
            lines.append(f"{each.title}  ({kind}{each.runner} {each.session})")
            lines += [
                f"  turn {hit.turn}  {hit.time[:10]}  {f'[{why}] ' if why else ''}{text}"
                for hit, text, why in each.matches[:_SHOWN]
            ]
            more = len(each.matches) - _SHOWN
            if more > 0:
                lines.append(f"  and {more:,} more")
            lines.append("")
        return [*lines, self.summary, *self.notes]

    @property
    def summary(self) -> str:
        if not self.dossiers and not self.conversations:
            return f"Nothing in memory matches “{one_line(self.phrase, 60)}”."
        if not self.exact and self.total:
            return f"No turn holds that phrase; {count(self.total, 'turn')} near its words."
        newest = f"; the newest {LIMIT} are listed" if self.total > LIMIT else ""
        return f"{count(len(self.dossiers), 'dossier')} and {count(self.total, 'turn')}{newest}."


def search(paths: Paths, store: Store, index: sqlite3.Connection, phrase: str, project: str = "") -> Found:
    found = find(index, phrase, project=project or None, limit=LIMIT)
    disowned, notes = retracted(store, index), list[str]()
    pairs = [(hit, snippet(hit, phrase, mask)) for hit in found.hits] or _near(index, phrase, project)
    groups: dict[tuple[str, str], Conversation] = {}
    for hit, text in pairs:
        title = one_line(mask(hit.title), 100) or "Untitled"
        new = Conversation(hit.runner, hit.session, title, hit.kind == "memory", [])
        group = groups.setdefault((hit.runner, hit.session), new)
        group.matches.append(Match(hit, text, disowned.get(TurnRef.of_hit(hit).identity, "")))
    try:
        written = _in_dossiers(paths, phrase, Bounds(store, index, None, project).allows_source)
    except Problem as problem:  # a damaged file must not hide the conversations
        written, notes = [], [str(problem)]
    return Found(phrase, bool(found.hits), found.total or len(pairs), written, list(groups.values()), notes)


def _near(index: sqlite3.Connection, phrase: str, project: str) -> list[tuple[Hit, str]]:
    excerpts.update(index)
    terms, pairs = excerpts.terms_of(phrase), []
    for each in excerpts.rank(index, phrase, _NEAR_TOKENS, project=project):
        if (row := each.ref.row(index)) is None:
            continue
        hit = Hit(index, row)
        fields = [name for name in ("question", "answer", "material") if getattr(hit, name)] or ["question"]
        places = ((name, term) for term in terms for name in fields if fold(term) in fold(getattr(hit, name)))
        hit.match, term = next(places, (fields[0], ""))
        pairs.append((hit, snippet(hit, term, mask)))
    return pairs


def _in_dossiers(paths: Paths, phrase: str, stands: Callable[[TurnRef], bool]) -> list[InDossier]:
    topics, needle, found = load_topics(paths), fold(phrase), []
    named = topics_named(phrase, topics)
    for topic in dict.fromkeys([*named, *topics]):
        is_named = topic in named or needle in fold(topic.name)
        dossier = load_dossier(paths, topic.id)
        sentences = [
            each.text
            for section in (dossier.sections.values() if dossier else ())
            for each in section
            if (is_named or needle in fold(each.text)) and all(map(stands, each.sources))
        ]
        if is_named or sentences:
            found.append(InDossier(topic.id, topic.name, is_named, sentences))
    return sorted(found, key=lambda each: not each.named)
