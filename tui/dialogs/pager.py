"""The pager shows a text to read, and can ask the user to agree to it."""

from collections.abc import Sequence

from textual.app import ComposeResult

from ..page import Page
from ..widgets.blocks import BLANK, Block, paragraph
from ..widgets.document import Document
from ..widgets.footer import Hints
from .dialog import Dialog, navigate


class Pager(Dialog[str]):
    """`offers` pairs keys with what they do. The result is the key that was pressed."""

    def __init__(
        self, title: str, blocks: Sequence[Block], offers: Hints | None = None, tall: bool = True
    ) -> None:
        super().__init__(title, tall)
        self.document = Document(blocks)
        self._offers = offers or []

    def compose(self) -> ComposeResult:
        yield self.document

    def on_mount(self) -> None:
        self.on_resize()

    def on_resize(self) -> None:
        if not self.has_class("tall"):
            self.document.styles.height = self.document.height_at(*self.room())

    def hints(self) -> Hints:
        width, height = self.room()
        hints = [each for each in self._offers if each[1]]
        if self.has_class("tall") or self.document.height_at(width, height + 1) > height:
            hints += [("j/k", "scroll"), ("g/G", "ends")]
        return hints

    async def press(self, key: str) -> bool:
        if key in dict(self._offers):
            self.finish(key)
        elif key == "q":
            self.finish(None)
        else:
            navigate(self.document, "pagedown" if key == "space" else key)
        return True


async def confirmed(page: Page, title: str, *texts: str, deed: str, key: str = "y") -> bool:
    """Show the paragraphs, and return whether the user pressed `key` to agree to `deed`."""
    blocks = [block for text in texts for block in (BLANK, paragraph((text, page.palette.text)))]
    return bool(await page.ask(Pager(title, blocks[1:], [(key, deed)], tall=False)))
