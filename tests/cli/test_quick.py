"""Quick questions, and what a question can leave out or bring up to date."""

import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def project(cli, tmp_path, monkeypatch):
    folder = tmp_path / "shop"
    (folder / "src/deep").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", folder], check=True)
    files = {
        "src/a.py": "a = 1\n",
        "src/deep/b.py": "b = 1\nc = 2\n",
        "src/out.log": "x",
        ".gitignore": "*.log",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    return folder


def sent(fake):
    return [message["content"] for message in fake.requests[-1]["messages"]]


def test_a_quick_question_needs_no_set_up_and_continues_only_when_told(cli, fake):
    first = cli.json("q", "One")
    assert first["answer"] == "Re One"
    assert cli.ok("q", "-c", "Two") == "Re Two\n" and sent(fake) == ["One", "Re One", "Two"]
    assert cli.json("q", "Three")["canvas"] == first["canvas"] and sent(fake) == ["Three"]


def test_projects_of_one_name_share_no_quick_canvas(cli, fake, tmp_path, monkeypatch):
    first = cli.json("q", "One")["canvas"]
    (tmp_path / "other/shop").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "other/shop")
    assert cli.json("q", "-c", "Two")["canvas"] != first and sent(fake) == ["Two"]


def test_piped_text_is_a_material_in_its_place_or_else_the_question(cli, fake):
    cli.ok("q", stdin=b"One\n")
    cli.ok("q", "-c", "Why?", stdin="FAILED\r\n".encode("utf-16"))
    assert sent(fake) == ["One", "Re One", "[File: stdin]\nFAILED\n", "Why?"]


def test_a_changed_file_replaces_its_old_text_from_here_on(cli, fake, project, monkeypatch):
    monkeypatch.chdir("src")
    first = cli.json("q", "-f", "a.py", "Why?")
    assert sent(fake)[0] == "[File: src/a.py]\na = 1\n"
    for text, again in (("a = 2\n", []), ("a = 3\n", ["-f", "a.py"]), ("a = 1\n", ["-f", "a.py"])):
        Path("a.py").write_text(text)
        cli.ok("q", "-c", *again, "Now?")
        assert [each for each in sent(fake) if "[File" in each] == [f"[File: src/a.py]\n{text}"]
    assert "a = 1" in cli.ok("context", first["canvas"], first["id"])
    assert not any(node["stale"] for node in cli.json("log", first["canvas"])["nodes"])


def test_a_change_outside_a_range_changes_nothing(cli, fake):
    cli.ok("q", "-f", "src/deep/b.py:1", "Why?")
    Path("src/deep/b.py").write_text("b = 1\nc = 3\n")
    assert "Changed on disk" not in cli("q", "-c", "Now?").err
    Path("src/deep/b.py").write_text("b = 5\nc = 3\n")
    cli.ok("q", "-c", "Now?")
    assert sent(fake)[-2] == "[File: src/deep/b.py (lines 1)]\nb = 5" and "b = 1" not in str(sent(fake))


@pytest.mark.parametrize(
    ("named", "files"),
    [
        ("src", ["src/a.py", "src/deep/b.py"]),
        ("src/*.py", ["src/a.py"]),
        ("**/*.py", ["src/a.py", "src/deep/b.py"]),
        ("s*/deep", ["src/deep/b.py"]),
    ],
)
def test_folders_and_patterns_bring_text_files_that_git_does_not_ignore(cli, fake, tmp_path, named, files):
    (tmp_path / "private").write_text("Not the project's.")
    Path("src/link.py").symlink_to(tmp_path / "private")
    Path("src/picture.py").write_bytes(bytes(100))
    cli.ok("q", "-f", named, "Why?")
    assert [each.partition("]")[0] for each in sent(fake)[:-1]] == [f"[File: {name}" for name in files]


def test_a_wrong_name_sends_and_saves_nothing(cli, fake):
    assert "names no text file" in cli.fails("q", "-f", "*.rs", "Why?")
    assert "Cannot read" in cli.fails("q", "-f", "src/a.py", "-f", "gone.py", "Why?")
    assert not fake.requests and cli.json("list")["canvases"] == []


def test_a_file_that_became_a_link_out_of_the_project_is_not_read_again(cli, fake, tmp_path):
    cli.ok("q", "-f", "src/a.py", "Why?")
    (tmp_path / "private").write_text("Not the project's.")
    Path("src/a.py").unlink()
    Path("src/a.py").symlink_to(tmp_path / "private")
    cli.ok("q", "-c", "Now?")
    assert "Not the project" not in str(sent(fake))


def test_ask_names_a_changed_file_and_sends_it_when_told(cli, fake):
    cli.ok("new", "c")
    id = cli.ask("Why?", cli.json("attach", "c", "src/a.py")["id"])
    Path("src/a.py").write_text("a = 2\n")
    assert "Changed on disk" in cli("ask", "c", "Now?", "--from", id).err and "a = 1" in sent(fake)[0]
    cli.ok("ask", "c", "Now?", "--from", id, "--fresh")
    assert sent(fake) == ["Why?", "Re Why?", "[File: a.py]\na = 2\n", "Now?"]


def test_what_is_left_out_and_a_lesson_survive_export(cli, fake):
    cli.chain("a", "b", "c")
    cli.ok("mark", "c", "c", "ruleout", "--lesson", "Not the cache.")
    id = cli.json("ask", "c", "Next", "--from", "b", "--without", "a")["id"]
    assert sent(fake) == ["[Note]\nNot the cache.", "Q b", "A b", "Next"]
    assert "would not be sent" in cli.fails("ask", "c", "Next", "--from", "a", "--without", "b")
    cli.ok("export", "c", "-o", "c.json")
    cli.ok("import", "c.json", "--name", "d")
    assert cli.json("context", "d", id)["hash"] == cli.json("context", "c", id)["hash"]


def test_replay_for_one_turn_and_keep_the_rest(cli, fake):
    cli.chain("a", "b", "c")
    other = cli.ask("Other", "a")
    cli.ok("edit", "c", "a", "--answer", "Changed")
    assert cli.json("replay", "c", "--for", other, "--yes")["replayed"] == [other]
    assert cli.json("keep", "c", "c")["stale"] == ["c"]
    assert cli.json("keep", "c", "--all")["kept"] == ["b", "c"]
    assert not any(node["stale"] for node in cli.nodes().values())
    cli.ok("undo", "c")
    assert cli.nodes()["b"]["stale"]
