"""Spawns a feature from the dashboard: asks to trust the repository's commands, and then shows a form."""

from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Checkbox, Input, Label, TextArea

from woodlot.dashboard.dialogs import CANCEL, Confirm, Dialog, footer
from woodlot.dashboard.workers import run_operation
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Agent
from woodlot.model.features.view import FeatureView
from woodlot.model.results import Done
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.spawning.queue import AUTO, Queued
from woodlot.model.text import printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.new_record import Order
from woodlot.operations.hosts.manage import host_names
from woodlot.operations.repository.trust import Untrusted, pending_commands, trust
from woodlot.operations.sandbox.mode import NoSandbox, give_consent
from woodlot.operations.spawning.from_issues import expand_issue_reference
from woodlot.operations.spawning.spawn import default_agent, spawn
from woodlot.system.repository import Repository


class _TextCheckbox(Checkbox):
    """A checkbox drawn as [x] or [ ]. Textual's own always draws its mark, and shows a tick only by colour."""

    BUTTON_LEFT = BUTTON_RIGHT = ""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "[x]" if self.value else "[ ]"


class SpawnForm(Dialog[Order | None]):
    """The form for a new feature, filled in from `order`. Its result is an Order."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "done", "Spawn", priority=True, key_display="Ctrl-s"),
        CANCEL,
    ]

    def __init__(self, repository: str, order: Order, hosts: list[str]) -> None:
        super().__init__()
        self.repository = repository
        self.hosts = hosts
        self.order = order

    def compose(self) -> ComposeResult:
        agent = self.order.agent
        assert agent is not None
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
            host_placeholder = f"Host: {', '.join([*self.hosts, AUTO])}; empty for this machine"
            host = Input(self.order.host, placeholder=host_placeholder, id="host", compact=True)
            host.display = bool(self.hosts)
            yield host
            with Horizontal():
                yield Label("Agent ")
                yield Input(agent.kind, id="agent", compact=True)
                yield _TextCheckbox("Plan first", self.order.mode is Mode.PHASED, id="phased", compact=True)
                yield _TextCheckbox("Unattended", agent.unattended, id="unattended", compact=True)
                yield _TextCheckbox("Unconfined", agent.confine == "never", id="unconfined", compact=True)
            yield Input(
                ", ".join(self.order.also or ()),
                placeholder="Also in: other repositories, such as ../api, ../sdk",
                id="also",
                compact=True,
            )
        yield footer()

    def on_input_submitted(self) -> None:
        self.focus_next()

    def action_done(self) -> None:
        """Close the form with the order that its fields describe."""
        agent = Agent(
            self._field_text("agent"),
            unattended=self._is_ticked("unattended"),
            confine="never" if self._is_ticked("unconfined") else "",
        )
        also = tuple(path.strip() for path in self._field_text("also").split(",") if path.strip())
        order = Order(
            name=self._field_text("name"),
            task=self.query_one(TextArea).text,
            agent=agent,
            mode=Mode.PHASED if self._is_ticked("phased") else Mode.SLFG,
            after=tuple(self._field_text("after").replace(",", " ").split()),
            host=self._field_text("host"),
            also=also or None,
        )
        self.dismiss(order)

    def _field_text(self, field_id: str) -> str:
        return self.query_one(f"#{field_id}", Input).value.strip()

    def _is_ticked(self, field_id: str) -> bool:
        return self.query_one(f"#{field_id}", Checkbox).value


async def ask_and_spawn(app: App[Any], context: Context, selected: FeatureView | None) -> None:
    """Show the form and spawn its feature. After a refusal, show the form again as it was filled in."""
    repository = await run_operation(app, context, lambda fleet: _target_repository(fleet, selected))
    if repository is None:
        return
    if not await _ask_for_trust(app, context, repository):
        return

    hosts = await run_operation(app, context, host_names) or []
    agent = await run_operation(app, context, lambda fleet: default_agent(fleet, repository))
    order = Order("", agent=agent) if agent else None
    while order:
        order = await app.push_screen_wait(SpawnForm(repository.root.name, order, hosts))
        if order and await _try_to_spawn(app, context, repository, order):
            return


async def _ask_for_trust(app: App[Any], context: Context, repository: Repository) -> bool:
    """Ask the person to accept any new commands in the repository's config. Return False if they refuse."""
    commands = await run_operation(app, context, lambda fleet: pending_commands(fleet, repository))
    return not commands or await _ask_to_accept(app, context, Untrusted(repository, commands))


async def _ask_to_accept(app: App[Any], context: Context, untrusted: Untrusted) -> bool:
    """Show a repository's commands, and record that the person accepts them. Return False if they refuse."""
    repository = untrusted.repository
    commands = untrusted.commands
    question = f"Accept the commands of {repository.root.name}?\n\n{untrusted.output}"
    if "forge_url" in commands:
        question += "\n\nThe server at forge_url gets your token."
    if not await app.push_screen_wait(Confirm(question)):
        return False
    await run_operation(app, context, lambda fleet: trust(fleet, repository, commands))
    return True


async def _try_to_spawn(app: App[Any], context: Context, repository: Repository, order: Order) -> bool:
    """Spawn the order, and return whether that worked.

    Ask about the commands of its other repositories. If there is no sandbox, offer to go on without one.
    """

    def spawn_order(fleet: Fleet) -> Done | Queued:
        return spawn(fleet, expand_issue_reference(fleet, order, repository), repository)

    errors: list[WoodlotError] = []
    if await run_operation(app, context, spawn_order, on_error=errors.append):
        return True
    if errors and isinstance(errors[0], Untrusted):
        is_accepted = await _ask_to_accept(app, context, errors[0])
        return is_accepted and await _try_to_spawn(app, context, repository, order)
    if not errors or not isinstance(errors[0], NoSandbox):
        return False

    question = f"{errors[0].message}.\n\nRun unattended agents without a sandbox, now and later?"
    if not await app.push_screen_wait(Confirm(question)):
        return False
    await run_operation(app, context, give_consent)
    return bool(await run_operation(app, context, spawn_order))


def _target_repository(fleet: Fleet, selected: FeatureView | None) -> Repository:
    """Return the repository that the dashboard was opened in, or else that of the selected feature."""
    try:
        return fleet.repository_at(fleet.cwd)
    except WoodlotError:
        if selected is None:
            raise
        return fleet.repository_at(Path(selected.stored_text("repo")))
