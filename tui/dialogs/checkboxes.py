"""This dialog lets the user check any number of rows."""

from collections.abc import Callable, Iterable, Sequence

from ..widgets.blocks import BLANK, paragraph
from ..widgets.cells import checkbox
from ..widgets.footer import Hints
from ..widgets.rows import Row
from .dialog import navigate
from .picker import Menu


class Checkboxes(Menu[str]):
    """Its result is the key among `offers` that was pressed. `about` sums up the rows that are checked."""

    def __init__(
        self,
        title: str,
        rows: Sequence[Row[str]],
        checked: Iterable[str],
        about: Callable[[set[str]], str],
        offers: Hints,
    ) -> None:
        self.checked = set(checked)
        first = next((index for index, row in enumerate(rows) if row.value in self.checked), 0)
        super().__init__(title, rows, about(self.checked), first)
        self._bare, self._sum_up, self._offers = rows, about, offers

    def on_mount(self) -> None:
        self.call_later(self._show)

    def hints(self) -> Hints:
        return [("space", "check"), ("a", "all or none"), *self._offers]

    async def press(self, key: str) -> bool:
        if key in dict(self._offers):
            self.finish(key)
        elif key == "space":
            self.choose()
        elif key == "a":
            everything = {row.value for row in self._bare if row.value}
            self.checked = set() if self.checked == everything else everything
            self._show()
        else:
            navigate(self.list, key)
        return True

    def choose(self) -> None:
        if self.list.value:
            self.checked ^= {self.list.value}
            self._show()

    def _show(self) -> None:
        palette = self.workbench.palette
        rows = [
            row._replace(left=[checkbox(row.value in self.checked, palette), *row.left]) for row in self._bare
        ]
        self._intro.show([paragraph((self._sum_up(self.checked), palette.muted)), BLANK])
        self.list.show(rows, self.list.index)
        self.on_resize()
