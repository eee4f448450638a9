"""Files as format 1 wrote them. They are never written again: a change that fails here needs a migration."""

import gzip
import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.importers.agents.indexed import append, log, turn
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.condense.review import Review
from thoughtdag.core.graph.model import Node, Version
from thoughtdag.core.materials.drafts import Draft, unsent
from thoughtdag.core.mirror.departures import departures, tokens_in
from thoughtdag.core.mirror.ledger import subscriptions
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.format_2 import _with_topics
from thoughtdag.core.store.settings import load_settings
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.services.home import Services
from thoughtdag.themes.palette import load_palette
from thoughtdag.tui.canvas.state import CanvasState
from thoughtdag.tui.jobs import Jobs

# ruff: noqa: F811
FILES = Path(__file__).with_name("1")
POLICY, FIRST, SECOND = "95928e17", "8c63838d", "10b81647"
NOW = "1df10a81c30717da317da8015ccc421810f3930db8d9f4cdf518d2bc180472e2"
MIRRORED = "418479722e98ea497b6cfd8f72c89cbac7dc7a1302c89432a344b4e94cb60d6f"
AS_ASKED = "804bee987e927b5226c422853907a23d62c1afb8eeb71760e8cc6b7755cbcee6"
AS_SENT = "ecbabd9a20cffb5ee7e8ce1659a8a23750ed080329d16ada6dac2ea3c08852cf"


@pytest.fixture(params=["home", "backup.zip"])
def home(request, cli, tmp_path, monkeypatch):
    folder = tmp_path / "old"
    monkeypatch.setenv("TDAG_HOME", str(folder))
    if request.param == "home":
        for packed in list(shutil.copytree(FILES / "home", folder).rglob("*.gz")):
            packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
            packed.unlink()
    else:
        cli.ok("restore", FILES / "backup.zip")
    return Paths(folder, folder)


def stale(cli):
    return [node["id"] for node in cli.json("log", "plan")["nodes"] if node["stale"]]


def check_plan(cli):
    receipt = cli.json("receipt", "plan", SECOND)
    assert cli.json("context", "plan", SECOND)["hash"] == NOW
    assert (receipt["context_hash"], receipt["hash"]) == (AS_ASKED, AS_SENT)
    assert receipt["request"]["messages"][3] == {"role": "assistant", "content": "700 GB."}
    assert stale(cli) == [SECOND]
    assert "Keep a quarter of each disk free." in cli.ok("read", "plan", POLICY)


def test_requests_receipts_staleness_undo_and_usage(cli, home):
    check_plan(cli)
    cli.ok("redo", "plan")
    assert cli.json("log", "plan")["nodes"][2]["mark"] == "decision"
    cli.ok("undo", "plan")
    cli.ok("undo", "plan")
    assert cli.json("context", "plan", SECOND)["hash"] == AS_ASKED and stale(cli) == []
    total = cli.json("usage")["total"]
    assert (total["calls"], total["tokens"], total["cost"]) == (2, 151, 0.002)


def test_drafts_the_cursor_a_review_a_mirror_and_a_hand_off(home):
    with closing(Services()) as services:
        store = services.store
        state = CanvasState(services, store.find("plan"), Jobs())
        assert (state.cursor, state.view) == (SECOND, "tree")
        assert state.draft == Draft("And for a year?", (SECOND,))
        assert (state.unsaved, state.bookmarks) == ({f"answer {SECOND}": "2 TB"}, {POLICY: (0, 2)})
        assert unsent(state.workspace) == [Draft("Set aside", (FIRST,))]

        ((run, distillate),) = Review(Workspace(store, store.find("talk"))).approved()
        assert (run.ids, distillate.text) == (("t0", "t1", "t2", "t3"), "- A pool of 32.")

        mirror = Workspace(store, store.find("What is the depot tracker?"))
        assert [node.source.turn for node in mirror.canvas.nodes.values()] == [1, 2, 3, 4, 5]
        assert [each.session for each in subscriptions(mirror)] == ["s1"] and not mirror.canvas.stale

        (departure,) = departures(store, state.workspace.id)
        assert (departure.token, departure.node) == ("4e1602645ffc89", SECOND)
        assert set(tokens_in((FILES / "handoff.md").read_text())) == {departure.token}


def test_the_index_and_memory(cli, home):
    assert cli.json("recall", "s1", "2")["answer"] == "We decided on 30 parts per crate."
    dossier = cli.json("dossier", "depot")
    sentence, (change,) = dossier["sections"]["Decisions taken"][0], dossier["review"]
    assert (sentence["text"], sentence["sources"][0]["turn"]) == ("We decided on 30 parts per crate.", 2)
    assert change["new"]["text"] == "We decided on 24 parts per crate."
    assert [fact["text"] for fact in cli.json("inbox")["facts"]] == ["Lunch is at noon."]
    assert cli.json("profile") == {"preferences": ["Answer briefly."], "identity": ["I run a depot."]}
    cli.ok("profile", "undo")
    assert cli.json("profile")["identity"] == []


def test_settings_models_and_a_theme(home):
    settings, model = load_settings(home), Connections(home).default
    assert (settings.theme, settings.keys, settings.budget.tokens) == ("mine", {"undo": "z"}, 50_000)
    assert (model.spec, model.endpoint.key_env, model.endpoint.window) == ("work/small", "WORK_KEY", 8000)
    assert load_palette(home, "mine").accent.color.name == "#0b62c4"


def test_an_exported_canvas(cli):
    cli.ok("import", FILES / "plan.thoughtdag.json")
    check_plan(cli)


@pytest.mark.parametrize("log_is_there", [False, True])
def test_a_mirror_keeps_its_requests_until_it_is_asked_for_steps(cli, tmp_path, monkeypatch, log_is_there):
    monkeypatch.setenv("TDAG_HOME", str(tmp_path / "old"))
    with tarfile.open(FILES / "mirror.tar.gz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    if log_is_there:
        append(log("s"), turn("s", 0, "one", output="RAW OUTPUT") + turn("s", 1, "two"))
    one, two = cli.nodes()
    cli.ok("mirror")
    assert cli.json("context", "c", two)["hash"] == MIRRORED
    cli.ok("mirror", "--steps")
    assert "Trail of" not in str(cli.sent(two)) and "RAW OUTPUT" in cli.sent(two)[1]
    assert [step["on"] for step in cli.json("show", "c", one)["steps"] if step["kind"] == "call"] == [True]
    cli.ok("undo", "c")
    assert cli.json("context", "c", two)["hash"] == MIRRORED


def test_a_dossier_and_its_review_outlast_an_update_with_no_model(cli, home):
    before = cli.json("dossier", "depot")
    assert [len(each) for each in before["sections"].values()] == [1, 2, 0, 1]
    (topic, *_) = cli.json("topics")["topics"]
    assert (topic["id"], topic["projects"], topic["review"]) == ("depot", [], 1)
    after = cli.json("dossier", "depot", "--update", "--extract")
    assert after["sections"] == before["sections"]
    assert [each for each in after["review"] if each["old"]] == before["review"]
    assert "24 parts" in str(cli.json("dossier", "depot", "--accept", before["review"][0]["id"])["sections"])


def test_the_topics_of_their_takeaways_move_to_their_versions():
    data = {"summaryTopics": [None, "pools", "one too many"], "isEvaluator": True}
    old = Node("a", (Version("Q", "One"), Version("Q", "Two")), foreign=json.dumps({"data": data}))
    new = _with_topics(old)
    assert [each.topic for each in new.versions] == ["", "pools"]
    assert json.loads(new.foreign) == {"data": {"isEvaluator": True}}
