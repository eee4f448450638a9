"""Damaged files, through the commands that read them and those that later use what was stored.

Each gives a result or one line, and never a fault. `FUZZ_SEEDS=0-500` tries more than the usual few.
"""

# ruff: noqa: F811 (the fixtures come from other folders)

import json
import os
import random
import shutil
import socket
import tomllib
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests import chats
from tests.cli.conftest import cli, fake  # noqa: F401
from tests.documents import write_image, write_pdf
from tests.fake_model import Raw
from tests.importers.agents import test_codex as codex
from tests.importers.agents import test_copilot_cli as copilot
from tests.importers.agents import test_cursor_cli as cursor
from tests.importers.agents import test_deepseek as deepseek
from tests.importers.agents import test_gemini_cli as gemini
from tests.importers.agents import test_opencode as opencode
from tests.importers.agents import test_pi as pi
from tests.importers.agents import test_qwen_code as qwen
from tests.importers.agents.indexed import log, put, talk, turn
from tests.long_talk import long_talk
from tests.mutations import as_toml, encoded, mutated, scrambled
from thoughtdag import themes
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.themes.palette import load_palette

FIRST, LAST = map(int, os.environ.get("FUZZ_SEEDS", "0-1").split("-"))


@pytest.fixture
def chances():
    return (print("seed", seed) or random.Random(seed) for seed in range(FIRST, LAST + 1))


@pytest.fixture
def run(cli, monkeypatch):
    """What a command printed, or None if it refused in one line. A fault is raised."""
    monkeypatch.setenv("TDAG_DEBUG", "1")
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1"), host
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)

    def run(*words, **options):
        status, out, err = cli(*words, **options)
        assert status == 0 or err.splitlines()[-1].startswith("thoughtdag: "), (words, err)
        assert "\x1b" not in err
        return None if status else out

    return run


def test_canvas_files(cli, run, fake, chances):
    log("s", "Count the depot crates")
    cli.ok("mirror", "s", "--into", "c")
    (mirrored,) = cli.nodes()
    manual = cli.json("attach", "c", write_pdf("manual.pdf"))["id"]
    image = cli.json("attach", "c", write_image("plot.png"))["id"]
    talk("t", ("Count the depot crates", "We decided that each depot crate holds 30 parts."))
    fake.reply = "It holds 24 (p.3), or 11 (p.2)."
    parents = (f"--from={id}" for id in (manual, image, mirrored))
    asked = cli.json("ask", "c", "What does a depot crate hold?", *parents, "--pages", "3")["id"]
    cli.ok("regenerate", "c", asked)
    cli.ok("highlight", "c", asked, "holds 24")
    cli.ok("clip", "c", manual, "The gate code is pelican.")
    cli.ok("digest", "c", manual, "--extract")
    sample = cli.json("export", "c")
    write_pdf("manual.pdf", ["One.", "Two.", "Three.", "Four."])
    for number, chance in enumerate(chances):
        # Most damage is refused at the door, which is quick, so each round looks for some that is not.
        for _ in range(20):
            put(Path("in.json"), encoded(mutated(sample, chance, 5), chance))
            if run("import", "in.json", "--name", name := f"c{number}") is not None:
                break
        else:
            continue
        use_canvas(cli, run, name)
        run("digest", name, manual, "--extract")
        run("ask", name, "And?", "--from", manual, "--pages", "2")
        run("regenerate", name, asked)
        run("refresh", name, manual)
        cli.ok("delete", name, "--forever", "--yes")


def use_canvas(cli, run, name):
    nodes = [node["id"] for node in cli.json("log", name)["nodes"]]
    for words in (["log", "--tree"], ["materials"], ["checkup"], ["condense", "--list"], ["search", "a"]):
        run(words[0], name, *words[1:])
    for id in nodes[-7:]:
        for command in ("show", "read", "context", "receipt", "diff", "recalled", "handoff"):
            run(command, "--", name, id)
        run("read", "--outline", "--", name, id)
    for form in ("markdown", "mermaid", "highlights"):
        run("export", name, "--format", form, "--mask")
    for masking in (["--mask"], []):
        cli.ok("export", name, "-o", "out.json", *masking)
        cli.ok("import", "out.json", "--name", "again")
        assert [node["id"] for node in cli.json("log", "again")["nodes"]] == nodes
        cli.ok("delete", "again", "--forever", "--yes")


LOGS = {
    ".claude/projects/-p/s.jsonl": [
        json.loads(line) for line in (turn("s", 0, "one") + turn("s", 1, "two")).splitlines()
    ],
    ".codex/sessions/s.jsonl": [
        codex.header(forked_from_id="good"),
        codex.started(1),
        codex.asked("one"),
        codex.event("patch_apply_end", call_id="c", success=True, changes=codex.CHANGES),
        codex.item("CommandExecution", id="x", command=["cat", "a.py"], exit_code=0, status="completed"),
        codex.said("Done."),
        codex.event("thread_rolled_back", num_turns=1),
        codex.asked("two"),
    ],
    ".pi/agent/sessions/-p/s.jsonl": [
        pi.HEADER,
        *pi.chained(
            [
                pi.message("user", "one", timestamp=pi.NOON),
                pi.call("a", "edit", path="a.py", edits=[{"oldText": "1", "newText": "2"}]),
                pi.result("a"),
                pi.entry("compaction", summary="So far"),
                pi.message("user", "two"),
            ]
        ),
    ],
    ".dsh/sessions/-p/s/session.jsonl": deepseek.numbered(
        [
            deepseek.user("one"),
            deepseek.call("a", "write", file_path="a.py", content="x"),
            deepseek.result("a"),
            deepseek.said(deepseek.text("Done.")),
            deepseek.end(),
            deepseek.user("two"),
        ],
        seedLength=2,
    ),
    ".gemini/tmp/p/chats/session-1.jsonl": [
        gemini.HEADER,
        *gemini.exchanges(2),
        gemini.reply("g", "Done.", gemini.call("replace", file_path="/p/a.py", old_string="x")),
        {"$rewindTo": "u1"},
        gemini.user("u", "two"),
    ],
    ".copilot/session-state/s/events.jsonl": copilot.SAMPLE,
    ".cursor/projects/p/agent-transcripts/s/s.jsonl": cursor.SAMPLE,
    ".qwen/projects/-p/chats/s.jsonl": qwen.SAMPLE,
    ".local/share/opencode/opencode.db": [
        opencode.user(opencode.text("one")),
        opencode.reply(opencode.tool("edit", filePath="a.py", oldString="x"), time={"completed": 2}),
        opencode.user(opencode.text("two")),
    ],
}


@pytest.mark.parametrize("place", LOGS, ids=lambda place: place.split("/")[0])
def test_agents_logs(cli, run, chances, place):
    log("good", "untouched")
    path = put(Path.home() / place, b"")
    for chance in chances:
        records = mutated(LOGS[place], chance, 2 + len(LOGS[place]) // 2)
        if path.suffix == ".db":
            opencode.write(path, records)
        else:
            put(path, b"".join(encoded(each, chance) + b"\n" for each in records))
        use_history(cli, run)
        shutil.rmtree(cli.paths.data)


def use_history(cli, run):
    cli.ok("index")
    assert not cli.json("status")["errors"]
    assert cli.json("find", "untouched")["total"] == 1
    for words in (
        ["sessions"],
        ["why", "/p/a.py"],
        ["find", "o"],
        ["memory", "recall", "one two", "--everywhere"],
    ):
        cli.ok(*words)
    for session in cli.json("sessions", "--subthreads")["sessions"]:
        if session["id"] != "good":
            run("recall", "--", session["id"], 1)
            if run("mirror", "--into", "c", "--", session["id"]) is not None:
                use_canvas(cli, run, "c")


def test_chat_exports(cli, run, chances, tmp_path):
    sample = [chats.chatgpt("q1 a1 t1 a2 q2", "q1 a3", leaf="q2"), chats.claude("q1 a1 q2 a2", "q1 a3")]
    for chance in chances:
        damaged = [mutated(each, chance, 4) for each in sample]
        put(
            Path("conversations.json"), encoded([*damaged, chats.claude("q a", id="g", title="Good")], chance)
        )
        run("import", "conversations.json", "--list")
        run("import", "conversations.json")
        canvases = cli.json("list")["canvases"]
        assert "Good" in [each["name"] for each in canvases]
        for each in canvases:
            if each["name"] != "Good":
                use_canvas(cli, run, each["id"])
        run("import", chats.export(tmp_path, *sample))
        cli.ok("index")
        shutil.rmtree(cli.paths.data)


def test_review_files(cli, run, chances):
    with closing(Store(cli.paths)) as store:
        store.add([NewCanvas("c", long_talk())])
    cli.ok("condense", "c", "--extract", "--write", "review.md")
    sample, before = Path("review.md").read_text().replace("[ ]", "[x]"), cli.nodes()
    for chance in chances:
        put(Path("review.md"), scrambled(sample, chance))
        if run("condense", "c", "--apply", "review.md") is not None:
            cli.ok("export", "c")
            cli.ok("undo", "c")
        assert cli.nodes() == before


def test_benchmark_files(cli, run, fake, chances):
    cli.ok("bench", "generate", "--out", "all")
    case = min(Path("all/cases/repair").iterdir())
    id = case.name.removesuffix(".case.json")
    for name in (f"cases/repair/{id}.case.json", f"gold/repair/{id}.gold.json"):
        put(Path("one", name), Path("all", name).read_bytes())
    cli.ok("bench", "run", "--cases", "one", "--out", "run", "--yes")
    files = {path: path.read_bytes() for top in ("one", "run") for path in sorted(Path(top).rglob("*.json"))}
    for number, chance in enumerate(chances):
        for path in (min(files), chance.choice(list(files))):
            put(path, encoded(mutated(json.loads(files[path]), chance, 1), chance))
            run("bench", "list", "--cases", "one")
            run("bench", "score", "run")
            run("bench", "open", id, "--cases", "one", "--run", "run")
            if path.parts[0] == "one":
                run(
                    "bench", "run", "--cases", "one", "--out", f"run{number}{path.stem}", "--neutral", "--yes"
                )
            put(path, files[path])


USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.1, "details": {"cached": 1}}
STREAMS = {
    "openai": [
        {"id": "r", "model": "m", "choices": [{"delta": {"content": "Hi", "reasoning": "Hm"}}]},
        {"choices": [{"delta": {"content": [{"text": "!"}]}, "finish_reason": "stop"}], "usage": USAGE},
    ],
    "anthropic": [
        {"message": {"id": "r", "model": "m", "usage": {"input_tokens": 9, "cache_read_input_tokens": 1}}},
        {"delta": {"text": "Hi", "thinking": "Hm"}},
        {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ],
    "ollama": [
        {"model": "m", "message": {"content": "Hi", "thinking": "Hm"}, "done": False},
        {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2, "load_duration": 5},
    ],
}
REFUSAL = {"error": {"code": 400, "message": "exceeds the context size", "n_ctx": 4096}}


@pytest.mark.parametrize("api", STREAMS)
def test_model_streams(cli, run, fake, chances, api, monkeypatch):
    monkeypatch.delenv("TDAG_BASE_URL"), monkeypatch.delenv("TDAG_MODEL")
    endpoint = {"api": api, "url": fake.url}
    put(cli.paths.config / "models.toml", as_toml({"default": "e/fake", "endpoints": {"e": endpoint}}))
    routes = {
        "/api/version": {"version": "0.20.0"},
        "/api/show": {"model_info": {"a.context_length": 8192}, "parameters": "num_ctx 4096"},
        "/v1/models": {"data": [{"id": "fake", "context_length": 8192, "meta": {"n_ctx": 8192}}]},
    }
    frame = b"%b\n" if api == "ollama" else b"data: %b\n\n"
    for chance in chances:
        cli.chain("a")
        events = mutated([*STREAMS[api][:1], REFUSAL] if chance.random() < 0.2 else STREAMS[api], chance)
        body = b"".join(frame % encoded(each, chance) for each in events)
        fake.routes = {path: Raw(encoded(each, chance)) for path, each in mutated(routes, chance, 1).items()}
        fake.script.clear()
        fake.script.extend([Raw(scrambled(body.decode(), chance) if chance.random() < 0.2 else body)] * 3)
        for _ in range(2):
            run("ask", "c", "Well?", "--from", "a", "--no-recall")
        use_canvas(cli, run, "c")
        cli.ok("usage")
        run("models")
        shutil.rmtree(cli.paths.data)


def test_memory_files(cli, run, chances):
    talk("s", ("Count the depot crates", "We decided that each depot crate holds 30 parts."))
    cli.ok("topics", "add", "Depot", "The depot and its crates")
    cli.ok("dossier", "depot", "--build", "--yes")
    cli.ok("profile", "add", "I prefer tabs")
    folder = cli.paths.data / "memory"
    names = ("topics.toml", "dossiers/depot.md", "preferences.md", "profile-changes.json")
    samples = {folder / name: (folder / name).read_text() for name in names}
    for chance in chances:
        for path, text in samples.items():
            put(path, scrambled(text, chance))
            if path.suffix == ".toml" and chance.random() < 0.7:
                put(path, as_toml(mutated(tomllib.loads(text), chance, 1)))
            elif path.suffix == ".json":
                put(path, encoded(mutated(json.loads(text), chance, 1), chance))
            run("memory", "recall", "What does a depot crate hold?", "--everywhere")
            run("topics")
            run("dossier", "depot")
            run("dossier", "depot", "--rebuild", "--yes")
            if run("profile", "add", "I prefer metric units", "--in", "preferences") is not None:
                assert "I prefer metric units" in cli.ok("profile")
            run("profile", "changelog")
            run("profile", "undo")
            for each in samples.items():
                put(*each)
        listed = [{"text": "I like tea", "category": "preference"}, "We ship the depot on Fridays"]
        for data in (encoded(mutated(listed, chance), chance), scrambled("- I am Ann\n- We use Go", chance)):
            run("profile", "import", put(Path("list.txt"), data))
        cli.ok("inbox")


def test_model_settings(cli, run, fake, chances, monkeypatch):
    monkeypatch.delenv("TDAG_BASE_URL"), monkeypatch.delenv("TDAG_MODEL")
    cli.chain("a")
    put(cli.paths.config / "key", "sk-0123456789").chmod(0o600)
    endpoint = {"api": "openai", "key_file": "key", "key_env": "", "window": 4096, "max_tokens": 50}
    for chance in chances:
        table = {"version": 1, "default": "e/fake", "endpoints": {"e": endpoint | {"temperature": 0.5}}}
        table = mutated(table, chance, 1)
        with suppress(LookupError, TypeError):  # whatever else is damaged, only our own server is called
            table["endpoints"]["e"]["url"] = fake.url
        put(cli.paths.config / "models.toml", as_toml(table))
        run("models")
        run("ask", "c", "Well?", "--from", "a", "--no-recall")
        run("context", "c", "a")
        run("models", "--remove", "e")
        cli.ok("export", "c")


def test_themes(paths, chances):
    text = (Path(themes.__file__).parent / "dark.toml").read_text()
    for chance in chances:
        for data in (scrambled(text, chance), as_toml(mutated(tomllib.loads(text), chance, 1))):
            path = put(paths.config / "themes/mine.toml", data)
            try:
                assert load_palette(paths, "mine").name == "mine"
            except Problem as problem:
                assert str(path) in str(problem)
                assert str(problem).isprintable()
