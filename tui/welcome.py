"""The welcome page comes first, and offers the ways to begin."""

import asyncio

from textual.app import ComposeResult
from textual.widget import Widget

from ..core.models.catalogue import installed_agents
from .keys.keymap import Commands
from .page import Page
from .widgets.blocks import BLANK, paragraph
from .widgets.document import Document
from .widgets.lines import LineView
from .widgets.rows import Row, RowList

commands = Commands("First start", "welcome")

_WAYS = {
    "example": ("Try the example", "a minute's tour; needs no model"),
    "new_canvas": ("Start a new canvas", ""),
    "import": ("Import", "ThoughtDAG, ChatGPT or Claude.ai files"),
    "atlas_page": ("Browse your agents", "Claude Code, Codex, Pi and others"),
    "connect": ("Connect a model", "local, hosted or built in"),
    "restore": ("Restore a backup", "canvases, memory and settings"),
}


class WelcomePage(Page):
    def __init__(self) -> None:
        super().__init__()
        self._banner = Document()
        self.ways: RowList[str] = RowList()
        self.ways.styles.height = len(_WAYS)

    def compose(self) -> ComposeResult:
        yield Widget(self._banner, self.ways, id="stage")
        yield self.footer

    async def on_mount(self) -> None:
        await self.sync()

    @property
    def view(self) -> LineView:
        return self.ways

    def scopes(self) -> list[str]:
        return ["welcome", "page", "anywhere"]

    async def sync(self) -> None:
        palette = self.palette
        lit, dim, text, muted = palette.accent, palette.dim, palette.text, palette.muted
        self._banner.show(
            [
                paragraph(("●    ", lit), ("ThoughtDAG", palette.heading), (" for the terminal", text)),
                paragraph(("├─", lit), ("╮", dim)),
                paragraph(("│ ", lit), ("○  ", dim), ("A conversation is a graph,", muted)),
                paragraph(("● ", lit), ("┊  ", dim), ("and the wires are the context:", muted)),
                paragraph(("├", lit), ("╳╯  ", dim), ("what is wired into a node", muted)),
                paragraph(("◉    ", lit), ("is exactly what the model receives.", muted)),
                BLANK,
                BLANK,
                paragraph(("Nothing leaves this machine until you ask a model.", dim)),
            ]
        )
        model = self.workbench.services.connections.default
        ways = dict(_WAYS)
        if model:
            ways["connect"] = "Switch models", f"now {model.label}"
        elif agents := await asyncio.to_thread(installed_agents):
            ways["connect"] = "Connect a model", f"your {agents[0].title}, or any other"
        self.ways.show(
            [Row([(f"{name:22}", text), (about, dim)], id) for id, (name, about) in ways.items()],
            self.ways.index,
        )

    def on_row_list_clicked(self) -> None:
        if not self.dialog:
            self.workbench.perform(self.workbench.keymap["choose"])


@commands.add("choose", "enter", "Take this way in", "choose")
async def choose(page: WelcomePage) -> None:
    if id := page.ways.value:
        await page.workbench.keymap[id].run(page)
