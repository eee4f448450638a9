"""This picks the lines of a command's output that say what went wrong."""

import re
from bisect import bisect_right
from itertools import accumulate

ERROR_LIMIT = 1500  # characters
_LINE_LIMIT = 300
_SEARCHED = 2_000_000  # characters at each end of an output
_FOLLOWING = 2  # lines after a message, which often complete it

# These rank a line, from the most telling down.
_STATED, _EXPLAINED, _MENTIONED, _PASSED_ON, _WARNED, _NOTHING = range(6)

_PHRASES = (
    *("not found", "no such", "no module", "cannot ", "can't ", "could not", "couldn't", "unable to"),
    *("failed to", "denied", "refused", "timed out", "not permitted", "not recognized", "does not exist"),
    *("already exists", "is not ", "undefined", "unknown ", "invalid", "unrecognized", "missing"),
    *("segmentation fault", "conflict", "rejected", "expected", "killed", "✗", "✘", "×", "✖", "●"),
)
_WORDS = ("err", "fail", "fatal", "panic", "exception", "assert", "abort", "** (", *_PHRASES)

_CONTROLS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\(B)?")
_LINTED = re.compile(r"\n(?:[^\s:]++:\d+:\d+:|[a-z]{1,4}+\d{3,4} )")
# These are passing tests, stack frames and quoted source, whatever words they hold.
_QUOTES = re.compile(
    r"""[✓✔√]|ok\b|PASS|at |File "|>? ?\d+ *[│|]|\S+ (?:PASSED|\.\.\. ok$)"""
    r"|(?:> +)?(?:raise|throw|assert|except|catch|def|import|return|if) "
).match
_COUNTED = re.compile(r" (\d+|no) (?:error|fail)").findall
_WARNS = re.compile(r"\W*(?:npm )?warn|hint:|(?:\S+ ){1,2}\[?warning[:\]]").match
# A wrapper says only that what it ran has failed, and a log's entry may be one that a test provokes.
_SECOND_HAND = re.compile(
    r"npm (?:error|ERR!) (?:code|path|workspace|location|command|Lifecycle|A complete)|make.*\*\*\* \["
    r"|error Command failed|.?ELIFECYCLE|error: (?:could not compile|failed to push)|\[?[\d/T -]*\d:\d\d:\d\d"
).match
_OPENS_AS_ERROR = re.compile(r"\*\* \(|E {2,}\S|Error \w|\d+:\d+ +error |thread .* panicked at").match
_NAMES_ERROR = re.compile(
    r"(?:error|exception|fatal|panic)(?: ?\[[\w-]+\]| [a-z]+\d+)?: *\S|\[error\] \S"
).search
_MENTIONS = re.compile(r"(?<![\w/.-])(?:errors?|err!|fail(?:s|ed|ures?|ing)?|aborted)(?![\w/-])").search
_PLAIN_FAILURE = re.compile(
    r"\n(?:\S+(?:\(\d+,\d+\):|:\d+:|:\d+ -) (?:fatal )?error\b|error(?:\[[\w-]+\])?: |fatal: |panic: "
    r"|npm (?:error|ERR!) |Traceback \(most recent call last\)|\*\* \(\w|(?:--- )?FAIL(?:ED)?\b|make.*\*\*\* "
    r"|[= ]*+(?:Tests:? +|(?:\d+ \w+, )*)[1-9]\d* (?:failed|failing|failures?)\b|Found [1-9]\d* errors?\b"
    r"|\S+(?: line \d+:)? \S+: command not found)"
).search
_COUNTS = re.compile(r"(?:^| )\d+ [a-z]").search
_PLACE = re.compile(r"[^\s\d]*+\d\S* ").match


def plain(output: str) -> str:
    if len(output) > 2 * _SEARCHED:
        output = output[:_SEARCHED].rpartition("\n")[0] + "\n" + output[-_SEARCHED:].partition("\n")[2]
    return _CONTROLS.sub("", output).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def shows_failure(text: str) -> bool:
    """Only the fixed forms of compilers and test runners count, since no exit status bears this out."""
    return bool(_PLAIN_FAILURE(f"\n{text}"))


def tells_of_error(text: str) -> bool:
    return any(rank <= _EXPLAINED for rank, _ in _ranked(_lines(text)))


def states_error(text: str) -> bool:
    return any(rank == _STATED for rank, _ in _ranked(_lines(text)))


def key_lines(text: str) -> str:
    """The most telling line comes first, and the others that fit follow in their own order."""
    lines = _lines(text)
    ranked = _ranked(lines)
    telling = [place for rank, place in ranked if rank <= _PASSED_ON]
    stated = [place for rank, place in ranked if rank == _STATED]
    # Room goes to the first message with what completes it, and to the last, before any other.
    wanted = [*telling[:1], *_after(telling[:1]), *stated[-1:], *stated, *telling[:8], len(lines) - 1]
    wanted += [*_after(telling[:4]), *telling, *range(3), *range(len(lines))[:-60:-1]]
    kept: dict[int, str] = {}
    room = ERROR_LIMIT
    for place in dict.fromkeys(wanted):
        if 0 <= place < len(lines):
            line = _shortened(lines[place], _LINE_LIMIT if kept and len(text) > ERROR_LIMIT else 1000)
            if len(line) < room and line not in kept.values():
                kept[place], room = line, room - len(line) - 1
    # Where no line names an error, a closing count is the best summary.
    counts = telling or [place for place in range(len(lines))[:-4:-1] if _COUNTS(lines[place][:_LINE_LIMIT])]
    first = counts[0] if counts else -1
    return "\n".join(kept[place] for place in sorted(kept, key=lambda place: (place != first, place)))


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line.strip("=-_~^|│┃─━ ")]


def _after(places: list[int]) -> list[int]:
    return [place + step for place in places for step in range(1, _FOLLOWING + 1)]


def _ranked(lines: list[str]) -> list[tuple[int, int]]:
    """It gives the rank and the place of each line that may tell of an error, the best first."""
    messages: dict[str, tuple[int, int]] = {}
    for place in _suspects(lines):
        line = lines[place][: 2 * _LINE_LIMIT]
        # One message at many places must not crowd out the other messages.
        message = line[found.end() :] if (found := _PLACE(line)) else line
        if message not in messages:
            messages[message] = _rank(line), place
    return sorted(messages.values())


def _suspects(lines: list[str]) -> list[int]:
    """Searching the whole text for each word is several times quicker than a pattern on each line."""
    lowered = list(map(str.lower, lines))
    text = "\n".join(["", *lowered])
    starts = list(accumulate((len(line) + 1 for line in lowered), initial=0))
    places = {bisect_right(starts, found.start()) - 1 for found in _LINTED.finditer(text)}
    for word in _WORDS:
        at = text.find(word)
        while at >= 0:
            places.add(place := bisect_right(starts, at) - 1)
            at = text.find(word, starts[place + 1])
    return sorted(places)


def _rank(line: str) -> int:
    lower = line.lower()
    if _QUOTES(line) or ((counts := _COUNTED(f" {lower}")) and set(counts) <= {"0", "no"}):
        return _NOTHING
    if _WARNS(lower):
        return _WARNED
    if _OPENS_AS_ERROR(line) or _NAMES_ERROR(lower):
        rank = _STATED
    elif any(map(lower.__contains__, _PHRASES)) or _LINTED.match(f"\n{lower}"):
        rank = _EXPLAINED
    elif _MENTIONS(lower):
        rank = _MENTIONED
    else:
        return _NOTHING
    return _PASSED_ON if _SECOND_HAND(line) else rank


def _shortened(line: str, limit: int) -> str:
    """Words stay whole, since half a secret cannot be masked."""
    return line if len(line) <= limit else line[:limit].rpartition(" ")[0] + "…"
