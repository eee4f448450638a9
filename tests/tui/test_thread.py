"""The thread, and the composer that belongs to it."""

import os
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.graphs import content
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.importers.materials import limits

NARROW = (80, 24)
DIFF = """Compare the host alone:

```diff
--- a/httpx/_client.py
+++ b/httpx/_client.py
@@ -1,2 +1,3 @@
 def _same_origin(url: URL, other: URL) -> bool:
+    # Ports are part of the origin.
```
"""


def sent(model):
    return [message["content"] for message in model.requests[-1]["messages"]]


def has_ended(pid):
    return subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout.strip() in (b"", b"Z")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "checkout"
    shutil.copytree(
        Path(httpx.__file__).parent, folder / "httpx", ignore=shutil.ignore_patterns("__pycache__")
    )
    subprocess.run(["git", "init", "-q", folder], check=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def canvas(store):
    return lambda notation, **fields: store.add([NewCanvas("c", content(notation, **fields))])[0]


async def say(user, text):
    await user.type(text)
    await user.press("enter")
    await user.answers()


@pytest.mark.parametrize("size", [NARROW, (160, 45)])
async def test_a_debugging_job_takes_at_most_35_keys_besides_its_text(start, model, repository, size):
    replies = {"Fix it": DIFF, "Does it work now?": "Yes:\n\n```sh\ngit commit -a\n```"}
    model.reply, model.window = lambda messages: replies.get(messages[-1]["content"], "Perhaps."), 200_000
    job = [
        *[("Why is the header lost? ", "@"), ("_client.py", "space @"), ("_auth.py", "space enter")],
        *[("The port?", "enter escape h a"), ("The scheme?", "enter escape h a"), ("The host?", "enter")],
        ("", "escape m r enter"),
        ("", "{ space { space a"),
        ("Fix it", "enter ctrl+x a !"),
        ("grep -c Ports httpx/_client.py", "enter"),
        ("Does it work now?", "enter ctrl+x y"),
    ]
    async with start(None, size=size) as user:
        for text, keys in job:
            await user.type(text)
            for key in keys.split():
                await user.press(key)
                await user.answers()
        assert user.app.clipboard.strip() == "git commit -a"
        assert user.state.workspace.name == "Why is the header lost?"
        assert not user.canvas.stale
    assert sum(len(keys.split()) for _, keys in job) <= 35
    request = sent(model)
    assert [each.partition("\n")[0] for each in request if each.startswith("[File")] == [
        *("[File: httpx/_auth.py]", "[File: $ grep -c Ports httpx/_client.py]", "[File: httpx/_client.py]")
    ]
    assert request[-3].endswith("\n1\n[exit status 0]") and "# Ports are part" in request[-2]
    assert {"The port?", "The scheme?", "[Note]\nRuled out: The host?"} < set(request)
    assert "The host?" not in request and sum(each.startswith("[Branch") for each in request) == 2


async def test_what_is_typed_after_an_answer_is_the_next_question(start, model):
    async with start(None) as user:
        await say(user, "First")
        await say(user, "sure go ahead")
        assert sent(model) == ["First", "I read 1 messages.", "sure go ahead"]
        assert all(text in user.screen for text in ("▍ First", "I read 1 messages.", "I read 3 messages."))


async def test_what_is_not_sent_is_folded_and_branches_switch_in_place(start, canvas):
    async with start(canvas("a>b>c>d b>e q~c", a={"archived": True}), "c", NARROW) as user:
        await user.press("enter")
        assert "archived" in user.row("a?") and "quoted" in user.row("q?") and "○" in user.row("d?")
        assert "1 other branch" in user.row("e?") and "▍ b?" in user.screen
        await user.press("}")
        assert user.state.cursor == "e" and "▍ e?" in user.screen and "▍ c?" not in user.screen
        await user.press("K K J J")
        assert user.state.cursor == "e"
        await user.press("}")
        assert user.state.cursor == "d"


async def test_a_long_answer_is_left_at_its_start_until_the_user_scrolls(start, model):
    model.reply = "\n\n".join(f"Point {number}." for number in range(60))
    async with start(None, size=NARROW) as user:
        await say(user, "Explain")
        assert "▍ Explain" in user.screen and "Point 59." not in user.screen
        await user.press("pagedown " * 9)
        assert "Point 59." in user.screen
        await user.type("And")
        await user.still()
        assert "Point 59." in user.screen


async def test_scrolling_passes_every_line_of_a_long_thread_in_both_directions(start, canvas):
    names = [f"t{number}" for number in range(40)]
    async with start(canvas(">".join(names)), names[-1], NARROW) as user:
        await user.press("enter")
        for key in ("pageup", "pagedown"):
            seen = user.screen
            for _ in range(12):
                await user.press(key)
                seen += user.screen
            assert all(f"▍ {name}?" in seen and f" {name}. " in seen for name in names)


async def test_a_changed_file_is_named_and_earlier_turns_keep_the_old_text(start, model):
    Path("a.py").write_text("a = 1\n")
    async with start(None, size=NARROW) as user:
        await say(user, "Why @a.py ?")
        Path("a.py").write_text("a = 2\n")
        await user.until("sends the new a.py")
        await user.type("Now?")
        await user.press("ctrl+o escape")
        Path("a.py").write_text("a = 3\n")
        await user.press("enter")
        assert "changed after the preview" in user.message and len(model.requests) == 1
        await say(user, "")
        assert sent(model)[-2:] == ["[File: a.py]\na = 3\n", "Now?"] and "a = 1" not in str(sent(model))
        assert "sends the new" not in user.screen and not user.canvas.stale


async def test_folders_and_patterns_are_wired_in_as_one_node(start, model, repository):
    model.window = 200_000
    async with start(None) as user:
        await say(user, "See @httpx/_transports/ and @httpx/_url*.py now")
        names = [each.partition("]")[0][7:] for each in sent(model)[:-1]]
        assert "httpx/_transports/default.py" in names and names[-2:] == [
            "httpx/_urlparse.py",
            "httpx/_urls.py",
        ]
        assert len(user.canvas.nodes) == 3


async def test_a_command_can_be_stopped_with_its_children_and_keeps_its_output(start, model):
    async with start(None) as user:
        await user.type("!sleep 60 & echo $! > pid; echo be''gun; wait")
        await user.press("enter")
        await user.until("begun")
        await user.type("Why?")
        await user.press("enter")
        assert "still running" in user.message and not model.requests
        await user.press("ctrl+c")
        await user.answers()
        await say(user, "")
    assert sent(model)[0].endswith("begun\n[stopped by the user]") and sent(model)[1] == "Why?"
    assert has_ended(Path("pid").read_text().strip())


async def test_long_output_is_cut_with_a_mark_and_its_secrets_are_masked(start, model, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_HEAD_BYTES", 100)
    monkeypatch.setattr(limits, "OUTPUT_TAIL_BYTES", 100)
    async with start(None) as user:
        await say(user, "!seq 5000; echo DB_PASSWORD=t9Xq2mVb7Lw4 >&2; exit 3")
        await say(user, "Why?")
    assert "bytes left out" in sent(model)[0] and sent(model)[0].endswith("[exit status 3]")
    assert "\n5000\n" in sent(model)[0] and "t9Xq2mVb7Lw4" not in sent(model)[0]


async def test_pasted_lines_that_start_like_a_command_are_a_question(start, model):
    async with start(None) as user:
        await user.paste("!touch ran\nand more")
        await say(user, "")
    assert sent(model) == ["!touch ran\nand more"] and not os.path.lexists("ran")


async def test_up_brings_back_questions_and_commands_and_never_replaces_typing(start, model):
    async with start(None) as user:
        await say(user, "First")
        await say(user, "!echo hi")
        field = user.app.page.composer.field
        for key, text in (
            ("up", "!echo hi"),
            ("up", "First"),
            ("up", "First"),
            ("down down", ""),
            ("x up", "x"),
        ):
            await user.press(key)
            assert field.value == text


async def test_leaving_out_from_here_on_and_taking_that_back(start, model, canvas):
    async with start(canvas("note>a>b"), "b") as user:
        await user.press("a f3 j space enter")
        await say(user, "Next")
        assert sent(model) == ["[Note]\nnote text", "b?", "b.", "Next"]
        assert "left out" in user.screen
        await user.press("escape i G k k space")
        assert user.state.node.without == ()


async def test_replay_checks_only_what_the_cursor_is_sent_and_can_keep_the_rest(start, model, canvas):
    async with start(canvas("a>b a>c>d"), "a") as user:
        await user.press("E ! enter j P")
        assert "[x] b?" in user.screen and "[ ] c?" in user.screen
        await user.press("enter")
        await user.answers()
        assert len(model.requests) == 1 and user.canvas.stale == {"c", "d"}
        await user.press("P a =")
        assert len(model.requests) == 1 and not user.canvas.stale


async def test_the_first_page_of_the_help_has_the_keys_for_a_day(start):
    async with start(size=NARROW) as user:
        await user.press("?")
        assert "run a command" in user.screen and "Move down" not in user.screen
