"""This replays a chat's edits to its documents, so that each answer has them as it left them."""

import re
from math import prod
from typing import NamedTuple

from ...core.base.files import MEGABYTE
from ...core.base.text import one_line
from .fields import joined
from .messages import Edit, MalformedError, Message, mark

# Each small edit makes a whole new version, so a small file could make a huge canvas.
WRITTEN_LIMIT = 256 * MEGABYTE
_PIECE_COST = 100
_PATTERN_SECONDS = 0.5
_LONGEST_PATTERN = 20_000


class _Document(NamedTuple):
    name: str
    text: str
    version: int


_Shelf = dict[str, _Document]  # by id, with the one that was last worked on at the end


def written(messages: list[Message]) -> list[Message]:
    """What a hidden message made goes to the answer that follows it, or else stands as an answer itself.

    A turn is named after its first shown message, so showing every such message would rename stored turns.
    """
    if not any(each.pieces for each in messages):
        return messages
    places = {each.id: at for at, each in enumerate(messages)}
    under: dict[int, list[int]] = {}
    for at, each in enumerate(messages):
        under.setdefault(places.get(each.parent, -1), []).append(at)
    done = list(messages)
    replay = _Replay()
    stack: list[tuple[int, _Shelf, tuple[str | Edit, ...]]] = [(at, {}, ()) for at in under.get(-1, ())]
    while stack:
        at, shelf, carried = stack.pop()
        message, below = messages[at], under.get(at, [])
        pieces = carried + message.pieces
        replay.spend(_PIECE_COST * len(pieces))
        ends = not below or any(messages[each].role == "user" for each in below)
        if pieces and (message.role or ends):
            shelf, text, documents = replay.run(shelf, (*pieces, message.text))
            done[at] = message._replace(
                role="assistant", text=text, pieces=(), documents=documents, wordless=not message.role
            )
            pieces = ()
        stack += [(each, shelf, pieces) for each in below]
    return done


class _Replay:
    def __init__(self) -> None:
        self._spent = 0
        self._stalled = False

    def spend(self, size: int) -> None:
        self._spent += size
        if self._spent > WRITTEN_LIMIT:
            raise MalformedError(f"its documents come to over {WRITTEN_LIMIT // MEGABYTE} MB of text")

    def run(
        self, before: _Shelf, pieces: tuple[str | Edit, ...]
    ) -> tuple[_Shelf, str, tuple[tuple[str, str], ...]]:
        """The documents afterwards, the text, and the last version of each document that it changed."""
        shelf = dict(before)
        self.spend(_PIECE_COST * len(shelf))
        texts: list[str] = []
        changed: dict[str, tuple[str, str]] = {}
        unplaced: list[tuple[str, str]] = []
        for piece in pieces:
            if isinstance(piece, str):
                texts.append(piece)
                continue
            id = piece.document or next(reversed(shelf), "")
            known = shelf.get(id)
            name = one_line(piece.name, 120) or (known.name if known else "document")
            text = self._edited(known.text if known else "", piece)
            if text is None:
                texts.append(mark(f"where a change to {name} belongs; its new text is attached"))
                unplaced.append((f"{name} (a change)", piece.new))
                continue
            self.spend(len(text))
            version = before[id].version + 1 if id in before else 1
            shelf.pop(id, None)
            shelf[id] = _Document(name, text, version)
            if id in changed:
                name = changed[id][0]
            else:
                name = f"{name} (version {version})" if version > 1 else name
                texts.append(f"[Attached: {name}]")
            changed[id] = name, text
        return shelf, joined(texts), (*changed.values(), *unplaced)

    def _edited(self, text: str, edit: Edit) -> str | None:
        if edit.old is None:
            return edit.new
        if not edit.is_pattern:
            return text.replace(edit.old, edit.new, 1) if edit.old in text else None
        if self._stalled or len(edit.old) > _LONGEST_PATTERN or _repeats_hugely(edit.old):
            return None
        # The pattern is someone else's, and `re` cannot be stopped.
        import regex

        pieces, start = [], 0
        try:
            for found in regex.finditer(edit.old, text, regex.DOTALL, timeout=_PATTERN_SECONDS):
                try:
                    new = found.expand(edit.new)
                except (regex.error, IndexError):  # a backslash that was meant as it stands
                    new = edit.new
                self.spend(len(new))
                pieces += [text[start : found.start()], new]
                start = found.end()
                if not edit.everywhere or start == len(text):
                    break
        except TimeoutError:
            self._stalled = True
            return None
        except (regex.error, RecursionError, OverflowError, ValueError):
            return None
        return "".join(pieces) + text[start:] if pieces else None


def _repeats_hugely(pattern: str) -> bool:
    """`regex` unrolls counted repeats as it compiles, which its timeout does not cover."""
    return prod(int(each[:9]) or 1 for each in re.findall(r"\{(\d+)", pattern)) > 100_000
