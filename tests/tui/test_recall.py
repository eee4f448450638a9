import threading

import pytest

from tests.fake_model import Answer
from tests.importers.agents.indexed import talk
from thoughtdag.core.memory.profile import profile
from thoughtdag.services import recall

QUESTION = "How many parts does a depot crate hold?"


@pytest.fixture(autouse=True)
def history(scratch_home):
    talk("s", ("Count the depot crates", "Each depot crate holds 30 parts."))
    talk("t", ("Name a sourdough flour", "Rye flour ferments quickly."))


def sent(model):
    return str(model.requests[-1])


async def test_recall_is_seen_before_it_is_sent(start, model):
    async with start("c") as user:
        await user.ask(QUESTION)
        assert model.requests == []
        assert "Not sent yet: memory brings 1 excerpt" in user.message
        assert "holds 30 parts" in user.screen
        await user.press("enter")
        await user.answers()
        assert "holds 30 parts" in sent(model)
        await user.press("escape i ] space r")
        await user.answers()
        assert "holds 30 parts" not in sent(model)


@pytest.mark.parametrize(("keys", "calls"), [("enter", 0), ("tab tab enter", 1), ("ctrl+l escape enter", 1)])
async def test_a_count_alone_is_not_having_seen_it(start, model, keys, calls):
    async with start("c") as user:
        await user.type(f"a{QUESTION}")
        await user.until("recalls 1")
        await user.press(keys)
        await user.answers()
        assert len(model.requests) == calls


async def test_the_same_exchange_is_brought_once(start, model):
    talk("again", ("Count the depot crates", "Each depot crate holds 30 parts."))
    async with start("c") as user:
        await user.ask(QUESTION)
        assert "memory brings 1 excerpt" in user.message


@pytest.mark.parametrize("keys", ["ctrl+l space escape", "ctrl+n"])
async def test_it_can_be_struck_or_switched_off_for_one_question(start, model, keys):
    async with start("c", size=(80, 24)) as user:
        await user.type(f"a{QUESTION}")
        await user.until("recalls 1")
        await user.press(f"{keys} enter")
        await user.answers()
        assert len(model.requests) == 1 and "30 parts" not in sent(model)
        await user.type(f"A{QUESTION}")
        await user.until("recalls 1")


async def test_typing_never_asks_the_decision_model(start, model, monkeypatch):
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    model.script.append(Answer('{"topics": [], "detail": true, "excerpts": []}'))
    async with start("c") as user:
        await user.type(f"a{QUESTION}")
        await user.until("recalls 1")
        assert model.requests == []
        await user.press("enter")
        await user.answers()
        assert "30 parts" in str(model.requests[0]) and "30 parts" not in str(model.requests[1])


async def test_a_related_conversation_is_found_by_the_models_words_and_cited(start, model):
    async with start("c") as user:
        await user.type("aWhich grain suits bread?")
        await user.press("ctrl+s tab ] ] enter")
        assert "Nothing in your history" in user.screen
        model.script.append(Answer('["sourdough", "flour", "rye"]'))
        await user.press("m")
        await user.press("G enter c p")
        assert "Rye flour ferments quickly." in user.screen


async def test_what_a_rule_notices_is_one_key_away_and_can_be_taken_back(start, model, paths):
    async with start("c") as user:
        await user.ask("From now on, always answer in French.")
        await user.until("Proposed for Preferences")
        assert profile.memory_block(paths) == ""
        await user.press("ctrl+y")
        await user.type("aHello")
        await user.press("ctrl+o")
        assert "[Memory]" in user.screen
        await user.press("escape escape Z a ctrl+o")
        assert "[Memory]" not in user.screen


async def test_a_near_miss_needs_no_second_enter_and_can_be_brought(start, model):
    question = "How do I stack a depot crate?"
    async with start("c") as user:
        await user.ask(question)
        await user.answers()
        assert len(model.requests) == 1 and "30 parts" not in sent(model)
        await user.press("escape")
        await user.type(f"A{question}")
        await user.press("ctrl+l")
        assert "depot, crate in the question, but" in user.screen
        await user.press("space escape enter")
        await user.answers()
        assert "30 parts" in sent(model)


async def test_a_question_does_not_wait_for_a_long_index_and_its_answer_says_so(start, model, monkeypatch):
    released, refresh = threading.Event(), recall.refresh

    def slow(services, progress):
        while not released.wait(0.02):
            progress(10**6, 10**8)
        refresh(services, progress)

    monkeypatch.setattr(recall, "refresh", slow)
    async with start("c") as user:
        try:
            await user.type(f"a{QUESTION}")
            await user.until("indexing 1%")
            await user.press("enter")
            await user.answers()
            assert len(model.requests) == 1
            await user.until("recall saw only a part of your history")
        finally:
            released.set()
        await user.type(QUESTION)
        await user.until("recalls 1")
