"""This turns a chat's tree of messages into a tree of turns."""

from heapq import heappop, heappush
from typing import NamedTuple

from ...core.base.files import MEGABYTE
from .messages import NOT_READ, Chat, MalformedError, Message

# Every fork of an answer repeats what came before it, so a small file could make a huge canvas.
REPEATED_LIMIT = 256 * MEGABYTE
_MESSAGE_COST = 100
_NO_QUESTION = Message("", "")


class Turn(NamedTuple):
    # The question's id; for a regeneration, its answer's. Both stay the same in a later export.
    id: str
    parent: str
    asked: Message
    replies: list[Message]
    created: str

    @property
    def answer(self) -> str:
        return "\n\n".join(each.text for each in self.replies if each.text)

    @property
    def bare_answer(self) -> str:
        return "\n\n".join(each.bare for each in self.replies if each.bare)

    @property
    def files(self) -> dict[str, tuple[str, str]]:
        """The name and text of each upload, by the id of its attachment."""
        return {f"{self.id}-{number}": each for number, each in enumerate(self.asked.files, 1)}

    @property
    def documents(self) -> dict[str, tuple[str, str]]:
        made = (document for each in self.replies for document in each.documents)
        return {f"{self.id}-made-{number}": each for number, each in enumerate(made, 1)}

    @property
    def marks(self) -> int:
        texts = (self.asked.text, self.answer, *(text for _, text in self.asked.files))
        return sum(text.count(NOT_READ) for text in texts)

    @property
    def reasoning(self) -> str:
        return "\n\n".join(each.reasoning for each in self.replies if each.reasoning)


class Conversation(NamedTuple):
    service: str
    id: str
    title: str
    updated: str
    turns: list[Turn]  # oldest first, and each after its parent
    leaf: str

    @property
    def key(self) -> str:
        return f"{self.service} {self.id}"


def conversation_of(chat: Chat) -> Conversation:
    children, shown = _visible_tree(chat.messages)
    if all(map(_is_blank, chat.messages)):
        return Conversation(chat.service, chat.id, chat.title, chat.updated, [], "")
    turns: list[Turn] = []
    owner: dict[str, Turn] = {}
    waiting: list[tuple[str, int, Message, Turn]] = []
    repeated = 0

    def expand(id: str, turn: Turn | None) -> None:
        nonlocal repeated
        below = children.get(id, [])
        if all(each.created for each in below):
            below.sort(key=lambda each: each.created)
        # Stored turns keep their answers, which a wordless reply would otherwise take the place of.
        below.sort(key=lambda each: each.wordless)
        # The oldest reply carries a turn on, unless a question was asked of the answer as it stands.
        open_ended = turn is not None and not (turn.replies and any(each.role == "user" for each in below))
        so_far = len(turn.replies) if turn else 0
        for message in below:
            if message.role == "user":
                own = Turn(message.id, turn.id if turn else "", message, [], message.created)
            elif turn is None:
                own = Turn(message.id, "", _NO_QUESTION, [message], message.created)
            elif open_ended:
                own, open_ended = turn, False
                turn.replies.append(message)
            else:
                own = Turn(
                    message.id, turn.parent, turn.asked, [*turn.replies[:so_far], message], message.created
                )
                repeated += sum(map(_size, (own.asked, *own.replies[:-1])))
                if repeated > REPEATED_LIMIT:
                    raise MalformedError(f"its forks repeat over {REPEATED_LIMIT // MEGABYTE} MB of text")
            owner[message.id] = own
            heappush(waiting, (message.created, len(owner), message, own))

    expand("", None)
    newest = ""
    while waiting:
        *_, message, turn = heappop(waiting)
        if turn.id == message.id:
            turns.append(turn)
        newest = message.id
        expand(message.id, turn)
    if not all(each.created for each in chat.messages if each.role):
        newest = next(each.id for each in reversed(chat.messages) if each.role)
    live = owner.get(shown.get(chat.leaf) or newest)
    return Conversation(chat.service, chat.id, chat.title, chat.updated, turns, live.id if live else "")


def _is_blank(message: Message) -> bool:
    """Claude.ai exports a deleted chat with its messages and the names of its files, but no words."""
    has_file = any(text and not text.startswith(NOT_READ) for _, text in message.files)
    return not (message.text.strip() or message.reasoning.strip() or has_file)


def _size(message: Message) -> int:
    files = sum(_MESSAGE_COST + len(text) for _, text in message.files + message.documents)
    return _MESSAGE_COST + len(message.text) + len(message.reasoning) + files


def _visible_tree(messages: list[Message]) -> tuple[dict[str, list[Message]], dict[str, str]]:
    """The shown messages under each shown one, and for every message the nearest that is shown."""
    ids = {each.id for each in messages}
    if len(ids) < len(messages) or "" in ids:
        raise MalformedError("its messages do not each have an id of their own")
    under: dict[str, list[Message]] = {}
    for each in messages:
        under.setdefault(each.parent if each.parent in ids else "", []).append(each)
    shown, queue = {"": ""}, [""]
    for id in queue:
        for each in under.get(id, ()):
            shown[each.id] = each.id if each.role else shown[id]
            queue.append(each.id)
    if len(queue) <= len(messages):
        raise MalformedError("its messages' parents make a cycle")
    children: dict[str, list[Message]] = {}
    for each in messages:
        if each.role:
            children.setdefault(shown.get(each.parent, ""), []).append(each)
    return children, shown
