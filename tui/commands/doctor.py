"""This shows what the doctor finds, in a dialog."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from ...services.doctor.findings import MARKS, Finding, verdict
from ...themes.palette import Palette
from ..dialogs.pager import Pager
from ..flows.waits import Tick, stoppable, waited_for
from ..page import Page
from ..widgets.blocks import BLANK, Block, paragraph, ruled


async def show(page: Page, diagnose: Callable[[bool, Tick], list[Finding]]) -> None:
    connect = False
    while True:
        work = stoppable(partial(diagnose, connect))
        if (findings := await waited_for(page, "Checking", work)) is None:
            return
        offers = [("c", "ask the model's server")] if any(each.check == "server" for each in findings) else []
        if not (connect := bool(await page.ask(Pager("Doctor", _blocks(findings, page.palette), offers)))):
            return


def _blocks(findings: list[Finding], palette: Palette) -> list[Block]:
    styles = {"ok": palette.good, "advice": palette.warning, "broken": palette.error}
    blocks = [paragraph((verdict(findings), palette.strong))]
    for area, group in groupby(findings, lambda each: each.area):
        blocks += [BLANK, ruled((area.capitalize(), palette.heading))]
        for each in group:
            margin = f"{MARKS[each.status]} {each.check:<13}", styles[each.status]
            blocks.append(Block(((each.detail, palette.text),), margin=margin, hanging=True))
            if each.mend:
                margin = f"{'→ ':>17}", palette.accent
                blocks.append(Block(((each.mend, palette.accent),), margin=margin, hanging=True))
    return blocks
