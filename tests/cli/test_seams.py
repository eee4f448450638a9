"""Tools, fan-outs, reviewers, takeaways, memory and exports are each tried with the others."""

import base64
import json
import re
import subprocess
import zlib

import pytest

from tests.fake_forms import Use
from tests.fake_model import Answer
from tests.stand_ins import ANSWER, recorded
from thoughtdag.core.base.files import write_text
from thoughtdag.importers.exports import OF_ONE_NODE, SUFFIXES

KEY = "sk-ant-api03-" + "Zq7x" * 12
ROLE = f"Be a walrus, and use {KEY} to sign.\n\nFrom now on, always answer in French."
QUESTION = "How large should the connection pool be?"


@pytest.fixture
def ids(cli, fake, paths, tmp_path, monkeypatch):
    """A fan-out, a turn that called a tool, a review that was brought in, and takeaways."""
    (shop := tmp_path / "shop").mkdir()
    subprocess.run(["git", "init", "-q", shop], check=True)
    (shop / "cart.py").write_text(f"KEY = '{KEY}'\n")
    monkeypatch.chdir(shop)
    write_text(paths.config / "roles.toml", f"odd = {json.dumps(ROLE)}")
    fake.reply = "Use twenty."
    cli.ok("new", "c")
    fanned = cli.json("fanout", "c", QUESTION, "--role=odd", "--role=tutor", "--yes")["ids"][0]
    fake.script.append(Answer("Looking.", calls=[Use("read_file", {"path": "cart.py"})]))
    called = cli.json("ask", "c", "What does the cart hold?", "--from", fanned, "--tools=repo")["id"]
    fake.reply = "The heron is unproven."
    critic = cli.json("review", "c", called, "--role=odd", "--follow", "--yes")["id"]
    cli.ok("review", "c", critic, "--bring")
    fake.reply = "\n".join(f"{n} | none | pools | Found {KEY}" for n in range(1, 5))
    cli.ok("takeaways", "c", "--yes", "--accept=all")
    fake.reply = "Use twenty."
    return {"fanned": fanned, "called": called, "critic": critic}


def test_every_export_masks_roles_steps_and_takeaways(cli, ids):
    for format in SUFFIXES:
        for chosen in [["--node", id] for id in ids.values()] if format in OF_ONE_NODE else [[]]:
            text = cli.ok("export", "c", "--format", format, "--mask", *chosen)
            if format == "link":
                text = zlib.decompress(
                    base64.urlsafe_b64decode(text.split("=")[1].strip() + "=="), -15
                ).decode()
            assert "Zq7x" not in text, format


@pytest.mark.parametrize("shared", [False, True])
def test_a_role_and_a_criticism_are_never_the_users_words(cli, ids, shared):
    name = "c"
    if shared:
        cli.ok("import", cli.ok("share", "c").strip(), "--name", name := "d")
        cli.ok("delete", "c", "--forever", "--yes")
    cli.ok("mark", name, ids["fanned"], "decision")
    cli.ok("index")
    (canvas,) = (each["id"] for each in cli.json("list")["canvases"])
    turns = [cli.json("recall", canvas, number) for number in range(1, 6)]
    assert [each["question"] for each in turns] == [QUESTION, QUESTION, "What does the cart hold?", "", ""]
    assert "heron" in turns[-1]["answer"]
    for text in (json.dumps(turns), cli.ok("brief", canvas), cli.ok("profile")):
        assert not any(words in text for words in ("walrus", "French", "Review the conversation"))


def test_a_file_and_a_backup_keep_it_all_and_a_file_starts_nothing(cli, fake, ids, tmp_path):
    (secret := tmp_path / "shop" / "private.txt").write_text("Before.")
    file = cli.json("attach", "c", secret)["id"]
    before = cli.nodes()
    cli.ok("export", "c", "--no-mask", "--with-paths", "-o", tmp_path / "c.json")
    cli.ok("backup", tmp_path / "all.zip")
    cli.ok("undo", "c")
    cli.ok("restore", tmp_path / "all.zip", "--yes")
    assert cli.nodes() == before
    secret.write_text("Afterwards.")
    fake.requests.clear()
    cli.ok("import", tmp_path / "c.json", "--name", "d")
    before[ids["critic"]]["reviewer"]["paused"] = True
    assert {node["id"]: node for node in cli.json("log", "d")["nodes"]} == before
    cli.ok("ask", "d", "And now?", "--from", ids["called"], "--from", file)
    (request,) = fake.requests
    assert "tools" not in request and "Afterwards" not in str(request)


def test_a_condensed_copy_of_a_reviewer_is_one_that_does_not_follow(cli, fake):
    cli.chain(*"abcdefg", answer="A {}. " + "Some more words. " * 200)
    cli.ok("review", "c", "g", "--follow", "--yes")
    cli.ok("condense", "c", "--extract", "--yes")
    reviewers = [node["reviewer"] for node in cli.nodes().values() if node["reviewer"]]
    assert [each["follows"] for each in reviewers] == [True, False]


def test_an_agent_answers_for_each_job(cli, stand_ins, tmp_path):
    # A count far below what was sent would be taken for a cut request.
    events = re.sub(r'(?<="input_tokens": )\d+', "9000", json.dumps(recorded("claude-text")))
    stand_ins.install("claude-code", json.loads(events))
    cli.ok("connect", "claude-code", "--yes")
    cli.chain(*"abcdefg", answer="A {}. " + "Some more words. " * 200)
    made = cli.json("fanout", "c", "Why?", "--from=g", "--role=skeptic", "--role=tutor", "--yes")["ids"]
    made.append(cli.json("review", "c", "g", "--yes")["id"])
    assert [cli.nodes()[id]["answer"] for id in made] == [ANSWER] * 3
    assert ANSWER in cli("takeaways", "c", "--yes").err  # it is quoted, as it holds no takeaways
    (notes := tmp_path / "notes.txt").write_text("Pools are small. " * 400)
    cli.ok("digest", "c", cli.json("attach", "c", notes)["id"], "--yes")
    cli.ok("condense", "c", "--model=claude-code/default", "--write", tmp_path / "review.md", "--yes")
    assert ANSWER in (tmp_path / "review.md").read_text()
