"""Our compiler against the requests that ThoughtDAG built for the same canvases."""

import json

from tests.shared import SHARED, needs_shared
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.context import compile_request
from thoughtdag.importers.canvases import read_canvas, write_canvas

pytestmark = needs_shared


def imported_and_round_tripped(path, scratch):
    first = Canvas().apply(read_canvas(path).content)
    scratch.write_text(write_canvas(first, "again"))
    return first, Canvas().apply(read_canvas(scratch).content)


def test_the_random_canvases(tmp_path):
    checked = 0
    for line in (SHARED / "data/context-cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        (tmp_path / "case.json").write_text(json.dumps(case["canvas"]))
        canvases = imported_and_round_tripped(tmp_path / "case.json", tmp_path / "again.json")
        for node, messages in case["expected"].items():
            for canvas in canvases:
                assert not canvas.stale
                assert compile_request(canvas, node).messages == messages, (case["canvas"]["name"], node)
            checked += 1
    assert checked == 453


def test_the_repair_benchmark(tmp_path):
    root = SHARED / "data/repair-benchmark"
    expected = sorted((root / "runs/compiled").glob("*.compile.json"))
    for path in expected:
        source = root / "canvases/inputs" / path.name.replace(".compile.", ".thoughtdag.")
        for canvas in imported_and_round_tripped(source, tmp_path / "again.json"):
            assert compile_request(canvas, "final").messages == json.loads(path.read_text())["messages"], (
                path.name
            )
    assert len(expected) == 160
