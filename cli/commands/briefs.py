"""This command prints what was observed of a session or a project."""

from ...core.base.errors import Problem
from ...core.base.projects import project_of
from ...core.brief.brief import Brief, line_tokens, summary_of
from ...core.brief.choices import EDITED
from ...services import briefs, history
from .. import output
from ..grammar import Args, UsageError, command, flag, value
from ..invocation import Invocation
from ..stdin import require_approval

TOKENS = value("--tokens", "leave out the least important lines, until it fits", type=int, metavar="N")


def fitted(brief: Brief, tokens: int | None) -> tuple[Brief, str]:
    """Returns the brief, and what it had to leave out."""
    if tokens is None:
        return brief, ""
    brief, gone = brief.fitted(tokens)
    if gone:
        output.tell(f"Left out, to fit into {tokens:,} tokens: {summary_of(gone)}.")
    return brief, summary_of(gone)


@command(
    value("session", "a session's id, or the start of it", nargs="?"),
    value(
        "--project",
        "a project's newest sessions; by default the working folder's",
        nargs="?",
        const=".",
        type=str,
        metavar="DIR",
    ),
    TOKENS,
    value(
        "--to-rules",
        "append the user's words of that turn to the project's rules file; may be repeated",
        type=int,
        action="append",
        default=[],
        metavar="TURN",
    ),
    flag("--yes", "append them without asking"),
)
def run_brief(run: Invocation, args: Args) -> None:
    if (args.session is None) == (args.project is None):
        raise UsageError("give either a SESSION or --project")
    if args.to_rules and args.session is None:
        raise UsageError("--to-rules needs the SESSION whose turns it counts")
    if args.session is not None:
        brief = briefs.of_session(run.services, args.session)
    else:
        folder = history.absolute(args.project)
        brief = briefs.of_project(run.services, project_of(folder) or folder)
    brief = briefs.as_chosen(run.services, brief)
    if args.to_rules:
        _append_rules(run, brief, args)
        return
    brief, gone = fitted(brief, args.tokens)
    lines = [
        {
            "kind": line.kind,
            "text": line.text,
            "runner": line.place.runner,
            "session": line.place.session,
            "turn": line.place.turn,
            "step": line.step,
            "tokens": line_tokens(line),
        }
        for line in brief.lines
        if line.on
    ]
    document = {"tokens": brief.tokens, "lines": lines, "dropped": gone, "older_sessions": brief.older}
    run.report(document | {"text": brief.text}, brief.text.removesuffix("\n"))


def _append_rules(run: Invocation, brief: Brief, args: Args) -> None:
    from ...importers.agent_setup.rules_file import addition

    lines = [line for line in brief.lines if line.place.turn in args.to_rules and line.is_the_users]
    if missing := set(args.to_rules) - {line.place.turn for line in lines}:
        raise Problem(f"The brief has no words of the user's from turn {min(missing)}. Check its number.")
    found = addition(brief.project, lines[0].place.runner, [line.text.removesuffix(EDITED) for line in lines])
    for line in found.diff.split("\n"):
        output.tell(line)
    require_approval(f"This appends to {found.file.path}.", args.yes)
    found.write()
    run.report({"file": str(found.file.path), "added": found.added}, f"Appended to {found.file.path}.")
