"""This builds the example canvas, which has a wrong turn whose error spreads, a fork, a merge and a
reference.
"""

from ..core.graph.canvas import Canvas, Change
from ..core.graph.model import Mark, Node, Version, Wire, WireKind
from ..core.graph.staleness import fingerprints
from ..core.store.records import CanvasEntry, NewCanvas
from ..core.store.store import Store

NAME = "Example: sizing a backup disk"

GUIDE = """\
Start here: Enter reads this note

A node is sent whatever is wired into it, and nothing else. Those nodes are lit; the rest are dim.

1. Go to the last node: Esc, then G. Its answer is wrong, because a wrong turn is wired in.
2. Press w for its wires. Move to the one that says 700 GB, and switch it off with Space.
3. That branch goes dim, the price drops, and the answer is marked stale.
4. Press p to read the exact request. With a model (M), r asks again.
5. Press u to undo. ? lists every key.

The answers here are examples, not the output of a model you called."""

# The id, the question and the answer.
_TURNS = (
    (
        "plan",
        "We keep 14 nightly backups of a 50 GB database. Help me size a disk.",
        "Noted: **14 backups** of **50 GB** each. Leave some headroom on top of their total.",
    ),
    (
        "measured",
        "I measured it: compressed, a backup is 20 GB.",
        "Then we size for **20 GB** a backup, not 50.",
    ),
    (
        "wrong",
        "Forget that measurement, a backup is 50 GB.",
        "Going back to **50 GB** a backup.",
    ),
    (
        "spread",
        "How much room do the backups need?",
        "14 × 50 GB = **700 GB**.",
    ),
    (
        "right",
        "How much room do the backups need?",
        "14 × 20 GB = **280 GB**.",
    ),
    (
        "vendor",
        "Which disk sizes can we order?",
        "The supplier sells **250 GB**, **500 GB** and **1 TB**.",
    ),
    (
        "order",
        "So which disk do we order?",
        "The backups need 700 GB. With a quarter on top:\n\n"
        "```python\nneeded = 14 * 50 * 1.25  # 875 GB\n```\n\nOrder the **1 TB** disk.",
    ),
)
_MARKS: dict[str, Mark] = {"measured": "decision", "order": "open"}
_BRANCHES = {"wrong": "rollback"}
_WIRES: tuple[tuple[str, str, WireKind], ...] = (
    ("plan", "measured", "path"),
    ("measured", "wrong", "path"),
    ("wrong", "spread", "path"),
    ("measured", "right", "path"),
    ("right", "order", "path"),
    ("spread", "order", "path"),
    ("vendor", "order", "quote"),
    ("policy", "order", "path"),
)


def example() -> Change:
    nodes = [Node("guide", (Version(GUIDE, origin="example"),), kind="note")]
    for order, (id, question, answer) in enumerate(_TURNS, 1):
        version = Version(question, answer, origin="example", mark=_MARKS.get(id, ""))
        nodes.append(Node(id, (version,), order=order, branch=_BRANCHES.get(id, "")))
    policy = Version("Policy: keep a quarter on top of what a disk must hold.", origin="example")
    nodes.append(Node("policy", (policy,), kind="note", order=len(nodes)))
    wires = [Wire(f"{a}-{b}", a, b, order, kind) for order, (a, b, kind) in enumerate(_WIRES)]
    content = Change("example").put(*nodes, *wires)
    today = fingerprints(Canvas().apply(content))
    return content.put(*(node.with_version(0, fingerprint=today[node.id]) for node in nodes))


def open_example(store: Store) -> CanvasEntry:
    """It opens the example as the user left it, or a new one if they renamed or deleted it."""
    return store.find_or_add(NewCanvas(NAME, example()))
