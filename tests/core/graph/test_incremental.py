"""What is carried from one canvas to the next equals what a whole pass finds."""

from contextlib import closing, suppress
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.graphs import bushy
from tests.graphs import build, content, edited, picture, random_content, random_edit
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.node_text import digest
from thoughtdag.core.graph.staleness import fingerprints
from thoughtdag.core.graph.walk import reach, walk
from thoughtdag.core.layout.drawing import Lighting
from thoughtdag.core.layout.lanes import Lanes
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace

seeds = st.integers(0, 2**32).map(Random)


def any_edit(random, canvas):
    ids = sorted(canvas.nodes, key=lambda id: canvas.nodes[id].order)
    turns = [id for id in ids if canvas.nodes[id].kind == "turn"]
    if not turns or random.random() < 0.7:
        return random_edit(random, canvas)
    if random.random() < 0.5:
        return edits.add_turn(canvas, "next?", [Lanes(canvas).order[-1]])
    other = random.choice(ids)
    fields = random.choice([{"role_from": other}, {"condensed_from": (other,)}, {"without": (other,)}])
    return Change("borrow").put(replace(canvas.nodes[random.choice(turns)], **fields))


def lit(canvas, lighting):
    nodes = [lighting.sends(node) or (id in lighting.titles and "title") for id, node in canvas.nodes.items()]
    return nodes, list(map(lighting.carries, canvas.wires.values()))


def assert_as_if_opened_now(canvas, drawing):
    whole = Canvas(canvas.nodes.values(), canvas.wires.values(), canvas.blobs)
    assert canvas.stale == whole.stale
    prints = fingerprints(whole)
    assert fingerprints(canvas) == prints
    assert picture(drawing) == picture(Lanes(whole))
    for id in list(canvas.nodes)[::-5]:
        assert fingerprints(canvas, [id]) == {id: prints[id]}
        request = compile_request(canvas, id)
        assert request.reach == reach(whole, id)
        assert request.reach.order == walk(whole, id)
        assert lit(canvas, Lighting.of_node(canvas, id)) == lit(canvas, Lighting(request.reach))
        assert request.tokens == compile_request(whole, id).tokens


@settings(max_examples=40, derandomize=True)
@given(seeds)
def test_edits_undos_and_trials_give_what_a_whole_pass_gives(tmp_path_factory, random):
    start = random.choice([random_content(random, 14), bushy(random.randrange(10, 35))])
    with closing(Store(Paths.find({"XDG_DATA_HOME": str(tmp_path_factory.mktemp("data"))}))) as store:
        workspace = Workspace(store, store.add([NewCanvas("canvas", start)])[0])
        drawing = Lanes(workspace.canvas)
        for _ in range(25):
            action = random.choice(["edit"] * 4 + ["undo", "undo", "redo", "try"])
            with suppress(Problem):
                if action == "edit":
                    workspace.commit(lambda canvas: any_edit(random, canvas))
                elif action == "try":
                    _ = workspace.canvas.apply(any_edit(random, workspace.canvas)).stale
                else:
                    getattr(workspace, action)()
            if random.random() < 0.7:
                drawing = Lanes(workspace.canvas, drawing.layout)
                assert_as_if_opened_now(workspace.canvas, drawing)


@settings(max_examples=25, derandomize=True)
@given(seeds)
def test_follow_ups_are_laid_out_as_a_whole_pass_would(random):
    drawing = Lanes(Canvas().apply(bushy(random.randrange(2, 60))))
    for _ in range(8):
        canvas = edited(drawing.canvas, edits.add_turn, "next?", [drawing.order[-1]])
        earlier, shown = drawing, picture(drawing)
        drawing = Lanes(canvas, drawing.layout)
        assert picture(drawing) == picture(Lanes(canvas))
        assert picture(earlier) == shown


def test_a_role_reaches_a_turn_that_chose_it_and_is_no_longer_wired_to_it():
    canvas = edited(build("a>b", a={"role": "poet"}, b={"role_from": "a"}), wiring.disconnect, "a", "b")
    canvas = edited(canvas, edits.keep_answers, ["b"])
    assert canvas.stale == set()
    assert "b" in edited(canvas, edits.set_role, "a", "critic", "inherit").stale


def test_fingerprints_are_those_that_users_have_stored():
    mixed = content(
        "a>b>c>d a>e>d note>e f>g~c g=h d>h>i g>i b!>f",
        a={"role": "poet"},
        b={"archived": True},
        e={"files": {"x.txt": "text"}, "passage": "this"},
        h={"condensed_from": ("f",), "without": ("note",)},
    )
    found = [digest(str(sorted(fingerprints(Canvas().apply(each)).items()))) for each in (mixed, bushy(400))]
    assert found == [7293923654323441, 5142411297691661]
