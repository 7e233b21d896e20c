"""The Textual application that runs woodlot's screens: its colours, its window title and its key handling."""

import asyncio
import os
from typing import Any, TypeVar

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.events import Event, Key, Paste
from textual.screen import Screen

T = TypeVar("T")

_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b[23;2t"


def _theme(background: str, foreground: str, colours: str) -> TerminalTheme:
    """Build a terminal theme from hex codes. `colours` has the eight normal colours, and then grey."""
    *normal, grey = [parse_rgb_hex(code) for code in colours.split()]
    bright = [grey, *normal[1:]]
    return TerminalTheme(parse_rgb_hex(background), parse_rgb_hex(foreground), [*normal], [*bright])


# Textual's own themes have a red that is pink, and a yellow that cannot be read on white.
# The colours are black, red, green, yellow, blue, magenta, cyan, white, and grey.
_DARK = _theme("121212", "e0e0e0", "121212 ff7b72 57d26f e3b341 79b8ff d2a8ff 56d4dd e0e0e0 8b949e")
_LIGHT = _theme("e0e0e0", "1f1f1f", "1f1f1f b31d28 116329 7d4e00 0550ae 6f42c1 0e6670 57606a 57606a")


class Woodlot(App[T | None]):
    """An application that shows the screen `first`, and exits with that screen's result."""

    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, first: Screen[T]) -> None:
        super().__init__()
        self._first_screen = first
        self._window_title = ""
        self._pending_keys: asyncio.Queue[Event] = asyncio.Queue()
        self.ansi_theme_dark = _DARK
        self.ansi_theme_light = _LIGHT
        # Terminals that set COLORFGBG end it with their background's colour.
        has_light_background = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        if has_light_background and "TEXTUAL_THEME" not in os.environ:
            self.theme = "textual-light"

    def on_mount(self) -> None:
        self.push_screen(self._first_screen, self.exit)
        self.run_worker(self._dispatch_keys_one_by_one(), group="keys")

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key | Paste) and not event.is_forwarded:
            self._pending_keys.put_nowait(event)
        else:
            await super().on_event(event)

    async def _dispatch_keys_one_by_one(self) -> None:
        """Deliver the queued keys, each only after any screen that the last one opened is ready."""
        # Keys that arrive together would all go to one screen, so text meant for a dialog would run as commands.
        while True:
            event = await self._pending_keys.get()
            screen = self.screen
            await super().on_event(event)
            await _let_messages_pass()
            while self.screen is not screen or not screen.is_mounted:
                screen = self.screen
                await _let_messages_pass()

    def set_window_title(self, title: str) -> None:
        """Set the title of the terminal's window, which Textual's own `title` does not do."""
        if title == self._window_title:
            return
        codes = f"\x1b]2;{title}\x1b\\"
        if not self._window_title:
            codes = _SAVE_TITLE + codes
        self._write_to_terminal(codes)
        self._window_title = title

    def exit(self, *args: Any, **keywords: Any) -> None:
        if self._window_title:
            # Clear the title first, in case the terminal cannot restore the old one.
            self._write_to_terminal(f"\x1b]2;\x1b\\{_RESTORE_TITLE}")
        super().exit(*args, **keywords)

    def _write_to_terminal(self, codes: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(codes)


async def _let_messages_pass() -> None:
    """Yield to the event loop long enough for a key to bubble up to the app and start its action."""
    for _ in range(60):
        await asyncio.sleep(0)
