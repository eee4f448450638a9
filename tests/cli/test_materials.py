import json
from pathlib import Path

import pytest

from tests.documents import MANUAL, write_image, write_pdf
from tests.fake_model import Answer, Fail, FakeModel


@pytest.fixture
def manual(cli):
    cli.chain("a", "b")
    return cli.json("attach", "c", write_pdf("manual.pdf"))["id"]


def test_pages_are_sent_with_their_markers(cli):
    cli.chain("a", "b")
    id = cli.json("attach", "c", write_pdf("manual.pdf"), "--to", "b", "--pages", "2-3")["id"]
    assert cli.sent("b")[0] == f"[PDF: manual.pdf]\n(p.2)\n{MANUAL[1]}\n\n(p.3)\n{MANUAL[2]}"
    assert (cli.nodes()[id]["kind"], cli.nodes()["b"]["stale"]) == ("file", True)
    cli.ok("undo", "c")
    assert list(cli.nodes()) == ["a", "b"]


def test_lines_stdin_and_the_same_file_twice(cli):
    cli.chain("a")
    Path("pool.py").write_bytes("one\r\ntwo\r\nthré\r\n".encode("utf-16"))
    first = cli.json("attach", "c", "pool.py", "--lines", "2-3")["id"]
    assert cli.json("attach", "c", "pool.py", "--lines", "2-3", "--to", "a")["id"] == first
    cli.ok("attach", "c", "-", "--name", "build.log", "--to", "a", stdin=b"it failed\n")
    assert [each.rstrip() for each in cli.sent("a")[:2]] == [
        "[File: pool.py (lines 2-3)]\ntwo\nthré",
        "[File: build.log]\nit failed",
    ]


@pytest.mark.smoke
def test_a_guessed_encoding_is_named(cli):
    cli.chain("a")
    Path("people.csv").write_bytes(data := "Małgorzata;Łódź".encode("cp1250"))
    assert "people.csv was read as Windows-1250" in cli("attach", "c", "people.csv", "--to", "a").err
    assert cli.sent("a")[0].rstrip() == "[File: people.csv]\nMałgorzata;Łódź"
    for command in ("attach", "note"):
        assert "stdin was read as Windows-1250" in cli(command, "c", "-", stdin=data).err


def test_an_attachment_is_inherited_and_can_be_left_out(cli):
    cli.chain("a", "b", "d")
    Path("notes.md").write_text("The code is pelican.")
    cli.ok("attach", "c", "notes.md", "--on", "a")
    (file,) = cli.json("show", "c", "a")["attachments"]
    assert "pelican" in str(cli.sent("d"))
    cli.ok("edit", "c", "b", "--exclude", file["id"])
    assert "pelican" not in str(cli.sent("d"))
    cli.ok("edit", "c", "d", "--include", file["id"])
    assert "pelican" in str(cli.sent("d"))
    cli.ok("edit", "c", "a", "--detach", file["id"])
    assert "pelican" not in str(cli.sent("d"))


def test_a_question_about_pages_sends_those_alone_and_a_stray_citation_is_flagged(cli, fake, manual):
    fake.reply = "It is 11 (p.2), behind a gate (p.3)."
    asked = cli.json(
        "ask", "c", "How many?", "--from", manual, "--pages", "2", "--passage", "There are 11 of them."
    )
    assert [each["content"] for each in fake.requests[0]["messages"]] == [
        f"[PDF: manual.pdf]\n(p.2)\n{MANUAL[1]}",
        '[Regarding this passage: "There are 11 of them."]',
        "How many?",
    ]
    assert asked["unsent_pages"] == [3]
    # Sending the page later does not make the old answer honest.
    cli.ok("wire", "c", manual, asked["id"], "--on")
    shown = cli.json("show", "c", asked["id"])
    assert (shown["page"], shown["unsent_pages"]) == (2, [3])


def test_a_changed_file_is_reported_and_refreshed_only_on_request(cli, fake, manual):
    whole = cli.ask("All of it?", manual)
    second, third = (cli.json("ask", "c", "And?", "--from", manual, "--pages", page)["id"] for page in "23")
    write_pdf("manual.pdf", [text.replace("pelican", "heron") for text in MANUAL])
    assert {each["state"] for each in cli.json("materials", "c")["materials"]} == {"changed"}
    assert "pelican" in cli.sent(whole)[0]
    assert cli.json("refresh", "c")["refreshed"] == [manual]
    assert "heron" in cli.sent(whole)[0] and "heron" in cli.sent(third)[0]
    assert [cli.nodes()[id]["stale"] for id in (whole, second, third)] == [True, False, True]
    assert {each["state"] for each in cli.json("materials", "c")["materials"]} == {""}
    cli.ok("undo", "c")
    assert not any(node["stale"] for node in cli.nodes().values())
    Path("manual.pdf").unlink()
    assert cli.json("materials", "c")["materials"][0]["state"] == "missing"
    assert "manual.pdf" in cli.fails("refresh", "c", manual)


def test_reading_clipping_and_highlighting(cli, manual):
    assert cli.ok("read", "c", manual, "--pages", "3") == f"(p.3)\n{MANUAL[2]}\n"
    assert cli.ok("read", "c", manual, "--outline") == "Crates (p.1)\n  The gate (p.3)\n"
    assert cli.json("read", "c", manual, "--find", "PELICAN")["hits"] == [{"text": MANUAL[2], "page": 3}]
    note = cli.json("clip", "c", manual, "The gate code is pelican.")["id"]
    cli.ok("wire", "c", note, "b")
    assert cli.sent("b")[0] == "[Note]\nThe gate code is pelican.\n\nFrom manual.pdf (p.3)"
    assert len(cli.sent("b")) == 4
    cli.ok("highlight", "c", manual, "Nobody may skip one.")
    assert cli.json("show", "c", manual)["highlights"] == ["Nobody may skip one."]
    assert "does not hold" in cli.fails("clip", "c", manual, "Made up.")


def test_a_digest_stands_in_for_its_document(cli, fake, manual):
    cli.ok("wire", "c", manual, "b")
    assert "--yes" in cli.fails("digest", "c", manual)
    assert not fake.requests
    fake.reply = "Crates hold 24 (p.1). There is a moat (p.9)."
    digest = cli.json("digest", "c", manual, "--yes")["id"]
    assert all(page in fake.requests[0]["messages"][0]["content"] for page in MANUAL)
    assert cli.json("receipt", "c", digest)["request"] == fake.requests[0]
    assert cli.json("show", "c", digest)["unsent_pages"] == [9]
    cli.ok("digest", "c", digest, "--use")
    assert cli.sent("b")[0] == f"[Note]\nDigest of manual.pdf, by a model\n\n{fake.reply}"
    assert "pelican" not in str(cli.sent("b"))
    cli.ok("undo", "c")
    assert "pelican" in cli.sent("b")[0]


def test_the_parts_of_a_digest_that_were_paid_for_are_kept(cli, monkeypatch):
    cli.chain("a")
    Path("long.txt").write_text("A line about the crates in the depot.\n" * 100)
    id = cli.json("attach", "c", "long.txt")["id"]
    with FakeModel(window=600) as fake:
        for name, value in fake.environ.items():
            monkeypatch.setenv(name, value)
        fake.script += [Answer("The first part."), Fail(400)]
        assert "failed" in cli.fails("digest", "c", id, "--yes")
    digest = list(cli.nodes().values())[-1]
    assert "(only 1 of " in digest["question"] and digest["question"].endswith("The first part.")


def test_with_no_model_a_digest_is_an_extract(cli, manual):
    text = cli.json("digest", "c", manual)["text"]
    assert text.startswith("Digest of manual.pdf, as an extract")
    assert "- The gate: The gate code is pelican. (p.3)" in text


def test_a_password(cli):
    cli.chain("a")
    write_pdf("locked.pdf", password="open sesame")
    assert "--password-file" in cli.fails("attach", "c", "locked.pdf")
    assert "password" in cli.fails("attach", "c", "locked.pdf", "--password-file", "-", stdin=b"wrong")
    assert list(cli.nodes()) == ["a"]
    Path("key").write_bytes("open sesame\r\n".encode("utf-8-sig"))
    cli.ok("attach", "c", "locked.pdf", "--password-file", "key", "--to", "a")
    assert "pelican" in cli.sent("a")[0]


def test_bad_input_leaves_the_canvas_unchanged(cli):
    cli.chain("a")
    Path("cut.pdf").write_bytes(write_pdf(Path("whole.pdf")).read_bytes()[:700])
    Path("blob").write_bytes(bytes(range(256)) * 4)
    for words in (
        ["cut.pdf"],
        ["blob"],
        ["gone.txt"],
        ["."],
        ["ftp://127.0.0.1/x"],
        ["whole.pdf", "--pages=9"],
    ):
        cli.fails("attach", "c", *words, "--to", "a")
    assert list(cli.nodes()) == ["a"]


def test_materials_survive_an_export(cli, fake, manual):
    image = cli.json("attach", "c", write_image("plot.png"))["id"]
    turn = cli.json("ask", "c", "And?", "--from", manual, "--from", image, "--pages", "3")["id"]
    before = cli.json("context", "c", turn)
    assert before["messages"][0]["image"].startswith("data:image/png;base64,")
    cli.ok("export", "c", "--with-paths", "-o", "c.thoughtdag.json")
    cli.ok("import", "c.thoughtdag.json", "--name", "again")
    assert cli.json("context", "again", turn) == before
    for words in (["show", turn], ["materials"], ["read", manual, "--outline"]):
        assert cli.json(words[0], "again", *words[1:]) == cli.json(words[0], "c", *words[1:])


def test_a_file_that_lost_its_range_does_not_hold_up_the_others(cli):
    cli.chain("a")
    ids = []
    for name in "xyz":
        Path(name).write_text("one\ntwo\n")
        ids.append(cli.json("attach", "c", name, "--lines", "2", "--to", "a")["id"])
        Path(name).write_text("one\n" if name == "x" else f"one\nnew {name}\n")
    before = cli.sent("a")
    assert "--lines chooses others" in cli.fails("refresh", "c", ids[0])
    done = cli.json("refresh", "c")
    assert (done["failed"], done["refreshed"]) == (ids[:1], ids[1:])
    cli.ok("undo", "c")
    assert cli.sent("a") == before


def test_a_new_range_is_for_one_attachment(cli):
    cli.chain("a")
    for name in "xy":
        Path(name).write_text(f"{name}1\n{name}2")
        cli.ok("attach", "c", name, "--on", "a")
    assert "--attachment" in cli.fails("refresh", "c", "a", "--lines", "2")
    second = cli.json("show", "c", "a")["attachments"][1]["id"]
    cli.ok("refresh", "c", "a", "--lines", "2", "--attachment", second)
    assert [each.strip() for each in cli.sent("a")[:2]] == ["[File: x]\nx1\nx2", "[File: y (lines 2)]\ny2"]


def test_a_clipping_is_the_documents_own_words_to_its_end(cli, manual):
    assert "does not hold" in cli.fails("clip", "c", manual, "There are 11 of them.\nMade up.")
    note = cli.json("clip", "c", manual, "11 of them.\n\n(p.3)\nThe gate")["id"]
    assert cli.json("show", "c", note)["page"] == 2


def test_a_pdf_without_page_markers_flags_no_citation(cli, fake):
    def file(id, text):
        pdf = {"id": f"{id}f", "name": "a.pdf", "type": "application/pdf", "extractedText": text}
        return {"id": id, "data": {"stepKind": "file", "question": "", "attachments": [pdf]}}

    nodes = [file("full", "All of its text."), file("empty", "")]
    Path("c.thoughtdag.json").write_text(json.dumps({"version": 1, "name": "c", "nodes": nodes, "edges": []}))
    cli.ok("import", "c.thoughtdag.json")
    fake.reply = "So it says (p.3)."
    assert not cli.json("ask", "c", "And?", "--from", "full").get("unsent_pages")
    assert "no text" in cli.fails("digest", "c", "empty", "--yes")


def test_chosen_pages_stay_the_only_ones_whatever_is_done_with_the_turn(cli, fake, manual):
    turn = cli.json("ask", "c", "How many?", "--from", manual, "--pages", "2")["id"]
    later = cli.ask("And then?", turn)
    sibling = cli.json("regenerate", "c", turn, "--sibling")["id"]
    write_pdf("manual.pdf", [text.replace("11", "12") for text in MANUAL])
    cli.ok("refresh", "c")
    cli.ok("replay", "c", "--yes")
    assert cli.json("show", "c", sibling)["page"] == 2
    cli.ok("handoff", "c", later, "-o", "brief.md")
    for text in (*map(str, fake.requests[-3:]), Path("brief.md").read_text()):
        assert "There are 12" in text and "pelican" not in text


def test_pages_that_were_asked_about_pass_through_condensing_blame_and_repair(cli, fake, manual):
    fake.reply = lambda messages: "Pelican." if "code is pelican" in str(messages) else "No idea."
    ids = [cli.json("ask", "c", "The code?", "--from", manual, "--pages", "3")["id"]]
    for number in range(7):
        ids.append(cli.ask(f"And step {number}?", ids[-1]))
    page = f"[PDF: manual.pdf]\n(p.3)\n{MANUAL[2]}"
    copies = cli.json("condense", "c", "--yes")["copies"]
    assert cli.sent(copies[ids[-1]]).count(page) == 1 and "Recounts" not in str(cli.sent(copies[ids[-1]]))
    assert cli.json("blame", "c", ids[-1], "--bad", "Pelican", "--yes")["culprits"] == ids[:1]
    cli.ok("repair", "c", ids[0], "--for", ids[-1], "--mode", "recompute", "--yes")
    assert "elican" not in str(cli.sent(ids[-1]))
