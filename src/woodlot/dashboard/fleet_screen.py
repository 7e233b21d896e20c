"""The dashboard: who needs the person, and a key for each answer."""

import asyncio
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Tabs
from textual.worker import get_current_worker

from woodlot.dashboard import keys
from woodlot.dashboard.app import Woodlot
from woodlot.dashboard.comparison import side_by_side
from woodlot.dashboard.detail import TABS, Detail
from woodlot.dashboard.dialogs import AskLine, Confirm, KeyList, Pager, footer
from woodlot.dashboard.question_dialog import QuestionDialog
from woodlot.dashboard.review_queue import review_each
from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.dashboard.spawn_form import SpawnForm
from woodlot.dashboard.steady import Steady
from woodlot.dashboard.table import FeatureTable
from woodlot.dashboard.work import attempt
from woodlot.model.backlog import Queued
from woodlot.model.feature import Feature
from woodlot.model.feature_view import FeatureView
from woodlot.model.problem import Problem
from woodlot.model.results import Done
from woodlot.model.standing import State, landing_verb
from woodlot.model.text import counted, printable, shortened
from woodlot.operations.backlog.attempts import compare, rivals_of
from woodlot.operations.backlog.from_issues import as_typed
from woodlot.operations.backlog.spawn import spawn
from woodlot.operations.backlog.steer import abandon_work, advance_work, restore_work, tell
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, find_work
from woodlot.operations.features.new_record import Order
from woodlot.operations.features.remove import clean
from woodlot.operations.hosts.roster import host_names
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.queries.live_status import Board, LiveRow
from woodlot.operations.repository.trust import Untrusted, pending_commands, trust
from woodlot.operations.review.request import open_review
from woodlot.operations.review.revise import revise
from woodlot.operations.sessions.attach import attachment
from woodlot.operations.sessions.questions import answer
from woodlot.operations.sessions.resume import resume
from woodlot.system.repository import Repository

T = TypeVar("T")

_REFRESH = 0.5  # seconds
# Verb -> the question to ask first, if any, and the operation.
_VERBS: dict[str, tuple[str, Callable[[Fleet, str], object]]] = {
    "advance": ("", lambda fleet, name: advance_work(fleet, find_work(fleet, name))),
    "resume": ("", lambda fleet, name: resume(fleet, find(fleet, name))),
    "merge": ("Merge {name}?", lambda fleet, name: merge(fleet, find(fleet, name))),
    "pr": (
        "Push {name} and open a pull request?",
        lambda fleet, name: open_pull_request(fleet, find(fleet, name)),
    ),
    "abandon": (
        "Abandon {name}? It can be restored for 14 days.",
        lambda fleet, name: abandon_work(fleet, find_work(fleet, name)),
    ),
    "pick": (
        "Keep {name}, and abandon the other attempts?",
        lambda fleet, name: [
            abandon_work(fleet, rival) for rival in rivals_of(fleet, find_work(fleet, name))
        ],
    ),
    "clean": ("", lambda fleet, name: clean(fleet, find(fleet, name))),
    "revise": ("Open {name} for more work?", lambda fleet, name: revise(fleet, find(fleet, name))),
    "restore": ("", restore_work),
}
# Action -> the verb that a feature must offer for it, where their names differ.
_NEEDS = {"open": "answer", "land": "merge", "modify": "revise", "undo": "restore"}
_MORE_KEYS = {**dict(list(keys.MOVES.items())[:3]), "1 to 6": "Choose the detail's tab"}


class FleetScreen(Screen[None]):
    AUTO_FOCUS = "FeatureTable"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (170, "wide")]  # noqa: RUF012 (Textual declares it so)
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(
            "keys open review land verb:advance verb:resume verb:clean verb:undo compare attach send spawn leave",
            "verb:pick verb:pr verb:modify verb:abandon search everything pane log",
            open="Answer",
            undo="Restore",
            leave="Quit",
        ),
        *(Binding(str(number), f"tab('{title}')", show=False) for number, title in enumerate(TABS, start=1)),
    ]

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.board = context, Board(Fleet(context))
        self._heading, self.table, self.detail = Steady(id="title"), FeatureTable(), Detail(context)
        self.filter, self.everything = "", False
        self._offered: set[str] = set()
        self._rows: list[LiveRow] = []
        self._announced: set[tuple[str, str]] | None = None

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Container(self.table, self.detail, id="panes")
        yield footer()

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
        try:
            rows = await asyncio.to_thread(self.board.rows, everything=self.everything)
        except (Problem, OSError) as problem:
            self._heading.show(Text(printable(str(problem))))
            return
        wanted = self.filter.lower()
        self.table.show([row for row in rows if wanted in _searched(row.view)])
        waiting = sum(row.view.needs_person for row in rows)
        queued = sum(row.view.state == State.QUEUED for row in rows)
        parts = [
            counted(len(rows), "feature"),
            f"{waiting} waiting for you" * bool(waiting),
            f"{queued} queued" * bool(queued),
            f"filter: {self.filter}" * bool(wanted),
        ]
        self._heading.show(Text(printable("woodlot  " + " \N{MIDDLE DOT} ".join(filter(None, parts)))))
        self._rows = rows
        self._call_person([row.view for row in rows if row.view.needs_person])
        self._offer_keys()

    def _call_person(self, waiting: list[FeatureView]) -> None:
        """The bell rings once for each new need, and not for an approval, which is the person's own doing."""
        if isinstance(self.app, Woodlot):
            self.app.name_window(f"({len(waiting)}) woodlot" if waiting else "woodlot")
        needs = {
            (view.name, view.question.id if view.question else view.shared("waitingSince"))
            for view in waiting
            if "merge" not in view.verbs
        }
        if self._announced is not None and needs - self._announced:
            self.app.bell()
        self._announced = needs | (self._announced or set())

    @work(thread=True, group="details")
    def _fill_in(self) -> None:
        worker = get_current_worker()
        while not worker.cancelled_event.wait(_REFRESH):
            with suppress(Problem, OSError):
                self.board.fill_in(lambda: worker.is_cancelled)

    @work(exclusive=True, group="detail")
    async def _follow_detail(self) -> None:
        while True:
            if self.is_active:
                await self.detail.show(self.table.selected)
            far = self.table.selected is not None and self.table.selected.shared("host")
            await asyncio.sleep(6 * _REFRESH if far else 2 * _REFRESH)  # each look is a call to its host

    def on_data_table_row_highlighted(self) -> None:
        self._offer_keys()
        self._follow_detail()

    def on_data_table_row_selected(self) -> None:
        if "answer" in self._offered:
            self.action_open()
        elif "review" in self._offered:
            self.action_review()
        elif "attach" in self._offered:
            self.action_attach()

    def on_tabs_tab_activated(self) -> None:
        self._follow_detail()

    def _offer_keys(self) -> None:
        if (offered := set(self.table.selected.verbs) if self.table.selected else set()) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The footer shows only the keys that make sense for the chosen feature."""
        name = str(parameters[0]) if action == "verb" else action
        verb = _NEEDS.get(name, name)
        return verb in self._offered or verb not in (*_VERBS, "answer", "attach", "send", "review", "compare")

    def action_keys(self) -> None:
        self.app.push_screen(KeyList(keys.listing(self.BINDINGS, _MORE_KEYS)))

    def action_leave(self) -> None:
        if self.filter:
            self.filter = ""
        else:
            self.dismiss(None)

    def action_pane(self) -> None:
        self.focus_next()

    def action_log(self) -> None:
        self.action_tab("Log")

    def action_land(self) -> None:
        row = self.table.selected
        self.action_verb(landing_verb(row.feature) if row and row.feature else "merge")

    @work
    async def action_open(self) -> None:
        row = self.table.selected
        if row is None or (question := row.question) is None:
            return
        if not question.answerable:
            asks = f"{row.address}: {question.title}: {shortened(question.text, 500)}"
            if await self.app.push_screen_wait(
                Confirm(f"{asks}\n\nOnly its own terminal can take the answer. Attach?")
            ):
                self.action_attach()
            return

        def is_open() -> bool:
            return any(live.view.question == question for live in self._rows)

        if choice := await self.app.push_screen_wait(QuestionDialog(row.address, question, is_open)):
            await attempt(
                self.app,
                self.context,
                lambda fleet: answer(fleet, find(fleet, row.address), question.id, *choice),
            )
            await self._show_rows()

    def action_tab(self, title: str) -> None:
        self.query_one(Tabs).active = title

    def action_everything(self) -> None:
        self.everything = not self.everything

    @work
    async def action_search(self) -> None:
        typed = await self.app.push_screen_wait(AskLine("Show only features that mention", self.filter))
        self.filter = typed or ""

    @work
    async def action_verb(self, name: str) -> None:
        verb = name if name in _VERBS else _NEEDS[name]
        (question, operation), row = _VERBS[verb], self.table.selected
        if row and (
            not question or await self.app.push_screen_wait(Confirm(question.format(name=row.address)))
        ):
            await attempt(self.app, self.context, lambda fleet: operation(fleet, row.address))
            self.everything |= verb == "abandon"  # it stays in sight, to be restored

    @work
    async def action_send(self) -> None:
        row = self.table.selected
        if row and (text := await self.app.push_screen_wait(AskLine(f"Message for {row.address}"))):
            await attempt(
                self.app,
                self.context,
                lambda fleet: tell(fleet, find_work(fleet, row.address), text, wait=False),
            )

    @work
    async def action_compare(self) -> None:
        row = self.table.selected
        if row and (
            found := await attempt(self.app, self.context, lambda fleet: compare(fleet, row.address))
        ):
            self.app.push_screen(Pager(f"Attempts at {row.shared('attemptOf')}", side_by_side(found)))

    async def _on_selected(self, operation: Callable[[Fleet, Feature], T]) -> T | None:
        row = self.table.selected
        if row is None:
            return None
        return await attempt(self.app, self.context, lambda fleet: operation(fleet, find(fleet, row.address)))

    @work
    async def action_review(self) -> None:
        opened = await self._on_selected(lambda fleet, feature: (feature, open_review(fleet, feature)))
        if opened:
            self.app.run_worker(review_each(self.app, self.context, ReviewScreen(self.context, *opened), []))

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
        order, hosts = None, await attempt(self.app, self.context, host_names) or []
        # After a refusal the form comes back as it was filled in.
        while order := await self.app.push_screen_wait(SpawnForm(repository.root.name, order, hosts)):
            if await attempt(self.app, self.context, partial(_spawn, repository=repository, order=order)):
                return


def _searched(view: FeatureView) -> str:
    return "\n".join([view.address, view.state, *map(view.shared, ("repo", "host", "description"))]).lower()


def _repository(fleet: Fleet, selected: FeatureView | None) -> Repository:
    """The one that the dashboard was opened in, or else the chosen feature's."""
    try:
        return fleet.repository_at(fleet.cwd)
    except Problem:
        if selected is None:
            raise
        return fleet.repository_at(Path(selected.shared("repo")))


def _spawn(fleet: Fleet, repository: Repository, order: Order) -> Done | Queued:
    return spawn(fleet, as_typed(fleet, order, repository), repository)
