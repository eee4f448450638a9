import json
import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.importers.agents.indexed import append, gone, held, hits, log, put, turn
from tests.importers.agents.test_documents import canvas_file, node
from tests.importers.agents.test_refresh import install
from tests.shared import needs_shared
from thoughtdag.core.history.index import FILE, open_index
from thoughtdag.core.history.upkeep import sole_writer

# `index`, committing after every log, and pausing in the middle of reading c.jsonl.
PAUSING = """
import signal, sys
from thoughtdag.cli.main import main
from thoughtdag.importers.agents import intake

def read_log(path, *rest, read=intake.read_log):
    if path.stem == "c":
        print(flush=True)
        sys.stdin.read()
    return read(path, *rest)

signal.signal(signal.SIGINT, signal.default_int_handler)
intake.COMMIT_SECONDS, intake.read_log = -1, read_log
sys.exit(main(["index"]))
"""


def counts(document):
    return document["sessions"], document["turns"]


def on_disk(paths):
    return b"".join(path.read_bytes() for path in paths.data.glob(f"{FILE}*"))


def test_an_empty_machine_says_where_to_look(cli):
    assert counts(cli.json("index")) == (0, 0)
    assert "thoughtdag sources" in cli.ok("status")


def test_status_refreshes_and_shows_what_was_skipped(cli):
    path = log("s", "one")
    assert counts(cli.json("index")) == (1, 1)
    append(path, b'{"type": "\\u001b[2Jnovel"}\n{broken\n' + turn("s", 1, "two"))
    assert counts(cli.json("status")) == (1, 2)
    text = cli.ok("status")
    assert "corrupt line" in text
    assert "novel" in text
    assert "\x1b" not in text


def test_the_index_is_private(cli):
    cli.ok("index")
    assert {path.stat().st_mode & 0o777 for path in cli.paths.data.glob(f"{FILE}*")} == {0o600}


def test_a_damaged_index_is_set_aside(cli):
    put(cli.paths.data / FILE, "rubbish" * 99)
    assert "is damaged" in cli.fails("index")
    assert next(cli.paths.data.glob(f"damaged-*/{FILE}")).read_text() == "rubbish" * 99


def test_a_turn_outlives_its_log_until_it_is_forgotten(cli):
    path = log("s", "round the total")
    cli.ok("index")
    path.unlink()
    for words in (["index"], ["index", "--full"], ["purge", "--cache"]):
        cli.ok(*words)
        assert cli.json("why", "/p/a.py")["total"] == cli.json("find", "the total")["total"] == 1
        assert cli.json("recall", "s", 1)["answer"] == "Re round the total"
    assert "1 turn of 1 session outlived" in cli.ok("status")
    assert "the only copy of 1 turn" in cli.fails("forget", "s")
    assert "untouched" not in cli.ok("forget", "s", "--yes")
    assert cli.json("why", "/p/a.py")["total"] == cli.json("find", "the total")["total"] == 0


def test_a_forgotten_session_leaves_no_text_and_never_returns(cli):
    path = log("secret", "my password")
    log("other", "one")
    cli.ok("index")
    assert b"my password" in on_disk(cli.paths)
    assert cli.json("forget", "sec")["forgotten"] == "secret"
    append(path, turn("secret", 1, "my password again"))
    for words in (["index"], ["index", "--full"], ["purge"]):
        cli.ok(*words)
        assert held() == {"other": ["one"]}
        assert b"my password" not in on_disk(cli.paths)
    assert "There is no session" in cli.fails("forget", "secret")


@needs_shared
def test_forgetting_takes_sub_threads_along_and_names_forks(cli, scratch_home):
    install("claude-code", scratch_home)
    assert cli.json("status")["subthreads"] == 2
    assert cli.json("forget", "c33e2100")["forks"] == ["e91232cc-12b6-44ec-8b95-eb480bbfe844"]
    after = cli.json("index", "--full")
    assert (counts(after), after["subthreads"]) == ((2, 13), 1)


def test_an_answer_on_a_canvas_is_indexed(cli, fake):
    cli.ok("new", "c")
    cli.ok("index")
    id = cli.ask("one")
    assert hits("Re one") == 1
    cli.ok("edit", "c", id, "--answer", "mended")
    assert (hits("Re one"), hits("mended")) == (0, 1)


def test_an_excluded_project_stays_out_until_it_is_included(cli, scratch_home):
    (project := scratch_home / "client").mkdir()
    (scratch_home / "link").symlink_to(project)
    log("in", "one", cwd=f"{project}-2")
    log("out", "confidential", cwd=project / "src")
    cli.ok("index")
    cli.ok("sources", "--exclude", "~/link")
    log("later", "confidential too", cwd=project)
    assert held() == {"in": ["one"]}
    assert b"confidential" not in on_disk(cli.paths)
    cli.ok("sources", "--include", "~/link")
    assert set(held()) == {"in", "out", "later"}


def test_excluding_asks_before_it_loses_turns(cli):
    path = log("s", "one")
    cli.ok("index")
    path.unlink()
    assert "--yes" in cli.fails("sources", "--exclude", "/p")
    assert held() == {"s": ["one"]}
    cli.ok("sources", "--exclude", "/p", "--yes")
    assert held() == {}


def test_a_folder_is_added_disabled_enabled_and_removed(cli):
    folder = log("s", "one", folder="laptop").parent
    assert held() == {}
    added = {"folder": str(folder), "runner": "", "enabled": True, "exists": True}
    assert added in cli.json("sources", "--add", folder)["sources"]
    assert held() == {"s": ["one"]}
    assert added | {"enabled": False} in cli.json("sources", "--disable", folder)["sources"]
    assert held() == {}
    cli.ok("sources", "--enable", folder)
    assert held() == {"s": ["one"]}
    cli.ok("sources", "--remove", folder)
    log("t", "two", folder="laptop")
    assert (held(), gone()) == ({"s": ["one"]}, set())


def test_disabling_spares_turns_that_could_not_be_read_again(cli):
    path, emptied = log("s", "one"), log("e", "six")
    log("t", "two")
    cli.ok("index")
    put(emptied, "")
    cli.ok("index")
    path.unlink()
    cli.ok("sources", "--disable", path.parent)
    assert (held(), gone()) == ({"s": ["one"], "e": ["six"]}, {"s", "e"})


@pytest.mark.parametrize("option", ["--add", "--remove", "--disable", "--enable", "--include"])
def test_a_wrong_folder_changes_nothing(cli, option):
    assert "nowhere" in cli.fails("sources", option, "nowhere")
    assert not (cli.paths.config / "config.toml").exists()


def test_a_canvas_folder_is_remembered(cli, scratch_home):
    canvas_file(scratch_home / "d/a.thoughtdag.json", node("a", "one"))
    assert counts(cli.json("index", "--canvas", scratch_home / "d")) == (1, 1)
    canvas_file(scratch_home / "d/b.thoughtdag.json", node("b", "two"))
    assert counts(cli.json("status")) == (2, 2)


def test_purge_says_first_what_is_lost_and_spares_canvases_and_logs(cli):
    cli.chain("a")
    kept, deleted = log("s", "one"), log("t", "irreplaceable")
    cli.ok("index")
    deleted.unlink()
    assert "1 turn of 1 session cannot be rebuilt" in cli.fails("purge")
    assert hits("irreplaceable") == 1
    assert cli.json("purge", "--yes") == {"purged": "index", "lost": 1}
    assert b"irreplaceable" not in on_disk(cli.paths)
    assert b"Re one" not in on_disk(cli.paths)
    assert (list(cli.nodes()), kept.exists()) == (["a"], True)
    assert sorted(held().values()) == [["Q a"], ["one"]]


def test_events_lists_one_log_without_indexing_it(cli):
    path = log("s", "one", folder="anywhere")
    events = [json.loads(line) for line in cli.ok("events", path).splitlines()]
    assert [event["type"] for event in events] == ["session", "turn", "tool", "touch"]
    assert cli.json("events", path, "--touches") == {"events": events[-1:]}
    assert (events[-1]["path"], events[-1]["after"]) == ("/p/a.py", "new 0")
    assert not (cli.paths.data / FILE).exists()


def test_events_refuses_what_is_no_log(cli, scratch_home):
    assert "is not a file" in cli.fails("events", scratch_home)
    assert "No such file" in cli.fails("events", scratch_home / "absent")
    assert "is no log" in cli.fails("events", put(scratch_home / "x.jsonl", "{}\n"))


def test_a_lone_surrogate_survives_every_output(cli):
    path = put(log("s"), turn("s", 0, "one \udcb2", output="\udcb2"))
    for words in (["events", path], ["recall", "s", 1], ["find", "one"], ["why", "/p/a.py"], ["sessions"]):
        assert "one \ufffd" in cli.ok(*words)
        assert "one \ufffd" in str(cli.json(*words))


def test_processes_that_start_together_agree(spawn):
    for number in range(30):
        log(f"s{number}", "one", "two")
    processes = [spawn("--json", "index") for _ in range(3)]
    results = [process.communicate(timeout=60) for process in processes]
    assert [(counts(json.loads(out)), err) for out, err in results] == [((30, 60), b"")] * 3


def test_a_settled_index_is_read_while_another_process_holds_it(cli, spawn, scratch_home):
    log("s", "one")
    for path in scratch_home.rglob("*"):
        os.utime(path, (1e9, 1e9))
    cli.ok("index")
    with sole_writer(str(cli.paths.data)), closing(open_index(str(cli.paths.data))) as index:
        index.execute("BEGIN IMMEDIATE")
        index.execute("DELETE FROM sessions")
        assert counts(json.loads(spawn("--json", "status").communicate(timeout=60)[0])) == (1, 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_its_work_and_leaves_no_process(cli, number):
    for id in "abcd":
        log(id, "one")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PAUSING], start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == b"\n"
        process.send_signal(number)
        ending = process.wait(60), process.stderr.read()
    assert ending == ((1, b"thoughtdag: Stopped.\n") if number == signal.SIGINT else (-number, b""))
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    with closing(open_index(str(cli.paths.data))) as index:
        assert index.execute("SELECT id FROM sessions ORDER BY id").fetchall() == [("a",), ("b",)]
    assert counts(cli.json("index")) == (4, 4)
