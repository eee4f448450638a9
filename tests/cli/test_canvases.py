import json
import sys
from types import SimpleNamespace

import pytest

import thoughtdag.tui
from thoughtdag.cli import output


def names(cli, *flags):
    return [canvas["name"] for canvas in cli.json("list", *flags)["canvases"]]


@pytest.fixture
def file(tmp_path):
    nodes = [{"id": id, "data": {"question": f"Q {id}", "response": "A"}} for id in ("first", "second")]
    edges = [{"id": "e", "source": "first", "target": "second"}]
    path = tmp_path / "plan.thoughtdag.json"
    path.write_text(json.dumps({"version": 1, "name": "plan", "nodes": nodes, "edges": edges}))
    return path


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(output, "is_terminal", lambda stream: True)


@pytest.fixture
def opened(terminal, monkeypatch):
    """The canvas and the node of each start of the workspace."""
    starts = []

    def run(services, canvas, node):
        starts.append((canvas and canvas.name, node))
        return 0

    app = SimpleNamespace(run=run)
    monkeypatch.setitem(sys.modules, "thoughtdag.tui.launch", app)
    monkeypatch.setattr(thoughtdag.tui, "launch", app, raising=False)
    return starts


def test_a_canvas_is_created_renamed_deleted_restored_and_erased(cli):
    (canvas,) = cli.json("new", "one")["canvases"]
    assert (canvas["name"], canvas["nodes"], canvas["wires"]) == ("one", 0, 0)
    assert "already" in cli.fails("new", "one")
    cli.ok("rename", canvas["id"], "two")
    cli.ok("delete", "two")
    assert (names(cli), names(cli, "--deleted")) == ([], ["two"])
    cli.ok("delete", "two", "--restore")
    assert "--yes" in cli.fails("delete", "two", "--forever")
    assert names(cli) == ["two"]
    cli.ok("delete", "two", "--forever", "--yes")
    assert names(cli) == names(cli, "--deleted") == []


def test_erasing_does_not_guess_between_namesakes(cli):
    old = cli.json("new", "c")["canvases"][0]["id"]
    cli.ok("delete", "c")
    cli.ok("new", "c")
    assert old in cli.fails("delete", "c", "--forever", "--yes")
    cli.ok("delete", old, "--forever", "--yes")
    assert (names(cli), names(cli, "--deleted")) == (["c"], [])


@pytest.mark.parametrize(("typed", "left"), [(b"y\n", []), (b"\n", ["c"]), (b"", ["c"])])
def test_a_terminal_is_asked_for_approval(cli, terminal, typed, left):
    cli.ok("new", "c")
    assert "[y/N]" in cli("delete", "c", "--forever", stdin=typed).err
    assert names(cli) == left


def test_an_import_of_several_files_is_all_or_nothing(cli, file, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    assert "broken.json" in cli.fails("import", file, tmp_path / "broken.json")
    assert names(cli) == []
    canvases = cli.json("import", file, file, "--name", "c")["canvases"]
    assert [(each["name"], each["nodes"], each["wires"]) for each in canvases] == [
        ("c", 2, 1),
        ("c (2)", 2, 1),
    ]


def test_export_then_import_keeps_requests_and_receipts(cli, fake, tmp_path):
    cli.chain("a", "b")
    id = cli.ask("Next", "b")
    cli.ok("wire", "c", "a", "b", "--off")
    assert cli.ok("export", "c", "-o", tmp_path / "out.json") == ""
    cli.ok("import", tmp_path / "out.json", "--name", "copy")
    for command in ("context", "receipt"):
        assert cli.json(command, "copy", id) == cli.json(command, "c", id)


def test_every_export_format_has_a_json_form(cli):
    cli.chain("a")
    assert cli.json("export", "c")["nodes"][0]["id"] == "a"
    for format, start in (("markdown", "# c"), ("mermaid", "flowchart")):
        text = cli.ok("export", "c", "--format", format)
        assert text.startswith(start)
        assert cli.json("export", "c", "--format", format)["text"] == text


def test_without_a_terminal_the_workspace_changes_nothing(cli, file, scratch_home):
    for words in ((), ("demo",), ("open", file)):
        assert "needs a terminal" in cli.fails(*words)
    assert not list(scratch_home.iterdir())


def test_open_imports_a_file_once_for_each_content(cli, file, opened):
    assert "no node" in cli.fails("open", file, "--node", "third")
    assert names(cli) == []
    cli.ok("open", file, "--node", "sec")
    cli.ok("open", file)
    file.write_text(file.read_text().replace("Q first", "Changed"))
    cli.ok("open", file)
    cli.ok("open", "plan")
    cli.ok()
    assert opened == [("plan", "sec"), ("plan", None), ("plan (2)", None), ("plan", None), (None, None)]
    assert "no canvas" in cli.fails("open", "nothing")
    assert "Cannot read" in cli.fails("open", "nothing.json")


def test_demo_opens_the_same_example_each_time(cli, opened):
    cli.ok("demo")
    cli.ok("demo")
    assert [name for name, _ in opened] == names(cli) * 2


def test_a_bad_config_stops_open_before_it_imports(cli, file, opened, paths):
    paths.config.mkdir(parents=True)
    (paths.config / "config.toml").write_text("view = 3")
    assert "config.toml" in cli.fails("open", file)
    assert names(cli) == opened == []
