from contextlib import closing

from tests.graphs import edited, sent
from thoughtdag.core.graph import wiring
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.store.store import Store
from thoughtdag.services.example import example, open_example


def test_following_the_guide_takes_the_wrong_turn_out():
    canvas = Canvas().apply(example())
    pruned = edited(canvas, wiring.switch, "spread", "order", False)
    assert ["700 GB" in " ".join(sent(each, "order")) for each in (canvas, pruned)] == [True, False]
    assert (canvas.stale, pruned.stale) == (set(), {"order"})
    assert {node.version.origin for node in canvas.nodes.values()} == {"example"}


def test_the_example_is_made_again_only_once_it_is_gone(paths):
    with closing(Store(paths)) as store:
        first = open_example(store).id
        assert open_example(store).id == first
        store.delete(first)
        assert open_example(store).id != first
