"""This module changes a dossier, by the user's answers to its pending review or by direct edits.

It keeps a changelog, so that a change can be undone.
"""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from difflib import get_close_matches

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import count, excerpt
from ...store.store import Store
from ..ledger import get, history, ledger, put
from ..refs import retracted
from ..topics.topic_words import alike, key, stems
from ..topics.topics import Topic, keep_id
from .dossiers import DECISIONS, Draft, Page, Sentence, load_dossier, tidy
from .observed import is_observed, uncounted

UNINDEXED = "no longer indexed"


class Change(Struct, frozen=True, omit_defaults=True):
    """A line of the diff: a sentence to add, to put in the place of another, or to take out."""

    section: str
    old: Sentence | None = None
    new: Sentence | None = None
    held: str = ""  # why `old` is held back: its source is archived, marked wrong or no longer indexed
    extractive: bool = False
    by_hand: bool = False  # in the changelog: `old` was the user's own
    merged: tuple[Sentence, ...] = ()  # more that `new` takes the place of

    @property
    def id(self) -> str:
        """The same for as long as it waits, whatever else is answered."""
        texts = [each.text if each else "" for each in (self.old, self.new)]
        return hashlib.sha256(repr(texts).encode()).hexdigest()[:6]

    @property
    def removed(self) -> tuple[Sentence, ...]:
        return (self.old, *self.merged) if self.old else self.merged

    @property
    def sentence(self) -> Sentence:
        return self.new or self.old or Sentence("")


class Entry(Struct, omit_defaults=True):
    """A line of the changelog, with what it takes to undo it."""

    summary: str
    time: str
    applied: list[Change] = []
    rejected: list[Sentence] = []
    answered: list[Change] = []  # as they stood in the review
    facts: list[int] = []
    was_extractive: bool = False
    undone: bool = False
    id: int = 0


class Notes(Struct):
    pending: list[Change] = []
    written: list[Sentence] = []  # by a model, or as observed; any other sentence in the file is the user's
    rejected: list[Sentence] = []
    skimmed: bool = False  # the turns that count as seen were only observed, and no model read them
    marks: dict[str, str] = {}  # a digest of each mirrored turn's marks, as a model read them


class Desk:
    """A dossier's file and notes, inside a transaction of the ledger."""

    def __init__(self, paths: Paths, book: sqlite3.Connection, topic: Topic) -> None:
        self.book, self.topic, self._paths = book, topic, paths
        self.page = Page(paths, topic.id, topic.name)
        self.notes = get(book, topic.id, "notes", Notes, Notes())
        self.entry = Entry("", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", was_extractive=self.page.extractive)
        # A sentence that was reworded or deleted in the file is as good as rejected.
        present = {each.text for _, each in self.page.sentences()}
        if present:
            self.notes.rejected += [each for each in self.notes.written if each.text not in present]
        self.notes.written = [each for each in self.notes.written if each.text in present]
        self.notes.pending = [
            replace(each, old=None) if each.old and each.old.text not in present else each
            for each in self.notes.pending
            if (each.new.text not in present if each.new else each.sentence.text in present)
        ]

    def ours(self) -> set[str]:
        """Returns the texts that a model wrote or that were observed. The user's own and their facts stay."""
        facts = {text for (text,) in self.book.execute("SELECT text FROM facts")}
        return {each.text for each in self.notes.written} - facts

    def was_rejected(self, sentence: Sentence) -> bool:
        """Rewording does not get it past: from the same turn, a looser likeness is enough."""
        if is_observed(sentence.text):
            return any(uncounted(sentence.text) == uncounted(each.text) for each in self.notes.rejected)
        sources = {ref.identity for ref in sentence.sources}
        return any(
            alike(sentence.text, each.text, 0.55 if sources & {ref.identity for ref in each.sources} else 0.8)
            for each in self.notes.rejected
        )

    def changes_for(
        self, drafts: Sequence[Draft], extractive: bool, earlier: Sequence[Change] = ()
    ) -> list[Change]:
        """`earlier`, and what `drafts` would change in the file as it is now. The user's lines stay."""
        changes, written = list(earlier), {each.text for each in self.notes.written}
        if not drafts:
            return changes
        taken = {old.text for each in changes for old in each.removed}
        staying = {each.text for _, each in self.page.sentences()} - taken
        live = _Said([*staying, *(each.new.text for each in changes if each.new)])
        for section, new, first, merged in drafts:
            olds = [first, *merged] if first else []
            if new and (self.was_rejected(new) or live.has(new.text, [each.text for each in olds])):
                continue
            removed: list[Sentence] = []
            for old in olds:
                if waiting := next(
                    (each for each in changes if each.new and each.new.text == old.text), None
                ):
                    changes.remove(waiting)
                    removed += waiting.removed
                elif old.text in written and old.text not in taken:
                    removed.append(old)
                else:
                    continue
                taken.add(old.text)
                live.discard(old.text)
            if new or removed:
                first = removed[0] if removed else None
                changes.append(Change(section, first, new, extractive=extractive, merged=tuple(removed[1:])))
            if new:
                live.add(new.text)
        return changes

    def apply(self, change: Change, ours: bool = True) -> None:
        for each in change.merged:
            self.apply(Change(change.section, each), ours)
        old, new = change.old, change.new
        by_hand = old is not None and all(each.text != old.text for each in self.notes.written)
        if new and ours and change.extractive and not self.notes.written:
            self.page.extractive = True
        # Decisions stand newest last, so one that reverses another does not take its place in the list.
        in_place = (
            old is not None
            and not (ours and change.section == DECISIONS)
            and (change.section, old) in self.page.sentences()
        )
        found = old is not None and self.page.replace(old, new if in_place else None)
        if new and not in_place and not self.page.has(new):
            self.page.add(change.section, new)
        if old:
            self.notes.written = [each for each in self.notes.written if each.text != old.text]
        if new and ours:
            self.notes.written.append(new)
            if not change.extractive:
                self.page.extractive = False
        if new or found:
            self.entry.applied.append(replace(change, old=old if found else None, by_hand=by_hand, merged=()))

    def reject(self, sentence: Sentence) -> None:
        self.notes.rejected.append(sentence)
        self.entry.rejected.append(sentence)

    def save(self, summary: str = "") -> Entry:
        """With a summary, it is a line of the changelog."""
        keep_id(self._paths, self.topic)
        put(self.book, self.topic.id, "notes", self.notes)
        if summary:
            self.entry.summary = summary
            sql = "INSERT INTO changelog (topic, body) VALUES (?, ?)"
            self.entry.id = (
                self.book.execute(sql, (self.topic.id, msgspec.json.encode(self.entry))).lastrowid or 0
            )
        if self.entry.applied:
            self.page.save()
        return self.entry


class _Said:
    """These are a dossier's texts, filed by word, so that a new one is compared with few of them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_term: defaultdict[str, set[str]] = defaultdict(set)
        for text in texts:
            self.add(text)

    def _terms(self, text: str) -> set[str]:
        return set() if is_observed(text) else stems(text)

    def add(self, text: str) -> None:
        for term in (key(text), *self._terms(text)):
            self._by_term[term].add(text)

    def discard(self, text: str) -> None:
        for term in (key(text), *self._terms(text)):
            self._by_term[term].discard(text)

    def has(self, new: str, replaced: Collection[str]) -> bool:
        """Two commits or two quotations are two things, however alike they read."""
        # A text that has four fifths of these words has one of any fifth of them and one more.
        filed = sorted((self._by_term[term] for term in self._terms(new)), key=len)
        near = self._by_term[key(new)].union(*filed[: len(filed) // 5 + 1])
        return any(key(new) == key(text) if text in replaced else alike(new, text) for text in near)


@contextmanager
def desk(paths: Paths, topic: Topic, write: bool = True) -> Iterator[Desk]:
    with ledger(paths, write) as book:
        yield Desk(paths, book, topic)


def held_back(paths: Paths, store: Store, topic: Topic, more: Sequence[Change] = ()) -> dict[Sentence, str]:
    """The sentences, of the dossier and of `more`, that rest on a turn that is retracted or gone, and why."""
    dossier = load_dossier(paths, topic.id)
    sentences = [each for section in (dossier.sections.values() if dossier else ()) for each in section]
    sentences += [each.new for each in more if each.new]
    held = {}
    if sentences:
        with history(paths) as index:
            withdrawn = retracted(store, index)
            for sentence in sentences:
                reasons = [withdrawn[ref.identity] for ref in sentence.sources if ref.identity in withdrawn]
                if reasons or any(ref.row(index) is None for ref in sentence.sources):
                    held[sentence] = reasons[0] if reasons else UNINDEXED
    return held


def _review(paths: Paths, store: Store, at: Desk) -> list[Change]:
    held = held_back(paths, store, at.topic, at.notes.pending)
    changes = [each for each in at.notes.pending if each.new not in held]
    leaving = {each.old for each in changes if each.new is None}
    return [
        *(replace(each, held=held.get(each.sentence, "")) for each in changes),
        *(
            Change(title, each, held=held[each])
            for title, each in at.page.sentences()
            if each in held and each not in leaving
        ),
    ]


def pending(paths: Paths, store: Store, topic: Topic) -> list[Change]:
    """What waits for an answer: the proposed changes, then the removal of each sentence that is held back."""
    with desk(paths, topic, write=False) as at:
        return _review(paths, store, at)


def answer(
    paths: Paths, store: Store, topic: Topic, ids: Sequence[str] | None, accept: bool, text: str | None = None
) -> Entry:
    """Accept or reject changes; all of them if `ids` is None. With `text`, accept one in the user's words.

    To reject the removal of a sentence that is held back is to vouch for it: it stays, without the sources
    that failed. That takes its id, as does removing one whose source is only missing from the index.
    """
    with desk(paths, topic) as at:
        review = {each.id: each for each in _review(paths, store, at)}
        proposed = {each.id for each in at.notes.pending}
        if ids is None:
            ids = [id for id, each in review.items() if id in proposed or (accept and each.held != UNINDEXED)]
            in_bulk = True
        else:
            in_bulk = False
        if missing := [id for id in ids if id not in review]:
            raise Problem(f"No change '{excerpt(missing[0], 40)}' waits for review. List the review again.")
        for change in (review[id] for id in dict.fromkeys(ids)):
            if text is not None:
                at.reject(change.sentence)
                reworded = Sentence(_required(text), _sound(paths, store, change.sentence).sources)
                at.apply(replace(change, new=reworded), ours=False)
            elif accept:
                at.apply(change)
                if change.held:  # if the turn is restored, it is news again
                    sql = "DELETE FROM seen WHERE topic = ? AND runner = ? AND session = ? AND turn = ?"
                    at.book.executemany(sql, [(topic.id, *ref.identity) for ref in change.sentence.sources])
            elif change.new:
                at.reject(change.new)
            elif not (change.held and in_bulk):
                at.apply(replace(change, new=_sound(paths, store, change.sentence)), ours=False)
        at.entry.answered = [each for each in at.notes.pending if each.id in ids]
        at.notes.pending = [each for each in at.notes.pending if each.id not in ids]
        verb = "Edited" if text is not None else "Accepted" if accept else "Rejected"
        return at.save(f"{verb} {count(len(set(ids)), 'change')}" if ids else "")


def _sound(paths: Paths, store: Store, sentence: Sentence) -> Sentence:
    with history(paths) as index:
        withdrawn = retracted(store, index)
        kept = (
            ref for ref in sentence.sources if ref.identity not in withdrawn and ref.row(index) is not None
        )
        return Sentence(sentence.text, tuple(kept))


def _required(text: str) -> str:
    if not any(map(str.isalnum, text)):
        raise Problem("The sentence is empty. Write one, or remove it.")
    return tidy(text)


def edit_sentence(paths: Paths, topic: Topic, section: str, old: Sentence | None, text: str) -> Entry:
    """By hand: add a sentence if `old` is None, and remove `old` if `text` is empty."""
    with desk(paths, topic) as at:
        new = None if old and not text.strip() else Sentence(_required(text), old.sources if old else ())
        if new == old:
            return at.entry
        if old:
            at.reject(old)
        at.apply(Change(section, old, new), ours=False)
        return at.save(f"{'Edited' if old and new else 'Removed' if old else 'Added'} a sentence by hand")


def _entries(book: sqlite3.Connection, topic: Topic) -> Iterator[Entry]:
    sql = "SELECT id, body, undone FROM changelog WHERE topic = ? ORDER BY id DESC"
    for id, body, undone in book.execute(sql, (topic.id,)).fetchall():
        yield replace(msgspec.json.decode(body, type=Entry), id=id, undone=bool(undone))


def changelog(paths: Paths, topic: Topic) -> list[Entry]:
    """Newest first."""
    with ledger(paths) as book:
        return list(_entries(book, topic))


def undo(paths: Paths, topic: Topic, entry_id: int | None = None) -> Entry:
    """Take back an entry, by default the newest. A sentence that was edited since stays."""
    with desk(paths, topic) as at:
        entry = next(
            (each for each in _entries(at.book, topic) if not each.undone and entry_id in (None, each.id)),
            None,
        )
        if entry is None:
            raise Problem(f"There is nothing to undo in the dossier on {topic.name}.")
        for change in entry.applied[::-1]:
            if (change.new or change.old) and (change.new is None or at.page.has(change.new)):
                at.apply(Change(change.section, change.new, change.old), ours=False)
                if change.old and not change.by_hand:
                    at.notes.written.append(change.old)
        at.page.extractive = entry.was_extractive
        at.notes.rejected = [each for each in at.notes.rejected if each not in entry.rejected]
        at.notes.pending = [
            *entry.answered,
            *(each for each in at.notes.pending if each not in entry.answered),
        ]
        at.book.executemany("UPDATE facts SET state = 'waiting' WHERE id = ?", [(id,) for id in entry.facts])
        at.book.execute("UPDATE changelog SET undone = 1 WHERE id = ?", (entry.id,))
        at.save()
        return entry


def rewrite_section(
    paths: Paths, topic: Topic, section: str, before: list[Sentence], after: list[str]
) -> Entry:
    """One entry of the changelog. A line that was only reworded keeps its sources."""
    texts = list(dict.fromkeys(map(tidy, after)))
    fresh = [text for text in texts if all(each.text != text for each in before)]
    with desk(paths, topic) as at:
        for old in (each for each in before if each.text not in texts):
            new = [Sentence(text, old.sources) for text in get_close_matches(old.text, fresh, 1)]
            fresh = [text for text in fresh if not new or text != new[0].text]
            at.reject(old)
            at.apply(Change(section, old, new[0] if new else None), ours=False)
        for text in fresh:
            at.apply(Change(section, None, Sentence(text)), ours=False)
        return at.save(f"Edited “{section}” by hand") if at.entry.applied or at.entry.rejected else at.entry
