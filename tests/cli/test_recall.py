import json

import pytest

from tests.fake_model import Answer
from tests.importers.agents.indexed import talk
from thoughtdag.services.tools.history import answer

KEY = "sk-ant-api03-Zx81kQ0pLm2Vn7Rt5Yb3"
QUESTION = "How many parts does a depot crate hold?"


@pytest.fixture
def depot(cli):
    talk(
        "s",
        ("Count the depot crates", "We decided that each depot crate holds 30 parts."),
        ("Who drives to the depot?", f"The depot van leaves on Mondays; its API key is {KEY}."),
    )
    talk("t", ("Name a sourdough flour", "Rye flour ferments quickly."))
    cli.ok("new", "c")


def recalled(cli, *options, question=QUESTION):
    return " ".join(item["text"] for item in cli.json("memory", "recall", question, *options)["items"])


def test_recall_brings_what_bears_on_the_question_and_nothing_else(cli, depot):
    found = cli.json("memory", "recall", QUESTION, "--amount", "lean")
    best = found["items"][0]
    assert (best["kind"], best["session"], best["turn"]) == ("excerpt", "s", 1)
    assert sum(item["tokens"] for item in found["items"]) < found["tokens"] < 4000
    assert "Rye" not in recalled(cli)
    assert cli.json("memory", "recall", "Explain Maxwell's equations")["items"] == []
    assert "key is [masked]" in recalled(cli, question="When does the depot van leave?")


def test_the_preview_the_receipt_and_a_regeneration_agree(cli, depot, fake):
    id = cli.ask(QUESTION)
    first = cli.json("receipt", "c", id)["request"]["messages"]
    assert first == cli.json("context", "c", id)["messages"]
    assert first[0]["content"].startswith("[Recall]") and "30 parts" in first[0]["content"]
    talk("u", ("Recount the depot crate parts", "A depot crate holds 24 parts."))
    cli.ok("regenerate", "c", id)
    assert cli.json("receipt", "c", id)["request"]["messages"] == first
    follow_up = cli.json("ask", "c", "And in all?", "--from", id, "--no-recall")["id"]
    assert "30 parts" not in str(cli.sent(follow_up))
    cli.ok("recalled", "c", id, "--strike", 1)
    assert "30 parts" not in str(cli.sent(id))
    assert not any(node["stale"] for node in cli.nodes().values())
    cli.ok("undo", "c")
    assert cli.json("context", "c", id)["messages"] == first


def test_export_and_import_keep_what_is_recalled(cli, depot, fake, tmp_path):
    id = cli.ask(QUESTION)
    cli.ok("export", "c", "--with-memory", "-o", tmp_path / "c.json")
    cli.ok("import", tmp_path / "c.json", "--name", "d")
    assert cli.json("context", "d", id)["hash"] == cli.json("context", "c", id)["hash"]


def test_recall_never_undoes_a_prune(cli, depot, fake, tmp_path):
    cli.ok("ask", "c", "The depot crate lids are violet", "--no-recall")
    cli.ok("export", "c", "-o", tmp_path / "c.json")
    cli.ok("import", tmp_path / "c.json", "--name", "a copy")
    question = "What colour are the depot crate lids?"
    assert "violet" in recalled(cli, question=question)
    assert "violet" not in str(cli.sent(cli.ask(question)))
    cli.ok("mirror", "s", "--into", "c")
    assert "30 parts" not in str(cli.sent(cli.ask(QUESTION)))


@pytest.mark.parametrize("retract", [("archive",), ("mark", "wrong")])
def test_a_retracted_turn_is_recalled_neither_itself_nor_through_a_dossier(cli, depot, fake, retract):
    fake.reply = "STATE: A depot crate holds 30 parts. [T1]\nSTATE: The depot's van comes on Mondays. [T2]"
    cli.ok("topics", "add", "Depot", "The depot, its crates and its van")
    cli.ok("dossier", "Depot", "--build", "--yes")
    items = cli.json("memory", "recall", QUESTION)["items"]
    assert (items[0]["kind"], "30 parts" in items[0]["text"]) == ("dossier", True)
    cli.ok("mirror", "s", "--into", "c")
    cli.ok(retract[0], "c", next(iter(cli.nodes())), *retract[1:])
    assert "30 parts" not in recalled(cli)
    assert "Mondays" in recalled(cli)
    for tool, arguments in (("find", {"phrase": "30 parts"}), ("recall_turn", {"session": "s", "turn": 1})):
        assert "RETRACTED" in answer(tool, arguments, "")
    cli.ok("undo", "c")
    assert "30 parts" in recalled(cli)


def test_another_project_is_out_of_reach_unless_recall_is_widened(cli, tmp_path, monkeypatch, fake):
    for name in "ab":
        (tmp_path / name / ".git").mkdir(parents=True)
    talk(
        "b",
        ("Count the depot crates", "We decided that each depot crate holds 30 parts."),
        cwd=tmp_path / "b",
    )
    monkeypatch.chdir(tmp_path / "b")
    cli.ok("new", "c")
    cli.ok("ask", "c", "A depot crate once held 12 parts", "--no-recall")
    cli.ok("topics", "add", "Depot", "The depot and its crates")
    monkeypatch.delenv("TDAG_MODEL"), monkeypatch.delenv("TDAG_BASE_URL")
    cli.ok("dossier", "Depot", "--build", "--yes")
    assert "30 parts" in recalled(cli) and "12 parts" in recalled(cli)
    monkeypatch.chdir(tmp_path / "a")
    assert recalled(cli) == ""
    assert "30 parts" in recalled(cli, "--everywhere")


def test_a_small_window_lowers_the_amount(cli, fake):
    talk("s", *((f"Depot crate {n}?", f"That depot crate holds {n} parts. " * 9) for n in range(60)))
    talk("t", *((f"Flour {n}?", "Rye ferments quickly.") for n in range(200)))
    fake.window = 1000
    cli.ok("new", "c")
    cli.ok("ask", "c", "Hello")
    found = cli.json("memory", "recall", QUESTION)
    assert 200 < found["tokens"] <= 400
    assert found["held"][0]["reason"] == "over the amount"


def test_the_decision_model_is_asked_only_once_chosen_and_a_bad_reply_falls_to_the_rule(
    cli, depot, fake, monkeypatch
):
    by_rule = recalled(cli)
    assert fake.requests == []
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    fake.script += [Answer(json.dumps({"topics": [], "detail": True, "excerpts": []}))]
    assert recalled(cli) == ""
    assert KEY not in str(fake.requests)
    for reply in ("Certainly!", '{"topics": [], "detail": true, "excerpts": [99]}'):
        fake.script += [Answer(reply)]
        result = cli("memory", "recall", QUESTION, "--json")
        assert " ".join(item["text"] for item in json.loads(result.out)["items"]) == by_rule
        assert "the rule chose" in result.err


def test_the_profile_rides_with_every_question_and_a_turn_can_be_cited(cli, depot, fake):
    cli.ok("ask", "c", "From now on, always answer in French.")
    cli.ok("profile", "accept")
    id = cli.json("ask", "c", "Hello", "--no-recall")["id"]
    assert cli.sent(id)[0].startswith("[Memory]") and "French" in cli.sent(id)[0]
    cli.ok("cite", "c", "s", 2, "--to", id)
    assert "leaves on Mondays; its API key is [masked]" in cli.sent(id)[1]
