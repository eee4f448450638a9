"""A small history with one subject, for the Memory page."""

from pathlib import Path

from tests.importers.agents.indexed import put, record
from tests.tui.atlas_logs import dated, refreshed
from thoughtdag.core.memory.topics.topics import add_topic

BILLING = (
    (
        "What does the billing service do?",
        "The billing service is the worker that sends invoices every night.",
    ),
    (
        "Stop duplicate invoices in billing with Postgres advisory locks",
        "Two workers can pick one invoice. We decided to use Postgres advisory locks for billing.",
    ),
    (
        "Where is billing now?",
        "The billing retries are now capped at 5 attempts. Refunds of invoices are still an open question.",
    ),
)
WRITTEN = (
    "WHAT: The billing service sends invoices every night. [T1]\n"
    "DECIDED: Billing uses Postgres advisory locks. [T2]\n"
    "STATE: Retries are capped at 5 attempts. [T3]\n"
    "OPEN: Refunds of invoices are an open question. [T3]\n"
)
TO_BILLING = "j j j"  # past the profile and the project


def talk(id, day, *pairs):
    steps = [step for q, a in pairs for step in (("user", q), ("assistant", [{"type": "text", "text": a}]))]
    data = b"".join(
        record(id, kind, f"{id}-{n}", f"{id}-{n - 1}" if n else None, content, Path.cwd())
        for n, (kind, content) in enumerate(steps)
    )
    return put(Path.home() / ".claude/projects/-p" / f"{id}.jsonl", dated(data, day))


def billing(paths):
    talk("bills", 9, *BILLING)
    talk("post", 12, ("Draft the launch post", "Here is a draft that never mentions money."))
    return add_topic(paths, "Billing", "The service that sends invoices.")


async def visit_memory(user, keys=""):
    """The keys start from the top of the contents, wherever the page opened."""
    await user.leave_composer()
    await user.press("3")
    await refreshed(user)
    await user.app.page.reload()
    if keys and user.app.page.place.is_fresh:
        await user.press("g")
    # One at a time: on a slow machine a key may open a waiting dialog, which takes those typed ahead.
    for key in keys.split():
        await user.press(key)


async def worked(user):
    await user.app.page.jobs.idle()
    await user.settle()


async def build_billing(user, model):
    """It ends in the review of what a model wrote."""
    model.reply = WRITTEN
    await visit_memory(user, f"{TO_BILLING} B enter")
    await worked(user)
