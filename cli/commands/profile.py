"""This command reads and changes the profile, which consists of Preferences and Identity."""

from pathlib import Path

import msgspec

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, read_text
from ...core.base.text import count, excerpt
from ...core.memory.profile import profile
from ...core.memory.profile.statements import kind_of
from ...core.memory.topics.topic_words import similar
from ...core.text.masking import mask
from .. import output
from ..grammar import Args, UsageError, command, flag, value
from ..invocation import Invocation
from ..stdin import STDIN, text_of

_ACTIONS = ("show", "add", "remove", "import", "changelog", "undo", "accept", "reject", "settle")


@command(
    value(
        "action", "what to do; by default, show", choices=_ACTIONS, nargs="?", default="show", type=str.lower
    ),
    value(
        "text",
        "the line to add; part of the one to remove; the file to import; a change's or a proposal's id",
        nargs="?",
    ),
    value("--in", "only this document", choices=profile.NAMES, dest="name", type=str.lower),
    flag("--yes", "with settle, in which a model proposes which of two lines holds: agree to the price"),
)
def run_profile(run: Invocation, args: Args) -> None:
    names = [args.name] if args.name else list(profile.NAMES)
    if args.action in ("add", "remove") and not (args.text or "").strip():
        raise UsageError(f"{args.action} needs a TEXT")
    if args.action in ("show", "changelog", "settle") and args.text is not None:
        raise UsageError(f"{args.action} takes no TEXT; --in chooses a document")
    if args.action == "show":
        _show(run, names)
    elif args.action == "add":
        text = text_of(args.text)
        lines = [line for line in text.splitlines() if line.strip()] or [text]
        name: profile.Name = args.name or ("identity" if kind_of(text) == "identity" else "preferences")
        _report(run, profile.add(run.paths, name, lines))
    elif args.action in ("accept", "reject"):
        _answer(run, names, args.text, args.action == "accept")
    elif args.action == "settle":
        from ...services.topics import settler
        from ..jobs import approve, perform

        approve(run, job := settler(run.services), args.yes)
        output.tell(f"The model proposes {count(len(perform(job)), 'change')}.")
        _show(run, names)
    elif args.action == "remove":
        _remove(run, names, args.text)
    elif args.action == "import":
        _import(run, args.text or STDIN)
    elif args.action == "changelog":
        entries = profile.changelog(run.paths, args.name)
        lines = [line for entry in entries for line in _change_lines(entry)]
        run.report({"changes": msgspec.to_builtins(entries)}, *lines or ["The profile has not been changed."])
    else:
        standing = (each.id for each in profile.changelog(run.paths, args.name) if not each.undone)
        entry = profile.undo(run.paths, args.text or next(standing, "none"))
        run.report({"id": entry.id, "changed": True}, f"Undone. {entry.message}")


def _show(run: Invocation, names: list[profile.Name]) -> None:
    documents = {name: [mask(line) for line in profile.read(run.paths, name)] for name in names}
    lines = [
        line
        for name, texts in documents.items()
        if texts
        for line in (name.title(), *(f"  - {text}" for text in texts))
    ]
    groups = [group for texts in documents.values() for group in similar(texts)]
    if groups:
        lines += ["These read alike. If they disagree, remove one, or run `thoughtdag profile settle`."]
        lines += [f"  {'  /  '.join(group)}" for group in groups]
    proposed = [each for each in profile.proposals(run.paths) if each.name in names]
    if proposed:
        lines += ["Proposed, and not sent. `thoughtdag profile accept ID` adds one."]
        for each in proposed:
            lines += [f"  {each.id}  {each.text}"]
            lines += [f"    in place of: {mask(old)}" for old in each.replaces if old != each.text]
    run.report(
        documents
        | ({"similar": groups} if groups else {})
        | ({"proposed": msgspec.to_builtins(proposed)} if proposed else {}),
        *lines or ["The profile is empty. `thoughtdag profile add TEXT` adds a line."],
    )


def _answer(run: Invocation, names: list[profile.Name], id: str | None, accepted: bool) -> None:
    """Without an id, it takes the newest."""
    waiting = [each for each in profile.proposals(run.paths) if each.name in names and id in (None, each.id)]
    if not waiting:
        raise Problem("No such proposal is waiting. `thoughtdag profile` lists those that are.")
    if accepted:
        _report(run, profile.accept(run.paths, waiting[-1]))
    else:
        profile.reject(run.paths, waiting[-1])
        run.report({"id": waiting[-1].id, "changed": False}, f"Rejected “{excerpt(waiting[-1].text, 80)}”.")


def _remove(run: Invocation, names: list[profile.Name], text: str) -> None:
    lines = [(name, line) for name in names for line in profile.read(run.paths, name)]
    wanted = " ".join(text.casefold().split())
    found = [each for each in lines if each[1].casefold() == wanted] or [
        each for each in lines if wanted in mask(each[1]).casefold()
    ]
    if len(found) != 1:
        cause = f"{len(found)} lines hold" if found else "No line holds"
        raise Problem(f"{cause} “{excerpt(text, 60)}”. `thoughtdag profile` shows them; give one in full.")
    name, line = found[0]
    _report(run, profile.change(run.paths, name, [line], []))


def _import(run: Invocation, source: str) -> None:
    from ...core.memory.pasted_lists import import_list

    text = text_of(source) if source == STDIN else read_text(Path(source), MEGABYTE)
    done = import_list(run.paths, run.services.store, text)
    run.report({"added": done.added, "filed": done.filed, "left_out": done.left_out}, f"{done.message}.")


def _report(run: Invocation, entry: profile.Entry | None) -> None:
    document = {"id": entry.id if entry else None, "changed": bool(entry)}
    run.report(document, entry.message if entry else "The profile says that already.")


def _change_lines(entry: profile.Entry) -> list[str]:
    return [
        f"{entry.id}  {entry.time}  {entry.name}  by {entry.by}{'  (undone)' if entry.undone else ''}",
        *(f"  - {line}" for line in entry.removed),
        *(f"  + {line}" for line in entry.added),
    ]
