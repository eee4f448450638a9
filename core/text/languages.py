"""This module tells which language a question is in, and gives that language's small words and stems.

English is left to `terms.py` and to FTS5's own stemmer.
"""

from collections import Counter
from collections.abc import Sequence, Set
from functools import cache

import Stemmer
import stop_words

# English has a list of its own, since the library's holds "test" and "index". The rest have no spaces.
_ELSEWHERE = "english", "chinese", "japanese", "korean"
_NEAREST_STEMMER = {"bulgarian": "russian", "slovak": "czech", "ukrainian": "russian"}
# These small words of English are also on another language's list.
NOT_ONLY_ENGLISH = frozenset(
    """a all also am an and are as at be by do for had has have he her i in is me most my no of on or over so
    the to under was we who will""".split()  # noqa: SIM905
)
_ENDING = 3  # letters; the most that a stemmer may take off a word whose language is unknown


@cache
def small_words(language: str) -> frozenset[str]:
    return frozenset(word.lower() for word in stop_words.get_stop_words(language))


def likeliest(words: Set[str], english: Set[str]) -> list[str]:
    """Returns the languages that have most of these as small words, if that is more than the `english`."""
    # In plain letters, one such word is as likely a piece of code: "os", "com", "die".
    needed = max(len(english) + 1, 2 if "".join(words).isascii() else 1)
    # Reading every language's list is slow, and most English questions have too few other words to need it.
    if len(words - (english - NOT_ONLY_ENGLISH)) < needed:
        return []
    languages = (each for each in stop_words.AVAILABLE_LANGUAGES if each not in _ELSEWHERE)
    counts = Counter({each: len(small_words(each).intersection(words)) for each in languages})
    most = max(needed, *counts.values())
    return [language for language, count in counts.items() if count == most]


def start_of(word: str, languages: Sequence[str]) -> str:
    """Returns how all forms of the word begin, or nothing if that is too short to tell it from others.

    With no languages, every stemmer has its say.
    """
    known = Stemmer.algorithms()
    names = [name for each in languages if (name := _NEAREST_STEMMER.get(each, each)) in known]
    shortest = 4 if word[0] < "\u0370" else 3  # a short Latin stem also begins words of code
    if not names:
        shortest = max(shortest, len(word) - _ENDING)
    # A stemmer must not be shared between threads, and is cheap to make.
    stems: list[str] = [Stemmer.Stemmer(name, 0).stemWord(word) for name in names or known]
    usable = (stem for stem in stems if len(stem) >= shortest and stem.isalpha())
    return min(usable, key=len, default="")
