"""The changelogs, and undo."""

import asyncio
from collections.abc import Iterable

from ...core.base.errors import Problem
from ...core.memory.dossiers import review
from ...core.memory.profile import profile
from ..atlas.labels import moment
from ..dialogs.pager import Pager
from ..widgets.blocks import BLANK, Block, paragraph, ruled
from .page import MemoryPage


async def changelog(page: MemoryPage) -> None:
    paths, palette, blocks = page.workbench.paths, page.palette, list[Block]()

    def note(what: str, time: str, undone: bool, removed: Iterable[str], added: Iterable[str]) -> None:
        blocks.append(ruled((what + " (undone)" * undone, palette.heading), (moment(time), palette.muted)))
        for sign, texts, style in (("− ", removed, palette.error), ("+ ", added, palette.good)):
            shown = palette.dim if undone else style
            blocks.extend(Block(((text, shown),), margin=(sign, shown), hanging=True) for text in texts)
        blocks.append(BLANK)

    if project := page.project:
        for entry in await asyncio.to_thread(review.changelog, paths, project.topic):
            removed = [each.old.text for each in entry.applied if each.old]
            added = [each.new.text for each in entry.applied if each.new]
            note(entry.summary, entry.time, entry.undone, removed, added)
            refused = [each.text for each in entry.rejected if not entry.applied]
            blocks[-1:-1] = [paragraph((f"× {text}", palette.muted)) for text in refused]
    else:
        for each in await asyncio.to_thread(profile.changelog, paths):
            how = {"you": "by you", "import": "imported"}.get(each.by, "learned from a turn")
            note(f"{each.name.title()}, {how}", each.time, each.undone, each.removed, each.added)
    title = f"Changelog · {project.topic.name if project else 'You'}"
    await page.ask(Pager(title, blocks or [paragraph(("Nothing has changed yet.", palette.muted))]))


async def undo(page: MemoryPage) -> None:
    """What was done on this page; then the changelog of the document in view, which outlasts a restart."""
    paths, place, project = page.workbench.paths, page.place, page.project
    if place.steps:
        message, step = place.steps.pop()
        await asyncio.to_thread(step)
    elif project:
        message = (await asyncio.to_thread(review.undo, paths, project.topic)).summary
    elif place.spot.kind == "profile":
        message = (await asyncio.to_thread(profile.undo, paths)).message
    else:
        raise Problem("There is nothing to undo here.")
    await page.reload()
    page.say(f"Undid: {message}")
