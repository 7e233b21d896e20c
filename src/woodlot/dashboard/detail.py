"""Beside the table: the chosen feature's screen, diff, plan, log, events and history."""

import asyncio
import re
from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Tab, Tabs

from woodlot.dashboard.dialogs import Scrolled, Steady
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.layout import Sheet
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

# Tab -> what it shows, and whether its end matters most.
_TEXTS: dict[str, tuple[Callable[[Fleet, Feature], str], bool]] = {
    "Agent": (
        lambda fleet, feature: re.sub(r"\n{3,}", "\n\n", details.agents_screen(fleet, feature).strip("\n")),
        True,
    ),
    "Plan": (details.plan, False),
    "Log": (lambda fleet, feature: _log(fleet, feature), True),
    "Events": (
        lambda fleet, feature: "\n".join(map(event_line, events(fleet, feature.name, 100))),
        True,
    ),
    "History": (lambda fleet, feature: "\n".join(map(history_line, history(fleet, feature.name))), True),
}
TABS = ("Agent", "Diff", "Plan", "Log", "Events", "History")


class Detail(Vertical):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.fleet = Fleet(context)
        self._headline, self._text, self._files = Steady(id="headline"), Steady(id="text"), DiffView()
        self._scroll = Scrolled(self._text)
        self._tabs = Tabs(*(Tab(f"{number} {title}", id=title) for number, title in enumerate(TABS, start=1)))
        self._tabs.can_focus = False
        self._showing: tuple[str, str] | None = None
        self._diff: tuple[tuple[str, str], list[FileDiff]] = (("", ""), [])

    def compose(self) -> ComposeResult:
        yield from (self._headline, self._tabs, self._scroll, self._files)

    async def show(self, row: FeatureView | None) -> None:
        tab, name = self._tabs.active or TABS[0], row.address if row else ""
        self._headline.show(_headline(row))
        content = await asyncio.to_thread(self._read, tab, name) if row else ""
        scroll, diff = self._scroll, self._files
        diff.display, scroll.display = isinstance(content, list), isinstance(content, str)
        moved, self._showing = self._showing != (name, tab), (name, tab)
        if isinstance(content, list):
            diff.show(Sheet(content), from_top=moved)
            return
        follow = tab in _TEXTS and _TEXTS[tab][1] and (moved or scroll.is_vertical_scroll_end)
        changed = self._text.show(Text(printable(content)))
        self._text.set_class(tab == "Agent", "unwrapped")
        if (follow and changed) or moved:
            (scroll.scroll_end if follow else scroll.scroll_home)(animate=False)

    def _read(self, tab: str, name: str) -> str | list[FileDiff]:
        try:
            if not isinstance(feature := find_work(self.fleet, name), Feature):
                return feature.task  # it is queued, and has nothing else yet
            if tab in _TEXTS:
                return _TEXTS[tab][0](self.fleet, feature) or "Nothing to show here."
            if (trees := change_of(self.fleet, feature)[:2]) != self._diff[0]:
                self._diff = trees, file_diffs(self.fleet, feature, *trees)
            return self._diff[1] or "No changes yet."
        except (WoodlotError, OSError) as problem:
            return str(problem)


def _headline(row: FeatureView | None) -> Text:
    if row is None:
        return Text("No features yet. Press S to spawn one.")
    said = f"{row.question.title}: {row.question.text[:1000]}" if row.question else row.gist
    agent = row.feature.agent if row.feature else None
    unconfined = "not confined  " if agent and agent.lacks_sandbox else ""
    return Text.assemble((printable(f"{row.address}  "), "bold"), (unconfined, "yellow"), printable(said))


def _log(fleet: Fleet, feature: Feature) -> str:
    """Return its scripts' output, and below that the writes that its sandbox has refused."""
    lines = [plain(details.script_log(fleet, feature)).strip()]
    for refusal in details.refused_writes_of(fleet, feature):
        lines += ["", f"Write refused: {refusal.path}", refusal.advice]
    return "\n".join(lines).strip()
