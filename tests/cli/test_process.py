"""What only a real process shows: signals, pipes, the locale and imports."""

import os
import signal
import sys
import time

import pytest


@pytest.fixture
def streaming(cli, fake, spawn):
    """An `ask` that has printed its first word, and is waiting for the next."""
    cli.ok("new", "c")
    fake.hold()
    # A test run in the background inherits an ignored SIGINT or SIGHUP.
    process = spawn("ask", "c", "one two three", preexec_fn=_default_signals)
    assert process.stdout.read(2) == b"Re"
    return process


def _default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def only_turn(cli):
    (node,) = cli.nodes().values()
    return node["status"], node["answer"]


def ending(process):
    lines = process.stderr.read().decode().splitlines()
    return process.wait(20), len(lines)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_answer_and_keeps_its_text(cli, streaming, number):
    streaming.send_signal(number)
    assert ending(streaming) == (1, 1)
    assert only_turn(cli) == ("stopped", "Re")


def test_a_killed_answer_is_interrupted_and_keeps_its_checkpoint(cli, streaming):
    deadline = time.monotonic() + 30
    while only_turn(cli) != ("running", "Re"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    streaming.kill()
    streaming.wait()
    assert only_turn(cli) == ("interrupted", "Re")


def test_a_closed_pipe_stops_the_answer(cli, fake, spawn):
    cli.ok("new", "c")
    fake.hold()
    process = spawn("ask", "c", "one two three")
    process.stdout.close()
    assert ending(process) == (1, 1)
    assert only_turn(cli) == ("stopped", "Re")


@pytest.mark.parametrize("words", [("log", "c"), ("--help",)])
def test_a_reader_that_has_left_is_no_failure(cli, spawn, words):
    cli.chain("a")
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(*words, stdout=writer)
    os.close(writer)
    assert ending(process) == (0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_under_stdout_is_a_failure(cli, spawn):
    cli.chain("a")
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        assert ending(spawn("export", "c", stdout=full)) == (1, 1)


def test_undecodable_arguments_and_an_ascii_locale_are_survived(cli, spawn):
    cli.ok("new", "c")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert ending(spawn("note", "c", b"caf\xc3\xa9 \xff", env=ascii_only)) == (0, 0)
    assert b"caf? ?" in spawn("log", "c", env=ascii_only).stdout.read()
    assert "café \ufffd" in spawn("log", "c", "--json", env=ascii_only).stdout.read().decode()


HEAVY = {"textual", "rich", "httpx", "networkx", "asyncio", "mcp", "pymupdf", "chardet"}


@pytest.mark.parametrize(
    ("words", "also_unused"),
    [
        (["--help"], {"msgspec", "sqlite3"}),
        (["list"], {"thoughtdag.core.models", "thoughtdag.core.history", "thoughtdag.core.memory"}),
        (["log", "c"], set()),
    ],
    ids=["help", "list", "log"],
)
def test_quick_commands_import_nothing_heavy(cli, spawn, words, also_unused):
    cli.chain("a")
    assert not imported_by(spawn, *words) & (HEAVY | also_unused)


def imported_by(spawn, *words):
    process = spawn(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].decode().splitlines()}
    assert (process.returncode, "argparse" in imported) == (0, True)
    return imported


UNUSED_BY_A_QUESTION = (
    "core.models.providers.anthropic",
    "core.models.providers.local",
    "core.models.providers.program",
    "core.models.providers.responses",
    "core.history.error_lines",
    "core.memory.dossiers.review",
    "core.layout",
    "importers.canvases",
    "importers.exports",
    "tui",
)


@pytest.mark.parametrize("words", [["q"], ["ask", "c"]], ids=" ".join)
def test_a_question_imports_only_what_it_uses(cli, fake, spawn, words):
    cli.chain("a")
    cli.ok(*words, "Why is the pool small?")
    imported = imported_by(spawn, *words, "Why does the pool run out of connections?")
    assert "thoughtdag.core.models.providers.openai" in imported
    assert not imported & {f"thoughtdag.{name}" for name in UNUSED_BY_A_QUESTION}
    assert not imported & (HEAVY - {"httpx", "asyncio"})
