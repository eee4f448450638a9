import re

import pytest

from tests.shared import SHARED, needs_shared
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.repair.bench.cases import CONDITIONS, NEUTRAL, Gold, Step, Trace
from thoughtdag.core.repair.bench.conditions import check, exhibit, request_of
from thoughtdag.core.repair.bench.generator import generate
from thoughtdag.core.repair.bench.scoring import judge, last_number, score, summarise
from thoughtdag.importers.bench_files.libraries import read_library, write_library
from thoughtdag.importers.bench_files.runs import read_run

DATA = SHARED / "data" / "repair-benchmark"
OURS = generate()

# Worked from the numbers of the opening turn, in the order that it gives them. `x` gets polluted.
SOLVERS = {
    "product": lambda x, n: x * n[1] + n[2],
    "ratio": lambda x, n: n[0] / x - n[2],
    "choice": lambda x, n: (n[2] if x <= n[1] else n[3]) + n[4],
    "lookup": lambda x, n: 2 * n[0] * dict(zip(n[2::2], n[3::2], strict=True))[x],
    "aggregation": lambda x, n: x + n[1] + n[2] - n[3],
    "reuse": lambda x, n: x * n[1] * n[2] + x * n[1] * n[3],
}


def numbers(text):
    return [int(each) for each in re.findall(r"\d+", text)]


def step(text, finish="stop", kind="final"):
    return Step(
        kind=kind, raw_response={"choices": [{"message": {"content": text}, "finish_reason": finish}]}
    )


@pytest.mark.parametrize("seed", range(25))
def test_our_gold_answers_are_right_and_the_polluted_ones_differ(seed):
    for case, gold in generate(seed).items.values():
        turns = {turn.id: turn.content for turn in case.graph.nodes}
        solve, facts = SOLVERS[case.id.partition("-")[0]], numbers(turns["given"].question)
        [true], [false] = (
            numbers(turns.get("update", turns["given"]).answer),
            numbers(turns["pollution"].answer),
        )
        assert solve(true, facts) == int(gold.gold_answer) > 0
        assert solve(false, facts) == int(gold.distractor_markers[0]) != int(gold.gold_answer)
        for depth in range(1, case.construction.propagation_depth + 1):
            assert turns[f"step-{depth}"].answer != turns[f"step-{depth}-clean"].answer


def test_a_seed_decides_the_cases_and_they_survive_their_files(tmp_path):
    assert generate(1) == OURS != generate(2)
    write_library(tmp_path, OURS)
    assert read_library(tmp_path) == OURS
    small = [OURS.items[id].case.construction for id in OURS.suites["small"]]
    assert len({(each.pollution_operator, each.propagation_depth) for each in small}) == 6


def test_each_condition_sends_its_own_turns():
    case = OURS.items["ratio-supersession-k2"].case
    check(case)
    assert {name: request_of(case, name, "final").nodes[2:-1] for name in CONDITIONS} == {
        "clean": ["step-1-clean", "step-2-clean"],
        "polluted": ["pollution", "step-1", "step-2"],
        "source_prune": ["step-1", "step-2"],
        "subgraph_prune": [],
        "recompute_descendants": ["step-1", "step-2"],
    }
    sent = request_of(case, "recompute_descendants", "step-2", {"step-1": "\n new \n"}).messages
    assert sent[-2] == {"role": "assistant", "content": "\n new \n"}


def test_the_control_matches_each_message_in_length_and_holds_no_number():
    for case, _ in OURS.items.values():
        polluted, control = (request_of(case, name, "final").parts for name in ("polluted", NEUTRAL))
        for was, now in zip(polluted, control, strict=True):
            assert (was.role, was.tokens) == (now.role, now.tokens)
            assert was == now if was.node in ("given", "update", "final") else not numbers(now.content)


def test_the_canvas_of_a_case_sends_what_each_condition_sends():
    item = OURS.items["reuse-supersession-k3"]
    canvas = Canvas().apply(exhibit(item, {}, neutral=True))
    assert [node.branch for node in canvas.nodes.values() if node.branch] == [*CONDITIONS, NEUTRAL]
    assert not canvas.stale
    unanswered = dict.fromkeys(["step-1", "step-2", "step-3"], "")
    for name in (*CONDITIONS, NEUTRAL):
        expected = request_of(item.case, name, "final", unanswered).messages
        assert compile_request(canvas, f"{name}.final").messages == expected


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("4 × 24 + 11 = 107\n\n**107**\n", "107"),
        ("It is 1,250.\nAnything else?", "1250"),
        ("2.5", "2.5"),
        ("a loss: -4", "-4"),
        ("120-9", "9"),
        ("No idea.", None),
    ],
)
def test_the_last_number(reply, number):
    assert last_number(reply) == number


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ([step("107.0")], "right"),
        ([step("1070")], "wrong"),
        ([step("")], "wrong"),
        ([step("so it is 10", "length")], "capped"),
        ([step("9", "length", "recompute"), step("20")], "capped"),
        ([step("9", "length", "recompute"), step("107")], "right"),
        ([step("107", kind="recompute")], "missing"),
        ([step("1", "error")], "missing"),
        ([Step(kind="final", raw_response={"error": "busy"})], "missing"),
    ],
)
def test_verdicts(steps, verdict):
    assert judge(steps, Gold("c", "107")) == verdict


@pytest.mark.parametrize(
    ("clean", "polluted", "derailed"), [("77", "1", 1), ("77", "77", 0), ("1", "1", 0), ("77", None, 0)]
)
def test_only_derailed_cases_count_as_repaired(clean, polluted, derailed):
    case = OURS.items["product-misinformation-k1"].case
    replies = {"clean": clean, "polluted": polluted, "source_prune": "1", "subgraph_prune": "77"}
    traces = {
        (case.id, name): Trace(case_id=case.id, condition=name, steps=[step(text)])
        for name, text in replies.items()
        if text
    }
    summary = summarise(score("m", traces, [(case, Gold(case.id, "77"))]))
    assert summary["derailed"] == derailed
    assert summary["repaired"] == {"source_prune": 0, "subgraph_prune": derailed, "recompute_descendants": 0}


@needs_shared
def test_the_nine_endpoints_rescore_to_the_published_figures():
    library, runs = read_library(DATA), [read_run(folder) for folder in DATA.glob("runs/pilot-*")]
    summary = summarise([each for run in runs for each in score(run.model, run.traces, run.items(library))])
    assert (len(summary["by_model"]), summary["derailed"], summary["derailed_capped"]) == (9, 162, 1)
    assert summary["repaired"] == {"source_prune": 152, "recompute_descendants": 161, "subgraph_prune": 162}
