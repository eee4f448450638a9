"""What goes to a model, an agent or a file under the default settings."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.chats import chatgpt, export
from tests.fake_model import Answer
from tests.importers.agents.indexed import log, talk
from thoughtdag.core.history.scope import sent_scope
from thoughtdag.services.tools.history import answer

QUESTION = "Which port does the Falcon replica use?"
PASSWORD, KEY = "Zq7madeUp993x", "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3
LETTER = "Hi support,\nMy name is Dana Whitfield. I work at Orrin Clinic.\nHow should I reply to this mail?"


@pytest.fixture
def go(tmp_path, monkeypatch):
    """Change to the repositories `client` and `other`, or to any plain folder."""

    def go(name):
        folder = tmp_path / name
        (folder / ".git" if name in ("client", "other") else folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(folder)
        return folder

    return go


@pytest.fixture
def falcon(go):
    go("client")
    talk("s", ("Set up the Falcon replica", "The Falcon replica uses port 6543."))
    talk("t", ("Name a sourdough flour", "Rye flour ferments quickly."))


def mcp_find(phrase):
    return answer("find", {"phrase": phrase, "in": "all"}, sent_scope(None))


@pytest.mark.parametrize(
    ("made", "asked"), [("plain", "plain"), (".", "."), ("other", "."), ("other", "client")]
)
def test_another_projects_history_is_counted_and_not_sent(cli, fake, falcon, go, made, asked):
    go(made)
    cli.ok("new", "c")
    go(asked)
    assert "Matches in other projects, not sent: 1." in cli("ask", "c", QUESTION).err
    assert "6543" not in str(fake.requests)
    cli.ok("ask", "c", QUESTION, "--everywhere")
    assert "6543" in str(fake.requests)


def test_a_canvas_keeps_its_project_wherever_it_is_asked_on(cli, fake, falcon, go):
    cli.ok("new", "c")
    assert "is in 1 turn" in mcp_find("Falcon")
    go("plain")
    assert "6543" in str(cli.sent(cli.ask(QUESTION)))
    assert "no turn" in mcp_find("Falcon")
    assert cli.json("memory", "search", "6543")["total"] == 1


def test_a_plain_folder_stands_for_itself_alone(cli, go):
    go("notes/below")
    talk("s", ("Falcon below", "Yes."))
    go("notes")
    talk("t", ("Falcon here", "Yes."))
    assert "Falcon here" in mcp_find("Falcon") and "Falcon below" not in mcp_find("Falcon")


@pytest.mark.parametrize("job", ["dossier falcon --build", "topics label", "topics propose"])
def test_a_job_sends_a_model_one_projects_turns(cli, fake, falcon, go, job):
    go("other")
    talk("u", ("Is the Falcon replica up?", "It is up."), ("Why is the build slow?", "The cache is cold."))
    cli.ok("topics", "add", "falcon", "The Falcon replica", "--everywhere")
    assert "Turns of other projects, not sent" in cli(*job.split(), "--yes").err
    assert fake.requests and "6543" not in str(fake.requests) and "sourdough" not in str(fake.requests)
    cli.ok(*job.split(), "--yes", "--everywhere")
    assert "6543" in str(fake.requests) or "sourdough" in str(fake.requests)


def test_an_imported_chat_belongs_to_no_project(cli, fake, falcon, tmp_path):
    cli.ok("import", export(tmp_path, chatgpt("q-rash a1")), "--name", "c")
    assert cli.json("find", "rash")["total"] == 1
    assert "no turn" in mcp_find("rash")
    assert "6543" not in str(cli.sent(cli.ask(QUESTION)))


@pytest.fixture
def dotenv(cli):
    cli.ok("new", "c")
    Path(".env").write_text(f"DB_PASSWORD_PROD={PASSWORD}\nOPENAI={KEY}\nnext_token = tokens[i+1]\n")
    attached = cli("attach", "c", ".env")
    assert "secrets are masked" in attached.err
    return attached.out.strip()


def test_a_files_secrets_are_masked_everywhere_until_lifted(cli, fake, dotenv):
    asked = cli("ask", "c", "What is set?", "--from", dotenv, "--json")
    id = json.loads(asked.out)["id"]
    assert "Secrets are masked in 1 file" in asked.err
    assert fake.requests[0]["messages"] == cli.json("context", "c", id)["messages"]
    assert "DB_PASSWORD_PROD=[masked]\nOPENAI=[masked]\nnext_token = tokens[i+1]" in cli.sent(id)[0]
    cli.ok("digest", "c", dotenv, "--yes")

    def what_leaves():
        return [
            str(cli.sent(id)),
            cli.ok("handoff", "c", id),
            cli.ok("export", "c"),
            cli.ok("export", "c", "--node", dotenv),
        ]

    assert not any("Zq7" in text for text in (str(fake.requests), *what_leaves()))
    cli.ok("mask", "c", dotenv, "--lift")
    assert all(PASSWORD in text and KEY in text for text in what_leaves())
    assert cli.nodes()[id]["stale"] and "Zq7" not in cli.ok("export", "c", "--mask")
    cli.ok("undo", "c")
    assert "Zq7" not in str(cli.sent(id)) and not cli.nodes()[id]["stale"]


def test_a_hand_off_masks_what_was_typed_and_repeated_and_shows_escapes(cli, fake):
    cli.ok("new", "c")
    fake.script.append(Answer(f"So it is {PASSWORD}. \x1b[31mRed\x1b]0;title\x07"))
    id = cli.ask(f"Is API_KEY_OPENWEATHER={PASSWORD} right?")
    handed = cli("handoff", "c", id)
    assert PASSWORD not in handed.out and "Masked 1 secret" in handed.err
    assert "\x1b" not in handed.out and "␛[31mRed" in handed.out
    assert cli.ok("handoff", "c", id, "--no-mask").count(PASSWORD) == 2


def test_a_long_hand_off_tells_the_agent_to_read_on(cli, tmp_path, monkeypatch):
    cli.chain("a", answer="A line.\n" * 3000)
    (program := tmp_path / "claude").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/prompt\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "more than an agent reads at once" in cli("handoff", "c", "a", "--to", "claude").err
    (file,) = (cli.paths.data / "handoffs").iterdir()
    assert f"It has {len(file.read_text().splitlines())} lines." in (tmp_path / "prompt").read_text()


@pytest.mark.parametrize("joined", [False, True])
def test_an_export_leaves_out_memory_and_paths_unless_asked(cli, fake, falcon, tmp_path, monkeypatch, joined):
    if joined:
        monkeypatch.delenv("TDAG_MODEL"), monkeypatch.delenv("TDAG_BASE_URL")
        cli.ok("connect", fake.url, "--model", "m")
        with (cli.paths.config / "models.toml").open("a") as file:
            file.write("join_roles = true\n")
    fake.reply = "Fine."
    cli.ok("new", "c")
    cli.ok("profile", "add", "I am a nurse.")
    Path("notes.txt").write_text("A note.")
    id = cli.ask(QUESTION, cli.json("attach", "c", "notes.txt")["id"])
    log("u", "Fix it", cwd=Path.cwd())
    cli.ok("mirror", "u", "--into", "c")
    private = ("nurse", "6543", str(tmp_path))
    for words in ([], ["--mask"], *(["--node", id, "--format", each] for each in ("context", "request"))):
        result = cli("export", "c", *words)
        assert QUESTION in result.out and not any(each in result.out for each in private)
        assert "left out" in result.err
    assert all(each in cli.ok("export", "c", "--with-memory", "--with-paths") for each in private)
    cli.ok("export", "c", "-o", "c.json")
    cli.ok("import", "c.json", "--name", "d")
    assert not any(node["stale"] for node in cli.json("log", "d")["nodes"])
    assert "A note." in cli.ok("receipt", "d", id)


def test_a_backup_stays_out_of_every_checkout_and_says_what_it_holds(cli, scratch_home):
    subprocess.run(["git", "init", "-q", scratch_home.parent], check=True)
    talk("s", (f"Use {KEY}", "Yes."))
    cli.ok("index")
    said = cli.ok("backup")
    (file,) = scratch_home.parent.rglob("*.zip")
    assert KEY.encode() in zipfile.ZipFile(file).read("history.sqlite3") and "any secret in them" in said
    assert subprocess.run(["git", "check-ignore", "-q", file]).returncode == 0


@pytest.mark.parametrize("decider", ["", "fake"])
@pytest.mark.parametrize("words", [["-"], [LETTER]], ids=["piped", "an argument"])
def test_a_letter_teaches_nothing(cli, fake, monkeypatch, words, decider):
    monkeypatch.setenv("TDAG_DECISION_MODEL", decider)
    fake.reply = json.dumps({"keep": [{"sentence": 2, "kind": "identity", "replaces": 1}]})
    cli.ok("new", "c")
    cli.ok("profile", "add", "My name is Sam Reed.")
    cli.ok("ask", "c", *words, stdin=LETTER.encode())
    assert cli.json("profile") == {"preferences": [], "identity": ["My name is Sam Reed."]}


def test_what_a_rule_notices_waits_as_a_proposal(cli, fake):
    cli.ok("new", "c")
    for question in ("I prefer Python to Go.", "I prefer Go to Python.", "I am a nurse."):
        assert "profile accept" in cli("ask", "c", question).err
    assert "[Memory]" not in str(fake.requests)
    cli.ok("profile", "reject")
    for proposal in cli.json("profile")["proposed"]:
        cli.ok("profile", "accept", proposal["id"])
    assert cli.json("profile") == {
        "preferences": ["I prefer Python to Go.", "I prefer Go to Python."],
        "identity": [],
        "similar": [["I prefer Python to Go.", "I prefer Go to Python."]],
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "login.html",
            "<!doctype html>\n<title>Login</title>\n<form><b>Go</b></form>\n<script>go()</script>\n",
        ),
        ("index.php", "<!DOCTYPE html>\n<h1>Orders</h1>\n<?php echo $total; ?>\n"),
        ("list.html", '{% for each in items %}<p *ngIf="on">{{ each }}</p>{% endfor %}\n'),
    ],
)
def test_local_source_is_sent_as_it_is(cli, name, text):
    cli.ok("new", "c")
    Path(name).write_text(text)
    assert cli.sent(cli.json("attach", "c", name)["id"]) == [f"[File: {name}]\n{text}"]


def test_a_saved_page_is_read_as_one_on_request_and_stays_so(cli):
    cli.ok("new", "c")
    Path("a.html").write_text("<title>Kites</title><p>They fly.</p>")
    id = cli.json("attach", "c", "a.html", "--as-page")["id"]
    Path("a.html").write_text("<title>Kites</title><p>They soar.</p>")
    cli.ok("refresh", "c", id)
    assert cli.sent(id) == ["[File: a.html]\n# Kites\n\nThey soar."]


@pytest.mark.parametrize("in_repository", [True, False])
def test_a_canvas_file_is_history_only_in_a_folder_that_is_no_repository(
    cli, tmp_path, monkeypatch, in_repository
):
    cli.chain("a", answer="The falcon replica listens on port 5433.")
    cli.ok("export", "c", "-o", file := tmp_path / "past.json")
    (tmp_path / "here" / (".git" if in_repository else "notes")).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    cli.ok("import", file)
    items = cli.json("memory", "recall", "Which port did we give the falcon replica?")["items"]
    assert bool(items) != in_repository
