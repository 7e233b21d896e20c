"""The dashboard's table, with one row for each feature."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import DataTable

from woodlot.model.features.display_state import waiting_since
from woodlot.model.features.view import FeatureView
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.text import age, format_count, listed, shortened
from woodlot.operations.queries.live_status import LiveRow
from woodlot.system import clock

_FAILURE_STYLE = "bold red"
_CI_STYLES = {"passing": "green", "failing": _FAILURE_STYLE, "pending": "yellow"}
_LAST_COLUMN = "About"
_LAST_COLUMN_MIN_WIDTH = 24
# To make room for the last column, these are dropped in this order, and then those are narrowed to these widths.
_OPTIONAL_COLUMNS = ("Tokens", "Stage", "Checks", "Diff", "CI")
_MIN_WIDTHS = {"Clash": 5, "Repo": 6, "Host": 6, "Feature": 12}

_RowCells = dict[str, Text]  # by the title of their column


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
        self._cells: list[_RowCells] = []

    @property
    def selected(self) -> FeatureView | None:
        """The feature that the cursor is on, or None if the table is empty."""
        return self.features[self.cursor_row].view if self.cursor_row < len(self.features) else None

    def show(self, rows: list[LiveRow]) -> None:
        """Show these features, changing only the cells that differ if the rows and the columns are the same."""
        show_repo = len({row.view.repository_label for row in rows}) > 1 or any(
            row.view.repositories for row in rows
        )
        cells = _fit_to_width([_row_cells(row, show_repo) for row in rows], self.size.width - 1)
        names = [row.view.name for row in rows]

        # Widths that the table works out itself come late, and a paint before them leaves cells cut off.
        titles = list(cells[0]) if cells else []
        widths = {title: _column_width(title, cells) for title in titles}

        current_names = [row.view.name for row in self.features]
        current_widths = {key.value: column.width for key, column in self.columns.items()}
        if names == current_names and widths == current_widths:
            self._update_changed_cells(names, cells)
        else:
            self._rebuild(names, widths, cells)
        self.features = rows
        self._cells = cells

    def _update_changed_cells(self, names: list[str], cells: list[_RowCells]) -> None:
        for name, old, new in zip(names, self._cells, cells, strict=True):
            for title in new:
                if old[title] != new[title]:
                    self.update_cell(name, title, new[title])

    def _rebuild(self, names: list[str], widths: dict[str, int], cells: list[_RowCells]) -> None:
        """Replace all columns and rows, and keep the cursor on its feature."""
        selected = self.selected
        self.clear(columns=True)
        for title, width in widths.items():
            self.add_column(title, key=title, width=width)
        for name, row in zip(names, cells, strict=True):
            self.add_row(*row.values(), key=name)

        # Otherwise a key could act on a feature that has just moved to the cursor's row.
        if selected and selected.name in names:
            self.move_cursor(row=names.index(selected.name))


def _column_width(title: str, rows: list[_RowCells]) -> int:
    return max(len(title), *(row[title].cell_len for row in rows))


def _fit_to_width(rows: list[_RowCells], width: int) -> list[_RowCells]:
    """Drop and shorten columns until the rows fit. The last column takes the width that is left.

    An empty column is always dropped, and one that shows a failure never is.
    """
    if not rows:
        return []
    titles = [title for title in rows[0] if title != _LAST_COLUMN and any(row[title].plain for row in rows)]

    def width_left() -> int:
        used = sum(_column_width(title, rows) + 2 for title in titles)
        return width - used - 2

    for title in _OPTIONAL_COLUMNS:
        shows_failure = any(row[title].style == _FAILURE_STYLE and row[title].plain for row in rows)
        if title in titles and width_left() < _LAST_COLUMN_MIN_WIDTH and not shows_failure:
            titles.remove(title)

    for title, min_width in _MIN_WIDTHS.items():
        shortfall = _LAST_COLUMN_MIN_WIDTH - width_left()
        if title in titles and shortfall > 0:
            widest = max(row[title].cell_len for row in rows)
            for row in rows:
                row[title].truncate(max(min_width, widest - shortfall), overflow="ellipsis")

    last_width = max(len(_LAST_COLUMN), width_left())
    for row in rows:
        row[_LAST_COLUMN].truncate(last_width, overflow="ellipsis")
    return [{title: row[title] for title in (*titles, _LAST_COLUMN)} for row in rows]


def _row_cells(row: LiveRow, show_repo: bool) -> _RowCells:
    """Return a feature's cell for every column, before any is dropped or shortened to fit."""
    view = row.view
    name = view.feature.bare_name if view.feature and show_repo else view.address
    repo = shortened(listed([view.repository_label]), 14) if show_repo else ""
    pr = view.stored.get("pr")
    ci_status = str(pr.get("ciStatus", "")) if isinstance(pr, dict) else ""
    state = view.label.removesuffix(f": CI {ci_status}")  # CI has a column of its own
    stage = listed([view.stored_text("phase")]) if view.stored_text("mode") == Mode.PHASED else ""
    tokens = format_count(row.tokens.total) if row.tokens and row.tokens.total else ""

    return {
        "Feature": Text(shortened(listed([name]), 24), "bold" if view.needs_person else ""),
        "Repo": Text(repo, "dim"),
        "Host": Text(shortened(listed([view.stored_text("host")]), 14), "dim"),
        "State": Text(listed([state]), "bold yellow" if view.needs_person else ""),
        "Wait": _wait_cell(view),
        "Stage": Text(stage, "dim"),
        "Diff": _diff_cell(row),
        "Checks": _checks_cell(view),
        "Findings": Text(str(view.findings or ""), "bold yellow"),
        "CI": Text(listed([ci_status]), _CI_STYLES.get(ci_status, "dim")),
        "Clash": Text(shortened(listed(row.conflicts_with), 12), "red"),
        "Tokens": Text(tokens, "dim"),
        _LAST_COLUMN: Text(listed([view.gist]).expandtabs(1), "" if view.question else "dim"),
    }


def _wait_cell(view: FeatureView) -> Text:
    """Return how long the feature has been waiting for a person, if it is."""
    if not (view.feature and view.needs_person and view.feature.waiting_since):
        return Text()
    seconds = clock.seconds_since(waiting_since(view.feature))
    if seconds < 60:
        return Text("now")  # counting seconds would redraw the screen for each
    return Text(age(seconds))


def _diff_cell(row: LiveRow) -> Text:
    if not row.files:
        return Text()
    added = sum(file.added for file in row.files)
    deleted = sum(file.deleted for file in row.files)
    return Text.assemble((f"+{added} ", "green"), (f"-{deleted}", "red"))


def _checks_cell(view: FeatureView) -> Text:
    review = view.feature.review if view.feature else None
    if review is None or review.passed is None:
        return Text()
    if review.passed:
        return Text("pass", "green")
    return Text("FAIL", _FAILURE_STYLE)
