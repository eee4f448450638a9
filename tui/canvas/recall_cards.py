"""The inspector's Recall tab shows a card for each thing that memory brought or could bring."""

from typing import Literal, NamedTuple

from ...core.base.text import one_line
from ...core.graph.recall import WITHDRAWN, Item, Recall
from ...core.jobs.gauge import Gauge
from ...themes.palette import Palette
from ..widgets.cells import checkbox, short
from ..widgets.rows import Row

Action = Literal["more", "how", "related", "switch", "widen", "amount", "meaning"]
Card = Item | Action


class Cards(NamedTuple):
    rows: list[Row[Card]]


def cards(
    recall: Recall, gauge: Gauge, palette: Palette, actions: dict[Action, tuple[str, str]]
) -> list[Row[Card]]:
    """Build the tab's rows. `actions` gives the title and the present state of each action."""

    def heading(text: str, right: str = "") -> Row[Card]:
        return Row([(text, palette.heading)], right=[(right, palette.muted)])

    def card(item: Item) -> list[Row[Card]]:
        sent = item.state == "sent"
        title = f"Dossier: {item.title}" if item.kind == "dossier" else item.title
        price = f"{'' if sent else '+'}{short(gauge.price(item.tokens))}"
        left = [checkbox(sent, palette), (title, palette.text if sent else palette.dim)]
        lines = [line for line in item.text[:1000].split("\n") if line.strip()][1:]
        shown = [(one_line(line, 200), palette.muted) for line in lines[: 2 if sent else 0]]
        if item.reason and (item.state != "struck" or item.reason.startswith(WITHDRAWN)):
            shown.append((item.reason, palette.accent if sent else palette.dim))
        return [
            Row(left, item, [(price, palette.muted)]),
            *(Row([("    ", palette.dim), line]) for line in shown),
        ]

    rows = [
        heading(f"Brings {recall.summary}", short(gauge.price(sum(size for *_, size in recall.messages()))))
    ]
    rows += [Row([(f"! {recall.warning}", palette.warning)])] if recall.warning else []
    rows += [Row([(recall.left_elsewhere, palette.muted)])] if recall.elsewhere else []
    rows += [row for item in recall.items if item.state != "held" for row in card(item)]
    offers: dict[Action, tuple[str, str]] = {"more": ("Bring a few more", "")} if recall.next_few else {}
    offers |= {"how": ("How it was chosen…", "")} if recall.how else {}
    rows.append(Row([]))
    rows += [
        Row([(f"    {title}", palette.accent)], action, [(state, palette.muted)])
        for action, (title, state) in (offers | actions).items()
    ]
    if held := [row for item in recall.items if item.state == "held" for row in card(item)]:
        rows += [Row([]), heading("Held back"), *held]
    return rows


def place_of(rows: list[Row[Card]], card: Card | None) -> int:
    """Find the index that a card of an earlier list has in `rows`."""

    def name(each: Card | None) -> object:
        return each.id if isinstance(each, Item) else each

    return next((index for index, row in enumerate(rows) if card and name(row.value) == name(card)), 0)
