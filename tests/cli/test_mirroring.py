import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.importers.agents.indexed import append, log, record, turn
from tests.importers.agents.reading import SAMPLES
from tests.shared import needs_shared

KEY = "sk-ant-api03-Zx81kQ0pLm2Vn7Rt5Yb3"
STAND_IN = """#!{python}
import json, os, pathlib, re, sys
prompt = sys.argv[-1]
file = re.search(r'Read @?"?(.*?)"? first', prompt)[1]
context = pathlib.Path(file).read_text()
home = pathlib.Path.home()
(home / "seen.json").write_text(json.dumps([sys.argv[1:], context]))
# As Pi does, it logs the file as part of the first question.
question = f'<file name="{{file}}">\\n{{context}}\\n</file>\\n{{prompt}}'
lines = [
    dict(type=kind, uuid=name, parentUuid=parent, sessionId="back", cwd=os.getcwd(),
         message=dict(role=kind, content=text))
    for kind, name, parent, text in [("user", "b0", None, question), ("assistant", "b1", "b0", "Tried it.")]
]
path = home / ".claude/projects/-p/back.jsonl"
path.parent.mkdir(parents=True, exist_ok=True)
path.write_text("".join(json.dumps(line) + "\\n" for line in lines))
"""


@pytest.fixture
def agents(tmp_path, monkeypatch):
    for name in ("claude", "codex", "pi"):
        (tmp_path / "bin").mkdir(exist_ok=True)
        (tmp_path / "bin" / name).write_text(STAND_IN.format(python=sys.executable))
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def ids(cli):
    return {node["question"]: id for id, node in cli.nodes().items()}


def tree(cli, canvas="c"):
    """Each question with the one before it."""
    found = cli.json("log", canvas)
    questions = {node["id"]: node["question"] for node in found["nodes"]}
    parents = {wire["target"]: questions[wire["source"]] for wire in found["wires"]}
    assert not any(node["stale"] for node in found["nodes"]) or canvas == "c"
    return [(question, parents.get(id)) for id, question in questions.items()]


def test_a_session_becomes_a_canvas_and_then_grows(cli):
    path = log("s", "one", "two")
    (canvas,) = cli.json("mirror", "s")["canvases"]
    assert (canvas["name"], canvas["nodes"], canvas["wires"]) == ("one", 2, 1)
    append(path, turn("s", 2, "three"))
    for words in (["s"], ["s"], []):
        (again,) = cli.json("mirror", *words)["canvases"]
        assert (again["id"], again["nodes"]) == (canvas["id"], 3)
    assert tree(cli, "one") == [("one", None), ("two", "one"), ("three", "two")]
    assert cli.json("status")["turns"] == 3


def test_one_line_on_the_calls_is_sent_and_a_call_only_when_it_is_chosen(cli, fake):
    append(log("s"), turn("s", 0, "one", output="RAW OUTPUT") + turn("s", 1, "two"))
    cli.ok("mirror", "s", "--into", "c")
    one, two = ids(cli).values()
    call, text = cli.json("show", "c", one)["steps"]
    assert (call["kind"], call["name"], call["result"], call["on"]) == ("call", "Edit", "RAW OUTPUT", False)
    assert (text["kind"], text["text"], text["on"]) == ("text", "Re one", True)
    assert cli.sent(two) == ["one", "Re one\n\n[1 tool call: 1 Edit. Changed: a.py.]", "two"]
    own, before = cli.ask("and?", two), cli.json("context", "c", two)["tokens"]
    cli.ok("step", "c", one, call["id"], "--on")
    assert "-old\n+new 0" in cli.sent(own)[1] and "RAW OUTPUT" in cli.sent(own)[1]
    assert cli.json("context", "c", two)["tokens"] == before + call["tokens"]
    assert [id for id, node in cli.nodes().items() if node["stale"]] == [own]
    cli.ok("step", "c", one, text["id"], "--off")
    assert "Re one" not in cli.sent(own)[1]
    assert "has no step" in cli.fails("step", "c", one, "c9", "--on")


def test_pruning_a_mirror_makes_none_of_its_answers_stale(cli):
    log("s", "one", "two", "three")
    cli.ok("mirror", "s", "--into", "c")
    one, two, three = ids(cli).values()
    cli.ok("archive", "c", one)
    cli.ok("edit", "c", two, "--answer", "Mine")
    assert not any(node["stale"] for node in cli.nodes().values())
    assert cli.sent(three) == ["two", "Mine", "three"]


def test_secrets_are_masked_until_that_is_lifted(cli):
    append(log("s"), turn("s", 0, f"use {KEY}", output=f"KEY={KEY}") + turn("s", 1, "two"))
    cli.ok("mirror", "s", "--into", "c")
    one, two = ids(cli).values()
    cli.ok("step", "c", one, "c1", "--on")
    masked = cli.sent(two)
    assert "use [masked]" in masked
    for words in (
        ("context", "c", two),
        ("export", "c"),
        ("handoff", "c", two),
        ("list",),
        ("show", "c", one, "--json"),
        ("step", "c", one, "c1"),
    ):
        assert KEY not in cli.ok(*words)
    cli.ok("mask", "c", "--lift")
    assert str(cli.sent(two)).count(KEY) == 3
    assert not cli.nodes()[two]["stale"]
    cli.ok("mask", "c", one)
    assert cli.sent(two) == masked
    assert "Nothing there is masked" in cli.fails("mask", "c", two)


def test_a_lone_surrogate_survives_export_and_sending(cli, fake, tmp_path):
    append(log("s"), turn("s", 0, "one", output="bad \udcb2 byte"))
    cli.ok("mirror", "s", "--into", "c")
    (one,) = ids(cli).values()
    cli.ok("step", "c", one, "c1", "--on")
    asked = cli.ask("and?", one)
    assert "bad \ufffd byte" in str(cli.json("receipt", "c", asked)["request"])
    cli.ok("export", "c", "-o", tmp_path / "c.json")
    cli.ok("import", tmp_path / "c.json", "--name", "d")
    assert cli.json("context", "d", asked)["messages"] == cli.json("context", "c", asked)["messages"]


def test_a_rewind_is_a_branch_and_a_hidden_one_stays_hidden(cli):
    path = log("s", "one", "dead end")
    append(path, record("s", "user", "r", "s-3", "instead") + record("s", "assistant", "r1", "r", "Fine."))
    cli.ok("mirror", "s", "--into", "c")
    assert tree(cli) == [("one", None), ("dead end", "one"), ("instead", "one")]
    assert "dead end" not in str(cli.sent(ids(cli)["instead"]))
    cli.ok("archive", "c", ids(cli)["dead end"])
    append(path, record("s", "user", "r2", "r1", "more"))
    before = path.read_bytes()
    cli.ok("mirror", "s")
    assert [node["archived"] for node in cli.nodes().values()] == [False, True, False, False]
    cli.ok("undo", "c")
    assert [node["archived"] for node in cli.nodes().values()] == [False] * 4
    assert path.read_bytes() == before


def test_a_session_has_one_canvas_and_moving_it_asks_first(cli):
    path = log("s", "one")
    log("t", "other")
    cli.ok("mirror", "s", "t", "--into", "c")
    assert tree(cli) == [("one", None), ("other", None)]
    assert "is mirrored on 'c'" in cli.fails("mirror", "s", "--into", "d")
    assert [each["name"] for each in cli.json("list")["canvases"]] == ["c"]
    cli.ok("mirror", "s", "--into", "d", "--yes")
    append(path, turn("s", 1, "two"))
    cli.ok("mirror")
    assert (len(tree(cli)), len(tree(cli, "d"))) == (2, 2)


def test_deleting_every_turn_ends_the_subscription_and_a_missing_log_does_not(cli):
    path = log("s", "one")
    cli.ok("mirror", "s", "--into", "c")
    aside = path.rename(path.with_suffix(".away"))
    cli.ok("mirror")
    append(aside.rename(path), turn("s", 1, "two"))
    cli.ok("mirror")
    cli.ok("remove", "c", *ids(cli).values())
    append(path, turn("s", 2, "three"))
    cli.ok("mirror")
    assert tree(cli) == []
    assert "--yes" in cli.fails("mirror", "s")
    cli.ok("undo", "c")
    cli.ok("mirror", "s")
    assert list(ids(cli)) == ["one", "two", "three"]


def test_a_session_whose_log_is_gone_mirrors_from_the_index(cli):
    path = log("s", "one", "two")
    cli.ok("index")
    path.unlink()
    cli.ok("mirror", "s", "--into", "c")
    assert tree(cli) == [("one", None), ("two", "one")]
    assert "Changed: a.py" in cli.sent(ids(cli)["two"])[1]


def test_a_hand_off_holds_the_turns_up_to_its_node(cli, tmp_path):
    log("s", *(f"question {number}." for number in range(1, 31)))
    cli.ok("mirror", "s", "--into", "c")
    text = cli.ok("handoff", "c", ids(cli)["question 5."])
    assert [number for number in range(1, 31) if f"Re question {number}." in text] == [1, 2, 3, 4, 5]
    cli.ok("handoff", "c", ids(cli)["question 5."], "-o", tmp_path / "h.md")
    assert (tmp_path / "h.md").read_text() == text


@pytest.mark.parametrize(
    ("agent", "mode", "branch"),
    [("claude", "side", "side: claude-code"), ("codex", "continue", ""), ("pi", "continue", "")],
)
def test_a_hand_off_makes_the_round_trip(cli, agents, agent, mode, branch):
    cli.chain("a", "b", "z", answer="$(touch x); A {}")
    cli.ok("handoff", "c", "b", "--to", agent, "--as", mode, "--task", "Try `it`; {now}")
    words, context = json.loads((Path.home() / "seen.json").read_text())
    assert "A b" in context and "A z" not in context and "A b" not in str(words)
    assert tree(cli)[-1] == ("Try `it`; {now}", "Q b")
    back = cli.nodes()[ids(cli)["Try `it`; {now}"]]
    assert (back["branch"], back["stale"]) == (branch, False)
    assert str(cli.sent(back["id"])).count("A b") == 1
    cli.ok("remove", "c", back["id"])
    cli.ok("mirror")
    assert len(tree(cli)) == 3


def test_a_pasted_hand_off_mounts_and_undo_passes_it_by(cli, fake):
    cli.chain("a")
    asked = cli.ask("mine", "a")
    log("back", cli.ok("handoff", "c", asked) + "\nNow go on.")
    assert cli.json("mirror", "back")["canvases"][0]["name"] == "c"
    cli.ok("undo", "c")
    assert tree(cli) == [("Q a", None), ("Now go on.", "Q a")]
    cli.ok("redo", "c")
    assert tree(cli)[-1] == ("Now go on.", "mine")


def test_a_session_resumes_in_its_own_agent_and_folder(cli, tmp_path, monkeypatch):
    program = tmp_path / "claude"
    program.write_text('#!/bin/sh\necho "$PWD $@" > "$HOME/resumed"')
    program.chmod(0o755)
    log("s", "one", cwd=tmp_path)
    log("t", "two")
    monkeypatch.setenv("PATH", os.devnull)
    assert "not on the PATH" in cli.fails("resume", "s")
    monkeypatch.setenv("PATH", str(tmp_path))
    cli.ok("resume", "s")
    assert (Path.home() / "resumed").read_text() == f"{tmp_path} --resume s\n"
    assert "is gone" in cli.fails("resume", "t")


@needs_shared
def test_every_sample_mirrors_with_the_right_branches(cli):
    for folder in filter(Path.is_dir, SAMPLES.iterdir()):
        shutil.copytree(folder, Path.home(), dirs_exist_ok=True, copy_function=shutil.copyfile)
    scripts = {}
    for script in json.loads((SAMPLES / "expected.json").read_text())["sessions"]:
        own_id = script["runner"] == "claude-code" and "subagent_of" in script
        scripts.setdefault(Path(script["file"]).stem if own_id else script["session_id"], []).append(script)
    for id, files in scripts.items():
        wanted = []
        for script in sorted(files, key=lambda script: "continues_after_revert" in script):
            earlier = script.get("questions_inherited_by_reference", [])
            wanted += [] if wanted else list(zip(earlier, [None, *earlier], strict=False))
            before = earlier[-1] if earlier else None
            for each in script["turns"]:
                wanted.append((each["question"], each.get("follows_question", before)))
                before = each["question"]
        (canvas,) = cli.json("mirror", id)["canvases"]
        assert tree(cli, canvas["id"]) == wanted, id
        compacted = sum(each.get("compaction_before", False) for script in files for each in script["turns"])
        sources = [node["source"] for node in cli.json("log", canvas["id"])["nodes"]]
        assert (
            sum("compacted" in each.get("flags", ()) for each in sources if each["session"] == id)
            == compacted
        )
