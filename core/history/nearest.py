"""This module finds the turns that share most of a phrase's telling words, for when none holds the phrase."""

import re
import sqlite3
from collections.abc import Callable

from ..text.terms import SMALL_TALK, STOP
from .hits import Hit
from .index import fold, holding
from .passages import passages, point_at
from .scope import Scope
from .sieve import sifted

MOST = 5
_MOST_WORDS = 10
_CANDIDATES = 60  # the turns that are read, of those that hold the most words
_WINDOW = 200  # characters within which words count as being together
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def nearest(
    index: sqlite3.Connection, phrase: str, within: str, scope: Scope, clean: Callable[[str], str] = str
) -> list[Hit]:
    """The best come first. Only the words that `clean` leaves in a text count."""
    words, telling = _words(phrase)
    if not telling or [fold(word) for word in words] == [fold(phrase)]:
        return []
    ranked = []
    for row in _candidates(index, words, telling, within, scope):
        hit, shared, best = Hit(index, row), set[str](), (0, 0)
        for place, text in passages(index, hit, within):
            folded = fold(text).decode()
            if not any(word in folded for word in words):
                continue
            places = _places(folded if clean is str else fold(clean(text)).decode(), words)
            shared.update(word for _, word in places)
            if (together := _densest(places)[:2]) > best:
                best = together
                point_at(hit, place, text)
        if 2 * len(shared) > len(words) and 2 * len(shared & set(telling)) > len(telling):
            hit.words = [word for word in words if word in shared]
            # A long turn holds many words by chance, so those that stand together count twice.
            ranked.append(((len(shared) + best[0], best, hit.time), hit))
    return [hit for _, hit in sorted(ranked, key=lambda each: each[0], reverse=True)[:MOST]]


def where_together(folded: str, words: list[str]) -> int:
    """The place in a folded text from which the most of these words follow closely."""
    return _densest(_places(folded, words))[2]


def _words(phrase: str) -> tuple[list[str], list[str]]:
    """The starts of the words that count, and of those among them that name a subject."""
    found: dict[str, bool] = {}
    # The ranges take longer to compile than a search takes.
    pattern = "[a-z0-9]{2,}" if phrase.isascii() else f"[{_CJK}]+|[^\\W_{_CJK}]{{2,}}"
    for word in re.findall(pattern, fold(phrase).decode()):
        if not word.isascii() and re.match(f"[{_CJK}]", word):  # these scripts put no spaces between words
            found |= {word[at : at + 2]: True for at in range(max(1, len(word) - 1))}
        elif word not in STOP:
            found[re.sub(r"(?<=[a-z]{4})(?:ing|ed|es|e|ies|y|(?<!s)s)$", "", word)] = word not in SMALL_TALK
    kept = sorted(found, key=lambda word: (found[word], len(word)), reverse=True)[:_MOST_WORDS]
    words = [word for word in found if word in kept]
    return words, [word for word in words if found[word]]


def _candidates(
    index: sqlite3.Connection, words: list[str], telling: list[str], within: str, scope: Scope
) -> list[int]:
    # A turn with most of the telling words has one of any half of them, and the longest are the rarest.
    rarest = sorted(telling, key=len, reverse=True)[: (len(telling) + 1) // 2]
    columns = "".join(field for field in "qamt" if field in within)
    needles = [word.encode() for word in rarest]
    holds, values = holding(columns, needles)
    held = " + ".join(
        [f"({' OR '.join(f'ifnull(instr({column}, ?), 0)' for column in columns)})"] * len(words)
    )
    found = index.execute(
        f"""SELECT turns.row, {held} AS held FROM {sifted(index, "folded", needles)}
        LEFT JOIN folded_tools USING (turn)
        CROSS JOIN turns ON turns.row = folded.turn CROSS JOIN sessions ON sessions.row = turns.session
        WHERE {holds} AND {scope.sql} ORDER BY held DESC, time DESC LIMIT {_CANDIDATES}""",
        (*(word.encode() for word in words for _ in columns), *values, *scope.values),
    )
    return [row for row, number in found if 2 * number > len(words)]


def _places(folded: str, words: list[str]) -> list[tuple[int, str]]:
    """A short word counts only whole. A longer one may be a part of another, as in a name in camel case."""
    found = []
    for word in words:
        pattern = re.escape(word)
        if len(word) < 5 and word.isascii():
            pattern += f"(?<![a-z0-9]{pattern})" + ("(?=s?(?![a-z0-9]))" if len(word) < 4 else "")
        found += [(each.start(), word) for each in re.finditer(pattern, folded)]
    return sorted(found)


def _densest(places: list[tuple[int, str]]) -> tuple[int, int, int]:
    """How many different words stand together at most, minus the room that they take, and their start."""
    best, last = (0, 0, 0), dict[str, int]()
    for at, word in places:
        last[word] = at
        near = [start for start in last.values() if at - start <= _WINDOW]
        if (len(near), min(near) - at) > best[:2]:
            best = len(near), min(near) - at, min(near)
    return best
