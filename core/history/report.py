"""This module writes results as compact plain text, for a person or an agent.

Each foreign text goes through `clean` before it is cut, since a piece of a secret cannot be recognised.
"""

from __future__ import annotations

import os

from ..base.text import count, one_line, visible
from .hits import shell_command
from .index import fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .hits import Change, Commit, Hit, Hits, Objection
    from .sessions import Recalled, Tool

    Clean = Callable[[str], str]

_QUESTION, _ACCOUNT, _AROUND, _CHANGES = 160, 240, 70, 3
_DID = {
    "changed": "changed it",
    "rejected": "had a call on it refused",
    "discussed": "discussed it",
    "read": "only read it",
}
_SIGNS = {
    "question": "Q:",
    "remark": "The user, while it worked:",
    "rejection": "The user, refusing a call:",
    "reply": "The user, in a dialog:",
    "answer": "≈ (unverified)",
    "material": "M:",
    "command": "Command:",
    "error": "Error:",
    "commit": "Commit:",
}
_LEGEND = "Δ a change that a tool call made   ≈ the agent's own account, unverified"


def why_lines(found: Hits, clean: Clean = str) -> list[str]:
    lines = [clean(_tally(found))]
    for hit in found.hits:
        lines += ["", _heading(hit, hit.match, clean), *_question(hit, clean)]
        lines += _some([_change(change, found.subject, clean) for change in hit.changes], "Δ")
        lines += _some([_objection(each, found.subject, clean) for each in hit.objections], "✗")
        lines += _some([_commit(each, clean) for each in hit.commits], "●")
        if hit.account:
            lines.append(f"  ≈ (unverified) {one_line(clean(hit.account), _ACCOUNT)}")
        lines.append(f"  ↗ {clean(opener(hit))}")
    notes = [*_left_out(found), *map(clean, found.remarks)]
    if any(hit.changes for hit in found.hits):
        notes.append(_LEGEND)
    return _single(lines + ([""] if notes and found.hits else []) + notes)


def check_line(found: Hits) -> str:
    parts = [_tally(found)]
    if found.hits:
        newest = found.hits[0].time[:10]
        parts.append(f"The newest is of {newest}." if newest else "")
        parts.append(f"See {shell_command('why', found.subject)}")
    return _single([" ".join(filter(None, parts + found.remarks[:1]))])[0]


def find_lines(found: Hits, clean: Clean = str) -> list[str]:
    holding = count(found.total, "turn") if found.total else "no turn"
    lines = [f"“{one_line(clean(found.subject), _QUESTION)}” is in {holding}."]
    if found.nearest:
        lines.append("These are the nearest by their words, and do not hold the phrase.")
    for hit in found.hits or found.nearest:
        lines += ["", _heading(hit, "(near)" if hit.words else "", clean)]
        if hit.place != "question":
            lines += _question(hit, clean)
        lines += [f"  {_SIGNS[hit.place]} {snippet(hit, found.subject, clean)}", f"  ↗ {clean(opener(hit))}"]
    return _single(lines + [line for note in _left_out(found) for line in ("", note)])


def recall_lines(turn: Recalled, clean: Clean = str) -> list[str]:
    flags = {"copied from another session": turn.copy, "interrupted": turn.interrupted, "cut": turn.truncated}
    heading = [_heading(turn, "  ".join(name for name, holds in flags.items() if holds), clean)]
    heading.append(clean(f"Session {turn.session}" + (f" in {turn.cwd}" if turn.cwd else "")))
    lines = _single(heading)
    tools = _single([line for tool in turn.tools for line in _tool(tool, clean)])
    for title, text in (
        ("Question", clean(turn.question)),
        ("The user also typed", "\n\n".join(map(clean, turn.remarks))),
        ("Material", clean(turn.material)),
        ("Answer (≈ the agent's own account, unverified)", clean(turn.answer)),
        ("Tools (Δ a change that a call made)", "\n".join(tools)),
    ):
        if text:
            lines += ["", f"── {title}", *visible(text).split("\n")]
    return lines


def snippet(hit: Hit, phrase: str, clean: Clean = str) -> str:
    """The phrase among its surroundings; or the start of the text, if `clean` took the phrase out."""
    text, needle = " ".join(clean(hit.text or getattr(hit, hit.match, "")).split()), fold(phrase).decode()
    folded = text.casefold()
    at, length = max(0, folded.find(needle)), len(needle)
    if hit.words:
        from .nearest import where_together

        at, length = where_together(folded, hit.words), _AROUND
    if len(folded) != len(text):  # some letters fold to several
        passed = 0
        for position, letter in enumerate(text):
            passed += len(letter.casefold())
            if passed > at:
                at = position
                break
    start, end = max(0, at - _AROUND), at + min(length, _ACCOUNT) + _AROUND
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def opener(hit: Hit) -> str:
    """The command that opens a turn."""
    if hit.runner == "canvas" and not hit.gone:
        node = [f"--node={hit.source_id}"] if hit.source_id.startswith("-") else ["--node", hit.source_id]
        if hit.session.startswith("-"):
            return shell_command("open", *node, "--", hit.session)
        return shell_command("open", hit.session, *node)
    if hit.reference.startswith("-"):
        return shell_command("open", "--turn", str(hit.turn), "--", hit.reference)
    return shell_command("open", hit.reference, "--turn", str(hit.turn))


def _tally(found: Hits) -> str:
    parts = [
        f"{count(found.counts[match], 'turn')} {did}" for match, did in _DID.items() if match in found.counts
    ]
    return f"{found.subject}: {', '.join(parts) or 'no history'}."


def _left_out(found: Hits) -> list[str]:
    notes = []
    if len(found.hits) < found.total:
        notes.append(
            f"These are the newest {len(found.hits):,} of {found.total:,}; a higher limit shows more."
        )
    if sum(found.counts.values()) > found.total:
        notes.append("--include-read adds the turns that only read it.")
    return notes


def _heading(hit: Hit, remark: str, clean: Clean) -> str:
    parts = [
        hit.time[:16].replace("T", " "),
        hit.runner,
        one_line(clean(os.path.basename(hit.cwd) or hit.title), 50),
        f"turn {hit.turn}",
        remark,
        {"subthread": "(sub-thread)", "memory": "(memory file)"}.get(hit.kind, ""),
        "(its log is gone)" if hit.gone else "",
        f"(RETRACTED: {hit.retracted} by the user; do not rely on it)" if hit.retracted else "",
    ]
    return "  ".join(filter(None, parts))


def _question(hit: Hit, clean: Clean) -> list[str]:
    return [f"  Q: {one_line(clean(hit.question), _QUESTION)}"] if hit.question else []


def _some(texts: list[str], sign: str) -> list[str]:
    more = [f"and {len(texts) - _CHANGES} more"] if len(texts) > _CHANGES else []
    return [f"  {sign} {text}" for text in (*texts[:_CHANGES], *more)]


def _objection(objection: Objection, subject: str, clean: Clean) -> str:
    inside = objection.path.startswith(subject + os.sep)
    call = f"{objection.tool} of {objection.path[len(subject) + 1 :]}" if inside else objection.tool
    words = f": “{one_line(clean(objection.words), _ACCOUNT)}”" if objection.words else ""
    return f"the user refused {clean(call)}{words}"


def _commit(commit: Commit, clean: Clean) -> str:
    return "next commit: " + one_line(f"{clean(commit.hash)[:8]} {clean(commit.subject)}", _QUESTION)


def _change(change: Change, subject: str, clean: Clean) -> str:
    """It names its file, unless that is the one that was asked about."""
    before, after = clean(change.before), clean(change.after)
    what = {
        "create": f"wrote the file: {after}" if after else "wrote the file",
        "delete": "deleted",
        "move": f"moved from {before}",
    }.get(change.kind, f"{before or '∅'} → {after or '∅'}" if before or after else "edited")
    if subject == change.path or subject.rpartition(":")[0] == change.path:
        return what
    return f"{clean(change.path.removeprefix(subject + os.sep) if subject else change.path)}: {what}"


def _tool(tool: Tool, clean: Clean) -> list[str]:
    outcome = "(refused)" if tool.rejected else {True: "", False: "(failed)", None: "(no result)"}[tool.ok]
    changed = {change.path for change in tool.changes}
    others = [clean(path) for path in tool.files if path not in changed and path != tool.command]
    line = " ".join(
        filter(None, [clean(tool.name), outcome, one_line(clean(tool.command), _ACCOUNT), *others])
    )
    lines = [line, *(f"  Δ {_change(change, '', clean)}" for change in tool.changes)]
    lines += [f"  ! {each}" for each in clean(tool.error).splitlines()]
    lines += [f"  The user: {each}" for each in clean(tool.words).splitlines()]
    return lines + [f"  ● {clean(commit.hash)[:8]} {clean(commit.subject)}" for commit in tool.commits]


def _single(lines: list[str]) -> list[str]:
    """No path or id can start a line of its own, and so pass for something that was observed."""
    return [visible(line).replace("\n", "␊") for line in lines]
