"""Which turns hold a question's terms, and whether that is more than chance."""

import sqlite3
from math import log

from ...text.terms import Term
from .candidates import Candidates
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
                self.scores[entry] += SECOND * totals[passage] * (len(self._passages[entry]) == 1)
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
