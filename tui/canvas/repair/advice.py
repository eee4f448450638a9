"""This shows suggested wires and the check-up. Neither changes anything until a row is accepted."""

import asyncio

from ....core.graph import edits
from ....core.models.messages import size
from ....core.repair import suggestions
from ....core.repair.checkup import TITLES, Finding
from ....core.repair.suggestions import Suggestion
from ....services import repair
from ...dialogs.picker import Menu
from ...flows.waits import waited_for
from ...widgets.cells import difference
from ...widgets.rows import Row
from ..labels import label
from ..page import CanvasPage


async def show_suggestions(page: CanvasPage) -> None:
    app, state, palette = page.workbench, page.state, page.palette
    node = state.node
    adviser = repair.adviser(app.services, state.workspace, node.id)
    advised: dict[tuple[str, str], str] | None = None  # the model's reasons, once it has been asked
    about = ""
    while True:
        canvas = state.canvas
        offered = await waited_for(
            page, "Looking", asyncio.to_thread(suggestions.candidates, canvas, node.id)
        )
        if offered is None:
            return
        reasoned = (
            offered
            if advised is None
            else [each._replace(reason=advised.get(each[1:3], "")) for each in offered]
        )
        rows: list[Row[Suggestion | str]] = []
        for each in suggestions.by_rule(reasoned):
            verb = (f"{each.action:8}", palette.reference if each.action == "connect" else palette.error)
            price = difference(state.gauge.price(each.tokens), palette)
            rows += [Row([verb, *label(canvas.nodes[each.source], palette)], each, price)]
            rows += [Row([(f"{'':11}{each.reason}", palette.muted)])]
        if adviser and offered and advised is None:
            request = suggestions.request_for(canvas, node.id, offered)
            cost = [
                (
                    f"sends ≈{adviser.known_gauge().price(size(request)):,} tokens",
                    palette.warning,
                )
            ]
            rows.append(Row([(f"Ask {adviser.model.name} instead", palette.text)], "model", cost, "m"))
        if not rows:
            page.say(
                about
                or page.footer.message
                or "There is nothing to connect or cut, as far as its words tell."
            )
            return
        menu = Menu(f"Suggested for {edits.quoted(node)}", rows, about)
        menu.enter = "accept"
        if (chosen := await page.ask(menu)) is None:
            return
        if isinstance(chosen, Suggestion):
            await page.commit(chosen.edit)
        elif reply := await waited_for(
            page, "Asking", repair.suggested(app.services, state.workspace, canvas, node.id, offered)
        ):
            advised, about = {(each.source, each.target): each.reason for each in reply[0]}, reply[1]


async def show_check_up(page: CanvasPage) -> None:
    state, palette, place = page.state, page.palette, 0
    while found := await waited_for(
        page, "Checking", asyncio.to_thread(repair.findings, page.services, state.workspace)
    ):
        rows: list[Row[Finding]] = []
        for kind, title in TITLES.items():
            listed = [each for each in found if each.kind == kind]
            rows += [Row([(title, palette.heading)])] if listed else []
            rows += [
                Row([(each.text, palette.text)], each, [("fix", palette.good)] if each.fix else [])
                for each in listed
            ]
        menu = Menu("Check-up", rows, index=place)
        menu.enter = "go there"
        menu.space = "fix" if any(each.fix for each in found) else ""
        if (finding := await page.ask(menu)) is None:
            return
        if not (menu.spaced and finding.fix):
            await page.sync(finding.node)
            page.say(finding.text, "warning")
            return
        place = menu.list.index
        await page.commit(finding.fix)
    if found is not None and not page.footer.message:
        page.say("The wiring is sound: nothing leaks, repeats or lies unused.")
