import pytest

from tests.stand_ins import ANSWER, PROGRAMS, first_words, recorded


@pytest.mark.parametrize("api", PROGRAMS)
def test_connecting_and_asking_say_what_the_agent_adds(cli, stand_ins, api):
    stand_ins.install(api)
    assert "terms" in cli.fails("connect", api)
    assert not (stand_ins.folder / "run.json").exists()
    told = cli.ok("connect", api, "--yes")
    assert f"Connected {api}/default, with a window of" in told
    cli.chain("a")
    id = cli.ask("How large?", "a")
    assert cli.nodes()[id]["answer"] == ANSWER
    receipt = cli.json("receipt", "c", id)
    assert [each["content"] for each in receipt["request"]["messages"]] == ["Q a", "A a", "How large?"]
    assert (receipt["input_tokens"], receipt["output_tokens"]) == (42, 7)
    for shown in (told, cli.ok("receipt", "c", id), cli.ok("context", "c", id)):
        assert receipt["added"] in shown


@pytest.mark.parametrize(
    "script",
    [
        {"events": recorded("claude-error-no-login")},
        {"events": recorded("claude-error-too-long")},
        {"events": first_words("claude-code"), "crash": "Boom"},
        {"version": "1.0.0"},
    ],
)
def test_a_failure_keeps_the_question(cli, stand_ins, script):
    stand_ins.install("claude-code")
    cli.ok("connect", "claude-code", "--yes")
    cli.chain("a")
    stand_ins.install("claude-code", **script)
    result = cli("ask", "c", "How large?")
    assert result.status == 1
    assert "Claude Code" in result.err
    assert "How large?" in cli.unsent() + [node["question"] for node in cli.nodes().values()]


def test_an_agent_takes_no_address_and_no_key(cli, stand_ins):
    assert "not installed" in cli.fails("connect", "pi", "--yes")
    stand_ins.install("pi")
    assert "takes no URL" in cli.fails("connect", "pi", "--yes", "--url", "http://127.0.0.1:1")
    assert "takes no key" in cli("connect", "pi", "--yes", "--key-env", "KEY").err


def test_doctor_offers_an_agent_and_then_checks_its_version(cli, stand_ins):
    def findings():
        return " ".join(cli("doctor").out.split())

    stand_ins.install("codex")
    assert "thoughtdag connect codex" in findings()
    cli.ok("connect", "codex", "--yes")
    assert "Codex 0.177.3" in findings()
    stand_ins.install("codex", version="0.1.0")
    assert "too old" in findings()
