import asyncio
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fake_model import Answer
from thoughtdag.core.answers.replay import Replay, schedule_replay
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.model import Attachment, Node, Version, Wire


@pytest.fixture
async def stale(ask, workspace):
    """Three stale turns in a line."""
    ids = [await ask("root")]
    for question in ("one", "two", "three"):
        ids.append(await ask(question, ids[-1]))
    workspace.commit(partial(edits.rewrite, id=ids[0], answer="changed"))
    return ids[1:]


@st.composite
def stale_canvases(draw):
    def rarely(*values, usually):
        return draw(st.sampled_from([usually] * 4 + list(values)))

    content = Change("")
    content.blobs["text"] = "attached"
    for number in range(draw(st.integers(2, 8))):
        node = Node(
            f"n{number}",
            (Version("word " * (number + 1), "reply " * (number + 2), fingerprint=1, highlights=("reply",)),),
            kind=rarely("note", usually="turn"),
            order=-number,  # so that age is no guide to the order
            archived=rarely(True, usually=False),
            passage=rarely("passage", usually=""),
            role=rarely("role " * (number + 1), usually=""),
            role_mode=rarely("set-next", "reset", usually="inherit"),
            highlight_mode=rarely("tag", "filter", usually="off"),
            attachments=rarely((Attachment("f", "f.txt", "text/plain", "text", 9),), usually=()),
            excluded=rarely(("f",), usually=()),
            included=rarely(("f",), usually=()),
        )
        content.put(node)
        for source in {number - 1, rarely(*range(number), usually=number - 1)} - {-1}:
            kind, on = rarely("quote", "full", usually="path"), rarely(False, usually=True)
            content.put(Wire(f"w{source}-{number}", f"n{source}", node.id, len(content.wires), kind, on))
    return Canvas().apply(content)


@given(stale_canvases())
def test_a_plan_is_in_dependency_order_and_priced_as_each_turn_compiles(canvas):
    prices = schedule_replay(canvas).sizes
    assert prices == {
        id: compile_request(canvas, id, stale=()).tokens
        for id in canvas.stale
        if not canvas.nodes[id].archived
    }
    place = {id: index for index, id in enumerate(prices)}
    for wire in canvas.wires.values():
        if wire.on and wire.source in place and wire.target in place:
            assert place[wire.source] < place[wire.target]


async def test_an_older_turn_waits_for_a_newer_one_that_is_wired_into_it(ask, asker, workspace, stale):
    late = await ask("late")
    workspace.commit(partial(edits.add_note, text="note", to=late))
    workspace.commit(partial(wiring.connect, source=late, target=stale[1], kind="quote"))
    replay = Replay(asker, schedule_replay(workspace.canvas))
    assert (await replay.run()).answered
    assert replay.replayed == [stale[0], late, stale[1], stale[2]]
    assert not workspace.canvas.stale


async def test_a_stopped_replay_keeps_the_old_answer_and_resumes(asker, workspace, fake, stale):
    replay = Replay(asker, schedule_replay(workspace.canvas))

    def stop_in_the_second():
        if replay.streaming.node == stale[1]:
            fake.hold()
            replay.on_delta = replay.stop

    replay.on_progress = stop_in_the_second
    assert (await replay.run()).status == "stopped"
    fake.release()
    node = workspace.canvas.nodes[stale[1]]
    assert (node.answer, node.versions[-1].answer, replay.replayed) == ("Re two", "Re", stale[:1])
    rest = Replay(asker, schedule_replay(workspace.canvas))
    await rest.run()
    assert rest.replayed == stale[1:]
    assert not workspace.canvas.stale


async def test_a_replay_that_breaks_off_is_still_one_undo_step(asker, workspace, fake, stale):
    before = workspace.canvas.nodes
    fake.script += [Answer(), Answer("Half", finish=None)]
    assert (await Replay(asker, schedule_replay(workspace.canvas)).run()).status == "interrupted"
    assert workspace.canvas.stale == set(stale[1:])
    workspace.undo()
    assert workspace.canvas.nodes == before


async def test_only_what_was_priced_and_is_still_wanted_runs(asker, workspace, stale):
    plan = schedule_replay(workspace.canvas)
    replay = Replay(asker, plan._replace(sizes={id: plan.sizes[id] for id in stale[:2]}))
    workspace.commit(partial(edits.archive, ids=stale[:1]))
    await replay.run()
    assert replay.replayed == [stale[1]]


async def test_a_replay_cancelled_as_a_turn_begins_leaves_nothing_running(
    asker, workspace, stale, monkeypatch
):
    before, begin, loop = workspace.canvas.nodes, asker.replay, asyncio.get_running_loop()

    def begin_then_cancel(id, batch):
        generation = begin(id, batch)
        loop.call_soon_threadsafe(task.cancel)
        return generation

    monkeypatch.setattr(asker, "replay", begin_then_cancel)
    task = asyncio.create_task(Replay(asker, schedule_replay(workspace.canvas)).run())
    with pytest.raises(asyncio.CancelledError):
        await task
    assert workspace.canvas.nodes == before
