"""The part of the dashboard that shows the fleet: the table, the detail pane and the bell.

`fleet_screen` adds the actions on a feature.
"""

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
from woodlot.dashboard.dialogs import AskLine, LiveText, Pager, footer
from woodlot.dashboard.table import FeatureTable
from woodlot.dashboard.workers import run_operation
from woodlot.model.errors import WoodlotError
from woodlot.model.features.display_state import State
from woodlot.model.features.view import FeatureView
from woodlot.model.text import counted, printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.queries.live_status import LiveRow, LiveStatus
from woodlot.operations.queries.unseen import mark_seen, unseen

_REFRESH_SECONDS = 0.5
_NEWS_LINES = 6


class BoardScreen(Screen[None]):
    """A live table of features, with a pane of details about the selected one."""

    AUTO_FOCUS = "FeatureTable"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (170, "wide")]  # noqa: RUF012 (Textual declares it so)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.board = LiveStatus(Fleet(context))
        self._heading = LiveText(id="title")
        self._news = LiveText(id="news")
        self.table = FeatureTable()
        self.detail = Detail(context)
        self.filter = ""
        self.everything = False  # whether finished features are listed too
        self.available_actions: set[str] = set()  # the verbs that apply to the selected feature
        self.rows: list[LiveRow] = []
        self._announced: set[tuple[str, str]] | None = None  # the needs that the bell will not ring for again

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._news
        yield Container(self.table, self.detail, id="panes")
        yield footer()

    def on_mount(self) -> None:
        self._keep_rows_fresh()
        self._keep_detail_fresh()

    @work(group="rows")
    async def _keep_rows_fresh(self) -> None:
        await self.show_rows()
        # These come after the first rows, which they would slow.
        self._keep_slow_columns_fresh()
        self._open_with_news()
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            await self.show_rows()

    @work(group="news")
    async def _open_with_news(self) -> None:
        """Show above the table the start of what has happened without the person, if anything has."""
        with suppress(WoodlotError, OSError):
            news = await asyncio.to_thread(unseen, Fleet(self.context))
            if news.unattended:
                lines = "\n".join(news.lines).split("\n")
                more = "H reads all of it" if len(lines) > _NEWS_LINES else "H marks it as read"
                title = (f"Since you last looked ({more})\n", "bold")
                self._news.show(Text.assemble(title, printable("\n".join(lines[:_NEWS_LINES]))))
                self._news.display = True

    @work
    async def action_news(self) -> None:
        """Show all that has happened since the person last looked, and mark it as seen."""
        news = await run_operation(self.app, self.context, unseen)
        if news is None:
            return
        self._news.display = False
        self.app.push_screen(Pager("Since you last looked", "\n".join(news.lines) or "Nothing has happened."))
        await run_operation(self.app, self.context, lambda fleet: mark_seen(fleet, news.seen))

    async def show_rows(self) -> None:
        """Read the fleet again, and redraw the table and the heading."""
        try:
            rows = await asyncio.to_thread(self.board.rows, everything=self.everything)
        except (WoodlotError, OSError) as error:
            self._heading.show(Text(printable(str(error))))
            return

        term = self.filter.lower()
        self.table.show([row for row in rows if term in _searchable_text(row.view)])
        self._heading.show(Text(printable(self._heading_text(rows))))
        self.rows = rows
        self._alert_person([row.view for row in rows if row.view.needs_person])
        self._update_available_actions()

    def _heading_text(self, rows: list[LiveRow]) -> str:
        waiting = sum(row.view.needs_person for row in rows)
        queued = sum(row.view.label == State.QUEUED for row in rows)

        parts = [counted(len(rows), "feature")]
        if waiting:
            parts.append(f"{waiting} waiting for you")
        if queued:
            parts.append(f"{queued} queued")
        if self.filter:
            parts.append(f"filter: {self.filter}")
        return "woodlot  " + " \N{MIDDLE DOT} ".join(parts)

    def _alert_person(self, waiting: list[FeatureView]) -> None:
        """Put the number of waiting features in the window's title, and ring the bell once for each new need."""
        if isinstance(self.app, Woodlot):
            self.app.set_window_title(f"({len(waiting)}) woodlot" if waiting else "woodlot")

        needs = set()
        for view in waiting:
            if "merge" in view.verbs:
                continue  # it waits because the person has just approved it
            need_id = view.question.id if view.question else view.stored_text("waitingSince")
            needs.add((view.name, need_id))

        if self._announced is None:
            self._announced = needs  # the bell does not ring for what waited before the dashboard opened
            return
        if needs - self._announced:
            self.app.bell()
        self._announced |= needs

    @work(thread=True, group="details")
    def _keep_slow_columns_fresh(self) -> None:
        """Keep computing the columns that are too slow for each refresh, such as the diff's size."""
        worker = get_current_worker()
        while not worker.cancelled_event.wait(_REFRESH_SECONDS):
            with suppress(WoodlotError, OSError):
                self.board.refresh_details(lambda: worker.is_cancelled)

    @work(exclusive=True, group="detail")
    async def _keep_detail_fresh(self) -> None:
        while True:
            if self.is_active:
                await self.detail.show(self.table.selected)

            selected = self.table.selected
            if selected is not None and selected.stored_text("host"):
                await asyncio.sleep(6 * _REFRESH_SECONDS)  # each refresh is a call to its host
            else:
                await asyncio.sleep(2 * _REFRESH_SECONDS)

    def on_data_table_row_highlighted(self) -> None:
        self._update_available_actions()
        self._keep_detail_fresh()

    def on_tabs_tab_activated(self) -> None:
        self._keep_detail_fresh()

    def _update_available_actions(self) -> None:
        """Note which actions apply to the selected feature, and update the footer's keys."""
        selected = self.table.selected
        actions = set(selected.verbs) if selected else set()
        if actions != self.available_actions:
            self.available_actions = actions
            self.refresh_bindings()

    def action_leave(self) -> None:
        """Clear the filter or, if there is none, close the dashboard."""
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
        """Show or hide the finished features."""
        self.everything = not self.everything

    @work
    async def action_search(self) -> None:
        typed = await self.app.push_screen_wait(AskLine("Show only features that mention", self.filter))
        self.filter = typed or ""


def _searchable_text(view: FeatureView) -> str:
    """Return the text of a feature that the filter is matched against, in lower case."""
    parts = [
        view.address,
        view.label,
        view.stored_text("repo"),
        view.stored_text("host"),
        view.stored_text("description"),
    ]
    return "\n".join(parts).lower()
