from random import Random

import pytest

from tests.graphs import build, edited
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits
from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.model import Step
from thoughtdag.core.graph.recall import Item, Recall
from thoughtdag.core.jobs.gauge import Gauge
from thoughtdag.core.repair import sizes
from thoughtdag.core.repair.checkup import check_up, fix_all
from thoughtdag.core.repair.damage import assess, last_turns
from thoughtdag.core.repair.recipes import recipe_for

WRONG = {"answer": "Each holds 30."}
RECALLED = {}
RECALL = keep(RECALLED, Recall((Item("e", "excerpt", "Crates", "A crate holds 30.", 7),)).encode())


def echoed(canvas):
    return {id: str(echo) for id, echo in assess(canvas, "bad").echoes.items()}


@pytest.mark.parametrize(
    ("operand", "result"),
    [(7, 37), (7, 23), (47, 17), (7, 210), (4, 7.5), (210, 7), (90, "0.3333333333"), (0.1, 3)],
)
def test_one_step_of_arithmetic_is_an_echo(operand, result):
    turn = {"question": f"And with {operand}?", "answer": f"It is {result}, not 977."}
    assert echoed(build("bad>b", bad=WRONG, b=turn)) == {"b": f"derives {result}"}


@pytest.mark.parametrize(
    ("wrong", "echo"), [("1,200 ms", "1200 milliseconds"), ('"Blue, Green."', "blue,  green")]
)
def test_a_value_is_followed_however_it_is_spelled(wrong, echo):
    assert "repeats" in echoed(build("bad>b", bad={"answer": wrong}, b={"answer": echo}))["b"]


def test_only_the_steps_that_are_sent_echo():
    steps = (Step("said", "text", "So 30."), Step("call", "call", "seq 30"), Step("user", "user", "Use 30."))
    canvas = build("bad>b", bad=WRONG, b={"answer": "So 30.", "steps": steps})
    silent = edited(canvas, edits.send_steps, "b", ["said", "call", "user"], False)
    assert echoed(silent) == {}
    for step in steps:
        assert echoed(edited(silent, edits.send_steps, "b", [step.id], True)) == {"b": "repeats 30"}


def test_an_agents_answer_is_not_asked_again_by_default():
    canvas = build("bad>b>c", bad=WRONG, b={"answer": "30", "origin": "agent"}, c={"answer": "30"})
    damage = assess(canvas, "bad")
    assert recipe_for(canvas, damage, "recompute").actions == {"b": "keep", "c": "recompute"}
    assert recipe_for(canvas, damage, "smallest").actions == {"b": "drop", "c": "recompute"}


def test_command_output_can_echo_and_is_no_question_to_repair_for():
    outputs = {name: {"in_place": True, "files": {name: "size=30"}} for name in ("file1", "file2")}
    canvas = build("bad>b>file1>c>file2", bad=WRONG, **outputs)
    assert echoed(canvas) == {"file1": "repeats 30", "file2": "repeats 30"}
    assert last_turns(canvas, "bad") == ["c"]


def test_a_turn_that_is_sent_none_of_the_damage_does_not_rest_on_it():
    canvas = build(
        "bad>b>c bad>d>e d>f", b={"without": ("bad",)}, e={"without": ("bad",)}, f={"without": ("bad", "d")}
    )
    assert assess(canvas, "bad").followers == ["d", "e"]
    with pytest.raises(Problem, match="does not rest on"):
        assess(canvas, "bad", "c")


def test_a_material_that_was_left_out_and_wired_again_is_sent():
    canvas = build("note>a>b>c note>c", a={"without": ("note",)})
    assert assess(canvas, "note").followers == ["c"]
    assert not fix_all(canvas).wires


def test_a_wrong_turn_that_is_left_out_does_not_leak():
    assert check_up(build("a>b", a={"mark": "wrong"}, b={"without": ("a",)}), Gauge()) == []


def tangle(seed):
    random, words, fields = Random(seed), ["t0"], {}
    for place in range(1, 25):
        name, above, other = f"t{place}", f"t{place - 1}", f"t{random.randrange(place)}"
        fields[name] = {"signposted": random.random() < 0.9}
        if random.random() < 0.2:
            fields[f"file{place}"] = {"in_place": True, "files": {f"out{place}": "passed"}}
            above += f">file{place}"
        words.append(f"{above}>{name}")
        if random.random() < 0.3:
            words.append(random.choice([other, "note", f"note{place}"]) + random.choice(">>~=") + name)
        for choice in (
            {"archived": True},
            {"recall": RECALL},
            {"passage": "this"},
            {"files": {name: random.choice([name, "shared"])}},
            {"without": (other,)},
            {"role": "Be brief.", "role_mode": random.choice(["inherit", "set-next", "reset"])},
        ):
            fields[name] |= choice if random.random() < 0.1 else {}
    canvas = build(" ".join(words), **fields)
    canvas.blobs.update(RECALLED)
    return canvas


@pytest.mark.parametrize("seed", range(30))
def test_repair_agrees_with_the_compiler(seed):
    canvas = tangle(seed)
    turns = [id for id, node in canvas.nodes.items() if node.kind == "turn" and not node.archived]
    requests = {id: compile_request(canvas, id, stale=()) for id in turns}
    for ids in (turns, turns[::3]):
        assert sizes.request_sizes(canvas, ids, lambda *_: None) == {id: requests[id].tokens for id in ids}
    for bad in turns[:4]:
        sent_it = {id for id in turns if id != bad and bad in requests[id].nodes}
        assert sent_it <= set(assess(canvas, bad).followers)


def test_a_chain_with_gaps_recall_and_output_is_compiled_once(monkeypatch):
    turns = [f"t{place}" for place in range(20)]
    fields = {id: {"recall": RECALL} for id in turns}
    fields |= {f"file{id}": {"in_place": True, "files": {id: "passed"}} for id in turns}
    canvas, compiled = build(">".join(f"{id}>file{id}" for id in turns), **fields), []
    canvas.blobs.update(RECALLED)
    monkeypatch.setattr(
        sizes, "compile_request", lambda canvas, id, stale: compiled.append(id) or compile_request(canvas, id)
    )
    sizes.request_sizes(canvas, turns[::2], lambda *_: None)
    assert compiled == ["t0"]
