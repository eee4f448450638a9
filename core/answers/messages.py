"""A compiled request, as a call takes it."""

from ..graph.context import Part, Request
from ..models.wire import Image, Message
from ..text.tokens import estimate_message


def image_of(request: Request, part: Part) -> Image | None:
    if not part.image:
        return None
    name = next(
        each.name for each in request.canvas.nodes[part.node].attachments if each.id == part.attachment
    )
    return Image(name, part.image, max(0, part.tokens - estimate_message(part.content)))


def messages_of(request: Request) -> list[Message]:
    return [Message(part.role, part.content, image_of(request, part)) for part in request.parts]
