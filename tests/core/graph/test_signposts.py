"""The rules that hold for new turns only."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tests.graphs import answered, build, edited, random_content, sent
from thoughtdag.core.graph import edits, lessons
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.recall import Item, Recall
from thoughtdag.core.graph.signposts import MERGE
from thoughtdag.core.materials.drafts import Draft


def asked(canvas, *parents, **fields):
    change = Draft("new?", parents, **fields).as_turn(canvas)
    canvas = canvas.apply(change)
    return edited(canvas, answered, change.subject, "new."), change.subject


def request(canvas, *parents, **fields):
    return sent(*asked(canvas, *parents, **fields))


def test_a_merge_says_where_each_branch_starts():
    assert request(build("a>b>c a>d"), "c", "d") == [
        *("a?", "a.", "[Branch 1 starts here, after “a?”.]", "b?", "b.", "c?", "c."),
        *("[Branch 2 starts here, after “a?”.]", "d?", "d.", MERGE, "new?"),
    ]


def test_the_turns_after_a_merge_begin_with_its_request():
    canvas, merge = asked(build("a b"), "a", "b")
    assert sent(canvas, merge)[0] == "[Branch 1 starts here, as a conversation of its own.]"
    assert request(canvas, merge) == [*sent(canvas, merge), "new.", "new?"]


def test_an_old_merge_and_parents_that_are_no_branches_get_no_signpost():
    assert sent(build("a>b>d a>c>d"), "d") == ["a?", "a.", "b?", "b.", "c?", "c.", "d?"]
    assert request(build("a>b note"), "a", "b", "note") == [
        "[Note]\nnote text",
        "a?",
        "a.",
        "b?",
        "b.",
        "new?",
    ]


def test_a_merge_or_a_reference_names_a_turn_that_was_ruled_out():
    canvas = build("a>b a>c b~d", b={"mark": "ruleout"})
    line = "[The turn “b?” below was ruled out.]"
    assert request(canvas, "b", "c")[2].endswith(line)
    assert request(canvas, "d")[0].startswith(f"{line}\n[Reference: b?]")
    assert line not in str(sent(canvas, "d")) + str(request(canvas, "b"))


def test_recall_stands_just_before_the_question_and_the_profile_first():
    recall = Recall(
        (Item("p", "profile", "", "[Memory]\n- Be brief.", 9), Item("e", "excerpt", "", "old", 2))
    )
    first, *middle, recalled, question = request(build("a"), "a", recall=recall)
    assert first.startswith("[Memory]") and middle == ["a?", "a."]
    assert recalled.startswith("[Recall]") and question == "new?"


def test_leaving_out_holds_from_here_on_and_stales_nothing():
    canvas, id = asked(build("note>a>b c~b"), "b", without=("note", "a", "c"))
    assert request(canvas, id) == ["b?", "b.", "new?", "new.", "new?"]
    assert len(sent(canvas, "b")) == 5 and not canvas.stale
    assert request(canvas, id, "note")[0] == "[Note]\nnote text"


def test_a_lesson_goes_once_to_later_questions_on_the_other_branches_of_its_fork():
    canvas = edited(build("r>a>b>c a>d r>e"), lessons.rule_out, "c", "It is not\nthe cache.")
    lesson = "[Note]\nIt is not the cache."
    assert not canvas.stale and lesson not in sent(canvas, "d")
    assert [id for id in "rabcde" if lesson in request(canvas, id)] == ["a", "b", "d"]
    after, id = asked(canvas, "d")
    assert request(after, id).count(lesson) == 1
    note = lessons.lesson_of(canvas, "c").id
    declined, id = asked(canvas, "d", without=(note,))
    assert lesson not in request(declined, id) and declined.between(note, id)
    assert lesson not in request(edited(canvas, edits.mark, "c", ""), "d")


def test_a_lesson_outlasts_its_archived_branch():
    canvas = edited(build("a>b a>c"), lessons.rule_out, "b", "No.")
    assert request(edited(canvas, edits.archive, ["b"]), "c")[0] == "[Note]\nNo."


@given(st.integers(0, 10_000))
def test_signposts_only_add_lines_and_the_price_is_that_of_the_messages(seed):
    random = Random(seed)
    canvas = Canvas().apply(random_content(random))
    parents = tuple(random.sample(sorted(canvas.nodes), 3))
    canvas, id = asked(canvas, *parents, without=(random.choice(sorted(canvas.nodes)),))
    found = compile_request(canvas, id)
    assert found.tokens == sum(part.tokens for part in found.parts)
    assert found.reach.left_out.isdisjoint(found.nodes)
    texts = [part.content for part in found.parts]
    assert any(MERGE in text for text in texts) == any("[Branch 2 starts" in text for text in texts)
