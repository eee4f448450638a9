"""These are the Atlas's commands. They are imported at start-up, so they import the rest on first use."""

from __future__ import annotations

import asyncio
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, get_args

from ...core.base.errors import Problem
from ...core.base.text import count, excerpt, one_line
from ...services import history
from ..dialogs.pager import confirmed
from ..dialogs.picker import Menu, Picker
from ..keys.keymap import Commands, cycled
from ..widgets.rows import Row

if TYPE_CHECKING:
    from ...core.history.sessions import SessionEntry
    from ..widgets.cells import Pieces
    from .page import AtlasPage

commands = Commands("Atlas", "atlas")


async def _session(page: AtlasPage) -> tuple[SessionEntry, int | None]:
    """The session under the cursor, and the turn if that is a hit."""
    from ...core.history.hits import Hit

    if (chosen := page.chosen) is None:
        raise Problem(page.sessions.empty)
    if not isinstance(chosen, Hit):
        return chosen, None
    name = f"{chosen.runner}:{chosen.session}"
    return await asyncio.to_thread(history.session, page.services, name), chosen.turn


@commands.add("open_session", "enter", "Open the session, or the hit's turn, in its mirror", "open")
async def open_session(page: AtlasPage) -> None:
    from ..flows.sessions import open_hit, open_turn

    if page.place.pane == "projects":
        page.go("sessions")
    elif page.place.found and (hit := page.hits.value):
        await open_hit(page, hit)
    else:
        session, _ = await _session(page)
        await open_turn(page, session.runner, session.id)


@commands.add("session_brief", "B", "Read the session's brief; among the projects, the project's", "brief")
async def session_brief(page: AtlasPage) -> None:
    from ...core.brief.brief import Brief
    from ...core.brief.lines import Place
    from ...services import briefs
    from ..flows.brief import show_brief
    from ..flows.sessions import open_turn
    from .listing import ALL

    app, services = page.workbench, page.services
    if page.place.pane == "projects" and (project := page.projects.value) and project.folder != ALL:
        found = await asyncio.to_thread(briefs.of_project, services, project.folder)
    else:
        session, _ = await _session(page)
        found = await asyncio.to_thread(briefs.of_session, services, f"{session.runner}:{session.id}")

    async def open_source(place: Place) -> None:
        await open_turn(page, place.runner, place.session, place.turn)

    async def take(brief: Brief, hands_off: bool) -> None:
        await app.open(await asyncio.to_thread(briefs.as_canvas, services, brief))
        if hands_off:
            await app.keymap["hand_off"].run(app.page)

    await show_brief(page, found, open_source, take)


@commands.add("regroup", "J", "Join this session's project to another, or part its folder", scope="sessions")
async def regroup(page: AtlasPage) -> None:
    from .projects import join_or_part

    await join_or_part(page, (await _session(page))[0])


@commands.add("filter_sessions", "/", "Filter the sessions as you type", "filter")
async def filter_sessions(page: AtlasPage) -> None:
    from .listing import Filtering

    def narrow(words: str) -> None:
        page.narrow(page.place.filter._replace(words=words))

    page.show_hits(None, None)
    page.call_later(page.redraw)  # once the dialog is there, to show where the typing goes
    if not await page.ask(Filtering(page.place.filter.words, page.sessions, narrow)):
        narrow("")
    page.redraw()


@commands.add("find", "f", "Find a phrase in every session", "find")
async def find(page: AtlasPage) -> None:
    from .searches import ask

    await ask(page, "find", "Find in every session", "An exact phrase, in any case.")


@commands.add("why", "w", "Ask why a file is as it is: the turns that changed or discussed it", "why")
async def why(page: AtlasPage) -> None:
    from .searches import ask

    await ask(page, "why", "Why is it as it is?", "A file, FILE:LINE, a folder, a URL or arxiv:ID.")


@commands.add(
    "link_project", "L", "Link a project that has moved to its history", "link", lambda page: page.place.moves
)
async def link_project(page: AtlasPage) -> None:
    from .searches import link_moved

    await link_moved(page)


@commands.add("next_atlas_pane", "tab l right", "Go to the next pane: projects, sessions, preview", "pane")
async def next_pane(page: AtlasPage, step: int = 1) -> None:
    page.go(cycled(page.panes, page.place.pane, step))


@commands.add("previous_atlas_pane", "shift+tab h left", "Go to the previous pane")
async def previous_pane(page: AtlasPage) -> None:
    await next_pane(page, -1)


@commands.add("next_project", "]", "Go to the next project", scope="sessions")
async def next_project(page: AtlasPage) -> None:
    page.projects.move(1)


@commands.add("previous_project", "[", "Go to the previous project", scope="sessions")
async def previous_project(page: AtlasPage) -> None:
    page.projects.move(-1)


@commands.add("all_projects", "A", "Show the sessions of all projects", scope="sessions")
async def all_projects(page: AtlasPage) -> None:
    from .listing import ALL

    page.enter_project(ALL)


@commands.add("only_changed", "c", "Show only the sessions that changed, or all", "changed", scope="sessions")
async def only_changed(page: AtlasPage) -> None:
    page.narrow(page.place.filter._replace(changed=not page.place.filter.changed))


@commands.add("only_runner", "r", "Show only one agent's sessions", "agent", scope="sessions")
async def only_runner(page: AtlasPage) -> None:
    palette, wanted = page.palette, page.place.filter
    runners = Counter(
        each.runner for each in page.overview.sessions if wanted.subthreads or each.kind == "conversation"
    )
    names = ["", *sorted(runners)]
    runners[""] = runners.total()
    rows = [
        Row([(name or "Every agent", palette.text)], name, [(f"{runners[name]:,}", palette.muted)])
        for name in names
    ]
    index = names.index(wanted.runner) if wanted.runner in names else 0
    if (runner := await page.ask(Menu("Show the sessions of", rows, index=index))) is not None:
        page.narrow(wanted._replace(runner=runner))


@commands.add(
    "sort_sessions", "s", "Sort by the next order: newest, oldest, largest, title", "sort", scope="sessions"
)
async def sort_sessions(page: AtlasPage) -> None:
    from .listing import Order

    orders, wanted = get_args(Order), page.place.filter
    page.narrow(wanted._replace(order=cycled(orders, wanted.order)))


@commands.add("subthreads", "t", "Show or hide sub-threads", "sub-threads", scope="sessions")
async def subthreads(page: AtlasPage) -> None:
    page.narrow(page.place.filter._replace(subthreads=not page.place.filter.subthreads))


@commands.add(
    "wider_search",
    "t",
    "Add or drop the turns that only read it (why), or sub-threads (find)",
    "wider",
    scope="hits",
)
async def wider_search(page: AtlasPage) -> None:
    from .searches import look_for

    if search := page.place.search:
        await look_for(page, search._replace(wider=not search.wider))


def _has_more(page: AtlasPage) -> bool:
    return bool((found := page.place.found) and len(found.hits) < found.total)


@commands.add("more_hits", "+", "List older hits too", "more", _has_more, scope="hits")
async def more_hits(page: AtlasPage) -> None:
    from .searches import look_for

    if (search := page.place.search) and _has_more(page):
        await look_for(page, search._replace(limit=2 * search.limit), page.hits.index)


@commands.add("open_at_turn", "T", "Open the session at a turn…")
async def open_at_turn(page: AtlasPage) -> None:
    from ..flows.sessions import open_turn

    (session, _), palette = await _session(page), page.palette
    turns, _ = await asyncio.to_thread(history.outline, page.services, session)
    rows = [
        Row(
            [(f"{turn.number:>3} ", palette.accent), (one_line(turn.question, 300), palette.text)],
            turn.number,
            [("rewound", palette.dim)] if turn.abandoned else [],
        )
        for turn in turns
    ]
    if number := await page.ask(Picker("Open at", rows, index=len(rows) - 1)):
        await open_turn(page, session.runner, session.id, number)


@commands.add("resume", "R", "Resume the session in its own agent", "resume")
async def resume(page: AtlasPage) -> None:
    from ...importers.agents.launch import launch_resumed
    from ..terminal.programs import start_agent

    session, _ = await _session(page)
    if await start_agent(page.workbench, await asyncio.to_thread(launch_resumed, session)):
        page.say("Resumed in a new tmux window.")
    page.refresher.start()


@commands.add("mirror_onto", "o", "Mirror the session onto another canvas…")
async def mirror_onto(page: AtlasPage) -> None:
    from ..flows.sessions import open_turn

    (session, turn), store, palette = await _session(page), page.services.store, page.palette
    if not (canvases := await asyncio.to_thread(store.canvases)):
        raise Problem(f"There is no canvas yet. {page.key('open_session')} mirrors it onto a new one.")

    def size(id: str) -> Pieces:
        return [(count(store.size(id)[0], "node"), palette.muted)]

    rows = [
        Row([(each.name, palette.text)], each, partial(size, each.id))
        for each in sorted(canvases, key=lambda each: each.updated, reverse=True)
    ]
    if into := await page.ask(Picker(f"Mirror “{excerpt(session.title, 40)}” onto", rows, slow=True)):
        await open_turn(page, session.runner, session.id, turn, into=into)


@commands.add("mirror_again", "O", "Mirror the session again, onto a new canvas")
async def mirror_again(page: AtlasPage) -> None:
    from ...core.mirror.ledger import home_of
    from ..flows.sessions import open_turn

    session, turn = await _session(page)
    if home := await asyncio.to_thread(home_of, page.services.store, session.runner, session.id):
        warning = f"Its mirror on “{home.name}” stays as it is, and gets no more of its turns."
        if not await confirmed(page, "Mirror it again?", warning, deed="mirror again"):
            return
    await open_turn(page, session.runner, session.id, turn, again=bool(home))


@commands.add("sources", "S", "Choose where logs are looked for", "sources")
async def sources(page: AtlasPage) -> None:
    from ..flows.sources import manage

    await manage(page, page.refresher)


@commands.add("exclude_project", "X", "Keep this project out of the index", scope="sessions")
async def exclude_project(page: AtlasPage) -> None:
    from ..flows.sources import exclude

    if not (project := page.projects.value) or not project.folder.startswith("/"):
        raise Problem(f"This is not one project's folder. {page.key('next_project')} goes to the next one.")
    await exclude(page, page.refresher, project.folder)


@commands.add(
    "forget_session", "D", "Forget the session: take it out of the index for good", scope="sessions"
)
async def forget_session(page: AtlasPage) -> None:
    from ..flows.sources import forget

    if await forget(page, (await _session(page))[0]):
        await page.reload()


@commands.add("refresh_atlas", "ctrl+r f5", "Look for new turns now")
async def refresh(page: AtlasPage) -> None:
    page.refresher.start()


def _can_step_out(page: AtlasPage) -> bool:
    return bool(page.place.found or page.place.filter.narrows or page.place.pane != "sessions")


@commands.add("atlas_back", "escape", "Step out of a pane, the hits or the filter", "back", _can_step_out)
async def back(page: AtlasPage) -> None:
    place = page.place
    if place.pane in ("preview", "projects"):
        page.go("hits" if place.found else "sessions")
    elif place.found:
        page.show_hits(None, None)
    else:
        page.narrow(place.filter._replace(words="", runner="", changed=False))
