import codecs
import json
import sys
import tomllib

import pytest

from thoughtdag.importers.agent_setup.places import BEGIN, END

ENTRY = {"command": sys.executable, "args": ["-P", "-m", "thoughtdag.cli", "mcp"]}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for folder in (".git", "src"):
        (tmp_path / "shop" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop/src")
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "shop"


@pytest.fixture
def codex(scratch_home):
    (scratch_home / ".codex").mkdir()
    return scratch_home / ".codex/config.toml"


@pytest.fixture
def files(tmp_path):
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.fixture
def there_and_back(cli, files):
    """What a file holds while a part is set up. Removing the part must restore every file."""

    def run(part, path, data):
        if data is not None:
            path.write_bytes(data)
        before = files()
        cli.ok("setup", part)
        during = files()
        assert not any(file["changed"] for file in cli.json("setup", part)["files"])
        assert files() == during
        for _ in range(2):
            cli.ok("setup", part, "--remove")
            assert files() == before
        return during[path]

    return run


@pytest.mark.parametrize(
    "data",
    [
        None,
        b"",
        b"\n",
        b"{}",
        b"{\n}\n",
        b'{"a":1.50}',
        b'{\n  "mcpServers": {}\n}\n',
        b'{\r\n\t"mcpServers": {\r\n\t\t"z": {"command": "\\u00e9}"}\r\n\t},\r\n\t"a": [ ]\r\n}',
        codecs.BOM_UTF8 + '{"é": 1}'.encode(),
        '{"é": 1}'.encode("utf-16"),
    ],
)
def test_claude_codes_file_keeps_all_else(there_and_back, project, data):
    during = json.loads(there_and_back("mcp", project / ".mcp.json", data))
    assert during["mcpServers"].pop("thoughtdag") == ENTRY
    assert during == {"mcpServers": {}} | (json.loads(data) if data and data.strip() else {})


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "é"  # mine',
        '# mine\r\n[mcp_servers.z]\r\n  command = "z"\r\n\r\n[tui]\r\nx = nan\r\n\r\n',
        "[mcp_servers]\n",
        'mcp_servers.z.command = "z"\n',
        "mcp_servers = {}\n",
    ],
)
def test_codexs_file_keeps_all_else(there_and_back, codex, text):
    during = there_and_back("mcp", codex, text.encode()).decode()
    assert tomllib.loads(during)["mcp_servers"]["thoughtdag"] == ENTRY
    assert during.count("\r") == (during.count("\n") if "\r" in text else 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["# Café", "# Café\n\n\n", "# Café\r\nMine\r\n"])
def test_rules_keep_the_encoding_and_line_ends(there_and_back, project, text, encoding):
    during = there_and_back("rules", project / "CLAUDE.md", text.encode(encoding)).decode(encoding)
    assert during.startswith(text)
    assert ("&Delta; is" if encoding == "cp1252" else "Δ is") in during
    assert during.count("\r") == (during.count("\n") if "\r" in text else 0)


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be", "utf-32-le"])
def test_rules_keep_the_order_of_bytes(there_and_back, project, encoding):
    during = there_and_back("rules", project / "CLAUDE.md", "\ufeff# Café".encode(encoding)).decode(encoding)
    assert during.startswith("\ufeff# Café") and "Δ is" in during


@pytest.mark.parametrize("data", [b"", b"Mine\r"])
def test_an_empty_file_and_a_lone_carriage_return_stay(there_and_back, project, data):
    assert BEGIN.encode() in there_and_back("rules", project / "AGENTS.md", data)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_linked_files_get_one_block_and_keep_their_mode(there_and_back, project, link):
    agents, claude = project / "AGENTS.md", project / "CLAUDE.md"
    agents.touch()
    agents.chmod(0o640)
    getattr(claude, link)(agents)
    assert there_and_back("rules", agents, b"Mine\n").count(BEGIN.encode()) == 1
    assert claude.samefile(agents)
    assert agents.stat().st_mode & 0o777 == 0o640


def test_an_old_block_is_renewed_where_it_stands(cli, project):
    path = project / "CLAUDE.md"
    path.write_text(f"Above\n\n{BEGIN}\nStale\n{END}\n\nBelow\n")
    cli.ok("setup", "rules")
    assert "Stale" not in path.read_text()
    assert path.read_text().endswith(f"{END}\n\nBelow\n")
    cli.ok("setup", "rules", "--remove")
    assert path.read_text() == "Above\n\nBelow\n"


def test_a_moved_installation_keeps_what_the_user_added(cli, project, codex):
    old = {"command": "/gone/python", "args": [*ENTRY["args"], "--everywhere"], "timeout": 9}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"thoughtdag": old, "z": {}}}))
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in old.items())
    codex.write_text(f"[mcp_servers.thoughtdag]\n{lines}\n# On the screen\n[tui]\n")
    cli.ok("setup", "mcp")
    new = old | {"command": sys.executable}
    assert json.loads((project / ".mcp.json").read_text())["mcpServers"]["thoughtdag"] == new
    assert tomllib.loads(codex.read_text())["mcp_servers"]["thoughtdag"] == new
    cli.ok("setup", "mcp", "--remove")
    assert (project / ".mcp.json").read_text() == '{"mcpServers": {"z": {}}}'
    assert codex.read_text() == "\n# On the screen\n[tui]\n"


def test_codex_is_told_where_the_data_is(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / 'my "codex"'))
    cli.ok("setup", "mcp")
    path = tmp_path / 'my "codex"/config.toml'
    assert tomllib.loads(path.read_text())["mcp_servers"]["thoughtdag"]["env"] == {
        "CODEX_HOME": str(path.parent)
    }
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".mcp.json", '{"a": 1,}', "not valid JSON"),
        (".mcp.json", '{"mcpServers": []}', "object of servers"),
        (".mcp.json", '{"mcpServers": {"thoughtdag": {"command": "npx"}}}', "another server"),
        ("config.toml", "[tui", "not valid TOML"),
        ("config.toml", "mcp_servers = 3", "table of servers"),
        ("AGENTS.md", f"Mine\n{BEGIN}\nMine too\n", "line 2"),
        ("AGENTS.md", f"{END}\n{BEGIN}\n", "line 1"),
        ("AGENTS.md", "\0\0\0", "not readable text"),
    ],
)
def test_a_broken_file_stops_every_write(cli, project, codex, files, name, text, cause):
    (codex if name == codex.name else project / name).write_text(text)
    before = files()
    message = cli.fails("setup", "rules" if name.endswith(".md") else "mcp")
    assert name in message
    assert cause in message
    assert files() == before


def test_a_failed_write_takes_back_the_earlier_one(cli, files, monkeypatch):
    monkeypatch.setenv("TDAG_HOME", "/not-text-\udcb2")
    assert "config.toml" in cli.fails("setup", "mcp")
    assert files() == {}


def test_alone_it_only_reports(cli, files):
    cli.ok("setup", "rules")
    before = files()
    states = [(file["part"], file["registered"]) for file in cli.json("setup")["files"]]
    assert states == [("mcp", False)] * 2 + [("rules", True)] * 2
    assert "`thoughtdag setup mcp`" in cli.ok("setup")
    assert cli("setup", "--remove").status == 2
    assert files() == before


def test_rules_go_into_an_agents_md_that_claude_code_reads(cli, there_and_back, project):
    assert BEGIN.encode() in there_and_back("rules", project / "AGENTS.md", b"Use tabs.\n")
    cli.ok("setup", "rules")
    assert not (project / "CLAUDE.md").exists()


def test_a_file_that_is_made_for_the_rules_points_to_the_one_that_it_hides(cli, there_and_back, project):
    there_and_back("rules", project / "CLAUDE.md", b"Use tabs.\n")
    cli.ok("setup", "rules")
    assert "Read [CLAUDE.md](CLAUDE.md) first" in (project / "AGENTS.md").read_text()
    assert "@AGENTS.md" not in (project / "CLAUDE.md").read_text()


def test_a_claude_md_that_holds_only_the_block_gains_the_import(cli, project):
    (project / "CLAUDE.md").write_text(f"{BEGIN}\nOld.\n{END}\n")
    (project / "AGENTS.md").write_text("Use tabs.\n")
    cli.ok("setup", "rules")
    assert "\n@AGENTS.md\n" in (project / "CLAUDE.md").read_text()


def test_codex_gets_the_rules_in_its_override_and_a_long_one_is_said(cli, there_and_back, project):
    assert BEGIN.encode() in there_and_back("rules", project / "AGENTS.override.md", b"A rule.\n" * 5000)
    assert "only the first 32 KiB" in cli("setup", "rules").err
    assert not (project / "AGENTS.md").exists()
