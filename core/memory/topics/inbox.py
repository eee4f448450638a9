"""This module files facts. Each waits for its topic's dossier, or in the inbox until it has a topic."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import count, excerpt
from ...store.store import Store
from ..dossiers import review
from ..dossiers.dossiers import DECISIONS, STATE, Draft, Sentence, tidy
from ..dossiers.review import Desk
from ..ledger import history, ledger
from ..refs import Retracted, TurnRef, retracted
from .topic_words import alike
from .topics import Topic, find_topic, keep_id, load_topics, topics_named

MERGE_AT = 6
LONGEST = 600


class Fact(NamedTuple):
    id: int
    topic: str  # empty in the inbox
    text: str
    source: TurnRef

    @property
    def draft(self) -> Draft:
        if self.source.runner == "import":
            return Draft(STATE, Sentence(self.text))
        return Draft(DECISIONS, Sentence(self.text, (self.source,)))


class Filed(NamedTuple):
    message: str
    undo: Callable[[], None] = lambda: None
    changed: bool = False  # False if it was known already


def facts_in(book: sqlite3.Connection, topic_id: str | None = None) -> list[Fact]:
    """Those that wait, oldest first."""
    rows = book.execute("SELECT id, topic, text, source FROM facts WHERE state = 'waiting' ORDER BY id")
    return [
        Fact(id, topic, text, msgspec.json.decode(source, type=TurnRef))
        for id, topic, text, source in rows
        if topic_id in (None, topic)
    ]


def waiting(paths: Paths, topic_id: str = "") -> list[Fact]:
    """A topic's facts, or else the inbox, which also takes those of a topic that is gone."""
    known = {each.id for each in load_topics(paths)}
    with ledger(paths) as book:
        return [each for each in facts_in(book) if (each.topic if each.topic in known else "") == topic_id]


def file_fact(paths: Paths, store: Store, text: str, source: TurnRef, topic_id: str = "") -> Filed:
    """With no topic it goes to the one that it names, or else to the inbox. It makes no model call."""
    text = tidy(text)
    if not any(map(str.isalnum, text)) or len(text) > LONGEST:
        return Filed(f"Not kept: a fact is a sentence of at most {LONGEST} characters.")
    topics = load_topics(paths)
    topic = next(iter([each for each in topics if each.id == topic_id] or topics_named(text, topics)), None)
    withdrawn = _retracted(paths, store)
    with ledger(paths, write=True) as book:
        known = [each for (each,) in book.execute("SELECT text FROM facts ORDER BY id DESC LIMIT 2000")]
        with suppress(Problem):  # a damaged dossier is reported when the facts are due to merge
            known += [each.text for _, each in Desk(paths, book, topic).page.sentences()] if topic else []
        if any(alike(text, each) for each in known):
            return Filed(f"Known already: {excerpt(text, 80)}")
        sql = "INSERT INTO facts (topic, text, source, state) VALUES (?, ?, ?, 'waiting')"
        id = book.execute(sql, (topic.id if topic else "", text, msgspec.json.encode(source))).lastrowid
        return _filed(paths, book, topic, text, withdrawn, ("DELETE FROM facts WHERE id = ?", (id,)))


def file_to(paths: Paths, store: Store, fact_id: int, topic_id: str) -> Filed:
    topic, withdrawn = find_topic(paths, topic_id), _retracted(paths, store)
    with ledger(paths, write=True) as book:
        fact = _fact(book, fact_id)
        keep_id(paths, topic)
        sql = "UPDATE facts SET topic = ? WHERE id = ?"
        book.execute(sql, (topic.id, fact.id))
        return _filed(paths, book, topic, fact.text, withdrawn, (sql, (fact.topic, fact.id)))


def discard(paths: Paths, fact_id: int) -> Filed:
    """Discards a fact but remembers it, so that it is not filed again."""
    with ledger(paths, write=True) as book:
        fact = _fact(book, fact_id)
        book.execute("UPDATE facts SET state = 'discarded' WHERE id = ?", (fact.id,))

    def undo() -> None:
        with ledger(paths, write=True) as book:
            book.execute("UPDATE facts SET state = 'waiting' WHERE id = ?", (fact.id,))

    return Filed(f"Discarded: {excerpt(fact.text, 80)}", undo, True)


def mark_merged(book: sqlite3.Connection, facts: Sequence[Fact]) -> None:
    book.executemany("UPDATE facts SET state = 'merged' WHERE id = ?", [(each.id,) for each in facts])


def _retracted(paths: Paths, store: Store) -> Retracted:
    with history(paths) as index:
        return retracted(store, index)


def _fact(book: sqlite3.Connection, id: int) -> Fact:
    if fact := next((each for each in facts_in(book) if each.id == id), None):
        return fact
    raise Problem(f"No fact {id} is waiting. `thoughtdag inbox` lists them.")


def _filed(
    paths: Paths,
    book: sqlite3.Connection,
    topic: Topic | None,
    text: str,
    withdrawn: Retracted,
    inverse: tuple[str, tuple[object, ...]],
) -> Filed:
    message, entry = f"Filed {f'under {topic.name}' if topic else 'in the inbox'}: {excerpt(text, 80)}", None
    facts = (
        [each for each in facts_in(book, topic.id) if each.source.identity not in withdrawn] if topic else []
    )
    if topic and len(facts) >= MERGE_AT:
        book.execute("SAVEPOINT merging")
        try:
            entry = _merge(Desk(paths, book, topic), facts)
            message = f"Merged {count(len(facts), 'fact')} into the dossier on {topic.name}."
        except Problem as problem:
            book.execute("ROLLBACK TO merging")
            message = f"Filed under {topic.name}, but not merged. {problem}"

    def undo() -> None:
        if topic and entry:
            review.undo(paths, topic, entry)
        with ledger(paths, write=True) as book:
            book.execute(*inverse)

    return Filed(message, undo, True)


def _merge(at: Desk, facts: Sequence[Fact]) -> int:
    for change in at.changes_for([each.draft for each in facts], at.page.extractive or not at.notes.written):
        at.apply(change)
    mark_merged(at.book, facts)
    at.entry.facts = [each.id for each in facts]
    return at.save(f"Merged {count(len(facts), 'fact')}").id
