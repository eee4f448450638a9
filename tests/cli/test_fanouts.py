import json

import pytest

from tests.fake_model import Fail
from thoughtdag.core.base.files import write_text

THREE = ("--role=skeptic", "--role=code-reviewer", "--role=tutor")


def said(request):
    return "\n".join(message["content"] for message in request["messages"])


def review(cli, *words):
    return cli.json("review", "c", *words, "--yes")["id"]


def test_a_fanout_sends_what_is_shown_to_blind_siblings_and_undoes_as_one(cli, fake):
    cli.chain("a", "b")
    words = ("fanout", "c", "Why?", "--from=b", *THREE, "--model=one", "--model=two")
    assert "6 ways at once sends ≈" in cli.fails(*words)
    assert not fake.requests
    ids = cli.json(*words, "--yes")["ids"]
    nodes = cli.nodes()
    shown = [(nodes[id]["model"], "\n".join(cli.sent(id))) for id in ids]
    assert sorted(shown) == sorted((each["model"], said(each)) for each in fake.requests)
    assert len(set(shown)) == 6
    assert all(text.count("Why?") == 1 and "A b" in text for _, text in shown)
    cli.ok("undo", "c")
    assert list(cli.nodes()) == ["a", "b"]
    cli.ok("redo", "c")
    assert cli.nodes() == nodes


def test_a_branch_that_fails_or_is_never_delivered_costs_only_itself(cli, fake):
    cli.chain("a")
    fake.script.append(Fail(400))
    result = cli("fanout", "c", "Why?", "--from=a", *THREE, "--yes", "--json")
    assert result.status == 1
    assert "2 of 3 answered" in result.err
    nodes = cli.nodes()
    assert sorted(nodes[id]["status"] for id in json.loads(result.out)["ids"]) == ["done", "done", "failed"]

    fake.routes["/v1/models"] = {"data": [{"id": "tiny", "context_length": 600}]}
    result = cli("fanout", "c", "Why? " * 900, "--model=tiny", "--model=big", "--yes", "--json")
    assert [each["status"] for each in json.loads(result.out)["branches"]] == ["failed", "done"]
    assert len(cli.nodes()) == 6


def test_a_fanout_that_cannot_be_asked_changes_nothing(cli, fake):
    cli.chain("a")
    assert "no role 'cynic'" in cli.fails("fanout", "c", "Why?", "--role=cynic", "--yes")
    assert "limit is 12" in cli.fails("fanout", "c", "Why?", *THREE * 5, "--yes")
    assert cli("fanout", "c", "Why?").status == 2
    assert list(cli.nodes()) == ["a"]


def test_the_users_roles_add_to_replace_and_hide_ours(cli, paths):
    write_text(
        paths.config / "roles.toml", 'skeptic = "Doubt."\ntutor = ""\n["Site Owner"]\nPrompt = "Own."\n'
    )
    roles = {each["name"]: each["prompt"] for each in cli.json("roles")["roles"]}
    assert (roles["skeptic"], roles["site-owner"], "tutor" in roles) == ("Doubt.", "Own.", False)


@pytest.mark.parametrize("text", ["a = 1", '[a]\npromt = "x"', 'a = "x"\nA = "y"', '"\\u001b" = "x"', "a ="])
def test_a_bad_roles_file_is_named(cli, paths, text):
    write_text(paths.config / "roles.toml", text)
    assert "roles.toml" in cli.fails("roles")


def test_a_reviewer_reads_the_branch_and_its_files_without_joining_it(cli, fake, tmp_path):
    cli.chain("a", "b")
    for name in ("wired", "left"):
        (tmp_path / f"{name}.txt").write_text(f"The {name} file.")
    wired, left = (cli.json("attach", "c", tmp_path / f"{name}.txt")["id"] for name in ("wired", "left"))
    before = cli.ask("First?", "b", wired, left)
    tip = cli.json("ask", "c", "Second?", f"--from={before}", f"--without={left}")["id"]
    fake.reply = "Too hasty."
    critic = review(cli, tip, "--role=skeptic")
    sent = said(fake.requests[-1])
    assert sent == "\n".join(cli.sent(critic))
    assert all(text in sent for text in ("skeptic", "A a", "Re Second?", "The wired file."))
    assert "The left file." not in sent
    later = cli.ask("Third?", tip)
    assert "Too hasty." not in said(fake.requests[-1])
    assert cli.nodes()[critic]["versions"] == 1

    note = review(cli, critic, "--bring")
    assert review(cli, critic, "--bring") == note
    answered = cli.ask("And now?", note)
    assert cli.sent(answered)[-3:] == [
        "Too hasty.",
        "[Note]\nCriticism from skeptic\n\nToo hasty.",
        "And now?",
    ]
    cli.ok("regenerate", "c", critic)
    assert not any(cli.nodes()[id]["stale"] for id in (later, answered, critic))


def test_a_follower_keeps_to_its_branch_its_rounds_and_the_budget(cli, fake):
    cli.chain("a", "b")
    critic = review(cli, "b", "--follow", "--rounds=2")

    def versions_after(question, parent):
        return cli.ask(question, parent), cli.nodes()[critic]["versions"]

    assert versions_after("Elsewhere?", "a")[1] == 1
    tip, versions = versions_after("One?", "b")
    assert versions == 2
    assert "Re One?" in said(fake.requests[-1])
    assert not cli.nodes()[critic]["stale"]
    cli.ok("regenerate", "c", tip)
    tip, versions = versions_after("Past the limit?", tip)
    assert versions == 3
    review(cli, critic, "--resume")
    tip, versions = versions_after("Resumed?", tip)
    assert versions == 4
    review(cli, critic, "--pause")
    assert versions_after("Paused?", tip)[1] == 4
    review(cli, critic, "--resume")
    write_text(cli.paths.config / "config.toml", "[budget]\ntokens = 1\n")
    assert "did not review" in cli("ask", "c", "Over?", f"--from={tip}").err
    assert cli.nodes()[critic]["versions"] == 4


def test_watch_edges_come_paused_and_go_back_as_they_came(cli, fake, tmp_path):
    theirs = {"isEvaluator": True, "autoRerun": True, "autoRerunRounds": 3}
    watch = {"isCrossLink": True, "isWatch": True, "followsTip": True}
    nodes = [
        {"id": "a", "data": {"question": "Q", "response": "A"}},
        {"id": "critic", "data": {"question": "Check.", "response": "C", **theirs}},
        {"id": "old", "data": {"question": "Check too.", "evaluatorTrigger": "auto"}},
    ]
    edges = [{"id": f"watch-a-{id}", "source": "a", "target": id, "data": watch} for id in ("critic", "old")]
    (file := tmp_path / "c.thoughtdag.json").write_text(json.dumps({"nodes": nodes, "edges": edges}))
    cli.ok("import", file)
    tip = cli.ask("More?", "a")
    assert len(fake.requests) == 1
    assert [cli.nodes()[id]["reviewer"]["paused"] for id in ("critic", "old")] == [True, True]
    back = json.loads(cli.ok("export", "c"))
    assert back["nodes"][1]["data"].items() >= theirs.items()
    assert [edge["data"] for edge in back["edges"][:2]] == [watch, watch]
    review(cli, "critic", "--resume")
    cli.ask("Again?", tip)
    assert cli.nodes()["critic"]["versions"] == 2


def test_our_own_file_keeps_the_fields_but_starts_no_spending(cli, fake, tmp_path):
    cli.chain("a")
    ids = cli.json("fanout", "c", "Why?", "--from=a", *THREE, "--yes")["ids"]
    critic = review(cli, ids[0], "--follow", "--rounds=3")
    before = cli.nodes()
    (file := tmp_path / "c.json").write_text(json.dumps(json.loads(cli.ok("export", "c")) | {"name": "copy"}))
    cli.ok("import", file)
    after = {node["id"]: node for node in cli.json("log", "copy")["nodes"]}
    before[critic]["reviewer"]["paused"] = True
    assert after == before
    assert cli.json("context", "copy", critic)["hash"] == cli.json("context", "c", critic)["hash"]
    cli.ok("ask", "copy", "More?", f"--from={ids[0]}")
    assert len(fake.requests) == 5
