"""This opens the turn of a session or a hit on a canvas, from any page."""

import asyncio

from ...core.base.errors import Problem
from ...core.history.hits import Hit
from ...core.memory.refs import TurnRef
from ...core.store.records import CanvasEntry
from ...services import history
from ..dialogs.pager import Pager, confirmed
from ..page import Page
from ..widgets.blocks import markdown
from .waits import Tick, stoppable, waited_for


async def open_hit(page: Page, hit: Hit) -> None:
    if hit.kind == "memory":  # a memory file has no turn to go on from
        await page.ask(Pager(hit.title, markdown(hit.material)))
    else:
        await open_turn(page, hit.runner, hit.session, hit.turn)


async def hit_of(page: Page, ref: TurnRef) -> Hit:
    if not (hit := await asyncio.to_thread(history.turn_at, page.services, ref)):
        raise Problem("That turn is no longer in the index: it was forgotten, excluded or deleted.")
    return hit


async def open_ref(page: Page, ref: TurnRef) -> None:
    await open_hit(page, await hit_of(page, ref))


async def open_turn(
    page: Page,
    runner: str,
    id: str,
    turn: int | None = None,
    *,
    into: CanvasEntry | None = None,
    again: bool = False,
) -> None:
    """Open a session's mirror at `turn`, or else at the turn that the agent would go on from."""
    app = page.workbench

    def work(tick: Tick) -> tuple[CanvasEntry, str] | str:
        """Open the session, or return as text a consequence that the user has to approve first."""
        from ...importers.agents.mirrors import Remirror
        from ...services.mirrors import open_session

        session = history.session(page.services, f"{runner}:{id}")
        try:
            return open_session(page.services, session, turn, into, again, tick)
        except Remirror as consequence:
            return str(consequence)

    outcome = await waited_for(page, "Reading the session", stoppable(work))
    if isinstance(outcome, str):
        if await confirmed(page, "Mirror it again?", outcome, deed="mirror again"):
            await open_turn(page, runner, id, turn, into=into, again=True)
    elif outcome:
        entry, node = outcome
        await app.open(entry, node or None)
        if turn is not None and not node:
            app.page.say(
                f"Turn {turn} was deleted from this mirror. To have it back, "
                f"press {page.key('mirror_again')} on it in the Atlas.",
                "warning",
            )
