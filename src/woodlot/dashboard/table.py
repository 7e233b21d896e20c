"""One row per feature."""

from pathlib import PurePath
from typing import Any

from rich.text import Text
from textual.widgets import DataTable

from woodlot.model.text import age, listed, shortened
from woodlot.system import clock

Row = dict[str, Any]

_CI = {"passing": "green", "failing": "red", "pending": "yellow"}


class FeatureTable(DataTable[Text]):
    def __init__(self) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable")
        self.features: list[Row] = []
        self._cells: list[dict[str, Text]] = []

    @property
    def selected(self) -> Row | None:
        return self.features[self.cursor_row] if self.cursor_row < len(self.features) else None

    def show(self, rows: list[Row]) -> None:
        """The cursor stays on its feature, so that a key never lands on one that has just taken its place."""
        several_repos = len({str(row.get("repo")) for row in rows}) > 1
        cells = [_cells(row, several_repos) for row in rows]
        titles = [title for title in (cells[0] if cells else ()) if any(row[title].plain for row in cells)]
        cells = [{title: row[title] for title in titles} for row in cells]
        chosen, names = self.selected, [row["name"] for row in rows]
        # Widths that the table works out itself come late, and a paint before them leaves cells cut off.
        widths = {title: max(len(title), *(row[title].cell_len for row in cells)) for title in titles}
        shown = {key.value: column.width for key, column in self.columns.items()}
        if names == [row["name"] for row in self.features] and widths == shown:
            for name, old, new in zip(names, self._cells, cells, strict=True):
                for title in (title for title in titles if old[title] != new[title]):
                    self.update_cell(name, title, new[title])
        else:
            self.clear(columns=True)
            for title, width in widths.items():
                self.add_column(title, key=title, width=width)
            for name, row in zip(names, cells, strict=True):
                self.add_row(*row.values(), key=name)
            if chosen and chosen["name"] in names:
                self.move_cursor(row=names.index(chosen["name"]))
        self.features, self._cells = rows, cells


def _cells(row: Row, several_repos: bool) -> dict[str, Text]:
    passed, pr = (row.get("review") or {}).get("passed"), row.get("pr") or {}
    ci, tokens = str(pr.get("ciStatus", "")), (row.get("tokens") or {}).get("total")
    waited = row["needsPerson"] and row.get("waitingSince")
    size = (
        Text.assemble((f"+{row['added']} ", "green"), (f"-{row['deleted']}", "red"))
        if row.get("files")
        else Text()
    )
    return {
        "Feature": Text(shortened(listed([row["name"]]), 24), "bold" if row["needsPerson"] else ""),
        "Repo": Text(
            shortened(listed([PurePath(str(row.get("repo"))).name]), 14) if several_repos else "", "dim"
        ),
        "State": Text(
            listed([row["state"].partition(": CI")[0]]), "bold yellow" if row["needsPerson"] else ""
        ),
        "Wait": Text(age(clock.seconds_since(waited)) if waited else ""),
        "Stage": Text(listed([str(row.get("phase"))]) if row.get("mode") == "phased" else "", "dim"),
        "Diff": size,
        "Checks": Text("" if passed is None else "pass" if passed else "FAIL", "green" if passed else "red"),
        "CI": Text(listed([ci]), _CI.get(ci, "dim")),
        "Clash": Text(shortened(listed(row["clashes"]), 12), "red"),
        "Tokens": Text(f"{tokens / 1000:,.0f}k" if tokens else "", "dim"),
    }
