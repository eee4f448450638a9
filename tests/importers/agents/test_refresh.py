import os
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.shared import needs_shared
from thoughtdag.core.history import upkeep
from thoughtdag.core.history.sessions import list_sessions, recall, resolve_session, turns_of
from thoughtdag.core.store.settings import save_setting
from thoughtdag.importers.agents import intake, refresh
from thoughtdag.importers.agents.agent import agents

from . import test_codex as codex
from .indexed import append, gone, held, hits, log, put, record, refreshed, status, turn
from .reading import SAMPLES, expected
from .scripted import write_lines

RUNNERS = ("claude-code", "codex", "pi", "dsh", "opencode", "gemini-cli")
LINE_LOGS = [each["file"] for runner in RUNNERS if runner != "opencode" for each in expected(runner)]


def install(runner, home):
    shutil.copytree(SAMPLES / runner, home, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in (home, *(path for path in home.rglob("*") if path.is_dir())):
        folder.chmod(0o700)


def tools_of(turn):
    return [
        (tool.name, tool.command, tool.ok, tool.files, list(map(vars, tool.changes))) for tool in turn.tools
    ]


def contents():
    """All that the index holds, without its row numbers."""
    with refreshed() as index:
        sessions = [
            (
                entry._replace(row=0),
                [
                    (each._replace(row=0), full.answer, tools_of(full), full.compaction, full.interrupted)
                    for each in turns_of(index, entry.row)
                    for full in [recall(index, entry.id, each.number)]
                ],
            )
            for entry in list_sessions(index, subthreads=True)
        ]
        return sessions, upkeep.status(index)._replace(bytes=0)


def age(home):
    """Only files that have been still for a second are trusted not to have changed."""
    for path in home.rglob("*"):
        os.utime(path, (1e9, 1e9))


@pytest.fixture
def lines_read(monkeypatch):
    agent, lines = agents()["claude-code"], []
    read_line = agent.read_line
    monkeypatch.setattr(agent, "read_line", lambda log, line: (lines.append(line), read_line(log, line)))
    return lines


@needs_shared
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_index_holds_what_the_samples_script_says(runner, scratch_home):
    install(runner, scratch_home)
    scripts = {}
    for script in expected(runner):
        is_own = script.get("subagent_of") != script["session_id"]
        scripts.setdefault(script["session_id"] if is_own else Path(script["file"]).stem, []).append(script)
    with refreshed() as index:
        assert {each.id for each in list_sessions(index, subthreads=True)} == set(scripts)
        assert {each.id for each in list_sessions(index)} == {
            id for id, (script, *_) in scripts.items() if "subagent_of" not in script
        }
        for id, parts in scripts.items():
            check_session(index, resolve_session(index, id), parts)
        assert (upkeep.status(index).skipped, upkeep.status(index).errors) == ({}, {})


def check_session(index, entry, parts):
    script, wanted = parts[0], [turn for part in parts for turn in part["turns"]]
    assert entry.runner == script["runner"].replace("dsh", "deepseek")
    assert (entry.cwd, entry.archived) == (script["cwd"], script.get("archived", False))
    assert (entry.parent, entry.forked_from) == (script.get("subagent_of", ""), script.get("forked_from", ""))
    title = entry.title.partition(" · ")[0]  # what follows tells namesakes apart
    assert title == script.get("title", title) != ""
    assert entry.turns == sum(not turn.get("inherited") for turn in wanted)
    turns = turns_of(index, entry.row)
    for found, want in zip(turns, wanted, strict=True):
        full = recall(index, entry.id, found.number)
        assert found.question == full.question == want["question"]
        assert want["answer_phrase"] in full.answer if want["answer_phrase"] else not full.answer
        flags = {
            "inherited": found.copy,
            "abandoned": found.abandoned,
            "interrupted": full.interrupted,
            "compaction_before": full.compaction is not None,
            "sent_mid_turn": index.execute(
                "SELECT mid_turn FROM turns WHERE row = ?", (found.row,)
            ).fetchone()[0],
        }
        assert flags == {flag: want.get(flag, False) for flag in flags}
        if "follows_question" in want:
            assert recall(index, *found.parent).question == want["follows_question"]
        elif found.number > 1:
            assert found.parent == (entry.id, found.number - 1)
        check_tools(full.tools, want)
    for part in parts:
        if inherited := part.get("questions_inherited_by_reference"):
            first = next(turn for turn in turns if turn.question == part["questions"][0])
            assert ancestors(index, first) == inherited


def check_tools(tools, want):
    changes = [change for tool in tools for change in tool.changes]
    moves = {change.before: change.path for change in changes if change.kind == "move"}
    edited = {change.path for change in changes if change.kind in ("edit", "create")}
    assert edited - set(moves.values()) == set(want["edited"])
    assert moves == want.get("moved", {})
    assert [change.path for change in changes if change.kind == "delete"] == want.get("deleted", [])
    assert {path for tool in tools if tool.ok and not tool.changes for path in tool.files} == set(
        want["read"]
    )
    assert {path for tool in tools if tool.ok is False for path in tool.files} >= set(want["failed_edits"])
    assert {tool.command for tool in tools} >= set(want["commands"])


def ancestors(index, turn):
    questions = []
    while turn.parent:
        turn = turns_of(index, resolve_session(index, turn.parent[0]).row)[turn.parent[1] - 1]
        questions.insert(0, turn.question)
    return questions


@needs_shared
@pytest.mark.parametrize("file", LINE_LOGS, ids=lambda file: file[:5] + file[-24:])
@settings(max_examples=2, phases=[Phase.generate])
@given(cuts=st.lists(st.integers(1, 999), min_size=6, max_size=12, unique=True))
def test_a_log_in_pieces_gives_the_same_index_as_whole(file, cuts, scratch_home, monkeypatch):
    data = (SAMPLES / file).read_bytes()
    path = put(scratch_home / file.partition("/")[2], b"")
    monkeypatch.setenv("TDAG_HOME", tempfile.mkdtemp(dir=scratch_home))
    # Scattered, because Hypothesis favours small numbers.
    ends = sorted(len(data) * (cut * 383 % 1000) // 1000 for cut in cuts)
    for start, end in pairwise([0, *ends, len(data)]):
        append(path, data[start:end])
        assert status().errors == {}
    in_pieces = contents()
    monkeypatch.setenv("TDAG_HOME", tempfile.mkdtemp(dir=scratch_home))
    assert in_pieces == contents()
    assert in_pieces[0]


@needs_shared
@pytest.mark.parametrize("runner", ["claude-code", "codex", "pi"])
def test_the_order_in_which_logs_arrive_does_not_matter(runner, scratch_home, monkeypatch):
    for script in expected(runner)[::-1]:
        put(scratch_home / script["file"].partition("/")[2], (SAMPLES / script["file"]).read_bytes())
        one_by_one = contents()
    monkeypatch.setenv("TDAG_HOME", str(scratch_home / "other"))
    assert one_by_one == contents()


@needs_shared
def test_logs_are_never_written(scratch_home, tmp_path, monkeypatch):
    def files():
        return {path: (path.stat().st_ctime_ns, path.stat().st_size) for path in scratch_home.rglob("*")}

    monkeypatch.setenv("TDAG_HOME", str(tmp_path / "ours"))
    for runner in RUNNERS:
        install(runner, scratch_home)
    before = files()
    assert status()[:2] == (18, 84)
    with refreshed(full=True) as index:
        upkeep.forget(index, list_sessions(index)[0].row)
        upkeep.purge(index, only_cache=False)
    assert files() == before


def test_only_what_was_appended_is_read(lines_read):
    path = log("s", *"abcde")
    assert held() == {"s": list("abcde")}
    lines_read.clear()
    append(path, turn("s", 5, "f"))
    assert held() == {"s": list("abcdef")}
    assert b"".join(lines_read) == turn("s", 5, "f")
    held(full=True)
    assert len(lines_read) == 4 + 6 * 4


@pytest.mark.parametrize("change", ["append", "new log", "new agent", "delete", "variable", "setting"])
def test_a_settled_index_is_not_refreshed_until_something_changes(change, scratch_home, paths, monkeypatch):
    path = log("s", "a")
    log("far", "z", folder="elsewhere/projects/-p")
    age(scratch_home)
    before = contents()
    with monkeypatch.context() as patch:
        patch.setattr(refresh, "refresh", None)
        assert contents() == before
    {
        "append": lambda: append(path, turn("s", 1, "b")),
        "new log": lambda: log("t", "b"),
        "new agent": lambda: log("t", "b", folder=".codex/sessions/2026"),
        "delete": path.unlink,
        "variable": lambda: monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scratch_home / "elsewhere")),
        "setting": lambda: save_setting(paths, "history.folders", ["elsewhere"]),
    }[change]()
    assert contents() != before
    assert gone() == ({"s"} if change == "delete" else set())


def test_a_log_that_comes_back_or_moves_is_not_gone():
    path = log("s", "a")
    held()
    path.unlink()
    assert gone() == {"s"}
    log("s", "a", "b").rename(path.parent.parent / path.name)
    assert (held(), gone()) == ({"s": ["a", "b"]}, set())


def test_of_two_copies_the_longer_is_used():
    first, _ = log("s", "a", folder=".claude/projects/1"), log("s", "a", "b", folder=".claude/projects/2")
    assert held() == {"s": ["a", "b"]}
    append(first, turn("s", 1, "b") + turn("s", 2, "c"))
    assert held() == {"s": ["a", "b", "c"]}


@pytest.mark.parametrize("disable", [False, True])
def test_a_copy_stands_in_for_a_log_that_goes(disable, paths):
    used, _ = (log("s", "a", folder=f".claude/projects/{name}") for name in "12")
    held()
    save_setting(paths, "history.disabled", [str(used.parent)]) if disable else used.unlink()
    assert (held(), gone()) == ({"s": ["a"]}, set())


def test_an_interrupted_run_resumes_where_it_stopped(lines_read, monkeypatch):
    def stop_after_three(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(intake, "COMMIT_SECONDS", -1)
    for id in "abcde":
        log(id, "q")
    with pytest.raises(KeyboardInterrupt):
        held(progress=stop_after_three)
    assert held() == {id: ["q"] for id in "abcde"}
    assert len(lines_read) == 5 * 4


def test_the_title_of_an_excluded_session_is_not_kept(scratch_home, paths):
    write_lines(
        scratch_home / ".codex/sessions/s.jsonl", [codex.header(), codex.event("user_message", message="q")]
    )
    write_lines(scratch_home / ".codex/session_index.jsonl", [{"id": "s", "thread_name": "Merger"}])
    with refreshed() as index:
        assert resolve_session(index, "s").title == "Merger"
    save_setting(paths, "history.exclude", ["/p"])
    assert held() == {}
    assert b"Merger" not in (paths.data / "history.sqlite3").read_bytes()


def test_a_compaction_summary_is_a_boundary_and_not_the_users_words():
    summary = record("s", "user", "c", "s-3", "The user adores tabs").replace(
        b'"uuid"', b'"isCompactSummary": true, "uuid"'
    )
    append(log("s", "a"), summary + record("s", "user", "n", "c", "b"))
    assert held() == {"s": ["a", "b"]}
    assert hits("adores tabs") == 0
    with refreshed() as index:
        assert recall(index, "s", 2).compaction == "The user adores tabs"


def test_codexs_old_and_new_records_give_the_same_turns_and_unknown_ones_are_counted(scratch_home):
    def item(**fields):
        return codex.event("item_completed", item=fields)

    changes = {"/p/new.py": codex.CHANGES["/p/new.py"]}
    shapes = {
        "old": [
            codex.event("user_message", message="Add it"),
            codex.event("patch_apply_end", call_id="c", success=True, changes=changes),
        ],
        "new": [
            item(type="UserMessage", id="u", content=[{"type": "text", "text": "Add it"}]),
            item(type="FileChange", id="c", status="completed", changes=changes),
            codex.record("hologram"),
        ],
    }
    for id, records in shapes.items():
        write_lines(scratch_home / f".codex/sessions/{id}.jsonl", [codex.header(id), *records])
    with refreshed() as index:
        old, new = (
            [vars(change) for tool in recall(index, id, 1).tools for change in tool.changes] for id in shapes
        )
    assert held() == {"old": ["Add it"], "new": ["Add it"]}
    assert old == new != []
    assert status().skipped == {"codex: unknown record hologram": 1}
