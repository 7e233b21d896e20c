"""The few questions that the screens ask, and the texts that they open."""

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
from woodlot.model.text import printable, revealed

T = TypeVar("T")

CANCEL = Binding("escape", "dismiss(None)", "Cancel", key_display="Esc")
_DIFF_COLOURS = {"+": "green", "-": "red"}


def footer() -> Footer:
    return Footer(show_command_palette=False, compact=True)


class Dialog(ModalScreen[T]):
    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """A second time would close the screen below."""
        return super().dismiss(result) if self.is_active else AwaitComplete()


class Scrolled(VerticalScroll):
    """With the keys that move through a diff."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("space", "page_down", show=False),
        Binding("b", "page_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]


class Confirm(Dialog[bool | None]):
    """Any key but yes is a no."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.bindings("yes"), CANCEL]

    def __init__(self, question: str, diff: Sequence[str] = ()) -> None:
        super().__init__()
        self.question, self.diff = question, diff

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Text(printable(self.question), "bold"))
            if self.diff:
                lines = (
                    Text(revealed(line).expandtabs(4), _DIFF_COLOURS.get(line[0], "dim"))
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
    BINDINGS: ClassVar[list[BindingType]] = [CANCEL]

    def __init__(self, question: str, text: str = "") -> None:
        super().__init__()
        self.question, self.text = question, text

    def compose(self) -> ComposeResult:
        yield Vertical(Label(Text(printable(self.question), "bold")), Input(self.text), classes="dialog")
        yield footer()

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.dismiss(submitted.value)


class AskText(Dialog[str | None]):
    """It lies at the foot of the screen, so that what is being written about stays in sight."""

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
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("leave")
    _LONGEST = 200_000  # characters

    def __init__(self, title: str, content: str | Table, *, at_end: bool = False) -> None:
        super().__init__()
        self._title, self._at_end = title, at_end
        self._content = Text(printable(content[-self._LONGEST :])) if isinstance(content, str) else content

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog page"):
            yield Label(Text(printable(self._title), "bold"))
            yield Scrolled(Static(self._content))
        yield footer()

    def on_mount(self) -> None:
        if self._at_end:
            self.query_one(Scrolled).scroll_end(animate=False)

    def action_leave(self) -> None:
        self.dismiss(None)


class KeyList(Dialog[None]):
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
                line.truncate(39 if line else 0, pad=True)
                line.append(f"{key:>{width}} ", "bold").append(meaning)
        yield Scrolled(Static(Text("\n").join(lines)), classes="dialog keys")
        yield footer()

    def action_leave(self) -> None:
        self.dismiss(None)

    action_keys = action_leave


# FOLDED IN: Text that is drawn again only when it has changed.


class Steady(Static):
    """An idle dashboard writes nothing to its terminal."""

    _shown: Text | None = None

    def show(self, text: Text) -> bool:
        if changed := text != self._shown:
            self._shown = text
            self.update(text)
        return changed
