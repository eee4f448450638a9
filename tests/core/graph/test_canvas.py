import sys
from random import Random

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.graphs import build, edited, meaning, random_content, random_edit, sent
from thoughtdag.core.answers.replay import schedule_replay
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.node_text import STALE_NOTICE
from thoughtdag.core.graph.walk import walk
from thoughtdag.core.layout.lanes import Lanes
from thoughtdag.core.layout.tree import Tree, TreeLayout
from thoughtdag.core.repair.damage import assess
from thoughtdag.importers.canvases import read_canvas, write_canvas
from thoughtdag.importers.exports import canvas_markdown, canvas_mermaid

seeds = st.integers(0, 2**32).map(Random)


def indexes(canvas):
    return canvas.incoming, canvas.outgoing, canvas.parents, canvas.references


@given(seeds)
def test_the_indexes_follow_every_change_and_the_old_canvas_keeps_its_own(random):
    canvas = Canvas().apply(random_content(random))
    for _ in range(20):
        before, canvas = canvas, canvas.apply(random_edit(random, canvas))
        for each in (before, canvas):
            assert indexes(each) == indexes(Canvas(each.nodes.values(), each.wires.values()))
        if canvas.shape is before.shape:
            assert Lanes(canvas).layout.lines == Lanes(before).layout.lines
            assert TreeLayout(canvas).lines == TreeLayout(before).lines


@given(seeds)
def test_the_walk_agrees_with_networkx(random):
    canvas = Canvas().apply(random_content(random, 14))
    for _ in range(5):
        canvas = canvas.apply(random_edit(random, canvas))
    upward = networkx.DiGraph()
    upward.add_nodes_from(canvas.nodes)
    wires = sorted(canvas.wires.values(), key=lambda wire: wire.order)
    upward.add_edges_from((wire.target, wire.source) for wire in wires if wire.on and wire.kind == "path")
    for id in canvas.nodes:
        assert walk(canvas, id) == list(networkx.dfs_postorder_nodes(upward, id))


@given(seeds)
def test_deleting_a_plain_turn_sends_what_archiving_it_would(random):
    canvas = Canvas(stale_notice=False).apply(random_content(random, 12))
    cited = {wire.target for wire in canvas.references}
    plain = [id for id, node in canvas.nodes.items() if node.kind == "turn" and id not in cited]
    for size in (1, 1, 2, 3):
        ids = random.sample(plain, min(size, len(plain)))
        if ids:
            deleted, archived = edited(canvas, wiring.delete, ids), edited(canvas, edits.archive, ids)
            assert [sent(deleted, id) for id in deleted.nodes] == [sent(archived, id) for id in deleted.nodes]


def test_deleting_keeps_the_order_where_an_imported_file_doubles_a_wire():
    canvas = build("a~c x>b>c a>c a>c")
    assert sent(edited(canvas, wiring.delete, ["b"]), "c") == ["x?", "x.", "a?", "a.", "c?"]


def test_a_path_that_is_off_still_forbids_a_cycle():
    canvas = build("a!>b>c")
    for source, target, kind in (("c", "a", "path"), ("a", "a", "quote")):
        with pytest.raises(Problem, match="would make a cycle"):
            wiring.connect(canvas, source, target, kind)


def test_a_reference_may_close_a_loop_and_cannot_then_become_a_path():
    canvas = edited(build("a>b>c"), wiring.connect, "c", "a", "quote")
    assert sent(canvas, "c") == ["a?", f"{STALE_NOTICE}\na.", "b?", f"{STALE_NOTICE}\nb.", "c?"]
    assert sent(canvas, "a")[0].startswith("[Reference: c?]\nTrail (upstream questions): b?\n")
    assert Lanes(canvas).order == list(schedule_replay(canvas).sizes) == ["a", "b", "c"]
    assert assess(canvas, "c").followers == ["a", "b"]
    with pytest.raises(Problem, match="would make a cycle"):
        wiring.connect(canvas, "c", "a", "path")


def test_switching_a_wire_keeps_the_layout():
    canvas = build("a>b")
    off = edited(canvas, wiring.switch, "a", "b", False)
    assert off.shape is canvas.shape
    assert meaning(edited(off, wiring.switch, "a", "b", True)) == meaning(canvas)


def test_an_id_is_found_by_its_start():
    canvas = build("ab abc bcd")
    assert [canvas.resolve("ab"), canvas.resolve("b")] == ["ab", "bcd"]
    for prefix, message in (("a", "starts 2 node ids"), ("z", "no node"), ("", "no node")):
        with pytest.raises(Problem, match=message):
            canvas.resolve(prefix)


def test_a_very_long_chain_needs_no_recursion(tmp_path):
    ids = [f"t{index}" for index in range(3_000)]
    assert len(ids) > 2 * sys.getrecursionlimit()
    canvas = build(">".join(ids))
    assert len(compile_request(canvas, ids[-1]).parts) == 5_999
    assert Lanes(canvas).height == Tree(canvas, TreeLayout(canvas)).height == 3_000
    assert edits.branch_from(canvas, "t0") == ids
    assert len(edited(canvas, edits.rewrite, "t0", answer="other").stale) == 2_999
    assert sent(edited(canvas, wiring.delete, ids[1:-1]), ids[-1]) == ["t0?", "t0.", "t2999?"]
    assert "## 3000. t2999?" in canvas_markdown(canvas, "long")
    assert "n2999 --> n3000" in canvas_mermaid(canvas)
    (tmp_path / "long.json").write_text(write_canvas(canvas, "long"))
    assert len(read_canvas(tmp_path / "long.json").content.wires) == 2_999
