"""An `Invocation` is one run of a command.

It holds the services, and prints the result as text or as JSON.
"""

from ..services.home import Services
from . import output

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from ..core.base.paths import Paths
    from ..core.store.workspace import Saved, Workspace


class Invocation:
    def __init__(self, json: bool) -> None:
        self.json = json
        self.services = Services(output.tell, output.progress_bar)

    @property
    def paths(self) -> "Paths":
        return self.services.paths

    def workspace(self, canvas: str) -> "Workspace":
        return self.services.workspace(canvas)

    def report(self, document: object, *lines: str) -> None:
        if self.json:
            output.write_json(document)
        else:
            output.write_lines(*lines)

    def report_edit(self, saved: "Saved") -> None:
        line = f"Done: {saved.label}." if saved.label else "Nothing changed."
        self.report({"id": saved.subject, "changed": bool(saved.label)}, line)
