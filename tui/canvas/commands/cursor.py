"""These commands move the cursor, switch panes and views, fold, select and search."""

import asyncio
from collections.abc import Sequence
from typing import get_args

from ....core.base.errors import Problem
from ....core.base.text import one_line
from ....core.graph import branches
from ....core.layout.tree import Tree
from ...dialogs.picker import Picker
from ...keys.keymap import Commands, cycled
from ...widgets.rows import Row
from ..inspector import TABS
from ..labels import label
from ..page import CanvasPage
from ..state import View
from . import map as the_map

commands = Commands("Look around", "canvas")

LISTED_MATCHES = 500


@commands.add("parent", "h left", "Go to the node before this one", scope="graph")
async def parent(page: CanvasPage) -> None:
    state = page.state
    if wires := sorted(
        state.canvas.incoming[state.node.id], key=lambda wire: (wire.kind != "path", not wire.on)
    ):
        await page.sync(wires[0].source)


@commands.add("child", "l right", "Go to the node after this one", scope="graph")
async def child(page: CanvasPage) -> None:
    state = page.state
    if wires := sorted(state.canvas.outgoing[state.node.id], key=lambda wire: wire.kind != "path"):
        await page.sync(wires[0].target)


@commands.add("next_branch", "}", "Go to the next branch of the nearest fork")
async def next_branch(page: CanvasPage, step: int = 1) -> None:
    state = page.state
    if (fork := branches.nearest_fork(state.canvas, state.node.id, state.onward())) is None:
        raise Problem(f"This path has no fork. {page.key('ask')} on an earlier turn starts a branch.")
    head = cycled(branches.after(state.canvas, fork[0]), fork[1], step)
    await page.sync([head, *branches.onward(state.canvas, head, merges=False)][-1])


@commands.add("previous_branch", "{", "Go to the previous branch of the nearest fork")
async def previous_branch(page: CanvasPage) -> None:
    await next_branch(page, -1)


@commands.add("scroll_down", "J", "Move down in the other pane; in the thread, go to the next turn")
async def other_down(page: CanvasPage) -> None:
    state = page.state
    if not state.inspecting:
        page.inspector.view.page(1)
    elif state.tab == "turn" and state.cursor and (later := state.onward()):
        await page.sync(later[0])
    else:
        page.graph.move(1)


@commands.add("scroll_up", "K", "Move up in the other pane; in the thread, go to the previous turn")
async def other_up(page: CanvasPage) -> None:
    state = page.state
    if not state.inspecting:
        page.inspector.view.page(-1)
    elif state.tab == "turn" and state.cursor and (earlier := branches.before(state.canvas, state.cursor)):
        await page.sync(earlier[0])
    else:
        page.graph.move(-1)


@commands.add(
    "inspect",
    "enter",
    "Read this node",
    "read",
    lambda page: page.state.cursor and not page.shares_width,
    "graph",
)
@commands.add("switch_pane", "tab shift+tab", "Switch between the graph and the inspector")
async def switch_pane(page: CanvasPage) -> None:
    page.state.inspecting = not page.state.inspecting
    await page.sync()


@commands.add("zoom", "|", "Give this pane the whole width, or share it again")
async def zoom(page: CanvasPage) -> None:
    page.state.zoomed = not page.state.zoomed
    await page.sync()


@commands.add("next_tab", "]", "Show the next tab: thread, context, recall, receipt")
@commands.add("inspector_next_tab", "l right", "Show the next tab", "next tab", scope="inspector")
async def next_tab(page: CanvasPage, step: int = 1) -> None:
    state = page.state
    state.tab = cycled(list(TABS), state.tab, step)
    state.inspecting = state.inspecting or not page.shares_width
    await page.sync()


@commands.add("previous_tab", "[", "Show the previous tab")
async def previous_tab(page: CanvasPage) -> None:
    await next_tab(page, -1)


@commands.add(
    "inspector_previous_tab", "h left", "Show the previous tab, or go back to the graph", scope="inspector"
)
async def leftwards(page: CanvasPage) -> None:
    await (switch_pane(page) if page.state.tab == "turn" else previous_tab(page))


@commands.add("context", "i", "Open the context checklist", "context")
async def context(page: CanvasPage) -> None:
    page.state.tab, page.state.inspecting = "context", True
    await page.sync()


@commands.add(
    "step_out",
    "escape",
    "Step out: leave the inspector, then drop the selection or the search",
    "back",
    lambda page: page.state.inspecting or page.state.selected or page.state.phrase,
)
async def step_out(page: CanvasPage) -> None:
    state = page.state
    if state.inspecting:
        state.inspecting = False
    elif state.selected:
        state.selected = []
    else:
        state.phrase, state.matches = "", set()
    await page.sync()


@commands.add("view", "v", "Switch between lanes, the tree and the map", "view")
async def view(page: CanvasPage) -> None:
    page.state.view = cycled(get_args(View), page.state.view)
    await page.sync()


@commands.add(
    "fold",
    "z",
    "Fold or unfold what follows this node; on the map, its stretch",
    "fold",
    lambda page: page.state.view == "tree" or the_map.can_fold(page),
)
async def toggle_fold(page: CanvasPage) -> None:
    state = page.state
    if state.view == "map":
        await the_map.toggle_stretch(page)
        return
    if not isinstance(state.drawing, Tree):
        raise Problem(f"Only the tree and the map fold. {page.key('view')} switches to them.")
    if state.node.id not in state.drawing.layout.children:
        raise Problem("Nothing follows this node, so there is nothing to fold.")
    state.folded ^= {state.cursor}
    await page.sync()


@commands.add("select", "space", "Select this node, to merge, archive or delete several", scope="graph")
async def select(page: CanvasPage) -> None:
    state = page.state
    id = state.node.id
    state.selected = (
        [each for each in state.selected if each != id] if id in state.selected else [*state.selected, id]
    )
    await page.sync()


@commands.add("search", "/", "Search this canvas", "search")
async def search(page: CanvasPage) -> None:
    from ....core.graph.compare import fold, searchable, texts_of

    state, palette = page.state, page.palette
    nodes = state.canvas.nodes
    ordered = sorted(nodes.values(), key=lambda node: node.order)
    texts = await asyncio.to_thread(lambda: {node.id: searchable(node) for node in ordered})

    def matching(typed: str) -> list[str]:
        phrase = fold(typed)
        return [id for id, text in texts.items() if phrase in text or id == typed]

    def rows(typed: str) -> Sequence[Row[str]]:
        return [row(id, fold(typed)) for id in matching(typed)[:LISTED_MATCHES]]

    def row(id: str, phrase: str) -> Row[str]:
        node = nodes[id]
        text = next((" ".join(each.split()) for each in texts_of(node) if phrase in fold(each)), "")
        start = max(0, text.casefold().find(phrase))
        before, found, after = (
            text[max(0, start - 24) : start],
            text[start:][: len(phrase)],
            text[start + len(phrase) :],
        )
        title = (f"{one_line(node.title, 26):28}", palette.text)
        return Row(
            [
                title,
                (f"…{before}" if start > 24 else before, palette.muted),
                (found, palette.highlight),
                (after, palette.muted),
            ],
            id,
        )

    newest = [Row(label(node, palette), node.id) for node in ordered[::-1][:LISTED_MATCHES]]
    picker = Picker("Search questions, answers, notes and names", newest, narrow=rows)
    if id := await page.ask(picker):
        state.phrase = picker.typed.strip()
        state.matches = set(matching(state.phrase)) if state.phrase else set()
        await page.sync(id)


@commands.add("next_match", "n", "Go to the next match", "next match", lambda page: page.state.matches)
async def next_match(page: CanvasPage, step: int = 1) -> None:
    state = page.state
    order = list(dict.fromkeys([*state.drawing.order, *sorted(state.matches & state.canvas.nodes.keys())]))[
        ::step
    ]
    here = order.index(state.node.id) + 1
    found = next((id for id in order[here:] + order[:here] if id in state.matches), "")
    if not found:
        raise Problem(f"There is no match to go to. {page.key('search')} searches.")
    await page.sync(found)


@commands.add("previous_match", "N", "Go to the previous match")
async def previous_match(page: CanvasPage) -> None:
    await next_match(page, -1)
