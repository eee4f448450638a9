import json
import socket
from contextlib import closing
from hashlib import sha256

import pytest

from tests.fake_model import Answer, Fail, Raw
from tests.shared import SHARED, needs_shared
from thoughtdag.cli import stdin
from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.graph.edits import SYNTHESIS
from thoughtdag.core.graph.model import Attachment, Node, Version
from thoughtdag.core.graph.node_text import STALE_NOTICE
from thoughtdag.core.materials.pages import Page, join_pages
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store


def last_sent(fake):
    return [message["content"] for message in fake.requests[-1]["messages"]]


def test_the_answer_goes_to_stdout_the_id_to_stderr_and_reasoning_to_neither(cli, fake):
    cli.ok("new", "c")
    fake.script.append(Answer("It is Paris.", reasoning="Let me think."))
    status, out, err = cli("ask", "c", "Capital?", "--no-recall")
    assert (status, out) == (0, "It is Paris.\n")
    assert cli.json("show", "c", err.strip())["reasoning"] == "Let me think."


@pytest.mark.smoke
def test_the_preview_is_the_request_on_the_wire_and_in_the_receipt(cli, fake):
    cli.chain("a", "b")
    cli.ok("edit", "c", "a", "--role", "Sois brève.", "--answer", "用户")
    cli.ok("note", "c", "A note", "--to", "b")
    id = cli.json("ask", "c", "Why?", "--from", "b", "--passage", "A b", "--unanswered")["id"]
    assert not fake.paths
    preview = cli.json("context", "c", id)
    assert cli.json("regenerate", "c", id)["answer"] == "Re Why?"
    receipt = cli.json("receipt", "c", id)
    assert preview["messages"] == fake.requests[0]["messages"]
    assert receipt["request"] == fake.requests[0]
    assert receipt["hash"] == sha256(fake.raw[0]).hexdigest()
    assert (receipt["context_hash"], receipt["nodes"]) == (preview["hash"], preview["nodes"])
    assert (receipt["model"], receipt["finish_reason"], receipt["usage"]) == ("fake", "stop", None)
    assert receipt["hash"] in cli.ok("receipt", "c", id)


def test_a_merge_of_named_forks_sends_their_ancestor_once(cli, fake):
    cli.chain("root")
    left, right = cli.ask("left", "root"), cli.ask("right", "root")
    cli.ok("edit", "c", left, "--branch", "cheap")
    cli.ok("edit", "c", right, "--branch", "fast")
    cli.ok("ask", "c", "--synthesis", "--from", left, "--from", right)
    said = [text for text in last_sent(fake) if not text.startswith(("[Branch", "[The branches"))]
    assert said == ["Q root", "A root", "left", "Re left", "right", "Re right", SYNTHESIS]
    assert all(f"branch {name}" in cli.ok("log", "c") for name in ("cheap", "fast"))


def test_a_quote_brings_only_the_conclusion_of_a_detour(cli, fake):
    cli.chain(*(f"n{number}" for number in range(20)), answer="finding {};")
    id = cli.ask("So?")
    cli.ok("wire", "c", "n19", id, "--quote")
    cli.ok("regenerate", "c", id)
    text = "".join(last_sent(fake))
    assert "finding n19;" in text
    assert text.count("finding") == 1


def test_an_ask_is_one_undo_step_and_redo_brings_the_answer_back(cli, fake):
    cli.chain("a")
    id = cli.ask("More", "a")
    cli.ok("undo", "c")
    assert list(cli.nodes()) == ["a"]
    assert "nothing to undo" in cli.fails("undo", "c")
    cli.ok("redo", "c")
    assert cli.nodes()[id]["answer"] == "Re More"
    assert cli.json("receipt", "c", id)["request"] == fake.requests[0]


def test_regenerate_adds_a_version_or_a_sibling_and_diff_compares_them(cli, fake):
    cli.chain("a")
    fake.script += [Answer("It is red."), Answer("It is blue.")]
    id = cli.ask("Colour?", "a")
    assert "only one version" in cli.fails("diff", "c", id)
    cli.ok("wire", "c", "a", id, "--off")
    cli.ok("regenerate", "c", id, "--model", "other")
    assert [cli.json("receipt", "c", id, "--version", n)["model"] for n in (1, 2)] == ["fake", "other"]
    shown = cli.ok("diff", "c", id)
    assert "It is [-red-]{+blue+}." in shown
    assert "- assistant: A a" in shown
    assert {"verdict": "added", "text": "red"} in cli.json("diff", "c", id, 2, 1)["answer"]
    assert "no version 3" in cli.fails("diff", "c", id, 1, 3)
    sibling = cli.json("regenerate", "c", id, "--sibling")["id"]
    assert {key: node["versions"] for key, node in cli.nodes().items()} == {"a": 1, id: 2, sibling: 1}


def test_an_oversized_request_is_refused_with_a_remedy(cli, fake):
    cli.chain(*"abcdefghijk", answer="filler " * 40)
    fake.window = 256
    before = cli.nodes()
    line = cli.fails("ask", "c", "The code word?", "--from", "k")
    assert all(
        words in line for words in ("window is 256", "Heaviest", "switch a wire off", "kept as a draft")
    )
    assert not fake.requests
    assert cli.nodes() == before
    assert cli.json("context", "c", "k")["window"] == 256


def test_usage_far_below_the_estimate_flags_the_answer(cli, fake):
    cli.chain("a", answer="filler " * 400)
    fake.script.append(Answer(usage={"prompt_tokens": 30, "completion_tokens": 2}))
    status, out, err = cli("ask", "c", "Well?", "--from", "a", "--json")
    assert status == 0
    assert "may have cut" in err
    assert "window unknown" in cli.ok("context", "c", json.loads(out)["id"])
    assert "[warning]" in cli.ok("log", "c")


def test_reported_usage_scales_the_price_but_not_the_raw_estimate(cli, fake):
    cli.chain("a", answer="filler " * 400)
    id = cli.json("ask", "c", "Well?", "--from", "a", "--unanswered")["id"]
    raw = cli.json("context", "c", id)["tokens"]
    fake.script.append(Answer(usage={"prompt_tokens": raw * 2}))
    cli.ok("regenerate", "c", id)
    context = cli.json("context", "c", id)
    assert (context["tokens"], context["model_tokens"]) == (raw, raw * 2)


def test_a_stream_that_is_cut_short_keeps_its_text_and_fails(cli, fake):
    cli.ok("new", "c")
    fake.script.append(Answer("Half of it", finish=None))
    status, out, err = cli("ask", "c", "Go", "--json")
    ((id, node),) = cli.nodes().items()
    assert (status, json.loads(out)["id"], len(err.splitlines())) == (1, id, 1)
    assert (node["answer"], node["status"]) == ("Half of it", "interrupted")


@needs_shared
def test_a_recorded_server_crash_is_an_interrupted_answer(cli, fake):
    cli.ok("new", "c")
    body = (SHARED / "data/model-wire/ollama-v1-midstream-crash.body").read_bytes()
    fake.script.append(Raw(body, headers={"content-type": "text/event-stream"}))
    assert "keeps the text so far" in cli.fails("ask", "c", "Go")
    (node,) = cli.nodes().values()
    assert node["answer"]
    assert node["status"] == "interrupted"


def test_a_capped_answer_succeeds_with_a_warning(cli, fake):
    cli.ok("new", "c")
    fake.script.append(Answer("One two", finish="length"))
    status, out, err = cli("ask", "c", "Count")
    assert (status, out) == (0, "One two\n")
    assert "output cap" in err


def test_an_http_error_keeps_the_question_and_is_never_an_answer(cli, fake):
    cli.ok("new", "c")
    fake.script.append(Fail(400, "Bad \x1b[2J\nrequest"))
    line = cli.fails("ask", "c", "Precious")
    ((id, node),) = cli.nodes().items()
    assert id in line
    assert "\x1b" not in line
    assert (node["question"], node["answer"], node["status"]) == ("Precious", "", "failed")
    cli.ok("regenerate", "c", id)
    assert (cli.nodes()[id]["answer"], cli.nodes()[id]["versions"]) == ("Re Precious", 1)


@pytest.mark.parametrize("words", [("ask", "c", "Lost?"), ("regenerate", "c", "a"), ("replay", "c", "--yes")])
def test_an_endpoint_that_is_down_changes_neither_nodes_nor_history(cli, fake, monkeypatch, words):
    cli.chain("a", "b")
    cli.ok("edit", "c", "a", "--answer", "new")
    cli.ok("mark", "c", "a", "open")
    cli.ok("undo", "c")
    before = cli.nodes()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TDAG_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        line = cli.fails(*words)
    assert "Cannot reach" in line
    assert ("kept as a draft" in line) == (cli.unsent() == ["Lost?"]) == (words[0] == "ask")
    assert cli.nodes() == before
    assert cli.json("redo", "c")["redone"].startswith("mark")
    assert [cli.json("undo", "c")["undone"][:4] for _ in range(2)] == ["mark", "edit"]


def test_a_broken_model_file_stops_only_what_needs_a_model(cli, paths):
    cli.chain("a")
    paths.config.mkdir(parents=True)
    (paths.config / "models.toml").write_text("default = [")
    assert cli.sent("a") == ["Q a"]
    cli.ok("ask", "c", "Later", "--unanswered")
    assert cli.json("replay", "c") == {"replayed": []}
    assert "models.toml" in cli.fails("ask", "c", "Now")
    assert cli.unsent() == ["Now"]


def test_a_key_is_sent_but_never_kept_or_shown(cli, fake, monkeypatch, scratch_home):
    key = "sk-made-up-for-this-test"
    monkeypatch.setenv("TDAG_API_KEY", key)
    cli.ok("new", "c")
    fake.script.append(Fail(401, f"Wrong key {key}"))
    shown = [
        cli.fails("ask", "c", "One"),
        *cli("ask", "c", "Two")[1:],
        cli.ok("export", "c"),
        cli.ok("models"),
    ]
    shown += [cli.ok("receipt", "c", id, "--json") for id in cli.nodes()]
    assert fake.headers[0]["authorization"] == f"Bearer {key}"
    assert key not in "".join(shown)
    assert not any(key.encode() in path.read_bytes() for path in scratch_home.rglob("*") if path.is_file())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_stdin_is_read_as_people_save_text(cli, fake, encoding):
    cli.ok("new", "c")
    cli.ok("ask", "c", "-", stdin="café\r\nnoir\r\n".encode(encoding))
    assert last_sent(fake) == ["café\nnoir"]


def test_stdin_that_is_empty_or_too_long_is_refused(cli, fake):
    cli.ok("new", "c")
    assert "empty" in cli.fails("ask", "c", "-")
    assert "16 MB" in cli.fails("ask", "c", "-", stdin=b"x" * (stdin.STDIN_LIMIT + 1))
    assert not cli.nodes()


def test_replay_runs_the_turns_that_it_priced_as_one_undo_step(cli, fake):
    cli.chain("a", "b", "secret", "d")
    cli.ok("edit", "c", "a", "--answer", "changed")
    cli.ok("archive", "c", "secret")
    before = cli.nodes()
    assert "2 stale turns sends ≈" in cli.fails("replay", "c")
    assert not fake.paths
    assert cli.json("replay", "c", "--yes") == {"replayed": ["b", "d"]}
    assert len(fake.requests) == 2
    assert last_sent(fake) == ["Q a", "changed", "Q b", "Re Q b", "Q d"]
    assert b"secret" not in b"".join(fake.raw)
    assert cli.ok("replay", "c") == "Nothing is stale.\n"
    cli.ok("undo", "c")
    assert cli.nodes() == before


def test_a_failed_replay_says_how_far_it_got(cli, fake):
    cli.chain("a", "b", "d")
    cli.ok("edit", "c", "a", "--answer", "changed")
    fake.script += [Answer(), Fail(400)]
    status, out, err = cli("replay", "c", "--yes", "--json")
    assert (status, json.loads(out)) == (1, {"replayed": ["b"]})
    assert "1 of 2" in err
    assert "from d" in err


def test_a_setting_turns_the_stale_notice_off(cli, fake, paths):
    cli.chain("a", "b")
    cli.ok("edit", "c", "a", "--answer", "changed")
    id = cli.ask("Next", "b")
    assert f"{STALE_NOTICE}\nA b" in last_sent(fake)
    paths.config.mkdir(parents=True)
    (paths.config / "config.toml").write_text("stale_notice = false")
    cli.ok("regenerate", "c", id)
    assert last_sent(fake) == cli.sent(id) == ["Q a", "changed", "Q b", "A b", "Next"]


def test_a_cited_page_that_was_not_sent_is_flagged(cli, fake, paths):
    content = Change("")
    text = keep(content.blobs, join_pages([Page(2, "Disks fail.")]))
    pdf = Attachment("a", "disks.pdf", "application/pdf", text, 12)
    with closing(Store(paths)) as store:
        store.add(
            [NewCanvas("paper", content.put(Node("m", (Version(""),), kind="file", attachments=(pdf,))))]
        )
    fake.script += [Answer("They fail (p.2), and often (p.7)."), Answer("They fail (p.2).")]
    flagged, sound = (cli("ask", "paper", "Do they?", "--from", "m", "--json") for _ in range(2))
    assert json.loads(flagged.out)["unsent_pages"] == [7] and "warning: It cites p.7" in flagged.err
    assert "unsent_pages" not in json.loads(sound.out) and "cites" not in sound.err
