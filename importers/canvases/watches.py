"""This maps ThoughtDAG's evaluators and watch edges to reviewers, which a file can only bring paused."""

from typing import Any

import msgspec
from msgspec.structs import replace

from ...core.graph.model import Node, Reviewer
from ...core.graph.reviewers import MOST_ROUNDS


def is_watch(data: dict[str, Any]) -> bool:
    return bool(data.get("isWatch") or data.get("followsTip"))


def _follows(data: dict[str, Any], otherwise: bool = False) -> bool:
    return bool(data.get("autoRerun", otherwise or data.get("evaluatorTrigger") == "auto"))


def reviewer_in(data: dict[str, Any], ours: Reviewer | None) -> Reviewer | None:
    """Their `autoRerunRounds` counts the reruns after one answer, so it is not our limit."""
    if not (ours or data.get("isEvaluator")):
        return None
    ours = ours or Reviewer()
    limit = min(max(ours.limit, 1), MOST_ROUNDS)
    return Reviewer(_follows(data, ours.follows), True, limit, min(max(ours.used, 0), limit))


def as_reviewer(node: Node) -> Node:
    """A watch edge makes a reviewer of its target, even if the file does not call that an evaluator."""
    if node.reviewer:
        return node
    data = msgspec.json.decode(node.foreign)["data"]
    return replace(node, reviewer=Reviewer(_follows(data), paused=True))


def node_fields(reviewer: Reviewer) -> dict[str, bool]:
    """One that was paused here does not run there, unless its file said so when it came."""
    return {"isEvaluator": True} | ({"autoRerun": True} if reviewer.active else {})


def edge_fields(reviewer: Reviewer | None, data: dict[str, Any]) -> dict[str, Any]:
    """An imported edge keeps the fields that it came with, until its reviewer is made to follow."""
    if reviewer and (reviewer.active or (reviewer.follows and not is_watch(data))):
        return data | {"isWatch": True, "followsTip": True}
    return data if is_watch(data) else data | {"isWatch": True}
