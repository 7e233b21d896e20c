"""The application around a screen."""

import asyncio
import os
from typing import Any, TypeVar

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.events import Event, Key, Paste
from textual.screen import Screen

T = TypeVar("T")

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


def _theme(background: str, foreground: str, colours: str) -> TerminalTheme:
    """Textual's own have a red that is pink, and a yellow that cannot be read on white."""
    back, fore, *named = (parse_rgb_hex(code) for code in (background, foreground, *colours.split()))
    return TerminalTheme(back, fore, [*named[:8]], [named[8], *named[1:8]])


# Black, red, green, yellow, blue, magenta, cyan, white, and grey.
_DARK = _theme("121212", "e0e0e0", "121212 ff7b72 57d26f e3b341 79b8ff d2a8ff 56d4dd e0e0e0 8b949e")
_LIGHT = _theme("e0e0e0", "1f1f1f", "1f1f1f b31d28 116329 7d4e00 0550ae 6f42c1 0e6670 57606a 57606a")


class Woodlot(App[T | None]):
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, first: Screen[T]) -> None:
        """It ends when `first` does, with its result."""
        super().__init__()
        self._first = first
        self._window_title = ""
        self._typed: asyncio.Queue[Event] = asyncio.Queue()
        self.ansi_theme_dark, self.ansi_theme_light = _DARK, _LIGHT
        # Terminals that set COLORFGBG end it with their background's colour.
        light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        if light and "TEXTUAL_THEME" not in os.environ:
            self.theme = "textual-light"

    def on_mount(self) -> None:
        self.push_screen(self._first, self.exit)
        self.run_worker(self._take_keys_in_turn(), group="keys")

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key | Paste) and not event.is_forwarded:
            self._typed.put_nowait(event)
        else:
            await super().on_event(event)

    async def _take_keys_in_turn(self) -> None:
        """Keys that arrive together would all go to one screen, and the text for a dialog would run as commands."""
        while True:
            event, before = await self._typed.get(), self.screen
            await super().on_event(event)
            await _pass_messages()
            while self.screen is not before or not before.is_mounted:
                before = self.screen
                await _pass_messages()

    def name_window(self, title: str) -> None:
        """Textual's own title is not the terminal's."""
        if title != self._window_title:
            self._send(_SAVE_TITLE * (not self._window_title) + f"\x1b]2;{title}\x1b\\")
            self._window_title = title

    def exit(self, *args: Any, **keywords: Any) -> None:
        if self._window_title:
            self._send(
                f"\x1b]2;\x1b\\{_RESTORE_TITLE}"
            )  # a terminal that cannot restore it is left with none
        super().exit(*args, **keywords)

    def _send(self, codes: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(codes)


async def _pass_messages() -> None:
    """Enough turns of the event loop for a key to climb from its widget to the app, and its action to begin."""
    for _ in range(60):
        await asyncio.sleep(0)
