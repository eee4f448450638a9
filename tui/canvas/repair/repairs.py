"""This lets the user choose a repair, runs it, and asks the question again to compare the answers."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ....core.answers.generation import Outcome
from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.graph import edits
from ....core.graph.canvas import Canvas
from ....core.repair.damage import Damage, assess, last_turns
from ....core.repair.echoes import Progress
from ....core.repair.recipes import Action, Mode, Recipe, can_recompute, recipe_for, unfinished
from ....services import repair as use_cases
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...flows.waits import Tick, stoppable, waited_for
from ...widgets.cells import Pieces, difference, short
from ...widgets.rows import Row
from ..answers import start_job, start_replay
from ..commands.versions import regeneration
from ..labels import label
from ..page import CanvasPage
from ..receipt_text import diff_blocks

_T = TypeVar("_T")
_Stage = Callable[[str], Progress]  # given what the work is about to do

_MODES: dict[Mode, tuple[str, str]] = {
    "source": ("s", "Prune it alone"),
    "subgraph": ("p", "Prune it and all that rests on it"),
    "recompute": ("r", "Prune it and ask those again"),
    "smallest": ("t", "Choose turn by turn…"),
}
_NEXT: dict[Action, Action] = {"keep": "drop", "drop": "recompute", "recompute": "keep"}


class _Offer(NamedTuple):
    damage: Damage
    recipes: dict[Mode, Recipe]
    rows: list[Row[Mode | tuple[str]]]
    first: int  # the row of the first repair that leaves no echo


async def _worked_out(page: CanvasPage, work: Callable[[_Stage], _T]) -> _T | None:
    """Wait for work under one dialog, which counts the turns of each stage. Stepping out ends the work."""
    shown: Pieces = ()

    def run(tick: Tick) -> _T:
        def report(doing: str, done: int, total: int) -> None:
            nonlocal shown
            tick()
            shown = [(f"{doing}: {done + 1:,} of {total:,}", page.palette.muted)]

        return work(lambda doing: partial(report, doing))

    return await waited_for(page, "Preparing the repair", stoppable(run), lambda: shown)


async def begin(page: CanvasPage, bad: str, target: str = "", suspects: Sequence[str] = ()) -> None:
    """Offer the repairs. `suspects` are known to carry the error, whether or not they echo a value."""
    state = page.state
    if state.replaying:
        raise Problem(f"Turns are being asked again. Wait for that, or stop it with {page.key('stop')}.")
    if await _resumed(page):
        return
    canvas = state.canvas

    def survey(stage: _Stage) -> _Offer | list[str]:
        """Returns the turns that the repair could be for, if the user has to choose one first."""
        ends = [target] if target else last_turns(canvas, bad)
        return ends if ends[1:] else offer(ends[0] if ends else "", stage)

    def offer(chosen: str, stage: _Stage) -> _Offer:
        return _offer(page, canvas, assess(canvas, bad, chosen, stage("Looking for echoes")), suspects, stage)

    found = await _worked_out(page, survey)
    if isinstance(found, list):
        rows = [Row(label(canvas.nodes[id], page.palette), id) for id in reversed(found)]
        rows.append(Row([("  All that follows", page.palette.text)], ""))
        if (chosen := await page.ask(Menu[str]("Which question should come out right?", rows))) is None:
            return
        found = await _worked_out(page, partial(offer, chosen))
    if found and (recipe := await _choose(page, canvas, found)):
        await _run(page, recipe, recipe.warning(found.damage))


async def _resumed(page: CanvasPage) -> bool:
    state = page.state
    if (recipe := await asyncio.to_thread(unfinished, state.workspace)) is None:
        return False
    if (price := await _worked_out(page, partial(_price, page, recipe, pruning=False))) is None:
        return True
    rows = [
        Row([("Carry on with it", page.palette.text)], "resume", price, "c"),
        Row([("Start another", page.palette.text)], "new", key="n"),
    ]
    chosen = await page.ask(
        Menu(f"The repair after {edits.quoted(state.canvas.node(recipe.bad))} is unfinished", rows)
    )
    if chosen == "resume":
        await _run(page, recipe, "")
    return chosen != "new"


def _price(page: CanvasPage, recipe: Recipe, stage: _Stage, pruning: bool = True) -> Pieces:
    palette, canvas, price = page.palette, page.state.canvas, page.state.gauge.price
    plan = use_cases.repair(page.services, page.state.workspace, recipe, stage("Pricing")).plan
    calls = f"{count(plan.calls, 'call')} ≈{short(plan.tokens)}" if plan.calls else "no call"
    pruned = (
        [
            (f"  prunes {len(recipe.dropped)} · ", palette.muted),
            *difference(-price(recipe.saving(canvas)), palette),
        ]
        if pruning
        else []
    )
    return [(calls, palette.warning if plan.calls else palette.dim), *pruned]


def _offer(
    page: CanvasPage, canvas: Canvas, damage: Damage, suspects: Sequence[str], stage: _Stage
) -> _Offer:
    palette = page.palette
    recipes = {
        mode: recipe_for(canvas, damage, mode) for mode in (_MODES if damage.followers else list(_MODES)[:1])
    }
    if smallest := recipes.get("smallest"):
        smallest.actions |= {id: "drop" for id in suspects if smallest.actions.get(id) == "keep"}
    rows: list[Row[Mode | tuple[str]]] = []
    for mode, recipe in recipes.items():
        rows.append(
            Row([(_MODES[mode][1], palette.text)], mode, _price(page, recipe, stage), _MODES[mode][0])
        )
        rows += [Row([(f"   ! {warning}", palette.warning)])] if (warning := recipe.warning(damage)) else []
    rows += [Row([]), Row([("What rests on it", palette.heading)])] if damage.followers else []
    rows += [
        Row(label(canvas.nodes[id], palette), (id,), [(str(damage.echoes.get(id, "")), palette.warning)])
        for id in damage.followers
    ]
    sentences = use_cases.tainted_sentences(page.services, page.state.workspace, damage)
    rows += (
        [Row([("In dossiers, held back once their turn is pruned", palette.heading)])] if sentences else []
    )
    rows += [Row([(f"   {topic}: {text}", palette.muted)]) for topic, text in sentences]
    safe = [mode for mode, recipe in recipes.items() if not recipe.warning(damage)]
    first = next((index for index, row in enumerate(rows) if row.value in safe), 0)
    return _Offer(damage, recipes, rows, first)


async def _choose(page: CanvasPage, canvas: Canvas, offer: _Offer) -> Recipe | None:
    damage = offer.damage
    about = (
        f"It brings in {', '.join(damage.values[:10])}."
        if damage.values
        else "It holds no exact value to follow."
    )
    about += f" The repair is for {edits.quoted(canvas.nodes[damage.target])}" if damage.target else ""
    chosen = await page.ask(
        Menu(f"{edits.quoted(canvas.nodes[damage.bad])} is wrong", offer.rows, about, offer.first)
    )
    if isinstance(chosen, tuple):
        await page.sync(chosen[0])
        return None
    if chosen == "smallest":
        return await _turn_by_turn(page, damage, offer.recipes[chosen])
    return offer.recipes[chosen] if chosen else None


async def _turn_by_turn(page: CanvasPage, damage: Damage, recipe: Recipe) -> Recipe | None:
    palette, nodes, place = page.palette, page.state.canvas.nodes, 0
    styles = {"keep": palette.dim, "drop": palette.error, "recompute": palette.accent}
    while True:
        if (price := await _worked_out(page, partial(_price, page, recipe))) is None:
            return None
        rows = [Row([("Repair", palette.strong)], "", price, "y")]
        rows += [
            Row(
                [(f"{action:10}", styles[action]), *label(nodes[id], palette)],
                id,
                [(str(damage.echoes.get(id, "")), palette.warning)],
            )
            for id, action in recipe.actions.items()
        ]
        menu = Menu("The smallest repair", rows, recipe.warning(damage) or "No echo would be left.", place)
        menu.space = "keep, drop or recompute"
        if not (id := await page.ask(menu)):
            return None if id is None else recipe
        action, place = _NEXT[recipe.actions[id]], menu.list.index
        recipe.actions[id] = (
            _NEXT[action] if action == "recompute" and not can_recompute(nodes[id]) else action
        )


async def _run(page: CanvasPage, recipe: Recipe, warning: str) -> None:
    state = page.state
    repair = await _worked_out(
        page, lambda stage: use_cases.repair(page.services, state.workspace, recipe, stage("Pricing"))
    )
    if repair is None:
        return
    if repair.plan.calls and not (await ensure_model(page) and await approved(page, repair)):
        return
    state.repaired = bool(recipe.target)
    again = f" {page.key('ask_again')} asks again and compares." if state.repaired else ""
    done = f"Repaired.{again} {page.key('undo')} undoes it. {warning.replace('would ', '')}".strip()
    await page.sync(recipe.target)
    start_replay(page, repair, (done, "warning" if warning else "good"), "repair")


async def ask_and_compare(page: CanvasPage) -> None:
    state = page.state
    node = edits.askable(state.canvas, state.node.id)
    if not (job := await regeneration(page, node)):
        return
    state.repaired = False
    answered: asyncio.Future[asyncio.Task[Outcome]] = asyncio.get_running_loop().create_future()

    async def ended(task: asyncio.Task[Outcome]) -> None:
        answered.set_result(task)

    async def result() -> Outcome:
        return (await asyncio.shield(answered)).result()

    start_job(page, job, ended)
    if (outcome := await waited_for(page, f"Asking {edits.quoted(node)} again", result())) is None:
        job.stop()
        await answered
    await page.sync()
    if outcome and not outcome.answered:
        raise Problem(outcome.notice)
    if outcome and node.answer and (after := state.canvas.node(node.id)).active:
        blocks = await asyncio.to_thread(
            diff_blocks, state.canvas, after, node.active, after.active, page.palette
        )
        await page.ask(Pager("Before and after", blocks))
