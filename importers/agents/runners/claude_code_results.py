"""This reads the result of one of Claude Code's calls, which may hold the user's words among its own."""

import re
from datetime import datetime

from ....core.history.records import NOT_RUN, ToolCall
from .. import details
from ..details import at, text_at
from ..error_lines import key_lines, plain, shows_failure, tells_of_error
from ..outcomes import needs_output, read_interrupted, read_output
from ..transcript import TEXT_LIMIT, Transcript
from ..typed_json import LenientRecords
from .claude_code_records import Block, Outcome, Record

INTERRUPT = "[Request interrupted by user"
PLAN_TOOLS = ("ExitPlanMode", "exit_plan_mode")

_OUTCOMES = LenientRecords(Outcome)
_WITH_OUTCOME = frozenset({"Write", "Task", "Agent", "Skill", *PLAN_TOOLS})
_REFUSALS = (
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "Permission for this tool use was denied",
    "The agent proposed a plan that was rejected by the user",
    "User rejected",
    "Interrupted by user",
)
_INTERRUPTED = re.compile(rf"(?:Exit code \d+\n)?{re.escape(INTERRUPT)}").match
_REASON = re.compile(r"[^\n]*?(?:[Tt]he user said|following reason for the rejection):(.*)", re.DOTALL).match
_AFTERWORD = re.compile(r"\n(?:Note: The user's next message may contain|<system-reminder>)")
_CLARIFYING = "The user wants to clarify these questions"
_ANSWERED_SO_FAR = re.compile(
    r'^- "(.*)"\n(?: +\(No answer provided\)\n)?((?: +(?:Answer|User notes): .*\n)+)', re.M
)
_LABELS = re.compile(r"^ +(?:Answer|User notes): ", re.MULTILINE)
_PAIRS = re.compile(r'"([^"]*)"="(.*?)"(?=, "|\. [A-Z]|\.?$| selected preview:| (?:user )?notes:)', re.DOTALL)
_NEVER_STARTED = re.compile(
    r"<tool_use_error>|Claude requested permissions|Permission (?:to use|for this action)"
    r"|This (?:Bash )?command (?:requires approval|contains multiple operations)"
    r"|.{1,300} was blocked\. For security"
).match
_WITH_BARE_REFUSALS = re.compile(r"2\.0\.(?:[12]?\d|3[0-6])").fullmatch
_ASK_LEAVE = frozenset({"Bash", "Edit", "MultiEdit", "Write", *PLAN_TOOLS})
_PRINTED = re.compile(r"(?i)^(?:exit code|command |<|\S+: )|\b(?:hook|failed|blocked)\b|\x1b").search
_TYPING_SECONDS = 3
_TAGS = re.compile(r"</?(?:tool_use_error|error|bash-stdout|bash-stderr)>")


def read_result(log: Transcript, record: Record, block: Block) -> ToolCall | None:
    id = block.tool_use_id
    place = log.waiting.get(id)
    if place is None or (call := log.result(id, not block.is_error)) is None:
        return None
    if needs_output(call):
        _read_text(log, record, call, _text(block))
    everywhere = log.notes.pop(f"everywhere {id}", False)
    if call.ok and call.name == "AskUserQuestion":
        call.words = _answers(details.decoded(record.tool_use_result), _text(block))[:TEXT_LIMIT]
    elif call.ok and (everywhere or call.name in _WITH_OUTCOME) and record.tool_use_result:
        _read_outcome(log, place[0], call, _OUTCOMES.decode_or(record.tool_use_result, Outcome()))
    return call


def read_user_output(log: Transcript, id: str, text: str) -> None:
    """The log holds no exit status for the user's own command, so only what it printed can show a failure."""
    text = _TAGS.sub("\n", text).strip().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    if call := log.result(id, not shows_failure(plain(text))):
        call.unchecked = True
        read_output(call, text)
        if log.detail:
            details.returned(call, text)


def _text(block: Block) -> str:
    return details.text_of(details.decoded(block.content))


def _read_text(log: Transcript, record: Record, call: ToolCall, text: str) -> None:
    bare = _TAGS.sub("", text)
    if call.ok:
        call.unchecked = call.unchecked or text.startswith("Command running in background")
        read_output(call, bare)
    elif _INTERRUPTED(text) or bare.endswith("Command was aborted before completion"):
        read_interrupted(call, bare)
    elif text.startswith(_REFUSALS) or record.tool_denial_kind == "user-rejected":
        call.rejected, call.words = True, _reason(text)[:TEXT_LIMIT]
    elif call.name == "Bash" and _NEVER_STARTED(text):
        call.error = NOT_RUN + key_lines(plain(bare))
    elif _is_bare_refusal(log, record, call, text):
        call.rejected, call.words = True, text.strip()
    else:
        read_output(call, bare)
    call.script = ""


def _is_bare_refusal(log: Transcript, record: Record, call: ToolCall, text: str) -> bool:
    """The first editor extensions logged the words of a refusal as the call's error, with no mark at all.

    So they are known by elimination: a few lines that no program would print, after time to type them.
    """
    if not _WITH_BARE_REFUSALS(record.version) or call.name not in _ASK_LEAVE:
        return False
    if len(text) > 1000 or text.count("\n") > 2 or " " not in text or _PRINTED(text) or tells_of_error(text):
        return False
    try:
        waited = datetime.fromisoformat(record.timestamp) - datetime.fromisoformat(log.notes["called"])
    except (KeyError, TypeError, ValueError):
        return False
    return waited.total_seconds() >= _TYPING_SECONDS


def _reason(text: str) -> str:
    found = _REASON(text)
    words = _AFTERWORD.split(found[1], 1)[0].strip() if found else ""
    if not words.startswith(_CLARIFYING):
        return words
    answered = _ANSWERED_SO_FAR.findall(words + "\n")
    return "\n".join(f"{question} → {_LABELS.sub('', answer).strip()}" for question, answer in answered)


def _answers(outcome: object, text: str) -> str:
    """It gives a line for each question, with what was chosen or typed."""
    if at(outcome, "afkTimeoutMs"):
        return ""  # the dialog closed by itself
    answers = at(outcome, "answers")
    lines = []
    for question, answer in answers.items() if isinstance(answers, dict) else _PAIRS.findall(text):
        chosen = ", ".join(map(str, answer)) if isinstance(answer, list) else details.text_of(answer)
        notes = text_at(outcome, "annotations", question, "notes")
        if typed := [each for each in (chosen, notes) if each and each != "(notes only)"]:
            lines.append(f"{question} → {'; '.join(dict.fromkeys(typed))}")
    return "\n".join(filter(None, [*lines, text_at(outcome, "response")]))


def _read_outcome(log: Transcript, position: int, call: ToolCall, outcome: Outcome) -> None:
    if outcome.agent_id:
        call.subthread = f"agent-{outcome.agent_id}"
    # Some versions keep the plan in a file and log it only now. The user may also have edited it.
    if outcome.plan and outcome.plan.strip() not in map(str.strip, log.turn(position).said):
        log.say(position, outcome.plan)
    for touch in call.touches:
        if outcome.type == "update":
            touch.kind = "edit"
        if signs := [line[:1] for hunk in outcome.structured_patch for line in hunk.lines]:
            touch.added, touch.removed = signs.count("+"), signs.count("-")
