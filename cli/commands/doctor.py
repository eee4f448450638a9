"""This command checks the setup, and prints the findings."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby

from ...core.base.errors import Problem
from ...services.doctor.findings import MARKS, Finding, verdict
from ...tui.commands.catalogue import diagnose
from .. import output
from ..grammar import Args, command, flag
from ..invocation import Invocation


@command(
    flag("--connect", "also ask the model's server for its models and window; spends no tokens"),
    only_looks=True,
)
def run_doctor(run: Invocation, args: Args) -> None:
    findings = diagnose(run.paths, args.connect)
    sound = all(each.status != "broken" for each in findings)
    document = {"ok": sound, "findings": [each._asdict() for each in findings]}
    lines = list(_lines(findings))
    if sound:
        lines.append(verdict(findings))
    run.report(document, *lines)
    if not sound:
        raise Problem(verdict(findings))


def _lines(findings: list[Finding]) -> Iterator[str]:
    width = shutil.get_terminal_size().columns if output.is_terminal(sys.stdout) else sys.maxsize

    def hanging(margin: str, text: str) -> list[str]:
        # A path or a command stays in one piece, to be copied.
        return textwrap.wrap(
            text,
            max(width, 40),
            initial_indent=margin,
            subsequent_indent=" " * len(margin),
            break_long_words=False,
            break_on_hyphens=False,
        )

    for area, group in groupby(findings, lambda each: each.area):
        yield area.capitalize()
        for each in group:
            yield from hanging(f"  {MARKS[each.status]} {each.check:<13}", each.detail)
            yield from hanging(f"{'→ ':>19}", each.mend)
        yield ""
