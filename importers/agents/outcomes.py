"""This reads what the index keeps of a call's result: the key lines of a failure, and the commits made."""

import re

from ...core.history.records import Commit, ToolCall

_COMMITTED = re.compile(r"^\[[^\]\n]*?\b([0-9a-f]{7,40})\] (.+)$", re.MULTILINE)


def needs_output(call: ToolCall) -> bool:
    """Most of a log's bytes are results that say nothing to the index, so a reader decodes only these."""
    return call.ok is False or "commit" in call.command


def read_output(call: ToolCall, output: str) -> None:
    """Call it once `ok` and `rejected` are set."""
    if call.ok is False and not call.rejected:
        call.error = output[-1000:]
    call.commits = (
        [Commit(*found) for found in _COMMITTED.findall(output)] if "commit" in call.command else []
    )
