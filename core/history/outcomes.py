"""This reads what the index keeps of a call's result: the key lines of a failure, and the commits made."""

import re
from functools import lru_cache

from .commands import essence, hides_status, may_commit, only_asks
from .commits import commits_made
from .error_lines import key_lines, plain, shows_failure, states_error, tells_of_error
from .observations import is_command
from .records import EXIT_CODE, ToolCall

# Each agent words the status in its own way, on a line near the start or the end.
_STATUS = re.compile(
    r"^\[?(?:Error: )?(?:(?:Command|Process) exited with code|Exit (?:code|status):?) (-?\d{1,10})\]?\.?$",
    re.IGNORECASE | re.MULTILINE,
)
_EDGE = 300
_NO_OUTPUT = ("(no output)", "Error")
_BUILDS = re.compile(
    r"test|spec|check|lint|build|compile|make|tsc|tsgo|mypy|pyright|clippy|cargo|gradle|mvn|\bvet\b"
).search
# What these print is the text of a file or of the history, in which an error is only quoted.
_SHOWING = frozenset({"cat", "head", "tail", "sed", "awk", "grep", "rg", "find", "ls", "git", "gh", "jq"})


def needs_output(call: ToolCall) -> bool:
    """Most of a log's bytes are results that say nothing to the index, so a reader decodes only these."""
    return call.ok is False or bool(call.script) or (_may_tell(call.command) and is_command(call))


def read_output(call: ToolCall, output: str, status: int | None = None) -> None:
    """Call it once `ok` and `rejected` are set. `status` is for a log that keeps it apart from the output."""
    if not needs_output(call):
        return
    command, call.script, text = call.script or call.command, "", plain(output)
    if is_command(call) and may_commit(command):
        call.commits = commits_made(command, text, bool(call.ok and not call.unchecked and not call.rejected))
    if call.rejected:
        return
    if call.ok is False:
        call.error = _error(call, text, status)
    elif _may_fail_unseen(call.command) and shows_failure(text):
        call.error = key_lines(text)


def read_interrupted(call: ToolCall, output: str) -> None:
    """The user stopped it while it ran. An error that it had printed by then is often why."""
    call.rejected = True
    read_output(call, output)
    if is_command(call) and states_error(text := plain(output)):
        call.error = key_lines(text)


@lru_cache(maxsize=256)
def _may_tell(command: str) -> bool:
    return may_commit(command) or _may_fail_unseen(command)


def _may_fail_unseen(command: str) -> bool:
    """A build or a test that is piped into `tail` exits with 0, however it went."""
    if not (("|" in command or ";" in command) and _BUILDS(command) and hides_status(command)):
        return False
    return any(
        part.program not in _SHOWING and _BUILDS(" ".join(part.words[:5])) for part in essence(command)
    )


def _error(call: ToolCall, text: str, status: int | None) -> str:
    ending = max(0, len(text) - _EDGE)
    if found := _STATUS.match(text) or _STATUS.search(text, ending) or _STATUS.search(text, 0, _EDGE):
        status = int(found[1]) if status is None else status
        text = text[: found.start()] + text[found.end() :]
    if text.strip() in _NO_OUTPUT or (status == 1 and only_asks(call.command) and not tells_of_error(text)):
        text = ""
    return "\n".join(filter(None, [f"{EXIT_CODE}{status}" if status else "", key_lines(text)]))
