"""These flows start a reviewer, pause it and bring its criticism into the thread."""

import asyncio
from functools import partial

from ...core.answers.roles import Role, library
from ...core.base.errors import Problem
from ...core.base.text import count, one_line
from ...core.graph import edits, reviewers
from ...core.graph.model import Reviewer
from ...core.materials.drafts import Draft
from ...services import reviews
from ..dialogs.pager import Pager
from ..dialogs.picker import Menu
from ..flows.approval import approved
from ..flows.connect import ensure_model
from ..widgets.cells import Pieces, short
from ..widgets.footer import Hints
from ..widgets.rows import Row
from .answers import start
from .commands.questions import compose
from .labels import gist
from .page import CanvasPage
from .receipt_text import request_blocks, request_size


class Critics(Menu[Role | str]):
    """Its result is a role, or the id of a reviewer that is there already. `key` says what to do with it."""

    key = "enter"

    def hints(self) -> Hints:
        if self._rows and isinstance(self._rows[self.list.index].value, str):
            return [("enter", "bring it in"), ("j/k", "move")]
        return [("enter", "review once"), ("f", "and follow"), ("p", "preview"), ("j/k", "move")]

    async def press(self, key: str) -> bool:
        if key in ("f", "p") and isinstance(self.list.value, Role):
            self.key = key
            self.choose()
        else:
            await super().press(key)
            self.workbench.footer.repaint()
        return True


async def choose(page: CanvasPage) -> None:
    state, palette = page.state, page.palette
    canvas, node = state.canvas, state.node
    await asyncio.to_thread(reviews.addition(node.id, Role("", ""), Reviewer()), canvas)  # It may refuse.
    if not await ensure_model(page):
        return

    def price(role: Role) -> Pieces:
        request = reviews.request_of(canvas, reviews.addition(node.id, role, Reviewer()))
        return [(f"≈{short(state.gauge.price(request.tokens))}", palette.muted)]

    walked = (await asyncio.to_thread(state.request)).reach.walked
    rows: list[Row[Role | str]] = [
        Row(
            [(f"Bring in {reviewers.name_of(each)}  ", palette.reference), (gist(each.version), palette.dim)],
            each.id,
        )
        for each in reviewers.watching(canvas, walked)
        if each.answer
    ]
    for role in (await asyncio.to_thread(library, page.services.paths)).values():
        left = [(f"{role.name:14} ", palette.text), (one_line(role.prompt, 200), palette.dim)]
        rows.append(Row(left, role, partial(price, role)))
    about = (
        "A critic reads the branch, which is not sent what it writes. One that follows is sent the branch "
        f"again after each later answer, for {count(Reviewer().limit, 'round')}."
    )
    menu = Critics(f"Review the branch up to {edits.quoted(node)}", rows, about, slow=True)
    if (chosen := await page.ask(menu)) is None:
        return
    if isinstance(chosen, str):
        await bring_in(page, chosen)
        return
    key: str | None = menu.key
    if key == "p":
        request = await asyncio.to_thread(
            reviews.request_of, canvas, reviews.addition(node.id, chosen, Reviewer())
        )
        blocks = await asyncio.to_thread(request_blocks, request, state.gauge, palette)
        title = f"This sends {request_size(request, state.gauge)}"
        key = await page.ask(Pager(title, blocks, [("enter", "review once"), ("f", "and follow")]))
    if key:
        edit = reviews.addition(node.id, chosen, Reviewer(follows=key == "f"))
        job = await asyncio.to_thread(reviews.review, page.services, state.workspace, edit, canvas)
        if await approved(page, job):
            await start(page, job)


async def bring_in(page: CanvasPage, id: str) -> None:
    saved = await page.commit(partial(reviewers.bring_in, id=id), follow=True)
    await compose(page, Draft("", (saved.subject,)))


async def switch(page: CanvasPage) -> None:
    """Pausing covers the whole canvas, so that one key always ends the spending."""
    state, canvas = page.state, page.state.canvas
    if active := reviewers.following(canvas):
        await page.commit(partial(reviewers.pause, ids=active))
        state.unreviewed.clear()
        for id in state.jobs.generations.keys() & active:
            state.jobs.generations[id].stop()
        page.say(f"Paused {count(len(active), 'reviewer')}. The same key resumes.")
        return
    walked = (await asyncio.to_thread(state.preview)).reach.walked
    ids = [each.id for each in reviewers.watching(canvas, walked) if each.reviewer and each.reviewer.paused]
    if state.cursor and state.node.reviewer:
        ids = [state.cursor]
    if not ids:
        raise Problem(f"No reviewer of this branch is paused. {page.key('review')} starts one.")
    await page.commit(partial(reviewers.resume, ids=ids))
    page.say(f"From the next answer on, each is read by {count(len(ids), 'reviewer')}.")
