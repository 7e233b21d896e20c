"""The application around a screen."""

import os
from typing import Any

from textual.app import App
from textual.screen import Screen


class Woodlot(App[str | None]):
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, first: Screen[Any]) -> None:
        """It ends when `first` does, with its result."""
        super().__init__()
        self._first = first

    def on_mount(self) -> None:
        # Terminals that set COLORFGBG end it with their background's colour.
        if "TEXTUAL_THEME" not in os.environ and os.environ.get("COLORFGBG", "").rpartition(";")[2] in (
            "7",
            "15",
        ):
            self.theme = "textual-light"
        self.push_screen(self._first, self.exit)
