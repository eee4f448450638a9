"""This holds a brief, writes it out as Markdown, and fits it into a number of tokens."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count
from ..history.observations import Kind
from ..text.tokens import estimate
from .lines import Line

HEADINGS: dict[Kind, str] = {
    "said": "The user said",
    "rejected": "The user refused or interrupted",
    "marked": "The user marked",
    "commit": "Committed",
    "changed": "Changed",
    "failed": "Failed, and not seen to pass since",
    "claimed": "The agent's own account, which nothing has checked",
}
_NOUNS: dict[Kind, str] = {
    "said": "message",
    "rejected": "rejection",
    "marked": "mark",
    "commit": "commit",
    "changed": "changed file",
    "failed": "failed command",
    "claimed": "account",
}
_FIRST_TO_GO: tuple[Kind, ...] = ("claimed", "changed", "failed", "commit", "marked", "rejected", "said")


def line_text(line: Line) -> str:
    turn = f"[{line.place.turn}] " if line.place.turn and line.kind not in ("changed", "commit") else ""
    if line.kind == "claimed":
        return f"- {turn}≈ " + line.text.replace("\n", "\n  ")
    return f"- {turn}{line.text}"


def line_tokens(line: Line) -> int:
    return estimate(line_text(line)) + 1


def sections(lines: Iterable[Line]) -> Iterator[tuple[Kind, list[Line]]]:
    listed = list(lines)
    for kind in HEADINGS:
        if found := [line for line in listed if line.kind == kind]:
            yield kind, found


def body(lines: Iterable[Line], level: str = "##") -> str:
    parts = []
    for kind, found in sections(lines):
        if shown := [line_text(line) for line in found if line.on]:
            more = len(found) - len(shown) if kind == "changed" else 0
            rest = [f"- and {count(more, 'more file')}"] if more else []
            parts.append("\n".join([f"{level} {HEADINGS[kind]}", *shown, *rest]))
    return "\n\n".join(parts)


class Part(Struct, frozen=True):
    """These are the lines of one session or one path."""

    title: str
    lines: tuple[Line, ...]


class Brief(Struct, frozen=True):
    title: str
    parts: tuple[Part, ...]  # oldest first
    project: str = ""
    older: int = 0  # the project's sessions that are not in it

    @property
    def lines(self) -> list[Line]:
        return [line for part in self.parts for _, found in sections(part.lines) for line in found]

    @property
    def text(self) -> str:
        blocks = [f"# Brief: {self.title}"]
        for part in self.parts:
            if written := body(part.lines, "###" if part.title else "##"):
                blocks += [f"## {part.title}", written] if part.title else [written]
        if not blocks[1:]:
            blocks.append("Nothing was observed.")
        if self.older:
            blocks.append(f"Not in this brief: {count(self.older, 'older session')}.")
        return "\n\n".join(blocks) + "\n"

    @property
    def tokens(self) -> int:
        return estimate(self.text)

    def changed(self, changes: dict[Line, Line]) -> "Brief":
        parts = (
            replace(part, lines=tuple(changes.get(line, line) for line in part.lines)) for part in self.parts
        )
        return replace(self, parts=tuple(parts))

    def fitted(self, tokens: int) -> tuple["Brief", list[Line]]:
        """Returns it within a size, with the lines that had to go. The user's words go last."""
        ranked = [
            ((_FIRST_TO_GO.index(line.kind), age, line.worth), line)
            for age, part in enumerate(self.parts)
            for line in part.lines
            if line.on
        ]
        going = [line for _, line in sorted(ranked, key=lambda pair: pair[0])]

        def without(number: int) -> Brief:
            return self.changed({line: replace(line, on=False) for line in going[:number]})

        number = bisect_left(range(len(going) + 1), True, key=lambda number: without(number).tokens <= tokens)
        if number > len(going):
            raise Problem(f"No brief fits into {count(tokens, 'token')}. Allow it more.")
        return without(number), going[:number]


def summary_of(lines: Iterable[Line]) -> str:
    return ", ".join(
        count(number, _NOUNS[kind]) for kind, number in Counter(line.kind for line in lines).items()
    )
