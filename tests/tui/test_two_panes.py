"""A workspace beside another workspace, an editor or a command."""

from pathlib import Path

import pytest

from tests.fake_model import Answer, FakeModel
from thoughtdag.core.graph import edits
from thoughtdag.core.memory.profile import profile
from thoughtdag.core.memory.withdrawals import erase_canvas
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.store.unsaved import UnsavedEdits
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.tui.canvas.state import CanvasState
from thoughtdag.tui.jobs import Jobs


def elsewhere(user, store, id, **texts):
    workspace = Workspace(store, store.find(user.state.workspace.id))
    workspace.commit(lambda canvas: edits.rewrite(canvas, id, **texts))


@pytest.mark.parametrize("other", ["right", "wrong"])
async def test_two_panes_keep_both_their_unsaved_edits(start, store, paths, other):
    async with start(node="right") as user:
        pane = CanvasState(user.app.services, store.find(user.state.workspace.id), Jobs())
        await user.type("EMine")
        await user.press("escape")
        await user.app.page.save()
        pane.unsaved[f"answer {other} 0"] = "Theirs"
        pane.save()
    kept = UnsavedEdits(store, pane.workspace.id, "unsaved")
    assert "Mine" in kept.gathered("answer right 0") and "Theirs" in kept.gathered(f"answer {other} 0")


async def test_an_editor_does_not_overwrite_an_edit_that_was_made_meanwhile(start, store):
    async with start(node="right") as user:
        await user.type("EMine")
        elsewhere(user, store, "right", answer="Theirs")
        await user.press("enter")
        *_, theirs, mine = user.canvas.nodes["right"].versions
        assert (theirs.answer, "Mine" in mine.answer) == ("Theirs", True)
        assert "changed elsewhere" in user.message


async def test_enter_after_a_preview_that_is_out_of_date_sends_nothing(start, store, model):
    async with start(node="right") as user:
        await user.type("aAnd so?")
        await user.press("ctrl+o")
        elsewhere(user, store, "right", answer="Unseen")
        await user.press("escape enter")
        assert "Not sent" in user.message and model.requests == []
        await user.press("enter")
        await user.answers()
        assert "Unseen" in str(model.requests)


async def test_a_model_that_is_connected_elsewhere_is_taken_up(start, paths):
    with FakeModel() as server:
        async with start("c") as user:
            Connections(paths).choose(Model(Endpoint("lab", "openai", server.url), "m"))
            await user.until("The model is now lab/m")
            await user.ask("Hello")
            assert len(server.requests) == 1 and "m · lab" in user.screen


async def test_nothing_is_saved_for_a_canvas_that_was_erased(start, store):
    async with start("c") as user:
        id = user.state.workspace.id
        await user.type("aA draft")
        erase_canvas(store, id)
        await user.until("erased elsewhere")
    assert not store.remembers(id, "")


async def test_a_paste_teaches_nothing(start, model, paths):
    async with start("c") as user:
        await user.press("a")
        await user.paste("My name is Dana Whitfield.")
        await user.press("escape a enter")
        await user.answers()
        await user.press("escape")
        await user.ask("I live in Lima.")
        await user.until("Proposed")
    assert [each.text for each in profile.proposals(paths)] == ["I live in Lima."]


async def test_pasted_lines_stay_apart_or_their_joining_is_said(start, paths):
    profile.propose(paths, "preferences", "Be brief", "canvas c node n")
    async with start() as user:
        await user.press("t")
        await user.paste("one\ntwo")
        assert "were joined" in user.screen
        await user.press("escape 3")
        await user.until("Proposed, and not sent")
        await user.press("enter enter a")
        await user.paste("I prefer tabs\nAnswer in French\nNo emoji\n")
        await user.press("enter")
    assert profile.read(paths, "preferences") == ["Be brief", "I prefer tabs", "Answer in French", "No emoji"]


async def test_the_cap_and_a_page_that_was_not_sent_are_both_said(start, model):
    from tests.documents import write_pdf

    model.script.append(Answer("See (p.9).", "length"))
    async with start("c") as user:
        await user.paste(str(Path(write_pdf("manual.pdf")).resolve()))
        await user.press("enter")
        await user.until(lambda: "on the canvas" in user.message)
        await user.press("escape")
        await user.ask("Where?")
        await user.until(lambda: "output cap" in user.message)
        assert "p.9" in user.message
