"""This decides where Codex's turns begin and end, and which of them a record belongs to.

A task is one run of the model. It may have no question, or several if the user typed while it ran.
`Transcript.links` leads from a task to its newest turn. `Transcript.notes` holds:

- `task`, `asked`: the running task's id, and how many questions it has had
- `steered`: the position and time of the latest questions that were typed mid-turn
- `channel`: the type of record that the last text came in, since some versions log it in two
- `lineage`: a digest of all questions so far, which makes keys where tasks have no ids
- `forked_at`, `copying`: when a fork began, and the time of the latest line that it copied
- `held`: the user's messages to the model that no event has repeated yet, each with its time and ordinal
- `early`: the held messages were taken as questions because the log ended there
- `announced`, `echoed`: events gave the latest question, and the texts since
"""

import re
from datetime import datetime
from hashlib import blake2b

from ..transcript import TEXT_LIMIT, Reread, Transcript, moment
from . import codex_calls as calls
from .codex_records import Record
from .codex_words import is_one_block

_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7").match
_UUID_LENGTH = 36
_COPY_PAUSE_MS = 500  # history is copied in one burst
_REMEMBERED = 16


def live(log: Transcript) -> int:
    return log.last if log.session.leaf is None else log.session.leaf


def milliseconds(time: str) -> int:
    try:
        return round(datetime.fromisoformat(time).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return 0


def start_task(log: Transcript, task: str) -> None:
    log.notes["task"], log.notes["asked"] = task, 0
    log.links[task] = live(log)


def end_task(log: Transcript, task: str | None) -> None:
    if not task or task == log.notes.get("task"):
        log.notes.pop("task", None)


def complete(log: Transcript, task: str | None) -> None:
    if (position := live(log)) >= 0 and task in (None, "", log.notes.get("task", task)):
        log.stop(position)
    end_task(log, task)


def position_of(log: Transcript, task: str | None, started_ms: int = 0) -> int:
    """A command can finish after later questions, even after later tasks."""
    position = log.position(task) if task and task != log.notes.get("task") else None
    if position is None:
        position = live(log)
    if started_ms:
        for steered, asked_ms in reversed(log.notes.get("steered", ())):
            if steered == position and started_ms < asked_ms:
                position -= 1
    return position


def hold(log: Transcript, record: Record, text: str) -> None:
    """Most versions repeat a question as an event, which is preferred. Some log only the message."""
    notes = log.notes
    if not text or (log.session.kind == "subthread" and "forked_at" in notes):
        return
    if notes.get("announced"):
        newest = log.turns[-1]
        unanswered = not (newest.said or newest.calls or newest.interrupted)
        if is_one_block(text) or ("task" in notes and notes["asked"]) or ("task" not in notes and unanswered):
            return
    notes.setdefault("held", []).append([text[: TEXT_LIMIT + 1], record.timestamp, record.ordinal])


def release(log: Transcript) -> None:
    """The model has gone on, so no event will come for the messages that are held."""
    notes = log.notes
    notes.pop("early", None)
    for text, time, ordinal in notes.pop("held", ()):
        if notes.get("announced") and "task" not in notes and _is_at_work(log):
            log.remark(live(log), text)
        else:
            ask(log, Record(time, ordinal=ordinal), text, "response")
            notes["announced"] = notes["echoed"] = False


def release_at_end(log: Transcript) -> None:
    """A log without events may end on its question. Should an event follow, the log is read again."""
    notes = log.notes
    if "held" in notes and "task" not in notes and not notes.get("announced"):
        release(log)
        notes["early"] = True


def announce(log: Transcript, record: Record, text: str, channel: str, source_id: str = "") -> None:
    if "early" in log.notes:
        raise Reread
    log.notes.pop("held", None)
    if text:
        ask(log, record, text, channel, source_id)
        log.notes["announced"] = True


def _is_at_work(log: Transcript) -> bool:
    if live(log) < 0:
        return False
    turn = log.turn(live(log))
    return bool(turn.calls) and turn.calls[-1].after == len(turn.said) and not turn.interrupted


def ask(log: Transcript, record: Record, text: str, channel: str, source_id: str = "") -> None:
    notes = log.notes
    if channel not in (notes.get("channel"), "response") and log.turns:
        newest = log.turns[-1]
        if newest.question == text and not (newest.said or newest.calls or newest.interrupted):
            return  # the same question, logged in both ways
    task = notes.get("task", "")
    earlier = notes["asked"] if "task" in notes else 0
    key, inherited = _identity(log, task, earlier, text)
    position = log.ask(
        key,
        text,
        moment(record.timestamp) if record.timestamp else log.session.started,
        live(log),
        source_id=source_id or task,
        ordinal=record.ordinal,
        inherited=inherited,
        mid_turn=earlier > 0,
    )
    log.session.leaf, notes["channel"], notes["asked"] = None, channel, earlier + 1
    if task:
        log.links[task] = position
    if earlier:
        steered = [*notes.get("steered", ()), [position, milliseconds(record.timestamp)]]
        notes["steered"] = steered[-_REMEMBERED:]


def say(log: Transcript, position: int, text: str, channel: str, phase: str | None) -> None:
    if position < 0:
        return
    turn = log.turn(position)
    log.notes["echoed"] = channel != "response"
    if channel == log.notes.get("channel") or text not in turn.said[-1:]:
        log.notes["channel"] = channel
        log.say(position, text)
    if phase == "final_answer":
        log.stop(position)


def lacks_events(log: Transcript) -> bool:
    """Whether the model's own messages must be read. In a task without a question, one is a summary."""
    return not log.notes.get("echoed") and ("task" not in log.notes or log.notes["asked"] > 0)


def interrupt(log: Transcript, task: str | None) -> None:
    # Stopping a compaction or the user's own command does not interrupt the turn before it.
    if ("task" not in log.notes or log.notes["asked"]) and (position := position_of(log, task)) >= 0:
        log.turn(position).interrupted = True
        calls.cut_short(log, position)
    end_task(log, task)


def roll_back(log: Transcript, count: int) -> None:
    position = live(log)
    while count and position >= 0:
        parent = log.turn(position).parent
        position, count = -1 if parent is None else parent, count - 1
    log.session.leaf = position


def follow_copy(log: Transcript, record: Record) -> None:
    """Copied lines get new times, so without ids only a pause shows where a fork's own history starts."""
    now = milliseconds(record.timestamp)
    if now - log.notes["copying"] < _COPY_PAUSE_MS:
        log.notes["copying"] = now
        return
    del log.notes["copying"]
    # A question given on the command line follows the copy at once. Its answer does not.
    if log.turns and not (log.turns[-1].said or log.turns[-1].calls or _UUID7(log.turns[-1].source_id)):
        log.turns[-1].inherited = False


def _identity(log: Transcript, task: str, earlier: int, text: str) -> tuple[str, bool]:
    """A new turn's key, and whether a fork copied it."""
    notes = log.notes
    copied = "copying" in notes
    if len(task) >= _UUID_LENGTH:
        if born := _UUID7(task):  # such an id begins with the time at which it was made
            copied = int(born[1] + born[2], 16) < notes.get("forked_at", 0)
        return f"codex:{task}:{earlier}", copied
    owner = log.session.id if "forked_at" in notes and not copied else ""
    seed = f"{notes.get('lineage', '')}\n{owner}\n{text}"
    notes["lineage"] = blake2b(seed.encode(), digest_size=16).hexdigest()
    return f"codex:{notes['lineage']}", copied
