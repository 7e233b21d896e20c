"""One row per feature."""

from pathlib import PurePath
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import DataTable

from woodlot.model.features.view import FeatureView
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.text import age, listed, shortened
from woodlot.operations.queries.live_status import LiveRow
from woodlot.system import clock

_ALARM = "bold red"
_CI = {"passing": "green", "failing": _ALARM, "pending": "yellow"}
_LAST = "About"
_LEAST_ROOM = 24  # for the last column
_DISPENSABLE = ("Tokens", "Stage", "Checks", "Diff", "CI")
_SHORTEST = {"Clash": 5, "Repo": 6, "Host": 6, "Feature": 12}


class FeatureTable(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("space", "page_down", show=False),
        Binding("b", "page_up", show=False),
        Binding("g", "scroll_top", show=False),
        Binding("G", "scroll_bottom", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable")
        self.features: list[LiveRow] = []
        self._cells: list[dict[str, Text]] = []

    @property
    def selected(self) -> FeatureView | None:
        return self.features[self.cursor_row].view if self.cursor_row < len(self.features) else None

    def show(self, rows: list[LiveRow]) -> None:
        """The cursor stays on its feature, so that a key never lands on one that has just taken its place."""
        several_repos = len({row.view.shared("repo") for row in rows}) > 1
        cells = _fitted([_cells(row, several_repos) for row in rows], self.size.width - 1)
        titles = list(cells[0]) if cells else []
        chosen, names = self.selected, [row.view.name for row in rows]
        # Widths that the table works out itself come late, and a paint before them leaves cells cut off.
        widths = {title: max(len(title), *(row[title].cell_len for row in cells)) for title in titles}
        shown = {key.value: column.width for key, column in self.columns.items()}
        if names == [row.view.name for row in self.features] and widths == shown:
            for name, old, new in zip(names, self._cells, cells, strict=True):
                for title in (title for title in titles if old[title] != new[title]):
                    self.update_cell(name, title, new[title])
        else:
            self.clear(columns=True)
            for title, width in widths.items():
                self.add_column(title, key=title, width=width)
            for name, row in zip(names, cells, strict=True):
                self.add_row(*row.values(), key=name)
            if chosen and chosen.name in names:
                self.move_cursor(row=names.index(chosen.name))
        self.features, self._cells = rows, cells


def _fitted(rows: list[dict[str, Text]], width: int) -> list[dict[str, Text]]:
    """What calls for a person stays on the screen; the rest gives way, and the last column takes what is left."""

    def room(titles: list[str]) -> int:
        return (
            width - sum(max(len(title), *(row[title].cell_len for row in rows)) + 2 for title in titles) - 2
        )

    titles = [
        title
        for title in (rows[0] if rows else ())
        if title != _LAST and any(row[title].plain for row in rows)
    ]
    for title in _DISPENSABLE:
        alarming = any(row[title].style == _ALARM and row[title].plain for row in rows)
        if title in titles and room(titles) < _LEAST_ROOM and not alarming:
            titles.remove(title)
    for title, least in _SHORTEST.items():
        if title in titles and (lack := _LEAST_ROOM - room(titles)) > 0:
            widest = max(row[title].cell_len for row in rows)
            for row in rows:
                row[title].truncate(max(least, widest - lack), overflow="ellipsis")
    for row in rows:
        row[_LAST].truncate(max(len(_LAST), room(titles)), overflow="ellipsis")
    return [{title: row[title] for title in (*titles, _LAST)} for row in rows]


def _cells(row: LiveRow, several_repos: bool) -> dict[str, Text]:
    view, feature = row.view, row.view.feature
    passed = feature.review.passed if feature and feature.review else None
    ci = str(pr.get("ciStatus", "")) if isinstance(pr := view.stored.get("pr"), dict) else ""
    waited = feature.waiting_since if feature and view.needs_person else ""
    added, deleted = sum(file.added for file in row.files), sum(file.deleted for file in row.files)
    name = feature.bare_name if feature and several_repos else view.address
    return {
        "Feature": Text(shortened(listed([name]), 24), "bold" if view.needs_person else ""),
        "Repo": Text(
            shortened(listed([PurePath(view.shared("repo")).name]), 14) if several_repos else "", "dim"
        ),
        "Host": Text(shortened(listed([view.shared("host")]), 14), "dim"),
        "State": Text(
            listed([view.state.removesuffix(f": CI {ci}")]), "bold yellow" if view.needs_person else ""
        ),
        "Wait": Text(_waited(clock.seconds_since(waited)) if waited else ""),
        "Stage": Text(listed([view.shared("phase")]) if view.shared("mode") == Mode.PHASED else "", "dim"),
        "Diff": Text.assemble((f"+{added} ", "green"), (f"-{deleted}", "red")) if row.files else Text(),
        "Checks": Text("" if passed is None else "pass" if passed else "FAIL", "green" if passed else _ALARM),
        "CI": Text(listed([ci]), _CI.get(ci, "dim")),
        "Clash": Text(shortened(listed(row.clashes), 12), "red"),
        "Tokens": Text(f"{row.tokens.total / 1000:,.0f}k" if row.tokens and row.tokens.total else "", "dim"),
        _LAST: Text(listed([view.gist]).expandtabs(1), "" if view.question else "dim"),
    }


def _waited(seconds: float) -> str:
    """Seconds would have the screen drawn again for each."""
    return age(seconds) if seconds >= 60 else "now"
