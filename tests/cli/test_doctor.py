import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.fake_model import Fail
from thoughtdag.core.base import restore_lock
from thoughtdag.core.store.store import Store
from thoughtdag.services.doctor import models
from thoughtdag.tui.terminal import checks as terminal_checks
from thoughtdag.tui.terminal.checks import Tmux

KEY = "sk-a-key-that-nobody-may-see"
OCR = models.ocr


@pytest.fixture(autouse=True)
def plain_surroundings(monkeypatch):
    """And no child process, which would take most of each test's time."""
    monkeypatch.setattr(models, "ocr", lambda: [])
    monkeypatch.setenv("EDITOR", sys.executable)
    for name in ("VISUAL", "COLORTERM", "STY", "TERM_PROGRAM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def doctor(cli):
    def examine(*flags):
        """Each check's findings, as one text."""
        result = cli("doctor", "--json", *flags)
        assert KEY not in result.out + result.err
        report, checks = json.loads(result.out), {}
        for each in report["findings"]:
            assert bool(each["mend"]) == (each["status"] != "ok"), each
            assert "The check failed" not in each["detail"], each
            line = "{status}: {detail} {mend}\n".format(**each)
            checks[each["check"]] = checks.get(each["check"], "") + line
        broken = any(each["status"] == "broken" for each in report["findings"])
        assert (result.status, report["ok"], len(result.err.splitlines())) == (broken, not broken, broken)
        return checks

    return examine


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def contents(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


def test_a_first_run_gets_only_advice_and_creates_nothing(cli, scratch_home):
    report = cli.ok("doctor")
    assert "No model is connected" in report
    assert "thoughtdag connect" in report
    assert "Nothing is broken" in report
    assert contents(scratch_home) == {}


def test_a_home_in_use_is_read_and_left_as_it_is(cli, doctor, scratch_home, paths, monkeypatch):
    monkeypatch.setattr("thoughtdag.importers.agents.refresh.SETTLED_NANOSECONDS", 0)
    cli.ok("new", "c")
    write(scratch_home / ".codex/sessions/a.jsonl", "")
    cli.ok("topics", "add", "Billing", "Invoices")
    cli.ok("index")
    (paths.data / restore_lock.PENDING).mkdir()
    before = contents(scratch_home)
    checks = doctor()
    assert checks["canvases"].startswith("ok: 1 in a sound store")
    assert "~/.codex/sessions" in checks["agents"]
    assert "up to date" in checks["index"]
    assert "restore" in checks["folder"]
    assert contents(scratch_home) == before
    write(scratch_home / ".codex/sessions/b.jsonl", "")
    assert "what is new" in doctor()["index"]


def test_it_sees_what_an_open_workspace_has_saved(doctor, paths):
    with closing(Store(paths)) as store:
        store.create("only in the write-ahead log")
        assert doctor()["canvases"].startswith("ok: 1 in")


def test_everything_broken_at_once_is_all_reported(doctor, paths, scratch_home, monkeypatch):
    write(paths.config / "config.toml", "theme = ")
    write(paths.config / "models.toml", f'[endpoints.a]\napi = "openai"\napi_key = "{KEY}"')
    write(paths.config / "themes/dark.toml", "background = 3")
    for name in ("canvases.sqlite3", "history.sqlite3", "memory/topics.sqlite3"):
        write(paths.data / name, "not a database" * 100)
    monkeypatch.setenv("VISUAL", "no-such-editor")
    before = contents(scratch_home)
    checks = doctor()
    failed = {name for name, text in checks.items() if text.startswith("broken")}
    assert failed == {"editor", "config.toml", "theme", "models.toml", "canvases", "index", "topics"}
    assert "$VISUAL" in checks["editor"]
    assert "restore" in checks["canvases"]
    assert contents(scratch_home) == before


@pytest.mark.parametrize(
    ("config", "check", "expected"),
    [
        ('theme = "mauve"', "theme", "broken: There is no theme"),
        ('\ufeffTheme = "Light"\r\n', "theme", "ok: light"),
        ('[keys]\nnothing = "x"', "keys", "broken: config.toml binds"),
        ('[history]\nfolders = ["~/gone"]', "agents", "advice: ~/gone is gone"),
        ('[backups]\nfolder = ".config/thoughtdag/config.toml/x"', "backups", "broken:"),
        ('[memory]\ndecision_model = "nowhere/m"', "decisions", "broken:"),
    ],
)
def test_settings_are_tried(doctor, paths, config, check, expected):
    write(paths.config / "config.toml", config)
    assert doctor()[check].startswith(expected)


def test_a_newer_store_and_a_torn_page_are_told_apart(cli, doctor, paths):
    cli.ok("new", "c")
    path = paths.data / "canvases.sqlite3"
    sound = path.read_bytes()
    with closing(sqlite3.connect(path)) as store:
        store.execute("PRAGMA user_version = 99")
    assert "Upgrade" in doctor()["canvases"]
    path.write_bytes(sound[:-4096] + b"\xff" * 4096)
    assert "is damaged" in doctor()["canvases"]


def test_the_folder_and_its_disk(doctor, paths, tmp_path, monkeypatch):
    paths.data.mkdir(parents=True)
    paths.data.chmod(0o755)
    mount = str(paths.data.resolve())
    write(tmp_path / "mounts", f"/dev/a / ext4 rw 0 0\nserver:/homes {mount} nfs4 rw 0 0\n")
    monkeypatch.setattr("thoughtdag.core.base.schemas.MOUNTS", tmp_path / "mounts")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2_000_000))
    checks = doctor()
    assert "chmod 700" in checks["folder"]
    assert "broken: Only 2 MB" in checks["disk"]
    assert "rollback journal" in checks["sqlite"]
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    assert "too old" in doctor()["sqlite"]
    monkeypatch.setenv("TDAG_HOME", str(tmp_path / "mounts"))
    assert "is not a folder" in doctor()["folder"]


def test_logs_that_cannot_be_watched(doctor, scratch_home, monkeypatch):
    def no_watches(*folders, **options):
        yield from ()
        raise OSError("OS file watch limit reached")

    (scratch_home / ".claude/projects").mkdir(parents=True)
    assert doctor()["watching"].startswith("ok")
    monkeypatch.setattr("watchfiles.watch", no_watches)
    assert "max_user_watches" in doctor()["watching"]


def test_the_server_is_asked_only_on_request_and_never_to_generate(doctor, fake, scratch_home, monkeypatch):
    monkeypatch.setenv("TDAG_API_KEY", KEY)
    assert "with a key" in doctor()["default"]
    assert fake.paths == []
    assert "--window" in doctor("--connect")["server"]
    fake.window = 8000
    assert "8,000 tokens" in doctor("--connect")["server"]
    monkeypatch.setenv("TDAG_MODEL", "other")
    assert "lists fake, and not other" in doctor("--connect")["server"]
    fake.routes["/v1/models"] = Fail(401, f"Wrong key {KEY}")
    assert doctor("--connect")["server"].startswith("broken")
    assert (fake.requests, contents(scratch_home)) == ([], {})


def test_a_key_is_checked_and_not_shown(doctor, paths):
    endpoint = f'default = "a/m"\n[endpoints.a]\napi = "openai"\nurl = "http://me:{KEY}@127.0.0.1:1/v1"\n'
    write(paths.config / "models.toml", endpoint + 'key_env = "LAB_KEY"')
    assert doctor()["default"].startswith("broken: LAB_KEY is not set")
    write(paths.config / "models.toml", endpoint + 'key_file = "key"')
    write(paths.config / "key", KEY)
    (paths.config / "key").chmod(0o644)
    assert "chmod 600" in doctor()["default"]
    (paths.config / "key").chmod(0o600)
    assert doctor()["default"].startswith("ok: a/m at http://127.0.0.1:1/v1")


@pytest.mark.parametrize(
    ("answer", "check", "expected"),
    [
        ("3.3a|500|external|1|clipboard", "tmux", "escape-time 10"),
        ("3.5|10|external|0|clipboard", "tmux", "tmux -u"),
        ("3.5|10|off|1|clipboard", "clipboard", "set-clipboard on"),
        ("3.0a|10|external|1|", "clipboard", "before 3.2"),
        ("3.5|10|on|1|title,focus", "clipboard", "terminal-features"),
        ("next-3.6|10|external|1|title,clipboard", "clipboard", "ok: By OSC 52 through tmux"),
    ],
)
def test_tmux_settings(doctor, monkeypatch, answer, check, expected):
    monkeypatch.setattr(terminal_checks, "ask_tmux", lambda: Tmux(*answer.split("|")))
    assert expected in doctor()[check]


def test_a_poor_terminal(doctor, monkeypatch):
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((60, 20)))
    monkeypatch.setattr(sys, "__stdout__", SimpleNamespace(encoding="iso8859-1"))
    monkeypatch.setenv("TERM", "linux")
    checks = doctor()
    assert all(checks[name].startswith("advice") for name in ("size", "colours", "locale", "clipboard"))
    monkeypatch.setenv("TERM", "dumb")
    assert doctor()["colours"].startswith("broken")


def test_the_languages_of_ocr_are_those_that_the_reader_finds(tmp_path, monkeypatch):
    write(tmp_path / "languages/deu.traineddata", "")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path / "languages"))
    assert [each.detail for each in OCR()] == ["Tesseract reads scanned pages in deu"]
