import codecs
import difflib
import os
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.text import patches, text_files
from thoughtdag.core.text.comparison import hunk_lines

APP = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
FIXED = APP.replace("return 2", "return 22")
HUNK = " def two():\n-    return 2\n+    return 22\n"
DIFF = f"--- a/app.py\n+++ b/app.py\n@@ -70,9 +70,1 @@\n{HUNK}"
NEW = "--- /dev/null\n+++ b/pkg/sub/new.py\n@@ -0,0 +1 @@\n+new\n"
KEY = "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3
APPLY = ("apply", "c", "a", "--code", 1, "--yes")


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "app.py").write_text(APP)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def answer(cli, project):
    cli.chain("a")

    def answer(text, info="diff"):
        cli.ok("edit", "c", "a", "--answer", f"Try this.\n\n```{info}\n{text}```\n")

    return answer


def tree(folder):
    return {str(each.relative_to(folder)): each.is_file() and each.read_bytes() for each in folder.rglob("*")}


def test_a_block_is_printed_exactly(cli, answer):
    answer("\tx = '\x1b[0m'  \n\n", "python")
    assert cli.ok("show", "c", "a", "--code", 1) == "\tx = '\x1b[0m'  \n\n"
    assert cli.json("show", "c", "a", "--code", 1)["info"] == "python"
    for number in (0, 2, -1):
        assert "has 1 block" in cli.fails("show", "c", "a", "--code", number)


@pytest.mark.parametrize(
    "diff",
    [
        DIFF,
        f"--- app.py\t2024-01-01\n+++ app.py\n@@\n{HUNK}\n\n",
        f"diff --git a/app.py b/app.py\nindex 1..2 100644\n{DIFF}",
        f"diff --git a/app.py b/app.py\n@@ ... @@\n{HUNK}",
        f"--- app.py.orig\n+++ app.py\n{HUNK}",
        f"--- a/app.py\n+++ b/app.py\n@@\n     return 1\n\n\n{HUNK}",
        f"--- a/app.py\n+++ b/app.py\n@@\n{HUNK[1:]}",
    ],
)
def test_a_diff_applies_as_models_write_it(cli, project, answer, diff):
    answer(diff)
    assert cli.json(*APPLY)["files"] == [{"path": "app.py", "change": "modified"}]
    assert (project / "app.py").read_text() == FIXED


def test_nothing_is_written_without_approval(cli, project, answer):
    answer(DIFF)
    result = cli(*APPLY[:-1])
    assert result.status == 1 and "--yes" in result.err and "@@ -3,4 +3,4 @@" in result.out
    assert (project / "app.py").read_text() == APP


def test_several_files_are_one_undo_step(cli, project, answer):
    (project / "old.sh").write_text("old\n")
    (project / "old.sh").chmod(0o750)
    before = tree(project)
    answer(f"{DIFF}\n{NEW}--- a/old.sh\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n")
    cli.ok(*APPLY)
    after = tree(project)
    assert after == {"app.py": FIXED.encode(), "pkg": False, "pkg/sub": False, "pkg/sub/new.py": b"new\n"}
    assert "def one" not in cli.ok("export", "c")
    os.chdir(project.parent)
    cli.ok("undo", "c")
    assert tree(project) == before and (project / "old.sh").stat().st_mode & 0o777 == 0o750
    cli.ok("redo", "c")
    assert tree(project) == after


def test_undo_leaves_a_file_that_was_edited_since(cli, project, answer):
    answer(DIFF + NEW)
    cli.ok(*APPLY)
    (project / "app.py").write_text("mine\n")
    assert "app.py has changed since" in cli("undo", "c").err
    assert tree(project) == {"app.py": b"mine\n"}


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        (DIFF.replace("two", "three"), "Hunk 2 does not apply to app.py: the file has no line"),
        ("--- a/app.py\n+++ b/app.py\n@@ -3 +3 @@\n-\n+x\n", "both at line 3 and at line 4"),
        ("--- a/app.py\n+++ b/app.py\n@@ -3,0 +3 @@\n+x\n", "no context"),
        (f"{DIFF}@@\n{HUNK}", "Hunks 2 and 3 change the same lines"),
        (DIFF.replace("app.py", "gone.py"), "no such file"),
        (NEW.replace("pkg/sub/new", "app"), "there already"),
        (NEW.replace("pkg/sub/new.py", "pkg"), "both a file and a folder"),
        ("--- a/app.py\n+++ /dev/null\n@@\n-def one():\n", "does not list"),
        ("diff --git a/app.py b/b.py\nrename from app.py\nrename to b.py\n", "renames"),
        (NEW.replace("b/pkg", "../out"), "outside the project"),
        (NEW.replace("b/pkg", "{outside}"), "outside the project"),
        (NEW.replace("pkg", "link"), "outside the project"),
        (NEW.replace("pkg", "x/.GIT"), "inside .git"),
        (NEW.replace("pkg", "app.py"), "Not a directory"),
    ],
)
def test_a_diff_that_does_not_apply_changes_nothing(cli, project, answer, diff, cause):
    outside = project.parent / "outside"
    outside.mkdir()
    (project / "link").symlink_to(outside)
    before = tree(project)
    answer(NEW + diff.format(outside=outside))
    assert cause in cli.fails(*APPLY)
    assert tree(project) == before and not tree(outside)


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")]
)
@pytest.mark.parametrize("saved", [False, True])
def test_a_file_keeps_its_form(cli, project, answer, mark, encoding, saved):
    comment = "# Le café était déjà fermé à côté de l'hôtel.\n"

    def formed(text):
        return mark + (comment + text).rstrip().replace("\n", "\r\n").encode(encoding)

    file = project / "app.py"
    file.write_bytes(formed(APP))
    file.chmod(0o751)
    answer(*((comment + FIXED, 'python title="app.py"') if saved else (DIFF,)))
    cli.ok(*APPLY)
    assert file.read_bytes() == formed(FIXED) and file.stat().st_mode & 0o777 == 0o751


def test_a_hunk_without_a_header_goes_to_the_one_file_that_it_matches(cli, project, answer):
    answer(f"@@\n{HUNK}")
    assert "sent no file" in cli.fails(*APPLY)
    (project / "twin.py").write_text(APP)
    for name in ("app.py", "twin.py"):
        cli.ok("attach", "c", name, "--to", "a")
    assert "both app.py and twin.py" in cli.fails(*APPLY)
    cli.ok(*APPLY, "--to", "twin.py")
    cli.ok(*APPLY)
    assert tree(project) == {"app.py": FIXED.encode(), "twin.py": FIXED.encode()}


def test_a_marker_is_not_written_over_a_secret(cli, project, answer):
    (project / "conf.py").write_text(f'KEY = "{KEY}"\nport = 1\n')
    answer('KEY = "[masked]"\nport = 2\n', "python")
    assert "over a secret" in cli.fails(*APPLY, "--to", "conf.py")
    answer('--- conf.py\n+++ conf.py\n@@\n KEY = "[masked]"\n-port = 1\n+port = 2\n')
    assert "not shown a secret" in cli.fails(*APPLY)
    assert KEY in (project / "conf.py").read_text()


def test_a_file_that_changes_after_it_was_shown_is_refused(cli, project, answer, monkeypatch):
    answer(DIFF)
    monkeypatch.setattr(
        "thoughtdag.cli.commands.code.require_approval", lambda *_: Path("app.py").write_text("x")
    )
    assert "changed after" in cli.fails(*APPLY)
    assert (project / "app.py").read_text() == "x"


def test_a_write_that_fails_halfway_is_taken_back_and_leaves_no_step(cli, project, answer, monkeypatch):
    answer(DIFF + NEW)
    replace = Path.replace

    def failing(source, target):
        if target.name == "new.py":
            raise OSError(28, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    assert "Nothing was changed" in cli.fails(*APPLY)
    assert tree(project) == {"app.py": APP.encode()}
    assert "write" not in cli.json("undo", "c")["undone"]


LINES = st.lists(
    st.sampled_from(["", " ", "a", "b", "-- c", "++ d", "@@", "\\ e", "f\x0cg", *"hijklm"]), max_size=30
)


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(LINES, LINES, LINES, LINES, st.booleans())
def test_a_true_diff_gives_the_new_text_or_is_called_ambiguous(start, old, new, end, ours):
    old, new = start + old + end, start + new + end
    if old == new:
        return
    lines = (
        ["--- f", "+++ f", *hunk_lines(old, new)]
        if ours
        else difflib.unified_diff(old, new, "f", "f", lineterm="")
    )
    (patch,) = patches.parse("\n".join(lines) + "\n")
    try:
        result = patches.patched(text_files.split("".join(f"{line}\n" for line in old)), patch.hunks, "f")
    except Problem as problem:
        assert "both at line" in str(problem)
    else:
        assert [line.text for line in result.lines] == new


def test_a_transcript_has_the_path_and_names_its_files(cli, project):
    cli.chain("a", "b", "c", "d", "e", "f", answer=f"A {{}} {KEY}")
    cli.ok("wire", "c", "b", "c", "--remove")
    cli.ok("wire", "c", "a", "c")
    cli.ok("wire", "c", "b", "e")
    cli.ok("archive", "c", "d")
    cli.ok("attach", "c", "app.py", "--to", "a")
    text = cli.ok("export", "c", "--format", "transcript", "--node", "e")
    said = [line[2:5] for line in text.splitlines() if line.startswith("> ")]
    assert said == ["Q a", "A a", "Q c", "A c", "Q b", "A b", "Q e", "A e"]
    assert "This merges turns 2 and 3." in text and text.count("A branch starts here, after turn 1.") == 2
    assert text.index("app.py") < text.index("Q a")
    assert "def one" not in text and KEY not in text and str(project) not in text


def test_long_files_are_compared_across_windows():
    old = [f"line {number}" for number in range(9000)]
    new = ["first", *old[:3000], *(f"new {number}" for number in range(2500)), *old[3000:-5], "last"]
    signs = [line[0] for line in hunk_lines(old, new)]
    assert (signs.count("+"), signs.count("-"), signs.count("@")) == (2502, 5, 3)
