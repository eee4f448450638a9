import json
import zipfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.chats import chatgpt, claude, export
from tests.cli.conftest import Cli
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.chats import importer, reader, sources, turns


@pytest.fixture
def cli(paths, capsys, monkeypatch):
    return Cli(paths, capsys, monkeypatch)


@pytest.fixture
def store(paths):
    with closing(Store(paths)) as store:
        yield store


@pytest.fixture
def bring(cli, store, tmp_path):
    def bring(conversation):
        (canvas,) = cli.json("import", export(tmp_path, conversation))["canvases"]
        return Workspace(store, store.find(canvas["id"]))

    return bring


def shape(workspace):
    canvas = workspace.canvas
    return {id: (*canvas.parents[id], node.question, node.answer) for id, node in canvas.nodes.items()}


def cursor(workspace):
    return workspace.store.recall(workspace.id, "place", dict, {})["cursor"]


def names(document):
    return [canvas["name"] for canvas in document["canvases"]]


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("service", [chatgpt, claude])
def test_edits_and_regenerations_are_forks(bring, service):
    workspace = bring(service("q1 a1 q2 a2", "q1 a1 q2 b2 q3", "q1 a1 q2e a2e", "q1e a1e"))
    assert shape(workspace) == {
        "q1": ("q1", "a1"),
        "q2": ("q1", "q2", "a2"),
        "b2": ("q1", "q2", "b2"),
        "q3": ("b2", "q3", ""),
        "q2e": ("q1", "q2e", "a2e"),
        "q1e": ("q1e", "a1e"),
    }
    assert cursor(workspace) == "q1e"
    assert not workspace.canvas.stale
    assert {node.version.origin for node in workspace.canvas.nodes.values()} == {"import"}


def test_tool_use_stays_in_one_turn_and_the_cursor_is_on_the_live_leaf(bring):
    chat = chatgpt("s hidden q1 a1 call t a2 t2", "s hidden q1 b1", leaf="t2")
    chat["mapping"]["call"]["message"]["recipient"] = "python"
    chat["mapping"]["hidden"]["message"]["metadata"] = {"is_visually_hidden_from_conversation": True}
    chat["mapping"]["q1"]["message"]["content"]["parts"].insert(0, {"content_type": "image_asset_pointer"})
    chat["mapping"]["b1"]["message"]["content"]["parts"] = ["So. \ue200cite\ue202turn0search0\ue201"]
    chat["mapping"] = dict(reversed(chat["mapping"].items()))
    workspace = bring(chat)
    asked = "[Not read: a picture]\n\nq1"
    assert shape(workspace) == {"q1": (asked, "a1\n\na2"), "b1": (asked, "So.")}
    assert cursor(workspace) == "q1"


def test_a_question_follows_the_answer_as_it_stood(bring):
    assert shape(bring(chatgpt("q1 a1 more", "q1 a1 q2"))) == {
        "q1": ("q1", "a1"),
        "more": ("q1", "a1\n\nmore"),
        "q2": ("q1", "q2", ""),
    }


def test_an_older_claude_export_with_an_attachment(bring, cli):
    chat = claude("q1 a1 q2 a2", tree=False)
    chat["chat_messages"][0]["attachments"] = [{"file_name": "r.txt", "extracted_content": "Flour"}]
    chat["chat_messages"][1] |= {"content": [{"type": "thinking", "thinking": "Hm"}], "text": "plain"}
    workspace = bring(chat)
    sent = [message["content"] for message in cli.json("context", "Bread", "q2")["messages"]]
    assert sent == ["[File: r.txt]\nFlour", "q1", "plain", "q2"]
    assert workspace.canvas.nodes["q1"].version.reasoning == "Hm"
    assert not workspace.canvas.stale


def test_a_long_chain(bring):
    workspace = bring(chatgpt(" ".join(f"q{n} a{n}" for n in range(5000))))
    assert (len(workspace.canvas.wires), cursor(workspace)) == (4999, "q4999")
    assert not workspace.canvas.stale


@pytest.mark.parametrize("id", ["c1", None])
def test_importing_twice_changes_nothing(bring, store, id):
    first = bring(chatgpt("q1 a1", id=id))
    before = store.revisions()
    assert bring(chatgpt("q1 a1", id=id)).id == first.id
    assert store.revisions() == before


def test_one_conversation_twice_in_a_file_is_one_canvas(cli, tmp_path):
    path = export(tmp_path, chatgpt("q1 a1"), chatgpt("q1 a1 q2 a2"), chatgpt("q1 a1", id="namesake"))
    canvases = cli.json("import", path)["canvases"]
    assert [(each["name"], each["nodes"]) for each in canvases] == [("Trip", 2), ("Trip (2)", 1)]


def test_growth_is_one_step_that_keeps_edits_and_deletions(bring, cli):
    workspace = bring(chatgpt("q1 a1 q2 a2"))
    cli.ok("edit", "Trip", "q1", "--answer", "mine")
    deletion = Change("delete")
    deletion.nodes["q2"] = deletion.wires["q2-in"] = None
    workspace.commit(lambda canvas: deletion)
    newer = chatgpt("q1 a1 q2 a2 q3 a3 q4 a4")
    grown = {"q1": ("q1", "mine"), "q3": ("q1", "q3", "a3"), "q4": ("q3", "q4", "a4")}
    workspace = bring(newer)
    assert (shape(workspace), cursor(workspace)) == (grown, "q4")
    assert not workspace.canvas.stale
    workspace.undo()
    assert list(shape(workspace)) == ["q1"]
    assert shape(bring(newer)) == grown


def test_an_answer_is_completed_unless_it_was_edited(bring, cli):
    bring(chatgpt("q1", "q2"))
    cli.ok("edit", "Trip", "q2", "--question", "mine")
    expected = {"q1": ("q1", "a1"), "q2": ("mine", "")}
    assert shape(bring(chatgpt("q1 a1", "q2 a2"))) == expected
    assert shape(bring(chatgpt("q1", "q2"))) == expected


def test_a_deleted_canvas_returns_only_when_chosen(bring, cli, tmp_path):
    id, path = bring(chatgpt("q1 a1")).id, tmp_path / "conversations.json"
    cli.ok("delete", id)
    assert cli.json("import", path) == {"canvases": []}
    assert cli.json("import", path, "--conversation", "trip")["canvases"][0]["id"] == id
    cli.ok("delete", id, "--forever", "--yes")
    assert cli.json("import", path)["canvases"][0]["id"] != id


def test_listing_and_choosing(cli, tmp_path):
    path = export(tmp_path, chatgpt("q1 a1"), claude("q1 a1 q2"), claude("q1", id="x9", title="Bread rolls"))
    assert "matches 2" in cli.fails("import", path, "--conversation", "brea")
    assert "No conversation" in cli.fails("import", path, "--conversation", "c1", "--conversation", "soup")
    assert names(cli.json("import", path, "--conversation=BREAD", "--conversation=x")) == [
        "Bread",
        "Bread rolls",
    ]
    listed = cli.json("import", path, "--list")["conversations"]
    assert [(each["id"], each["turns"], bool(each["canvas"])) for each in listed] == [
        ("c1", 1, False),
        ("c2", 2, True),
        ("x9", 1, True),
    ]


def test_a_zip_of_split_files_is_never_unpacked(cli, tmp_path):
    members = {
        "../../Conversations-001.JSON": json.dumps([claude("q1")]),
        "../../conversations-000.json": json.dumps([chatgpt("q1")]),
        "shared_conversations.json": "[1]",
    }
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    assert names(cli.json("import", zipped(folder / "download", members))) == ["Trip", "Bread"]
    assert not list(tmp_path.rglob("*onversations*"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_files_as_people_save_them(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(sources, "PIECE", 7)
    text = json.dumps([chatgpt("q1 a1", title="Café HALF")], indent=1, ensure_ascii=False)
    path = tmp_path / "x"
    path.write_bytes(f"\n\n{text}\n\n".replace("HALF", "\\ud83d").replace("\n", "\r\n").encode(encoding))
    assert sources.is_chat_export(path)
    assert [each.title for each in reader.survey(path).conversations] == ["Café \ufffd"]


def test_an_export_that_is_not_unicode_is_refused_by_name(cli, tmp_path):
    path = tmp_path / "chats.json"
    path.write_bytes(json.dumps([chatgpt("q1 a1", title="Café")], ensure_ascii=False).encode("cp1252"))
    assert "chats.json is not Unicode text" in cli.fails("import", path)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(st.lists(VALUES, max_size=5), st.integers(1, 30))
def test_where_the_pieces_are_cut_makes_no_difference(values, size):
    text = json.dumps(values)
    assert list(sources.Items("x", (text[at : at + size] for at in range(0, len(text), size)))) == values


def test_malformed_conversations_are_reported_and_the_rest_imported(cli, tmp_path):
    cycle = chatgpt("q1 a1", title="Loop")
    cycle["mapping"]["q1"]["parent"] = "a1"
    path = export(
        tmp_path, cycle, "BROKEN", None, {"mapping": {"a": 1}}, chatgpt(id="empty"), claude("q1 a1")
    )
    path.write_text(path.read_text().replace('"BROKEN"', '{"title": "a ] \\" }", "mapping": {oops}}'))
    result = cli("import", path, "--json")
    assert (result.status, names(json.loads(result.out))) == (0, ["Bread"])
    assert result.err.count("Skipped conversation") == 4
    assert all(words in result.err for words in ("'Loop'", "cycle", "not valid JSON"))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = export(tmp_path, claude("q1"), chatgpt("q1"))
    whole = path.read_bytes()
    for end in range(1, len(whole)):
        path.write_bytes(whole[:end])
        with pytest.raises(Problem, match="cut short"):
            reader.survey(path)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"[]", "holds no ChatGPT"),
        (b'[{"name": "a"}, 2]', "holds no ChatGPT"),
        (b"[section]\nkey = 1", "not valid JSON"),
        (b"PK\x03\x04 and no more", "cut short"),
        (json.dumps([chatgpt("q1 a1"), claude("q1")]).encode()[:-9], "cut short"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_bad_file_gets_one_line_and_stores_nothing(cli, store, tmp_path, data, cause):
    (tmp_path / "bad").write_bytes(data)
    assert cause in cli.fails("import", export(tmp_path, claude("q1")), tmp_path / "bad")
    assert not store.canvases()


def test_zips_that_are_refused(cli, tmp_path):
    path = tmp_path / "x.zip"
    assert "no conversations.json" in cli.fails("import", zipped(path, {"a.txt": ""}))
    assert "500 times" in cli.fails("import", zipped(path, {"conversations.json": " " * 20_000_000}))
    assert "unusual" in cli.fails("import", zipped(path, {"conversations.json": "[]"}, zipfile.ZIP_BZIP2))
    zipped(path, {"conversations.json": json.dumps([claude("q1")])}, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"Bread", b"Broad"))
    assert "damaged" in cli.fails("import", path)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (sources, "SIZE_LIMIT", "limit for a chat export"),
        (sources, "ITEM_LIMIT", "over the limit"),
        (sources, "BRACKET_LIMIT", "brackets"),
        (reader, "CONVERSATION_LIMIT", "conversations, the limit"),
        (turns, "REPEATED_LIMIT", "forks repeat"),
    ],
)
def test_limits(cli, tmp_path, monkeypatch, module, limit, cause):
    monkeypatch.setattr(sources, "PIECE", 50)
    monkeypatch.setattr(module, limit, 1)
    assert cause in cli.fails("import", export(tmp_path, *[chatgpt("q1 a1", "q1 b1")] * 2))


def test_conversations_are_stored_while_the_file_is_read(store, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PIECE", 500)
    monkeypatch.setattr(importer, "_BATCH_BYTES", 1000)
    path = export(tmp_path, *(chatgpt("q1 a1", id=f"c{n}") for n in range(40)))
    listed, read = reader.survey(path).conversations, []
    next(importer.import_chats(store, listed, lambda done, total: read.append(done / total)))
    assert store.canvases()
    assert read[-1] < 0.2
    assert len(list(importer.import_chats(store, listed))) == len(store.canvases()) == 40
