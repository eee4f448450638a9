import asyncio
import threading
from contextlib import closing

import pytest

from tests.importers.agents.indexed import held, put
from tests.tui.atlas_logs import grow, refreshed, session, three_sessions, visit
from tests.tui.user import key_event
from thoughtdag.core.history import upkeep
from thoughtdag.core.history.index import open_index
from thoughtdag.core.store.settings import load_settings
from thoughtdag.tui.flows import refresher, waits

NARROW = (80, 24)


def listed(user):
    return [row.value.id for row in user.app.page.sessions.rows]


def changed(user):
    return [row.value.id for row in user.app.page.sessions.rows if row.left[0][0] == "● "]


async def look_again(user):
    await user.press("ctrl+r")
    await refreshed(user)


async def test_an_empty_atlas_says_what_it_is_for(start):
    async with start(None, size=NARROW) as user:
        await visit(user)
        assert "No coding agent's sessions were found. S adds a folder." in user.screen
        assert "lists the sessions of your coding agents" in user.screen
        for key in ("enter", "R", "o", "O", "T", "D"):
            await user.press(key)
            assert user.message.startswith("No coding agent's")


async def test_the_current_project_comes_first(start, tmp_path, monkeypatch):
    three_sessions()
    put(tmp_path / "mine/.git/HEAD", "")
    session("mine", 1, "An old question", cwd=tmp_path / "mine")
    monkeypatch.chdir(put(tmp_path / "mine/src/a.py", "").parent)
    async with start() as user:
        await visit(user)
        assert [each.name for each in user.app.page.listed] == ["mine", "All projects", "shop", "blog"]
        assert listed(user) == ["mine"]
        await user.press("/ y e n")
        assert "None here, but 1 in other projects" in user.screen
        await user.press("escape A")
        assert listed(user) == ["cart", "blog", "yen", "mine"]
        await user.press("h j enter j enter")  # in one burst
        assert user.state.node.question == "Price everything in yen"


async def test_filtering_and_sorting(start):
    three_sessions()
    async with start(size=NARROW) as user:
        await visit(user)
        await user.press("/ S H O P")
        assert listed(user) == ["cart", "yen"]
        assert "/ SHOP▏" in user.screen
        await user.press("space y e enter")
        assert listed(user) == ["yen"]
        await user.press("escape")
        assert user.app.page.chosen.id == "yen"
        orders = []
        for _ in range(4):
            await user.press("s")
            orders.append(" ".join(listed(user)))
        assert orders == ["yen blog cart", "cart blog yen", "blog yen cart", "cart blog yen"]


async def test_by_runner_and_with_sub_threads(start, paths):
    three_sessions()
    held()
    with closing(open_index(str(paths.data))) as index:
        index.execute("UPDATE sessions SET runner = 'pi' WHERE id = 'blog'")
        index.execute("UPDATE sessions SET kind = 'subthread' WHERE id = 'yen'")
    async with start() as user:
        await visit(user)
        assert listed(user) == ["cart", "blog"]
        await user.press("t")
        assert "↳ Price everything" in user.screen
        await user.press("r G enter")
        assert listed(user) == ["blog"]


async def test_one_pane_at_a_time_when_narrow(start):
    three_sessions()
    async with start(size=NARROW) as user:
        await visit(user)
        assert "Ship it" not in user.screen
        await user.press("tab")
        assert "3 Ship it" in user.screen
        assert "Draft the launch" not in user.screen
        await user.press("tab G enter")
        assert "blog · 1 session" in user.screen


async def test_continuing_from_any_old_message(start, model, monkeypatch):
    monkeypatch.setattr(waits, "GRACE_SECONDS", 20)  # however slow the machine, keys are typed ahead
    three_sessions()
    async with start(None, size=NARROW) as user:
        await visit(user)
        await user.type("foff by a CENT")
        await user.press("enter enter")
        assert user.state.node.question == "Why is the tax off by a cent?"
        await user.ask("And by how much?")
        assert user.state.node.answer.startswith("I read")
        sent = str(model.requests[-1])
        assert "Round the cart total" in sent
        assert "Ship it" not in sent


async def test_why_tells_what_was_observed_from_what_was_said(start):
    three_sessions()
    async with start() as user:
        await visit(user)
        await user.type("w/code/blog/a.py")
        await user.press("enter")
        assert "Δ Shorter, please" in user.screen
        screen = user.screen
        places = [screen.index(text) for text in ("Δ Observed", "+ new 1", "≈ The agent's", "Re Shorter")]
        assert places == sorted(places)
        await user.type("w/nowhere.py")
        await user.press("enter")
        assert user.message == "No turn changed, discussed or read “/nowhere.py”."


async def test_a_key_links_a_project_that_has_moved(start, tmp_path, monkeypatch):
    session("cart", 20, "Round the cart total", cwd="/gone/it's a shop")
    monkeypatch.chdir(put(tmp_path / "store/a.py", "").parent)
    async with start(size=NARROW) as user:
        await visit(user)
        await user.press("L")
        assert "No project is known to have moved" in user.message
        await user.press("w a . p y enter")
        assert user.message.endswith("If it was this project, L links it.")
        await user.press("L enter")
        assert "Δ Round the cart total" in user.screen
        assert user.message == "Linked /gone/it's a shop."


async def test_coming_back_finds_the_same_place(start):
    three_sessions()
    async with start() as user:
        await visit(user)
        await user.press("/ s h o p enter j")
        await user.type("fthe")
        await user.press("enter")
        await user.press("j")
        hit = user.app.page.chosen
        await user.press("enter")
        assert user.state.node.question == hit.question
        await visit(user)
        assert user.app.page.chosen is hit
        await user.press("escape")
        assert listed(user) == ["cart", "yen"]
        assert user.app.page.chosen.id == "yen"


async def test_what_counts_as_changed(start):
    cart, yen, _ = three_sessions()
    async with start() as user:
        await visit(user)
        assert changed(user) == []
        await user.press("enter")
    grow(cart, 3, "One more thing")
    grow(yen, 1, "And in won", day=29)
    async with start() as user:
        await visit(user)
        await user.press("c")
        assert listed(user) == changed(user) == ["cart", "yen"]
        await user.press("enter")
        assert user.state.node.question == "One more thing"
        grow(cart, 4, "Seen as it came")
        await user.until("Seen as it came")
        await visit(user)
        assert listed(user) == ["yen"]
    async with start() as user:
        await visit(user)
        assert changed(user) == []


async def test_a_refresh_leaves_the_cursor_on_its_session(start):
    _, yen, blog = three_sessions()
    async with start() as user:
        await visit(user)
        await user.press("j")
        grow(yen, 1, "And in won")
        blog.unlink()
        await look_again(user)
        assert listed(user) == ["yen", "cart", "blog"]
        assert user.app.page.chosen.id == "blog"
        assert "∅ its log is gone" in user.screen
        await user.press("R")
        assert user.message.startswith("Its log is gone")


async def test_a_deleted_turn_is_said_to_be_so_and_mirroring_again_asks(start, store):
    three_sessions()
    async with start() as user:
        await visit(user)
        await user.press("enter")
        first = user.state.workspace.id
        await user.run("delete node")
        assert len(user.canvas.nodes) == 2
        await visit(user)
        assert "◈ Round the cart" in user.screen
        await user.press("T enter")
        assert user.message.startswith("Turn 3 was deleted from this mirror.")
        await visit(user)
        await user.press("O enter escape")
        assert len(store.canvases()) == 2
        await user.press("O y")
        assert user.state.workspace.id != first
        assert len(user.canvas.nodes) == 3


async def test_mirroring_onto_another_canvas(start):
    three_sessions()
    async with start("Both") as user:
        await visit(user)
        await user.press("enter")
        await visit(user)
        await user.press("o B o t h enter")
        assert "would get no more" in user.screen
        await user.press("y")
        await visit(user)
        await user.press("j o B o t h enter")
        assert (user.state.workspace.name, len(user.canvas.nodes)) == ("Both", 5)


async def test_resuming_in_the_sessions_own_agent(start, tmp_path, monkeypatch):
    session("cart", 1, "Round it", cwd=tmp_path)
    put(tmp_path / "bin/claude", "#!/bin/sh\n").chmod(0o755)
    put(tmp_path / "bin/tmux", f'#!/bin/sh\necho "$@" > {tmp_path}/started\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TMUX", "stand-in")
    monkeypatch.setattr("thoughtdag.importers.agents.launch.TMUX_SECONDS", 1)
    async with start() as user:
        await visit(user)
        await user.press("R")
        assert (tmp_path / "started").read_text().endswith("/bin/claude --resume cart\n")
        await refreshed(user)


async def test_managing_sources(start, paths):
    three_sessions()
    session("old", 1, "From a backup", folder="backup")
    async with start() as user:
        await visit(user)
        await user.type("Sa~/backups")
        await user.press("enter")
        assert user.message.startswith("There is no folder")
        await user.press("backspace enter")
        await refreshed(user)
        assert listed(user) == ["cart", "blog", "yen", "old"]
        await user.press("g j j space")
        await refreshed(user)
        assert listed(user) == ["old"]
        await user.press("d")
        assert user.message.startswith("That is an agent's own folder")
        await user.press("space G d escape")
        await refreshed(user)
        assert listed(user)[:3] == ["cart", "blog", "yen"]
        settings = load_settings(paths).history
        assert (settings.folders, settings.disabled) == ([], [])


async def test_excluding_asks_only_if_something_would_be_lost(start):
    _, yen, _ = three_sessions()
    async with start() as user:
        await visit(user)
        await user.press("] ] X")
        await refreshed(user)
        assert listed(user) == ["cart", "yen"]
        yen.unlink()
        await user.press("] X")
        assert "This removes 1 session whose logs are gone" in user.screen
        await user.press("escape S G space escape A")
        await refreshed(user)
        assert listed(user) == ["cart", "blog", "yen"]


async def test_forgetting_asks_first(start):
    cart, _, _ = three_sessions()
    async with start() as user:
        await visit(user)
        await user.press("D escape")
        assert len(listed(user)) == 3
        await user.press("D y")
        grow(cart, 3, "More")
        await look_again(user)
        assert listed(user) == ["blog", "yen"]


@pytest.mark.parametrize("keys", ["", "f b o l d enter", "T", "D"])
async def test_markup_and_escape_codes_show_literally(start, keys):
    session("odd", 1, "[bold]x[/] \x1b[2J", cwd="/[red]\x1b[1m")
    async with start() as user:
        await visit(user)
        await user.press(keys)
        assert "[bold]x[/] ␛[2J" in user.screen
        assert "\x1b" not in user.screen


async def test_it_opens_from_the_last_index_while_another_process_indexes(start, paths):
    three_sessions()
    held()
    session("new", 25, "Not indexed yet")
    async with start() as user:
        with upkeep.sole_writer(str(paths.data)):
            await user.press("2")
            await user.until("another process is indexing")
            assert listed(user) == ["cart", "blog", "yen"]
        await refreshed(user)
        assert listed(user)[0] == "new"


@pytest.mark.parametrize("key", ["1", "q"])
async def test_leaving_stops_the_refresh(start, monkeypatch, key):
    stopped = threading.Event()

    def endless(services, progress):
        try:
            while not stopped.wait(0.01):
                progress(1, 4)
        except asyncio.CancelledError:
            stopped.set()
            raise

    monkeypatch.setattr(refresher.history, "refresh", endless)
    async with start() as user:
        await user.press("2")
        await user.until("indexing ▰▰▱▱▱▱▱▱ 25%")
        if key == "1":
            await user.press(key)
            await user.until(stopped.is_set)
    assert await asyncio.to_thread(stopped.wait, 20)


async def test_a_damaged_index_is_one_line(start, paths):
    async with start() as user:
        put(paths.data / "history.sqlite3", "not a database" * 100)
        await user.press("2")
        assert "move it away to index afresh" in user.message


async def test_slow_work_can_be_stopped(start, paths):
    three_sessions()
    async with start() as user:
        await visit(user)
        with upkeep.sole_writer(str(paths.data)):
            await user.press("D")
            await user.app.on_event(key_event("y"))
            await user.until("Forgetting")
            await user.press("escape")
        await look_again(user)
        assert listed(user) == ["cart", "blog", "yen"]


async def test_a_search_during_a_long_refresh_says_that_turns_may_be_missing(start, monkeypatch):
    def endless(services, progress):
        while True:
            progress(10**6, 10**8)
            threading.Event().wait(0.02)

    three_sessions()
    held()
    monkeypatch.setattr(refresher.history, "refresh", endless)
    async with start() as user:
        await user.press("2")
        await user.until("indexing")
        await user.press("f")
        await user.type("pelican")
        await user.press("enter")
        await user.until("Not all of your history is indexed yet")
