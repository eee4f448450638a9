"""This follows the messages that the user queues while Claude Code works.

Some versions log such a message only as it enters the queue, and others log it again as a prompt. So it is a
remark from the start, and is taken back if it comes again or if the user withdraws it.
"""

from zlib import crc32

from ..transcript import Transcript

_KEPT = 20


def enqueue(log: Transcript, text: str) -> None:
    if log.last >= 0 and text.strip():
        log.remark(log.last, text)
        entry = {"turn": log.last, "mark": _mark(log.turns[-1].remarks[-1].text), "taken": False}
        log.notes["queue"] = [*log.notes.get("queue", []), entry][-_KEPT:]


def taken(log: Transcript, text: str) -> None:
    """The agent has read that message in the middle of its work, or all of them if the log names none."""
    for entry in log.notes.get("queue", ()):
        entry["taken"] = entry["taken"] or not text or entry["mark"] == _mark(text)


def withdraw(log: Transcript, text: str) -> None:
    """Without a text, all that still wait are withdrawn."""
    for entry in [each for each in log.notes.get("queue", ()) if not each["taken"]]:
        if not text or entry["mark"] == _mark(text):
            _take_back(log, entry)


def repeated(log: Transcript, text: str, from_queue: bool) -> None:
    """The log gives this text as a message, which may join several that were queued."""
    if not (queue := log.notes.get("queue")):
        return
    # The same words, typed again after the agent has read them, are a new message.
    entries = [each for each in queue if not each["taken"]]
    entries += [each for each in reversed(queue) if each["taken"] and from_queue]
    mark = _mark(text)
    if same := next((each for each in entries if each["mark"] == mark), None):
        _take_back(log, same)
        return
    whole = f" {_folded(text)} "
    for entry in entries:
        if not entry["taken"] and (found := _place(log, entry)) is not None:
            words = _folded(log.turn(entry["turn"]).remarks[found].text)
            if f" {words} " in whole:
                _take_back(log, entry)
            elif entry["turn"] < log.last:
                queue.remove(entry)  # it will not come again now, and its turn is about to leave memory


def _take_back(log: Transcript, entry: dict[str, int]) -> None:
    log.notes["queue"].remove(entry)
    if (place := _place(log, entry)) is not None:
        del log.turn(entry["turn"]).remarks[place]


def _place(log: Transcript, entry: dict[str, int]) -> int | None:
    remarks = log.turn(entry["turn"]).remarks
    places = (place for place in reversed(range(len(remarks))) if _mark(remarks[place].text) == entry["mark"])
    return next(places, None)


def _folded(text: str) -> str:
    return " ".join(text.split())


def _mark(text: str) -> int:
    return crc32(_folded(text).encode(errors="replace"))
