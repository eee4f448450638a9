"""The ways in which asking a model fails."""

from ..base.errors import Problem


class ModelError(Problem):
    """The model gave no complete answer."""


class Unreachable(ModelError):
    """No connection was ever made, so nothing was sent."""


class ImageRefused(ModelError):
    """The model cannot read an image in the request. Sending the rest alone would hide that."""


class Overflow(ModelError):
    """The server refused the request's size. `window` is its limit, if it said."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class OverAllowance(ModelError):
    """One request is more than the account may send in a minute. Waiting cannot help, nor can a window."""


class CapTooLow(ModelError):
    """Reasoning used up the output cap before the answer began."""


class Transient(ModelError):
    """Trying again may work. `wait` is the pause that the server asked for, in seconds."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait
