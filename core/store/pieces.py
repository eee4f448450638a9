"""This module lets the undo history remember a large node without repeating it.

Each step remembers a node before and after. A node with many versions would be repeated whole each time, so
its long texts, and its versions and attachments in groups, are stored once and named by number.
"""

import sqlite3
from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ..base.sqlite_failures import Damaged
from ..graph.model import Attachment, Node, Version
from .records import decode_node

_T = TypeVar("_T")

SMALL = 1500  # bytes; a node up to this size is remembered as it is
_LONG_TEXT = 100
_GROUP = 8


class _Folded(msgspec.Struct, array_like=True):
    node: Node  # without its versions and attachments
    versions: list[int]
    attachments: list[int]


class _FoldedVersion(msgspec.Struct, array_like=True):
    rest: Version
    question: str | int
    answer: str | int
    reasoning: str | int


def is_folded(image: bytes | None) -> bool:
    return isinstance(image, bytes) and image.startswith(b"[")


class Pieces:
    """This holds one node's pieces. It caches what it reads and writes, so use it for one task only."""

    def __init__(self, connection: sqlite3.Connection, canvas: str, node: str) -> None:
        self._sql, self._owner = connection.execute, (canvas, node)
        self._numbers: dict[object, int] = {}  # by a text, or by a group
        self._texts: dict[int, str] = {}
        self._versions: dict[int, tuple[Version, ...]] = {}

    def fold(self, node: Node) -> bytes:
        texts = sum(len(each.question) + len(each.answer) + len(each.reasoning) for each in node.versions)
        if texts <= SMALL and len(whole := msgspec.json.encode(node)) <= SMALL:
            return whole
        versions = [self._version_group(group) for group in _groups(node.versions)]
        attachments = [self._keep(msgspec.json.encode(group)) for group in _groups(node.attachments)]
        return msgspec.json.encode(_Folded(replace(node, versions=(), attachments=()), versions, attachments))

    def unfold(self, image: bytes) -> Node:
        if not is_folded(image):
            return decode_node(image)
        folded = self._decode(image, _Folded)
        groups = (self._decode(self._read(number), list[Attachment]) for number in folded.attachments)
        return replace(
            folded.node,
            versions=tuple(each for number in folded.versions for each in self._versions_in(number)),
            attachments=tuple(each for group in groups for each in group),
        )

    def keep_only(self, images: Sequence[bytes | None]) -> None:
        """Each checkpoint of an arriving answer replaces the text of the one before."""
        folded = [self._decode(image, _Folded) for image in images if image and is_folded(image)]
        used = {number for each in folded for number in each.attachments}
        for group in {number for each in folded for number in each.versions}:
            used.add(group)
            for each in self._decode(self._read(group), list[_FoldedVersion]):
                used.update(
                    text for text in (each.question, each.answer, each.reasoning) if isinstance(text, int)
                )
        held = self._sql("SELECT id FROM pieces WHERE canvas = ? AND node = ?", self._owner).fetchall()
        for number in {number for (number,) in held} - used:
            self._sql("DELETE FROM pieces WHERE id = ?", (number,))

    def _version_group(self, group: tuple[Version, ...]) -> int:
        if group not in self._numbers:
            folded = [
                _FoldedVersion(
                    replace(each, question="", answer="", reasoning=""),
                    *map(self._fold_text, (each.question, each.answer, each.reasoning)),
                )
                for each in group
            ]
            self._numbers[group] = self._keep(msgspec.json.encode(folded))
        return self._numbers[group]

    def _versions_in(self, number: int) -> tuple[Version, ...]:
        if number not in self._versions:
            group = self._versions[number] = tuple(
                replace(
                    each.rest,
                    question=self._text(each.question),
                    answer=self._text(each.answer),
                    reasoning=self._text(each.reasoning),
                )
                for each in self._decode(self._read(number), list[_FoldedVersion])
            )
            self._numbers[group] = number
        return self._versions[number]

    def _fold_text(self, text: str) -> str | int:
        if len(text) < _LONG_TEXT:
            return text
        if text not in self._numbers:
            self._numbers[text] = self._keep(msgspec.json.encode(text))
        return self._numbers[text]

    def _text(self, text: str | int) -> str:
        if isinstance(text, str):
            return text
        if text not in self._texts:
            self._texts[text] = self._decode(self._read(text), str)
        return self._texts[text]

    def _keep(self, body: bytes) -> int:
        key = *self._owner, blake2b(body, digest_size=16).digest()
        known = self._sql(
            "SELECT id FROM pieces WHERE canvas = ? AND node = ? AND digest = ?", key
        ).fetchone()
        number = (
            known[0]
            if known
            else self._sql("INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?)", (*key, body)).lastrowid
        )
        return int(number or 0)

    def _read(self, number: int) -> bytes:
        found = self._sql("SELECT body FROM pieces WHERE id = ?", (number,)).fetchone()
        return found[0] if found else b""

    def _decode(self, body: bytes, kind: type[_T]) -> _T:
        try:
            return msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError, TypeError) as error:
            raise Damaged(f"The history of the node {self._owner[1]} is damaged ({error}).") from None


def _groups(items: tuple[_T, ...]) -> list[tuple[_T, ...]]:
    return [items[start : start + _GROUP] for start in range(0, len(items), _GROUP)]
