"""This dialog asks for a file to import, or for a share link."""

from ...core.base.text import count
from ...services.files import is_link
from .prompt import PathPrompt, require_file

_ABOUT = (
    "A *.thoughtdag.json, a share link, or ChatGPT's or Claude.ai's export: the zip or conversations.json."
)
_SHOWN = 50  # characters


def _check(typed: str) -> None:
    if not is_link(typed):
        require_file(typed)


class ImportPrompt(PathPrompt):
    """A pasted link is kept beside the field, which would be slow to lay out a megabyte on one line."""

    def __init__(self) -> None:
        super().__init__("Import", about=_ABOUT, check=_check)
        self._links: dict[str, str] = {}  # by what the field shows for each

    def paste(self, text: str) -> bool:
        if not is_link(text):
            return super().paste(text)
        link = text.strip()
        shown = "".join(link[:_SHOWN].split()) + "…"
        self._links[shown] = link
        self.field.kill_all()
        self.field.paste(shown)
        self.note(f"This link has {count(len(link), 'character')}. It is read here, with no network.")
        return True

    def whole(self, typed: str) -> str:
        return self._links.get(typed, typed)
