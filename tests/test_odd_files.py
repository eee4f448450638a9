"""Files that are damaged, or saved in an unusual way, each with the result that it must give."""

# ruff: noqa: F811 (the fixtures come from other folders)

import json
from pathlib import Path

import pytest

from tests.cli.conftest import cli, fake  # noqa: F401
from tests.documents import write_pdf
from tests.fake_model import Answer, Fail, Raw
from tests.importers.agents import test_pi as pi
from tests.importers.agents.indexed import append, held, hits, log, put, status, talk, turn
from tests.importers.agents.scripted import write_lines
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.memory.dossiers.dossiers import dossier_path, load_dossier
from thoughtdag.core.memory.profile import profile
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.models.endpoint import Endpoint
from thoughtdag.core.models.transport import read_key
from thoughtdag.core.text.values import values_in


@pytest.mark.parametrize("cwd", ["/p\0", "/" + "p" * 300, "/p" * 3000, ".", "C:\\Users\\ann"], ids=len)
def test_a_logs_folder_that_cannot_be_here_is_not_searched(cwd):
    put(Path("CLAUDE.md"), "Notes of the folder that the command runs in.")
    log("odd", "one", cwd=cwd)
    log("good", "two")
    assert held() == {"odd": ["one"], "good": ["two"]}
    assert (status().errors, hits("Notes of the folder")) == ({}, 0)


def test_a_whole_last_record_needs_no_newline(cli):
    path = put(log("s"), turn("s", 0, "one").rstrip())
    assert cli.json("recall", "s", 1)["answer"] == "Re one"
    append(path, b"\n" + turn("s", 1, "two"))
    assert cli.json("recall", "s", 1)["answer"] == "Re one"
    assert (held(), status().skipped) == ({"s": ["one", "two"]}, {})


def test_two_turns_with_one_id_are_mirrored_as_two(cli):
    entries = [
        pi.message("user", text) | {"id": "e", "parentId": parent}
        for text, parent in (("one", None), ("two", "e"))
    ]
    write_lines(Path.home() / ".pi/agent/sessions/-p/s.jsonl", [pi.HEADER, *entries])
    cli.ok("mirror", "s", "--into", "c")
    one, two = cli.nodes()
    assert cli.sent(two) == ["one", "two"]
    assert [(edge["source"], edge["target"]) for edge in cli.json("export", "c")["edges"]] == [(one, two)]


def imported(cli, file):
    return cli("import", put(Path("in.json"), json.dumps(file)), "--name", "d")


@pytest.mark.parametrize("tokens", [-5, 0, 2**70])
def test_what_a_file_recalls_is_priced_by_its_text(cli, fake, tokens):
    talk("s", ("Count the depot crates", "We decided that each depot crate holds 30 parts."))
    cli.ok("new", "c")
    id = cli.ask("How many parts does a depot crate hold?")
    file = cli.json("export", "c", "--with-memory")
    (item,) = file["nodes"][0]["data"]["tdag"]["recall"]["items"]
    item["tokens"] = tokens
    assert imported(cli, file).status == 0
    assert cli.json("context", "d", id) == cli.json("context", "c", id)
    item["turn"] = 2**70
    assert "names a turn or a page that cannot exist" in imported(cli, file).err


def test_a_snapshots_own_figures_are_not_relied_on(cli, fake):
    cli.ok("new", "c")
    manual = cli.json("attach", "c", write_pdf("manual.pdf"))["id"]
    asked = cli.json("ask", "c", "And?", "--from", manual, "--pages", "3")["id"]
    file = cli.json("export", "c", "--with-paths")
    whole, pages = (node["data"]["attachments"][0]["tdag"] for node in file["nodes"])
    whole["outline"][1][0] = 2**62
    pages["snapshot"] |= {"total": 2**62, "selection": "3-"}
    assert imported(cli, file).status == 0
    assert "The gate" in cli.ok("read", "d", manual, "--outline")
    write_pdf("manual.pdf", ["One.", "Two.", "Three."])
    cli.ok("refresh", "d", manual)
    assert "(p.3)\nThree." in str(*cli.json("context", "d", asked)["messages"][:1]).replace("\\n", "\n")


@pytest.mark.parametrize("count", ["-1", "9" * 400, "9" * 5000, "[" * 600 + "]" * 600], ids=len)
def test_a_count_that_is_none_costs_neither_the_answer_nor_a_warning(cli, fake, count):
    cli.chain("a", answer="filler " * 400)
    choice = json.dumps({"delta": {"content": "Hi"}, "finish_reason": "stop"})
    usage = f'{{"prompt_tokens": {count}, "completion_tokens": 2}}'
    fake.script.append(Raw(f'data: {{"choices": [{choice}], "usage": {usage}}}\n\n'.encode()))
    id = cli.ask("Well?", "a")
    receipt = cli.json("receipt", "c", id)
    assert (cli.nodes()[id]["answer"], receipt["input_tokens"], receipt["output_tokens"]) == ("Hi", None, 2)
    assert "[warning]" not in cli.ok("log", "c")


def test_a_refusal_that_names_an_impossible_window_teaches_none(cli, fake):
    cli.chain("a")
    fake.script.append(Fail(400, {"error": {"message": "exceeds the context size", "n_ctx": -1}}))
    cli.fails("ask", "c", "Well?", "--from", "a")
    assert cli.json("context", "c", "a")["window"] is None


def test_a_finish_reason_stays_on_its_line(cli, fake):
    cli.ok("new", "c")
    fake.script.append(Answer(finish="cut\nshort"))
    assert "ended the answer: cut short." in cli.fails("ask", "c", "Well?")


def test_model_settings_as_people_type_them(paths):
    table = '[Endpoints.Lab]\nAPI = " OpenAI"\nURL = "http://127.0.0.1:9/v1"\nwindow = "8192"\n'
    file = put(paths.config / "models.toml", f'version = "1"\nDefault = "Lab/m"\n{table}')
    endpoint = Endpoint("Lab", "openai", "http://127.0.0.1:9/v1", window=8192)
    assert Connections(paths, {}).resolve().endpoint == endpoint
    put(file, table.replace("OpenAI", "gpt"))
    with pytest.raises(Problem, match="one of: ollama, openai"):
        Connections(paths, {})
    put(file, f'version = "2"\n{table}')
    with pytest.raises(Problem, match="newer"):
        Connections(paths, {})


@pytest.mark.parametrize("form", ["{}", '"{}"', "OPENAI_API_KEY={}\r\n", "export HF_TOKEN='{}'\n"])
def test_a_key_file_as_it_is_copied_from_a_shell(tmp_path, form):
    (file := put(tmp_path / "key", form.format("sk-AB12=="))).chmod(0o600)
    assert read_key(Endpoint("e", "openai", key_file=str(file))) == "sk-AB12=="
    with pytest.raises(Problem, match="cannot be found"):
        read_key(Endpoint("e", "openai", key_file=f"{file}\0"))


def test_a_case_with_its_track_in_capitals_and_its_numbers_as_text(cli):
    cli.ok("bench", "generate", "--out", "b")
    before = cli.json("bench", "list", "--cases", "b")
    path = min(Path("b/cases/repair").iterdir())
    put(path, json.dumps(json.loads(path.read_text()) | {"track": "Repair ", "version": "2"}))
    assert cli.json("bench", "list", "--cases", "b") == before


def test_comments_that_are_never_closed_hide_nothing(paths):
    text = "<!-- gone -->\n" + "<!--\n" * 50_000 + "- Kept.\n"
    assert profile.lines_in(text)[-2:] == ["<!--", "Kept."]
    put(dossier_path(paths, "d"), text)
    assert [each.text for each in load_dossier(paths, "d").sections["Notes"]] == ["Kept."]


def test_a_value_in_a_very_long_sentence_brings_only_what_is_near_it():
    values = list(values_in(" ".join(f"key_{number}" for number in range(3000))))
    assert len(values) == 3000
    assert all(each.text in each.sentence and len(each.sentence) < 1100 for each in values)
