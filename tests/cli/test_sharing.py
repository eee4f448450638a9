"""The page and the link, from the shell."""

import base64
import json
import random
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.fake_model import Answer, Use
from tests.graphs import content
from tests.importers.agents.indexed import talk
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.model import Attachment, Source, Step
from thoughtdag.core.graph.recall import Item, Recall
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.importers.exports.share_link import UNPACKED_LIMIT, read_link

START = "https://app.thoughtdag.workers.dev/#view="
KEY = "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3
THEIRS = {"nodes": [{"id": "a", "data": {"question": "Why?", "response": "Because."}}], "edges": []}


def add(paths, change):
    with closing(Store(paths)) as store:
        store.add([NewCanvas("c", change)])


def packed(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return START + base64.urlsafe_b64encode(zlib.compress(data, 1, -15)).decode().rstrip("=")


def unpacked(link):
    return zlib.decompress(base64.urlsafe_b64decode(link.strip().removeprefix(START) + "=="), -15).decode()


@pytest.fixture
def link(cli, paths):
    add(paths, content("a>b>d a>c~d c!>e note>a", b={"mark": "decision", "files": {"x.txt": "Text."}}))
    return cli.ok("share", "c").strip()


def test_a_link_imports_as_the_same_canvas_from_an_argument_a_file_or_stdin(cli, link):
    assert link.startswith(START) and len(json.loads(unpacked(link))["nodes"]) == 6
    cli.ok("share", "c", "-o", "link.txt")
    wrapped = "<" + "\r\n".join(link[at : at + 70] for at in range(0, len(link), 70)) + "%3D>."
    elsewhere = link.replace(START, "http://localhost:5173/#view=")
    for number, source in enumerate([cli.json("share", "c")["link"], "link.txt", "-", wrapped, elsewhere]):
        cli.ok("import", source, "--name", f"copy{number}", stdin=link.encode())
        assert cli.json("log", f"copy{number}")["wires"] == cli.json("log", "c")["wires"]
        assert cli.json("context", f"copy{number}", "d") == cli.json("context", "c", "d")
    assert "tdagCrc" not in cli.ok("export", "copy0")


def test_thoughtdags_own_link_has_no_name_or_checksum(cli):
    assert cli.json("import", packed(THEIRS))["canvases"][0]["name"] == "Shared canvas"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (START, "cut short"),
        (packed(THEIRS)[:-9], "cut short"),
        (packed(THEIRS)[:-9] + "…", "cut short"),
        (packed(THEIRS) + "AAAA", "damaged"),
        (START + "ab$cd", "'$'"),
        (START + "_" * 40, "damaged"),
        ("https://example.org/page", "no share link"),
        (packed(b"hello"), "its content is not valid JSON"),
        (packed(b"\xff\xff\xff"), "not Unicode"),
        (packed([1]), "no list of nodes"),
        (packed(b"[" * 5000), "nested"),
        (packed(THEIRS | {"edges": [{"source": "a", "target": "z"}]}), "not there, 'z'. Ask"),
        ("-", "no share link"),
    ],
)
def test_a_bad_link_is_refused_with_its_cause(cli, bad, cause):
    said = cli.fails("import", packed(THEIRS), bad)
    assert cause in said and ".json " not in said and len(said) < 300
    assert not cli.json("list")["canvases"]


def test_a_link_that_unpacks_past_the_limit_is_refused(cli):
    assert "more than 32 MB" in cli.fails("import", packed(b" " * (UNPACKED_LIMIT + 1)))


def test_a_changed_letter_never_gives_another_canvas(link):
    whole, draw = read_link(link), random.Random(1)
    for at in range(len(START), len(link)):
        try:
            read = read_link(link[:at] + draw.choice("Aq7_") + link[at + 1 :])
        except Problem:
            continue
        assert (read.content.nodes, read.content.wires) == (whole.content.nodes, whole.content.wires)


def test_a_link_has_no_pictures_or_originals(cli, paths):
    change = content("file>a")
    foreign = json.dumps({"pageImages": ["PAGE"], "thumbnailUrl": "data:THUMB", "numPages": 1})
    text, original = keep(change.blobs, "Words."), keep(change.blobs, "JVBERi0x")
    pdf = Attachment("p", "p.pdf", "application/pdf", text, 1, original, foreign)
    add(paths, change.put(replace(change.nodes["file"], attachments=(pdf,))))
    (file,) = json.loads(unpacked(cli.ok("share", "c")))["nodes"][0]["data"]["attachments"]
    assert (file["content"], file["extractedText"], file["numPages"]) == ("", "Words.", 1)
    assert "PAGE" not in str(file) and "THUMB" not in str(file)


@pytest.mark.parametrize(("format", "read"), [("html", str), ("link", unpacked)])
def test_secrets_memory_and_paths_stay_behind_unless_asked_for(cli, paths, format, read):
    change = content("a>b", b={"question": f"Is {KEY} right?"}, a={"answer": ""})
    output = f"{KEY} file:///Users/dana/shop/a.py\\n/Users/dana/.zshrc -I/Users/dana/include"
    blob = keep(change.blobs, output)
    step = Step("1", "call", "cat /Users/dana/shop/a.py", "bash", arguments=blob, result=blob)
    recall = keep(change.blobs, Recall((Item("p", "excerpt", "A chat", "Lives in Oslo.", 4),)).encode())
    source = Source("pi", "s", 1, cwd="/Users/dana/shop")
    add(
        paths,
        change.put(replace(change.nodes["a"].with_version(0, steps=(step,)), recall=recall, source=source)),
    )
    result = cli("export", "c", "--format", format)
    assert "cat ./a.py" in read(result.out)
    assert not any(each in read(result.out) for each in ("Zq7", "Oslo", "dana"))
    assert all(
        each in result.err for each in ("2 nodes and 1 tool call", "Masked 1 secret", "Memory is left out")
    )
    result = cli("export", "c", "--format", format, "--no-mask", "--with-memory", "--with-paths")
    assert all(each in read(result.out) for each in (KEY, "Oslo", "/Users/dana/shop"))
    assert "Secrets are not masked. Memory is kept in." in result.err


def test_what_a_history_tool_recalled_is_memory_too(cli, fake):
    Path(".git").mkdir()
    talk("s", ("Set up the Falcon replica", "The Falcon replica uses port sixty-five."))
    cli.ok("new", "c")
    fake.script += [Answer(calls=[Use("recall_turn", {"session": "s", "turn": 1})]), Answer("Found.")]
    cli.ok("ask", "c", "Which port?", "--tools", "history", "--no-recall")
    for format, read in (("html", str), ("link", unpacked), ("thoughtdag", str)):
        assert "sixty-five" not in read(cli.ok("export", "c", "--format", format))
        assert "sixty-five" in read(cli.ok("export", "c", "--format", format, "--with-memory"))
    assert "receipt" not in unpacked(cli.ok("share", "c"))
