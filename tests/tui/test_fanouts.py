import re

from tests.fake_forms import chat
from tests.fake_model import Answer, Fail, Raw
from thoughtdag.core.graph import edits

STREAM = {"content-type": "text/event-stream"}


def said(request):
    return "\n".join(message["content"] for message in request["messages"])


def fan(user):
    return [node for node in user.canvas.nodes.values() if node.fan]


async def three_ways(user):
    await user.type("Why?")
    await user.press("f6 space j space j space")


async def test_one_price_then_a_lesson_and_a_merge(start, model):
    async with start("c") as user:
        await user.press("a")
        await three_ways(user)
        price = re.search(r"3 answers, none seeing another: (≈\d+)", user.screen)[1]
        await user.press("p")
        assert f"sends {price} tokens" in user.screen
        await user.press("enter")
        await user.answers()
        assert len(model.requests) == 3
        await user.press("m ctrl+u N o . enter + enter")
        await user.answers()
        merged = said(model.requests[-1])
        assert all(text in merged for text in ("[Note]\nNo.", "as a skeptic", "as a code reviewer"))
        assert "fair reviewer" not in merged


async def test_narrow_shows_them_in_turn_and_keeping_one_archives_the_rest(start, model):
    model.reply = lambda messages: f"Said {messages[-1]['content'][13:22]}."
    async with start("c", size=(80, 24)) as user:
        await user.press("a")
        await three_ways(user)
        model.hold()
        await user.press("enter")
        await user.until(lambda: len(model.requests) == 3)
        await user.press("enter")
        assert "still being answered" in user.message
        model.release()
        await user.answers()
        await user.press("l")
        await user.until("Said a skeptic.")
        assert user.screen.count("Said a ") == 1
        await user.press("enter")
        assert [node.archived for node in fan(user)] == [True, False, True]
        assert user.state.draft.parents == (fan(user)[1].id,)
        await user.press("escape u u")
        assert not user.canvas.nodes


async def test_a_failed_branch_is_asked_again_from_its_column(start, model):
    model.script.append(Fail(400))
    async with start("c") as user:
        await user.press("a")
        await three_ways(user)
        await user.press("enter")
        await user.answers()
        assert "1 of 3 answers failed" in user.message
        failed = [node.version.status for node in fan(user)].index("failed")
        await user.press("l " * failed + "r")
        await user.answers()
        assert all(node.answer for node in fan(user))


async def test_a_context_that_changed_under_the_price_is_not_sent(start, model):
    async with start("c") as user:
        await user.ask("First?")
        first = user.state.cursor
        await user.press("a")
        await three_ways(user)
        user.state.workspace.commit(lambda canvas: edits.rewrite(canvas, first, answer="Other."))
        await user.press("enter")
        assert "context changed" in user.message
        assert (len(model.requests), user.state.draft.question) == (1, "Why?")


async def test_a_reviewer_follows_in_view_pauses_and_is_brought_in(start, model):
    model.reply = lambda messages: "Hasty." if messages[0]["role"] == "system" else "Yes."
    async with start("c", size=(80, 24)) as user:
        await user.ask("First?")
        await user.press("; j f")
        await user.answers()
        critic = user.state.cursor
        await user.press("escape k a")
        assert re.search(r"skeptic follows, \+≈\d+, 10 left", user.screen)
        await user.type("Second?")
        await user.press("enter")
        await user.answers()
        assert len(user.canvas.nodes[critic].versions) == 2
        assert "9 left" in user.screen
        assert "Hasty." not in said(model.requests[2])
        await user.press("f7 M o r e enter")
        await user.answers()
        assert (len(model.requests), "follows," in user.screen) == (5, False)
        await user.press("escape ; enter")
        assert "Criticism from skeptic" in user.screen.partition("Ask from")[0]
        await user.press("S o ? enter")
        await user.answers()
        assert said(model.requests[-1]).endswith("Criticism from skeptic\n\nHasty.\nSo?")


async def test_a_reviewer_that_is_still_writing_reads_the_next_answer_afterwards(start, model):
    async with start("c") as user:
        await user.ask("First?")
        model.hold()
        await user.press("; f")
        critic = user.state.cursor
        await user.until(lambda: len(model.requests) == 2)
        model.script.append(Raw(b"".join(chat(Answer(), "Quick.", model.requests[0])), headers=STREAM))
        await user.press("k a N o w ? enter")
        await user.until(lambda: user.state.unreviewed)
        model.release()
        await user.answers()
        assert len(user.canvas.nodes[critic].versions) == 2
        assert "Quick." in said(model.requests[-1])
