import json
import re

import pytest

from tests.fake_model import Answer, Fail, FakeModel

KEY = "sk-ant-api03-" + "Zq7x" * 12


def labels(messages):
    asked = re.findall(r"<turn (\d+)>\nQ: Q (\w+)", messages[-1]["content"])
    return "\n".join(f"{n} | {'decision' if id in 'bc' else 'none'} | pools | Found {id}" for n, id in asked)


@pytest.fixture
def labeller(monkeypatch):
    with FakeModel(labels) as fake:
        for name, value in fake.environ.items():
            monkeypatch.setenv(name, value)
        yield fake


def test_a_long_chain_with_two_marks_is_seven_lines(cli, labeller):
    cli.chain(*(f"t{n}" for n in range(160)))
    cli.ok("mark", "c", "t40", "decision")
    cli.ok("mark", "c", "t90", "open")
    rows = cli.json("map", "c")["rows"]
    assert [row.get("id") or row["folded"] for row in rows] == ["t0", 39, "t40", 49, "t90", 68, "t159"]
    lines = cli.ok("map", "c").splitlines()
    assert len(lines) == 7 and "◆ decision  Q t40" in lines[2]
    assert not labeller.paths


def test_an_empty_canvas_has_no_rows(cli):
    cli.ok("new", "empty")
    assert cli.json("map", "empty") == {"rows": []}


def test_takeaways_are_priced_approved_never_sent_and_undone_together(cli, labeller):
    cli.chain(*"abcde", answer=f"A {{}} {KEY}")
    cli.ok("mark", "c", "c", "open")
    before, sent = cli.nodes(), cli.sent("e")
    assert re.search(r"≈\d+ tokens from 5 turns .* in 1 call", cli.fails("takeaways", "c"))
    assert not labeller.requests

    assert [each["mark"] for each in cli.json("takeaways", "c", "--yes")["proposals"]] == [
        "",
        "decision",
        "",
        "",
        "",
    ]
    assert cli.nodes() == before and KEY not in json.dumps(labeller.requests)
    assert "add 5 takeaways and 1 mark" in cli.ok("takeaways", "c", "--accept", "all")
    assert [row.get("mark") for row in cli.json("map", "c")["rows"]] == ["", "decision", "open", None, ""]
    assert cli.sent("e") == sent and not any(node["stale"] for node in cli.nodes().values())

    cli.ok("undo", "c")
    assert cli.nodes() == before and "Found" not in cli.ok("map", "c")
    assert "add 5 takeaways." in cli.ok("takeaways", "c", "--accept", "takeaways")
    assert len(labeller.requests) == 1


def test_a_failure_keeps_what_was_paid_for_and_an_edit_voids_its_proposal(cli, labeller):
    cli.chain(*(f"t{n}" for n in range(20)))
    labeller.script += [Answer(), Fail(400)]
    cli.fails("takeaways", "c", "--yes")
    cli.ok("edit", "c", "t3", "--answer", "Another answer.")
    assert len(cli.json("takeaways", "c")["proposals"]) == 14
    assert len(cli.json("takeaways", "c", "--yes")["proposals"]) == 20
    assert labeller.requests[-1]["messages"][-1]["content"].count("<turn ") == 6
    cli.ok("takeaways", "c", "--discard")
    assert "No proposals" in cli.fails("takeaways", "c", "--accept", "all")


def test_only_whole_lines_of_a_reply_are_used(cli, labeller):
    cli.chain(*"abc")
    reply = "So:\n| **1** | Ruled out | x | A | B |\n9 | open | x | D\n2 | wrong | x | C\n3 | open | x | Cu"
    labeller.script += [Answer("I would rather not."), Answer(reply, "length")]
    assert "holds no takeaways" in cli.fails("takeaways", "c", "--yes")
    proposals = cli.json("takeaways", "c", "--yes")["proposals"]
    assert [(each["takeaway"], each["mark"]) for each in proposals] == [("A | B", "ruleout"), ("C", "")]


def test_a_small_window_takes_more_calls(cli, labeller):
    labeller.window = 1024
    cli.chain(*"abcdef", answer="The pool of {} leaks. " + "It holds thirty connections. " * 60)
    assert len(cli.json("takeaways", "c", "--yes")["proposals"]) == 6 and len(labeller.requests) > 1


def test_the_fields_survive_thoughtdags_file(cli, labeller, tmp_path):
    def exported(name):
        nodes = json.loads(cli.ok("export", name))["nodes"]
        return [
            {key: value for key, value in node["data"].items() if key.startswith("summar")} for node in nodes
        ]

    cli.chain(*"abde", "f")
    cli.ok("takeaways", "c", "--yes", "--accept", "all")
    assert exported("c")[1] == {
        "summaries": ["Found b"],
        "summaryTopics": ["pools"],
        "summaryTypes": ["decision"],
    }
    file = json.loads(cli.ok("export", "c"))
    newer = {"summaryLadders": [{"topic": [0], "tokens": ["pools"]}], "summaryConclusiveness": [2]}
    for node in file["nodes"]:
        del node["data"]["tdag"]
        node["data"] = {"summaryTypes": ["insight"], **node["data"], **newer}
    (path := tmp_path / "theirs.json").write_text(json.dumps(file))
    cli.ok("import", path, "--name", "theirs")
    assert exported("theirs") == [{"summaryTypes": ["insight"], **each, **newer} for each in exported("c")]
    assert "2 turns · pools" in cli.ok("map", "theirs")


def test_no_mark_is_proposed_that_a_merge_would_send(cli, labeller):
    cli.chain("a", "b")
    labeller.reply = "Fine."
    merge = cli.ask("Both?", "b", cli.ask("Or else?", "a"))
    last = cli.ask("And then?", merge)
    sent = cli.sent(last)
    labeller.reply = "2 | ruleout | x | B\n5 | ruleout | x | E"
    proposals = cli.json("takeaways", "c", "--yes", "--accept", "all")["proposals"]
    assert [each["mark"] for each in proposals] == ["", "ruleout"] and cli.sent(last) == sent
