import asyncio
from functools import partial

import pytest

from tests.fake_model import Answer, Fail, Raw
from thoughtdag.core.answers.asker import Asker
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.materials.drafts import Draft, unsent
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.receipts import receipt_of
from thoughtdag.core.store.workspace import Workspace


def state(workspace, id):
    version = workspace.canvas.nodes[id].version
    return version.status, version.answer


async def test_an_edit_upstream_while_streaming_leaves_the_answer_stale(
    ask, asker, workspace, fake, under_way
):
    root = await ask("root")
    generation = asker.ask(Draft("next", (root,)))
    task = await under_way(generation)
    workspace.commit(partial(edits.rewrite, id=root, answer="changed"))
    fake.release()
    await task
    assert workspace.canvas.stale == {generation.node}
    workspace.undo()
    assert not workspace.canvas.stale
    assert state(workspace, generation.node) == ("done", "Re next")


async def test_a_streaming_turn_can_be_marked_but_not_rewritten_or_built_on(
    asker, workspace, fake, under_way
):
    generation = asker.ask(Draft("slow"))
    id, task = generation.node, await under_way(generation)
    workspace.commit(partial(edits.mark, id=id, mark="open"))
    for refused in (
        lambda: workspace.commit(partial(edits.rewrite, id=id, question="other")),
        lambda: asker.regenerate(id),
        lambda: asker.ask(Draft("follow-up", (id,))),
    ):
        with pytest.raises(Problem, match="still being answered"):
            refused()
    fake.release()
    await task
    assert workspace.canvas.nodes[id].version.mark == "open"
    assert [draft.question for draft in unsent(workspace)] == ["follow-up"]
    workspace.undo()
    assert state(workspace, id) == ("done", "Re slow")


@pytest.mark.parametrize("how", ["undo", "delete"])
async def test_a_turn_that_goes_while_streaming_comes_back_answered(asker, workspace, fake, under_way, how):
    generation = asker.ask(Draft("slow"))
    task = await under_way(generation)
    workspace.undo() if how == "undo" else workspace.commit(partial(wiring.delete, ids=[generation.node]))
    fake.release()
    await task
    assert not workspace.canvas.nodes
    workspace.redo() if how == "undo" else workspace.undo()
    assert state(workspace, generation.node) == ("done", "Re slow")


async def test_several_answers_stream_at_once_and_stop_alone(asker, workspace, fake, under_way):
    generations = [asker.ask(Draft(f"question {number}")) for number in range(4)]
    tasks = [await under_way(generation) for generation in generations]
    generations[0].stop()
    await tasks[0]
    fake.release()
    await asyncio.gather(*tasks)
    reopened = Workspace(workspace.store, workspace.store.find("c"))
    assert [state(reopened, generation.node) for generation in generations] == [
        ("stopped", "Re"),
        *(("done", f"Re question {number}") for number in (1, 2, 3)),
    ]


@pytest.mark.parametrize("times", [1, 2])
async def test_cancelling_the_task_closes_the_version(asker, workspace, under_way, times):
    generation = asker.ask(Draft("slow"))
    task = await under_way(generation)
    for _ in range(times):
        task.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert state(workspace, generation.node) == ("stopped", "Re")


async def test_a_stop_after_the_finish_reason_leaves_a_whole_answer(asker, workspace, fake, under_way):
    whole = b'data: {"choices":[{"delta":{"content":"All."},"finish_reason":"stop"}]}\n\n'
    fake.script.append(Raw([whole, b"data: [DONE]\n\n"]))
    generation = asker.ask(Draft("quick"))
    task = await under_way(generation)
    generation.stop()
    await task
    assert state(workspace, generation.node) == ("done", "All.")


@pytest.mark.parametrize("step", [Fail(400), Answer(""), Answer(" \n"), Answer(" ", finish="length")])
async def test_a_regeneration_that_gives_nothing_changes_nothing(ask, asker, workspace, fake, step):
    id = await ask("root")
    before = workspace.canvas.nodes[id]
    fake.script.append(step)
    outcome = await asker.regenerate(id).run()
    assert (outcome.status, outcome.withdrawn) == ("failed", True)
    assert workspace.canvas.nodes[id] == before


async def test_reasoning_with_no_answer_leaves_the_old_version_in_use(ask, asker, workspace, fake, under_way):
    id = await ask("root")
    fake.script.append(Answer("", finish="length", reasoning="On and on"))
    task = await under_way(asker.regenerate(id))
    workspace.commit(partial(edits.show_version, id=id, number=1))
    workspace.commit(partial(edits.mark, id=id, mark="open"))
    workspace.commit(partial(edits.show_version, id=id, number=2))
    fake.release()
    assert "output cap" in (await task).notice
    node = workspace.canvas.nodes[id]
    assert (node.answer, node.version.mark) == ("Re root", "open")
    assert [version.reasoning for version in node.versions] == ["", "On and on"]


async def test_a_reworded_question_is_answered_in_place_of_its_copy(ask, asker, workspace, fake):
    id = await ask("old")
    workspace.commit(partial(edits.rewrite, id=id, question="new"))
    fake.script.append(Answer("", reasoning="Hm"))
    await asker.regenerate(id).run()
    assert (workspace.canvas.nodes[id].question, workspace.canvas.nodes[id].answer) == ("new", "Re old")
    workspace.undo()
    await asker.regenerate(id).run()
    versions = workspace.canvas.nodes[id].versions
    assert [(each.question, each.answer) for each in versions] == [("old", "Re old"), ("new", "Re new")]


async def test_what_is_sent_is_what_was_previewed(ask, asker, workspace):
    root = await ask("root")
    draft, previewed = Draft("next", (root,)), workspace.canvas
    workspace.commit(partial(edits.rewrite, id=root, answer="changed"))
    with pytest.raises(Problem, match="context changed"):
        asker.ask(draft, previewed)
    workspace.undo()
    generation = asker.ask(draft, previewed)
    await generation.run()
    canvas = workspace.canvas
    assert (
        receipt_of(canvas.blobs, canvas.nodes[generation.node]).context_hash == draft.preview(previewed).hash
    )


async def test_an_unsent_draft_is_kept_until_it_is_sent_whatever_it_holds(asker, workspace, paths):
    draft = Draft("why \udcff", passage="this \udcff", model="m\udcff")
    for _ in range(2):
        with pytest.raises(Problem, match="No model"):
            Asker(workspace, Connections(paths, {})).ask(draft)
    assert unsent(workspace) == [Draft("why \ufffd", passage="this \ufffd", model="m\ufffd")]
    generation = asker.ask(draft)
    await generation.run()
    assert (await asker.regenerate(generation.node, model="other\udcff").run()).answered
    assert not unsent(workspace)


async def test_a_window_is_learnt_from_a_refusal_and_checked_again_before_refusing(asker, workspace, fake):
    draft = Draft("word " * 300)
    fake.script.append(Fail(400, "This model's maximum context length is 256 tokens."))
    assert "Heaviest" in (await asker.ask(draft).run()).notice
    assert (await asker.ask(draft).run()).withdrawn
    assert len(fake.requests) == 1
    fake.window = 4096
    assert (await asker.ask(draft).run()).answered
    assert asker.gauge(asker.connections.default).window == 4096


async def test_receipts_grow_with_the_length_of_a_chain_and_not_its_square(ask, workspace):
    sizes, parents = [], ()
    for number in range(30):
        parents = (await ask(f"{number:02} " + "x" * 500, *parents),)
        sizes += workspace.store.database.query("SELECT sum(length(body)) FROM blobs")[0]
    assert sizes[29] - sizes[19] < 1.1 * (sizes[11] - sizes[1])
