import asyncio

import pytest

from tests.importers.agents.indexed import append, log, record, refreshed, turn
from thoughtdag.core.history.sessions import resolve_session
from thoughtdag.importers.agents.mirrors import mirror

KEY = "sk-ant-api03-Zx81kQ0pLm2Vn7Rt5Yb3"


def mirrored(store, id="s"):
    with refreshed() as index:
        return mirror(store, index, resolve_session(index, id))[:2]


def no_watches_left(*paths, **options):
    raise OSError("OS file watch limit reached")


@pytest.mark.parametrize("inotify", [True, False])
@pytest.mark.smoke
async def test_turns_arrive_and_fill_in_while_the_cursor_stays(start, store, monkeypatch, inotify):
    if not inotify:
        monkeypatch.setattr("watchfiles.watch", no_watches_left)
    path = log("s", "one")
    canvas, node = mirrored(store)
    append(path, turn("s", 1, "while it was closed"))
    async with start(canvas, node) as user:
        await user.until("while it was closed")
        append(path, record("s", "user", "q", "s-7", "live question"))
        await user.until("live question")
        assert "unanswered" in user.row("live question")
        append(path, record("s", "assistant", "r", "q", "live answer"))
        await user.until("live answer")
        assert (user.state.cursor, len(user.canvas.nodes)) == (node, 3)
        assert user.app.page.follower.watcher.polling != inotify


async def test_a_call_is_read_as_a_diff_and_sent_on_request(start, store):
    append(log("s"), turn("s", 0, "one", output=f"KEY={KEY}"))
    async with start(*mirrored(store)) as user:
        assert "Δ a.py" in user.screen
        await user.press("L enter")
        assert "+new 0" in user.screen
        await user.press("escape space escape a ctrl+o")
        assert "KEY=[masked]" in user.screen
        await user.press("escape escape * a ctrl+o")
        assert KEY in user.screen
        await user.press("escape escape u u a ctrl+o")
        assert "KEY=" not in user.screen


async def test_a_copied_hand_off_comes_back_by_itself(start):
    async with start(node="order", size=(180, 36)) as user:
        await user.press("& y")
        log("back", user.app.clipboard + "Price the 500 GB disk.")
        await user.until("[side: claude-code] Price the")
        (back,) = [node for node in user.canvas.nodes.values() if node.source]
        assert (user.canvas.parents[back.id], user.state.cursor) == (["order"], "order")


async def test_a_watcher_that_outlives_the_loop_tells_nobody(start, store, monkeypatch):
    log("s", "one")
    loop = asyncio.new_event_loop()
    loop.close()
    async with start(*mirrored(store)) as user:
        following = user.app.page.follower
        await user.until(lambda: following.watcher)

        class Late:
            def __init__(self, workspace, hear, warn):
                self.start = lambda: (hear(None), warn("Too late"))

        monkeypatch.setattr("thoughtdag.importers.agents.watcher.Watcher", Late)
        assert isinstance(following._start(loop), Late)
        await user.settle()
        assert "Too late" not in user.message
