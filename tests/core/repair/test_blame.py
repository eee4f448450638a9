from types import SimpleNamespace

from tests.core.repair.test_damage import RECALL, RECALLED
from tests.graphs import build
from thoughtdag.core.graph.model import Step
from thoughtdag.core.jobs.gauge import Gauge
from thoughtdag.core.repair.blame import Blame


def test_each_trial_lacks_its_own_suspect_and_nothing_else():
    canvas = build(
        "a>b>c>file>d",
        b={"origin": "agent", "steps": (Step("1", "text", "b."), Step("2", "user", "Go on."))},
        c={"without": ("a",)},
        file={"in_place": True, "files": {"make": "2 failed"}},
        d={"recall": RECALL, "signposted": True},
    )
    canvas.blobs.update(RECALLED)
    blame = Blame(canvas, "d", SimpleNamespace(known_gauge=Gauge))
    assert [each.id for each in blame.suspects] == ["e", "b", "c", "file"]
    for place, suspect in enumerate(blame.suspects):
        others = [
            part.content
            for part in blame.request.parts
            if (part.layer != "memory" if suspect.recalled else part.node != suspect.id)
        ]
        assert [part.content for part in blame.without(frozenset([place])).parts] == others
