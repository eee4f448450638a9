"""This module scores passages by a question's words, and measures how much of the question a turn holds."""

import sqlite3
from collections import defaultdict
from functools import cached_property
from math import log
from typing import NamedTuple

from ...text.terms import SMALL_TALK, Term
from .candidates import Candidates
from .vectors import Nearest
from .word_index import BITS

POSTINGS = 2500  # scored for one question, rarest terms first: this bounds the time
SECOND = 0.3  # what a turn's second best passage adds to its best
KIN = 0.5  # the weight of a word that only begins as the term does
MEANING = 0.4  # its part in a score, where there are vectors
SUBJECT = 0.2  # a name in this share of all passages is something that the history is about
SHORT = 100  # passages
_FEW = 8  # terms; a longer question can do without their relatives, which are slow to look up

_COUNT = "SELECT count(*) FROM words WHERE words MATCH ?"
_SCORES = "SELECT rowid, bm25(words) FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"


class Evidence(NamedTuple):
    """It says how well a turn matches, in measures that do not grow with the history."""

    held: int  # words, apart from those of small talk
    asked: int
    coverage: float  # the share of the question's information that the turn holds
    surprise: float  # above 1, chance would put these words together in less than one passage
    subject: bool  # it holds a name that the history is about
    short: bool  # the history has too few passages for words to meet by chance
    cosine: float  # 0 without vectors


class Matches:
    def __init__(
        self, words: sqlite3.Connection, candidates: Candidates, terms: list[Term], nearest: Nearest | None
    ) -> None:
        self._words, self._total = words, candidates.layout.passages
        self._counts = dict(map(self._counted, terms))
        self._weights = {term: self._weight(count) for term, count in self._counts.items()}
        self._by_term: dict[Term, dict[int, float]] = {}  # the score of each passage that holds it
        self._left = POSTINGS
        for term in sorted(self._counts, key=self._counts.__getitem__):
            if self._counts[term] <= self._left or self._left == POSTINGS:
                self._by_term[term] = self._score(term)
        totals: dict[int, float] = defaultdict(float)
        for scores in self._by_term.values():
            for passage, score in scores.items():
                if passage >> BITS in candidates.in_scope:
                    totals[passage] += score
        self._cosines = nearest.cosines if nearest else {}
        self._totals = totals = _fused(totals, nearest) if nearest and nearest.cosines else totals
        self._passages: dict[int, list[int]] = defaultdict(list)  # of each entry, best first
        for passage in sorted(totals, key=totals.__getitem__, reverse=True):
            self._passages[passage >> BITS].append(passage)
        self.scores = {
            entry: totals[best[0]] + SECOND * sum(totals[each] for each in best[1:2])
            for entry, best in self._passages.items()
        }

    def _counted(self, term: Term) -> tuple[Term, int]:
        if not (count := self._count(term.query)) and term.forms:
            return term._replace(query=term.forms), self._count(term.forms)
        return term, count

    def _weight(self, count: int) -> float:
        return log(1 + (self._total - count + 0.5) / (count + 0.5))

    def _score(self, term: Term) -> dict[int, float]:
        best: dict[int, float] = {}
        wanted = term.kin and len(self._counts) <= _FEW
        if wanted and self._counts[term] < (count := self._count(term.kin)) <= self._left // 10:
            best = self._bm25(term.kin, KIN * self._weight(count))
        for spelling in term.query.split(" OR ") if self._counts[term] else ():
            best |= self._bm25(spelling, self._weights[term])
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

    def passages(self, entry: int) -> list[tuple[int, float]]:
        """Returns their numbers in the turn, best first, each with its share of the best one's score."""
        found, totals = self._passages.get(entry, []), self._totals
        return [(each - (entry << BITS), totals[each] / totals[found[0]]) for each in found]

    def words_in(self, entry: int, number: int) -> list[str]:
        """Returns the question's words that a passage holds, the rarest first."""
        return [term.word for term, scores in self._by_term.items() if (entry << BITS) + number in scores]

    def evidence(self, entry: int) -> Evidence:
        best = [*self._passages[entry][:2], entry << BITS]  # a long turn has most words somewhere
        asked = self._asked
        held = [
            term for term in asked if self._counts[term] and not self._by_term[term].keys().isdisjoint(best)
        ]
        weight, whole = (sum(self._weights[term] for term in terms) for terms in (held, asked))
        return Evidence(
            held=_telling(held),
            asked=_telling(asked),
            coverage=weight / whole if held else 0,
            surprise=weight / log(self._total + 10),
            subject=any(map(self._is_subject, held)),
            short=self._total < SHORT,
            cosine=max(self._cosines.get(passage, 0) for passage in best),
        )

    def _is_subject(self, term: Term) -> bool:
        is_name = term.named and term.word.lower() not in SMALL_TALK
        return is_name and self._counts[term] >= max(10, SUBJECT * self._total)

    @cached_property
    def _asked(self) -> list[Term]:
        """The parts of "TypeScript" are no further evidence, where the history knows the whole."""
        known = {term.word for term, count in self._counts.items() if count}
        return [term for term in self._counts if term.whole not in known and self._is_asked(term)]

    def _is_asked(self, term: Term) -> bool:
        """Not if it was too common to score, or is a pair that merely joins two CJK words."""
        if self._counts[term]:
            return term in self._by_term
        known = (other.word for other in self._by_term if other.pair and self._counts[other])
        return not (term.pair and any(term.word[0] == word[-1] or term.word[-1] == word[0] for word in known))


def _telling(terms: list[Term]) -> int:
    return sum(term.word.lower() not in SMALL_TALK for term in terms)


def _fused(by_words: dict[int, float], nearest: Nearest) -> dict[int, float]:
    """Adds the two scores, each as a share of its best. A turn that waits for vectors goes by its words."""
    best, span = max(by_words.values(), default=1), max(nearest.cosines.values()) - nearest.floor
    fused = {
        passage: score / best * (1 - MEANING if passage >> BITS in nearest.entries else 1)
        for passage, score in by_words.items()
    }
    for passage, cosine in nearest.cosines.items():
        fused[passage] = fused.get(passage, 0) + MEANING * (cosine - nearest.floor) / span
    return fused
