"""This lets the user join two projects, part a folder from its project, or take either back."""

import asyncio
from collections.abc import Callable
from functools import partial

from ...core.history.sessions import SessionEntry
from ...services import history
from ..dialogs.picker import Picker
from ..widgets.cells import from_home
from ..widgets.rows import Row
from .listing import ALL
from .page import AtlasPage


async def join_or_part(page: AtlasPage, session: SessionEntry) -> None:
    services, palette = page.services, page.palette
    links, parted = await asyncio.to_thread(lambda: (history.links(services), history.parted(services)))
    choices: dict[str, Callable[[], None]] = {}
    if session.cwd in parted:
        choices[f"Give {from_home(session.cwd)} back to its project"] = partial(
            history.unlink, services, session.cwd
        )
    elif session.cwd != session.project:
        choices[f"Part {from_home(session.cwd)} from it"] = partial(history.part, services, session.cwd)
    for old, new in links:
        if new == session.project:
            choices[f"Undo the joining of {from_home(old)}"] = partial(history.unlink, services, old)
    for other in page.listed:
        if other.folder not in (ALL, "", session.project):
            choices[f"Join it to {from_home(other.folder)}"] = partial(
                history.link, services, session.project, other.folder
            )
    rows = [Row([(text, palette.text)], text) for text in choices]
    about = "Recall, briefs and agents see all the sessions of one project, and none of another's."
    if chosen := await page.ask(Picker(f"The project {from_home(session.project)}", rows, about)):
        await asyncio.to_thread(choices[chosen])
        await page.reload()
        page.say(f"Done. {page.key('regroup')} can take it back.")
