"""The dashboard: who needs the person, and a key for each answer."""

import asyncio
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Footer, Static, Tabs
from textual.worker import get_current_worker

from woodlot.dashboard.detail import TABS, Detail
from woodlot.dashboard.dialogs import AskLine, Confirm, SpawnForm
from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.dashboard.table import FeatureTable
from woodlot.dashboard.work import attempt
from woodlot.model.feature import Feature
from woodlot.model.feature_view import FeatureView
from woodlot.model.problem import Problem
from woodlot.model.text import counted, printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.features.advance import advance
from woodlot.operations.features.remove import abandon, clean
from woodlot.operations.features.restore import restore
from woodlot.operations.features.spawn import spawn
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.queries.live_status import Board
from woodlot.operations.repository.trust import Untrusted, pending_commands, trust
from woodlot.operations.review.request import open_review
from woodlot.operations.review.revise import revise
from woodlot.operations.sessions.attach import attachment
from woodlot.operations.sessions.resume import resume
from woodlot.operations.sessions.send import post
from woodlot.system.repository import Repository

T = TypeVar("T")

_REFRESH = 0.5  # seconds
# Verb -> the question to ask first, if any, and the operation.
_VERBS: dict[str, tuple[str, Callable[[Fleet, Feature], object]]] = {
    "advance": ("", advance),
    "resume": ("", resume),
    "merge": ("Merge {name}?", merge),
    "pr": ("Push {name} and open a pull request?", open_pull_request),
    "abandon": ("Abandon {name}? It can be restored for 14 days.", abandon),
    "clean": ("", clean),
    "revise": ("Open {name} for more work?", revise),
    "restore": ("", lambda fleet, feature: restore(fleet, feature.name)),
}


class FleetScreen(Screen[None]):
    AUTO_FOCUS = "FeatureTable"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (140, "wide")]  # noqa: RUF012 (Textual declares it so)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "spawn", "Spawn"),
        Binding("a", "attach", "Attach"),
        Binding("s", "send", "Send"),
        Binding("r", "review", "Review"),
        Binding("v", "verb('advance')", "Advance"),
        Binding("R", "verb('resume')", "Resume"),
        Binding("m", "verb('merge')", "Merge"),
        Binding("p", "verb('pr')", "PR"),
        Binding("c", "verb('clean')", "Clean"),
        Binding("o", "verb('revise')", "Reopen"),
        Binding("x", "verb('abandon')", "Abandon"),
        Binding("u", "verb('restore')", "Restore"),
        Binding("slash", "filter", "Filter"),
        Binding("A", "everything", "All"),
        Binding("q", "app.quit", "Quit"),
        *(Binding(str(number), f"tab('{title}')", show=False) for number, title in enumerate(TABS, start=1)),
    ]

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.board = context, Board(Fleet(context))
        self.table, self.detail = FeatureTable(), Detail(context)
        self.filter, self.everything = "", False
        self._offered: set[str] = set()

    def compose(self) -> ComposeResult:
        yield Static(id="title", markup=False)
        yield Container(self.table, self.detail, id="panes")
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._follow_rows()
        self._follow_detail()

    @work(group="rows")
    async def _follow_rows(self) -> None:
        await self._show_rows()
        self._fill_in()  # after the first rows, which it would slow
        while True:
            await asyncio.sleep(_REFRESH)
            await self._show_rows()

    async def _show_rows(self) -> None:
        title = self.query_one("#title", Static)
        try:
            rows = await asyncio.to_thread(self.board.rows, everything=self.everything)
        except (Problem, OSError) as problem:
            title.update(printable(str(problem)))
            return
        wanted = self.filter.lower()
        self.table.show([row for row in rows if wanted in _searched(row.view)])
        waiting = sum(row.view.needs_person for row in rows)
        parts = [
            counted(len(rows), "feature"),
            f"{waiting} waiting for you" * bool(waiting),
            f"filter: {self.filter}" * bool(wanted),
        ]
        title.update(printable("woodlot  " + " \N{MIDDLE DOT} ".join(filter(None, parts))))
        self._offer_keys()

    @work(thread=True, group="details")
    def _fill_in(self) -> None:
        worker = get_current_worker()
        while not worker.cancelled_event.wait(_REFRESH):
            with suppress(Problem, OSError):
                self.board.fill_in(lambda: worker.is_cancelled)

    @work(exclusive=True, group="detail")
    async def _follow_detail(self) -> None:
        while True:
            if self.is_current:
                await self.detail.show(self.table.selected)
            await asyncio.sleep(2 * _REFRESH)

    def on_data_table_row_highlighted(self) -> None:
        self._offer_keys()
        self._follow_detail()

    def on_data_table_row_selected(self) -> None:
        self.action_review() if "review" in self._offered else self.action_attach()

    def on_tabs_tab_activated(self) -> None:
        self._follow_detail()

    def _offer_keys(self) -> None:
        if (offered := set(self.table.selected.verbs) if self.table.selected else set()) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The footer shows only the keys that make sense for the chosen feature."""
        verb = str(parameters[0]) if action == "verb" else action
        return verb in self._offered or verb not in (*_VERBS, "attach", "send", "review")

    def action_tab(self, title: str) -> None:
        self.query_one(Tabs).active = title

    def action_everything(self) -> None:
        self.everything = not self.everything

    @work
    async def action_filter(self) -> None:
        typed = await self.app.push_screen_wait(AskLine("Show only features that mention", self.filter))
        self.filter = typed or ""

    @work
    async def action_verb(self, verb: str) -> None:
        (question, operation), row = _VERBS[verb], self.table.selected
        if row and (
            not question or await self.app.push_screen_wait(Confirm(question.format(name=row.address)))
        ):
            await attempt(self.app, self.context, lambda fleet: operation(fleet, find(fleet, row.address)))
            self.everything |= verb == "abandon"  # it stays in sight, to be restored

    @work
    async def action_send(self) -> None:
        row = self.table.selected
        if row and (text := await self.app.push_screen_wait(AskLine(f"Message for {row.address}"))):
            await attempt(self.app, self.context, lambda fleet: post(fleet, find(fleet, row.address), text))

    async def _on_selected(self, operation: Callable[[Fleet, Feature], T]) -> T | None:
        row = self.table.selected
        if row is None:
            return None
        return await attempt(self.app, self.context, lambda fleet: operation(fleet, find(fleet, row.address)))

    @work
    async def action_review(self) -> None:
        opened = await self._on_selected(lambda fleet, feature: (feature, open_review(fleet, feature)))
        if opened and (done := await self.app.push_screen_wait(ReviewScreen(self.context, *opened))):
            self.notify(printable(done), markup=False)

    @work
    async def action_attach(self) -> None:
        way = await self._on_selected(attachment)
        if way and way.takes_terminal:
            with self.app.suspend():
                subprocess.run(way.args, env=way.env)
        elif way:
            await asyncio.to_thread(subprocess.run, way.args, env=way.env, capture_output=True)

    @work
    async def action_spawn(self) -> None:
        repository = await attempt(
            self.app, self.context, lambda fleet: _repository(fleet, self.table.selected)
        )
        if repository is None:
            return
        if commands := await attempt(
            self.app, self.context, lambda fleet: pending_commands(fleet, repository)
        ):
            if not await self.app.push_screen_wait(
                Confirm(f"Accept this repository's commands?\n\n{Untrusted(repository, commands).output}")
            ):
                return
            await attempt(self.app, self.context, lambda fleet: trust(fleet, repository, commands))
        order = None
        # After a refusal the form comes back as it was filled in.
        while order := await self.app.push_screen_wait(SpawnForm(repository.root.name, order)):
            if await attempt(self.app, self.context, partial(spawn, repository=repository, order=order)):
                return


def _searched(view: FeatureView) -> str:
    return "\n".join([view.address, view.state, view.shared("repo"), view.shared("description")]).lower()


def _repository(fleet: Fleet, selected: FeatureView | None) -> Repository:
    """The one that the dashboard was opened in, or else the chosen feature's."""
    try:
        return fleet.repository_at(fleet.cwd)
    except Problem:
        if selected is None:
            raise
        return fleet.repository_at(Path(selected.shared("repo")))
