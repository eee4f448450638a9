"""Folders and checkouts that cannot be read as usual."""

import os
import subprocess
from pathlib import Path

from tests.importers.agents.indexed import log, talk


def test_an_unreadable_folder_is_listed_as_that(cli, scratch_home, monkeypatch):
    stat = Path.stat

    def refusing(path, **options):
        if ".codex" in path.parts:
            raise PermissionError(13, "Permission denied")
        return stat(path, **options)

    monkeypatch.setattr(Path, "stat", refusing)  # a mode would not stop root
    assert all("unreadable" in line for line in cli.ok("sources").splitlines() if line.startswith("codex"))


def test_a_name_that_is_too_long_for_a_folder(cli):
    assert "There is no folder" in cli.fails("sources", "--add", "n" * 300)
    talk("s", ("One", "Two."), cwd="/" + "n" * 300)
    cli.ok("mirror", "s", "--into", "c")
    assert "Two." in cli.ok("handoff", "c", *cli.nodes())


def test_a_home_whose_name_is_not_utf_8(cli, fake, tmp_path, monkeypatch):
    (home := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    monkeypatch.setenv("HOME", str(home))
    talk("s", ("Count the depot crates", "Each depot crate holds 30 parts."))
    cli.ok("new", "c")
    assert "30 parts" in str(cli.sent(cli.ask("How many parts does a depot crate hold?")))
    assert "failed with" not in cli("doctor").out
    cli.ok("mirror", "s")
    assert cli.json("status")["errors"] == {}


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], check=True, capture_output=True)


def test_a_partial_clone_follows_exact_renames_and_says_what_it_cannot(cli, tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    git("init", origin)
    git("-C", origin, "config", "uploadpack.allowFilter", "true")
    for step in (
        {"a.py": "a\n" * 20, "b.py": "b\n" * 20},
        {"new.py": "a\n" * 20, "c.py": "b\n" * 20 + "c\n"},
    ):
        for old in origin.glob("*.py"):
            old.unlink()
        for name, text in step.items():
            (origin / name).write_text(text)
        git("-C", origin, "add", "-A")
        git("-C", origin, "commit", "-m", "step")
    git("clone", "--filter=blob:none", origin.as_uri(), clone)
    log("s", "Change it", cwd=clone)
    found = cli.json("why", clone / "new.py")
    assert found["total"] == 1 and "only renames without edits" in found["notes"][0]
