"""This module finds the passages of past turns that bear on a question, and quotes the good ones."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from ...base.errors import Problem
from ...base.schemas import Writing
from ...base.text import one_line
from ...history import side_files
from ...history.hits import Reading
from ...text.masking import mask
from ...text.terms import ends_of, of_question, of_words
from ...text.tokens import estimate
from ..refs import TurnRef
from . import dates, gate, passages, vectors, word_index
from .candidates import Allowed, Candidates, Layout, Turn
from .matches import Matches
from .ranking import ranked
from .wording import Stance, stance_of

# An excerpt is good if its share of the best score is worth its tokens: a short one may be a longer shot.
WORTH = 0.0025  # for each token
LEAST, MOST = 0.15, 0.5  # the shares that are always needed, and always enough
FURTHER = 0.5  # of the score of a turn's best passage, for another of that turn
NEAR_MISSES = 5
_WITNESSES = 10
_MISFITS = 8  # passages that are too weak, or too large for what is left, before the search ends


class Excerpt(NamedTuple):
    ref: TurnRef
    title: str  # of its session, masked
    text: str  # word for word, masked, under a short heading: all that is sent of it
    tokens: int
    why: str  # what it shares with the question
    doubt: str = ""  # why it is only a near miss


def update(
    index: sqlite3.Connection, progress: Callable[[int, int], object] = lambda done, total: None
) -> None:
    """Bring what `rank` reads up to date with the index. `progress` counts bytes, and may raise."""
    word_index.update(index, progress)


def terms_of(question: str) -> list[str]:
    """The words that `rank` would search by, as the user wrote them."""
    return [term.word for term in of_question(dates.named(question, date.today())[1])]


def stance(index: sqlite3.Connection, question: str) -> Stance:
    folders = index.execute("SELECT DISTINCT project FROM sessions")
    projects = {PurePath(folder).name.lower() for (folder,) in folders}
    return stance_of(question, of_question(dates.named(question, date.today())[1]), projects)


def rank(
    index: sqlite3.Connection,
    question: str,
    tokens: int,
    *,
    project: str = "",
    allowed: Allowed = lambda ref, key: True,
    terms: Sequence[str] | None = None,
    stance: Stance = "open",
    near_misses: bool = False,
) -> list[Excerpt]:
    """Returns an excerpt for each turn with good passages, within `tokens`; an unrelated question gets none.

    If `terms` are given, they replace the question's own, and are not doubted. Near misses come last.
    """
    spans, rest = dates.named(question, date.today())
    sought = of_question(rest) if terms is None else of_words(terms)
    path = side_files.path_beside(index)
    if not sought or stance == "follow-up" or tokens <= 0 or not word_index.identity(path):
        return []
    with Reading(index):
        try:
            with closing(word_index.connect(path)) as words, Reading(words):
                candidates = Candidates(index, Layout.of(words), project, allowed)
                nearest = None
                # The model reads only English, and finds any two texts of another language alike.
                if terms is None and all(term.may_be_english for term in sought):
                    nearest = vectors.nearest(Path(path).parent, words, candidates, ends_of(question))
                matches = Matches(words, candidates, sought, nearest)
        except sqlite3.DatabaseError as error:
            failure = error
        else:
            shares = ranked(candidates, matches, spans, 150 + tokens // 100)
            doubt = "" if terms is not None else _doubt(candidates, matches, stance)
            quoter = _Quoter(candidates, matches)
            good = {} if doubt else quoter.good(shares, tokens)
            others = (entry for entry in shares if entry in matches.scores and entry not in good)
            near = quoter.near(others, doubt or "others match better") if near_misses else ()
            return [*good.values(), *islice(near, NEAR_MISSES)]
    if word_index.is_damage(failure):
        with Writing(index):
            side_files.discard(index)  # `update` may never read the part that is damaged
    elif word_index.identity(path):
        raise Problem(f"Cannot use {path}: {failure}. Check the disk and its permissions, and try again.")
    return []


def _doubt(candidates: Candidates, matches: Matches, stance: Stance) -> str:
    order = sorted(matches.scores, key=matches.scores.__getitem__, reverse=True)
    return gate.doubt(stance, map(matches.evidence, islice(filter(candidates.turn, order), _WITNESSES)))


class _Quoter:
    def __init__(self, candidates: Candidates, matches: Matches) -> None:
        self._candidates, self._matches = candidates, matches
        self._titles: dict[str, str] = {}

    def good(self, shares: dict[int, float], tokens: int) -> dict[int, Excerpt]:
        """Takes passages best first, whichever turn they are of, and joins those of one turn."""
        offers: list[tuple[float, int, list[int]]] = []
        for entry, share in shares.items():
            own = [each for each in self._matches.passages(entry) if each[1] >= FURTHER]
            offers += [(share * part, entry, [number]) for number, part in own] or [(share, entry, [])]
        found: dict[int, Excerpt] = {}
        taken: dict[int, list[int]] = {}
        misfits = 0
        for share, entry, numbers in sorted(offers, key=lambda offer: -offer[0]):
            if misfits >= _MISFITS or (share < LEAST and found):
                break
            if not (turn := self._candidates.turn(entry)):
                continue
            numbers = taken.get(entry, []) + numbers
            excerpt = self._excerpt(entry, turn, numbers)
            cost = excerpt.tokens - (found[entry].tokens if entry in found else 0)
            if cost > tokens or (found and share < min(MOST, WORTH * cost)):
                misfits += 1
            elif any(text for _, text in turn.texts):
                found[entry], taken[entry], tokens = excerpt, numbers, tokens - cost
        return found

    def near(self, entries: Iterator[int], doubt: str) -> Iterator[Excerpt]:
        for entry in entries:
            if turn := self._candidates.turn(entry):
                yield self._excerpt(entry, turn, [self._matches.passages(entry)[0][0]])._replace(doubt=doubt)

    def _excerpt(self, entry: int, turn: Turn, numbers: list[int]) -> Excerpt:
        chosen = [turn.passages[number] for number in numbers]
        text = f"{dates.spelled(turn.ref.date) or turn.ref.runner}\n{passages.quote(turn.texts, chosen)}"
        if turn.title not in self._titles:
            self._titles[turn.title] = mask(turn.title)
        why = "next to a turn that matches"
        if chosen:
            words = ", ".join(one_line(word, 30) for word in self._matches.words_in(entry, numbers[0])[:3])
            why = f"{words or 'a like meaning'} in {turn.texts[chosen[0].field][0].name}"
        return Excerpt(turn.ref, self._titles[turn.title], text, estimate(text) + 1, why)
