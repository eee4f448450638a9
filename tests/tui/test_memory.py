import pytest

from tests.fake_model import Answer, Fail
from tests.importers.agents.indexed import put
from tests.tui.atlas_logs import refreshed
from tests.tui.memory_logs import TO_BILLING, WRITTEN, billing, build_billing, talk, visit_memory, worked
from thoughtdag.core.memory.dossiers.dossiers import dossier_path, load_dossier
from thoughtdag.core.memory.profile import profile
from thoughtdag.core.memory.topics import inbox
from thoughtdag.core.memory.topics.topics import edit_topic, load_topics
from thoughtdag.core.store.settings import load_settings
from thoughtdag.services.topics import stamp

NARROW = (80, 24)


def sentences(paths):
    dossier = load_dossier(paths, "billing")
    return [each.text for section in dossier.sections.values() for each in section] if dossier else []


async def enter(user, text):
    await user.type(text)
    await user.press("enter")


async def test_every_command_runs_or_says_why_not(start, paths):
    billing(paths)
    async with start(size=NARROW) as user:
        for keys in ("g", "j j", "j", "j", "G"):
            await visit_memory(user, keys)
            spot = user.app.page.place.spot
            for command in user.app.keymap.within(user.app.page.scopes()):
                if command.group == "Memory" and "outside" not in command.id:
                    user.app.perform(command)
                    await user.press("escape escape escape")
                    assert user.app.page.dialog is None, (spot, command.id)


async def test_an_empty_page_says_what_it_is_for(start):
    async with start(None, size=NARROW) as user:
        await visit_memory(user)
        assert "T adds a topic" in user.screen
        await user.press("enter")
        assert "a adds a line" in user.screen
        await user.press("escape j j enter")
        assert "Each project is a topic" in user.screen


async def test_the_profile_is_edited_with_undo(start, paths):
    async with start(None) as user:
        await visit_memory(user, "a")
        await enter(user, "I prefer [/tabs]")
        assert "u undo" in user.row("Preferences: added")
        await user.press("enter e ctrl+u")
        await enter(user, "I prefer spaces")
        await user.press("d")
        assert profile.read(paths, "preferences") == []
        await user.press("u u H")
        assert profile.read(paths, "preferences") == ["I prefer [/tabs]"]
        assert user.screen.count("(undone)") == 2


async def test_a_pasted_list_is_sorted_and_its_facts_filed(start, paths):
    billing(paths)
    async with start(None) as user:
        await visit_memory(user, "I")
        await user.paste(
            "- Prefers short answers\r\n- Is a nurse\r\n\r\n- Our repo moved\r\n- My password is x9Yz!1"
        )
        await user.press("enter")
        assert user.message.startswith("Imported 2 profile lines and 1 project fact; left out 1")
        assert profile.read(paths, "identity") == ["Is a nurse"]
        await user.press("j j j j enter f enter")
        assert [each.text for each in inbox.waiting(paths, "billing")] == ["Our repo moved"]
        await user.press("u d")
        assert inbox.waiting(paths) == []
        await user.press("u u")
        assert (profile.memory_block(paths), inbox.waiting(paths)) == ("", [])


async def test_settings_are_saved_and_take_effect(start, paths, model):
    async with start() as user:
        await visit_memory(user, "G enter space j j enter j enter j enter k enter")
        memory = load_settings(paths).memory
        assert (memory.recall, memory.amount, user.app.settings.memory) == (False, "lean", memory)
        assert memory.decision_model.endswith("fake")
        await user.press("u u u")
        assert load_settings(paths).memory == type(memory)()
        assert model.paths == []


async def test_it_opens_on_the_working_folders_project_with_no_call(start, paths, model):
    billing(paths)
    async with start(None, size=NARROW) as user:
        await visit_memory(user)
        assert user.app.page.topic.whole
        assert "It began with" in user.screen
        await user.press("enter w")
        assert user.screen.count("- It began with") == 1
        await user.press("escape")
        await user.press("enter")
        assert user.state.node.question == "What does the billing service do?"
    assert model.requests == []


async def test_with_no_model_the_observed_lines_can_be_kept(start, paths):
    billing(paths)
    async with start(None, size=NARROW) as user:
        await visit_memory(user, f"{TO_BILLING} B")
        assert "as observed" in user.row("Review · Billing")
        await user.press("Y")
        assert sentences(paths)[0] == "It began with: “What does the billing service do?”"


async def test_similar_lines_are_settled_by_a_models_proposal(start, paths, model):
    profile.add(paths, "preferences", ["I love Thai curry.", "I hate Thai curry."])
    model.reply = '{"settle": [{"notes": [1, 2], "line": "I hate Thai curry."}]}'
    async with start(None, size=NARROW) as user:
        await visit_memory(user, "enter")
        assert "These read alike" in user.screen
        await user.press("P")
        await user.press("enter")
        await user.until("in place of: I love")
        await user.press("G enter")
        assert profile.read(paths, "preferences") == ["I hate Thai curry."]
        await user.press("u")
        assert profile.read(paths, "preferences") == ["I love Thai curry.", "I hate Thai curry."]


async def test_a_review_by_keyboard(start, paths, model):
    billing(paths)
    async with start(None, size=NARROW) as user:
        await build_billing(user, model)
        assert "4 changes" in user.row("Review · Billing")
        assert "turn 1" in user.screen
        assert sentences(paths) == []
        await user.press("y n e ctrl+u")
        await enter(user, "Five tries")
        await user.press("Y")
        kept = sentences(paths)
        assert "Five tries" in kept
        assert not any("Postgres" in each for each in kept)
        await user.press("R")
        await user.press("enter")
        await worked(user)
        assert "Postgres" not in user.screen
        await user.press("g enter")
        assert user.state.node.question == "What does the billing service do?"


async def test_a_build_is_priced_and_an_edit_made_meanwhile_survives(start, paths, model):
    billing(paths)
    model.script.append(Answer(WRITTEN + "STATE: It earns 900 dollars. [T9]"))
    async with start(None, size=NARROW) as user:
        await visit_memory(user, f"{TO_BILLING} B")
        assert "tokens (3 turns)" in user.screen
        assert model.requests == []
        model.hold()
        await user.press("enter")
        await user.until("Building Billing")
        await user.press("enter a")
        await enter(user, "Mine, by hand.")
        model.release()
        await worked(user)
        assert "Left out 1 sentence" in user.message
        await user.press("Y")
        assert len(sentences(paths)) == 5
        await user.press("u")
        assert sentences(paths) == ["Mine, by hand."]


@pytest.mark.parametrize("failing", [False, True])
async def test_a_build_that_is_stopped_or_fails_changes_nothing(start, paths, model, failing):
    billing(paths)
    model.script.append(Fail(400, "No credit") if failing else Answer(WRITTEN))
    model.hold() if not failing else None
    async with start(None) as user:
        await visit_memory(user, f"{TO_BILLING} B enter")
        if not failing:
            await user.until(lambda: model.requests)
            await user.press("S")
        await worked(user)
        assert ("No credit" if failing else "Stopped") in user.message
        assert sentences(paths) == []


async def test_a_retracted_turn_sends_its_sentence_to_review(start, paths, model):
    billing(paths)
    async with start(None) as user:
        await build_billing(user, model)
        await user.press("Y")
        await user.press("g j enter")
        await user.press("x")
        await visit_memory(user)
        assert "held back" in user.row("⊘ Billing uses Postgres")
        await user.press("r y")
        assert not any("Postgres" in each for each in sentences(paths))
        await user.press("/")
        await enter(user, "advisory")
        assert "⊘ archived" in user.screen


async def test_topics_are_added_corrected_and_removed(start, paths):
    billing(paths)
    edit_topic(paths, "billing", "Invoices", "The billing service.")
    async with start(None) as user:
        await visit_memory(user, f"{TO_BILLING} t d")
        assert user.app.page.project.turns == 2
        await user.press("u escape d")
        assert load_topics(paths) == []
        await user.press("u T")
        await enter(user, "Launch")
        await enter(user, "The launch post.")
        assert [each.id for each in load_topics(paths)] == ["billing", "launch"]
        assert [each.turns for each in user.app.page.contents.projects] == [3, 1, 4]


async def test_a_model_proposes_topics_within_the_project(start, paths, model):
    talk("s", 1, ("Why is the kafka consumer slow?", "Lag."))
    model.reply = "Kafka: consumers and their lag"
    async with start(None) as user:
        await visit_memory(user, "j j P enter")
        await user.until("Proposed topics")
        await user.press("enter")
        assert [(each.name, len(each.projects)) for each in load_topics(paths)] == [("Kafka", 1)]
        await user.press("u")
        assert load_topics(paths) == []


async def test_labelling_is_priced_and_reports_errors(start, paths, model):
    billing(paths)
    model.script += [Answer("No idea."), Answer("1: billing\n2: billing\n3: billing\n4: billing")]
    async with start(None) as user:
        await visit_memory(user, f"{TO_BILLING} L")
        assert model.requests == []
        await user.press("enter")
        await worked(user)
        assert "rule's labels stand" in user.message
        await user.press("L")
        await user.press("enter")
        await worked(user)
        assert user.app.page.project.turns == 4


async def test_a_hit_is_cited_into_the_cursors_node(start, paths):
    billing(paths)
    async with start(node="order", size=NARROW) as user:
        await visit_memory(user, "/")
        await enter(user, "billing")
        assert user.screen.index("≡ Billing") < user.screen.index("What does the billing")
        await user.press("j c u c 1")
        (note,) = [node for node in user.canvas.nodes.values() if node.question.startswith("Quoted from")]
        assert [wire.target for wire in user.canvas.wires.values() if wire.source == note.id] == ["order"]


async def test_files_edited_outside_are_picked_up_and_damage_is_reported(start, paths):
    billing(paths)
    async with start(None) as user:
        await visit_memory(user, "g")
        put(profile.path_of(paths, "preferences"), "- From an editor")
        await user.until("From an editor")
        path = put(dossier_path(paths, "billing"), b"caf\xc3\xa9 \xff")
        await user.until("✗ damaged")
        await user.press(f"{TO_BILLING} B")
        assert "not Unicode text" in user.message
        assert path.read_bytes() == b"caf\xc3\xa9 \xff"


async def test_reading_memory_does_not_look_like_a_change(start, paths, store):
    billing(paths)
    async with start(None) as user:
        await visit_memory(user, f"{TO_BILLING} B Y")
        before = stamp(user.app.services)
        user.app.page.refresher.start()
        await refreshed(user)
        await user.app.page.reload()
        assert stamp(user.app.services) == before


async def test_an_unfinished_edit_is_there_at_the_next_start(start):
    async with start(None) as user:
        await visit_memory(user, "w")
        await user.type("Answer in French")
    async with start(None) as user:
        await visit_memory(user, "w")
        assert "Answer in French" in user.screen
