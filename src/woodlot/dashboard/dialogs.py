"""The dialogs and small widgets that the screens share."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.events import Key
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Label, Static, TextArea

from woodlot.dashboard import keys
from woodlot.model.text import printable, printable_code

T = TypeVar("T")

CANCEL = Binding("escape", "dismiss(None)", "Cancel", key_display="Esc")
_DIFF_COLOURS = {"+": "green", "-": "red"}


def footer() -> Footer:
    """Return the bar of keys for the bottom of a screen."""
    return Footer(show_command_palette=False, compact=True)


class LiveText(Static):
    """Text that is redrawn only when it changes, so that an idle dashboard writes nothing to its terminal."""

    _shown: Text | None = None

    def show(self, text: Text) -> bool:
        """Show the text, and return whether it differs from what was shown before."""
        if text == self._shown:
            return False
        self._shown = text
        self.update(text)
        return True


class Dialog(ModalScreen[T]):
    """A modal screen that is safe to dismiss twice."""

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """Close the dialog with this result, unless it is no longer the active screen."""
        if not self.is_active:
            return AwaitComplete()  # dismissing again would close the screen below
        return super().dismiss(result)


class ScrollPane(VerticalScroll):
    """A scrolling container with the same movement keys as a diff."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("space", "page_down", show=False),
        Binding("b", "page_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]


class Confirm(Dialog[bool | None]):
    """A yes-or-no question, optionally above lines of a diff. Typing anything but `y` means no."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.bindings("yes"), CANCEL]

    def __init__(self, question: str, diff: Sequence[str] = ()) -> None:
        super().__init__()
        self.question = question
        self.diff = diff

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Text(printable(self.question), "bold"))
            if self.diff:
                lines = (
                    Text(printable_code(line).expandtabs(4), _DIFF_COLOURS.get(line[0], "dim"))
                    for line in self.diff
                )
                yield Static(Text("\n").join(lines), classes="preview")
        yield footer()

    def on_key(self, key: Key) -> None:
        if key.is_printable and key.key != keys.KEYS["yes"].keys:
            key.stop()
            self.dismiss(None)

    def action_yes(self) -> None:
        self.dismiss(True)


class AskLine(Dialog[str | None]):
    """A dialog that asks for one line of text. Its result is None if it is cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [CANCEL]

    def __init__(self, question: str, text: str = "") -> None:
        super().__init__()
        self.question = question
        self.text = text

    def compose(self) -> ComposeResult:
        yield Vertical(Label(Text(printable(self.question), "bold")), Input(self.text), classes="dialog")
        yield footer()

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.dismiss(submitted.value)


class AskText(Dialog[str | None]):
    """A dialog that asks for several lines of text. Its result is None if it is cancelled.

    It sits at the bottom of the screen, so that what is being written about stays visible.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,ctrl+s", "done", "Done", priority=True, key_display="Enter"),
        Binding("ctrl+j,shift+enter,alt+enter", "new_line", "New line", priority=True, key_display="Ctrl-j"),
        CANCEL,
    ]

    def __init__(self, question: str, text: str = "") -> None:
        super().__init__()
        self.question = question
        self._area = TextArea(printable(text), highlight_cursor_line=False)

    @property
    def text(self) -> str:
        return self._area.text

    def compose(self) -> ComposeResult:
        yield Vertical(Label(Text(printable(self.question), "bold")), self._area, classes="dialog")
        yield footer()

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)

    def action_new_line(self) -> None:
        self._area.insert("\n")

    def action_done(self) -> None:
        self.dismiss(self.text)


class Pager(Dialog[None]):
    """A dialog for reading a table or a long text. Of a very long text it shows only the end."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("leave")
    _MAX_LENGTH = 200_000  # characters

    def __init__(self, title: str, content: str | Table, *, at_end: bool = False) -> None:
        super().__init__()
        self._title = title
        self._at_end = at_end
        self._content: Text | Table
        if isinstance(content, str):
            self._content = Text(printable(content[-self._MAX_LENGTH :]))
        else:
            self._content = content

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog page"):
            yield Label(Text(printable(self._title), "bold"))
            yield ScrollPane(Static(self._content))
        yield footer()

    def on_mount(self) -> None:
        if self._at_end:
            self.query_one(ScrollPane).scroll_end(animate=False)

    def action_leave(self) -> None:
        self.dismiss(None)


class KeyList(Dialog[None]):
    """A dialog that lists keys and their meanings in two columns."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("leave", "keys")

    def __init__(self, listing: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._listing = listing

    def compose(self) -> ComposeResult:
        half = (len(self._listing) + 1) // 2
        lines = [Text() for _ in range(half)]
        for column in (self._listing[:half], self._listing[half:]):
            width = max(len(key) for key, _ in column)
            for line, (key, meaning) in zip(lines, column, strict=False):
                line.truncate(39 if line else 0, pad=True)  # fit the left column before adding the right
                line.append(f"{key:>{width}} ", "bold").append(meaning)
        yield ScrollPane(Static(Text("\n").join(lines)), classes="dialog keys")
        yield footer()

    def action_leave(self) -> None:
        self.dismiss(None)

    action_keys = action_leave
