from random import Random

import networkx
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.graphs import build as canvas_of
from tests.graphs import content, edited, meaning, sent
from tests.long_talk import long_talk
from thoughtdag.core.answers.replay import schedule_replay
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.condense import twins
from thoughtdag.core.condense.build import build
from thoughtdag.core.condense.review import Distillate
from thoughtdag.core.condense.runs import scan
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.canvases import read_canvas, write_canvas


def approving(runs):
    return [(run, Distillate("Gist.", "model", run.basis)) for run in runs]


def condensed(canvas):
    copy = build(canvas, approving(scan(canvas)))
    return canvas.apply(copy), copy


def random_talk(random):
    """Long corridors, with forks, merges, references and all that a turn can carry."""
    names = [f"{'note' if random.random() < 0.03 else 't'}{n}" for n in range(random.randint(10, 45))]
    wires, fields = [], {name: {} for name in names}
    rare = {
        "mark": random.choice(["decision", "ruleout", "pivot", "open"]),
        "pinned": True,
        "archived": True,
        "answer": "",
        "role": "poet",
        "role_mode": random.choice(["reset", "set-next"]),
        "highlight_mode": random.choice(["tag", "filter"]),
    }
    for n, name in enumerate(names):
        if n and random.random() < 0.97:
            wires.append(f"{names[n - 1 if random.random() < 0.92 else random.randrange(n)]}>{name}")
        if n > 2 and random.random() < 0.08:
            wires.append(
                f"{names[random.randrange(n - 1)]}{random.choice(['>', '~', '=', '!>', '!~'])}{name}"
            )
        if name.startswith("t"):
            fields[name] = {key: value for key, value in rare.items() if random.random() < 0.03}
            if random.random() < 0.2:
                fields[name] |= {
                    "answer": f"Keep {name}\nas it is. More.",
                    "highlights": (f"Keep {name}\nas it is",),
                }
            if random.random() < 0.1:
                fields[name]["files"] = {f"f{n}": f"file {n}"}
    random.shuffle(wires)
    return content(" ".join(names + wires), **fields)


@settings(max_examples=80)
@given(seed=st.integers(0, 2**32))
def test_what_holds_for_every_condensation(store, seed):
    random = Random(seed)
    workspace = Workspace(store, store.add([NewCanvas("c", random_talk(random))])[0])
    workspace.commit(lambda canvas: edits.rewrite(canvas, random.choice(sorted(canvas.nodes)), "Changed"))
    before = workspace.canvas
    assume(runs := [run for run in scan(before) if random.random() < 0.8])
    copy = build(before, approving(runs))
    workspace.commit(lambda canvas: copy)
    after = workspace.canvas
    new = after.nodes.keys() - before.nodes.keys()

    requests, stale = meaning(after)
    assert {id: after.nodes[id] for id in before.nodes} == before.nodes
    assert ({id: requests[id] for id in before.nodes}, stale) == meaning(before)

    paths = networkx.DiGraph((w.source, w.target) for w in before.wires.values() if w.on and w.kind == "path")
    turns = {id for id, node in before.nodes.items() if node.kind == "turn"}
    for id in (id for run in runs for id in run.ids):
        node = before.nodes[id]
        assert not node.archived and not node.pinned
        assert node.version.mark in ("", "open")
        for leaf in networkx.descendants(paths, id):
            if not paths.out_degree(leaf):
                assert all(
                    len(turns.intersection(way)) > 3 for way in networkx.all_simple_paths(paths, id, leaf)
                )

    assert networkx.is_directed_acyclic_graph(
        networkx.DiGraph((w.source, w.target) for w in after.wires.values())
    )
    assert all((wire.source in new) == (wire.target in new) for wire in after.wires.values())
    stands_for = copy.copies | {old: id for id, run in copy.distilled.items() for old in run.ids}
    rebuilt = [
        (stands_for[w.source], stands_for[w.target], w.kind, w.on)
        for w in sorted(before.wires.values(), key=lambda wire: wire.order)
        if w.source in stands_for and stands_for[w.source] != stands_for[w.target]
    ]
    ordered = sorted(after.wires.values(), key=lambda wire: wire.order)
    assert rebuilt == [(w.source, w.target, w.kind, w.on) for w in ordered if w.source in new]

    for old, id in copy.copies.items():
        original, short = compile_request(before, old), compile_request(after, id)
        text = "\n".join(part.content for part in short.parts)
        for behind in original.reach.order[:-1]:
            if behind not in copy.copies:
                assert all(each in text for each in before.nodes[behind].version.highlights)
        kept = [
            [part.content for part in each.parts if part.attachment or part.role == "system"]
            for each in (original, short)
        ]
        assert kept[0] == kept[1]

    workspace.undo()
    assert (workspace.canvas.nodes, workspace.canvas.wires) == (before.nodes, before.wires)


def test_only_the_run_s_own_tree_is_copied():
    _, copy = condensed(canvas_of("a>b>c>x>y>z note~z other>tree"))
    assert set(copy.copies) == {"x", "y", "z", "note"}


def test_the_copy_sends_the_distillate_in_place_of_the_run():
    canvas, copy = condensed(canvas_of("a>b>c>x>y>z", b={"highlights": ("b.",)}))
    assert sent(canvas, copy.copies["x"]) == [
        "[3 earlier turns, condensed]",
        "Gist.\n\nHighlighted:\n\nb.",
        "x?",
    ]


def test_a_role_that_ends_inside_a_run_is_announced():
    (run,) = scan(canvas_of("a>b>c>x>y>z", a={"role": "poet", "files": {"f.txt": "x"}}, c={"role": "critic"}))
    assert run.carried == [
        "Attachments move to the distill node whole: f.txt.",
        "The role at “a?” ends inside the run, and is not carried over.",
        "The role at “c?” moves to the distill node.",
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda canvas: edits.rewrite(canvas, "t3", answer="Other"),
        lambda canvas: edits.archive(canvas, ["t1"]),
        lambda canvas: wiring.delete(canvas, ["t0"]),
    ],
)
def test_a_distill_node_turns_stale_with_its_run(edit):
    canvas, copy = condensed(Canvas().apply(long_talk()))
    first = next(iter(copy.distilled))
    assert not canvas.stale
    after = canvas.apply(edit(canvas))
    assert {first, copy.copies["t10"]} <= after.stale
    assert after.stale == Canvas(after.nodes.values(), after.wires.values()).stale
    assert not set(schedule_replay(after).sizes) & set(copy.nodes)

    run = twins.run_behind(after, first)
    again = after.apply(twins.redistil(after, first, run, Distillate("Gist.", "model", run.basis)))
    assert first not in again.stale
    assert len(again.nodes[first].versions) == 2


def test_a_run_that_changed_is_not_built():
    canvas = Canvas().apply(long_talk())
    for changed in (edited(canvas, edits.rewrite, "t1", "Other"), edited(canvas, edits.pin, "t3")):
        with pytest.raises(Problem, match="Review it again"):
            build(changed, approving(scan(canvas)))
    with pytest.raises(Problem, match="No run is approved"):
        build(canvas, [])


def test_twins_lead_there_and_back():
    canvas, copy = condensed(Canvas().apply(long_talk()))
    first = next(iter(copy.distilled))
    later = edits.add_turn(canvas, "New", [copy.copies["t10"]])
    canvas = canvas.apply(later)
    assert twins.twins(canvas, first) == [["t0", "t1", "t2", "t3"]]
    assert twins.twins(canvas, "t2") == [[first]]
    assert twins.twins(canvas, later.subject) == [["t10"]]
    assert twins.pair(canvas, "t1") == twins.pair(canvas, first) == ("t3", first)


@pytest.mark.parametrize("joined", [False, True])
def test_archiving_the_original_leaves_the_copy_fresh_and_whole(joined):
    before = Canvas().apply(long_talk())
    canvas, copy = condensed(before)
    leaf = copy.copies["t10"]
    if joined:
        canvas = edited(canvas, edits.add_turn, "Both", ["t10", leaf])
    after = edited(canvas, twins.archive_original, leaf)
    assert {id for id, node in after.nodes.items() if node.archived} == before.nodes.keys()
    assert not after.stale & copy.nodes.keys()
    assert sent(after, leaf) == sent(canvas, leaf)


def test_both_trees_survive_a_canvas_file(tmp_path):
    canvas, copy = condensed(Canvas().apply(long_talk(t9={"pinned": True})))
    canvas = edited(canvas, edits.archive, ["t6"])
    (tmp_path / "c.json").write_text(write_canvas(canvas, "c"))
    again = Canvas().apply(read_canvas(tmp_path / "c.json").content)
    assert meaning(again) == meaning(canvas)
    assert again.nodes["t9"].pinned
    assert twins.twins(again, "t9") == [[copy.copies["t9"]]]
