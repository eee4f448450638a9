import json
from contextlib import closing
from functools import partial
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import build, edited, meaning, random_content, random_edit, receipt, sent
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import wiring
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.layout.lanes import Lanes
from thoughtdag.core.store import receipts, records
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.canvases import read_canvas, write_canvas
from thoughtdag.importers.exports import canvas_markdown, canvas_mermaid, export

seeds = st.integers(0, 2**32).map(Random)


@pytest.fixture
def read(tmp_path):
    def read(file):
        path = tmp_path / "plan.thoughtdag.json"
        path.write_text(file if isinstance(file, str) else json.dumps(file))
        return read_canvas(path)

    return read


def canvas_of(imported):
    """By way of rows, as the store would give it back."""
    change = records.change_of(records.rows_of(imported.content))
    change.blobs = imported.content.blobs
    return Canvas().apply(change)


def node(id, **data):
    return {"id": id, "data": {"question": f"{id}?", "response": f"{id}.", **data}}


def edge(source, target, id=None):
    return {"id": id or source + target, "source": source, "target": target}


def with_receipt(canvas):
    digest, blobs = receipts.pack(receipt(2), {}.get)
    change = wiring.switch(canvas, "a", "b", True).put(canvas.nodes["b"].with_version(0, receipt=digest))
    change.blobs = blobs
    return canvas.apply(change)


FOREIGN = {
    "version": 1,
    "name": "Plan",
    "events": [{"op": "ask"}],
    "viewport": {"zoom": 2},
    "nodes": [
        {
            "id": "first id",
            "type": "thought",
            "position": {"x": 1.5, "y": -2},
            "width": 520,
            "data": {
                "question": "q2",
                "questions": ["q1", "q2"],
                "response": "second",
                "responses": ["first", "second"],
                "responseIndex": 1,
                "generatedBy": [None, "m"],
                "reasonings": ["because", None],
                "summaries": [None, "short"],
                "summaryTypes": [None, "pivot"],
                "stepKind": "fanout",
                "createdAt": 1700000000000,
                "isCollapsed": True,
                "anchor": {"page": 2, "attId": "p"},
                "highlights": [{"id": "h", "text": "sec", "colour": "red"}],
                "attachments": [
                    {"id": "p", "name": "p.pdf", "type": "application/pdf", "size": 3, "content": "UERG",
                     "extractedText": "paper", "numPages": 2},
                    {"id": "t", "name": "t.txt", "type": "text/plain", "size": 4, "content": "text"},
                ],
            },
        },
        {"id": "link", "data": {"stepKind": "link", "question": "page", "linkUrl": "u", "linkTitle": "T"}},
    ],
    "edges": [
        {"id": "e", "source": "link", "target": "first id", "type": "smart", "style": {"stroke": "red"},
         "data": {"isCrossLink": True, "contextDepth": "full", "label": "see"}},
    ],
}  # fmt: skip


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_ids_and_unknown_fields_survive_at_every_level(read, paths):
    with closing(Store(paths)) as store:
        workspace = Workspace(store, store.add([read(FOREIGN)])[0])
        assert holds(json.loads(export(workspace, "thoughtdag")), FOREIGN)
        assert not workspace.canvas.stale


@settings(max_examples=40)
@given(seeds)
def test_export_then_import_changes_no_request_and_no_staleness(read, paths, random):
    with closing(Store(paths)) as store:
        workspace = Workspace(store, store.add([NewCanvas("Plan", random_content(random))])[0])
        for _ in range(15):
            workspace.commit(partial(random_edit, random))
        text, canvas = export(workspace, "thoughtdag"), workspace.canvas
        again = canvas_of(read(text))
        assert meaning(again) == meaning(canvas)
        assert {each["id"] for each in json.loads(text)["edges"]} == {
            id for id, wire in canvas.wires.items() if wire.on
        }
        for wire in canvas.wires.values():
            canvas, again = (
                edited(each, wiring.switch, wire.source, wire.target, True) for each in (canvas, again)
            )
        assert meaning(again) == meaning(canvas)


def test_receipts_travel_with_the_file(read):
    file = json.loads(write_canvas(with_receipt(build("a>b")), "Plan"))
    canvas = canvas_of(read(file))
    assert receipts.receipt_of(canvas.blobs, canvas.nodes["b"]) == receipt(2)

    blobs = file["tdag"]["blobs"]
    blobs |= {digest: text.replace("message 1", "forged") for digest, text in blobs.items()}
    with pytest.raises(Problem, match="receipt of the node 'b' is damaged"):
        read(file)
    del file["tdag"]
    assert canvas_of(read(file)).nodes["b"].version.receipt == ""


def test_a_file_that_was_edited_elsewhere(read):
    file = json.loads(write_canvas(build("a>b x!>b", b={"status": "running"}), "Plan"))
    file["nodes"][0]["data"]["response"] = "changed"
    del file["nodes"][2]
    canvas = canvas_of(read(file))
    assert [version.answer for version in canvas.nodes["a"].versions] == ["a.", "changed"]
    assert (canvas.stale, len(canvas.wires), canvas.nodes["b"].version.status) == ({"b"}, 1, "interrupted")


def test_a_sparse_file_with_numbers_nulls_and_lone_surrogates(read):
    imported = read(
        {"nodes": [node(1, response="x\ud83d", role=None), node(2)], "edges": [{"source": 1, "target": 2}]}
    )
    assert (imported.name, sent(canvas_of(imported), "2")) == ("plan", ["1?", "x\ufffd", "2?"])


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (" \n", "is empty"),
        ('{"nodes": [\n{]}', "not valid JSON.*line 2, column 2"),
        ([], "not a ThoughtDAG canvas"),
        ({"name": "package"}, "not a ThoughtDAG canvas"),
        ({"version": 2, "nodes": []}, "newer version"),
        ({"version": 2, "nodes": [[]]}, "newer version"),
        ({"nodes": [], "tdag": {"version": 2, "blobs": []}}, "newer version"),
        ({"nodes": [{"id": "a"}]}, "node 1 is malformed.*data"),
        ({"nodes": [node("")]}, "empty id"),
        ({"nodes": [node("a", question=["x"])]}, "node 'a' is malformed.*question"),
        ({"nodes": [node("a\n\x1b"), node("a\n\x1b")]}, "two nodes have the id 'a ␛'"),
        (
            {"nodes": [node("a")], "edges": [edge("a", "z")]},
            "edge 'az' leads to a node that is not there, 'z'",
        ),
        ({"nodes": [node("a"), node("b")], "edges": [edge("a", "b")] * 2}, "two edges have the id 'ab'"),
        ({"nodes": [node("a")], "edges": [edge("a", "a")]}, "cycle, a → a"),
        ({"nodes": [node("a"), node("b")], "edges": [edge("a", "b"), edge("b", "a")]}, "cycle, a → b → a"),
        ('{"nodes": [], "zoom": NaN}', "NaN"),
        ('{"nodes": [], "zoom": 1e999}', "too large"),
        pytest.param('{"nodes": [], "zoom": ' + "9" * 5000 + "}", "too large", id="long"),
        pytest.param('{"nodes": [], "a": ' + "[" * 200 + "]" * 200 + "}", "levels deep", id="deep"),
        pytest.param("[" * 100_000, "levels deep", id="deeper"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(read, file, message):
    with pytest.raises(Problem, match=message) as refusal:
        read(file)
    assert "plan.thoughtdag.json" in str(refusal.value)
    assert str(refusal.value).isprintable()


ODD = [
    None,
    True,
    -1,
    2**70,
    1.5,
    "",
    "a",
    "b",
    "7",
    "1e400",
    "nan",
    "note",
    "\ud800\n",
    [],
    [None],
    [[]],
    {},
    {"text": ""},
]


def mutated(random, file):
    places, queue = [], [file]
    for each in queue:
        for key in each if isinstance(each, dict) else range(len(each)):
            places.append((each, key))
            queue += [each[key]] if isinstance(each[key], dict | list) else []
    for container, key in random.sample(places, random.randint(1, 3)):
        container[key] = random.choice(ODD)
    text = json.dumps(file)
    cut = random.randrange(len(text))
    return text if random.random() < 0.9 else text[:cut] + text[cut + random.randint(1, 9) :]


@settings(max_examples=600)
@given(seeds)
def test_a_mutated_file_is_refused_in_one_line_or_works(read, random):
    ours = write_canvas(with_receipt(build("a>b note!>b a~c", a={"files": {"f": "text"}})), "Plan")
    try:
        imported = read(mutated(random, json.loads(random.choice([ours, json.dumps(FOREIGN)]))))
    except Problem as problem:
        assert str(problem).isprintable()
        return
    canvas = canvas_of(imported)
    assert meaning(canvas_of(read(write_canvas(canvas, imported.name, imported.foreign)))) == meaning(canvas)
    assert canvas_markdown(canvas, imported.name) and canvas_mermaid(canvas)
    assert sorted(Lanes(canvas).order) == sorted(canvas.nodes)
