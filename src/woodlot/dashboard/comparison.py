"""The table that compares the attempts at a task, for the command line and the dashboard."""

from collections.abc import Iterator

from rich import box
from rich.table import Table
from rich.text import Text

from woodlot.model.features.view import FeatureDetail
from woodlot.model.text import age, counted, printable, shortened

_MAX_FILES = 12
_MAX_MESSAGE_LENGTH = 600  # characters
_CHECK_STYLES = {True: "green", False: "bold red", None: ""}  # by whether the checks passed


def comparison_table(attempts: list[FeatureDetail]) -> Table:
    """Return a table with a column for each attempt, and a row for each fact that any of them has."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(style="dim", no_wrap=True)
    for attempt in attempts:
        table.add_column(Text(printable(attempt.address)), overflow="fold", max_width=60)
    columns = [dict(_attempt_cells(attempt)) for attempt in attempts]
    for label in ("agent", "state", "checks", "size", "files", "time", "tokens", "said"):
        if any(column.get(label) for column in columns):
            table.add_row(label, *(column.get(label, "") for column in columns))
    return table


def _attempt_cells(view: FeatureDetail) -> Iterator[tuple[str, Text]]:
    """Yield the label and the text of each cell in one attempt's column."""
    agent = view.stored.get("agent")
    if isinstance(agent, dict):
        yield "agent", Text(printable(agent["kind"]))
    yield "state", Text(printable(view.label), "yellow" if view.needs_person else "")
    if view.feature and view.feature.review:
        review = view.feature.review
        yield "checks", Text(printable(review.summary), _CHECK_STYLES[review.passed])
    if view.tokens:
        yield "tokens", Text(f"{view.tokens.total:,}")

    attempt = view.attempt
    if attempt is None:
        return

    files = attempt.files
    added = sum(file.added for file in files)
    deleted = sum(file.deleted for file in files)
    size = Text.assemble(f"{counted(len(files), 'file')} ", (f"+{added} ", "green"), (f"-{deleted}", "red"))
    yield "size", size

    lines = [f"{file.path} +{file.added} -{file.deleted}" for file in files[:_MAX_FILES]]
    if len(files) > _MAX_FILES:
        lines.append(f"and {len(files) - _MAX_FILES} more")
    yield "files", Text(printable("\n".join(lines)))

    if attempt.seconds is not None:
        yield "time", Text(age(attempt.seconds))
    yield "said", Text(printable(shortened(attempt.agent_said, _MAX_MESSAGE_LENGTH)))
