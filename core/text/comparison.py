"""This writes the hunks of a unified diff between two texts, in time that grows only with their length."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

_CONTEXT = 3
_WINDOW = 1000


class _Matcher(SequenceMatcher[str]):
    """difflib takes quadratic time, so it gets a window of lines at a time.

    A change that is longer than a window may be shown as larger than it is, but never wrongly.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        tail = _shared(old[::-1], new[::-1])
        old_end, new_end = len(old) - tail, len(new) - tail
        matches: list[Match] = []
        i = j = 0
        while i < old_end and j < new_end:
            left, right = old[i : min(i + _WINDOW, old_end)], new[j : min(j + _WINDOW, new_end)]
            if size := _shared(left, right):
                found = [Match(0, 0, size)]
            else:
                found = SequenceMatcher(None, left, right).get_matching_blocks()[:-1]
            for each in found:
                _extend(matches, Match(i + each.a, j + each.b, each.size))
            if found:
                i, j = matches[-1].a + matches[-1].size, matches[-1].b + matches[-1].size
            elif old_end - i > new_end - j:
                i += min(_WINDOW, (old_end - i) - (new_end - j))
            elif old_end - i < new_end - j:
                j += min(_WINDOW, (new_end - j) - (old_end - i))
            else:
                i, j = i + _WINDOW, j + _WINDOW
        _extend(matches, Match(old_end, new_end, tail))
        return [*matches, Match(len(old), len(new), 0)]


def _extend(matches: list[Match], match: Match) -> None:
    if matches and (last := matches[-1]).a + last.size == match.a and last.b + last.size == match.b:
        matches[-1] = last._replace(size=last.size + match.size)
    else:
        matches.append(match)


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(old), len(new)))


def hunk_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for group in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@"
        for kind, old_from, old_to, new_from, new_to in group:
            if kind == "equal":
                yield from (f" {line}" for line in old[old_from:old_to])
            else:
                yield from (f"-{line}" for line in old[old_from:old_to])
                yield from (f"+{line}" for line in new[new_from:new_to])


def _span(start: int, end: int) -> str:
    """An empty range is named by the line before it."""
    return f"{start + 1 if end > start else start},{end - start}"
