from datetime import timedelta

import pytest

from tests.fake_model import Answer
from tests.long_talk import long_talk
from tests.tui.memory_logs import TO_BILLING, billing, visit_memory
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.settings import load_settings, save_setting


@pytest.fixture
def talk(store):
    return store.add([NewCanvas("Checkout", long_talk())])[0]


async def test_a_row_leads_to_its_node_on_any_canvas(start, model, talk):
    model.script.append(Answer(usage={"prompt_tokens": 1200, "completion_tokens": 34, "cost": 0.5}))
    async with start(talk, "t2", size=(80, 24)) as user:
        await user.press("r")
        await user.answers()
        await user.press("escape g $")
        assert "Today: 1,234 tokens, and 0.50 in cost" in user.screen
        await user.press("tab tab")
        assert user.row("pgbouncer").split()[-6:-1] == ["1", "1,200", "34", "-", "0.5000"]
        await user.press("enter")
        assert user.state.cursor == "t2"
        await user.press("ctrl+n escape $ c")
        assert "No model has been called" in user.screen
        await user.press("c tab enter enter")
        assert (user.state.workspace.id, user.state.cursor) == (talk.id, "t2")


async def test_a_budget_set_in_the_view_asks_before_anything_is_sent(start, model, talk, paths):
    async with start(talk, "t10") as user:
        await user.press("$ b x enter")
        assert "whole number" in user.message
        await user.press("ctrl+u 5 0 enter")
        assert "Today: 0 of 50 tokens" in user.screen and load_settings(paths).budget.tokens == 50
        before = user.canvas.nodes
        await user.press("escape r enter")
        assert "50 tokens would be passed" in user.screen
        await user.press("escape")
        assert not model.paths and user.canvas.nodes == before
        for keys, calls in (("r y", 1), ("r t", 2), ("r", 3)):
            await user.press(keys)
            await user.answers()
            assert len(model.requests) == calls
        await user.press("$ b 6 0 enter escape r")
        assert "60 tokens is used up" in user.screen


async def test_replay_blame_repair_and_condensing_ask_too(start, model, talk, paths):
    save_setting(paths, "budget.tokens", 1)
    async with start(talk, "t8") as user:
        for keys in ("I m", "c enter m", "r", "escape x P enter", "u k R r", "V"):
            await user.press(keys)
            assert "Pass the budget?" in user.screen, (keys, user.screen)
            await user.press("escape")
        assert not model.paths


async def test_a_dossier_asks_after_its_price(start, model, paths):
    billing(paths)
    save_setting(paths, "budget.tokens", 1)
    async with start(None) as user:
        await visit_memory(user, f"{TO_BILLING} B enter")
        assert "Pass the budget?" in user.screen
        await user.press("escape")
        assert not model.requests and not user.app.page.jobs.busy


async def test_the_composer_says_what_is_cached_for_as_long_as_it_is(start, model, talk, monkeypatch):
    usage = {"prompt_tokens": 900, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 128}}
    model.script.append(Answer(usage=usage))
    async with start(talk, "t10") as user:
        await user.press("r")
        await user.answers()
        await user.press("i")
        assert "≈128 cached" in user.screen
        monkeypatch.setattr("thoughtdag.core.usage.cache.LIFE", timedelta(0))
        await user.press("x")
        assert "cached" not in user.screen
