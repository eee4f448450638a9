"""This chooses a brief's lines. The user's words and the commits are all there; the rest share the room."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..base.text import count, one_line
from ..history.commands import essence, only_asks
from ..history.error_lines import telling_line
from ..history.observations import Kind, Observation, observe, sequels
from ..history.records import Turn
from ..text.masking import mask

SHARE = 0.16  # of its record's size, that a brief aims at
_WORDS_SHARE = 0.1
_LEAST_ROOM, _MOST_ROOM = 1500, 7000  # characters, for files, failures and the agent's account
_PASTE_LIMITS = (4000, 2000, 1200, 600)
_FAILURES, _FILES = 5, 15
_SHORT_ACCOUNT, _LONG_ACCOUNT = 300, 1500
_CALLS_COUNTED = 40  # of one turn, towards its record's size
_GO_AHEAD = re.compile(
    r"(?i)(?:(?:y|yes|yep|yeah|ok|okay|k|sure|please|continue|proceed"
    r"|go|go on|go ahead|do it|thanks|thank you)\b[\s,.!]*){1,4}"
)
_BARE_COMMAND = re.compile(r"/[\w:-]*")


class Place(Struct, frozen=True):
    """This says where a turn is: in a session, on a canvas, or both."""

    runner: str
    session: str
    turn: int
    node: str = ""
    cwd: str = ""
    time: str = ""


class Sourced(NamedTuple):
    turn: Turn
    place: Place


class Line(Struct, frozen=True):
    kind: Kind
    text: str
    place: Place
    step: str = ""
    worth: float = 0  # among the lines of its kind; the least goes first
    on: bool = True

    @property
    def is_the_users(self) -> bool:
        return self.kind in ("said", "rejected", "marked")


class _Seen(NamedTuple):
    what: Observation
    place: Place
    position: int  # of its turn

    def line(self, text: str, worth: float, on: bool = True) -> Line:
        return Line(self.what.kind, text, self.place, self.what.step, worth, on)


def lines_of(turns: Sequence[Sourced], share: float = SHARE, least_room: int = _LEAST_ROOM) -> list[Line]:
    """Those that do not fit are there too, switched off."""
    seen = [
        _Seen(what, each.place, position)
        for position, each in enumerate(turns)
        for what in observe(each.turn)
        if not (what.kind == "said" and _says_nothing(what, each.turn))
    ]
    size = sum(_size(each.turn) for each in turns)
    kept = [*_words(seen, size), *_commits(seen)]
    room = min(max(share * size - sum(len(each.text) + 8 for each in kept), least_room), _MOST_ROOM)
    failures, files = _failures(seen, turns), _files(seen)
    observed = _within(failures, room / 4, _FAILURES) + _within(files, room / 4, _FILES)
    room -= sum(len(each.text) + 8 for each in observed if each.on)
    return kept + observed + _accounts(seen, room)


def _size(turn: Turn) -> int:
    calls = sorted(len(each.name) + len(each.command) + 40 for each in turn.calls)[:_CALLS_COUNTED]
    return len(turn.question) + sum(map(len, turn.said)) + sum(calls)


def says_something(text: str) -> bool:
    return bool(text.strip()) and not _GO_AHEAD.fullmatch(text.strip())


def _says_nothing(said: Observation, turn: Turn) -> bool:
    """It is a bare go-ahead, or a slash command that led to nothing."""
    text = said.text.strip()
    if len(text) >= 30 or said.step.startswith("c"):
        return False
    return bool(_GO_AHEAD.fullmatch(text) or (_BARE_COMMAND.fullmatch(text) and not turn.calls))


def _within(lines: list[Line], room: float, most: int) -> list[Line]:
    """Switch off all but the worthiest. One always stays, whatever its size."""
    chosen: set[Line] = set()
    for line in sorted((each for each in lines if each.on), key=lambda each: -each.worth)[:most]:
        if len(line.text) + 8 <= room or not chosen:
            chosen.add(line)
            room -= len(line.text) + 8
    return [replace(line, on=line in chosen) for line in lines]


def shortened(text: str, limit: int) -> str:
    """Keep a text's opening and its end, and say how much lies between. Mask it first, or a cut could hide
    a secret from the masker."""
    if len(text) <= limit + 60:
        return text
    opening, ending = text[: limit * 2 // 3], text[-limit // 3 :]
    for gap in "\n ":
        if (at := opening.rfind(gap, len(opening) // 2)) > 0:
            opening = opening[:at]
            break
    for gap in "\n ":
        if (at := ending.find(gap, 0, len(ending) // 2)) >= 0:
            ending = ending[at:]
            break
    left_out = count(len(text) - len(opening) - len(ending), "character")
    # A fence that stayed open would swallow the lines after it.
    fence = "\n```" if (opening + ending).count("```") % 2 else ""
    gap = "\n" if "\n" in text else " "
    return gap.join((opening.rstrip(), f"[… {left_out} left out …]", ending.strip())) + fence


def _words(seen: list[_Seen], size: int) -> list[Line]:
    """Words that were said again stand once, where they were said last."""
    lines: dict[str, Line] = {}
    for order, each in enumerate(seen):
        what, text = each.what, ""
        if what.kind in ("said", "marked"):
            text = mask(what.text.strip())
        elif what.kind == "rejected" and (what.detail or " " in what.text):
            call = one_line(mask(_relative(what.text, each.place)), 80)
            text = f"{call}: {mask(what.detail.strip())}" if what.detail else call
        if text:
            lines.pop(text, None)
            # The first request says what all the rest is about.
            lines[text] = each.line(text, order if lines else len(seen))
    room = max(_WORDS_SHARE * size, _PASTE_LIMITS[0])
    fitting = (limit for limit in _PASTE_LIMITS if sum(min(len(text), limit) for text in lines) <= room)
    limit = next(fitting, _PASTE_LIMITS[-1])
    return [replace(line, text=shortened(line.text, limit)) for line in lines.values()]


def _commits(seen: list[_Seen]) -> list[Line]:
    found = {each.what.detail or each.what.text: each for each in seen if each.what.kind == "commit"}
    return [
        each.line(f"{each.what.detail[:7]} {mask(each.what.text)}".strip(), order)
        for order, each in enumerate(found.values())
    ]


def _relative(text: str, place: Place) -> str:
    return text.replace(f"{place.cwd}/", "") if place.cwd.strip("/") else text


def _files(seen: list[_Seen]) -> list[Line]:
    edits: dict[str, list[_Seen]] = {}
    for each in (each for each in seen if each.what.kind == "changed"):
        edits.setdefault(_relative(each.what.text, each.place), []).append(each)
    lines = []
    for path, found in edits.items():
        added, removed = sum(each.what.added for each in found), sum(each.what.removed for each in found)
        counts = f" +{added} −{removed}" if added or removed else ""
        state = " (deleted)" if found[-1].what.detail == "delete" else counts
        # A file outside the project is a scratch file or a plan, more often than it is the work.
        worth = len(found) + (added + removed) / 50 if not path.startswith("/") else 0
        lines.append(found[-1].line(f"{mask(path)}{state}", worth))
    return sorted(lines, key=lambda line: -line.worth)


def _failures(seen: list[_Seen], turns: Sequence[Sourced]) -> list[Line]:
    """A failure is switched on only if nothing like its command was run after it, and nothing committed."""
    fates = sequels(each.turn for each in turns)
    last_run: dict[tuple[str, ...], tuple[int, int]] = {}
    committed = (-1, 0)
    for position, (turn, _) in enumerate(turns):
        for number, call in enumerate(turn.calls, 1):
            if call.ok is not None and call.command and not call.rejected:
                last_run[_likeness(call.command)] = position, number
            committed = (position, number) if call.commits else committed
    failing = [
        each
        for each in seen
        if each.what.kind == "failed" and fates.get((each.position, each.what.step)) == "failing"
    ]
    lines = []
    for order, each in enumerate({essence(each.what.text): each for each in failing}.values()):
        moment = each.position, int(each.what.step[1:])
        stands = moment >= max(committed, last_run.get(_likeness(each.what.text), moment))
        stands = stands and not only_asks(each.what.text)  # a search that went wrong leaves no work to do
        command = one_line(mask(_relative(each.what.text, each.place)), 100)
        error = one_line(mask(_relative(telling_line(each.what.detail), each.place)), 160)
        lines.append(each.line(f"$ {command} → {error or 'failed'}", order, stands))
    return lines


def _likeness(command: str) -> tuple[str, ...]:
    """The word `run` tells nothing: `npm run build` is no second try at `npm run publish`."""
    parts = essence(command)
    words = parts[-1].words if parts else ()
    return tuple(word for word in words if not word.startswith("-") and word not in ("run", "exec"))[:2]


def _accounts(seen: list[_Seen], room: float) -> list[Line]:
    """An account is worth more the more work it follows, and the later it is. It gets room to match."""
    found = list(_with_work(seen))
    most = max((work for _, work in found), default=0) or 1
    worths = [(work / most) ** 0.5 + order / len(found) for order, (_, work) in enumerate(found)]
    if found:
        worths[-1] += 1
        worths[max((order for order, (_, work) in enumerate(found) if work), default=-1)] += 2
    lines: dict[int, Line] = {}
    for order in sorted(range(len(found)), key=lambda order: -worths[order]):
        each, on = found[order][0], room >= _SHORT_ACCOUNT or not lines
        share = room * 0.6 if len(lines) < len(found) - 1 else room
        limit = int(min(_LONG_ACCOUNT if len(lines) < 2 else 2 * _SHORT_ACCOUNT, max(_SHORT_ACCOUNT, share)))
        text = shortened(_compact(mask(_relative(each.what.text, each.place))), limit)
        lines[order] = each.line(text, worths[order], on)
        room -= len(text) + 8
    return [lines[order] for order in sorted(lines)]


def _compact(text: str) -> str:
    """Headings of its own would pass for the brief's, and blank lines would end its item."""
    return "\n".join(re.sub(r"^#{1,6} ", "", line) for line in text.strip().split("\n") if line.strip())


def _with_work(seen: list[_Seen]) -> Iterator[tuple[_Seen, int]]:
    """What the agent adds later in a turn, with no work or word of the user's between, is no new account."""
    work, answered = 0, -1
    for each in seen:
        work += {"changed": 1, "commit": 5}.get(each.what.kind, 0)
        if each.what.kind in ("said", "rejected"):
            answered = -1
        elif each.what.kind == "claimed" and (work or answered != each.position):
            yield each, work
            work, answered = 0, each.position
