"""Watching the fleet: the table, the detail and the bell. `fleet_screen` adds what can be done to a feature."""

import asyncio
from contextlib import suppress

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Tabs
from textual.worker import get_current_worker

from woodlot.dashboard.app import Woodlot
from woodlot.dashboard.detail import Detail
from woodlot.dashboard.dialogs import AskLine, Steady, footer
from woodlot.dashboard.table import FeatureTable
from woodlot.model.errors import WoodlotError
from woodlot.model.features.display_state import State
from woodlot.model.features.view import FeatureView
from woodlot.model.text import counted, printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.queries.live_status import Board, LiveRow

_REFRESH = 0.5  # seconds


class BoardScreen(Screen[None]):
    AUTO_FOCUS = "FeatureTable"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (170, "wide")]  # noqa: RUF012 (Textual declares it so)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.board = context, Board(Fleet(context))
        self._heading, self.table, self.detail = Steady(id="title"), FeatureTable(), Detail(context)
        self.filter, self.everything = "", False
        self.offered: set[str] = set()  # the verbs of the chosen feature
        self.rows: list[LiveRow] = []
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
        await self.show_rows()
        self._fill_in()  # after the first rows, which it would slow
        while True:
            await asyncio.sleep(_REFRESH)
            await self.show_rows()

    async def show_rows(self) -> None:
        try:
            rows = await asyncio.to_thread(self.board.rows, everything=self.everything)
        except (WoodlotError, OSError) as problem:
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
        self.rows = rows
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
            with suppress(WoodlotError, OSError):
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

    def on_tabs_tab_activated(self) -> None:
        self._follow_detail()

    def _offer_keys(self) -> None:
        if (offered := set(self.table.selected.verbs) if self.table.selected else set()) != self.offered:
            self.offered = offered
            self.refresh_bindings()

    def action_leave(self) -> None:
        if self.filter:
            self.filter = ""
        else:
            self.dismiss(None)

    def action_pane(self) -> None:
        self.focus_next()

    def action_log(self) -> None:
        self.action_tab("Log")

    def action_tab(self, title: str) -> None:
        self.query_one(Tabs).active = title

    def action_everything(self) -> None:
        self.everything = not self.everything

    @work
    async def action_search(self) -> None:
        typed = await self.app.push_screen_wait(AskLine("Show only features that mention", self.filter))
        self.filter = typed or ""


def _searched(view: FeatureView) -> str:
    return "\n".join([view.address, view.state, *map(view.shared, ("repo", "host", "description"))]).lower()
