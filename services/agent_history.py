"""This is the history as an agent may see it: within one project, and with no way to guess a secret."""

from collections.abc import Sequence
from sqlite3 import Connection

from ..core.history import sessions
from ..core.history.find import find, searched
from ..core.history.hits import Hit, Hits, Reading
from ..core.history.index import fold
from ..core.history.nearest import nearest
from ..core.history.passages import passages, point_at
from ..core.history.why import why
from ..core.memory.refs import TurnRef, retracted
from ..core.store.store import FILE
from ..core.text.masking import MASK, mask
from .history import Index, absolute
from .home import Services

MOST_HITS = 50


def why_file(services: Services, target: str, project: str, include_read: bool, by_name: bool = True) -> Hits:
    """Turns that name the target only inside a secret are left out, since a guess can pass for a path."""
    target = mask(target) if "://" in target else target
    cwd = "/" if target.startswith("/") else absolute(".")
    with Index(services) as index:
        found = why(
            index, target, cwd, include_read=include_read, limit=MOST_HITS, project=project, by_name=by_name
        )
        name = found.subject.rpartition("/")[2]
        for hit in [hit for hit in found.hits if hit.match == "discussed"]:
            texts = [text for _, text in passages(index, hit, "qa") if fold(name) in fold(text)]
            if texts and not any(_shows(text, name) for text in texts):
                found.hits.remove(hit)
                found.total -= 1
                found.counts["discussed"] -= 1
        found.counts = {match: number for match, number in found.counts.items() if number}
        _flag_retracted(services, index, found.hits)
    return found


def find_phrase(services: Services, phrase: str, within: str, project: str) -> list[Hit]:
    """It gives at most one hit more than can be shown, since a full count would confirm a guessed secret."""
    hits: list[Hit] = []
    seen, limit = set(), MOST_HITS + 1
    with Index(services) as index, Reading(index):
        while True:
            found = find(index, phrase, within=within, project=project, limit=limit)
            for hit in found.hits:
                if (hit.reference, hit.turn) not in seen and len(hits) <= MOST_HITS:
                    seen.add((hit.reference, hit.turn))
                    shown = (each for each in passages(index, hit, within) if _shows(each[1], phrase))
                    if passage := next(shown, None):
                        point_at(hit, *passage)
                        hits.append(hit)
            if len(hits) > MOST_HITS or found.total <= limit:
                _flag_retracted(services, index, hits)
                return hits
            limit *= 4


def find_nearest(services: Services, phrase: str, within: str, project: str) -> list[Hit]:
    """A word that stands only inside a secret does not count."""
    with Index(services) as index, Reading(index):
        scope = searched(index, project, None, subthreads=False)
        hits = nearest(index, phrase, within, scope, lambda text: mask(text).replace(MASK, " "))
        _flag_retracted(services, index, hits)
    return hits


def turn(services: Services, session: str, number: int, project: str) -> sessions.Recalled:
    with Index(services) as index:
        found = sessions.recall(index, session, number, project)
        _flag_retracted(services, index, [found])
    return found


def _flag_retracted(services: Services, index: Connection, hits: Sequence[Hit]) -> None:
    if hits and (services.paths.data / FILE).exists():
        reasons = retracted(services.store, index)
        for hit in hits:
            hit.retracted = reasons.get(TurnRef.of_hit(hit).identity, "")


def _shows(text: str, phrase: str) -> bool:
    needle = fold(phrase)
    return needle in fold(text) and any(needle in fold(piece) for piece in mask(text).split(MASK))
