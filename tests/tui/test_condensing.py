import pytest

from tests.fake_model import Answer, Fail
from tests.long_talk import long_talk
from thoughtdag.core.store.records import NewCanvas


@pytest.fixture
def talk(store):
    return store.add([NewCanvas("Checkout", long_talk())])[0]


async def test_with_no_runs_it_says_why(start):
    async with start() as user:
        await user.press("c")
        assert "among the last 3 of a branch" in user.message


async def test_moving_to_a_run_lights_it_in_the_graph(start, talk):
    async with start(talk, "t10", size=(80, 24)) as user:
        await user.press("c")
        assert [user.row(f" {text}")[2] for text in ("Should we cache", "How do I restart")] == ["●", "○"]
        await user.press("j")
        assert [user.row(f" {text}")[2] for text in ("Should we cache", "How do I restart")] == ["○", "●"]


async def test_an_instruction_and_an_edit_change_nothing_until_the_build(start, talk, model):
    model.reply = "- The proxy log. A pool of 32."
    async with start(talk, "t10", size=(80, 24)) as user:
        before, request = user.canvas.nodes, user.state.request().messages
        await user.press("c enter")
        assert not model.paths
        await user.press("enter")
        await user.answers()
        await user.press("r h i enter")
        await user.answers()
        await user.press("e ! enter B")
        assert model.requests[-1]["messages"][1]["content"].endswith("user: hi")
        assert "No run is approved" in user.message
        await user.press("escape escape")
        assert (user.canvas.nodes, user.state.cursor) == (before, "t10")

    async with start(None, size=(80, 24)) as user:
        await user.press("c y")
        assert "A pool of 32.!" in user.screen
        assert "used later" in user.row("− 5433")
        await user.press("tab enter")
        assert "− 5433" not in user.screen
        await user.press("y n B")
        assert user.state.node.copied_from == "t10"
        assert user.state.request().messages[1]["content"].endswith("of 32.!\n\n> It listens on port 5433.")
        assert "f shows the original" in user.screen and "t0" not in user.state.drawing.order
        await user.press("u")
        assert user.canvas.nodes == before
        assert user.state.request().messages == request


async def test_a_distill_node_opens_its_run_and_comes_back(start, talk):
    async with start(talk) as user:
        await user.press("c enter e")
        await user.answers()
        assert "brief, with no model" in user.screen
        await user.press("y y B")
        distill = user.state.cursor
        assert "≡" in user.lane("[condensed]")
        await user.press("f")
        assert (user.state.cursor, user.state.matches) == ("t0", {"t0", "t1", "t2", "t3"})
        await user.press("j x f")
        assert user.state.cursor == distill
        assert "its run or its context changed" in user.screen
        await user.press("r e")
        await user.press("y")
        assert distill not in user.canvas.stale
        assert "Redis" not in user.state.node.answer


async def test_distilling_streams_goes_on_behind_the_canvas_and_can_be_stopped(start, talk, model):
    model.reply = "Halfway there."
    model.hold()
    async with start(talk) as user:
        await user.press("c enter m")
        await user.until("Halfway")
        await user.press("y")
        assert "still being distilled" in user.message
        await user.press("escape escape")
        await user.until("distilling 1 of 2")
        await user.press("S")
        await user.answers()
        assert "0 of 2 are done" in user.message
        assert len(model.requests) == 1


async def test_a_failure_and_a_distillate_that_is_too_long_are_shown(start, talk, model):
    model.script += [Answer("pool connections " * 600), Fail(400, "Broken [/]")]
    async with start(talk) as user:
        await user.press("c enter m")
        await user.answers()
        assert "Broken [/]" in user.message
        assert "✗ failed" in user.screen
        await user.press("g")
        assert "longer than the run" in user.screen


async def test_a_crowded_window_offers_condensing_and_both_trees_are_compared(start, talk, model):
    model.window = 700
    model.reply = lambda messages: "It was 840 ms." if "840" in str(messages) else "It was unknown."
    async with start(talk, "t10") as user:
        await user.ask("And?")
        assert "ctrl+t condenses" in user.message
        await user.press("ctrl+t escape enter e")
        await user.answers()
        await user.press("y y B")
        assert "condenses" not in user.row("sends ≈")
        assert user.state.draft.question == "And?"

        model.window = 8000
        await user.press("F p 9 9 enter")
        await user.answers()
        assert "archive the original" in user.screen
        assert user.row("Original").count("sends ≈") == 2
        assert user.screen.count("It was") >= 2
        await user.press("x")
        assert user.canvas.nodes["t0"].archived
        assert not user.state.node.archived
        assert "stale" not in user.screen


async def test_fitting_checks_only_the_oldest_run_that_is_needed(start, talk):
    async with start(talk, "t10", size=(80, 24)) as user:
        size = user.state.request().tokens
        await user.press("c t ctrl+u")
        await user.type(str(size - 10))
        await user.press("enter")
        review = user.app.page.review
        assert [review.entry(run).checked for run in review.runs] == [True, False]
