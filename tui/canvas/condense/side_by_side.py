"""This dialog shows one question's answers from the original and from the condensed copy, side by side."""

from rich.style import Style
from textual.app import ComposeResult
from textual.widget import Widget

from ....core.condense.twins import Comparison, Side
from ....core.graph.compare import diff_text
from ...dialogs.dialog import Dialog, navigate
from ...widgets.blocks import BLANK, Block, flowing, paragraph, plain, ruled
from ...widgets.document import Document
from ...widgets.footer import Hints


class SideBySide(Dialog[str]):
    """Its result is `archive` if the user chooses to archive the original."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__(comparison.original.draft.question, tall=True)
        self.ended = False
        self._comparison = comparison
        self._documents = {comparison.original: Document(), comparison.condensed: Document()}
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield Widget(*self._documents.values(), id="sides")

    def on_mount(self) -> None:
        self.show()
        self.set_interval(0.1, self.show)

    def hints(self) -> Hints:
        if not self.ended:
            return [("S", "stop"), ("j/k", "scroll")]
        if self._comparison.condensed.answered:
            return [("x", "archive the original"), ("j/k", "scroll")]
        return [("j/k", "scroll")]

    async def press(self, key: str) -> bool:
        if key == "x" and self.ended and self._comparison.condensed.answered:
            self.finish("archive")
        elif key == "S":
            self._comparison.stop()
        for document in self._documents.values():
            navigate(document, key)
        return True

    def end(self) -> None:
        self.ended = True
        if self.is_attached:
            self.show()

    def show(self) -> None:
        now = self.ended, [(len(side.text), side.outcome, side.generation) for side in self._documents]
        if now != self._shown:
            self._shown = now
            for side, document in self._documents.items():
                document.show(self._blocks(side), keep_place=True)

    def _blocks(self, side: Side) -> list[Block]:
        palette, original, condensed = (
            self.workbench.palette,
            self._comparison.original,
            self._comparison.condensed,
        )
        blocks = [
            ruled(
                (side.name, palette.heading),
                (f"sends ≈{side.tokens:,} tokens", palette.muted),
            ),
            BLANK,
        ]
        if original.answered and condensed.answered:
            own, colour = ("removed", palette.error) if side is original else ("added", palette.good)
            styles = {"same": palette.text, own: colour + Style(underline=True)}
            pieces = diff_text(original.text, condensed.text)
            blocks += flowing([(text, styles[verdict]) for verdict, text in pieces if verdict in styles])
            same = original.text == condensed.text
            blocks += [
                BLANK,
                paragraph(
                    (
                        "✓ The same, word for word." if same else "Underlined: only here.",
                        palette.good if same else palette.dim,
                    )
                ),
            ]
        elif side.text:
            blocks += plain(side.text, palette.text)
        if side.outcome and side.outcome.notice:
            blocks.append(paragraph((f"! {side.outcome.notice}", palette.warning)))
        elif not side.outcome:
            waiting = (
                "Not asked." if self.ended else "▌ answering" if side.generation else "▌ waiting its turn"
            )
            blocks.append(paragraph((waiting, palette.dim)))
        return blocks
