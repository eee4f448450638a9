"""These records define the benchmark's cases and traces.

A case is a graph, the operations that make each condition of it, and the right answer.
"""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, field

from ...base.json_values import pick
from ...models.call import CAPPED, CLEAN

REPAIRS = ("source_prune", "subgraph_prune", "recompute_descendants")
CONDITIONS = ("clean", "polluted", *REPAIRS)
NEUTRAL = "neutral_matched"

# An id becomes part of a file's name, so it can hold no dot and no slash.
CaseId = Annotated[str, Meta(pattern=r"^[a-z0-9-]+\Z", max_length=120)]


class Content(Struct, frozen=True):
    question: str
    answer: str


class Turn(Struct, frozen=True):
    id: Annotated[str, Meta(min_length=1)]
    role: str
    content: Content


class Edge(Struct, frozen=True):
    source: str = field(name="from")
    target: str = field(name="to")


class Graph(Struct, frozen=True):
    nodes: list[Turn]
    edges: list[Edge]


class Operation(Struct, frozen=True, omit_defaults=True):
    op: Literal["add_edge", "remove_edge", "remove_node"]
    source: str = field(name="from", default="")
    target: str = field(name="to", default="")
    id: str = ""


class Condition(Struct, frozen=True, omit_defaults=True):
    graph_ops: list[Operation]
    recompute_nodes: list[str] = []


class Construction(Struct, frozen=True):
    language: str = "en"
    entity_type: str = "symbolic"
    pollution_operator: str | None = None
    propagation_depth: int = 0
    family_id: str = ""


class Case(Struct, frozen=True, kw_only=True):
    format: Literal["thoughtdag-benchmark-case"] = "thoughtdag-benchmark-case"
    version: int = 2
    id: CaseId
    track: str = "repair"
    source: dict[str, Any] = {}
    construction: Construction
    graph: Graph
    conditions: dict[str, Condition]
    scorer: dict[str, Any]

    @property
    def final(self) -> str:
        return next(turn.id for turn in self.graph.nodes if turn.role == "final-question")

    def names(self, neutral: bool = False) -> list[str]:
        """The conditions to run."""
        names = [name for name in CONDITIONS if name in self.conditions]
        return [*names, NEUTRAL] if neutral else names

    def recomputed(self, condition: str) -> list[str]:
        return [] if condition == NEUTRAL else self.conditions[condition].recompute_nodes


class Gold(Struct, frozen=True, omit_defaults=True):
    case_id: str
    gold_answer: str
    accept_also: list[str] = []
    distractor_markers: list[str] = []


class Item(NamedTuple):
    case: Case
    gold: Gold


class Library(NamedTuple):
    """The repair cases of one folder, or of one seed."""

    items: dict[str, Item]  # by id
    suites: dict[str, list[str]]  # of ids


class Step(Struct, frozen=True, omit_defaults=True, kw_only=True):
    kind: Literal["recompute", "final"]
    node: str = ""
    prompt_hash: str = ""
    messages: list[Any] = []
    raw_response: dict[str, Any]  # shaped as a chat completion, whichever API streamed it
    intervention: dict[str, Any] = {}
    runtime: dict[str, Any] = {}
    execution: dict[str, Any] = {}

    @property
    def text(self) -> str:
        return pick(str, self.raw_response, "choices", 0, "message", "content") or ""

    @property
    def _finish(self) -> str:
        return (pick(str, self.raw_response, "choices", 0, "finish_reason") or "").lower()

    @property
    def capped(self) -> bool:
        return self._finish in CAPPED

    @property
    def failed(self) -> bool:
        """We write no such step, but another harness may have recorded an error as a response."""
        return not (self.capped or self._finish in CLEAN or (self.text and not self._finish))

    @property
    def input_tokens(self) -> int | None:
        return pick(int, self.raw_response, "usage", "prompt_tokens")


class Trace(Struct, frozen=True, omit_defaults=True, kw_only=True):
    case_id: str
    condition: str
    run_id: str = ""
    steps: Annotated[list[Step], Meta(min_length=1)]
    failed_attempts: list[str] = []
    evaluation: dict[str, Any] = {}  # as scored at the time; scoring never reads it


class Unfinished(Struct):
    """What a condition has cost so far, kept so that a resume does not pay for it again."""

    steps: list[Step] = []
    failed_attempts: list[str] = []


Traces = dict[tuple[str, str], Trace]  # by case and condition
