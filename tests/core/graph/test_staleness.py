from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import answered, build, edited, random_content, random_edit, sent
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.staleness import find_stale, fingerprints
from thoughtdag.core.graph.walk import reach

seeds = st.integers(0, 2**32).map(Random)


def upstream(canvas, id):
    """The messages before the turn's own question, in their layers."""
    parts = compile_request(canvas, id, stale=()).parts
    return [
        (part.layer, part.role, part.content) for part in parts[: None if canvas.nodes[id].archived else -1]
    ]


def substance(messages):
    """Without what order alone decides: where materials and references stand, and a twin file's name."""
    files = [text.split("\n", 1)[1] for _, _, text in messages if text.startswith("[File")]
    rest = [message for message in messages if not message[2].startswith("[File")]
    return sorted(files), sorted(rest), [message for message in rest if message[0] == "conversation"]


class Oracle:
    """Staleness by compiling every request, and comparing it with the one that each answer was given."""

    def __init__(self):
        self.written = {}

    def stale(self, canvas, view):
        answers = {id: node for id, node in canvas.nodes.items() if node.answer}
        stale = set()
        for id, node in answers.items():
            today = upstream(canvas, id)
            if view(self.written.setdefault((id, node.answer, node.version.fingerprint), today)) != view(
                today
            ):
                stale.add(id)
        built_on = {id: set(compile_request(canvas, id, stale=()).nodes) for id in answers}
        while more := {id for id in answers if built_on[id] & stale} - stale:
            stale |= more
        return stale


def deepened(before, after):
    """Where a quote became a full reference or the reverse, which counts even if the two read the same."""
    flagged = set()
    for id in before.nodes.keys() & after.nodes.keys():
        old, new = (
            {wire.source: wire.kind for wire, _ in reach(each, id).references} for each in (before, after)
        )
        if any(old.get(source, kind) != kind for source, kind in new.items()):
            flagged |= after.descendants(id)
    return flagged


@settings(max_examples=150)
@given(seeds)
def test_no_change_of_content_is_missed(random):
    canvas, oracle = Canvas().apply(random_content(random)), Oracle()
    for _ in range(20):
        assert oracle.stale(canvas, substance) <= canvas.stale
        canvas = canvas.apply(random_edit(random, canvas))


@settings(max_examples=300)
@given(seeds)
def test_an_edit_flags_only_the_requests_that_it_changes(random):
    before, oracle = Canvas().apply(random_content(random, files=False)), Oracle()
    assert oracle.stale(before, list) == before.stale == set()
    for _ in range(8):
        canvas = before.apply(random_edit(random, before, answering=False))
        assert (
            oracle.stale(canvas, substance)
            <= canvas.stale
            <= oracle.stale(canvas, list) | deepened(before, canvas)
        )


@given(seeds)
def test_reusing_earlier_results_changes_nothing(random):
    canvas = Canvas().apply(random_content(random, 20))
    for _ in range(25):
        canvas = canvas.apply(random_edit(random, canvas))
        if random.random() < 0.6:
            assert canvas.stale == find_stale(canvas)
    everything = fingerprints(canvas)
    assert {id: fingerprints(canvas, [id])[id] for id in canvas.nodes} == everything


def test_a_change_reaches_what_follows_by_path_and_by_reference():
    canvas = build("a>b>c a>d c~e>f b!>g")
    assert edited(canvas, edits.rewrite, "b", answer="other").stale == {"c", "e", "f"}


def test_a_turn_stays_stale_while_one_that_it_was_built_on_is():
    canvas = edited(build("a>b>c"), edits.rewrite, "a", answer="other")
    canvas = edited(canvas, answered, "c", "new")
    assert canvas.stale == {"b", "c"}
    assert edited(canvas, edits.keep_answers, ["b"]).stale == set()


def test_an_archived_turn_is_stale_alone():
    canvas = build("a>b>c", b={"archived": True, "role_mode": "set-next", "role": "critic"})
    assert edited(canvas, edits.set_role, "a", "poet", "set-next").stale == {"b"}


def test_a_quote_of_an_unanswered_turn_carries_no_staleness():
    canvas = build("a>b>c~d", c={"answer": ""})
    assert edited(canvas, edits.set_role, "b", "poet").stale == {"b"}


def test_a_reference_that_a_merge_makes_redundant_no_longer_counts():
    canvas = build("a~b>c a>c", b={"answer": ""})
    assert edited(canvas, wiring.disconnect, "a", "b").stale == set()


def test_the_wire_that_wins_between_two_references_counts():
    canvas = build("r>s s~a s=b a>c b>c")
    canvas = edited(edited(canvas, wiring.disconnect, "s", "a"), wiring.connect, "s", "a", "quote")
    assert canvas.stale == {"c"}


def takeaway(canvas):
    return Change("").put(canvas.nodes["a"].with_version(0, takeaway="in short"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda canvas: wiring.connect(canvas, "a", "d"),
        lambda canvas: wiring.connect(canvas, "a", "d", "full"),
        lambda canvas: wiring.connect(canvas, "s", "d", "full"),
        lambda canvas: wiring.connect(canvas, "note", "d", "quote"),
        lambda canvas: wiring.delete(canvas, ["x"]),
        lambda canvas: edits.mark(canvas, "a", "pivot"),
        lambda canvas: edits.name_branch(canvas, "a", "main"),
        lambda canvas: edits.set_model(canvas, "a", "other"),
        lambda canvas: edits.highlight(canvas, "a", "a"),
        lambda canvas: edits.rewrite(canvas, "x", "other", "other"),
        lambda canvas: edits.set_role(canvas, "r", "poet", "inherit"),
        lambda canvas: edits.set_role(canvas, "x", "overridden", "set-next"),
        takeaway,
    ],
)
def test_edits_that_leave_requests_alone_flag_nothing(edit):
    canvas = build("note>a>x>c>d r>s~c", x={"archived": True}, c={"role": "critic"}, r={"role": "poet"})
    after = edited(canvas, edit)
    assert sent(after, "d") == sent(canvas, "d")
    assert after.stale == set()


def test_the_order_of_the_conversation_counts_but_not_that_of_materials_or_references():
    canvas = build("a>m b>m note1>m note2>m s~m t~m")

    def moved_last(source, kind):
        return edited(edited(canvas, wiring.disconnect, source, "m"), wiring.connect, source, "m", kind)

    assert moved_last("a", "path").stale == {"m"}
    assert moved_last("note1", "path").stale == moved_last("s", "quote").stale == set()


def test_fingerprints_are_the_ones_that_stores_hold():
    canvas = build(
        "a>b>d a>c>d note>c r>s s~e s=f d>g",
        b={"role": "poet", "files": {"x.txt": "x"}},
        c={"passage": "a"},
        d={"excluded": ("x.txt",)},
        g={"included": ("x.txt",)},
    )
    today = fingerprints(canvas)
    assert {id: today[id] for id in "abcdefg"} == {
        "a": 0x0,
        "b": 0x1574A870E0C3858,
        "c": 0x1D112FFC0D6ABDF,
        "d": 0x1DAD6DAA23909185,
        "e": 0x39E5AE8AC2B1C5,
        "f": 0x72205AA2096AE0,
        "g": 0xA2A7FB33DF0314F,
    }
