import pytest

from tests.fake_model import Fail
from tests.long_talk import long_talk
from tests.pictured import BLIND, DATA, with_image
from thoughtdag.core.store.records import NewCanvas


@pytest.fixture
def talk(store):
    return store.add([NewCanvas("Checkout", with_image(long_talk(), "t0"))])[0]


async def test_the_preview_the_receipt_and_the_diff_tell_of_an_image_without_its_base64(start, model, talk):
    async with start(talk, "t0") as user:
        for _ in range(2):
            await user.press("r")
            await user.answers()
        for id, keys in (("preview", ""), ("sent_body", ""), ("diff", "enter")):
            await user.press(f"{user.app.keymap.key(id)} {keys}")
            assert "6 KB, id" in user.screen and DATA[:20] not in user.screen
            await user.press("escape")


async def test_a_refused_image_hands_the_question_back(start, model, talk):
    model.script.append(Fail(400, BLIND))
    async with start(talk, "t0", size=(80, 24)) as user:
        before = user.canvas.nodes
        await user.ask("What is it?")
        await user.until(lambda: "Your question is back" in user.message)
        assert "“chart.png”" in user.screen and user.state.draft.question == "What is it?"
        assert user.canvas.nodes == before
