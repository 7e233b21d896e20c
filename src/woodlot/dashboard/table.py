"""One row per feature."""

from pathlib import PurePath

from rich.text import Text
from textual.widgets import DataTable

from woodlot.model.feature_view import FeatureView
from woodlot.model.pipeline import Mode
from woodlot.model.text import age, listed, shortened
from woodlot.operations.queries.live_status import LiveRow
from woodlot.system import clock

_CI = {"passing": "green", "failing": "red", "pending": "yellow"}


class FeatureTable(DataTable[Text]):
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
        cells = [_cells(row, several_repos) for row in rows]
        titles = [title for title in (cells[0] if cells else ()) if any(row[title].plain for row in cells)]
        cells = [{title: row[title] for title in titles} for row in cells]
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
        "State": Text(
            listed([view.state.removesuffix(f": CI {ci}")]), "bold yellow" if view.needs_person else ""
        ),
        "Wait": Text(age(clock.seconds_since(waited)) if waited else ""),
        "Stage": Text(listed([view.shared("phase")]) if view.shared("mode") == Mode.PHASED else "", "dim"),
        "Diff": Text.assemble((f"+{added} ", "green"), (f"-{deleted}", "red")) if row.files else Text(),
        "Checks": Text("" if passed is None else "pass" if passed else "FAIL", "green" if passed else "red"),
        "CI": Text(listed([ci]), _CI.get(ci, "dim")),
        "Clash": Text(shortened(listed(row.clashes), 12), "red"),
        "Tokens": Text(f"{row.tokens.total / 1000:,.0f}k" if row.tokens and row.tokens.total else "", "dim"),
    }
