"""This treats Ctrl-C, `kill` and a closed terminal alike, as a request for an orderly stop."""

from __future__ import annotations

import signal

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class OnEndingSignals:
    """Inside `with OnEndingSignals(stop):` each of them calls `stop`."""

    def __init__(self, stop: Callable[[], object]) -> None:
        self._stop = stop

    def __enter__(self) -> None:
        # A signal that is ignored, as under nohup, stays ignored.
        self._before = {
            number: signal.signal(number, lambda *_: self._stop())
            for number in ENDING
            if signal.getsignal(number) != signal.SIG_IGN
        }

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
