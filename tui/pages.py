"""Going from page to page. Each is imported when it is first opened."""

from contextlib import suppress

from ..core.base.sqlite_failures import Unwritable
from .canvas.page import CanvasPage
from .keymap import Commands
from .lazily import loaded
from .page import Page

commands = Commands("Pages", "page")


@commands.add("canvas_page", "1", "Go to the canvas")
async def canvas(page: Page) -> None:
    if not isinstance(page, CanvasPage):
        await page.workbench.open_latest()


@commands.add("atlas_page", "2", "Go to the Atlas: your coding agents' sessions")
async def atlas(page: Page) -> None:
    await _go(page, "atlas.page", "AtlasPage")


@commands.add("memory_page", "3", "Go to Memory: your profile, topics and dossiers")
async def memory(page: Page) -> None:
    await _go(page, "memory.page", "MemoryPage")


async def _go(page: Page, module: str, name: str) -> None:
    kind = getattr(await loaded(module), name)
    if not isinstance(page, kind):
        with suppress(Unwritable):  # it is saved once there is room
            await page.save(leaving=True)
        await page.workbench.show(kind())
