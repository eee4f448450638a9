import asyncio
import socket
from functools import partial

import pytest

from tests.fake_model import Answer, Fail
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.edits import SYNTHESIS
from thoughtdag.core.materials.drafts import Draft
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.tui.canvas.state import CanvasState
from thoughtdag.tui.jobs import Jobs


def sent(model):
    return [message["content"] for message in model.requests[-1]["messages"]]


@pytest.mark.smoke
async def test_switching_a_wire_off_changes_the_request_and_the_answer(start, model):
    model.reply = lambda messages: "It is PELICAN." if "PELICAN" in messages[0]["content"] else "No idea."
    async with start("Words") as user:
        await user.ask("The word is PELICAN.")
        await user.ask("Which word?")
        assert user.state.node.answer == "It is PELICAN."
        assert "●" in user.lane("The word is")

        await user.press("w space")
        assert "○" in user.lane("The word is")
        assert "↻ stale" in user.lane("◉")
        await user.press("r")
        await user.answers()
        assert sent(model) == ["Which word?"]
        assert "No idea." in user.screen
        assert "v2/2" in user.lane("◉")

        await user.press("d")
        assert "− user: The word is PELICAN." in user.screen


async def test_the_preview_and_its_price_are_what_is_sent(start, model):
    async with start(node="order") as user:
        await user.type("aAnd for 30 backups?")
        price = user.row("sends ≈").split("≈")[1].split()[0]
        await user.press("ctrl+o")
        blocks = user.app.page.dialog.document.blocks
        previewed = "\n".join(block.pieces[0][0] for block in blocks if block.margin)
        assert f"≈{price} tokens" in user.row("This sends")
        assert not model.paths

        await user.press("enter")
        await user.answers()
        assert "\n".join(sent(model)) == previewed
        assert "of 8,000" in user.row("sends ≈")


async def test_a_new_root_a_passage_a_merge_and_a_synthesis(start, model):
    async with start(node="plan") as user:
        await user.ask("Alone", key="A")
        assert sent(model) == ["Alone"]

        await user.press("g j b j h enter")
        await user.type("Why?")
        await user.press("enter")
        await user.answers()
        assert sent(model)[-2:] == [
            '[Regarding this passage: "Leave some headroom on top of their total"]',
            "Why?",
        ]

        await user.press("escape space k space")
        assert "Merge 2 nodes" in user.screen
        await user.press("+ enter")
        await user.answers()
        assert len(user.canvas.parents[user.state.cursor]) == 2
        assert {"Alone", "Why?"} < set(sent(model))
        assert sent(model)[-1] == SYNTHESIS


async def test_answers_stream_side_by_side_and_a_stop_keeps_the_text(start, model):
    model.reply = "Half of the answer."
    model.hold()
    async with start("Two") as user:
        await user.press("a 1 enter escape A 2 enter")
        await user.until(lambda: "Half" in user.screen and len(model.requests) == 2)
        assert "2 answering" in user.screen

        await user.press("3 enter")
        assert "still coming" in user.message
        await user.press("escape S")
        await user.until("1 answering")
        model.release()
        await user.answers()
        first, second = (node.version for node in user.canvas.nodes.values())
        assert (first.answer, first.status) == ("Half of the answer.", "done")
        assert (second.answer, second.status) == ("Half", "stopped")
        assert user.state.draft.question == "3"


async def test_undoing_a_question_stops_its_answer(start, model):
    model.hold()
    async with start("Undo") as user:
        await user.press("a 1 enter")
        await user.until(lambda: user.state.jobs.generations[user.state.cursor].text)
        await user.press("escape u")
        await user.answers()
        assert not user.canvas.nodes
        await user.press("U")
        assert (user.state.node.answer, user.state.node.version.status) == ("I", "stopped")


async def test_how_an_answer_ended_is_shown(start, model):
    model.script += [
        Answer("Cut", None),
        Answer("Long", "length", reasoning="Hm"),
        Fail(400, "Bad [/] thing"),
    ]
    async with start("Ends") as user:
        await user.ask("one")
        assert "interrupted" in user.row("◉")
        await user.ask("two")
        assert "cut short" in user.row("◉")
        assert "┊ Hm" in user.screen
        await user.ask("three")
        assert "Bad [/] thing" in user.message
        assert (user.state.node.question, user.state.node.answer) == ("three", "")
        await user.press("r")
        await user.answers()
        assert len(user.state.node.versions) == 1
        assert "Hm" not in sent(model)


async def test_a_question_for_a_server_that_is_down_comes_back(start, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TDAG_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        monkeypatch.setenv("TDAG_MODEL", "gone")
        async with start(node="plan") as user:
            before = user.canvas.nodes
            await user.ask("Anyone there?")
            assert "Your question is back" in user.message
            assert (user.canvas.nodes, user.state.draft.parents) == (before, ("plan",))
            assert not user.state.unsent
            assert user.app.page.composer.field.text == "Anyone there?"


async def test_a_request_over_the_window_is_refused_with_a_remedy(start, model):
    model.window = 100
    async with start(node="order") as user:
        await user.ask("More?")
        assert "Heaviest" in user.message
        assert "too long" in user.row("sends ≈")
        assert not model.requests


async def test_a_long_paste_and_a_new_line_do_not_send(start, model):
    async with start("Paste") as user:
        await user.press("a x ctrl+j")
        await user.paste("line\r" * 200)
        await user.press("y z backspace")
        assert not model.paths
        await user.press("enter")
        await user.answers()
        assert sent(model) == ["x\n" + "line\n" * 200 + "y"]


async def test_the_draft_and_the_cursor_are_there_after_a_restart(start):
    async with start(node="right") as user:
        await user.type("vaNot yet sent")
    async with start(None) as user:
        assert (user.state.cursor, user.state.view) == ("right", "tree")
        assert "draft kept" in user.screen
        await user.press("a ctrl+s")
        assert user.state.node.question == "Not yet sent"
        assert user.canvas.parents[user.state.cursor] == ["right"]


async def test_a_sibling_has_the_same_request(start, model):
    async with start(node="order") as user:
        expected = user.state.request().messages
        await user.press("s")
        await user.answers()
        assert user.state.cursor != "order"
        assert model.requests[0]["messages"] == expected


async def test_a_replay_is_priced_runs_that_set_and_undoes_at_once(start, model):
    async with start(node="plan") as user:
        await user.press("e ! enter j j x")
        await user.press("G P")
        assert "4 of 4 turns" in user.screen
        assert not model.paths
        await user.press("enter")
        await user.answers()
        assert len(model.requests) == 4
        assert "Forget that" not in str(model.requests)
        assert "stale" not in user.row("9 nodes")
        await user.press("u")
        assert "4 stale" in user.screen


async def test_a_stopped_replay_leaves_the_rest_stale(start, model):
    model.hold()
    async with start(node="plan") as user:
        await user.press("e ! enter P enter")
        await user.until(lambda: model.requests)
        await user.press("S")
        await user.answers()
        assert len(model.requests) == 1
        assert "5 stale" in user.screen
        assert user.canvas.nodes["measured"].version.origin == "example"


async def test_an_answer_goes_on_while_another_canvas_is_open(start, model, store):
    model.hold()
    async with start("First") as user:
        await user.press("a 1 enter")
        first = user.state
        await user.press("escape ctrl+n escape")
        assert "New canvas" in user.screen
        model.release()
        await first.jobs.idle()
        await user.type("Cfirst")
        await user.press("enter")
        assert user.state.node.answer == "I read 1 messages."


async def change_elsewhere(user, store, edit):
    other = Workspace(store, store.find(user.state.workspace.id))
    await asyncio.to_thread(other.commit, edit)
    await user.until(lambda: user.canvas.nodes == other.canvas.nodes)


@pytest.mark.parametrize(
    "edit",
    [partial(edits.rewrite, id="plan", answer="Unseen"), partial(wiring.delete, ids=["right"])],
)
async def test_a_request_that_changed_behind_its_preview_is_not_sent(start, model, store, edit):
    async with start(node="right") as user:
        await user.press("a q ctrl+o")
        await change_elsewhere(user, store, edit)
        await user.press("enter")
        assert "Not sent" in user.message
        assert not model.paths


async def test_a_slow_poll_does_not_replace_the_refusal(start, model, store, monkeypatch):
    async with start(node="right") as user:
        await user.press("a q ctrl+o")
        page, go_on = user.app.page, asyncio.Event()
        monkeypatch.setattr(page.follower, "ensure", go_on.wait)
        await change_elsewhere(user, store, partial(wiring.delete, ids=["right"]))
        assert "removed elsewhere" in user.message
        await user.press("enter")
        go_on.set()
        await user.until(lambda: not page._polling)
        assert "Not sent" in user.message


async def test_a_replay_that_changed_behind_its_price_is_priced_again(start, model, store):
    async with start(node="plan") as user:
        await user.press("e ! enter P")
        price = user.row("tokens in")
        await change_elsewhere(user, store, partial(edits.rewrite, id="plan", answer="long " * 500))
        await user.press("enter")
        assert user.row("tokens in") != price
        assert not model.paths


async def test_a_paste_opens_the_composer_and_joiners_can_be_typed(start):
    async with start(node="plan") as user:
        await user.paste("Dx")
        await user.type("می\u200cخواهم\u3000")
        assert user.app.page.composer.field.text == "Dxمی\u200cخواهم\u3000"
        assert len(user.canvas.nodes) == 9


async def test_a_synthesis_sets_a_draft_aside(start):
    async with start(node="right") as user:
        await user.press("a m i n e escape space k space +")
        assert user.app.page.composer.field.text == SYNTHESIS
        assert "1 unsent" in user.screen
        await user.press("ctrl+r")
        assert (user.state.draft.question, user.state.draft.parents) == ("mine", ("right",))


async def test_two_panes_keep_both_their_drafts(start, store):
    async with start() as user:
        await user.press("a o n e escape")
        await user.app.page.save()
        other = CanvasState(user.app.services, store.canvases()[0], Jobs())
        other.draft = Draft("two")
        other.save(leaving=True)
    async with start(None) as user:
        assert {draft.question for draft in (user.state.draft, *user.state.unsent)} == {"one", "two"}


async def test_a_stop_reaches_another_canvas(start, model):
    model.hold()
    async with start("First") as user:
        await user.press("a 1 enter")
        first = user.state
        await user.press("escape ctrl+n escape")
        assert "answering on another canvas" in user.screen
        await user.press("S")
        await first.jobs.idle()
        assert [node.version.status for node in first.workspace.canvas.nodes.values()] == ["stopped"]
