import pytest

from tests.graphs import content
from thoughtdag.core.store.records import NewCanvas

ANSWER = """```python notes/x.py
x = 1
```

```diff
--- a/app.py
+++ b/app.py
@@
-old
+new
```
"""


@pytest.fixture
def app(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    file = tmp_path / "project/app.py"
    file.write_text("first\nold\n")
    return file


@pytest.fixture
def plan(store):
    return store.add([NewCanvas("Plan", content("a>b", a={"answer": ANSWER}))])[0]


async def test_the_nearest_diff_is_shown_applied_and_undone(start, plan, app):
    async with start(plan, "b", size=(80, 24)) as user:
        await user.press("ctrl+x")
        assert "Block 2 of 2" in user.screen and " first" in user.screen
        await user.press("a")
        assert app.read_text() == "first\nnew\n" and "Wrote app.py" in user.message
        await user.press("ctrl+x a")
        assert "seems to have been applied" in " ".join(user.screen.replace("┃", " ").split())
        await user.press("escape u")
        assert app.read_text() == "first\nold\n"
        app.write_text("mine\n")
        await user.press("U")
        assert app.read_text() == "mine\n" and "app.py has changed since" in user.message


async def test_the_composer_keeps_its_draft(start, plan, app):
    async with start(plan, "a") as user:
        await user.press("a h i ctrl+x a !")
        assert app.read_text() == "first\nnew\n"
        assert user.state.composing and "hi!" in user.screen


async def test_saving_shows_the_change_before_it_replaces_a_file(start, plan, app):
    async with start(plan, "a") as user:
        await user.press("ctrl+x 1 s enter")
        assert (app.parent / "notes/x.py").read_text() == "x = 1\n"
        await user.press("ctrl+x left s ctrl+u . . / x enter")
        assert "../x leads outside the project" in user.screen
        await user.press("ctrl+u a p p . p y enter")
        assert "-first" in user.screen and app.read_text() == "first\nold\n"
        await user.press("y")
        assert app.read_text() == "x = 1\n"


async def test_a_block_is_copied_from_the_dialog_or_the_menu(start, plan, app, monkeypatch):
    copied = []

    async def copy(workbench, text):
        copied.append(text)

    for module in ("code", "exports"):
        monkeypatch.setattr(f"thoughtdag.tui.canvas.commands.{module}.to_clipboard", copy)
    async with start(plan, "a") as user:
        await user.press("ctrl+x 1 y y 1")
    assert copied == ["x = 1\n", "x = 1\n"]


async def test_the_export_menu_writes_a_transcript(start, plan, app):
    async with start(plan, "b") as user:
        await user.run("export")
        await user.press("end up up enter enter")
    assert "## Turn 2" in (app.parent / "plan-transcript.md").read_text()
