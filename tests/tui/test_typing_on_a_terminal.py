"""What terminals send for typed text, written to the real program on a pseudo-terminal."""

import shutil
import time

import pytest

from tests.tui.test_hangups import connect  # noqa: F401
from tests.tui.test_in_tmux import tmux, wait  # noqa: F401

PAUSE = 0.4  # longer than the silence that ends a burst


@pytest.fixture
def line(connect, model, store):  # noqa: F811
    store.create("c")
    return connect()


def question_sent(line, model, *bursts):
    before = len(model.requests)
    for burst in bursts:
        assert len(model.requests) == before
        line.keys(burst)
        time.sleep(PAUSE)
    wait(lambda: (line.read(), model.requests[before:])[1], line.read)
    (request,) = model.requests[before:]
    line.shows("I read")
    line.keys("\x1b[27u")
    return request["messages"][-1]["content"]


def test_keys_in_a_question_stay_in_it(line, model):
    assert b"\x1b[>" not in line.seen
    for question, *bursts in [
        ("今天天气很", "A", "\x1b[32;;20170:22825:22825:27668:24456u", "\r"),
        ("a\nnext\nsix\nlines", "Aa", "\x1b\r", "next\x1b[13;2usix\x1b[27;2;13~lines", "\r"),
        ("fix the bug", "A", "fix bug", "\x1bb", "\x1bxthe ", "\r"),
        ("один\nдва\nтри", "Ф", "один\x1b[1086;5uдва\x1b[1086::106;5uтри", "\r"),
        ("café", "A\x1b[O", "caf\udce9é\x1b]11;rgb:0/0/0\x07", "\r"),
    ]:
        assert question_sent(line, model, *bursts) == question


def test_a_paste_without_markers_is_text_and_piled_up_keys_are_keys(line, model):
    log = "a line of a log\r" * 600
    for question, *bursts in [
        ("!Why?\n\tx = @load(path)\nprint(x)\nSee.", "A", "!Why?\r\tx = @load(path)\rprint(x)\r", "See.\r"),
        (log.replace("\r", "\n") + "Why?", "A", log, "Why?\r"),
        ("One line", "\x1bAOne line\r"),
        ("Two\nlines", "ATwo\nlines\r"),
    ]:
        assert question_sent(line, model, *bursts) == question
    line.keys("A@One", "One line")
    line.keys("\x1bq")
    line.keys("\r", "is quoted")


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_a_paste_and_alt_keys_from_tmux(tmux, model, store):  # noqa: F811
    store.create("c")
    tmux.open()
    tmux.keys("a")
    tmux("set-buffer", "Why?\n\t@x\nfix bug\n")
    tmux("paste-buffer")
    tmux.shows("fix bug")
    tmux.keys("BSpace", "M-b", "the ", "C-e", "M-Enter", "now", "Enter")
    tmux.shows("I read 1 messages.")
    assert model.requests[0]["messages"][0]["content"] == "Why?\n\t@x\nfix the bug\nnow"
