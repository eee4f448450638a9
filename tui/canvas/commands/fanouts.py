"""These commands ask several roles or models at once, and start, pause and bring in reviewers."""

from ...keys.keymap import Commands
from ..page import CanvasPage

commands = Commands("Fan-out and reviewers", "canvas")


def _in_a_fan(page: CanvasPage) -> bool:
    return bool(page.state.cursor and page.state.node.fan)


def _on_a_reviewer(page: CanvasPage) -> bool:
    return bool(page.state.cursor and page.state.node.reviewer)


def _followed(page: CanvasPage) -> bool:
    return bool(page.composer.reviewers)


@commands.add(
    "fan_out", "f6", "Fan out: ask this of several roles or models at once", "fan out", scope="composer"
)
async def fan_out(page: CanvasPage) -> None:
    from ..fanout.flow import ask_several

    await ask_several(page)


@commands.add(
    "side_by_side",
    "f6",
    "Show a fan-out's answers, or the selected ones, side by side",
    "side by side",
    _in_a_fan,
)
async def side_by_side(page: CanvasPage) -> None:
    from ..fanout.flow import compare_here

    await compare_here(page)


@commands.add(
    "review",
    ";",
    "Have a critic review this branch; on a reviewer, bring its criticism in",
    "bring in",
    _on_a_reviewer,
)
async def review(page: CanvasPage) -> None:
    from .. import reviews

    await (reviews.bring_in(page, page.state.cursor) if _on_a_reviewer(page) else reviews.choose(page))


@commands.add(
    "pause_reviewers", "f7", "Pause the reviewers, or have this branch's follow", "pause", _followed
)
@commands.add(
    "pause_from_composer", "f7", "Pause or resume the reviewers, while typing", "pause", _followed, "composer"
)
async def pause_reviewers(page: CanvasPage) -> None:
    from .. import reviews

    await reviews.switch(page)
