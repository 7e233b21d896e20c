"""Spawning from the dashboard: the form, and the question about commands that comes before it."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Checkbox, Input, Label, TextArea

from woodlot.dashboard.dialogs import CANCEL, Confirm, Dialog, footer
from woodlot.dashboard.workers import attempt
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Agent
from woodlot.model.features.view import FeatureView
from woodlot.model.results import Done
from woodlot.model.sessions.known_clients import DEFAULT
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.spawning.queue import AUTO, Queued
from woodlot.model.text import printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.new_record import Order
from woodlot.operations.hosts.manage import host_names
from woodlot.operations.repository.trust import Untrusted, pending_commands, trust
from woodlot.operations.sandbox.mode import NoSandbox, give_consent
from woodlot.operations.spawning.from_issues import as_typed
from woodlot.operations.spawning.spawn import spawn
from woodlot.system.repository import Repository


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


async def ask_and_spawn(app: App[Any], context: Context, selected: FeatureView | None) -> None:
    repository = await attempt(app, context, lambda fleet: _repository(fleet, selected))
    if repository is None:
        return
    if commands := await attempt(app, context, lambda fleet: pending_commands(fleet, repository)):
        question = f"Accept this repository's commands?\n\n{Untrusted(repository, commands).output}"
        if "forge_url" in commands:
            question += "\n\nThe server at forge_url gets your token."
        if not await app.push_screen_wait(Confirm(question)):
            return
        await attempt(app, context, lambda fleet: trust(fleet, repository, commands))
    order, hosts = None, await attempt(app, context, host_names) or []
    # After a refusal the form comes back as it was filled in.
    while order := await app.push_screen_wait(SpawnForm(repository.root.name, order, hosts)):
        problems: list[WoodlotError] = []
        spawn_it = partial(_spawn, repository=repository, order=order)
        if await attempt(app, context, spawn_it, problems.append):
            return
        if problems and isinstance(problems[0], NoSandbox):
            question = f"{problems[0].message}.\n\nRun unattended agents without a sandbox, now and later?"
            if await app.push_screen_wait(Confirm(question)):
                await attempt(app, context, give_consent)
                if await attempt(app, context, spawn_it):
                    return


def _repository(fleet: Fleet, selected: FeatureView | None) -> Repository:
    """The one that the dashboard was opened in, or else the chosen feature's."""
    try:
        return fleet.repository_at(fleet.cwd)
    except WoodlotError:
        if selected is None:
            raise
        return fleet.repository_at(Path(selected.shared("repo")))


def _spawn(fleet: Fleet, repository: Repository, order: Order) -> Done | Queued:
    return spawn(fleet, as_typed(fleet, order, repository), repository)
