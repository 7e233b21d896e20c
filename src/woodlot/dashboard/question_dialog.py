"""An agent's question, whole, and a key for each answer."""

from collections.abc import Callable
from itertools import zip_longest
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Label, Static

from woodlot.dashboard import keys
from woodlot.dashboard.dialogs import AskText, Dialog, Scrolled, footer
from woodlot.model.sessions.question import ALLOW, DENY, Question
from woodlot.model.text import printable, revealed

_REFRESH = 0.5  # seconds


class Choice(NamedTuple):
    options: list[str]
    words: str = ""


class QuestionDialog(Dialog[Choice | None]):
    """It stands for one question, and closes when that is gone."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings("yes open leave", yes="Allow", open="Send"),
        *(Binding(str(number), f"pick({number - 1})", show=False) for number in range(1, 10)),
    ]

    def __init__(self, name: str, question: Question, is_open: Callable[[], bool]) -> None:
        super().__init__()
        self._feature, self.question, self._is_open = name, question, is_open
        self._ticked: set[int] = set()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog page"):
            lines = self.question.text.count("\n") + 1
            title = printable(f"{self._feature}: {self.question.title}")
            yield Label(Text.assemble((title, "bold"), (f"  {lines} lines" * (lines > 1), "yellow")))
            yield Scrolled(Static(Text(revealed(self.question.text))))
            yield Static(self._menu(), id="menu")
        yield footer()

    def on_mount(self) -> None:
        self.set_interval(_REFRESH, self._close_if_gone)

    def _close_if_gone(self) -> None:
        if self.is_active and not self._is_open():
            self.notify("That question is no longer open")
            self.dismiss(None)

    def _menu(self) -> Text:
        question = self.question
        if question.kind == "permission":
            entries = [("Allow", ""), ("Deny", ""), ("Deny, and say why", "")]
        else:
            entries = [
                *zip_longest(question.options, question.descriptions, fillvalue=""),
                ("Your own words", ""),
            ]
        boxes = len(question.options) * question.multiple
        lines = (
            Text.assemble(
                (f"{at + 1} ", "bold"),
                ("[x] " if at in self._ticked else "[ ] ") * (at < boxes),
                printable(label),
                (printable(f"  {note}"), "dim"),
            )
            for at, (label, note) in enumerate(entries)
        )
        return Text("\n").join(lines)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"yes": self.question.kind == "permission", "open": self.question.multiple}.get(action, True)

    def action_yes(self) -> None:
        """Nothing is allowed whose end has not been on the screen."""
        text = self.query_one(Scrolled)
        if text.scroll_y >= text.max_scroll_y:
            self.dismiss(Choice([ALLOW]))
        else:
            self.notify("There is more below. G goes to its end")
            text.scroll_page_down(animate=False)

    @work
    async def action_pick(self, at: int) -> None:
        question = self.question
        if at == 0 and question.kind == "permission":
            self.action_yes()
        elif at < len(question.options) and question.multiple:
            self._ticked ^= {at}
            self.query_one("#menu", Static).update(self._menu())
        elif at < len(question.options):
            self.dismiss(Choice([question.options[at]]))
        elif at == len(question.options):
            permission = question.kind == "permission"
            if words := await self.app.push_screen_wait(AskText("Why not?" if permission else "Your answer")):
                self.dismiss(Choice([DENY] if permission else self._chosen(), words))

    def action_open(self) -> None:
        if self._ticked:
            self.dismiss(Choice(self._chosen()))

    def action_leave(self) -> None:
        self.dismiss(None)

    def _chosen(self) -> list[str]:
        return [self.question.options[at] for at in sorted(self._ticked)]
