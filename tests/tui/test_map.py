import pytest

from tests.graphs import content
from tests.tui.test_snapshots import NARROW, matches  # noqa: F401
from thoughtdag.core.graph.model import FileChange, Step
from thoughtdag.core.store.records import NewCanvas


@pytest.fixture
def long(store):
    """A chain of 160 turns with two marks, a commit and a short branch."""
    turns = {
        f"t{n}": {
            "question": f"What does a pool of {n} do to latency?",
            "created": f"2026-11-{3 + n // 30:02}T12:00",
        }
        for n in range(160)
    }
    turns["t39"] |= {"mark": "decision", "takeaway": "Postgres advisory locks, not Redis"}
    turns["t120"] |= {"mark": "open", "question": "Who owns the nightly job?"}
    turns["t130"] |= {"steps": (Step("c1", "call", "", changes=(FileChange("db/locks.py"),)),)}
    turns["t140"] |= {"steps": (Step("c1", "call", "", commits=(("3f2a91c0", "Take the lock first"),)),)}
    turns["t159"] |= {"question": "Write the migration"}
    side = {"question": "Could we retry the POSTs?", "branch": "retries", "created": "2026-11-20T12:00"}
    made = content(">".join(turns) + " t60>side", side=side, **turns)
    return store.add([NewCanvas("pools", made)])[0]


async def test_the_map_fits_one_screen(start, long, matches):  # noqa: F811
    async with start(long, "t159", NARROW) as user:
        await user.press("v v g j j j")
        assert await matches(user, "map")


async def test_a_stretch_unfolds_and_folds_again(start, long):
    async with start(long, "t0", NARROW) as user:
        await user.press("v v j")
        assert "▌┊" in user.lane("38 turns") and "enter unfold" in user.screen
        await user.press("enter j j")
        assert user.state.cursor == "t3" and "38 turns" not in user.graph
        await user.press("z")
        assert "▌┊" in user.lane("38 turns")
        await user.press("j z")
        assert "always stands" in user.message
        await user.press("v")
        assert (user.state.view, user.state.cursor) == ("lanes", "t39")


async def test_the_cursor_is_led_into_stretches_and_the_map_sorts_by_time(start, long):
    async with start(long, "t20", NARROW) as user:
        await user.press("v v")
        assert "▌◉" in user.lane("pool of 20 ")
        await user.press("/ 7 enter n n n")
        assert user.state.cursor == "t37" and "▌◉" in user.lane("pool of 37 ")
        await user.run("by time")
        await user.press("G")
        assert user.state.cursor == "side" and "Map, by time" in user.graph


async def test_takeaways_wait_for_approval_and_undo_together(start, store, model):
    model.reply = "1 | none | a | First\n2 | decision | b | Second\n3 | open | c | Third"
    async with start(store.add([NewCanvas("three", content("a>b>c"))])[0], size=NARROW) as user:
        before = user.canvas.nodes
        await user.run("takeaways")
        assert "tokens from 3 turns" in user.screen and not model.requests
        await user.press("y")
        await user.answers()
        assert "3 of 3 turns" in user.message and user.canvas.nodes == before
        await user.run("takeaways")
        await user.press("j space y")
        saved = [(node.version.takeaway, node.version.mark) for node in user.canvas.nodes.values()]
        assert saved == [("First", ""), ("Second", "decision"), ("Third", "")] and not user.canvas.stale
        await user.press("u")
        assert user.canvas.nodes == before


async def test_a_folded_row_gives_the_days_that_it_covers(start, long):
    async with start(long, "t0", NARROW) as user:
        await user.press("v v")
        assert "3–4 Nov" in user.lane("38 turns") and "12:00" in user.lane("advisory locks")
        assert "7 Nov" in user.lane("locks.py")
