"""These make the job that asks several roles or models at once, and price the choices for it."""

from collections.abc import Callable, Sequence

from ..core.answers.fanout import Fanout, Voice
from ..core.answers.roles import Role
from ..core.graph.canvas import Canvas
from ..core.materials.drafts import Draft
from ..core.store.workspace import Workspace
from ..core.text.tokens import estimate_message
from .answers import asker
from .home import Services


def fanout(
    services: Services, workspace: Workspace, draft: Draft, voices: Sequence[Voice], shown: Canvas
) -> Fanout:
    """`shown` is the canvas that was priced, which must still give the same requests when they are sent."""
    return Fanout(asker(services, workspace), draft, voices, shown)


def pricer(
    services: Services,
    workspace: Workspace,
    draft: Draft,
    shown: Canvas,
    roles: Sequence[Role],
    models: Sequence[str],
) -> Callable[[Voice], int]:
    """The slow part is done here, so that the price of a choice can follow each key."""
    found = asker(services, workspace)
    gauges = {spec: found.gauge(services.connections.resolve(spec)) for spec in ("", *models)}
    context = draft.preview(shown).tokens - estimate_message(draft.question)
    sizes = {role: estimate_message(Voice(role, "").asking(draft.question)) for role in (None, *roles)}
    return lambda voice: gauges[voice.model].price(context + sizes[voice.role])
