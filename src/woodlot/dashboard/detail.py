"""The dashboard's detail pane: the selected feature's screen, diff, plan, log, events and history."""

import asyncio
import re
from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Tab, Tabs

from woodlot.dashboard.dialogs import LiveText, ScrollPane
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.layout import DiffDocument
from woodlot.model.errors import WoodlotError
from woodlot.model.features.events import event_line
from woodlot.model.features.history import history_line
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureView
from woodlot.model.review.patch import FileDiff
from woodlot.model.text import plain, printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find_work
from woodlot.operations.queries import details
from woodlot.operations.queries.diff import change_of, file_diffs
from woodlot.operations.queries.history import events, history

TABS = ("Agent", "Diff", "Plan", "Log", "Events", "History")


def _agent_screen_text(fleet: Fleet, feature: Feature) -> str:
    """Return what the agent's terminal shows, with each run of blank lines cut to one."""
    screen = details.agents_screen(fleet, feature).strip("\n")
    return re.sub(r"\n{3,}", "\n\n", screen)


def _log_text(fleet: Fleet, feature: Feature) -> str:
    """Return the output of the feature's scripts, and below that the writes that its sandbox has refused."""
    lines = [plain(details.script_log(fleet, feature)).strip()]
    for refusal in details.refused_writes_of(fleet, feature):
        lines += ["", f"Write refused: {refusal.path}", refusal.advice]
    return "\n".join(lines).strip()


def _events_text(fleet: Fleet, feature: Feature) -> str:
    return "\n".join(event_line(event) for event in events(fleet, feature.name, 100))


def _history_text(fleet: Fleet, feature: Feature) -> str:
    return "\n".join(history_line(entry) for entry in history(fleet, feature.name))


class _TextTab(NamedTuple):
    """A tab that shows text, as all do but the diff."""

    read: Callable[[Fleet, Feature], str]
    follows_end: bool  # whether it stays scrolled to its end as the text grows


_TEXT_TABS = {
    "Agent": _TextTab(_agent_screen_text, follows_end=True),
    "Plan": _TextTab(details.plan, follows_end=False),
    "Log": _TextTab(_log_text, follows_end=True),
    "Events": _TextTab(_events_text, follows_end=True),
    "History": _TextTab(_history_text, follows_end=True),
}


class _CachedDiff(NamedTuple):
    trees: tuple[str, str]  # the old and the new
    files: list[FileDiff]


class Detail(Vertical):
    """A pane about one feature: a headline, and a tab for each kind of detail."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.fleet = Fleet(context)
        self._headline = LiveText(id="headline")
        self._text = LiveText(id="text")
        self._text_pane = ScrollPane(self._text)
        self._diff_view = DiffView()
        tabs = [Tab(f"{number} {title}", id=title) for number, title in enumerate(TABS, start=1)]
        self._tabs = Tabs(*tabs)
        self._tabs.can_focus = False
        self._showing: tuple[str, str] | None = None  # the feature's name, and the tab
        self._last_diff = _CachedDiff(("", ""), [])

    def compose(self) -> ComposeResult:
        yield from (self._headline, self._tabs, self._text_pane, self._diff_view)

    async def show(self, row: FeatureView | None) -> None:
        """Read and show the active tab for this feature. With None, show that there are no features."""
        tab = self._tabs.active or TABS[0]
        self._headline.show(_headline(row))
        name = ""
        content: str | list[FileDiff] = ""
        if row:
            name = row.address
            content = await asyncio.to_thread(self._read_tab, tab, name)

        self._diff_view.display = isinstance(content, list)
        self._text_pane.display = isinstance(content, str)
        has_switched = self._showing != (name, tab)
        self._showing = (name, tab)
        if isinstance(content, list):
            self._diff_view.show(DiffDocument(content), from_top=has_switched)
        else:
            self._show_text(tab, content, has_switched=has_switched)

    def _show_text(self, tab: str, text: str, *, has_switched: bool) -> None:
        """Show a tab's text. `has_switched` says that another tab or feature was shown before."""
        follows_end = tab in _TEXT_TABS and _TEXT_TABS[tab].follows_end
        was_at_end = self._text_pane.is_vertical_scroll_end
        has_changed = self._text.show(Text(printable(text)))
        self._text.set_class(tab == "Agent", "unwrapped")

        if follows_end and (has_switched or (was_at_end and has_changed)):
            self._text_pane.scroll_end(animate=False)
        elif has_switched:
            self._text_pane.scroll_home(animate=False)

    def _read_tab(self, tab: str, name: str) -> str | list[FileDiff]:
        """Return a tab's content for the named feature: text, or the files of a diff. An error becomes text."""
        try:
            feature = find_work(self.fleet, name)
            if not isinstance(feature, Feature):
                return feature.task  # it is queued, and has nothing else yet
            if tab in _TEXT_TABS:
                return _TEXT_TABS[tab].read(self.fleet, feature) or "Nothing to show here."
            return self._read_diff(feature) or "No changes yet."
        except (WoodlotError, OSError) as error:
            return str(error)

    def _read_diff(self, feature: Feature) -> list[FileDiff]:
        """Return the feature's diff, which is computed again only if its trees have changed."""
        trees = change_of(self.fleet, feature)[:2]
        if trees != self._last_diff.trees:
            self._last_diff = _CachedDiff(trees, file_diffs(self.fleet, feature, *trees))
        return self._last_diff.files


def _headline(row: FeatureView | None) -> Text:
    """Return the line above the tabs: the feature's name, and its question or its summary."""
    if row is None:
        return Text("No features yet. Press S to spawn one.")

    summary = f"{row.question.title}: {row.question.text[:1000]}" if row.question else row.gist
    agent = row.feature.agent if row.feature else None
    warning = "not confined  " if agent and agent.lacks_sandbox else ""
    return Text.assemble((printable(f"{row.address}  "), "bold"), (warning, "yellow"), printable(summary))
