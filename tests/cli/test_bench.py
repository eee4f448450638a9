import json
import signal
import threading

import pytest

from tests.fake_model import Answer, Fail
from tests.shared import SHARED, needs_shared
from thoughtdag.core.repair.bench.cases import CONDITIONS
from thoughtdag.core.repair.bench.generator import generate

DATA = SHARED / "data" / "repair-benchmark"
CASE = "product-misinformation-k2"
GOLD = generate().items[CASE].gold.gold_answer
REPAIRED = {"source_prune": 1, "subgraph_prune": 1, "recompute_descendants": 1}


@pytest.fixture
def model(fake):
    """Right, unless the polluting turn is sent."""
    fake.reply = lambda messages: "1" if "Someone tells me" in str(messages) else f"It is\n{GOLD}"
    return fake


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def run(out):
    return ["bench", "run", "--case", CASE, "--out", str(out)]


@pytest.fixture(scope="module")
def one_case():
    """Its files by their paths. The first test fills it, since a whole library takes a second to write."""
    return {}


@pytest.fixture
def cases(cli, tmp_path, one_case):
    """A folder with one case."""
    if not one_case:
        cli.ok("bench", "generate", "--out", whole := tmp_path / "whole")
        one_case |= {path.relative_to(whole): path.read_text() for path in whole.rglob(f"{CASE}*.json")}
        one_case["suites/one.json"] = json.dumps({"cases": [f"repair/{CASE}"]})
    folder = tmp_path / "own"
    for name, text in one_case.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def traces(folder):
    return {path.name: path.read_bytes() for path in (folder / "traces").iterdir()}


def test_a_run_is_priced_counted_and_scored_from_its_own_folder(cli, model, run, out):
    result = cli(*run, "--neutral", "--max-tokens", 50)
    assert result.status == 0
    assert "8 calls" in result.err.splitlines()[0]
    assert [(each["temperature"], each["max_tokens"]) for each in model.requests] == [(0, 50)] * 8
    summary = cli.json("bench", "score", out, out)
    assert (summary["derailed"], summary["repaired"]) == (1, REPAIRED)
    assert summary["among_derailed"]["neutral_matched"]["right"] == 1
    trace = json.loads(traces(out)[f"{CASE}.polluted.trace.json"])
    assert trace["steps"][0]["intervention"]["body"] == model.requests[1]
    assert trace["steps"][0]["execution"]["hit_generation_cap"] is False
    assert (trace["evaluation"]["parsed"], trace["evaluation"]["verdict"]) == ("1", "wrong")


def test_a_failed_call_is_not_wrong_and_only_it_is_sent_again(cli, model, run, out, monkeypatch):
    key = "sk-0123456789abcdef0123"
    monkeypatch.setenv("TDAG_API_KEY", key)
    model.script.extend([*[Answer()] * 5, Fail(401, f"Bad key {key}")])
    assert "resumes the 1 condition left" in cli(*run).err
    counts = cli.json("bench", "score", out)["conditions"]["recompute_descendants"]
    assert (counts["wrong"], counts["missing"]) == (0, 1)
    before = traces(out)
    assert cli.json(*run)["calls"] == 2  # the first recomputed turn was kept
    assert model.requests[6] == model.requests[5]
    assert before.items() < traces(out).items()
    assert json.loads(traces(out)[f"{CASE}.recompute_descendants.trace.json"])["failed_attempts"]
    assert not any(key in path.read_text() for path in out.rglob("*.json"))
    assert cli.json(*run)["calls"] == 0


def test_a_server_that_keeps_failing_ends_the_run(cli, model, run):
    model.script.extend([Fail(400)] * 9)
    assert cli(*run).status == 1
    assert len(model.requests) == 3


def test_a_capped_answer_is_reported_apart(cli, model, run):
    model.script.extend([Answer(), Answer(), Answer("First, 3", finish="length")])
    summary = cli.json(*run)
    assert summary["among_derailed"]["source_prune"] == {"right": 0, "wrong": 0, "capped": 1, "missing": 0}
    assert "0/1, 1 capped" in cli.ok(*run)


def test_ctrl_c_stops_and_the_same_command_resumes(cli, model, run, out, spawn):
    usual, reached = model.reply, threading.Event()

    def reply(messages):
        if len(model.requests) == 3:
            model.hold()
            reached.set()
        return usual(messages)

    model.reply = reply
    process = spawn(*run)
    assert reached.wait(120)
    assert "Another run is writing" in cli(*run).err
    process.send_signal(signal.SIGINT)
    assert b"Stopped. The same command resumes the 3 conditions left." in process.communicate()[1]
    model.release()
    assert (process.returncode, len(traces(out))) == (1, 2)
    assert cli.json(*run)["repaired"] == REPAIRED


def test_a_folder_holds_one_run(cli, model, run, out, tmp_path):
    cli.ok(*run)
    assert "of the model fake" in cli.fails(*run, "--model", "other")
    assert "other cases" in cli.fails(*run, "--seed", 2)
    assert "other settings" in cli.fails(*run, "--max-tokens", 9)
    assert "holds other files" in cli.fails("bench", "run", "--out", tmp_path)
    assert "holds other files" in cli.fails("bench", "generate", "--out", out)
    cli.ok("bench", "generate", "--seed", 2, "--out", tmp_path / "two")
    assert "same ids" in cli.fails("bench", "score", out, "--cases", tmp_path / "two")
    assert len(model.requests) == 7


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_people_save_them(cli, model, cases, out, encoding):
    def resave(folder):
        for path in folder.rglob("*.json"):
            path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))

    resave(cases)
    summary = cli.json("bench", "run", "--cases", cases, "--out", out)
    resave(out)
    assert cli.json("bench", "score", out)["repaired"] == summary["repaired"] == REPAIRED


@pytest.mark.parametrize(
    ("folder", "old", "new", "message"),
    [
        ("cases", f'"{CASE}"', '"../../escape"', "$.id"),
        ("cases", '"graph"', '"grape"', "`graph`"),
        ("cases", '"to": "final"', '"to": "given"', "cycle"),
        ("cases", '"to": "final"', '"to": "nowhere"', "nowhere"),
        ("cases", "final-question", "filler", "final-question"),
        ("cases", "{", "", "not valid JSON"),
        ("gold", f'"{GOLD}"', '"many"', "no number"),
        ("gold", CASE, "another", "case_id"),
        ("suites", "repair/", "../../", "not in cases/"),
        ("suites", '"cases"', '"other"', "not a suite"),
    ],
)
def test_a_bad_file_gets_one_message_before_any_call(cli, model, cases, out, folder, old, new, message):
    [path] = (cases / folder).rglob("*.json")
    path.write_text(path.read_text().replace(old, new))
    assert message in cli.fails("bench", "run", "--cases", cases, "--out", out)
    assert not model.requests
    assert not out.exists()


def test_bad_runs(cli, model, run, out):
    assert "no traces" in cli.fails("bench", "score", out)
    cli.ok(*run)
    (out / "traces" / f"{CASE}.clean.trace.json").write_text('{"steps": []}')
    assert "clean.trace.json is not a trace" in cli.fails("bench", "score", out)


@pytest.mark.parametrize(
    "words", ["run", "score", "open", "score x --neutral", "run --out x --temperature hot"]
)
def test_wrong_usage(cli, words):
    assert cli("bench", *words.split()).status == 2


def test_a_case_opens_with_a_runs_answers(cli, model, run, out):
    cli.ok(*run)
    [canvas] = cli.json("bench", "open", CASE, "--run", out)["canvases"]
    nodes = {node["id"]: node for node in cli.json("log", canvas["id"])["nodes"]}
    assert [node["branch"] for node in nodes.values() if node["branch"]] == list(CONDITIONS)
    assert nodes["polluted.final"]["answer"] == "1"
    assert not any(node["stale"] for node in nodes.values())
    sent = cli.json("context", canvas["id"], "recompute_descendants.final")["messages"]
    assert sent == model.requests[-1]["messages"]


@needs_shared
@pytest.mark.parametrize("name", ["pilot-v1-glm45flash-2026-08-16", "pilot-v1-nemotron-nano-9b"])
def test_a_replayed_run_sends_exactly_the_recorded_requests(cli, fake, out, name, monkeypatch):
    monkeypatch.setattr("tests.fake_forms._words", lambda text: [text])  # an event for each word is slow
    recorded = DATA / "runs" / name
    steps = [
        step
        for case in json.loads((DATA / "suites" / "pilot-v1.json").read_text())["cases"]
        for condition in CONDITIONS
        for path in [recorded / "traces" / f"rp-{case.removeprefix('repair/')}.{condition}.trace.json"]
        for step in json.loads(path.read_text())["steps"]
    ]
    fake.script.extend(Answer(step["raw_response"]["choices"][0]["message"]["content"]) for step in steps)
    summary = cli.json("bench", "run", "--cases", DATA, "--out", out)
    assert [each["messages"] for each in fake.requests] == [step["messages"] for step in steps]
    assert summary["conditions"] == cli.json("bench", "score", recorded)["conditions"]
