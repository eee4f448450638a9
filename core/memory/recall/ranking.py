"""This module ranks turns by their own matches, by their neighbours' and by the dates that were named."""

from collections import defaultdict
from itertools import islice

from .candidates import Candidates
from .dates import Span, day_of
from .matches import Matches

# An answer often comes a turn after the words that were asked for.
LENT = {1: 0.25, 2: 0.1, -1: 0.1, -2: 0.05}
SESSION = 0.25
DATED = 1.0  # the most that a named date adds, as a share of the best score
SUBSTANTIAL = 400  # bytes; BM25 favours a shorter turn, which seldom says much


def ranked(candidates: Candidates, matches: Matches, spans: list[Span], count: int) -> dict[int, float]:
    """Returns entries from the `count` best matches, best first, each with its share of the best score."""
    layout, own = candidates.layout, matches.scores
    nearness = _nearness(candidates, spans)
    first = own | {entry: own[entry] * (1 + 3 * near) for entry, near in nearness.items() if entry in own}
    seeds = list(islice(filter(candidates.ref, sorted(first, key=first.__getitem__, reverse=True)), count))
    if not seeds:
        return {}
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
    order = sorted(scores, key=lambda entry: (scores[entry], entry), reverse=True)
    return {entry: scores[entry] / scores[order[0]] for entry in order}


def _nearness(candidates: Candidates, spans: list[Span]) -> dict[int, float]:
    found: dict[int, float] = {}
    for time, entries in candidates.layout.days.items() if spans else ():
        if (day := day_of(time)) and (near := max(span.nearness(day) for span in spans)):
            found |= dict.fromkeys(entries, near)
    return found
