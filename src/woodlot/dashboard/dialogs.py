"""The few questions that the screens ask."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Checkbox, Footer, Input, Label, TextArea

from woodlot.model.feature import Agent
from woodlot.model.pipeline import Mode
from woodlot.model.text import printable
from woodlot.operations.features.new_record import Order

_CANCEL = Binding("escape", "dismiss(None)", "Cancel")


class Confirm(ModalScreen[bool | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n,escape", "dismiss(None)", "No"),
    ]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.question = question

    def compose(self) -> ComposeResult:
        yield Vertical(Label(Text.assemble(printable(self.question), ("  y/n", "bold"))), classes="dialog")
        yield Footer(show_command_palette=False)


class AskLine(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [_CANCEL]

    def __init__(self, question: str, text: str = "") -> None:
        super().__init__()
        self.question, self.text = question, text

    def compose(self) -> ComposeResult:
        yield Vertical(Label(Text(printable(self.question))), Input(self.text), classes="dialog")
        yield Footer(show_command_palette=False)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.dismiss(submitted.value)


class AskText(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "done", "Save", priority=True), _CANCEL]

    def __init__(self, question: str, text: str) -> None:
        super().__init__()
        self.question, self.text = question, text

    def compose(self) -> ComposeResult:
        yield Vertical(Label(Text(self.question)), TextArea(self.text), classes="dialog")
        yield Footer(show_command_palette=False)

    def action_done(self) -> None:
        self.dismiss(self.query_one(TextArea).text)


class SpawnForm(ModalScreen[Order | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "done", "Spawn", priority=True), _CANCEL]

    def __init__(self, repository: str, earlier: Order | None) -> None:
        super().__init__()
        self.repository = repository
        self.order = earlier or Order("")

    def compose(self) -> ComposeResult:
        agent = self.order.agent or Agent("claude")
        with Vertical(classes="dialog"):
            yield Label(Text(f"New feature in {printable(self.repository)}"))
            yield Input(self.order.name, placeholder="Name", id="name")
            yield TextArea(self.order.task, placeholder="Task")
            with Horizontal():
                yield Label("Agent ")
                yield Input(agent.kind, id="agent", compact=True)
                yield Checkbox("Plan first", self.order.mode is Mode.PHASED, id="phased", compact=True)
                yield Checkbox("Unattended", agent.unattended, id="unattended", compact=True)
        yield Footer(show_command_palette=False)

    def on_input_submitted(self) -> None:
        self.focus_next()

    def action_done(self) -> None:
        name, kind = (self.query_one(f"#{field}", Input).value.strip() for field in ("name", "agent"))
        phased, unattended = (
            self.query_one(f"#{field}", Checkbox).value for field in ("phased", "unattended")
        )
        task, mode = self.query_one(TextArea).text, Mode.PHASED if phased else Mode.SLFG
        self.dismiss(Order(name, task, agent=Agent(kind, unattended=unattended), mode=mode))
