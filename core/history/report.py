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

    from .hits import Change, Hit, Hits
    from .sessions import Recalled, Tool

    Clean = Callable[[str], str]

_QUESTION, _ACCOUNT, _AROUND, _CHANGES = 160, 240, 70, 3
_LEGEND = "Δ a change that a tool call made   ≈ the agent's own account, unverified"


def why_lines(found: Hits, clean: Clean = str) -> list[str]:
    lines = [clean(_tally(found))]
    for hit in found.hits:
        lines += ["", _heading(hit, hit.match, clean), *_question(hit, clean)]
        lines += [f"  Δ {_change(change, found.subject, clean)}" for change in hit.changes[:_CHANGES]]
        if len(hit.changes) > _CHANGES:
            lines.append(f"  Δ and {len(hit.changes) - _CHANGES} more")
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
    for hit in found.hits:
        lines += ["", _heading(hit, "", clean)]
        if hit.match != "question":
            lines += _question(hit, clean)
        sign = {"question": "Q:", "answer": "≈ (unverified)", "material": "M:"}[hit.match]
        lines += [f"  {sign} {snippet(hit, found.subject, clean)}", f"  ↗ {clean(opener(hit))}"]
    return _single(lines + [line for note in _left_out(found) for line in ("", note)])


def recall_lines(turn: Recalled, clean: Clean = str) -> list[str]:
    flags = {"copied from another session": turn.copy, "interrupted": turn.interrupted, "cut": turn.truncated}
    heading = [_heading(turn, "  ".join(name for name, holds in flags.items() if holds), clean)]
    heading.append(clean(f"Session {turn.session}" + (f" in {turn.cwd}" if turn.cwd else "")))
    lines = _single(heading)
    tools = _single([line for tool in turn.tools for line in _tool(tool, clean)])
    for title, text in (
        ("Question", clean(turn.question)),
        ("Material", clean(turn.material)),
        ("Answer (≈ the agent's own account, unverified)", clean(turn.answer)),
        ("Tools (Δ a change that a call made)", "\n".join(tools)),
    ):
        if text:
            lines += ["", f"── {title}", *visible(text).split("\n")]
    return lines


def snippet(hit: Hit, phrase: str, clean: Clean = str) -> str:
    """The phrase among its surroundings; or the start of the text, if `clean` took the phrase out."""
    text, needle = " ".join(clean(getattr(hit, hit.match)).split()), fold(phrase).decode()
    folded = text.casefold()
    at = max(0, folded.find(needle))
    if len(folded) != len(text):  # some letters fold to several
        passed = 0
        for position, letter in enumerate(text):
            passed += len(letter.casefold())
            if passed > at:
                at = position
                break
    start, end = max(0, at - _AROUND), at + min(len(needle), _ACCOUNT) + _AROUND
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
    matches = [match for match in ("changed", "discussed", "read") if match in found.counts]
    parts = [f"{count(found.counts[match], 'turn')} {match} it" for match in matches]
    return f"{found.subject}: {', '.join(parts).replace('read it', 'only read it') or 'no history'}."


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
    outcome = {True: "", False: "(failed)", None: "(no result)"}[tool.ok]
    changed = {change.path for change in tool.changes}
    others = [clean(path) for path in tool.files if path not in changed and path != tool.command]
    line = " ".join(
        filter(None, [clean(tool.name), outcome, one_line(clean(tool.command), _ACCOUNT), *others])
    )
    return [line, *(f"  Δ {_change(change, '', clean)}" for change in tool.changes)]


def _single(lines: list[str]) -> list[str]:
    """No path or id can start a line of its own, and so pass for something that was observed."""
    return [visible(line).replace("\n", "␊") for line in lines]
