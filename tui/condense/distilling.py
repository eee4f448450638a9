"""Choosing who distils, and running that behind the page."""

from collections.abc import Sequence

from ...core.base.errors import Problem
from ...core.base.sqlite_failures import Damaged, Unwritable
from ...core.base.text import count
from ...core.condense.distiller import Distiller, Stopped, price
from ...core.condense.runs import Run
from ...core.models.endpoint import Model
from ..canvas.state import CanvasState
from ..connect import connect
from ..dialogs.picker import Menu
from ..page import Page
from ..usage import within_budget
from ..widgets.rows import Row
from .page import CondensePage
from .texts import unsaved_name


async def choose_distiller(
    page: Page, state: CanvasState, runs: Sequence[Run], title: str
) -> Distiller | None:
    """With a model, priced first, or by rule."""

    connections, palette = page.workbench.connections, page.palette
    model = connections.resolve() if connections.configured else None
    rows: list[Row[Model | str]] = [
        Row(
            [("Extract the telling sentences, by rule", palette.text)],
            "extract",
            [("no model", palette.dim)],
            "e",
        )
    ]
    tokens = state.gauge.price(price(runs))
    if model:
        cost = [(f"sends ≈{tokens:,} tokens", palette.warning)]
        rows.insert(0, Row([(f"Ask {model.name.rpartition('/')[2]}", palette.text)], model, cost, "m"))
    else:
        rows.append(Row([("Connect a model…", palette.text)], "connect", key="M"))
    chosen = await page.ask(Menu(title, rows))
    if chosen == "connect":
        return await choose_distiller(page, state, runs, title) if await connect(page) else None
    if chosen is None or (chosen is model and not await within_budget(page, tokens, model, len(runs))):
        return None
    return Distiller(state.workspace, connections, chosen if isinstance(chosen, Model) else None)


def hold(state: CanvasState, name: str, text: str) -> None:
    """A text that was paid for and could not be stored joins the unsaved edits, which are never lost."""
    if text.strip():
        state.unsaved[name] = "\n\n".join(filter(None, (state.unsaved.get(name), text)))


def start(page: CondensePage, distiller: Distiller, runs: Sequence[Run], note: str = "") -> None:

    app, state, review = page.workbench, page.state, page.review

    async def work() -> None:
        with state.jobs.counted():
            try:
                await distiller.work_through(review, runs, note, lambda run: app.spawn(app.page.sync()))
            except Problem as problem:
                if isinstance(problem, Unwritable | Damaged):
                    hold(state, unsaved_name(runs[distiller.finished]), distiller.text)
                kept = f"{problem} {distiller.finished} of {len(runs)} are done, and the canvas is unchanged."
                app.page.say(kept, "warning" if isinstance(problem, Stopped) else "error")
            else:
                if not isinstance(app.page, CondensePage):
                    app.page.say(
                        f"{count(len(runs), 'distillate')} ready. {app.keymap.key('condense')} reviews."
                    )
            finally:
                state.jobs.distiller = None
                await app.page.sync()

    state.jobs.distiller, distiller.queue = distiller, runs
    app.spawn(work())
