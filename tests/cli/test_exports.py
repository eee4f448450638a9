import base64
import json
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.fake_model import Answer
from tests.graphs import content
from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.model import Anchor, Attachment, Snapshot
from thoughtdag.core.graph.recall import Item, Recall
from thoughtdag.core.materials.pages import Page, join_pages
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

KEY = "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3
# Base64 in which chance has spelt the start of a token.
PICTURE = "iVBORw0KGgo/eyJhbGciOiJIUzI1" + "QUJD" * 50


def add(paths, change, name="c", foreign=""):
    with closing(Store(paths)) as store:
        store.add([NewCanvas(name, change, foreign)])


def b64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture
def materials(paths):
    change = content(
        "file>a link>a filepic>a",
        file={"question": "", "highlights": ("second point", "ends here\nand goes on")},
        link={"url": "https://example.org/x", "fetched": "2026-03-05T10:00:00Z", "highlights": ("link",)},
        filepic={"question": ""},
        a={"anchor": Anchor("file", "pdf", 3), "highlights": ("a.",)},
    )
    pages = join_pages([Page(2, "The first point ends here"), Page(3, "and goes on. A second point.")])
    taken = Snapshot("/private/place/paper.pdf", "0" * 64, "2026-03-04T10:00:00Z", "2-3", 9)
    blobs = change.blobs
    pdf = Attachment("pdf", "paper.pdf", "application/pdf", keep(blobs, pages), snapshot=taken)
    png = Attachment(
        "png", "plot.png", "image/png", keep(blobs, "A plot"), 900, keep(blobs, PICTURE), image=True
    )
    for id, attachment in (("file", pdf), ("filepic", png)):
        change.put(replace(change.nodes[id], attachments=(attachment,)))
    add(paths, change)


def test_a_selection_holds_nothing_of_the_other_nodes(cli):
    cli.chain("one", "two", "three")
    text = cli.ok("export", "c", "--node", "thr", "--node", "two")
    assert "one" not in text
    assert (
        text.index("## 1. Q two") < text.index("path from outside the selection") < text.index("path from 1")
    )
    graph = cli.ok("export", "c", "--node", "two", "--node", "three", "--format", "mermaid")
    assert graph.splitlines()[1:-1] == ['    n1["Q two"]', '    n2["Q three"]', "    n1 --> n2"]
    assert "no node" in cli.fails("export", "c", "--node", "four")
    assert cli("export", "c", "--node", "two", "--format", "thoughtdag").status == 2
    assert cli("export", "c", "--format", "request").status == 2


def test_materials_say_where_they_came_from_and_show_no_base64(cli, materials):
    context = cli.ok("export", "c", "--format", "context", "--node", "a")
    assert context == cli.ok("context", "c", "a", "--format", "markdown")
    whole = cli.ok("export", "c", "--format", "markdown")
    for text in (context, whole):
        assert "paper.pdf" in text and "pages 2-3 of 9 · read on 2026-03-04" in text
        assert "the image is sent to the model" in text
        assert "iVBOR" not in text and "/private" not in text
    assert "https://example.org/x · read on 2026-03-05" in whole and "from paper.pdf, p.3" in whole
    plain = cli.ok("context", "c", "a")
    assert "with an image (image/png, 1 KB)" in plain and "iVBOR" not in plain


def test_highlights_come_with_their_sources(cli, fake, materials):
    cli.ok("regenerate", "c", "a")
    document = cli.json("export", "c", "--format", "highlights")
    assert [
        (each["node"], each["version"], each["source"], each["page"]) for each in document["highlights"]
    ] == [
        ("file", 1, "paper.pdf", 3),
        ("file", 1, "paper.pdf", 2),
        ("link", 1, "https://example.org/x", None),
        ("a", 1, "", None),
    ]
    assert "> second point\n\n*paper.pdf · p.3 · file file · version 1 of 1*" in document["text"]
    assert "turn a · version 1 of 2, not in use" in document["text"]
    assert "There are none" in cli.ok("export", "c", "--format", "highlights", "--node", "filepic")


def test_the_exported_request_is_the_one_that_is_sent(cli, fake, materials, monkeypatch):
    body = cli.json("export", "c", "--format", "request", "--node", "a")
    assert fake.paths == []
    cli.ok("regenerate", "c", "a")
    assert body == fake.requests[-1] and PICTURE in json.dumps(body)
    receipt = cli.ok("receipt", "c", "a")
    assert "<an image: " in receipt and "iVBOR" not in receipt
    for name in fake.environ:
        monkeypatch.delenv(name)
    without = cli.json("export", "c", "--format", "request", "--node", "a")
    assert without == {"messages": cli.json("context", "c", "a")["messages"]}


def test_an_image_is_no_secret(cli, fake, materials):
    cli.ok("regenerate", "c", "a")
    cli.ok("note", "c", KEY)
    result = cli("export", "c", "--mask")
    assert (result.err, result.out.count(PICTURE)) == ("Masked 1 secret.\n", 2)


@pytest.mark.parametrize("format", ["thoughtdag", "markdown", "mermaid", "highlights", "context", "request"])
def test_every_format_warns_or_masks(cli, paths, format):
    # The title cuts the key short, and the answer gives no sign of what it repeats.
    question = f"password=Tr0ub4dor_3 is my login, and so is {KEY}"
    fields = {"question": question, "answer": "Use Tr0ub4dor_3 now", "highlights": ("b4dor_3 now",)}
    add(paths, content("a>b", a=fields))
    words = ("export", "c", "--format", format, *["--node", "b"] * (format in ("context", "request")))
    plain, masked = cli(*words, "--no-mask"), cli(*words)
    assert plain.status == 0 and "Zq7Lm" in plain.out and "--mask hides" in plain.err
    assert "masked" in masked.out and masked.err.startswith("Masked")
    assert "Zq7Lm" not in masked.out and "b4dor" not in masked.out
    assert cli.sent("b")[0] == question


def test_only_the_secrets_of_what_is_exported_are_counted(cli, paths):
    add(paths, content("a>b>d", a={"answer": f"{KEY} {KEY} password=hunter2x"}, d={"answer": "So hunter2x."}))
    counts = [cli.json("export", "c", "--node", id)["secrets"] for id in "abd"]
    assert counts == [2, 0, 1]
    assert cli("export", "c", "--node", "b").err == ""
    assert "[masked] [masked] password=[masked]" in cli.ok("context", "c", "b", "--mask")


def test_a_masked_canvas_imports_and_holds_no_secret_anywhere(cli, fake, paths, tmp_path):
    def secret(place):
        return f"ghp_LEAK{place}".ljust(30, "7")

    change = content(
        "a>b>old",
        a={
            "answer": f"See {secret('answer')} there",
            "highlights": (f"{secret('answer')[4:12]}", "there"),
            "files": {"env": f"KEY={secret('file')}", "scan.pdf": "Nothing on this page"},
            **{field: secret(field) for field in ("role", "branch", "takeaway", "reasoning", "notice")},
            "foreign": json.dumps({"data": {"apiKey": "LEAKplain", secret("name"): [secret("deep")]}}),
        },
        b={"passage": secret("answer")[6:] + " there"},
    )
    env, scan = change.nodes["a"].attachments
    files = (
        replace(env, foreign=json.dumps({"pageImages": [b64("LEAK")]})),
        replace(scan, original=keep(change.blobs, b64(f"%PDF {secret('original')}"))),
    )
    change.put(replace(change.nodes["a"], attachments=files))
    recall = Recall((Item("r", "excerpt", secret("title"), secret("recall"), 9),))
    change.put(replace(change.nodes["b"], recall=keep(change.blobs, recall.encode())))
    change.put(replace(change.wires["w0"], foreign=json.dumps({"label": secret("wire")})))
    add(paths, change, foreign=json.dumps({"events": [{"text": secret("event")}]}))
    fake.script += [Answer(secret("first")), Answer("Fine.")]
    asked = cli.ask(f"Is\n{secret('question')} safe?", "b")
    cli.ok("edit", "c", asked, "--question", "Is it safe?")
    cli.ok("regenerate", "c", asked)
    cli.ok("edit", "c", "old", "--answer", "x")
    cli.ok("wire", "c", "b", "old", "--off")
    cli.ok("rename", "c", secret("canvas"))

    plain = cli.ok("export", secret("canvas"), "--no-mask", "--with-memory")
    cli.ok("export", secret("canvas"), "--with-memory", "-o", tmp_path / "out.json")
    masked = (tmp_path / "out.json").read_text()
    assert plain.count("LEAK") > 20 and b64("%PDF g") in plain
    assert "LEAK" not in masked and "7" * 12 not in masked
    assert b64("%PDF g") not in masked and b64("LEAK") not in masked
    cli.ok("import", tmp_path / "out.json", "--name", "c")
    assert [id for id, node in cli.nodes().items() if node["stale"]] == ["old"]
    assert "Nothing on this page" in str(cli.sent(asked))
    receipt = cli.json("receipt", "c", asked, "--version", "1")
    assert receipt["request"]["messages"][-1]["content"] == "Is\n[masked] safe?"
    assert receipt["hash"] == "" and "masked on export" in receipt["errors"][0]
    assert cli("export", "c", "--with-memory").err == ""
