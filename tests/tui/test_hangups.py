"""The real program, on a pseudo-terminal whose other end closes."""

import fcntl
import os
import pty
import re
import resource
import select
import struct
import subprocess
import termios
from contextlib import suppress

import pytest

from tests.core.memory.depot import Depot
from tests.importers.materials.samples import PROSE, pdf
from tests.long_talk import long_talk
from tests.tui.test_in_tmux import TDAG, running, tdag, wait
from thoughtdag.core.store.records import NewCanvas


class Line:
    """Only a terminal that controls the process sends it a SIGHUP."""

    def __init__(self, words, signals):
        self._near, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
        control = (lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if signals else None
        self.process = subprocess.Popen(
            [*TDAG, *words], stdin=far, stdout=far, stderr=far, start_new_session=True, preexec_fn=control
        )
        os.close(far)
        self.seen = b""

    def keys(self, keys, then=""):
        self.seen = b""
        os.write(self._near, keys.encode("utf-8", "surrogateescape"))
        self.shows(then)

    def shows(self, text):
        wait(lambda: text in self.read(), self.read)

    def read(self):
        with suppress(OSError):
            while select.select([self._near], [], [], 0)[0]:
                self.seen += os.read(self._near, 1 << 16)
        return re.sub(r"\x1b\[[\d;?]*\w", "", self.seen.decode(errors="replace"))

    def children(self):
        self.read()
        listed = subprocess.run(["ps", "-A", "-o", "ppid=,pid="], capture_output=True, text=True).stdout
        return [pid for parent, pid in map(str.split, listed.splitlines()) if int(parent) == self.process.pid]

    def drop(self):
        children = self.children()
        os.close(self._near)
        assert self.process.wait(60) == 0
        wait(lambda: not any(map(running, children)))


@pytest.fixture
def connect():
    lines = []

    def connect(*words, signals=False):
        lines.append(line := Line(words, signals))
        line.shows("keys")
        return line

    yield connect
    for line in lines:
        line.process.kill()
        line.process.wait()


@pytest.mark.parametrize("signals", [False, True])
def test_the_draft_the_cursor_and_the_partial_answer_are_kept(connect, model, store, signals):
    model.reply = "Halfway there."
    model.hold()
    canvas = store.create("c").id
    line = connect(signals=signals)
    line.keys("aFirst\r", "Halfway")
    line.keys("Unsent", "Unsent")
    line.keys("\udce9")  # from a terminal that is set to Latin-1
    line.read()
    line.drop()
    (node,) = tdag("log", "c")["nodes"]
    assert node["answer"] == "Halfway"
    assert store.recall(canvas, "draft", dict, {})["question"] == "Unsent"
    assert store.recall(canvas, "place", dict, {})["cursor"] == node["id"]


@pytest.mark.parametrize("signals", [False, True])
def test_the_editor_ends_too_and_its_last_save_is_kept(connect, store, tmp_path, monkeypatch, signals):
    (tmp_path / "edit.sh").write_text('trap "" HUP; echo "Saved outside" > "$1"; echo READY; exec sleep 60')
    monkeypatch.setenv("EDITOR", f"sh {tmp_path}/edit.sh")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    canvas = store.create("c").id
    line = connect(signals=signals)
    line.keys("O\x07" if signals else "a\x07", "READY")
    line.drop()
    assert "Saved outside" in store.recall(canvas, "unsaved" if signals else "draft", dict, {}).values()
    assert not list(tmp_path.glob("thoughtdag-*"))


def test_the_reader_of_a_pdf_ends_too(connect, store, tmp_path):
    (tmp_path / "long.pdf").write_bytes(pdf(*[PROSE * 8] * 300))
    store.create("c")
    line = connect()
    line.keys(f"\x0f{tmp_path}/long.pdf\r")
    wait(line.children)
    line.drop()


def test_the_built_in_model_ends_too(connect, model, store, tmp_path, monkeypatch):
    """Its process is ours. Only llama.cpp inside it is stood in for."""
    (tmp_path / "xllamacpp.py").write_text(
        "from unittest.mock import Mock as CommonParams\n"
        f"def Server(params): return CommonParams(listening_address={model.origin!r})\n"
    )
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name in model.environ:
        monkeypatch.delenv(name)
    tdag("connect", "local", "--model", str(tmp_path / "m.gguf"))
    model.reply = "Halfway there."
    model.hold()
    store.create("c")
    line = connect()
    line.keys("aFirst\r", "Halfway")
    assert line.children()
    line.drop()
    assert [node["answer"] for node in tdag("log", "c")["nodes"]] == ["Halfway"]


def test_a_condense_review_goes_on_where_it_was(connect, store, model):
    model.reply = "- A pool of 32."
    store.add([NewCanvas("c", long_talk())])
    line = connect("open", "c", "--node", "t10")
    line.keys("c\r\r", "A pool of 32.")
    line.keys("e Half typed", "Half typed")
    line.drop()
    line = connect()
    line.keys("c", "to review")
    line.keys("e", "A pool of 32. Half typed")


def test_a_dossier_review_outlasts_a_drop_while_logs_are_watched_and_indexed(connect, paths):
    depot = Depot(paths)
    depot.write(accept=False)
    first, *rest = depot.pending()
    depot.answer([first.id], True)
    line = connect("open", "s1")
    line.keys("3", "Depot")
    line.drop()
    assert rest and depot.pending() == rest
    depot.store.close()


def test_damage_that_the_workspace_meets_is_set_aside_when_it_ends(connect, store, paths):
    store.add([NewCanvas("spoilt", long_talk())])
    store.remember("", "last canvas", store.create("sound").id)
    with store.database.write() as connection:
        connection.execute("UPDATE records SET body = x'00' WHERE id = 't10'")
    store.close()
    line = connect()
    line.keys("Cspoilt\r", "is damaged")
    line.keys("q", "10 nodes on 2 canvases")
    assert line.process.wait() == 1 and list(paths.data.glob("damaged-*/canvases.sqlite3"))


def test_quitting_with_no_room_prints_the_draft(connect, store):
    store.create("c")
    line = connect()
    resource.prlimit(line.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    line.keys("aMy only copy", "Cannot save")
    line.keys("\x11", "Copy it now")
    line.shows("the draft\r\n\r\nMy only copy")
