import threading
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len

from tests.documents import MANUAL, write_image, write_pdf
from tests.tui.user import key_event
from thoughtdag.core.graph.model import Anchor
from thoughtdag.core.materials import snapshots
from thoughtdag.core.materials.drafts import Draft, Mention, keep_unsent
from thoughtdag.core.materials.extract import PDF, Extract
from thoughtdag.core.materials.pages import Page, join_pages
from thoughtdag.importers.materials.locations import with_range
from thoughtdag.importers.materials.reader import read_material
from thoughtdag.tui.canvas import page as canvas_page
from thoughtdag.tui.canvas.reader.view import lines_of
from thoughtdag.tui.flows.waits import Waiting


async def bring_in(user, typed):
    await user.press("ctrl+o")
    await user.paste(str(typed))
    await user.press("enter")
    await user.until(lambda: not user.state.intake)
    await user.settle()


def sent(model):
    return [message["content"] for message in model.requests[-1]["messages"]]


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_asking_about_a_passage(start, model, size):
    model.reply = "Eleven (p.2). See the gate (p.3)."
    async with start("Depot", size=size) as user:
        await bring_in(user, write_pdf("manual.pdf"))
        await user.press("space ] j")
        await user.ask("How many?")
        assert sent(model) == [
            f"[PDF: manual.pdf]\n(p.1)\n{MANUAL[0]}\n\n(p.2)\n{MANUAL[1]}",
            '[Regarding this passage: "There are 11 of them."]',
            "How many?",
        ]
        await user.until("p.3, which was not sent")
        assert "Eleven (p.2)" in user.screen and "●" in user.row(MANUAL[1])

        turn = user.state.cursor
        user.state.inspecting = False
        await user.press("G g j j j enter")
        assert (user.state.reading, user.state.cursor) == (None, turn)
        await user.press("( enter")
        assert user.state.reading.page == 3 and "was not sent" in user.message


async def test_the_outline_search_and_the_remembered_place(start):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("manual.pdf"))
        await user.press("t g a t e enter")
        assert user.state.reading.passage.value == "The gate code is pelican."
        await user.press(": 2 enter")
        assert user.state.reading.page == 2
        await user.press("/ P A R T S enter")
        assert user.state.reading.passage.value == "Each crate holds 24 parts."
        await user.press("n J J")
        assert user.state.reading.passage.value == f"{MANUAL[1]}\nThe gate code is pelican."
    async with start(None) as user:
        await user.press("enter")
        assert user.state.reading.passage.value == "Loose parts are counted apart."


async def test_highlighting_clipping_and_undoing(start):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("manual.pdf"))
        await user.press("j > > H ] J J o g")
        document, note = user.canvas.nodes.values()
        assert document.version.highlights == ("holds 24 parts.",)
        assert note.question == f"{MANUAL[1]}\nThe gate code is pelican.\n\nFrom manual.pdf (p.2)"
        assert "¶" in user.row(MANUAL[0]) and "●" in user.row(MANUAL[2])
        await user.press("u u u")
        assert (user.canvas.nodes, user.state.reading) == ({}, None)


@pytest.fixture
def go_on(monkeypatch):
    """slow.pdf gives its second page once this is set."""
    go_on, pages = threading.Event(), [Page(1, "First."), Page(2, "Second.")]

    def slowly(location, selection, password, progress):
        progress(Extract("pdf", "slow.pdf", PDF, total=2), None)
        progress(None, pages[0])
        while not go_on.wait(0.01):
            progress(None, None)
        progress(None, pages[1])
        return Extract("pdf", "slow.pdf", PDF, join_pages(pages), total=2)

    monkeypatch.setattr("thoughtdag.importers.materials.reader.read_material", slowly)
    Path("slow.pdf").touch()
    return go_on


@pytest.mark.parametrize(
    ("keys", "question"), [("ctrl+o s l o w . p d f enter a", "Why"), ("a @ s l o w enter", "@slow.pdf Why")]
)
async def test_what_is_typed_while_a_pdf_is_read_reaches_the_question(start, go_on, keys, question):
    async with start("Depot") as user:
        for key in [*keys.split(), *"Whyy", "backspace", "enter"]:
            await user.app.on_event(key_event(key))
        await user.until(
            lambda: isinstance(user.app.page.dialog, Waiting) and user.app.keyboard.queue.empty()
        )
        go_on.set()
        await user.until(lambda: user.state.draft.question == question)
        await user.settle()
        assert user.state.composing and len(user.canvas.nodes) == 1


async def test_the_first_page_is_read_while_the_rest_is_on_its_way(start, go_on):
    async with start("Depot") as user:
        for ending in ("Stopped reading", "Second."):
            await user.paste("slow.pdf")
            await user.press("enter")
            assert "First." in user.screen and "p.1 of 2" in user.screen and not user.canvas.nodes
            await user.press("S") if ending != "Second." else go_on.set()
            await user.until(lambda: not user.state.intake)
            await user.until(ending)
        await user.settle()
        assert len(user.canvas.nodes) == 1


async def test_an_encrypted_pdf_asks_for_its_password(start):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("locked.pdf", password="sesame"))
        await user.press("n o enter")
        assert "The password of locked.pdf" in user.screen
        await user.type("sesame")
        assert "sesame" not in user.screen
        await user.press("enter")
        await user.until(MANUAL[0])


@pytest.mark.parametrize("keys", ["ctrl+o a . c s v enter", "a @ a . c s v enter"])
async def test_a_guessed_encoding_is_named(start, keys):
    Path("a.csv").write_bytes("Małgorzata;Łódź".encode("cp1250"))
    async with start("Depot") as user:
        await user.press(keys)
        await user.until(lambda: "a.csv was read as Windows-1250" in user.message)


async def test_a_changed_file_is_flagged_and_refreshed(start, model, monkeypatch):
    monkeypatch.setattr(canvas_page, "FILE_CHECK_SECONDS", 0)
    Path("pool.py").write_text("A = 1\nSIZE = 20\nB = 2\n")
    async with start("Depot") as user:
        await bring_in(user, "pool.py:2")
        await user.press("escape")
        await user.ask("Enough?")
        assert sent(model)[0].rstrip() == "[File: pool.py (lines 2)]\nSIZE = 20"
        Path("pool.py").write_text("A = 1\nSIZE = 32\nB = 2\n")
        await user.until("! file changed")
        assert not user.state.stale
        await user.press("g r")
        assert len(user.state.stale) == 1 and "file changed" not in user.screen
        await user.press("G r")
        await user.answers()
        assert "SIZE = 32" in sent(model)[0]


async def test_a_mention_is_a_wire_while_the_question_names_it(start, model):
    Path("src").mkdir()
    Path("src/pool.py").write_text("SIZE = 20")
    async with start("Depot") as user:
        await user.ask("Which gate?")
        await user.type("AIs @pool.py like @gate")
        await user.press("enter")
        await user.type("or @nothing by me@x.org?")
        await user.press("enter")
        await user.answers()
        assert sent(model)[0] == "[File: src/pool.py]\nSIZE = 20"
        assert sent(model)[1].startswith("[Reference: Which gate?]")
        assert sent(model)[2] == "Is @src/pool.py like @“Which gate?” or @nothing by me@x.org?"
        assert [wire.kind for wire in user.canvas.incoming[user.state.cursor]] == ["path", "quote"]

        await user.press("escape")
        await user.type("ANo @gate")
        await user.press("down enter backspace backspace enter")
        await user.answers()
        assert len(sent(model)) == 1


async def test_a_draft_about_pages_comes_back_with_them(start, model):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("manual.pdf"))
        await user.type("]aWhy")
    async with start(None) as user:
        await user.ask("?")
        assert sent(model)[0] == f"[PDF: manual.pdf]\n(p.2)\n{MANUAL[1]}"


async def test_a_draft_follows_its_document_as_that_loses_pages(start, model):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("manual.pdf"))
        (document,) = user.canvas.nodes.values()
        file = document.attachments[0].id

        async def elsewhere(pages):
            extract = read_material("manual.pdf", pages)
            user.state.workspace.commit(lambda canvas: snapshots.refresh(canvas, document.id, file, extract))
            await user.until(lambda: user.canvas is user.state.workspace.canvas)
            await user.settle()

        await user.type(" ] ]aWhy")
        assert "Ask with p.1-3 about" in user.screen
        await elsewhere("4")
        assert "Ask about" in user.screen
        await elsewhere("2-3")
        assert "Ask with p.2-3 about" in user.screen
        await user.press("enter")
        await user.answers()
        assert sent(model)[0] == f"[PDF: manual.pdf]\n(p.2)\n{MANUAL[1]}\n\n(p.3)\n{MANUAL[2]}"


async def test_an_undelivered_question_comes_back_with_its_pages_and_its_mentions(start, model):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("manual.pdf"))
        (document,) = user.canvas.nodes.values()
        await user.press("escape")
        await user.ask("Which gate?", "A")
        anchor = Anchor(document.id, document.attachments[0].id, 2)
        draft = Draft(
            "Like @gate?", anchor=anchor, pages="2", mentions=(Mention("@gate", user.state.cursor),)
        )
        keep_unsent(user.state.workspace, draft)
        await user.app.page.sync()
        await user.press("a")
        assert "+1 wire · Ask with p.2 of “manual.pdf”" in user.screen


async def test_a_mention_that_starts_another_is_not_named_by_it(start, model):
    Path("pool.py").write_text("A = 1\nSIZE = 20\n")
    async with start("Depot") as user:
        await user.type("a@pool.py @pool.py:2")
        await user.press("enter home" + " delete" * len("@pool.py ") + " enter")
        await user.answers()
        assert [each.strip() for each in sent(model)] == [
            "[File: pool.py (lines 2)]\nSIZE = 20",
            "@pool.py:2",
        ]


async def test_two_nodes_of_one_title_are_mentioned_apart(start, model):
    async with start("Depot") as user:
        for _ in range(2):
            await user.ask("Gate?", "A")
        await user.press("A @ enter @ down enter")
        assert "Ask with 2 wires" in user.screen
        await user.press("backspace backspace")
        assert "Ask with 1 wire" in user.screen


async def test_a_mention_of_secrets_is_masked_and_an_address_waits_for_enter(start, model):
    Path(".env").write_text("DB_PASSWORD=k9Xw2-qLm47zT\n")
    async with start("Depot", size=(80, 24)) as user:
        await user.type("a@.env is like @http://127.0.0.1:1/a or so")
        assert "secrets masked in 1 file" in user.screen
        assert user.state.draft.question == "@.env is like @http://127.0.0.1:1/a or so"


@pytest.mark.parametrize(
    "own", ["http://h:80", "http://h.example:80", "http://h/Psalm:23", "http://h/a?t=1.2:30"]
)
def test_a_colon_in_an_address_is_a_range_only_after_a_files_name(own):
    assert with_range(own) == (own, "")
    assert with_range("http://h/a.pdf:2-5") == ("http://h/a.pdf", "2-5")


async def test_in_a_sentence_longer_than_the_screen_the_place_is_in_view(start):
    Path("min.js").write_text("".join(f"f({n});" + "needle;" * (n in (400, 800)) for n in range(1100)))
    async with start("Depot", size=(80, 24)) as user:
        await bring_in(user, "min.js")
        assert "f(0);" in user.screen
        await user.press("/ n e e d l e enter")
        assert "f(395);" in user.screen
        await user.press("n")
        assert "f(795);" in user.screen
        await user.press("N")
        assert "f(395);" in user.screen


async def test_a_repeated_passage_leads_to_its_thread_from_where_it_was_asked(start, model):
    Path("twice.txt").write_text("Stop.\nGo.\nStop.\n")
    async with start("Depot") as user:
        await bring_in(user, "twice.txt")
        await user.press("G")
        await user.ask("Why?")
        assert user.state.reading.threads_here() == [user.state.cursor]


async def test_an_image_and_a_lost_range_say_what_to_do(start):
    Path("pool.py").write_text("A\nB\nC\n")
    async with start("Depot") as user:
        await bring_in(user, write_image("plot.png"))
        await user.press("enter")
        assert user.state.reading is None and "a asks about it" in user.message
        await bring_in(user, "pool.py:3")
        Path("pool.py").write_text("A\n")
        await user.press("escape r")
        assert "no line 3" in user.message and "e chooses a range" in user.message


async def test_a_digest_is_priced_then_sent_in_the_documents_place(start, model):
    async with start("Depot") as user:
        await bring_in(user, write_pdf("manual.pdf"))
        await user.press("escape")
        await user.ask("What of it?")
        model.reply = "Crates (p.1)."
        await user.press("g d m")
        assert "in 1 call" in user.screen and len(model.requests) == 1
        await user.press("enter")
        await user.answers()
        await user.press("d enter / W h a t enter r")
        await user.answers()
        assert sent(model) == ["[Note]\nDigest of manual.pdf, by a model\n\nCrates (p.1).", "What of it?"]


async def test_a_long_answer_opens_in_the_reader(start, model):
    model.reply = "".join(f"## Part {n}\n\n{'Some words here. ' * 60}End {n}.\n\n" for n in range(30))
    async with start("Depot") as user:
        await user.ask("Tell me all")
        answer = user.state.cursor
        await user.press("tab enter t space 2 9 enter ctrl+d G")
        assert user.state.reading.passage.value == "End 29."
        await user.ask("Why?")
        assert user.canvas.parents[user.state.cursor] == [answer]
        assert sent(model)[-2] == '[Regarding this passage: "End 29."]'


async def test_attaching_to_a_turn_and_other_peoples_text(start):
    Path("[b]x[red].txt").write_text("[/] \x1b[31mred")
    async with start() as user:
        await user.press("ctrl+a")
        await user.paste("[b]x[red].txt")
        await user.press("enter L enter")
        assert "[/] ␛[31mred" in user.screen and "[b]x[red].txt" in user.screen


@given(st.text("ab 世界\n\t-", max_size=200), st.integers(8, 40))
@example("\t" * 9 + "abababab", 40)
def test_wrapping_fits_and_drops_nothing(text, width):
    lines = lines_of(text, width, False)
    assert all(
        indent + cell_len(text[start:end].rstrip().replace("\t", "    ")) <= width
        for start, end, indent in lines
    )
    assert "".join("".join(text[start:end] for start, end, _ in lines).split()) == "".join(text.split())
