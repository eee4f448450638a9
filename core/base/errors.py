"""A `Problem` is the one kind of failure that is shown to the user instead of a traceback."""


class Problem(Exception):
    """Something that the user can mend. The message is one line: the cause, then what to do."""


class TooNew(Problem):
    """A newer thoughtdag wrote it. `called` is the file's own word for the number."""

    def __init__(self, source: object, number: object, called: str = "format") -> None:
        super().__init__(
            f"{source} was written by a newer thoughtdag ({called} {number}). Upgrade to open it."
        )
