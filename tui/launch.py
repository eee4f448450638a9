"""This starts the workspace on a terminal, and saves what is still unsaved when it ends."""

import gc
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.base.errors import Problem
from ..core.base.glyphs import wants_ascii
from ..core.base.text import visible
from ..core.store.records import CanvasEntry
from ..services.home import Services

if TYPE_CHECKING:
    from .app import Application
    from .canvas.state import CanvasState

STARTING_SECONDS = 1.0
# The event loop waits this long for a busy thread after each system call, and a key makes dozens.
SWITCH_SECONDS = 0.0002


def run(services: Services, canvas: CanvasEntry | None = None, node: str | None = None) -> int:
    # What is imported and loaded now lives to the end. Collecting over it would delay the first frame,
    # and later stall keys on a large canvas.
    gc.disable()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        from .app import Application
        from .terminal import driver
        from .terminal.driver import AsciiDriver, Driver

        def started() -> None:
            gc.freeze()
            gc.enable()

        app = Application(services, canvas, node)
        in_ascii = app.settings.ascii or wants_ascii(sys.stdout.encoding)
        app.driver_class = AsciiDriver if in_ascii else Driver
        app.call_later(app.set_timer, STARTING_SECONDS, started)
        app.run()
    finally:
        gc.enable()
    _save_the_rest(app)
    if app.hung_up:
        driver.end_soon()
    if app.failures.damage:
        raise app.failures.damage
    if app.failures.last_fault and not app.leaving:
        from .failures import log_crash

        raise Problem(log_crash(services.paths, app.failures.last_fault))
    return app.return_code or 0


def _save_the_rest(app: "Application") -> None:
    """Save what is left, however the workspace ended. What the store refuses is kept elsewhere."""
    texts: dict[str, str] = {}
    for state in app.states.values():
        try:
            state.workspace.save_held()
            state.save()
        except Problem:
            texts |= _only_here(state)
        app.services.release(state.workspace)
    if texts:
        from ..core.store.unsaved import rescue

        with suppress(OSError):
            print(visible(rescue(texts)), file=sys.stderr)


def _only_here(state: "CanvasState") -> dict[str, str]:
    from ..core.materials.drafts import Draft
    from ..core.store.unsaved import answers_of

    def typed(draft: Draft, edits: dict[str, str]) -> dict[str, str]:
        return {"the draft": draft.question} | {f"the edit of {what}": text for what, text in edits.items()}

    workspace, stored = state.workspace, {}
    with suppress(Problem):
        stored = typed(
            workspace.store.recall(workspace.id, "draft", Draft, Draft()),
            workspace.store.recall(workspace.id, "unsaved", dict[str, str], {}),
        )
    return answers_of(workspace) | {
        f"{workspace.name}: {what}": text
        for what, text in typed(state.draft, state.unsaved).items()
        if text and text != stored.get(what)
    }
