"""This shows the hits of `why` and `find` as a list and a preview, which any page can use."""

from functools import partial
from typing import Literal, NamedTuple

from ...core.base.text import count, one_line
from ...core.history.hits import Change, Hit, Hits
from ...core.history.report import snippet
from ...services import history
from ...services.home import Services
from ...themes.palette import Palette
from ..widgets.blocks import BLANK, Block, markdown, paragraph, plain, ruled
from ..widgets.cells import Piece, from_home, moment
from ..widgets.rows import Row
from .labels import LazyRows, age

LIMIT = 500
_LEAD = 24  # characters before the phrase, so that a narrow list still shows it


class Search(NamedTuple):
    kind: Literal["why", "find"]
    text: str
    wider: bool = False  # `why` adds the turns that only read it, and `find` adds sub-threads
    limit: int = LIMIT

    def run(self, services: Services) -> Hits:
        if self.kind == "find":
            return history.find(services, self.text, subthreads=self.wider, limit=self.limit)
        return history.why(services, self.text, self.wider, self.limit)


def hits_title(search: Search, found: Hits) -> str:
    if not found.total:
        return f"No turn holds “{one_line(search.text, 30)}” · the nearest by their words"
    shown = f"newest {len(found.hits):,} of " if len(found.hits) < found.total else ""
    return f"{search.kind} “{one_line(search.text, 30)}” · {shown}{count(found.total, 'turn')}"


def hit_rows(found: Hits, palette: Palette) -> LazyRows[Hit]:
    width = max((len(hit.runner) for hit in found.hits), default=0)
    return LazyRows(found.hits, partial(_row, found.subject, width, palette))


def _row(subject: str, runner_width: int, palette: Palette, hit: Hit) -> Row[Hit]:
    sign = {
        "changed": ("Δ ", palette.good),
        "answer": ("≈ ", palette.warning),
        "discussed": ("≈ ", palette.warning),
        "question": ("Q ", palette.accent),
        "material": ("■ ", palette.muted),
        "read": ("· ", palette.muted),
        "tool": ("$ ", palette.good),
        "rejected": ("⊘ ", palette.warning),
    }[hit.match]
    if hit.place:
        text = _lit(snippet(hit, subject), " ".join(subject.split()), palette)
    else:
        text = [(one_line(hit.question or hit.material, 200), palette.text)]
    right = [(hit.runner.ljust(runner_width), palette.reference), (f"{age(hit.time):>5}", palette.muted)]
    gone = [("∅ ", palette.warning)] if hit.gone else []
    return Row([sign, *gone, *text], hit, right)


def _lit(text: str, phrase: str, palette: Palette) -> list[Piece]:
    start = text.lower().find(phrase.lower())
    if start < 0 or len(text.lower()) != len(text):
        return [(text, palette.text)]
    end = start + len(phrase)
    lead = text[:start] if start <= _LEAD else f"…{text[start - _LEAD : start].split(' ', 1)[-1]}"
    return [(lead, palette.text), (text[start:end], palette.highlight), (text[end:], palette.text)]


def hit_blocks(hit: Hit, found: Hits, palette: Palette) -> list[Block]:
    """Build a hit's preview, with what was observed before what the agent said of it."""
    marks = (found.subject if hit.place else found.subject.rpartition("/")[2],)
    elsewhere = hit.place and hit.text not in (hit.question, hit.answer, hit.material)
    objections = [
        paragraph((each.words or f"You refused its {each.tool}.", palette.text)) for each in hit.objections
    ]
    commits = [paragraph((f"{each.hash[:7]} {each.subject}".strip(), palette.text)) for each in hit.commits]
    facts = [
        hit.runner,
        f"turn {hit.turn}",
        moment(hit.time),
        from_home(hit.cwd),
        {"subthread": "a sub-thread", "memory": "a memory file"}.get(hit.kind, ""),
        {"read": "only read it", "discussed": "named it, and made no change to it"}.get(hit.match, ""),
        "its log is gone" if hit.gone else "",
    ]
    blocks = [
        paragraph((one_line(hit.title, 200) or "Untitled", palette.strong)),
        paragraph((" · ".join(filter(None, facts)), palette.muted)),
    ]
    changes = [block for change in hit.changes for block in _change(change, hit.cwd, palette)]
    for heading, style, body in (
        (f"Found in: {hit.place}", palette.heading, elsewhere and plain(hit.text, palette.text, marks=marks)),
        ("Question", palette.heading, hit.question and plain(hit.question, palette.text, marks=marks)),
        ("Material", palette.heading, hit.material and plain(hit.material, palette.text, marks=marks)),
        ("Δ Observed in its tool calls", palette.good, changes),
        ("⊘ You rejected", palette.warning, objections),
        ("✓ The next commit", palette.good, commits),
        ("≈ The agent's own account, unverified", palette.warning, markdown(hit.answer, marks)),
    ):
        if isinstance(body, list) and body:
            blocks += [BLANK, ruled((heading, style)), *body]
    return blocks


def _change(change: Change, cwd: str, palette: Palette) -> list[Block]:
    moved = change.kind == "move"
    what = f"moved from {change.before}" if moved else change.kind
    lines = (("- ", "" if moved else change.before, palette.error), ("+ ", change.after, palette.good))
    return [
        paragraph((change.path.removeprefix(f"{cwd}/"), palette.text), (f"  {what}", palette.muted)),
        *(Block(((text, style),), margin=(sign, style), hanging=True) for sign, text, style in lines if text),
    ]
