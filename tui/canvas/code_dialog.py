"""This dialog shows an answer's code blocks one at a time, and a diff as what it would do to the files."""

import asyncio
import re
from collections.abc import Sequence
from typing import Literal

from rich.text import Text
from textual.app import ComposeResult

from ...core.base.errors import Problem
from ...core.base.text import excerpt, fenced
from ...core.graph.canvas import Canvas
from ...core.graph.model import Node
from ...core.text.code_blocks import CodeBlock
from ...services import code
from ...themes.palette import Palette
from ..dialogs.dialog import Dialog, navigate
from ..widgets.blocks import BLANK, Block, markdown, paragraph
from ..widgets.document import Document
from ..widgets.footer import Footer, Hints

Deed = Literal["copy", "save", "apply"]
_STEPS = {"left": -1, "right": 1, "h": -1, "l": 1}


class CodeDialog(Dialog[Deed]):
    def __init__(self, canvas: Canvas, node: Node, blocks: Sequence[CodeBlock], palette: Palette) -> None:
        super().__init__("", tall=True)
        self._canvas, self._node, self._blocks, self._palette = canvas, node, blocks, palette
        self.block = blocks[0]
        self.proposal: code.Proposal | None = None  # what applying the shown block would write
        self._document = Document()

    def compose(self) -> ComposeResult:
        yield self._document

    async def turn_to(self, number: int) -> None:
        block = self._blocks[number - 1]
        self.proposal, content = await asyncio.to_thread(self._content, block)
        self.block = block
        facts = [
            f"Block {number} of {len(self._blocks)}",
            excerpt(block.info, 30),
            excerpt(self._node.title, 30),
        ]
        self.border_title = Text(" · ".join(filter(None, facts)))
        self._document.show(content)
        if self.is_attached:
            self.screen.query_one(Footer).repaint()

    def _content(self, block: CodeBlock) -> tuple[code.Proposal | None, list[Block]]:
        palette = self._palette
        if not code.is_diff(block):
            return None, listing(block.text, re.split(r"[^\w+#-]", block.info)[0])
        try:
            proposal = code.propose(self._canvas, self._node, block)
        except Problem as problem:
            return None, [paragraph((str(problem), palette.error)), BLANK, *listing(block.text, "diff")]
        heading = f"This would change {proposal.names or 'nothing'} in {proposal.writing.root}."
        return proposal, [paragraph((heading, palette.muted)), BLANK, *listing(proposal.diff, "diff")]

    def hints(self) -> Hints:
        hints = [("a", "apply")] if self.proposal else []
        hints += [("y", "copy"), ("s", "save")]
        if len(self._blocks) > 1:
            hints.append((f"1-{min(9, len(self._blocks))} ←→", "block"))
        return [*hints, ("j/k", "scroll")]

    async def press(self, key: str) -> bool:
        if key == "y":
            self.finish("copy")
        elif key == "s":
            self.finish("save")
        elif key == "a" and self.proposal:
            self.finish("apply")
        elif key == "q":
            self.finish(None)
        elif key in _STEPS:
            await self.turn_to((self.block.number - 1 + _STEPS[key]) % len(self._blocks) + 1)
        elif key in [str(each.number) for each in self._blocks]:
            await self.turn_to(int(key))
        else:
            navigate(self._document, "pagedown" if key == "space" else key)
        return True


def listing(text: str, language: str) -> list[Block]:
    """Code is drawn as it is in an answer."""
    opening, _, rest = fenced(text.removesuffix("\n")).partition("\n")
    return markdown(f"{opening}{language}\n{rest}")
