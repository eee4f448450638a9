"""This module compares topics and sentences by their words, with no model."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

_WIDE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LITTLE = """a about above after again all also am an and any anything are as at back be because been before
being both but by can cannot could did didn do does doesn doing don done each else even ever everything few
for from get gets give go going good got had has have having he hello help her here hey hi him his how i if in
into is isn it its just know let lets like ll look made make many may me might more most much must my need
needs new next no not now of off ok okay on once one only or other our out over own per please re really
related same say see she should show so some something still such sure take tell than thank thanks that the
their them then there these they thing things think this those through to too try under until up us use used
uses using ve very want was way we well were what when where whether which while who why will with without
would yes yet you your"""
LITTLE = frozenset(_LITTLE.split())
# In a topic's name or sentence these say nothing about which topic it is.
_GENERIC = """app application code conversation design discussion feature file issue module plan problem
project question service stuff system talk tool topic work
项目 系统 服务 问题 相关 关于 讨论 工作 功能 内容"""
_WIDE_LITTLE = (
    "我们|你们|他们|什么|怎么|如何|为什么|这个|那个|一下|可以|以及|[的了吗呢吧和与及是在我你请把都也就]"
)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    for ending, shortest in (("ies", 3), ("ied", 3), ("ing", 4), ("ed", 4), ("es", 4), ("s", 3)):
        if word.endswith(ending) and len(word) - len(ending) >= shortest and not word.endswith("ss"):
            word = word.removesuffix(ending)
            break
    return word[:-1] if len(word) > 3 and word[-1] in "ey" else word


def is_wide(word: str) -> bool:
    return word[:1] >= "\u3040"


def words(text: str) -> Iterator[str]:
    """The words that carry meaning, in order. Text that has no spaces gives its pairs of characters."""
    text = text.casefold()
    if text.isascii():
        found = re.findall(r"[a-z0-9]+(?:\+\+|#)?", text)
    else:
        found = re.findall(rf"[{_WIDE}]+|[^\W_{_WIDE}]+(?:\+\+|#)?", re.sub(_WIDE_LITTLE, " ", text))
    for word in found:
        if is_wide(word):
            yield from (word[place : place + 2] for place in range(len(word) - 1))
        elif word not in LITTLE and (len(word) > 1 or word.isdigit()):
            yield word


def stems(text: str) -> set[str]:
    return set(map(stem, words(text)))


# Each new sentence is compared with all of a dossier's.
_sentence_stems = lru_cache(maxsize=8192)(stems)


GENERIC = frozenset(map(stem, _GENERIC.split()))


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", text)))


@lru_cache(maxsize=8192)
def key(text: str) -> str:
    """The same for two sentences that differ only in case, spacing or punctuation."""
    return " ".join(re.findall(r"\w+[+#]*", text.casefold())) or text


def overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


def alike(one: str, other: str, enough: float = 0.8) -> bool:
    """Whether they say the same. Another figure, a negation or a swap of roles makes another statement."""
    if key(one) == key(other):
        return True
    if overlap(_sentence_stems(one), _sentence_stems(other)) < enough or numbers(one) != numbers(other):
        return False
    negated = [bool(re.search(r"(?i)\b(?:not|no|never)\b|n't|[不没]", text)) for text in (one, other)]
    contrasted = [
        re.split(r"(?i)instead of|rather than|replac\w+| over | to ", text)[-1] for text in (one, other)
    ]
    swapped = contrasted[0] != one and contrasted[1] != other and stems(contrasted[0]) != stems(contrasted[1])
    return negated[0] == negated[1] and not swapped


def similar(lines: Sequence[str]) -> list[list[str]]:
    """Groups the lines that share half of their words. Whether they disagree is for the user to say."""
    groups: list[list[str]] = []
    for line in lines:
        terms = _sentence_stems(line)
        near = (each for each in groups if overlap(terms, _sentence_stems(each[-1])) >= 0.5)
        if group := next(near, None):
            group.append(line)
        else:
            groups.append([line])
    return [group for group in groups if group[1:]]


def _telling(text: str) -> set[str]:
    # A generic word goes first, or it would leave behind the pair that it shares with its neighbour.
    return stems(re.sub("|".join(filter(is_wide, GENERIC)), " ", text)) - GENERIC


class Matcher:
    """How plainly a text is about a topic. `ENOUGH` is the line."""

    ENOUGH = 2.0
    _LONG = 1500  # bytes: in a longer text, a few of any topic's words turn up by chance

    def __init__(self, name: str, about: str) -> None:
        named = _telling(name) or stems(name)
        weights = {term: 0.7 if is_wide(term) else 1.0 for term in _telling(about)}
        # A sentence that lists things gives keywords, each of which is enough.
        if re.search("[,、，]", about):
            for item in re.split(r"[,:;、，：]|\band\b|\bor\b|[和与及]", about):
                if len(terms := stems(item)) == 1 and not terms & GENERIC:
                    weights[terms.pop()] = self.ENOUGH
        for term in named:
            weights[term] = max(weights.get(term, 0), self.ENOUGH / len(named), 1.0)
        phrase = re.escape(" ".join(name.casefold().split()).encode()).replace(b"\\ ", b"[ _-]")
        self._name = re.compile(rb"(?<![a-z0-9])%b(?![a-z0-9])" % phrase if name.isascii() else phrase)
        self._lead = re.split(rb"[ _-]", name.casefold().strip().encode())[0]
        ending = rb"(?:e|y|e?s|ie[sd]|e?d|ings?)?(?![a-z0-9])"
        self._terms = [
            (data, re.compile(re.escape(data) + (b"" if is_wide(term) else ending)), weight)
            for term, weight in weights.items()
            if (data := term.encode())
        ]

    def names(self, folded: bytes) -> bool:
        return self._lead in folded and bool(self._name.search(folded))

    def score(self, question: bytes, answer: bytes = b"") -> float:
        """Of texts as `fold` leaves them."""
        parts = [(text, 1.0 if len(text) < self._LONG else 0.4) for text in (question, answer) if text]
        total = max((3 * share for text, share in parts if self.names(text)), default=0.0)
        for data, pattern, weight in self._terms:
            best = 0.0
            for text, share in parts:
                if share > best and data in text and _starts_word(pattern, text, data >= b"\xe3"):
                    best = share
            total += weight * best
        return total


def _starts_word(pattern: re.Pattern[bytes], text: bytes, wide: bool) -> bool:
    # A look-behind would keep `re` from its fast search for the literal start.
    return any(
        wide or not text[found.start() - 1 : found.start()].isalnum() for found in pattern.finditer(text)
    )
