"""This module decides which model answers a turn.

A turn that is pinned to an endpoint goes to that server or nowhere.
"""

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import excerpt
from ..graph.canvas import Canvas, Change
from ..graph.edits import quoted, set_model
from ..graph.model import Node
from .connections import Connections
from .endpoint import Model, origin_of


def model_for(connections: Connections, node: Node, override: str = "") -> Model:
    if override or not node.model:
        return connections.resolve(override)
    if node.model_suggested and not _is_connected(connections, node.model):
        return connections.resolve()
    if not node.server:
        return connections.resolve(node.model)
    prefix, _, name = node.model.partition("/")
    # The server counts, and not its name, which may have changed or been given to another.
    endpoints = sorted(connections.endpoints.values(), key=lambda each: each.name != prefix)
    if endpoint := next((each for each in endpoints if origin_of(each.url) == node.server), None):
        return Model(endpoint, name)
    raise Problem(
        f"Not sent: {quoted(node)} is pinned to {excerpt(node.model, 80)} at {excerpt(node.server, 80)}, "
        "which is no longer connected. Connect it again, or choose another model for this turn."
    )


def with_server(connections: Connections, node: Node) -> Node:
    """The node, with the server that its pin's endpoint stands for today."""
    prefix, _, name = node.model.partition("/")
    endpoint = connections.endpoints.get(prefix)
    if node.server or node.model_suggested or not (name and endpoint):
        return node
    return replace(node, server=origin_of(endpoint.url))


def pin(canvas: Canvas, id: str, spec: str, connections: Connections) -> Change:
    return with_servers(connections, set_model(canvas, id, spec))


def with_servers(connections: Connections, change: Change) -> Change:
    return change.put(*(with_server(connections, node) for node in change.nodes.values() if node))


def substitution(connections: Connections, node: Node) -> str:
    """A notice, if the default model answers in place of the one that the turn's file names."""
    if not node.model_suggested or _is_connected(connections, node.model):
        return ""
    return (
        f"The file names the model {excerpt(node.model, 80)}, which is not connected, so the default answers."
    )


def _is_connected(connections: Connections, spec: str) -> bool:
    prefix, _, name = spec.partition("/")
    default = connections.default
    return bool(name and prefix in connections.endpoints) or (default is not None and default.name == spec)
