"""The form for a new feature."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Checkbox, Input, Label, TextArea

from woodlot.dashboard.dialogs import CANCEL, Dialog, footer
from woodlot.model.clients import DEFAULT
from woodlot.model.feature import Agent
from woodlot.model.pipeline import Mode
from woodlot.model.rooms import AUTO
from woodlot.model.text import printable
from woodlot.operations.features.new_record import Order


class _Box(Checkbox):
    """Textual's own always draws its mark, and tells a tick only by colour."""

    BUTTON_LEFT = BUTTON_RIGHT = ""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "[x]" if self.value else "[ ]"


class SpawnForm(Dialog[Order | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "done", "Spawn", priority=True, key_display="Ctrl-s"),
        CANCEL,
    ]

    def __init__(self, repository: str, earlier: Order | None, hosts: list[str]) -> None:
        super().__init__()
        self.repository, self.hosts = repository, hosts
        self.order = earlier or Order("")

    def compose(self) -> ComposeResult:
        agent = self.order.agent or Agent(DEFAULT)
        with Vertical(classes="dialog"):
            yield Label(Text(f"New feature in {printable(self.repository)}", "bold"))
            yield Input(self.order.name, placeholder="Name (optional)", id="name")
            yield TextArea(self.order.task, placeholder="Task, or #12 for an issue")
            yield Input(
                " ".join(self.order.after),
                placeholder="After: features that must land first",
                id="after",
                compact=True,
            )
            where = f"Host: {', '.join([*self.hosts, AUTO])}; empty for this machine"
            host = Input(self.order.host, placeholder=where, id="host", compact=True)
            host.display = bool(self.hosts)
            yield host
            with Horizontal():
                yield Label("Agent ")
                yield Input(agent.kind, id="agent", compact=True)
                yield _Box("Plan first", self.order.mode is Mode.PHASED, id="phased", compact=True)
                yield _Box("Unattended", agent.unattended, id="unattended", compact=True)
                yield _Box("Unconfined", agent.confine == "never", id="unconfined", compact=True)
        yield footer()

    def on_input_submitted(self) -> None:
        self.focus_next()

    def action_done(self) -> None:
        name, kind, after, host = (
            self.query_one(f"#{field}", Input).value.strip() for field in ("name", "agent", "after", "host")
        )
        phased, unattended, unconfined = (
            self.query_one(f"#{field}", Checkbox).value for field in ("phased", "unattended", "unconfined")
        )
        task, mode = self.query_one(TextArea).text, Mode.PHASED if phased else Mode.SLFG
        self.dismiss(
            Order(
                name,
                task,
                agent=Agent(kind, unattended=unattended, confine="never" * unconfined),
                mode=mode,
                after=tuple(after.replace(",", " ").split()),
                host=host,
            )
        )
