"""This module finds the passages of past turns that bear on a question, and ranks them."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import islice
from math import log
from typing import NamedTuple

from ...base.errors import Problem
from ...base.schemas import Writing
from ...history import side_files
from ...history.hits import Reading
from ...text.masking import mask
from ...text.terms import Term, of_question, of_words
from ...text.tokens import estimate
from ..refs import TurnRef
from . import dates, passages, word_index
from .candidates import Allowed as Allowed
from .candidates import Candidates, Layout
from .dates import Span, day_of
from .word_index import BITS

POSTINGS = 2500  # scored for one question, rarest terms first: this bounds the time
SECOND = 0.3  # what a turn's second best passage adds to its best
KIN = 0.5  # the weight of a word that only begins as the term does
COVERAGE = 0.6
NAMED_COVERAGE = 0.35
SUBJECT = 0.05  # a name in this share of all passages is something that the history is about
_FEW = 8  # terms; a longer question can do without their relatives, which are slow to look up

_COUNT = "SELECT count(*) FROM words WHERE words MATCH ?"
_SCORES = "SELECT rowid, bm25(words) FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"


class Matches:
    def __init__(self, words: sqlite3.Connection, candidates: Candidates, terms: list[Term]) -> None:
        self._words, self._terms = words, terms
        self._total = candidates.layout.passages
        self._counts = {term: self._count(term.query) for term in terms}
        self.weights = {term: self._weight(count) for term, count in self._counts.items()}
        self.by_term: dict[Term, dict[int, float]] = {}  # the score of each passage that holds it
        self._left = POSTINGS
        totals: dict[int, float] = {}
        for term in sorted(terms, key=self._counts.__getitem__):
            if self._counts[term] <= self._left or self._left == POSTINGS:
                self.by_term[term] = self._score(term)
                for passage, score in self.by_term[term].items():
                    totals[passage] = totals.get(passage, 0) + score
        self._totals = totals
        self._passages: dict[int, list[int]] = {}  # of each entry, best first
        self.scores: dict[int, float] = {}
        for passage in sorted(totals, key=totals.__getitem__, reverse=True):
            if (entry := passage >> BITS) in self.scores:
                if len(self._passages[entry]) == 1:
                    self.scores[entry] += SECOND * totals[passage]
                self._passages[entry].append(passage)
            elif entry in candidates.in_scope:
                self.scores[entry], self._passages[entry] = totals[passage], [passage]

    def _weight(self, count: int) -> float:
        return log(1 + (self._total - count + 0.5) / (count + 0.5))

    def _score(self, term: Term) -> dict[int, float]:
        best: dict[int, float] = {}
        wanted = term.kin and len(self._terms) <= _FEW
        if wanted and self._counts[term] < (count := self._count(term.kin)) <= self._left // 10:
            best = self._bm25(term.kin, KIN * self._weight(count))
        for spelling in term.query.split(" OR ") if self._counts[term] else ():
            best |= self._bm25(spelling, self.weights[term])
        return best

    def _count(self, query: str) -> int:
        return int(self._words.execute(_COUNT, (query,)).fetchone()[0])

    def _bm25(self, phrase: str, weight: float) -> dict[int, float]:
        """FTS5 gives no weight to a word that half the passages hold, so its weight is replaced."""
        rows = self._words.execute(_SCORES, (phrase, POSTINGS)).fetchall()
        self._left -= len(rows)
        count = len(rows) if len(rows) < POSTINGS else self._count(phrase)
        theirs = log((self._total - count + 0.5) / (count + 0.5))
        factor = -weight / (theirs if theirs > 0 else 1e-6)
        return {passage: factor * score for passage, score in rows}

    def best_passages(self, entry: int) -> list[int]:
        """Their numbers in the turn: at most three, and none much weaker than the best."""
        best, totals = self._passages.get(entry, [])[:3], self._totals
        return [each - (entry << BITS) for each in best if totals[each] > 0.6 * totals[best[0]]]

    def bears_on(self, entry: int) -> bool:
        """Whether the turn has enough of the question to show that the history knows its subject."""
        best = self._passages[entry][:2]  # a long turn has most words somewhere
        held = [
            term
            for term, passages in self.by_term.items()
            if self._counts[term] and (best[0] in passages or best[-1] in passages)
        ]
        weight = sum(self.weights[term] for term in held)
        asked = [term for term in self._terms if self._is_asked(term)]
        coverage = weight / sum(self.weights[term] for term in asked) if asked else 0
        names = [term for term in held if term.named]
        if any(self._counts[term] >= max(10, SUBJECT * self._total) for term in names):
            return True
        if len(held) < min(2, len(asked)):
            return False
        # A long question is never covered, but several rare words do not meet by chance.
        beyond_chance = len(held) >= 4 and weight >= 2.5 * log(self._total + 10)
        # In a short history, any word that it lacks outweighs all that it has.
        most = len(held) >= 3 and 3 * len(held) >= 2 * len(asked)
        return beyond_chance or most or coverage >= (NAMED_COVERAGE if names else COVERAGE)

    def _is_asked(self, term: Term) -> bool:
        """Not if it was too common to score, or is a pair that merely joins two CJK words."""
        if self._counts[term]:
            return term in self.by_term
        known = (other.word for other in self.by_term if other.pair and self._counts[other])
        return not (term.pair and any(term.word[0] == word[-1] or term.word[-1] == word[0] for word in known))


_MISFITS = 8  # excerpts that are too large for what is left, before the amount counts as filled


class Excerpt(NamedTuple):
    ref: TurnRef
    title: str  # of its session, masked
    text: str  # word for word, masked, under a short heading: all that is sent of it
    tokens: int
    score: float


def update(
    index: sqlite3.Connection, progress: Callable[[int, int], object] = lambda done, total: None
) -> None:
    """Bring what `rank` reads up to date with the index. `progress` counts sessions, and may raise."""
    word_index.update(index, progress)


def terms_of(question: str) -> list[str]:
    """The words that `rank` would search by, as the user wrote them."""
    return [term.word for term in of_question(dates.named(question, date.today())[1])]


def rank(
    index: sqlite3.Connection,
    question: str,
    tokens: int,
    *,
    project: str = "",
    allowed: Allowed = lambda ref, key: True,
    terms: Sequence[str] | None = None,
) -> list[Excerpt]:
    """Returns an excerpt for each turn, until they hold `tokens`; an unrelated question gets none.

    If `terms` are given, they replace the question's own.
    """
    spans, rest = dates.named(question, date.today())
    sought = of_question(rest) if terms is None else of_words(terms)
    path = side_files.path_beside(index)
    if not sought or tokens <= 0 or not word_index.identity(path):
        return []
    with Reading(index):
        try:
            with closing(word_index.connect(path)) as words, Reading(words):
                candidates = Candidates(index, Layout.of(words), project, allowed)
                matches = Matches(words, candidates, sought)
        except sqlite3.DatabaseError as error:
            failure = error
        else:
            return _fill(candidates, matches, spans, tokens, terms is not None)
    if word_index.is_damage(failure):
        with Writing(index):
            side_files.discard(index)  # `update` may never read the part that is damaged
    elif word_index.identity(path):
        raise Problem(f"Cannot use {path}: {failure}. Check the disk and its permissions, and try again.")
    return []


def _fill(
    candidates: Candidates, matches: Matches, spans: list[dates.Span], tokens: int, chosen: bool
) -> list[Excerpt]:
    found, misfits = [], 0
    titles: dict[str, str] = {}
    for entry, score in ranked(candidates, matches, spans, 120 + tokens // 100, chosen):
        if not (turn := candidates.turn(entry)) or not any(turn.texts):
            continue
        best = matches.best_passages(entry)
        heading = dates.spelled(turn.ref.date) or turn.ref.runner
        for some in (best, best[:1]) if len(best) > 1 else (best,):
            text = f"{heading}\n{passages.quote(turn.texts, some)}"
            if (cost := estimate(text) + 1) <= tokens:
                if turn.title not in titles:
                    titles[turn.title] = mask(turn.title)
                found.append(Excerpt(turn.ref, titles[turn.title], text, cost, score))
                tokens -= cost
                break
        else:
            if (misfits := misfits + 1) >= _MISFITS:
                break
    return found


# An answer often comes a turn after the words that were asked for.
LENT = {1: 0.4, 2: 0.2, -1: 0.2, -2: 0.1}
SESSION = 0.15
DATED = 1.0  # the most that a named date adds, as a share of the best score
SUBSTANTIAL = 400  # bytes; BM25 favours a shorter turn, which seldom says much
TAIL = 0.1  # of the best score
_WITNESSES = 30


def ranked(
    candidates: Candidates, matches: Matches, spans: list[Span], count: int, chosen: bool
) -> Iterator[tuple[int, float]]:
    """Entries and scores, best first, from the `count` best matches. `chosen` terms are not doubted."""
    layout, own = candidates.layout, matches.scores
    nearness = _nearness(candidates, spans)
    first = own | {entry: own[entry] * (1 + 3 * near) for entry, near in nearness.items() if entry in own}
    order = sorted(first, key=first.__getitem__, reverse=True)
    usable = filter(candidates.ref, order)
    seeds = list(islice(usable, _WITNESSES))
    if not seeds or not (chosen or any(matches.bears_on(each) and candidates.turn(each) for each in seeds)):
        return
    seeds += islice(usable, count)
    best = max(own[entry] for entry in seeds)
    scores: dict[int, float] = defaultdict(float)
    sessions: dict[int, float] = defaultdict(float)
    for entry in seeds:
        scores[entry] += own[entry]
        for neighbour, distance in layout.around(entry):
            scores[neighbour] += LENT[distance] * own[entry]
        session = layout.places[entry][0]
        sessions[session] = max(sessions[session], own[entry])
    for entry in scores:
        scores[entry] += SESSION * sessions[layout.places[entry][0]] + DATED * best * nearness.get(entry, 0)
        scores[entry] *= min(max(layout.sizes[entry] / SUBSTANTIAL, 0.4), 1) ** 0.5
    floor = TAIL * best
    for entry in sorted(scores, key=lambda entry: (scores[entry], entry), reverse=True):
        if scores[entry] < floor:
            return
        yield entry, scores[entry]


def _nearness(candidates: Candidates, spans: list[Span]) -> dict[int, float]:
    found: dict[int, float] = {}
    for time, entries in candidates.layout.days.items() if spans else ():
        if (day := day_of(time)) and (near := max(span.nearness(day) for span in spans)):
            found |= dict.fromkeys(entries, near)
    return found
