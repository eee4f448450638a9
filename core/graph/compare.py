"""This module finds the differences between two answers or two requests, and searches nodes for a phrase."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Literal, NamedTuple

from ..base.text import common_start
from .canvas import Canvas
from .model import Node

Verdict = Literal["same", "removed", "added"]

# Matching words is quadratic at worst, so a changed stretch longer than this is compared by line.
_WORD_LIMIT = 2000
# A word takes the space before it: alone, spaces would match everywhere, slowly, and chop a change up.
_WORDS = re.compile(r"\s*+(?:[\u2e80-\u9fff]|\w+|\S)|\s+")


class Piece(NamedTuple):
    verdict: Verdict
    text: str


def _matched(
    old: Sequence[str], new: Sequence[str], key: Callable[[str], str] = str
) -> Iterator[tuple[bool, Sequence[str], Sequence[str]]]:
    matcher = SequenceMatcher(None, [*map(key, old)], [*map(key, new)], autojunk=len(new) > _WORD_LIMIT)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield tag == "equal", old[old_start:old_end], new[new_start:new_end]


def diff_text(old: str, new: str) -> list[Piece]:
    """Compares by word. The same and removed pieces spell `old`; the same and added ones spell `new`."""
    pieces: list[Piece] = []
    for same, before, after in _matched(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        gone, come = "".join(before), "".join(after)
        pieces += [Piece("same", gone)] if same else _diff_words(gone, come)
    runs = groupby((piece for piece in pieces if piece.text), key=lambda piece: piece.verdict)
    return [Piece(verdict, "".join(piece.text for piece in run)) for verdict, run in runs]


def _diff_words(old: str, new: str) -> list[Piece]:
    words = _WORDS.findall(old), _WORDS.findall(new)
    if max(map(len, words)) > _WORD_LIMIT:
        return _replaced(old, new)
    pieces: list[Piece] = []
    for same, before, after in _matched(*words, key=str.lstrip):
        if not same:
            pieces += _replaced("".join(before), "".join(after))
            continue
        for gone, come in zip(before, after, strict=True):
            word = gone.lstrip()
            pieces += [*_replaced(gone.removesuffix(word), come.removesuffix(word)), Piece("same", word)]
    return pieces


def _replaced(old: str, new: str) -> list[Piece]:
    """Without the white space that both start with."""
    space = common_start(old[: len(old) - len(old.lstrip())], new)
    return [Piece("same", space), Piece("removed", old[len(space) :]), Piece("added", new[len(space) :])]


def diff_requests(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Piece]:
    """Two request bodies, a piece for each setting and each message."""

    def entries(body: Mapping[str, Any]) -> list[str]:
        settings = [
            f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in body.items()
            if key != "messages"
        ]
        return settings + [f"{message['role']}: {message['content']}" for message in body["messages"]]

    pieces: list[Piece] = []
    for same, before, after in _matched(entries(old), entries(new)):
        pieces += [Piece("same" if same else "removed", text) for text in before]
        pieces += [Piece("added", text) for text in after if not same]
    return pieces


def texts_of(node: Node) -> list[str]:
    """Returns the texts that a search reads: the version in use, and the names given to the node."""
    names = [attachment.name for attachment in node.attachments]
    return [node.question, node.answer, node.version.takeaway, node.branch, node.passage, node.role, *names]


def fold(text: str) -> str:
    return " ".join(text.casefold().split())


def searchable(node: Node) -> str:
    return fold("\0".join(texts_of(node)))


def search(canvas: Canvas, text: str) -> set[str]:
    """The nodes that hold a phrase, whatever its letter case and line breaks."""
    phrase = fold(text)
    return {id for id, node in canvas.nodes.items() if phrase and phrase in searchable(node)}
