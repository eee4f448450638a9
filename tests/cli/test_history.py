import json
import os
import shutil

import pytest

from tests.importers.agents.scripted import write_lines
from tests.importers.agents.test_codex import LEGACY, asked, header, said, started
from tests.shared import SHARED, needs_shared

DAY = 86_400


@pytest.fixture
def codex(scratch_home, monkeypatch):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return lambda id, *records: write_lines(scratch_home / f".codex/sessions/rollout-{id}.jsonl", records)


def places(found):
    return [(hit["session"], hit["turn"]) for hit in found["hits"]]


def test_an_empty_history_is_no_failure(cli):
    assert cli.json("sessions") == {"sessions": []}
    assert places(cli.json("find", "x")) == places(cli.json("why", "x")) == []
    assert cli.ok("why", "--check", "--fresh", "/x") == "/x: no history.\n"
    assert "no session" in cli.fails("recall", "s", 1)


def test_a_fork_keeps_its_folder_and_its_replayed_edits_count_once(cli, codex):
    codex("s", header(), *LEGACY)
    codex("f", header("f", 10, "/fork", forked_from_id="s"), header(), *LEGACY, started(11), asked("again"))
    assert {(each["id"], each["cwd"]) for each in cli.json("sessions")["sessions"]} == {
        ("s", "/p"),
        ("f", "/fork"),
    }
    assert [each["id"] for each in cli.json("sessions", "--project", "/fork")["sessions"]] == ["f"]
    found = cli.json("why", "/p/new.py")
    assert (found["total"], places(found)) == (1, [("s", 1)])
    assert places(cli.json("find", "done")) == [("s", 1)]
    assert cli.json("why", "/fork/new.py")["total"] == 0


def test_a_hit_says_how_to_open_it_even_when_its_log_is_gone(cli, codex):
    log = codex("s", header(), *LEGACY)
    (hit,) = cli.json("why", "/p/new.py")["hits"]
    assert (hit["runner"], hit["question"], hit["changes"][0]["after"]) == ("codex", "q", "fresh")
    log.unlink()
    assert "(its log is gone)" in cli.ok("why", "/p/new.py")
    assert hit["open"] == "thoughtdag open s --turn 1"
    turn = cli.json("recall", hit["session"], hit["turn"])
    assert (turn["question"], turn["answer"], turn["gone"]) == ("q", "done", True)
    assert "/p/new.py" in next(tool["files"] for tool in turn["tools"] if tool["name"] == "apply_patch")


@pytest.mark.parametrize(
    "words",
    [
        ["--force"],
        ["-rf", "--in", "q"],
        ["--limit", "1", "-hard"],
        ["--all", "--x=1"],
        ["--", "--limit"],
        ["-rf /"],
        ["-"],
    ],
)
def test_a_phrase_may_start_with_a_dash(cli, codex, words):
    codex("s", header(), asked("rm -rf / --force --hard --x=1 --limit"))
    assert cli.json("find", *words)["total"] == 1


def test_limits_and_dates(cli, codex):
    codex("s", header(), *(record for day in range(12) for record in (asked("tax", day * DAY), said("ok"))))

    def turns(*words):
        return [turn for _, turn in places(cli.json("find", "tax", *words))]

    assert (len(turns()), len(turns("--all")), turns("--limit", 2)) == (10, 12, [12, 11])
    assert cli.json("find", "tax", "--limit", 0)["total"] == 12
    assert turns("--since", "2026-01-02", "--until", "20260103") == [3, 2]
    assert turns("--until", "2026-01-02T01:00+02:00") == [1]
    assert turns("--until", "2026-01-02 00:00") == [2, 1]
    assert turns("--until", "2025") == turns("--since", "2026-02") == turns("--runner", "pi") == []


@pytest.mark.parametrize(
    "line",
    [
        "find",
        "find a b",
        "find a --limt 3",
        "find a --limit -1",
        "find a --limit",
        "find a --in z",
        "find a --since 2026-13",
        "find a --until yesterday",
        "sessions --runner vim",
        "why",
        "recall s one",
        "link --remove",
    ],
)
def test_wrong_usage_exits_with_2(cli, line):
    assert cli(*line.split())[:2] == (2, "")


def test_a_link_joins_a_moved_folder_to_its_history(cli, codex, tmp_path, monkeypatch):
    codex("s", header(), *LEGACY)
    (new := tmp_path / "new").mkdir()
    monkeypatch.chdir(new)
    assert f"thoughtdag link /p {new}" in cli.ok("why", "new.py")
    assert "no folder" in cli.fails("link", new, "/p")
    assert cli.json("link", "/p/") == cli.json("link") == {"links": [{"old": "/p", "new": str(new)}]}
    assert places(cli.json("why", "new.py", "--project", ".")) == [("s", 1)]
    assert cli.json("link", "/p", "--remove") == {"links": []}
    assert cli.json("why", "./new.py")["total"] == 0


def test_a_working_folder_that_is_gone_matters_only_to_a_relative_path(cli, codex, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert "no longer exists" in cli.fails("why", "a.py")
    assert cli.json("why", "/a.py")["total"] == 0


def test_control_characters_never_reach_the_terminal(cli, codex):
    codex("s", header(cwd="/p\x1b[1m\nx"), asked(text := "see /a.py \x1b]0;title\x07"), said(text))
    for words in (["sessions"], ["find", "see"], ["why", "/a.py"], ["recall", "s", 1]):
        out = cli.ok(*words)
        assert "␛" in out
        assert not {"\x1b", "\x07"} & set(out)
    assert cli.json("recall", "s", 1)["question"] == text


@pytest.mark.parametrize("words", [("why", "/p/new.py"), ("find", "done")])
def test_a_query_of_a_current_index_imports_little(cli, codex, spawn, monkeypatch, words):
    monkeypatch.setattr("thoughtdag.importers.agents.refresh.SETTLED_NANOSECONDS", -1)
    codex("s", header(), *LEGACY)
    cli.ok("index")
    process = spawn(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    out, err = process.communicate()
    imported = {line.rpartition("|")[2].strip() for line in err.decode().split("| site\n")[-1].splitlines()}
    assert b"open s --turn 1" in out
    assert not imported & {
        "typing",
        "pathlib",
        "msgspec",
        "json",
        "shutil",
        "hashlib",
        "threading",
        "thoughtdag.core.store",
        "thoughtdag.importers.agents.refresh",
        "subprocess",
    }


@needs_shared
def test_the_sample_logs_answer_as_they_were_scripted(cli, scratch_home):
    samples = SHARED / "data/agent-logs"
    for folder in samples.glob("*/.*"):
        shutil.copytree(folder, scratch_home / folder.name)
    scripts = json.loads((samples / "expected.json").read_text())["sessions"]
    listed = {each["id"] for each in cli.json("sessions")["sessions"]}
    assert listed == {script["session_id"] for script in scripts if "subagent_of" not in script}
    originals = [s for s in scripts if not {"forked_from", "subagent_of"} & set(s)]
    assert originals
    for script in originals:
        for turn in script["turns"]:
            queries = [["why", path] for path in turn["edited"]]
            queries += [["why", path, "--include-read"] for path in turn["read"]]
            queries += [["find", turn["answer_phrase"], "--in", "a"]] * bool(turn["answer_phrase"])
            for words in queries:
                hits = [(hit["session"], hit["question"]) for hit in cli.json(*words, "--all")["hits"]]
                assert (script["session_id"], turn["question"]) in hits, words
