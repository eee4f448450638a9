import subprocess
import sys
from contextlib import closing
from functools import partial
from random import Random

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import content, meaning, random_content, random_edit, sent
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace

seeds = st.integers(0, 2**32).map(Random)


def opened(store, change):
    return Workspace(store, store.add([NewCanvas("canvas", change)])[0])


def reopened(workspace):
    return Workspace(workspace.store, workspace.store.find(workspace.id))


def do(workspace, edit, *arguments, batch=""):
    return workspace.commit(lambda canvas: edit(canvas, *arguments), batch)


@settings(max_examples=40)
@given(seeds)
def test_undo_and_redo_retrace_any_edits_across_restarts(store, random):
    workspace = opened(store, random_content(random))
    history = [meaning(workspace.canvas)]
    for _ in range(15):
        if workspace.commit(partial(random_edit, random)).label:
            history.append(meaning(workspace.canvas))
        edges = [
            (wire.source, wire.target) for wire in workspace.canvas.wires.values() if wire.kind == "path"
        ]
        assert networkx.is_directed_acyclic_graph(networkx.DiGraph(edges))
    for step, states in ((Workspace.undo, history[-2::-1]), (Workspace.redo, history[1:])):
        for state in states:
            workspace = reopened(workspace) if random.random() < 0.3 else workspace
            step(workspace)
            assert meaning(workspace.canvas) == state
        with pytest.raises(Problem, match="nothing to"):
            step(workspace)


@settings(max_examples=25)
@given(seeds)
def test_off_then_on_is_the_identity(store, random):
    workspace = opened(store, random_content(random))
    for _ in range(8):
        workspace.commit(partial(random_edit, random))
    before = meaning(workspace.canvas)
    wires = [wire for wire in workspace.canvas.wires.values() if wire.on]
    for on in (False, True):
        for wire in random.sample(wires, len(wires)):
            do(workspace, wiring.switch, wire.source, wire.target, on)
    assert meaning(workspace.canvas) == meaning(reopened(workspace).canvas) == before


@settings(max_examples=25)
@given(seeds)
def test_two_workspaces_that_take_turns_agree(store, paths, random):
    first = opened(store, random_content(random))
    with closing(Store(paths)) as other:
        second = Workspace(other, other.find(first.id))
        for _ in range(12):
            if (
                random.choice([first, second]).commit(partial(random_edit, random)).label
                and random.random() < 0.3
            ):
                random.choice([first, second]).undo()
        first.refresh()
        second.refresh()
        assert meaning(first.canvas) == meaning(second.canvas) == meaning(reopened(first).canvas)


def test_a_cycle_made_from_two_sides_is_refused(store):
    first = opened(store, content("a b"))
    second = reopened(first)
    do(first, wiring.connect, "a", "b")
    with pytest.raises(Problem, match="cycle"):
        do(second, wiring.connect, "b", "a")
    assert second.canvas.parents == {"a": [], "b": ["a"]}


WRITER = """
import sys
from thoughtdag.services.example import open_example
from thoughtdag.core.graph import edits
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace

print(flush=True)
sys.stdin.read()
store = Store(Paths.find())
workspace = Workspace(store, open_example(store))
for _ in range(20):
    workspace.commit(
        lambda canvas: edits.add_turn(canvas, "next", [max(canvas.nodes.values(), key=lambda n: n.order).id])
    )
"""


def test_processes_that_start_together_share_one_store_and_lose_nothing(paths):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER], **pipes) for _ in range(3)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
        writer.stdout.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with closing(Store(paths)) as store:
        (entry,) = store.canvases()
        canvas = Workspace(store, entry).canvas
        assert sent(canvas, max(canvas.nodes.values(), key=lambda node: node.order).id).count("next") == 60


def test_a_change_costs_the_same_rows_on_a_canvas_of_any_size(store):
    def cost(size):
        workspace = opened(store, content(">".join(f"t{index}" for index in range(size))))
        with store.database.write() as connection:
            before = connection.total_changes
        do(workspace, wiring.switch, "t0", "t1", False)
        workspace.undo()
        return connection.total_changes - before

    assert cost(2) == cost(500) < 10


def test_an_edit_that_changes_nothing_or_fails_leaves_no_step(store):
    workspace = opened(store, content("a>b"))
    assert do(workspace, wiring.switch, "a", "b", True).label == ""
    with pytest.raises(Problem, match="no wire"):
        do(workspace, wiring.switch, "b", "a", True)
    with pytest.raises(Problem, match="nothing to undo"):
        workspace.undo()


def test_a_batch_is_one_step_and_a_new_edit_ends_redo(store):
    workspace = opened(store, content("a"))
    for text in ("one", "two"):
        do(workspace, edits.rewrite, "a", text, batch="both")
    assert workspace.undo()[:2] == ("edit “a?”", "a")
    assert workspace.canvas.nodes["a"].question == "a?"
    workspace.redo()
    assert workspace.canvas.nodes["a"].question == "two"
    workspace.undo()
    do(workspace, edits.mark, "a", "open")
    with pytest.raises(Problem, match="nothing to redo"):
        workspace.redo()


def test_an_amendment_reaches_the_history(store):
    workspace = opened(store, content("a"))
    id = do(workspace, edits.add_turn, "question", ["a"]).subject
    do(workspace, edits.mark, id, "open")
    do(workspace, wiring.delete, [id])
    workspace.amend(id, lambda node: node.with_version(0, answer="late"), {"digest": "blob"})
    assert id not in workspace.canvas.nodes
    for step in (workspace.undo, workspace.undo, lambda: (workspace.undo(), workspace.redo())):
        step()
        node = workspace.canvas.nodes[id]
        assert (node.answer, node.answer_tokens > 0) == ("late", True)
    assert reopened(workspace).canvas.blobs["digest"] == "blob"


def test_retracting_leaves_no_trace_and_gives_redo_back(store):
    workspace = opened(store, content("a"))
    do(workspace, edits.mark, "a", "open")
    workspace.undo()
    assert workspace.retract(do(workspace, edits.add_turn, "question", ["a"]).operation)
    assert list(reopened(workspace).canvas.nodes) == ["a"]
    assert workspace.redo().label == "mark “a?”"


def test_only_the_newest_operation_can_be_retracted(store):
    workspace = opened(store, content("a"))
    asked = do(workspace, edits.add_turn, "question", ["a"])
    do(workspace, edits.mark, asked.subject, "open")
    assert not workspace.retract(asked.operation)
    workspace.undo()
    assert not workspace.retract(asked.operation)
    assert asked.subject in workspace.canvas.nodes


def test_an_answer_whose_process_died_is_closed_with_its_text(store, paths):
    workspace = opened(store, content("a b", b={"status": "running", "writer": store.database.writers.own()}))
    with closing(Store(paths)) as other:
        node = workspace.canvas.nodes["a"].with_version(
            0, status="running", writer=other.database.writers.own()
        )
        workspace.commit(lambda canvas: Change("ask").put(node))
        workspace.refresh()
        assert workspace.canvas.nodes["a"].running
    workspace.refresh()
    versions = [node.version for node in reopened(workspace).canvas.nodes.values()]
    assert sorted((each.answer, each.status) for each in versions) == [
        ("a.", "interrupted"),
        ("b.", "running"),
    ]
    assert not workspace.canvas.nodes["a"].running


def test_an_erased_canvas_takes_no_edits(store):
    workspace = opened(store, content("a"))
    store.erase(workspace.id)
    with pytest.raises(Problem, match="has been erased"):
        do(workspace, edits.mark, "a", "open")


def test_a_damaged_record_is_named(store):
    workspace = opened(store, content("a"))
    with store.database.write() as connection:
        connection.execute("UPDATE records SET body = x'7b'")
    with pytest.raises(Problem, match="stored node a is damaged"):
        reopened(workspace)
