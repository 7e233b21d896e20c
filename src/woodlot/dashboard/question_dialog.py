"""The dialog that shows an agent's question in full, with a key for each answer."""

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
from woodlot.dashboard.dialogs import AskText, Dialog, ScrollPane, footer
from woodlot.model.sessions.question import ALLOW, ALWAYS, DENY, Question
from woodlot.model.text import printable, printable_code

_REFRESH_SECONDS = 0.5
_ALWAYS_INDEX = 3  # in the menu of a permission


class Choice(NamedTuple):
    """A person's answer: the options that they chose, and anything that they typed."""

    options: list[str]
    message: str = ""


class QuestionDialog(Dialog[Choice | None]):
    """A dialog for one question of an agent. It closes by itself once `is_open` returns False."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings("yes open leave", yes="Allow", open="Send"),
        *(Binding(str(number), f"pick({number - 1})", show=False) for number in range(1, 10)),
    ]

    def __init__(self, name: str, question: Question, is_open: Callable[[], bool]) -> None:
        super().__init__()
        self._feature_name = name
        self.question = question
        self._is_open = is_open
        self._ticked: set[int] = set()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog page"):
            line_count = self.question.text.count("\n") + 1
            length_note = f"  {line_count} lines" if line_count > 1 else ""
            title = printable(f"{self._feature_name}: {self.question.title}")
            yield Label(Text.assemble((title, "bold"), (length_note, "yellow")))
            yield ScrollPane(Static(Text(printable_code(self.question.text))))
            yield Static(self._menu(), id="menu")
        yield footer()

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self._close_if_gone)

    def _close_if_gone(self) -> None:
        if self.is_active and not self._is_open():
            self.notify("That question is no longer open")
            self.dismiss(None)

    def _menu(self) -> Text:
        """Return the numbered list of answers, with tick boxes if several may be chosen."""
        question = self.question
        if question.kind == "permission":
            entries = [("Allow", ""), ("Deny", ""), ("Deny, and say why", "")]
            if question.always:
                entries.append(("Always allow", f"{question.always_label}, in this repository"))
        else:
            entries = list(zip_longest(question.options, question.descriptions, fillvalue=""))
            entries.append(("Your own words", ""))

        lines = []
        for index, (label, description) in enumerate(entries):
            box = ""
            if question.multiple and index < len(question.options):
                box = "[x] " if index in self._ticked else "[ ] "
            number = f"{index + 1} "
            lines.append(
                Text.assemble((number, "bold"), box, printable(label), (printable(f"  {description}"), "dim"))
            )
        return Text("\n").join(lines)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "yes":
            return self.question.kind == "permission"
        if action == "open":
            return self.question.multiple
        return True

    def action_yes(self, choice: str = ALLOW) -> None:
        """Allow the request if its end is on the screen, and otherwise scroll down a page."""
        text = self.query_one(ScrollPane)
        if text.scroll_y >= text.max_scroll_y:
            self.dismiss(Choice([choice]))
        else:
            self.notify("There is more below. G goes to its end")
            text.scroll_page_down(animate=False)

    @work
    async def action_pick(self, index: int) -> None:
        """Choose or tick the menu's entry at `index`. The entry after the options asks for the person's words."""
        question = self.question
        is_permission = question.kind == "permission"
        if is_permission and index == 0:
            self.action_yes()
        elif question.always and index == _ALWAYS_INDEX:
            self.action_yes(ALWAYS)
        elif index < len(question.options) and question.multiple:
            self._ticked ^= {index}
            self.query_one("#menu", Static).update(self._menu())
        elif index < len(question.options):
            self.dismiss(Choice([question.options[index]]))
        elif index == len(question.options):
            message = await self.app.push_screen_wait(AskText("Why not?" if is_permission else "Your answer"))
            if message:
                options = [DENY] if is_permission else self._ticked_options()
                self.dismiss(Choice(options, message))

    def action_open(self) -> None:
        """Answer with the ticked options, if there are any."""
        if self._ticked:
            self.dismiss(Choice(self._ticked_options()))

    def action_leave(self) -> None:
        self.dismiss(None)

    def _ticked_options(self) -> list[str]:
        return [self.question.options[index] for index in sorted(self._ticked)]
