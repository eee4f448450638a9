"""A `Transcript` holds a session while its log is read, and is saved so that the next read covers only what
was appended.

Only the newest turns and links are saved. A line that reaches further back raises `Reread` and the log is
read from its start, so the result does not depend on where the reads ended.
"""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

from msgspec import Struct

from ...core.history.commands import may_commit
from ...core.history.observations import ends_in_text
from ...core.history.records import COMMAND_LIMIT, USER_SHELL, Remark, Session, ToolCall, Touch, Turn

TEXT_LIMIT = 1_000_000  # characters of one question, or of one answer
CUT = "\n[… cut here]"
_KEPT_TURNS, _KEPT_LINKS, _KEPT_EARLY = 2, 24, 20


class Reread(Exception):
    """A line refers to something that is no longer in memory."""


class Transcript(Struct):
    session: Session
    turns: list[Turn] = []  # from the position `first` on
    first: int = 0
    links: dict[str, int] = {}  # from an id of the agent's to a turn's position, or -1 for before any turn
    partial: bool = False  # older turns or links are no longer in memory
    waiting: dict[str, tuple[int, int]] = {}  # calls with no result yet: a position, and a place in its calls
    compaction: str | None = None  # given to the next turn
    notes: dict[str, Any] = {}  # for the agent's module. Small, and JSON's types only: it is saved each time
    skipped: dict[str, int] = {}
    detail: bool = False  # calls are wanted with their arguments, diffs and output; see `details`
    early: list[str] = []  # the user's own commands before any question, which are given to the next turn

    @property
    def last(self) -> int:
        """The newest turn's position; -1 if there is none."""
        return self.first + len(self.turns) - 1

    def turn(self, position: int) -> Turn:
        if position < self.first:
            raise Reread
        return self.turns[position - self.first]

    def position(self, id: str) -> int | None:
        """Where an id in `links` belongs. None if the log has not named it."""
        position = self.links.get(id)
        if position is None and self.partial:
            raise Reread
        return position

    def ask(self, key: str, question: str, time: str, parent: int | None = None, **fields: Any) -> int:
        """Start a turn, after the position `parent`: by default the newest, and -1 for none."""
        parent = self.last if parent is None else parent
        turn = Turn(
            key, question, time, parent=None if parent < 0 else parent, compaction=self.compaction, **fields
        )
        if len(question) > TEXT_LIMIT:
            turn.question, turn.truncated = question[:TEXT_LIMIT] + CUT, True
        if self.early:
            turn.remarks, self.early = [Remark(text, 0, 0) for text in self.early], []
        self.compaction = None
        self.turns.append(turn)
        return self.last

    def say(self, position: int, text: str) -> None:
        if position < 0 or not text or text.isspace():
            return
        turn = self.turn(position)
        room = TEXT_LIMIT - sum(map(len, turn.said))
        if len(text) > room:
            text, turn.truncated = text[: max(0, room)] + CUT, True
        if room >= 0:
            turn.said.append(text)

    def call(
        self, position: int, id: str, name: str, command: str = "", touches: list[Touch] | None = None
    ) -> ToolCall | None:
        """A tool call, with what it will have done if it succeeds. None before any turn."""
        if position < 0:
            return None
        calls = self.turn(position).calls
        self.waiting[id] = position, len(calls)
        script = ""
        if len(command) > COMMAND_LIMIT:
            script = command if may_commit(command) else ""
            # A mirror masks secrets, and would not know the first half of one.
            end = max(0, *(command.rfind(gap, 0, COMMAND_LIMIT) for gap in " \n")) if self.detail else 0
            command = command[: end or COMMAND_LIMIT] + "…"
        calls.append(
            call := ToolCall(
                name, command, None, touches or [], after=len(self.turn(position).said), script=script
            )
        )
        return call

    def remark(self, position: int, text: str) -> None:
        """The user typed this while the agent worked."""
        if position >= 0 and text.strip():
            turn = self.turn(position)
            turn.remarks.append(Remark(text[:TEXT_LIMIT], len(turn.said), len(turn.calls)))

    def user_command(self, position: int, id: str, command: str) -> ToolCall | None:
        """The user ran this in the agent's shell. It is a call, and it is also their words."""
        words = f"!{command[:TEXT_LIMIT]}"
        self.stop(position)
        if call := self.call(position, id, USER_SHELL, command):
            call.words = words
        else:
            self.early = [*self.early, words][-_KEPT_EARLY:]
        return call

    def stop(self, position: int) -> None:
        """The agent stopped of its own accord, so a text that it had just said is an account of its work."""
        if position >= 0 and ends_in_text(turn := self.turn(position)):
            last = len(turn.said) - 1
            if last not in turn.accounts[-1:]:
                turn.accounts.append(last)

    def pending(self, id: str) -> ToolCall | None:
        """The call with that id, if it has no result yet."""
        place = self.waiting.get(id)
        return self.turn(place[0]).calls[place[1]] if place else None

    def result(self, id: str, ok: bool) -> ToolCall | None:
        """Pair a result with its call, which is returned so that its touches can be corrected."""
        if (place := self.waiting.pop(id, None)) is None:
            return None
        call = self.turn(place[0]).calls[place[1]]
        call.ok = ok
        return call

    def skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1

    def unknown(self, kind: str) -> None:
        """Count a type of record that the agent's module has never heard of, so that drift shows."""
        reason = f"unknown record {kind[:60]}"
        self.skip(reason if reason in self.skipped or len(self.skipped) < 100 else "other unknown records")

    def shrink(self) -> None:
        """Keep only what the next lines are likely to need."""
        if (old := len(self.turns) - _KEPT_TURNS) > 0:
            self.partial, self.first, self.turns = True, self.first + old, self.turns[old:]
        self.drop_old_links()

    def drop_old_links(self) -> None:
        if (old := len(self.links) - _KEPT_LINKS) > 0:
            self.partial, self.links = True, dict(islice(self.links.items(), old, None))


def moment(time: str | float | None) -> str:
    """An ISO time, or milliseconds since 1970, as the index keeps it. Empty if it is neither."""
    if isinstance(time, str) and time.endswith("Z") and len(time) >= 20 and time[10] == "T":
        return time[:19] + "Z"
    try:
        parsed = (
            datetime.fromisoformat(time)
            if isinstance(time, str)
            else datetime.fromtimestamp((time or 0) / 1000, UTC)
        )
        return f"{parsed.astimezone(UTC) if parsed.tzinfo else parsed:%Y-%m-%dT%H:%M:%SZ}" if time else ""
    except (ValueError, OverflowError, OSError):
        return ""
