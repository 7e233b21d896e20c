"""Text that is drawn again only when it has changed."""

from rich.text import Text
from textual.widgets import Static


class Steady(Static):
    """An idle dashboard writes nothing to its terminal."""

    _shown: Text | None = None

    def show(self, text: Text) -> bool:
        if changed := text != self._shown:
            self._shown = text
            self.update(text)
        return changed
