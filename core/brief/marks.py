"""The user marks an agent's turn on its mirror, so those marks are read from the canvases."""

from ..history.canvas_turns import marks_of
from ..store.store import Store

Marks = dict[tuple[str, str, str], list[str]]  # by runner, session and the turn's number


def mirrored_marks(store: Store) -> Marks:
    found: Marks = {}
    for node in store.marked():
        if (source := node.source) and not node.copied_from:
            found.setdefault((source.runner, source.session, str(source.turn)), []).extend(marks_of(node))
    return found
