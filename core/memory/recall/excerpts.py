"""The passages of past turns that bear on a question, best first."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import islice
from typing import NamedTuple

from ...base.errors import Problem
from ...base.schemas import Writing
from ...history import derived
from ...history.hits import Reading
from ...text.masking import mask
from ...text.terms import of_question, of_words
from ...text.tokens import estimate
from ..refs import TurnRef
from . import dates, passages, word_index
from .candidates import Allowed as Allowed
from .candidates import Candidates, Layout
from .dates import Span, day_of
from .matches import Matches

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
    """One for a turn, until they hold `tokens`. None for an unrelated question. `terms` replace its own."""
    spans, rest = dates.named(question, date.today())
    sought = of_question(rest) if terms is None else of_words(terms)
    path = derived.path_beside(index)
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
            derived.discard(index)  # `update` may never read the part that is damaged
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
