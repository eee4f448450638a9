from pathlib import Path

from tests.graphs import content
from tests.importers.agents.indexed import put, record
from tests.tui.memory_logs import visit_memory
from thoughtdag.core.graph.model import Step, Version
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.tui.canvas.labels import gist

NARROW = (80, 24)


def test_the_gist_of_steps_is_how_they_ended():
    opening, call = Step("1", "text", "Let me look."), Step("2", "call", "pytest")
    account, aside = Step("3", "text", "**Fixed.**", account=True), Step("4", "text", "No action needed.")
    assert gist(Version("Why?", "Plain.")) == "Plain."
    assert gist(Version("Why?", steps=(opening, call, aside, call))) == "No action needed."
    assert gist(Version("Why?", steps=(opening, call, account, aside))) == "Fixed."


async def test_a_narrow_composer_offers_tools_a_fan_out_and_the_palette(start, model):
    async with start(None, size=NARROW) as user:
        assert all(hint in user.row("esc graph") for hint in ("f4 tools", "f6 fan out", "ctrl+p more"))
        await user.type("Why?")
        assert all(hint in user.row("esc graph") for hint in ("enter send", "ctrl+o preview", "ctrl+p more"))
        await user.run("fan out")
        assert "Who answers" in user.screen


async def test_good_news_is_not_cut_for_the_usual_hints(start):
    async with start(size=NARROW) as user:
        news = "Every checked run is reviewed, and so one key now builds the condensed tree."
        user.app.page.say(news)
        await user.until(news)


async def test_a_long_name_is_seen_to_be_cut_in_the_review(start, store):
    turns = {f"t{n}": {"answer": "The pool holds. " * 200} for n in range(12)}
    canvas = store.add([NewCanvas("A very long name " * 4, content(">".join(turns), **turns))])[0]
    async with start(canvas, "t11", NARROW) as user:
        await user.press("c")
        assert "…  run 1 of" in user.row(" Condense ")


async def test_a_lost_value_is_highlighted_whole_and_as_it_is_written(start, store):
    turns = {f"t{n}": {"answer": "The pool holds. " * 200} for n in range(12)}
    turns["t0"] = {"answer": r"This context shows: text, `nil` and vanilla. So `\s*` and `:text` stay."}
    canvas = store.add([NewCanvas("values", content(">".join(turns), **turns))])[0]
    async with start(canvas, "t11", (160, 45)) as user:
        await user.press("c enter e")
        await user.until("not carried over")
        colour = user.app.palette.highlight.bgcolor
        strips = user.app.screen._compositor.render_strips()
        lit = [each.text for strip in strips for each in strip if each.style and each.style.bgcolor == colour]
        assert lit == ["nil", r"\s*", ":text"]


async def test_a_dossiers_source_shows_what_the_user_said_during_the_turn(start):
    refusal = (
        "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a "
        "file edit, the new_string was NOT written to the file). To tell you how to proceed, the user "
        "said:\nKeep the invoices table as it is"
    )
    steps = [
        ("user", "Clean up the billing schema"),
        ("assistant", [{"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "make drop"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": "c", "content": refusal, "is_error": True}]),
        ("assistant", [{"type": "text", "text": "I left it alone."}]),
    ]
    log = b"".join(
        record("s", kind, f"s-{n}", f"s-{n - 1}" if n else None, said, Path.cwd())
        for n, (kind, said) in enumerate(steps)
    )
    put(Path.home() / ".claude/projects/-p/s.jsonl", log)
    async with start(size=(160, 45)) as user:
        await visit_memory(user, "j j tab")
        await user.until("Q Keep the invoices table as it is")
