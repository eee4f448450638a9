"""This lets the user choose a repair, runs it, and asks the question again to compare the answers."""

import asyncio
from collections.abc import Sequence

from ....core.answers.generation import Outcome
from ....core.base.errors import Problem
from ....core.base.text import count
from ....core.graph import edits
from ....core.repair.damage import Damage, assess
from ....core.repair.recipes import Action, Mode, Recipe, can_recompute, recipe_for, unfinished
from ....services import repair as use_cases
from ...dialogs.pager import Pager
from ...dialogs.picker import Menu
from ...flows.approval import approved
from ...flows.connect import ensure_model
from ...flows.waits import waited_for
from ...widgets.cells import Pieces, difference, short
from ...widgets.rows import Row
from ..answers import start_job, start_replay
from ..commands.versions import regeneration
from ..labels import label
from ..page import CanvasPage
from ..receipt_text import diff_blocks

_MODES: dict[Mode, tuple[str, str]] = {
    "source": ("s", "Prune it alone"),
    "subgraph": ("p", "Prune it and all that rests on it"),
    "recompute": ("r", "Prune it and ask those again"),
    "smallest": ("t", "Choose turn by turn…"),
}
_NEXT: dict[Action, Action] = {"keep": "drop", "drop": "recompute", "recompute": "keep"}


async def begin(page: CanvasPage, bad: str, target: str = "", suspects: Sequence[str] = ()) -> None:
    """Offer the repairs. `suspects` are known to carry the error, whether or not they echo a value."""
    state = page.state
    if state.replaying:
        raise Problem(f"Turns are being asked again. Wait for that, or stop it with {page.key('stop')}.")
    if await _resumed(page):
        return
    canvas = state.canvas
    damage = await waited_for(page, "Looking for echoes", asyncio.to_thread(assess, canvas, bad, target))
    if damage and not target and damage.leaves:
        rows = [Row(label(canvas.nodes[id], page.palette), id) for id in reversed(damage.leaves)]
        rows.append(Row([("  All that follows", page.palette.text)], ""))
        chosen: str | None = damage.leaves[0]
        if damage.leaves[1:]:
            chosen = await page.ask(Menu[str]("Which question should come out right?", rows))
        if chosen is None:
            return
        damage = await asyncio.to_thread(assess, canvas, bad, chosen)
    if damage and (recipe := await _choose(page, damage, suspects)):
        await _run(page, recipe, recipe.warning(damage))


async def _resumed(page: CanvasPage) -> bool:
    state = page.state
    if (recipe := await asyncio.to_thread(unfinished, state.workspace)) is None:
        return False
    rows = [
        Row([("Carry on with it", page.palette.text)], "resume", _price(page, recipe, pruning=False), "c"),
        Row([("Start another", page.palette.text)], "new", key="n"),
    ]
    chosen = await page.ask(
        Menu(f"The repair after {edits.quoted(state.canvas.node(recipe.bad))} is unfinished", rows)
    )
    if chosen == "resume":
        await _run(page, recipe, "")
    return chosen != "new"


def _price(page: CanvasPage, recipe: Recipe, pruning: bool = True) -> Pieces:
    palette, canvas, price = page.palette, page.state.canvas, page.state.gauge.price
    plan = use_cases.repair(page.services, page.state.workspace, recipe).plan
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


async def _choose(page: CanvasPage, damage: Damage, suspects: Sequence[str]) -> Recipe | None:
    state, palette = page.state, page.palette
    canvas = state.canvas

    def offer() -> tuple[dict[Mode, Recipe], list[Row[Mode | tuple[str]]]]:
        recipes = {
            mode: recipe_for(canvas, damage, mode)
            for mode in (_MODES if damage.followers else list(_MODES)[:1])
        }
        if smallest := recipes.get("smallest"):
            smallest.actions |= {id: "drop" for id in suspects if smallest.actions.get(id) == "keep"}
        rows: list[Row[Mode | tuple[str]]] = []
        for mode, recipe in recipes.items():
            rows.append(Row([(_MODES[mode][1], palette.text)], mode, _price(page, recipe), _MODES[mode][0]))
            rows += (
                [Row([(f"   ! {warning}", palette.warning)])] if (warning := recipe.warning(damage)) else []
            )
        rows += [Row([]), Row([("What rests on it", palette.heading)])] if damage.followers else []
        rows += [
            Row(label(canvas.nodes[id], palette), (id,), [(str(damage.echoes.get(id, "")), palette.warning)])
            for id in damage.followers
        ]
        sentences = use_cases.tainted_sentences(page.services, state.workspace, damage)
        rows += (
            [Row([("In dossiers, held back once their turn is pruned", palette.heading)])]
            if sentences
            else []
        )
        return recipes, rows + [Row([(f"   {topic}: {text}", palette.muted)]) for topic, text in sentences]

    if (offered := await waited_for(page, "Pricing the repairs", asyncio.to_thread(offer))) is None:
        return None
    about = (
        f"It brings in {', '.join(damage.values[:10])}."
        if damage.values
        else "It holds no exact value to follow."
    )
    about += f" The repair is for {edits.quoted(canvas.nodes[damage.target])}" if damage.target else ""
    # The cursor starts on the first repair that leaves no echo.
    safe = [mode for mode, recipe in offered[0].items() if not recipe.warning(damage)]
    first = next((index for index, row in enumerate(offered[1]) if row.value in safe), 0)
    chosen = await page.ask(
        Menu(f"{edits.quoted(canvas.nodes[damage.bad])} is wrong", offered[1], about, first)
    )
    if isinstance(chosen, tuple):
        await page.sync(chosen[0])
        return None
    if chosen == "smallest":
        return await _turn_by_turn(page, damage, offered[0][chosen])
    return offered[0][chosen] if chosen else None


async def _turn_by_turn(page: CanvasPage, damage: Damage, recipe: Recipe) -> Recipe | None:
    palette, nodes, place = page.palette, page.state.canvas.nodes, 0
    styles = {"keep": palette.dim, "drop": palette.error, "recompute": palette.accent}
    while True:
        rows = [Row([("Repair", palette.strong)], "", await asyncio.to_thread(_price, page, recipe), "y")]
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
    repair = await asyncio.to_thread(use_cases.repair, page.services, state.workspace, recipe)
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
