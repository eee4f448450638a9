import asyncio
import json

from thoughtdag.core.graph import edits
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.store.workspace import Workspace


def request(user, node="order"):
    return compile_request(user.canvas, node)


async def test_every_choice_for_a_wire_costs_what_it_said(start):
    async with start(node="order") as user:
        before = request(user)
        for key, name in (("o", "Switch off"), ("q", "Quote"), ("f", "Full reference"), ("x", "Remove")):
            await user.press("w j enter")
            promised = user.row(f"{key}  {name}").split(name)[1].split("┃")[0].split()[-1].replace("−", "-")
            await user.press(key)
            assert request(user).tokens - before.tokens == int(promised) != 0
            await user.press("u")
            assert request(user).messages == before.messages


async def test_a_wire_is_added_by_picking_a_node_and_never_makes_a_cycle(start):
    async with start(node="right") as user:
        await user.press("W")
        await user.press("end enter")
        assert "Quote" in user.screen and "Path " not in user.screen
        await user.press("escape W")
        await user.type("supplier")
        await user.press("enter q")
        assert request(user, "right").messages[0]["content"].startswith("[Reference: Which disk sizes")


async def test_the_checklist_switches_wires_and_nodes(start):
    async with start(node="order") as user:
        before = request(user).messages
        await user.press("i j space")
        assert "wrong" not in request(user).nodes
        await user.press("space")
        assert request(user).messages == before
        await user.press("G k space")
        assert user.canvas.nodes["spread"].archived
        await user.press("enter")
        assert user.state.cursor == "spread"


async def test_a_branch_is_archived_restored_named_and_deleted(start):
    async with start(node="wrong") as user:
        await user.press("X")
        assert {id for id, node in user.canvas.nodes.items() if node.archived} == {"wrong", "spread"}
        await user.press("X t ctrl+u o o p s enter")
        assert not user.canvas.stale
        assert "[oops]" in user.row("◉")
        await user.press("D")
        assert user.canvas.parents["spread"] == ["measured"]
        assert user.state.cursor == "measured"
    async with start(None) as user:
        await user.press("u")
        assert user.state.node.branch == "oops"


async def test_an_edited_answer_is_a_version_and_makes_what_follows_stale(start):
    async with start(node="spread") as user:
        await user.press("E ctrl+u 2 8 0 enter")
        assert (user.state.node.answer, user.canvas.stale) == ("280", {"order"})
        assert "written by you" in user.screen
        await user.press("<")
        assert not user.canvas.stale
        await user.press("> G =")
        assert not user.canvas.stale


async def test_an_edit_that_was_stepped_out_of_is_kept(start):
    async with start(node="plan") as user:
        await user.press("e ! ! escape")
        assert not user.state.node.question.endswith("!")
    async with start(None) as user:
        await user.press("e enter")
        assert user.state.node.question.endswith("disk.!!")
        assert not user.state.unsaved


async def test_highlights_and_their_modes(start):
    async with start(node="plan") as user:
        await user.press("H j enter H t")
        text = "Leave some headroom on top of their total."
        assert request(user, "measured").messages[1]["content"].endswith(f"[Important] {text} [/Important]")
        await user.press("H f")
        assert request(user, "measured").messages[1]["content"] == text
        await user.press("H G enter")
        assert not user.canvas.stale


async def test_marks_notes_roles_and_a_model_for_one_turn(start, model):
    async with start(node="right") as user:
        await user.press("m r escape")
        assert "⊘" in user.lane("◉")
        assert not user.canvas.stale
        await user.press("o h i enter @ enter b e enter T j enter")
        await user.press("down enter b i g enter r")
        await user.answers()
        assert model.requests[0]["model"] == "big"
        assert model.requests[0]["messages"][:2] == [
            {"role": "system", "content": "be"},
            {"role": "user", "content": "[Note]\nhi"},
        ]


async def test_another_process_s_edit_appears(start, store):
    async with start() as user:
        other = Workspace(store, store.canvases()[0])
        await asyncio.to_thread(other.commit, lambda canvas: edits.add_note(canvas, "From a script"))
        await user.until("From a script")
        assert user.state.cursor == "guide"


async def test_copying_and_exporting(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with start(node="spread") as user:
        await user.press("y a")
        assert user.app.clipboard == "14 × 50 GB = **700 GB**."
        await user.press("Y q enter Y a enter")
        assert "is there already" in user.message
        assert (tmp_path / "copied.md").read_text() == "How much room do the backups need?"
        await user.press("escape")
        await user.run("export")
        await user.press("enter enter")
        (exported,) = tmp_path.glob("*.thoughtdag.json")
        assert len(json.loads(exported.read_text())["nodes"]) == 9


async def test_a_kept_edit_stays_with_its_node_and_version(start):
    async with start(node="plan") as user:
        await user.press("o x escape j o")
        assert user.app.page.dialog.field.text == ""
        await user.press("escape E ! enter E ? escape < E")
        assert user.app.page.dialog.field.text == user.state.node.answer


async def test_a_canvas_that_was_deleted_elsewhere_says_so(start, store):
    async with start() as user:
        store.delete(user.state.workspace.id)
        await user.until("deleted elsewhere")
        await user.press("C end enter")
        assert len(store.canvases()) == 1


async def test_a_long_text_is_cleared_with_one_key(start):
    async with start() as user:
        await user.press("t")
        await user.paste("word " * 100)
        await user.press("ctrl+u o k enter")
        assert user.state.node.branch == "ok"
        await user.paste("line\n" * 200)
        assert "pasted 200 lines" in user.screen
        await user.press("ctrl+u")
        assert user.app.page.composer.field.value == ""
        await user.press("ctrl+z")
        assert user.app.page.composer.field.value == "line\n" * 200
