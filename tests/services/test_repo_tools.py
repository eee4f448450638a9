import os
import subprocess

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.tools.tool import Sources
from thoughtdag.services.home import Services
from thoughtdag.services.tools import kits, repo

KEY = "sk-ant-api03-" + "Zq7" * 12
PEM_LINES = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8c{n:02}" for n in range(12)]
PEM = "\n".join(["-----BEGIN PRIVATE KEY-----", *PEM_LINES, "-----END PRIVATE KEY-----"])


def git(folder, *arguments):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "shop"
    (root / "src").mkdir(parents=True)
    (root / "src/cart.py").write_text(f"def total():\n    return 1\nKEY = '{KEY}'\n")
    (root / "key.txt").write_text(f"before\n{PEM}\nafter\n")
    (root / "ledger.private").write_text("salaries\n")
    (root / ".gitignore").write_text("*.private\nbuild/\n")
    (tmp_path / "outside.txt").write_text("salaries\n")
    (root / "out").symlink_to(tmp_path / "outside.txt")
    (root / "up").symlink_to(tmp_path)
    (root / "alias").symlink_to("ledger.private")
    git(root, "init")
    git(root, "add", "--force", ".")
    git(root, "commit", "-m", f"Start the shop with {KEY}")
    return root


async def call(project, name, **arguments):
    async with kits.opened(Services(), ["repo"], str(project), Sources()) as tools:
        [tool] = [each for each in tools if each.spec.name == name]
        assert not tool.needs_approval
        return await tool.run(arguments)


async def test_a_range_keeps_its_numbers_and_never_shows_part_of_a_key(project):
    assert (
        await call(project, "read_file", path="src/cart.py", start_line="2", end_line=2) == "2\t    return 1"
    )
    text = await call(project, "read_file", path="key.txt", start_line=5)
    assert text.endswith("16\tafter")
    assert "MIIE" not in text


async def test_what_is_outside_ignored_or_gits_own_is_refused(project):
    os.mkfifo(project / "pipe")
    (project / "image").write_bytes(b"\x89PNG\0")
    outside = ["../outside.txt", str(project.parent / "outside.txt"), "out", "up/outside.txt"]
    hidden = ["ledger.private", "alias", "src/../.git/config", ".GIT/config", "build/new"]
    for path in [*outside, *hidden, "pipe", "image", "src", "", "a\0", "\ud800", "x" * 900, ":(top)x", 3]:
        with pytest.raises(Problem):
            await call(project, "read_file", path=path)


async def test_lists_and_searches_leave_out_what_cannot_be_read(project):
    git(project, "init", "inner")
    (project / "inner/total.py").write_text("total = 2\n")
    assert await call(project, "list_files", glob="*.p*") == "inner/total.py\nsrc/cart.py"
    found = await call(project, "grep", pattern="salaries|Zq7|MIIE|TOTAL|repositoryformat", ignore_case=True)
    assert found == "inner/total.py:1:total = 2\nsrc/cart.py:1:def total():"


async def test_a_plain_folder_keeps_its_ignored_and_dotted_files(tmp_path):
    for name in ("notes.txt", "ledger.private", ".netrc"):
        (tmp_path / name).write_text("text\n")
    (tmp_path / ".gitignore").write_text("*.private\n")
    assert await call(tmp_path, "read_file", path="notes.txt") == "1\ttext"
    for name in ("ledger.private", ".netrc"):
        with pytest.raises(Problem, match="ignored or private"):
            await call(tmp_path, "read_file", path=name)
    with pytest.raises(Problem, match="not a git repository"):
        await call(tmp_path, "git_log")


async def test_a_pattern_that_never_ends_is_stopped(project, monkeypatch):
    monkeypatch.setattr(repo, "SECONDS", 0.3)
    (project / "long").write_text("a" * 80 + "!")
    with pytest.raises(Problem, match="took too long"):
        await call(project, "grep", pattern="(a+)+$")


async def test_commits_hide_ignored_files_and_secrets(project):
    (project / "ledger.private").write_text("more salaries\n")
    (project / "key.txt").write_text(f"before\n{PEM.replace('8c06', '8d06')}\nafter\n")
    (project / "src/cart.py").write_text(f"def total():\n    return 2\nKEY = '{KEY}'\n")
    git(project, "commit", "-am", "Count twice")
    log = await call(project, "git_log")
    diff = await call(project, "git_diff", base="HEAD~1", target="HEAD")
    assert "Count twice\n  M key.txt\n  M src/cart.py" in log
    assert "-    return 1\n+    return 2" in diff
    assert not any(word in log + diff for word in ("ledger", "salaries", "Zq7", "MIIE"))
    assert "Start" not in await call(project, "git_log", revision="HEAD~1..HEAD", path="src")


async def test_no_argument_is_an_option_and_no_configured_program_runs(project, tmp_path):
    ran = tmp_path / "ran"
    (project / ".gitattributes").write_text("* filter=ab diff=x\n")
    for key in ("filter.ab.clean", "diff.x.textconv", "diff.external", "core.fsmonitor", "core.pager"):
        git(project, "config", key, f"touch {ran}; cat")
    git(project, "config", "filter.ab.required", "true")
    (project / "src/cart.py").write_text("changed\n")
    os.utime(project / ".git/index", (1, 1))
    index = (project / ".git/index").read_bytes()
    assert "+changed" in await call(project, "git_diff")
    for revision in (f"--output={ran}", "HEAD:ledger.private", f"HEAD..--output={ran}", "HEAD\0"):
        with pytest.raises(Problem, match="no commit"):
            await call(project, "git_log", revision=revision)
    assert await call(project, "git_log", path=f"--output={ran}") == "No commit matches."
    git(project, "config", "filter.a=b.clean", f"touch {ran}")
    with pytest.raises(Problem, match="filter"):
        await call(project, "git_diff")
    assert not ran.exists()
    assert (project / ".git/index").read_bytes() == index
