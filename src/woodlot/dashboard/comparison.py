"""Attempts side by side, for the command line and the dashboard."""

from collections.abc import Iterator

from rich import box
from rich.table import Table
from rich.text import Text

from woodlot.model.features.view import FeatureDetail
from woodlot.model.text import age, counted, printable, shortened

_MOST_FILES = 12
_LONGEST_WORDS = 600


def comparison_table(attempts: list[FeatureDetail]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(style="dim", no_wrap=True)
    for attempt in attempts:
        table.add_column(Text(printable(attempt.address)), overflow="fold", max_width=60)
    columns = [dict(_facts(attempt)) for attempt in attempts]
    for label in ("agent", "state", "checks", "size", "files", "time", "tokens", "said"):
        if any(column.get(label) for column in columns):
            table.add_row(label, *(column.get(label, "") for column in columns))
    return table


def _facts(view: FeatureDetail) -> Iterator[tuple[str, Text]]:
    feature, attempt = view.feature, view.attempt
    if isinstance(agent := view.stored.get("agent"), dict):
        yield "agent", Text(printable(agent["kind"]))
    yield "state", Text(printable(view.state), "yellow" if view.needs_person else "")
    if feature and (review := feature.review):
        yield (
            "checks",
            Text(printable(review.summary), {True: "green", False: "bold red", None: ""}[review.passed]),
        )
    if view.tokens:
        yield "tokens", Text(f"{view.tokens.total:,}")
    if attempt is None:
        return
    files = attempt.files
    added, deleted = sum(file.added for file in files), sum(file.deleted for file in files)
    yield (
        "size",
        Text.assemble(f"{counted(len(files), 'file')} ", (f"+{added} ", "green"), (f"-{deleted}", "red")),
    )
    lines = [f"{file.path} +{file.added} -{file.deleted}" for file in files[:_MOST_FILES]]
    more = [f"and {len(files) - _MOST_FILES} more"] * (len(files) > _MOST_FILES)
    yield "files", Text(printable("\n".join(lines + more)))
    yield "time", Text("" if attempt.seconds is None else age(attempt.seconds))
    yield "said", Text(printable(shortened(attempt.agent_said, _LONGEST_WORDS)))
