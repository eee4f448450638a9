"""This asks for the test by which blame judges an answer, and shows the trials as they run."""

import asyncio
from functools import partial

from textual.app import ComposeResult

from ....core.base.errors import Problem
from ....core.base.text import one_line
from ....core.graph import edits
from ....core.repair.blame import CAVEAT, Blame, Finding, Judge, Pattern, Verdict
from ....services import repair
from ...dialogs.dialog import Dialog, navigate
from ...dialogs.picker import Menu
from ...dialogs.prompt import Prompt
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...widgets.blocks import BLANK, Block, paragraph, plain, ruled
from ...widgets.document import Document
from ...widgets.footer import Hints
from ...widgets.rows import Row
from ..page import CanvasPage
from .repairs import begin as begin_repair

_TESTS = {
    "bad": ("b", "A wrong answer matches a pattern…"),
    "good": ("g", "A right answer matches a pattern…"),
    "user": ("m", "I will judge each reply myself"),
}
_VERDICTS: dict[str, Verdict] = {"y": "good", "n": "bad", "u": "unclear"}
_GLYPHS = {"good": ("✓ passes", "good"), "bad": ("✗ fails", "error"), "unclear": ("? unclear", "warning")}


class Trials(Dialog[bool]):
    """Stepping out stops the trials. The result is True if the user goes on to repair."""

    def __init__(self, blame: Blame, judge: Judge | None, test: str) -> None:
        super().__init__(f"Blame {edits.quoted(blame.canvas.nodes[blame.target])}", tall=True)
        self.finding: Finding | None = None
        self._blame = blame
        blame.judge, blame.on_progress = judge or self._ask_the_user, self._show
        self._test, self._failure = test, ""
        self._awaited: tuple[str, asyncio.Future[Verdict]] | None = None
        self._document = Document()

    def compose(self) -> ComposeResult:
        yield self._document

    def on_mount(self) -> None:
        self._show()
        self.run_worker(self._run())

    async def _run(self) -> None:
        try:
            self.finding = await self._blame.run()
        except Problem as problem:
            self._failure = str(problem)
        self._show()

    async def _ask_the_user(self, reply: str) -> Verdict:
        self._awaited = reply, asyncio.get_running_loop().create_future()
        self._show()
        return await self._awaited[1]

    def hints(self) -> Hints:
        if self._awaited:
            return [("y", "right"), ("n", "the same error"), ("u", "wrong otherwise"), ("j/k", "scroll")]
        if self.finding and self._blame.culprits:
            return [("enter", "repair"), ("j/k", "scroll")]
        return [("j/k", "scroll")]

    async def press(self, key: str) -> bool:
        if self._awaited and key in _VERDICTS:
            self._awaited[1].set_result(_VERDICTS[key])
            self._awaited = None
        elif key == "enter" and self.finding and self._blame.culprits:
            self.finish(True)
        else:
            navigate(self._document, key)
        return True

    def _show(self) -> None:
        palette, blame = self.workbench.palette, self._blame
        blocks: list[Block] = [
            paragraph((self._test, palette.muted)),
            paragraph((CAVEAT, palette.dim)),
            BLANK,
        ]
        for number, attempt in enumerate(blame.attempts, 1):
            verdict, colour = _GLYPHS[attempt.verdict]
            pieces = (
                (f"{number:>2} {attempt.caption}  ", palette.text),
                (one_line(attempt.reply, 200), palette.dim),
            )
            blocks.append(Block(pieces, right=((verdict, getattr(palette, colour)),)))
        blocks.append(BLANK)
        if self._awaited:
            blocks += [ruled(("Is this answer right?", palette.heading))]
            blocks += plain(self._awaited[0], palette.text, ("│ ", palette.accent))
        elif self.finding:
            blocks.append(paragraph((blame.conclusion(self.finding), palette.strong)))
        elif self._failure:
            blocks.append(paragraph((f"✗ {self._failure}", palette.error)))
        else:
            blocks.append(
                paragraph((f"▌ call {len(blame.attempts) + 1} of at most {blame.cap}", palette.accent))
            )
        self._document.show(blocks, follow=True)
        self.workbench.page.footer.repaint()


async def begin(page: CanvasPage) -> None:
    app, state = page.workbench, page.state
    node = state.node
    edits.askable(state.canvas, node.id)
    if not await ensure_model(page, node):
        return
    blame = await asyncio.to_thread(repair.blame, app.services, state.workspace, node.id)
    rows = [Row([(text, page.palette.text)], test, key=key) for test, (key, text) in _TESTS.items()]
    about = f"{blame.plan.summary} The canvas is not changed."
    if (test := await page.ask(Menu("How can a reply be told right from wrong?", rows, about))) is None:
        return
    judge, described = None, "You judge each reply."
    if test != "user":
        as_test = partial(Pattern, should_match=test == "good")
        hint = "A regular expression, such as 131 or (?i)sydney. Enter starts."
        if not (typed := await page.ask(Prompt(_TESTS[test][1].rstrip("…"), about=hint, check=as_test))):
            return
        judge = as_test(typed)
        described = f"A {'right' if test == 'good' else 'wrong'} answer matches: {one_line(typed, 200)}"
    if not await approved(page, blame):
        return
    if not await page.ask(Trials(blame, judge, described)):
        return
    if recalled := {each.id: False for each in blame.culprits if each.recalled}:
        await page.commit(partial(edits.choose_recalled, id=node.id, send=recalled))
    if ids := [each.id for each in blame.culprits if not each.recalled]:
        await page.sync(ids[0])
        await begin_repair(page, ids[0], node.id, ids[1:])
