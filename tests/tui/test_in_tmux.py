"""The real program on a real terminal."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from tests.importers.agents.indexed import put, talk

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

TDAG = [sys.executable, "-m", "thoughtdag.cli"]


def tdag(*words):
    return json.loads(subprocess.run([*TDAG, "--json", *words], capture_output=True, check=True).stdout)


def wait(condition, describe=str):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.05)
    return found


class Tmux:
    def __init__(self, socket):
        self._command = ["tmux", "-u", "-f", os.devnull, "-S", socket]

    def __call__(self, *words):
        return subprocess.run([*self._command, *words], capture_output=True, text=True).stdout

    def open(self, *words):
        self("new-session", "-d", "-x", "80", "-y", "24", *TDAG, *words)
        self.shows("keys")

    def keys(self, *keys):
        self("send-keys", *keys)

    def shows(self, text):
        wait(lambda: text in self("capture-pane", "-p"), lambda: self("capture-pane", "-p"))


@pytest.fixture
def tmux():
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        tmux = Tmux(f"{folder}/tmux")
        yield tmux
        tmux("kill-server")


def running(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True, text=True).stdout
    return state.strip() and "Z" not in state


def test_a_new_line_a_paste_the_editor_and_copying(tmux, model, tmp_path, monkeypatch):
    (tmp_path / "edit.sh").write_text('echo " edited" >> "$1"')
    (tmp_path / "paste").write_text("\x1b[31mpasted\n" * 200)
    monkeypatch.setenv("EDITOR", f"sh {tmp_path}/edit.sh")
    tdag("new", "c")
    tmux.open()
    tmux.keys("aone", "C-j", "two")
    tmux("load-buffer", str(tmp_path / "paste"))
    tmux("paste-buffer", "-p")
    tmux.keys("last", "C-g")
    tmux.shows("edited")
    assert not model.paths
    tmux.keys("Enter")
    tmux.shows("I read 1 messages.")
    assert (
        model.requests[0]["messages"][0]["content"] == "one\ntwo" + "\x1b[31mpasted\n" * 200 + "last edited"
    )
    wait(lambda: "answering" not in tmux("capture-pane", "-p"))
    tmux.keys("Escape")
    tmux.shows("a ask")
    tmux.keys("ya")
    wait(lambda: tmux("show-buffer") == "I read 1 messages.")


@pytest.mark.parametrize("how", ["hang up", "terminate"])
def test_a_dropped_connection_loses_neither_the_answer_nor_the_draft(tmux, model, how):
    model.reply = "Halfway there."
    model.hold()
    tdag("new", "c")
    tmux.open()
    process = int(tmux("display", "-p", "#{pane_pid}"))
    tmux.keys("aFirst", "Enter")
    tmux.shows("Halfway")
    tmux.keys("aUnsent words")
    tmux.shows("Unsent words")
    tmux("kill-server") if how == "hang up" else os.kill(process, signal.SIGTERM)
    wait(lambda: not running(process))

    assert [node["answer"] for node in tdag("log", "c")["nodes"]] == ["Halfway"]
    tmux.open()
    tmux.keys("a")
    tmux.shows("Unsent words")
    tmux.shows("Ask from “First”")


def test_what_the_editor_saved_outlives_a_dropped_connection(tmux, tmp_path, monkeypatch, store):
    (tmp_path / "edit.sh").write_text('echo "Saved outside" > "$1"; sleep 60')
    monkeypatch.setenv("EDITOR", f"sh {tmp_path}/edit.sh")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    canvas = store.create("c").id
    tmux.open()
    process = int(tmux("display", "-p", "#{pane_pid}"))
    tmux.keys("a", "C-g")
    wait(lambda: store.recall(canvas, "draft", dict, {}).get("question") == "Saved outside")
    tmux("kill-server")
    wait(lambda: not running(process))
    tmux.open()
    tmux.keys("a")
    tmux.shows("Saved outside")


@pytest.mark.live
@pytest.mark.parametrize("server", ["ollama", "local"])
def test_a_code_word_is_gone_once_its_wire_is_off(tmux, paths, server):
    def setting(name):
        return os.environ.get(name) or pytest.skip(f"{name} is not set")

    def answer(turn, versions):
        nodes = tdag("log", "c")["nodes"]
        done = len(nodes) > turn and nodes[turn]["versions"] == versions and nodes[turn]["answer"]
        return done and "answering" not in tmux("capture-pane", "-p") and nodes[turn]["answer"].lower()

    if server == "ollama":
        tdag("connect", "ollama", "--url", setting("LIVE_OLLAMA"), "--model", setting("LIVE_MODEL"))
    else:
        tdag("connect", "local", "--model", setting("LIVE_GGUF"))
    with (paths.config / "models.toml").open("a") as file:  # the endpoint's table comes last
        file.write("temperature = 0\nmax_tokens = 48\n")
    tdag("new", "c")
    tmux.open()
    tmux.keys("aThe code word is pelican. Remember it.", "Enter")
    wait(lambda: answer(0, 1))
    tmux.keys("aWhat is the code word?", "Enter")
    assert "pelican" in wait(lambda: answer(1, 1))
    tmux.keys("w", "Space", "r")
    assert "pelican" not in wait(lambda: answer(1, 2))
    assert "pelican" not in tmux("capture-pane", "-p").lower()


def test_an_agent_in_a_new_window_gets_our_environment_and_its_failure_is_seen(tmux, tmp_path):
    agent = put(tmp_path / "bin/claude", '#!/bin/sh\necho "The key is $AGENT_KEY."\nexit 3\n')
    agent.chmod(0o755)
    talk("cart", ("Round it", "Done."))
    resume = f"AGENT_KEY=k3y PATH={agent.parent}:$PATH {shlex.join(TDAG)} resume cart 2> {tmp_path}/said; cat"
    tmux("new-session", "-d", "-x", "120", "-y", "24", resume)
    tmux.shows("ended with status 3. Enter closes this window.")
    tmux.shows("The key is k3y.")
    assert "k3y" not in tmux("display", "-p", "#{pane_start_command}")
    wait(lambda: "ended at once with status 3" in (tmp_path / "said").read_text())
