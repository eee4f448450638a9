"""These commands move, list the keys, connect a model, change the theme or the page, and quit.

Every page has them.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest

from ...core.base.sqlite_failures import Unwritable
from ...themes.palette import load_palette, theme_files
from ..canvas.page import CanvasPage
from ..dialogs.pager import Pager
from ..dialogs.picker import Picker
from ..flows.connect import connect as connect_model
from ..keys.keymap import Command, Commands, shown
from ..page import Page
from ..widgets.blocks import BLANK, Block, paragraph, ruled
from ..widgets.cells import Piece
from ..widgets.rows import Row

moving = Commands("Move", "page")
commands = Commands("Workspace", "page")

_TYPING = {
    "send": "send",
    "new_line": "start a new line",
    "mention": "wire in files",
    "run_command": "run a command",
    "earlier_question": "an earlier question",
    "thread_up": "scroll the thread",
    "code_from_composer": "copy, save or apply code",
    "preview_draft": "the exact request",
    "tools": "let the model use tools",
    "fan_out": "ask several at once",
    "leave_composer": "go to the graph",
}
_MOVING = {
    "ask": "ask from here, or branch",
    "next_branch": "the next branch",
    "select": "select, to merge",
    "regenerate": "answer again",
    "archive": "archive: send it no more",
    "mark": "mark, or rule out",
    "context": "what is sent, priced",
    "condense": "condense",
    "review": "have a critic review it",
    "undo": "undo",
    "new_canvas": "a new canvas",
    "quit": "quit",
}
LEGEND = (
    ("● ○", "a turn that is sent; one that is not"),
    ("■ □", "a note, a file or a link, likewise"),
    ("≡", "a distill node: it stands for a run of turns, in a condensed tree"),
    ("×", "archived: it sends nothing, but its wires still lead through it"),
    ("│ ╎ ┊╳", "a path; a quote or full reference; a wire that is off"),
    ("◆ ⊘ ↱ ? ✗", "a decision; ruled out; a pivot; open; wrong"),
    ("┊ ✓ ⊘", "on the map: a folded stretch of turns; a commit; a call that you rejected"),
    ("Δ2 ≈", "two files that tool calls changed; an agent's own account, which nothing has checked"),
    ("◈ ↳ ∅", "in the Atlas: mirrored on a canvas; a sub-thread; its log is gone"),
    ("p.3 +1■", "the page that it came from; a turn with one attachment"),
    ("↻ ¶ v2/3", "stale; has highlights; which version is in use"),
)


@moving.add("down", "j down", "Move down")
async def down(page: Page) -> None:
    page.view.move(1)


@moving.add("up", "k up", "Move up")
async def up(page: Page) -> None:
    page.view.move(-1)


@moving.add("page_down", "ctrl+d pagedown", "Move half a page down")
async def page_down(page: Page) -> None:
    page.view.page(1)


@moving.add("page_up", "ctrl+u pageup", "Move half a page up")
async def page_up(page: Page) -> None:
    page.view.page(-1)


@moving.add("top", "g home", "Go to the start")
async def top(page: Page) -> None:
    page.view.jump(to_end=False)


@moving.add("bottom", "G end", "Go to the end")
async def bottom(page: Page) -> None:
    page.view.jump(to_end=True)


def _keys(command: Command) -> str:
    return " ".join(map(shown, command.keys))


def _typing(page: Page) -> bool:
    """In the composer the help's key is only text, so the footer offers the palette in its place."""
    return "composer" in page.scopes()


@commands.add("palette", "ctrl+p", "Open the command palette", "more", _typing, "anywhere")
async def palette(page: Page) -> None:
    colours = page.palette
    keymap = page.workbench.keymap
    # These keep the order of the help, which starts with what is most used.
    offered = {
        each.title: each for each in keymap.commands if each.scope in page.scopes() and each.id != "palette"
    }
    rows = [
        Row([(command.title, colours.text)], command, [(_keys(command), colours.accent)], words=command.id)
        for command in offered.values()
    ]
    if command := await page.ask(Picker("Commands", rows)):
        await command.run(page)


def _daily_keys(page: Page) -> list[Block]:
    colours, keymap = page.palette, page.workbench.keymap

    def cell(id: str, text: str) -> list[Piece]:
        keys = shown(keymap[id].keys[0]) if id and keymap[id].keys else ""
        return [(f"{keys:>7}  ", colours.accent), (f"{text:28}", colours.text)]

    titles = ruled((f"{'Every day: in the composer':39}In the graph", colours.heading))
    pairs = zip_longest(_TYPING.items(), _MOVING.items(), fillvalue=("", ""))
    rows = [Block((*cell(*left), *cell(*right)), right=()) for left, right in pairs]
    rest = f"{page.key('palette')} finds any command by its name. Scroll down for every key."
    return [titles, *rows, BLANK, paragraph((rest, colours.dim)), *[BLANK] * 3]


@commands.add("help", "?", "List the keys", "keys")
async def list_keys(page: Page) -> None:
    colours = page.palette
    scopes = {*page.scopes(), *page.other_scopes}

    def entry(keys: str, text: str) -> Block:
        return Block(((text, colours.text),), margin=(f"{keys:>15}  ", colours.accent), hanging=True)

    groups: dict[str, list[Block]] = {moving.group: []}
    for command in page.workbench.keymap.commands:
        if command.scope in scopes and command.keys:
            where = (
                f" ({command.scope})"
                if command.scope
                in (
                    "graph",
                    "inspector",
                    "checklist",
                    "recall",
                    "runs",
                    "losses",
                    "material",
                    "text",
                    "stretch",
                )
                else ""
            )
            groups.setdefault(command.group, []).append(entry(_keys(command), command.title + where))
    groups["Symbols"] = [entry(*pair) for pair in LEGEND]
    blocks = _daily_keys(page) if isinstance(page, CanvasPage) else []
    blocks += [
        block
        for name, entries in groups.items()
        for block in (ruled((name, colours.heading)), *entries, BLANK)
    ]
    more = f"{page.key('palette')} has these and more. The [keys] table of config.toml rebinds any of them."
    await page.ask(Pager("Keys", [*blocks, paragraph((more, colours.dim))]))


@commands.add("connect", "M", "Connect a model, or switch to another")
async def connect(page: Page) -> None:
    await connect_model(page)


@commands.add("theme", "", "Choose a theme")
async def theme(page: Page) -> None:
    app = page.workbench
    names = list(await asyncio.to_thread(theme_files, app.paths))
    rows = [Row([(name, page.palette.text)], name) for name in names]
    here = names.index(app.palette.name) if app.palette.name in names else 0
    if name := await page.ask(Picker("Theme", rows, index=here)):
        app.use_palette(await asyncio.to_thread(load_palette, app.paths, name))
        await page.sync()
        await asyncio.to_thread(app.services.save_setting, "theme", name)
        page.say(f"The theme is now {name}.")


@commands.add("suspend", "ctrl+z", "Suspend, as any program in a shell")
async def suspend(page: Page) -> None:
    with suppress(Unwritable):  # the user may need the shell to free some space
        await page.save()
    page.workbench.action_suspend_process()


@commands.add("quit", "q", "Quit", "quit")
@commands.add("quit_anywhere", "ctrl+q", "Quit, even while typing or in a dialog", scope="anywhere")
async def leave(page: Page) -> None:
    app = page.workbench
    if app.busy:
        warning = paragraph(
            ("Work is still running. Quitting stops it, and keeps the answers so far.", page.palette.text)
        )
        if not await page.ask(Pager("Quit?", [warning], [("enter", "quit"), ("q", "")], tall=False)):
            return
    await app.leave()


pages = Commands("Pages", "page")


@pages.add("canvas_page", "1", "Go to the canvas")
async def canvas(page: Page) -> None:
    if not isinstance(page, CanvasPage):
        await page.workbench.open_latest()


@pages.add("atlas_page", "2", "Go to the Atlas: your coding agents' sessions")
async def atlas(page: Page) -> None:
    def imported() -> type[Page]:
        from ..atlas.page import AtlasPage

        return AtlasPage

    await _go(page, imported)


@pages.add("memory_page", "3", "Go to Memory: your profile, topics and dossiers")
async def memory(page: Page) -> None:
    def imported() -> type[Page]:
        from ..memory.page import MemoryPage

        return MemoryPage

    await _go(page, imported)


async def _go(page: Page, imported: Callable[[], type[Page]]) -> None:
    """A screen is imported in a thread when it is first opened, so that this one goes on drawing."""
    kind = await asyncio.to_thread(imported)
    if not isinstance(page, kind):
        with suppress(Unwritable):  # it is saved once there is room
            await page.save(leaving=True)
        await page.workbench.show(kind())
