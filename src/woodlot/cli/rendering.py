"""Prints features, questions and diffs. What others wrote is shown as plain text, never as markup or codes."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import zip_longest

import click

from woodlot.cli.terminal import styled
from woodlot.model.features.display_state import waiting_since
from woodlot.model.features.record import Feature, PullRequest
from woodlot.model.features.view import FeatureDetail, FeatureView, RepositoryView
from woodlot.model.landing import merge_queue
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.sessions.question import Question
from woodlot.model.sessions.stalls import STOPPED_AND_SAID
from woodlot.model.text import (
    age,
    counted,
    first_line,
    format_dollars,
    listed,
    printable,
    printable_code,
    shortened,
)
from woodlot.system import clock

_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_features(rows: list[FeatureView]) -> None:
    """Print the table of `woodlot list`, fitted to the terminal's width."""
    from rich.cells import cell_len, set_cell_size  # imported here: it is slow, and --json does not need it

    table = _feature_table(rows)
    # A git command names a folder. Counting its width would leave no row any room for its detail.
    long_commands = {line[-2] for line in table if line[-2].startswith("git ")}
    widths = []
    for column in range(len(table[0]) - 1):
        widths.append(max(cell_len(line[column]) for line in table if line[column] not in long_commands))
    terminal_width = shutil.get_terminal_size((200, 0)).columns
    detail_width = terminal_width - sum(widths) - 2 * len(widths) - 1

    def truncate(text: str, width: int) -> str:
        if cell_len(text) <= width:
            return text
        if width <= 8:
            return ""
        return set_cell_size(text, width - 1) + "…"

    def align(cells: list[str]) -> str:
        return "  ".join(map(set_cell_size, cells, widths))

    def format_line(line: list[str], *, has_question: bool) -> str:
        *cells, detail = line
        next_command = cells[-1]
        if next_command in long_commands:
            return f"{align(cells[:-1])}  {next_command}\n  {detail}"
        if detail.startswith(STOPPED_AND_SAID) and cell_len(detail) > detail_width:
            # An agent's question comes at the end of what it says, so none of that is cut off.
            return "\n  ".join([align(cells).rstrip(), *textwrap.wrap(detail, max(20, terminal_width - 3))])
        if has_question and cell_len(detail) > detail_width:  # a long question gets a line of its own
            return f"{align(cells).rstrip()}\n  {truncate(detail, terminal_width - 3)}"
        return f"{align(cells)}  {truncate(detail, detail_width)}".rstrip()

    click.echo(styled(format_line(table[0], has_question=False), dim=True))
    for row, line in zip(rows, table[1:], strict=True):
        text = format_line(line, has_question=row.question is not None)
        click.echo(styled(text, fg="yellow") if row.needs_person else styled(text))


def _feature_table(rows: list[FeatureView]) -> list[list[str]]:
    """Return the cells of the header and of each feature's line. The last two columns are NEXT and DETAIL."""
    show_repo = len({row.stored_text("repo") for row in rows}) > 1 or any(row.repositories for row in rows)
    show_host = any(row.stored_text("host") for row in rows)

    header = ["NAME"]
    if show_repo:
        header.append("REPO")
    if show_host:
        header.append("HOST")
    table = [[*header, "STATE", "NEXT", "DETAIL"]]

    for row in rows:
        cells = [row.address]
        if show_repo:
            cells.append(row.repository_label)
        if show_host:
            cells.append(row.stored_text("host"))
        cells += [_state_label(row), row.next, row.gist]
        table.append([printable(cell).expandtabs(1) for cell in cells])
    return table


def _state_label(row: FeatureView) -> str:
    """Return a feature's state, how long it has waited if it needs a person, and how many findings it has."""
    label = row.label
    if row.feature and row.needs_person and row.feature.waiting_since:
        label += f" ({_time_since(waiting_since(row.feature))})"
    if row.findings:
        label += f", {counted(row.findings, 'finding')}"
    return label


def _time_since(since: str) -> str:
    return age(clock.seconds_since(since))


def print_feature(view: FeatureDetail) -> None:
    """Print what `woodlot show` shows: each field that has a value, and any open question."""
    fields: list[tuple[str, object]] = [("state", _state_label(view))]
    if view.question is None:
        fields.append(("reason", view.reason))
    fields.append(("task", first_line(view.stored_text("description"))))
    fields.append(("host", view.stored_text("host")))
    if view.feature:
        fields += _feature_fields(view, view.feature)
    else:
        fields += _fallback_fields(view)
    fields.append(("next", view.next))

    click.echo(styled(view.address, bold=True))
    for label, value in fields:
        if value:
            click.echo(f"  {styled(f'{label} '.ljust(16), dim=True)}{printable(str(value))}")
    if view.report:
        click.echo(f"\n{styled('Report', bold=True)}\n{textwrap.indent(printable(view.report), '  ')}")
    if view.question:
        click.echo("\n".join(["", *question_lines(view.question)]))


def question_lines(question: Question) -> list[str]:
    """Return the lines that show an agent's question: its title, its text and its numbered options."""
    title = question.title[0].upper() + question.title[1:]
    heading = styled(title, bold=True) + styled(f"  (id {question.id})", dim=True)

    body = question.text.split("\n")
    if question.kind == "question":
        options = zip_longest(question.options, question.descriptions, fillvalue="")
        for number, (label, description) in enumerate(options, start=1):
            line = f"{number}. {label}"
            if description:
                line += f": {description}"
            body.append(line)
    lines = [heading, *(f"  {printable_code(line)}" for line in body)]
    if question.always and question.answerable:
        lines.append(
            styled(
                f"--always allows {question.always_label} from now on, for this repository's agents", dim=True
            )
        )
    return lines


def _fallback_fields(view: FeatureDetail) -> Iterator[tuple[str, object]]:
    """Yield labels and values for an entry that has no Feature record: a queued task, or another tool's."""
    yield "stage", view.stored_text("phase")
    yield "worktree", view.stored_text("worktreePath")
    yield "branch", view.stored_text("branch")

    agent = view.stored.get("agent")
    if isinstance(agent, dict):
        yield "agent", agent.get("kind")
    artifacts = view.stored.get("artifacts")
    if isinstance(artifacts, dict):
        yield from artifacts.items()
    pr = view.stored.get("pr")
    if isinstance(pr, dict):
        yield "pull request", _join_nonempty(pr.get("url"), f"CI {pr.get('ciStatus')}")


def _feature_fields(view: FeatureDetail, feature: Feature) -> Iterator[tuple[str, object]]:
    """Yield the labels and values that `show` prints for a feature. A value may be empty."""
    yield "phase", feature.phase
    yield "attempt at", feature.attempt_of
    yield "issue", feature.issue
    if feature.stage is not Stage.SLFG:
        yield "stage", feature.stage
    for repository in view.repositories:
        yield from _repository_fields(repository)
    if not view.repositories:
        yield "worktree", view.stored_text("worktreePath")
        yield "branch", _describe_branch(view, feature.branch, f"from {feature.base_branch}")

    yield from _agent_fields(view, feature)
    yield from feature.artifacts.items()
    if not view.repositories:
        yield from _check_fields(feature)
        yield "pull request", _describe_pull_request(feature.pr)
        yield "review tree", view.review_tree
    for message in view.unsent_messages:
        yield "to deliver", shortened(first_line(message), 80)
    if not view.repositories:
        yield "dev server", view.dev_url
        yield "ports", _describe_ports(view.stored["ports"])
    processes = [f"{shortened(process.command, 60)} (pid {process.pid})" for process in view.processes]
    yield "processes", ", ".join(processes)
    yield "done" if feature.report else "merged", feature.merged_at
    if not view.repositories:
        yield "landed as", feature.landed_commit[:10]
    yield "cleaned", feature.cleaned_at
    yield "log", view.log


def _repository_fields(repository: RepositoryView) -> Iterator[tuple[str, object]]:
    """Yield the labels and values for one repository of a feature that has several."""
    yield printable(repository.name), repository.worktree_path
    yield "  branch", _describe_branch(repository, repository.branch, f"into {repository.target}")
    yield "  dev server", repository.dev_url
    yield "  ports", _describe_ports(repository.ports)
    yield "  checks", repository.checks
    yield "  pull request", _describe_pull_request(repository.pr)
    yield "  landed as", repository.landed_commit[:10]


def _describe_ports(ports: dict[str, int]) -> str:
    return ", ".join(f"{name} {port}" for name, port in ports.items())


def _describe_pull_request(pr: PullRequest | None) -> str:
    if pr is None:
        return ""
    return _join_nonempty(pr.url, "merged" if pr.merged else merge_queue.progress(pr))


def _describe_branch(view: FeatureDetail | RepositoryView, *names: str) -> str:
    parts = list(names)
    if view.ahead is not None:
        parts.append(f"{view.ahead} ahead, {view.behind} behind")
    if view.dirty:
        parts.append("uncommitted changes")
    return _join_nonempty(*parts)


def _agent_fields(view: FeatureDetail, feature: Feature) -> Iterator[tuple[str, object]]:
    """Yield labels and values about the feature's agent and its sandbox."""
    agent = feature.agent
    if agent:
        exit_note = f"exit code {agent.exit_code}" if agent.exit_code else ""
        yield "agent", _join_nonempty(agent.kind, view.activity, exit_note)
        if agent.in_own_sandbox:
            yield "confined", f"by {agent.kind}'s own sandbox, which cannot start inside woodlot's here"
        elif agent.own_sandbox_is_off:
            yield "confined", f"yes, in place of {agent.kind}'s own sandbox"
        elif agent.confined:
            yield "confined", "yes"
        else:
            yield "confined", _join_nonempty("no", agent.unconfined_because)

    yield "changed outside", listed(feature.changed_outside, 20)
    for refusal in view.refused_writes:
        yield "write refused", refusal.path
        yield "", refusal.advice

    if view.hook_heard_at:
        yield "hook heard", f"{_time_since(view.hook_heard_at)} ago"
    yield "last screen", view.last_screen
    if view.tokens:
        yield "tokens", f"{view.tokens.input:,} in, {view.tokens.output:,} out"
        yield "cost", view.tokens.cost and format_dollars(view.tokens.cost)


def _check_fields(feature: Feature) -> Iterator[tuple[str, object]]:
    """Yield labels and values about the feature's checks: the baseline, at review, and on landing."""
    yield "baseline", feature.validation_summary

    review = feature.review
    if review:
        parts = [review.summary]
        if review.tree:
            parts.append(f"for the tree {review.tree[:10]}")
        if review.checks and review.checks.validation:
            parts.append(f"by `{first_line(review.checks.validation)}`")
        yield "checks", _join_nonempty(*parts)

    if feature.merged_at and feature.landing:
        yield "on landing", feature.landing.checked


def _join_nonempty(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def print_patch(patch: str) -> None:
    """Show a patch in colour through a pager. Into a pipe, write it byte for byte, for `git apply`."""
    if not sys.stdout.isatty():
        click.echo(os.fsencode(patch), nl=False)
    elif patch:
        os.environ.setdefault("LESS", "FRX")  # as git does: colours, and no pager for a short diff
        lines = patch.removesuffix("\n").split("\n")
        coloured = [_colour_patch_line(printable_code(line)) for line in lines]
        click.echo_via_pager("\n".join(coloured))


def _colour_patch_line(line: str) -> str:
    if line.startswith("diff --git"):
        return styled(line, bold=True)
    if line[:1] in _PATCH_COLOURS:
        return styled(line, fg=_PATCH_COLOURS[line[0]])
    return printable(line)
