"""Text that the store would not take, when the process has to end."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..base.errors import Problem
from ..base.files import write_text
from ..graph.model import new_id
from .workspace import Workspace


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
