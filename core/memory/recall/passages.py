"""This module cuts a turn into passages, and quotes the chosen ones."""

from collections.abc import Collection
from typing import NamedTuple

from ...history.observations import is_command, observe
from ...history.records import Turn
from ...text.masking import mask

SIZE = 700  # bytes of UTF-8, which follow tokens more closely than characters do
WHOLE = 1200  # a question and its answer up to this size are not cut when they are quoted
_OPENING = 200
_BREAKS = ("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ", "，")
_SPOKEN = 3  # the first fields: the question, the answer and the material


class Field(NamedTuple):
    label: str  # as it is quoted
    name: str  # as a card says it
    words: str = ""  # what a question may call it, which is indexed with it


QUESTION = Field("Q: ", "the question")
ANSWER = Field("A: ", "the answer")
MATERIAL = Field("", "a note")
SAID = Field("The user said: ", "your words", "told said asked")
REJECTED = Field("The user rejected: ", "your words", "rejected refused stopped told said")
MARKED = Field("The user marked: ", "your mark", "marked")
COMMIT = Field("Commit: ", "a commit", "commit message")
FAILED = Field("Failed: ", "an error", "error failed")
RAN = Field("Ran: ", "a command", "command")

Texts = tuple[tuple[Field, str], ...]


class Passage(NamedTuple):
    field: int
    start: int
    end: int

    def of(self, texts: Texts) -> str:
        return texts[self.field][1][self.start : self.end]


def texts_of(turn: Turn) -> Texts:
    """Returns what was said in a turn, and then each thing that it did, once."""
    found = [(QUESTION, turn.question), (ANSWER, "\n\n".join(turn.said)), (MATERIAL, turn.material)]
    for each in observe(turn):
        if each.kind == "said" and each.step:
            found.append((SAID, each.text))
        elif each.kind == "rejected" and each.detail:
            found.append((REJECTED, f"{each.text}\nand said: {each.detail}"))
        elif each.kind == "marked":
            found.append((MARKED, each.text))
        elif each.kind == "commit":
            found.append((COMMIT, f"{each.detail} {each.text}".strip()))
        elif each.kind == "failed":
            found.append((FAILED, f"{each.text}\n{each.detail}".strip()))
    # A command is too short to be a passage by itself: BM25 would put it above whatever explains it.
    if commands := dict.fromkeys(call.command for call in turn.calls if call.ok and is_command(call)):
        found.append((RAN, "\n".join(commands)))
    return tuple(dict.fromkeys(found))


def cut(texts: Texts) -> list[Passage]:
    passages = []
    for field, (_, text) in enumerate(texts):
        start = 0
        while start < len(text):
            passages.append(Passage(field, start, start := _end(text, start, SIZE)))
    return passages


def masked(texts: Texts) -> Texts:
    """Masks a turn's texts before they are cut, since a piece of a secret cannot be recognised."""
    return tuple((field, mask(text)) for field, text in texts)


def quote(texts: Texts, passages: Collection[Passage]) -> str:
    """Quotes the passages after the question's opening. A short exchange is quoted whole."""
    chosen, question, answer = list(passages), texts[0][1], texts[1][1]
    if sum(size_of(text) for _, text in texts[:_SPOKEN]) <= WHOLE:
        chosen += [Passage(field, 0, len(texts[field][1])) for field in range(_SPOKEN)]
    elif answer and all(each.field == 0 for each in chosen):
        chosen.append(cut(texts[:2])[-1])  # what came of the question
    elif not chosen:
        chosen = cut(texts[:_SPOKEN])[-1:]
    if question:
        chosen.append(Passage(0, 0, _end(question, 0, _OPENING)))
    lines = []
    for place in sorted({each.field for each in chosen}):
        field, text = texts[place]
        line, done = "", 0
        for _, start, end in sorted(each for each in chosen if each.field == place):
            line += (" … " if start > done else "") + text[max(start, done) : end]
            done = max(done, end)
        if line:
            lines.append(field.label + line.strip() + (" …" if done < len(text) else ""))
    return "\n".join(lines)


def _end(text: str, start: int, size: int) -> int:
    window = text[start : start + size]
    reach = size * len(window) // size_of(window)
    if len(text) - start <= reach * 5 // 4:  # a scrap is not left over
        return len(text)
    for marks in _BREAKS:
        ends = [at + len(mark) for mark in marks if (at := window.rfind(mark, reach // 2, reach)) >= 0]
        if ends:
            return start + max(ends)
    return start + reach


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
