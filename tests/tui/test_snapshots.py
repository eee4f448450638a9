from datetime import datetime
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.documents import write_pdf
from tests.fake_model import Answer
from tests.importers.agents.indexed import log, talk
from tests.long_talk import long_talk
from tests.tui.atlas_logs import grow, refreshed, three_sessions, visit
from tests.tui.memory_logs import billing, build_billing
from tests.tui.pictures import Picture, picture_of
from tests.tui.test_mirrors import mirrored
from tests.tui.test_reader import bring_in
from tests.tui.test_repairing import poisoned
from thoughtdag.core.answers.generation import Generation
from thoughtdag.core.base.files import write_text
from thoughtdag.core.graph import model as graph_model
from thoughtdag.core.store.records import NewCanvas

NARROW, WIDE = (80, 24), (120, 30)
THREAD = {
    "Why does Authorization leak on a redirect in @client.py ?": "It is kept whenever `same_origin` is true.",
    "Is it the proxy?": "No. The proxy never sees the second request.",
    "And with another port?": """A port is part of the **origin**, so compare all three:

```diff
--- a/client.py
+++ b/client.py
@@ -1,2 +1,2 @@
 def same_origin(a, b):
-    return a.host == b.host
+    return (a.scheme, a.host, a.port) == (b.scheme, b.host, b.port)
```

Shall I write a test?""",
}


@pytest.fixture
def matches(snapshot, monkeypatch):
    """Compares a screen with its picture. Ids, times and ports are held still."""
    moment = SimpleNamespace(now=lambda zone: datetime(2026, 1, 2, 3, 4, 5, tzinfo=zone))
    monkeypatch.setattr(graph_model, "os", SimpleNamespace(urandom=Random(0).randbytes))
    monkeypatch.setattr(graph_model, "datetime", moment)
    receipt = Generation._receipt
    still = {"endpoint": "http://127.0.0.1:8080/v1/chat/completions", "latency": 1.5, "first_token": 0.25}
    monkeypatch.setattr(Generation, "_receipt", lambda self: replace(receipt(self), **still))

    async def matches(user, name, *changing):
        await user.still()
        picture = picture_of(user.app)
        for id in changing:  # each preview draws ids, and how many there are depends on the timing
            picture = picture.replace(id, "5e1f07c2")
        return picture == snapshot(extension_class=Picture, name=name)

    return matches


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("lanes", WIDE, "w j space escape"),
        ("lanes-narrow", NARROW, ""),
        ("tree", WIDE, "v"),
        ("turn-narrow", NARROW, "tab"),
        ("context", WIDE, "i j space escape i"),
        ("composer", WIDE, "space k k k space a W h y ?"),
        ("wires", NARROW, "w j"),
        ("wire", NARROW, "w j enter"),
        ("add-wire", NARROW, "k k k W"),
        ("request", NARROW, "p"),
        ("passage", NARROW, "b J"),
        ("highlights", NARROW, "H enter H"),
        ("marks", NARROW, "m"),
        ("editor", NARROW, "E"),
        ("search", NARROW, "/ 5 0 space g"),
        ("replay", NARROW, "g j x G P"),
        ("palette", NARROW, "ctrl+p w i r"),
        ("help", NARROW, "?"),
        ("canvases", NARROW, "C"),
        ("connect", NARROW, "M"),
        ("error", NARROW, "d"),
        ("empty", NARROW, "ctrl+n"),
    ],
)
async def test_the_example(start, matches, name, size, keys):
    async with start(node="order", size=size) as user:
        await user.press(keys)
        assert await matches(user, name)


@pytest.mark.parametrize(("name", "size"), [("thread", (132, 32)), ("thread-narrow", NARROW)])
async def test_the_thread(start, model, matches, name, size):
    Path("client.py").write_text("def same_origin(a, b):\n    return a.host == b.host\n")
    model.window = 200_000
    model.script += map(Answer, THREAD.values())
    async with start(None, size=size) as user:
        for question, then in zip(THREAD, ("", "escape m r enter h a", ""), strict=True):
            await user.type(question)
            await user.press("enter")
            await user.answers()
            await user.press(then)
        # How much room an answer was given as it streamed depends on the timing, so the view is set anew.
        await user.press("pageup pageup pagedown pagedown")
        await user.type("sure, go ahead")
        user.app.page.footer.clear()
        assert await matches(user, name, *user.canvas.nodes)


async def test_the_first_start(start, matches):
    async with start(None, size=NARROW) as user:
        assert await matches(user, "welcome")


@pytest.mark.parametrize("theme", ["light", "high-contrast", "terminal"])
async def test_a_theme(start, paths, matches, theme):
    write_text(paths.config / "config.toml", f'theme = "{theme}"')
    async with start(node="order", size=WIDE) as user:
        await user.press("w j space a W h y")
        assert await matches(user, f"theme-{theme}")


async def test_with_a_model(start, model, matches):
    model.reply = (
        "The backups need 280 GB. With a quarter on top that is 350 GB, so order the **500 GB** disk."
    )
    async with start(node="order", size=WIDE) as user:
        await user.press("r")
        await user.answers()
        model.reply = model.reply.replace("order", "get")
        await user.press("w j space r")
        await user.answers()
        await user.press("[")
        assert await matches(user, "receipt")
        await user.press("d enter")
        assert await matches(user, "diff")


@pytest.mark.parametrize(("suffix", "size"), [("", (160, 36)), ("-narrow", NARROW)])
async def test_condensing(start, store, model, matches, suffix, size):
    nodes = long_talk(t3={"highlights": ("Never retry a POST.",)})
    model.script += [
        Answer(
            "- The pool in `db/pool.py` was exhausted.\n- Redis is ruled out.\n- A pool of 32 gives 200 ms."
        ),
        Answer("- The proxy gives up after 30 s; a restart did not help."),
        Answer("It was not recorded; with 32 connections it is 200 ms."),
        Answer("It was 840 ms; with 32 connections it is 210 ms."),
    ]
    async with start(store.add([NewCanvas("Slow checkout", nodes)])[0], "t10", size) as user:
        await user.press("c")
        assert await matches(user, f"condense-runs{suffix}")
        await user.press("enter enter")
        await user.answers()
        assert await matches(user, f"condense-review{suffix}")
        await user.press("y y B G")
        assert await matches(user, f"condense-trees{suffix}")
        await user.type("FWhat was p99 before?")
        await user.press("enter")
        await user.answers()
        assert await matches(user, f"condense-test{suffix}")


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("atlas", WIDE, ""),
        ("atlas-narrow", NARROW, ""),
        ("atlas-find", NARROW, "f t h e enter"),
        ("atlas-why", WIDE, f"w {' '.join('/code/shop/a.py')} enter"),
    ],
)
async def test_the_atlas(start, matches, name, size, keys):
    cart, _, blog = three_sessions()
    async with start(None, size=size) as user:
        await visit(user)
        grow(cart, 3, "Add a test for the rounding")
        blog.unlink()
        await user.press("ctrl+r")
        await refreshed(user)
        await user.press(keys)
        assert await matches(user, name)


@pytest.mark.parametrize(("suffix", "size"), [("", WIDE), ("-narrow", NARROW)])
async def test_the_memory_page(start, paths, model, matches, suffix, size):
    billing(paths)
    async with start(None, size=size) as user:
        await build_billing(user, model)
        await user.press("j")
        assert await matches(user, f"memory-review{suffix}")
        await user.press("Y j")
        assert await matches(user, f"memory{suffix}")


@pytest.mark.parametrize(("suffix", "size"), [("", WIDE), ("-narrow", NARROW)])
async def test_the_reader(start, model, matches, suffix, size):
    model.reply = "There are eleven (p.2). They are kept behind the gate (p.3)."
    async with start("Depot", size=size) as user:
        await bring_in(user, write_pdf("manual.pdf"))
        await user.press("j H ] j")
        await user.ask("Where are they?")
        await user.until(lambda: "was not sent" in user.message)
        assert await matches(user, f"reader{suffix}", user.state.cursor)


async def test_repairing(start, model, matches):
    model.reply = poisoned
    async with start(node="wrong", size=NARROW) as user:
        await user.press("R")
        assert await matches(user, "repair")
        await user.press("t")
        assert await matches(user, "repair-smallest")
        await user.press("escape escape G I b 1 space T B enter")
        await user.until("earliest first")
        assert await matches(user, "blame")
        await user.press("escape #")
        assert await matches(user, "check-up")


async def test_recall_before_sending(start, model, matches):
    talk("s", ("Count the depot crates", "Each depot crate holds 30 parts."))
    async with start("Depot", size=NARROW) as user:
        await user.ask("How many parts does a depot crate hold?")
        assert await matches(user, "recall")


async def test_a_mirror(start, store, matches):
    log("s", "Round the cart's total", "Add a test for it")
    async with start(*mirrored(store), size=WIDE) as user:
        assert await matches(user, "mirror")


async def test_answers_stream_side_by_side(start, model, matches, monkeypatch):
    replies = {
        "fair reviewer": "The pool size holds. The **timeout** is missing:\n\n- set one\n- log each wait",
        "skeptic": "You assume that the pool is full. A slow query would look the same, so measure the wait.",
        "code reviewer": "It leaks on an error:\n\n```python\nwith take() as db:\n    run(db)\n```",
    }

    def reply(messages):
        return next(text for role, text in replies.items() if role in messages[-1]["content"])

    model.reply, model.window = reply, None  # a window would reach the screen at no set moment
    async with start("Slow requests", size=WIDE) as user:
        await user.press("a")
        await user.type("Should the pool be larger?")
        monkeypatch.setattr("tests.fake_forms._words", lambda text: [text] if text else [])
        monkeypatch.setattr(
            "thoughtdag.core.answers.generation.CHECKPOINT_SECONDS", 60
        )  # It moves the price.
        model.hold()
        await user.press("f6 space j space j space enter l")
        await user.until(
            lambda: [each.text for each in user.state.jobs.generations.values()] == [*replies.values()]
        )
        for text in ("log each wait", "measure the wait", "run(db)"):  # the columns are drawn in turns
            await user.until(text)
        assert await matches(user, "fanout")
