"""This marks what an agent said on finishing a piece of work, as against its notes along the way."""

from ...core.history.records import Turn


def mark_account(turn: Turn) -> None:
    """The agent has stopped. Its latest text is an account, unless it called a tool afterwards."""
    place = len(turn.said) - 1
    if place >= 0 and place not in turn.accounts[-1:] and not (turn.calls and turn.calls[-1].after > place):
        turn.accounts.append(place)
