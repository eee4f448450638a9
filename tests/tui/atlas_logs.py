"""Agents' logs for the Atlas to list."""

from pathlib import Path

from tests.importers.agents.indexed import append, put, turn


def dated(data, day):
    return data.replace(b"2026-01-02T", f"2025-12-{day:02}T".encode())


def session(id, day, *questions, cwd="/code/shop", folder=".claude/projects/-p"):
    data = b"".join(turn(id, number, question, cwd) for number, question in enumerate(questions))
    return put(Path.home() / folder / f"{id}.jsonl", dated(data, day))


def grow(path, number, question, day=30, cwd="/code/shop"):
    append(path, dated(turn(path.stem, number, question, cwd), day))


def three_sessions():
    return (
        session("cart", 20, "Round the cart total", "Why is the tax off by a cent?", "Ship it"),
        session("yen", 10, "Price everything in yen"),
        session("blog", 15, "Draft the launch post", "Shorter, please", cwd="/code/blog"),
    )


async def visit(user):
    await user.leave_composer()
    await user.press("2")
    await refreshed(user)


async def refreshed(user):
    refresher = user.app.page.refresher
    await user.until(lambda: refresher.completed and refresher.idle.is_set())
    await user.settle()
