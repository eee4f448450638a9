"""This module keeps edits that the user left without saving.

Two panes may each have some, even of the same text.
"""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from ..base.errors import Problem
from ..base.files import write_text
from ..graph.model import new_id
from .store import Store
from .workspace import Workspace

_OTHER = " ‖ "  # after a name, it marks a text that another pane had under that name


class UnsavedEdits(dict[str, str]):
    def __init__(self, store: Store, scope: str, key: str) -> None:
        self._store, self._place = store, (scope, key)
        self._saved = store.recall(scope, key, dict[str, str], {})
        super().__init__(self._saved)

    def gathered(self, name: str) -> str | None:
        """All that any pane has under a name, as one text for the user to sort out."""
        names = [each for each in self if each.startswith(name + _OTHER)]
        if names:
            self[name] = "\n\n".join(filter(None, [self.get(name), *map(self.pop, names)]))
        return self.get(name)

    def save(self) -> None:
        """Only what changed here is written, and what another pane wrote is never replaced."""
        ours, before = dict(self), self._saved
        changed = [name for name in ours.keys() | before.keys() if ours.get(name) != before.get(name)]

        def merged(stored: dict[str, str]) -> dict[str, str]:
            for name in changed:
                theirs = stored.pop(name, None)
                # What was ours before may have been set aside by the other pane.
                for other in [each for each in stored if each.startswith(name + _OTHER)]:
                    if stored[other] == before.get(name) and other not in ours:
                        del stored[other]
                if theirs is not None and theirs not in (before.get(name), ours.get(name)):
                    stored[f"{name}{_OTHER}{uuid4().hex[:8]}"] = theirs
                if name in ours:
                    stored[name] = ours[name]
            return stored

        if changed:
            self._store.revise(*self._place, dict[str, str], {}, merged)
            self._saved = ours


def answers_of(workspace: Workspace) -> dict[str, str]:
    """By heading."""
    return {
        f"{workspace.name}: the answer of {node.id}": text
        for node in workspace.unsaved
        if (text := node.versions[-1].answer)
    }


def rescue(texts: Mapping[str, str]) -> str:
    """Write them to the temporary folder, which is often another disk. Returns what to tell the user."""
    text = "\n".join(f"# {heading}\n\n{text}\n" for heading, text in texts.items())
    with suppress(OSError, Problem):
        path = Path(tempfile.gettempdir()) / f"thoughtdag-unsaved-{new_id()}.md"
        write_text(path, text)
        return f"What could not be saved is in {path}."
    return f"This could not be saved anywhere. Copy it now:\n\n{text}"
