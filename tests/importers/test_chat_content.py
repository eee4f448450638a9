"""Documents, citations and pictures of a chat arrive, or leave a mark."""

import io
import json
import zipfile
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.chats import chatgpt, claude, export
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.chats import documents, importer, reader

PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"


@pytest.fixture
def store(paths):
    with closing(Store(paths)) as store:
        yield store


@pytest.fixture
def bring(store, tmp_path):
    def bring(*chats):
        outcomes = list(importer.import_chats(store, reader.survey(export(tmp_path, *chats)).conversations))
        return Workspace(store, outcomes[0].canvas), importer.summary(outcomes)

    return bring


def files(workspace, id):
    return {each.name: workspace.canvas.blobs[each.text] for each in workspace.canvas.nodes[id].attachments}


def say(chat, id, text, **fields):
    chat["mapping"][id]["message"] |= {"content": {"parts": [text]}, **fields}


def write(chat, id, text):
    say(chat, id, json.dumps({"name": "memo", "content": text}), recipient="canmore.create_textdoc")


def update(chat, id, pattern, replacement):
    call = {"updates": [{"pattern": pattern, "replacement": replacement, "multiple": True}]}
    say(chat, id, json.dumps(call), recipient="canmore.update_textdoc")


def tool(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


def test_each_branch_has_the_canvas_document_as_it_left_it(bring):
    chat = chatgpt("q1 c t a1 q2 u a2", "a1 q3 v a3 q4 w a4")
    chat["mapping"]["a1"]["parent"] = "t"
    write(chat, "c", "Sail on Monday.\nBring salt.")
    update(chat, "u", r"(Mon)day", r"\1. or Tuesday")
    update(chat, "v", ".*", r"Stay in C:\port.")
    update(chat, "w", "absent", "Row.")
    workspace, told = bring(chat)
    assert workspace.canvas.nodes["q1"].answer == "[Attached: memo]\n\na1"
    assert [files(workspace, f"q{n}") for n in (1, 2, 3, 4)] == [
        {"memo": "Sail on Monday.\nBring salt."},
        {"memo (version 2)": "Sail on Mon. or Tuesday.\nBring salt."},
        {"memo (version 2)": r"Stay in C:\port."},
        {"memo (a change)": "Row."},
    ]
    assert told == "1 conversation: 1 imported. 1 part could not be read, and is marked in place."


@pytest.mark.parametrize("pattern", ["(a|aa)+$", "(", "(a{60000}){60000}"])
def test_a_pattern_that_cannot_be_run_leaves_a_mark(bring, monkeypatch, pattern):
    monkeypatch.setattr(documents, "_PATTERN_SECONDS", 0.02)
    chat = chatgpt("q1 c u a1")
    write(chat, "c", "a" * 80 + "!")
    update(chat, "u", pattern, "b")
    assert "[Not read: where a change" in bring(chat)[0].canvas.nodes["q1"].answer


def test_artifacts_and_files_are_attached_where_they_were_made(bring):
    chat = claude("q1 a1 q2 a2 q3 a3 q4 a4")
    answers = chat["chat_messages"][1::2]
    made = tool("artifacts", id="t", command="create", title="tide.py", content="print(6)")
    answers[0]["content"] = [{"type": "text", "text": "Here:"}, made, {"type": "text", "text": "Run it."}]
    changed = tool("artifacts", id="t", command="update", old_str="6", new_str="7")
    answers[1] |= {
        "text": PLACEHOLDER,
        "content": [changed, tool("create_file", path="/o/a.md", file_text="A")],
    }
    answers[2] |= {"content": [], "text": 'So <antArtifact identifier="n" title="Note">\nN\n</antArtifact>'}
    answers[3] |= {"content": [], "text": PLACEHOLDER}
    workspace, _ = bring(chat)
    assert [(node.answer, files(workspace, id)) for id, node in workspace.canvas.nodes.items()] == [
        ("Here:\n\n[Attached: tide.py]\n\nRun it.", {"tide.py": "print(6)"}),
        (
            "[Attached: tide.py (version 2)]\n\n[Attached: a.md]",
            {"tide.py (version 2)": "print(7)", "a.md": "A"},
        ),
        ("So\n\n[Attached: Note]", {"Note": "N"}),
        ("[Not read: a block that the export leaves out]", {}),
    ]


def test_chatgpt_citations_are_links_and_its_widgets_are_words(bring):
    chat, cite = chatgpt("q1 a1"), "\ue200cite\ue202turn0search1\ue201"
    text = f'By \ue200entity\ue202["people","Ada Reed",0]\ue201. {cite} Old【3†source】.'
    metadata = {
        "content_references": [
            {"matched_text": cite, "items": [{"title": "A", "url": "https://a.test/(1)"}]}
        ],
        "citations": [{"metadata": {"title": "B", "url": "https://b.test"}}],
    }
    say(chat, "a1", text + "\n\ue200image_group\ue202{}\ue201", metadata=metadata)
    answer = bring(chat)[0].canvas.nodes["q1"].answer
    assert answer == "By Ada Reed. ([A](https://a.test/%281%29)) Old ([B](https://b.test))."


def test_claude_citations_are_links(bring):
    chat = claude("q1 a1")
    cited = [{"end_index": 9, "details": {"url": "https://a.test/x"}}]
    chat["chat_messages"][1]["content"] = [{"type": "text", "text": "It rains. Go.", "citations": cited}]
    assert bring(chat)[0].canvas.nodes["q1"].answer == "It rains. ([a.test](https://a.test/x)) Go."


def test_drawn_pictures_and_uploads_are_marked_and_counted(bring):
    chat = chatgpt("q1 t q2 a2")
    say(chat, "q1", "Draw it.", metadata={"attachments": [{"name": "plan.pdf"}]})
    say(chat, "t", {"content_type": "image_asset_pointer"})
    workspace, told = bring(chat)
    assert workspace.canvas.nodes["q1"].answer == "[Not read: a picture]"
    assert files(workspace, "q1")["plan.pdf"].startswith("[Not read: ") and "2 parts could not" in told


def test_a_blank_chat_gets_no_canvas(bring):
    blank = claude("q1 a1", id="blank", title="")
    for message in blank["chat_messages"]:
        message |= {"content": [{"type": "text", "text": " "}], "files": [{"file_name": "a.png"}]}
    assert bring(blank, claude("q1 a1"))[1] == "1 conversation: 1 imported."


def packed(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_zips_inside_a_zip_are_read_within_the_limits(tmp_path):
    def survey(data):
        (tmp_path / "a.zip").write_bytes(data)
        return [each.id for each in reader.survey(tmp_path / "a.zip").conversations]

    one, two = (packed({"conversations.json": json.dumps([chatgpt("q1 a1", id=id)])}) for id in "12")
    parts = {"x/Conversations_1.zip": one, "x/Conversations_2.zip": two, "x/Files.zip": "damaged"}
    assert survey(packed(parts)) == ["1", "2"]
    with pytest.raises(Problem, match="3 deep"):
        survey(packed({"a.zip": packed({"b.zip": packed({"c.zip": one})})}))
    with pytest.raises(Problem, match="500 times"):
        survey(packed({"a.zip": packed({"conversations.json": " " * 17_000_000})}))


def test_importing_again_completes_a_chat_and_keeps_edits(bring):
    def chat(whole):
        """Without its calls and sources, it is stored as format 1 stored the whole chat."""
        made = chatgpt("q1 c a1 q2 u a2 q3 a3", "q1 d b1")
        for id in "cud":
            say(made, id, "", recipient="python")
        say(made, "a3", "So.\ue200cite\ue202x\ue201 Go.")
        if whole:
            write(made, "c", "One")
            write(made, "d", "Other")
            update(made, "u", "One", "Two")
            source = {"matched_text": "\ue200cite\ue202x\ue201", "url": "https://a.test"}
            made["mapping"]["a3"]["message"]["metadata"] = {"content_references": [source]}
        return made

    def edit(workspace, node):
        change = Change("edit")
        change.put(node)
        workspace.commit(lambda canvas: change)

    workspace, _ = bring(chat(False))
    edit(workspace, workspace.canvas.nodes["b1"].with_version(0, answer="Mine"))
    workspace, told = bring(chat(True))
    assert told == "1 conversation: 1 completed." and not workspace.canvas.stale
    assert {
        id: (node.answer, *files(workspace, id).values()) for id, node in workspace.canvas.nodes.items()
    } == {
        "q1": ("[Attached: memo]\n\na1", "One"),
        "q2": ("[Attached: memo (version 2)]\n\na2", "Two"),
        "q3": ("So. ([a.test](https://a.test)) Go.",),
        "b1": ("Mine", "Other"),
    }
    edit(workspace, replace(workspace.canvas.nodes["q2"], attachments=()))
    assert bring(chat(True))[1] == "1 conversation: 1 already here."
