import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.cli.conftest import COMMAND

AWKWARD = ["my plan", 'it\'s "so"', "$(touch run) `touch run`", "#1 *", "~root", "a:b=c", "café 用户"]


@pytest.fixture
def offered(tmp_path):
    """What fish, which needs no quoting, is offered at the end of a line."""

    def ask(line, shell="fish"):
        variables = {
            "_ARGCOMPLETE": "1",
            "_ARGCOMPLETE_SHELL": shell,
            "_ARGCOMPLETE_IFS": "\n",
            "_ARGCOMPLETE_SUPPRESS_SPACE": "1",
            "_ARGCOMPLETE_STDOUT_FILENAME": str(answer := tmp_path / ".answer"),
            "COMP_LINE": line,
            "COMP_POINT": str(len(line)),
        }
        done = subprocess.run(COMMAND, env=os.environ | variables, capture_output=True, check=True)
        assert done.stdout + done.stderr == b""
        return sorted(answer.read_text().splitlines())

    return ask


@pytest.mark.smoke
def test_commands_flags_and_choices(offered, scratch_home):
    assert offered("tdag do") == ["doctor", "dossier"]
    assert offered("thoughtdag --json export c --m") == ["--mask"]
    assert offered("thoughtdag export c --format m") == ["markdown", "mermaid"]
    assert offered("thoughtdag log ") == []
    assert list(scratch_home.iterdir()) == []


def test_files_and_folders_are_offered_only_where_they_go(offered, scratch_home):
    (scratch_home / "notes").mkdir()
    for name in ("notes 1.md", "notes\x1b[2J", ".hidden"):
        (scratch_home / name).touch()
    assert offered("tdag attach c ~/") == ["~/notes 1.md", "~/notes/"]
    assert offered("tdag sources --add home/") == ["home/notes/"]
    assert offered("tdag ask c home/") == []


def test_a_damaged_store_offers_no_canvas(offered, paths):
    paths.data.mkdir(parents=True)
    (paths.data / "canvases.sqlite3").write_text("not a database" * 100)
    assert offered("tdag log ") == []


def test_deleted_canvases_are_offered_for_restoring(cli, offered):
    for words in (("new", "kept"), ("new", "gone"), ("delete", "gone")):
        cli.ok(*words)
    assert offered("tdag mirror --into ") == ["kept"]
    assert offered("tdag delete --restore ") == ["gone"]


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "bash",
            """source script; COMP_LINE='tdag log ' COMP_POINT=9
            set -- $(complete -p tdag); "${@: -2:1}" tdag '' log
            for word in "${COMPREPLY[@]}"; do eval "printf '%s\\n' $word"; done""",
        ),
        ("fish", "source script; complete --do-complete 'tdag log ' | cut -f1"),
    ],
    ids=["bash", "fish"],
)
def test_names_stay_text_in_a_real_shell(cli, tmp_path, monkeypatch, shell, script):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    for name in AWKWARD:
        cli.ok("new", name)
    (tmp_path / "script").write_text(cli.ok("completion", shell))
    (program := tmp_path / "tdag").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    done = subprocess.run([shell, "-c", script], capture_output=True, text=True, check=True)
    assert sorted(done.stdout.splitlines()) == sorted(AWKWARD)
    assert not (tmp_path / "run").exists()


def test_zsh_registers_both_names(cli):
    assert cli.ok("completion", "zsh").startswith("#compdef thoughtdag tdag\n")


def test_no_other_command_loads_the_library():
    code = "import sys, thoughtdag.cli.main as m; m.main(['list']); sys.exit('argcomplete' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
