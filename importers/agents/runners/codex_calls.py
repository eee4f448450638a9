"""This reads Codex's tool calls, which may be logged as asked for, as carried out, or both.

`Transcript.notes` holds `cwd`; `answered`, the ids of the latest calls that have their output; and
`scripts`, the files that each running script has yet to patch. A reading in detail adds `attempts`,
which holds their diffs. `running` leads from a process to the call that started it, `polls` from a call to
the process that it asks after, and `spawns` from a call that starts a subagent to its place.
"""

import re
import shlex
from urllib.parse import unquote

from msgspec import Raw

from ....core.history import outcomes
from ....core.history.records import ToolCall, Touch
from .. import details, touches
from ..shell import touches_of
from ..transcript import TEXT_LIMIT, Transcript
from .codex_patch import BEGIN, change_diffs, change_touches, patch_diffs, patch_touches, paths_in_script
from .codex_records import ARGUMENTS, Arguments, Item, Payload

SHELL, PATCH = "shell", "apply_patch"
_SHELL_TOOLS = frozenset({"shell", "exec_command", "shell_command", "container.exec"})
_REMEMBERED = 16

_PATCH_COMMAND = re.compile(r"\s*+(?:cd ([^&\n]++)&&\s*+)?apply_?patch\s").match
# These look at an output while it is still JSON: most of a log is output, and little of it says how it went.
_EXIT_AT_END = re.compile(rb'\\"metadata\\": ?\{[^{}]*?\\"exit_code\\": ?(-?\d+)').search
_EXIT_AT_START = re.compile(rb'(?:"|\\n)(?:Exit code:|Process exited with code) (-?\d+)').search
_RUNNING = re.compile(rb"Process running with session ID (\d+)").search
_REFUSED = re.compile(
    rb'"(?:(?:Wall time: [^\\]*\\n)?aborted'
    rb"|(?:\w+ ){0,2}(?:failed|rejected)|unsupported call|error:|request_user_input was cancelled)"
).match
_BY_USER = re.compile(
    r"(?:Wall time: .*\n)?aborted(?: by user|$)|(?:exec command |patch )?rejected by user"
    r"|request_user_input was cancelled|\w+ failed(?s:.*)Rejected\(\W*[\w ]{0,20}rejected by user"
).match
_PREAMBLE = re.compile(r"\A(?:Chunk ID|Exit code|Wall time): (?:.*\n){1,6}?Output:\n?").sub
_PATCH_FAILED = b"apply_patch verification failed"
_MARGIN = 240


def requested(log: Transcript, position: int, call: Payload) -> None:
    name, cwd = call.name, log.notes.get("cwd", "")
    if name == "exec":  # JavaScript around the real tools, which are logged as they finish
        if paths := paths_in_script(call.input, cwd):
            _remember(log, "scripts", call.call_id, paths)
            scripts = log.notes["scripts"]
            if log.detail:
                attempts = log.notes.get("attempts", {}) | {call.call_id: _attempts(call.input, cwd)}
                log.notes["attempts"] = {id: diffs for id, diffs in attempts.items() if id in scripts}
        return
    arguments = call.action or _arguments(call.arguments)
    if name == PATCH:
        patch = call.input or arguments.input
        if (made := log.call(position, call.call_id, PATCH, "", patch_touches(patch, cwd))) and log.detail:
            patched(made, patch, cwd, cwd)
    elif name in _SHELL_TOOLS or call.type == "local_shell_call":
        if folder := arguments.workdir or arguments.working_directory:
            cwd = touches.absolute(folder, cwd)
        command = arguments.command or arguments.cmd
        if (made := log.call(position, call.call_id, *_command(command, cwd))) and log.detail:
            _spell_out(log, made, command or call.arguments, cwd)
    elif call.type == "web_search_call":
        opened = [touches.fetched(arguments.url)] if arguments.url else []
        log.call(position, call.call_id, "web_search", arguments.query or "", opened)
        log.result(call.call_id, True)
    else:
        seen = [touches.read(arguments.path, cwd)] if name == "view_image" and arguments.path else []
        made = log.call(position, call.call_id, name, arguments.query or arguments.task_name, seen)
        if log.detail:
            details.asked(made, call.arguments or call.input, cwd)
        if name == "write_stdin":
            _remember(log, "polls", call.call_id, str(arguments.session_id))
        elif name == "spawn_agent" and made:
            _remember(log, "spawns", call.call_id, list(log.waiting[call.call_id]))


def _remember(log: Transcript, subject: str, id: str, value: object) -> None:
    latest = log.notes.setdefault(subject, {})
    latest[id] = value
    if len(latest) > _REMEMBERED:
        del latest[next(iter(latest))]


def answered(log: Transcript, position: int, result: Payload) -> None:
    id = result.call_id
    if call := log.pending(id):
        if log.detail:
            returned(call, result.output)
        ok = _succeeded(result.output, call.name)
        if call.name == "write_stdin":
            _follow_process(log, log.notes.get("polls", {}).pop(id, ""), result.output)
            ok = ok is not False  # the asking is over, even if the process is not
        if ok is not None:
            _settle(log, id, ok, result.output)
        elif process := _RUNNING(_head(result.output)):
            call.rejected = False
            _remember(log, "running", process[1].decode(), id)
        return
    paths = log.notes.get("scripts", {}).pop(id, None)
    attempts = log.notes.get("attempts", {}).pop(id, {})
    if paths and _PATCH_FAILED in bytes(result.output):
        # A patch that fails inside a script leaves no item of its own.
        log.call(position, id, PATCH, "", [Touch("edit", path) for path in paths])
        if call := log.result(id, False):
            outcomes.read_output(call, _printed(result.output))
        if call and log.detail:
            call.diff = details.limited("\n".join(attempts[path] for path in paths if path in attempts))
            returned(call, result.output)


def _follow_process(log: Transcript, process: str, output: Raw) -> None:
    """A slow command's further output, and its exit code, come in the answers to later calls."""
    id = log.notes.get("running", {}).get(process)
    if id is None or (call := log.pending(id)) is None:
        return
    if log.detail:
        details.returned(call, [_PREAMBLE("", call.output), _PREAMBLE("", _printed(output))])
    if code := _EXIT_AT_START(_head(output).partition(b"Output:")[0]):
        del log.notes["running"][process]
        _settle(log, id, code[1] == b"0", output)


def _settle(log: Transcript, id: str, ok: bool, output: Raw) -> None:
    if (call := log.result(id, ok)) is None:
        return
    recent = log.notes.setdefault("answered", [])
    recent.append(id)
    del recent[:-_REMEMBERED]
    call.rejected = bool(not ok and _REFUSED(_head(output)) and _BY_USER(_printed(output)))
    if call.name == "request_user_input":
        call.words = _answers(details.decoded(_printed(output)))
    elif call.name == "spawn_agent":
        call.subthread = call.subthread or details.text_at(details.decoded(_printed(output)), "agent_id")
    if outcomes.needs_output(call):
        outcomes.read_output(call, _PREAMBLE("", _printed(output)))


def _answers(result: object) -> str:
    questions = details.at(result, "answers")
    chosen = (
        [details.at(each, "answers") for each in questions.values()] if isinstance(questions, dict) else []
    )
    texts = [text for each in chosen if isinstance(each, list) for text in each if isinstance(text, str)]
    return "\n".join(text.removeprefix("user_note: ") for text in texts)[:TEXT_LIMIT]


def carried_out(log: Transcript, position: int, item: Item) -> None:
    id, cwd = item.id or item.call_id, log.notes.get("cwd", "")
    if id in log.notes.get("answered", ()):
        return
    ok = item.status in ("completed", "") and not item.exit_code and item.success is not False
    if item.type in ("FileChange", "patch_apply_end"):
        name, command, touched = PATCH, "", change_touches(item.changes, cwd)
        patched = {touches.absolute(path, cwd) for path in item.changes}
        for paths in log.notes.get("scripts", {}).values():
            paths[:] = [path for path in paths if path not in patched]
    elif item.type in ("CommandExecution", "exec_command_end"):
        cwd = unquote(item.cwd.removeprefix("file://")) if item.cwd.startswith("file://") else item.cwd or cwd
        name, command, touched = _command(item.command, cwd)
        touched = touched or [
            touches.read(part.path, cwd) for part in item.parsed_cmd if part.type == "read" and part.path
        ]
    elif item.type == "ImageView":
        name, command, touched = "view_image", "", [touches.read(item.path, cwd)] if item.path else []
    else:
        name, command, touched = item.tool, "", []
    if id not in log.waiting:
        log.call(position, id, name, command, touched)
    if (call := log.result(id, ok)) and touched:
        call.touches = touched
    if call and log.detail:
        if item.command:
            _spell_out(log, call, item.command, cwd)
        _add_result(call, item, log.notes.get("cwd", ""))
    if call:
        # A policy or a reviewing model can decline a call too, and then says why.
        call.rejected = item.status == "declined" and bool(_BY_USER(_reported(item) or "rejected by user"))
        if outcomes.needs_output(call):
            outcomes.read_output(call, _reported(item))


def spawned(log: Transcript, item: Item) -> None:
    place = log.notes.get("spawns", {}).get(item.id)
    if place and (child := item.agent_thread_id or next(iter(item.receiver_thread_ids), "")):
        log.turn(place[0]).calls[place[1]].subthread = child


def cut_short(log: Transcript, position: int) -> None:
    """The user stopped the turn. A command that went to the background runs on, and may yet report."""
    running = log.notes.get("running", {}).values()
    for id, (turn, place) in log.waiting.items():
        if turn == position and id not in running:
            log.turn(turn).calls[place].rejected = True


def _spell_out(log: Transcript, call: ToolCall, command: str | list[str], cwd: str) -> None:
    text, patch_folder = _unwrapped(command, cwd)
    if patch_folder is not None:
        patched(call, text, patch_folder, log.notes.get("cwd", ""))
    elif text != call.command:
        call.arguments = details.limited(text)


def _arguments(text: str) -> Arguments:
    try:
        return ARGUMENTS.decode(text) if text else Arguments()
    except ValueError:  # the model wrote them, so they need not be JSON
        return Arguments()


def _command(command: str | list[str], cwd: str) -> tuple[str, str, list[Touch]]:
    """The tool's name, the command and its touches."""
    text, patch_folder = _unwrapped(command, cwd)
    if patch_folder is not None:
        return PATCH, "", patch_touches(text, patch_folder)
    return SHELL, text, touches_of(text, cwd)


def _unwrapped(command: str | list[str], cwd: str) -> tuple[str, str | None]:
    """It gives the command as one text, and a patch's folder. Older models send patches through the shell."""
    if isinstance(command, list):
        if len(command) == 3 and command[1] in ("-lc", "-c"):
            command = command[2]
        else:
            command = " ".join(command) if command[:1] in ([PATCH], ["applypatch"]) else shlex.join(command)
    if BEGIN in command and (start := _PATCH_COMMAND(command)):
        if start[1]:
            cwd = touches.absolute(start[1].strip(" '\""), cwd)
        return command, cwd
    return command, None


def _head(output: Raw) -> bytes:
    return memoryview(output)[:_MARGIN].tobytes()


def _succeeded(output: Raw, tool: str) -> bool | None:
    """None while the command is still running."""
    head = _head(output)
    if head.startswith(b'"{') and (code := _EXIT_AT_END(memoryview(output)[-_MARGIN:].tobytes())):
        return code[1] == b"0"
    preamble = head.partition(b"Output:")[0]
    if code := _EXIT_AT_START(preamble):
        return code[1] == b"0"
    if _RUNNING(preamble):
        return None
    return b"Success. Updated the following files" in head if tool == PATCH else not _REFUSED(head)


_PATCHES = re.compile(r"\*\*\* Begin Patch(?:(?!\*\*\* (?:Begin|End) Patch).)*+", re.DOTALL).findall
_ESCAPES = re.compile(r"\\([nt\\\"'`$])").sub


def patched(call: ToolCall, patch: str, cwd: str, root: str) -> None:
    call.diff = details.limited("\n".join(patch_diffs(patch, cwd, root).values()))
    if not call.diff:  # it is malformed, and so can only be shown as it is
        call.arguments = details.limited(patch)


def _attempts(script: str, cwd: str) -> dict[str, str]:
    """The diffs of the patches in JavaScript's string literals, by path."""
    found: dict[str, str] = {}
    for literal in _PATCHES(script):
        patch = _ESCAPES(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal)
        found |= {path: details.limited(diff) for path, diff in patch_diffs(patch, cwd, cwd).items()}
    return found


def returned(call: ToolCall | None, output: Raw) -> None:
    details.returned(call, _printed(output))


def _printed(output: Raw) -> str:
    result = details.decoded(output)
    # Older versions wrap the text in JSON, beside the exit code.
    wrapped = details.decoded(result) if isinstance(result, str) and result.startswith("{") else None
    return details.text_of(details.at(wrapped, "output") if details.at(wrapped, "metadata") else result)


def _add_result(call: ToolCall, item: Item, root: str) -> None:
    if item.changes:
        call.diff = details.limited("\n".join(change_diffs(item.changes, root)))
    if item.arguments and not call.arguments:
        details.asked(call, details.decoded(item.arguments), root)
    details.returned(call, _reported(item) or call.output)


def _reported(item: Item) -> str:
    printed = details.decoded(item.aggregated_output) or list(
        map(details.decoded, (item.stdout, item.stderr))
    )
    result, error = details.decoded(item.result), details.decoded(item.error)
    results = (
        printed,
        details.at(result, "content") or result,
        details.decoded(item.content_items),
        details.at(error, "message") or error,
        "[image]" if item.type == "ImageView" else "",
    )
    return "\n".join(filter(None, map(details.text_of, results)))
