import threading
import time

from tests.fake_model import Answer, Fail
from tests.tui.user import key_event
from thoughtdag.core.repair import damage


def poisoned(messages):
    text = str(messages)
    return "Order 1 TB." if "Going back" in text or "700 GB" in text else "Order 500 GB."


async def test_a_wrong_turn_is_repaired_asked_again_and_compared(start, model):
    model.reply = poisoned
    async with start(node="wrong", size=(80, 24)) as user:
        await user.press("R")
        assert "repeats 50 GB; derives 700 GB" in user.screen
        assert "1 turn would still echo it" in user.screen
        await user.press("p")
        await user.answers()
        assert [id for id, node in user.canvas.nodes.items() if node.archived] == ["wrong", "spread"]
        await user.press("V")
        assert "Before and after" in user.screen and "500" in user.screen
        await user.press("escape u u")
        assert not any(node.archived for node in user.canvas.nodes.values())


async def test_the_smallest_repair_is_chosen_turn_by_turn_and_resumed(start, model):
    model.script += [Fail(400), Answer("280 GB.")]
    async with start(node="wrong") as user:
        await user.press("R t")
        assert "recompute ● How much" in user.screen
        await user.press("j space")
        assert "would still echo it" in user.screen
        await user.press("space space y")
        await user.answers()
        assert "R carries on" in user.message
        await user.press("R c")
        await user.answers()
        assert user.canvas.nodes["spread"].answer == "280 GB."
        await user.press("u")
        assert not user.canvas.nodes["wrong"].archived and "700" in user.canvas.nodes["spread"].answer


async def test_blame_shows_its_trials_and_leads_into_repair(start, model):
    model.reply = poisoned
    async with start(node="order") as user:
        before = user.canvas
        await user.press("I b")
        await user.type("1 TB")
        await user.press("enter")
        await user.until("earliest first: “Forget that measurement")
        assert "intervention on the input" in user.screen and user.state.workspace.canvas is before
        await user.press("enter")
        assert "is wrong" in user.screen and user.state.cursor == "wrong"


async def test_the_user_can_judge_each_reply(start, model):
    async with start(node="spread") as user:
        await user.press("I m")
        for calls in (1, 2):
            await user.until(
                lambda calls=calls: len(model.requests) == calls and "answer right?" in user.screen
            )
            await user.press("y")
        await user.until("nothing to find")


async def test_the_check_up_jumps_and_fixes_and_a_suggestion_waits_to_be_accepted(start):
    async with start(node="order") as user:
        await user.press("W")
        await user.type("nightly")
        await user.press("enter p #")
        assert "adds no turn" in user.screen
        await user.press("space")
        assert not user.canvas.between("plan", "order")
        await user.press("enter")
        assert user.state.cursor == "guide"
        await user.type("AWhat does the supplier sell?")
        await user.press("ctrl+s %")
        assert "connect" in user.screen and not user.canvas.incoming[user.state.cursor]
        await user.press("enter")
        assert user.canvas.between("vendor", user.state.cursor)


async def test_echoes_are_looked_for_once_with_progress_and_escape_ends_the_work(start, monkeypatch):
    ended, searches = threading.Event(), []

    def endless(canvas, bad, values, followers, progress):
        searches.append(bad)
        try:
            while True:
                progress(6, 2000)
                time.sleep(0.01)
        finally:
            ended.set()

    async with start(node="wrong") as user:
        monkeypatch.setattr(damage, "echoes", endless)
        await user.app.on_event(key_event("R"))
        await user.until("Looking for echoes: 7 of 2,000")
        await user.press("escape")
        await user.until(ended.is_set)
        assert not user.app.page.dialog
        monkeypatch.setattr(damage, "echoes", lambda canvas, bad, *_: searches.append(bad) or {})
        await user.press("R")
        assert "Prune it alone" in user.screen and searches == ["wrong", "wrong"]
