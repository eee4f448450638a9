"""A mark stands in the text for what could not be read. This writes marks, and counts them in any format."""

import re
from collections import Counter

from ...core.base.text import count, excerpt, one_line

_MARK = re.compile(r"\[Not read: (?:an? )?([^\],:\n]+)[^\]\n]*\]")
_NAMED_KINDS = 5


def mark(kind: str, description: str = "") -> str:
    said = one_line(description.replace("[", "(").replace("]", ")"), 1000)
    return f"[Not read: {kind}, {said}]" if said else f"[Not read: {kind}]"


def has_mark(text: str) -> bool:
    return bool(_MARK.search(text))


def without_marks(text: str) -> str:
    return _MARK.sub("", text)


def counted(text: str, source: str) -> tuple[str, ...]:
    """Returns the warning that counts the marks of a text by kind, if it has any."""
    kinds = Counter(_MARK.findall(text))
    if not kinds:
        return ()
    named = [f"{excerpt(kind, 40)} ({number:,})" for kind, number in kinds.most_common(_NAMED_KINDS)]
    listed = ", ".join(named) + (" and others" if len(kinds) > _NAMED_KINDS else "")
    return (f"{source} has {count(kinds.total(), 'part')} marked as not read: {listed}.",)
