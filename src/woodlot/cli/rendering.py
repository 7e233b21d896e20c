"""Features, diffs and events as text. Whatever others wrote is shown as text, never as markup or codes."""

import os
import shutil
import sys
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

from woodlot.cli.terminal import styled
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureDetail, FeatureView
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.sessions.question import Question
from woodlot.model.text import age, first_line, listed, printable, revealed, shortened
from woodlot.system import clock

_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_features(rows: list[FeatureView]) -> None:
    from rich.cells import cell_len, set_cell_size  # slow to import, and --json does without

    several_repos = len({row.shared("repo") for row in rows}) > 1
    hosts = any(row.shared("host") for row in rows)
    table = [["NAME", *["REPO"] * several_repos, *["HOST"] * hosts, "STATE", "NEXT", "DETAIL"]]
    for row in rows:
        place = [Path(row.shared("repo")).name] * several_repos
        place += [row.shared("host")] * hosts
        detail = row.gist
        table.append(
            [printable(cell).expandtabs(1) for cell in (row.address, *place, _state(row), row.next, detail)]
        )
    # A git command names a folder, and would leave no row any room for its detail.
    long_steps = {line[-2] for line in table if line[-2].startswith("git ")}
    widths = [
        max(cell_len(line[column]) for line in table if line[column] not in long_steps)
        for column in range(len(table[0]) - 1)
    ]
    columns = shutil.get_terminal_size((200, 0)).columns
    room = columns - sum(widths) - 2 * len(widths) - 1
    styles: list[dict[str, Any]] = [
        {"dim": True},
        *({"fg": "yellow"} if row.needs_person else {} for row in rows),
    ]

    def fitted(text: str, room: int) -> str:
        return text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…" if room > 8 else ""

    for style, asks, (*cells, detail) in zip(
        styles, [None, *(row.question for row in rows)], table, strict=True
    ):
        line = "  ".join(map(set_cell_size, cells, widths))
        if cells[-1] in long_steps:
            start = "  ".join(map(set_cell_size, cells[:-1], widths))
            line = f"{start}  {cells[-1]}\n  {detail}"
        elif asks and cell_len(detail) > room:  # it gets a line of its own
            line = f"{line.rstrip()}\n  {fitted(detail, columns - 3)}"
        else:
            line = f"{line}  {fitted(detail, room)}".rstrip()
        click.echo(styled(line, **style))


def _state(row: FeatureView) -> str:
    since = row.feature.waiting_since if row.feature and row.needs_person else ""
    return f"{row.state} ({_age(since)})" if since else row.state


def _age(since: str) -> str:
    return age(clock.seconds_since(since))


def print_feature(view: FeatureDetail) -> None:
    lines = [
        ("state", _state(view)),
        ("reason", view.question is None and view.reason),
        ("task", first_line(view.shared("description"))),
        ("host", view.shared("host")),
        *(_own_lines(view, view.feature) if view.feature else _shared_lines(view)),
        ("next", view.next),
    ]
    click.echo(styled(view.address, bold=True))
    for label, value in lines:
        if value:
            click.echo(f"  {styled(label.ljust(16), dim=True)}{printable(str(value))}")
    if view.question:
        click.echo("\n".join(["", *question_lines(view.question)]))


def question_lines(question: Question) -> list[str]:
    title = question.title[0].upper() + question.title[1:]
    notes = zip_longest(question.options, question.descriptions, fillvalue="")
    options = [
        f"{number}. {label}" + f": {note}" * bool(note) for number, (label, note) in enumerate(notes, start=1)
    ]
    body = [*question.text.split("\n"), *options * (question.kind == "question")]
    return [
        styled(title, bold=True) + styled(f"  (id {question.id})", dim=True),
        *(f"  {revealed(line)}" for line in body),
    ]


def _shared_lines(view: FeatureDetail) -> Iterator[tuple[str, object]]:
    for label, key in (("stage", "phase"), ("worktree", "worktreePath"), ("branch", "branch")):
        yield label, view.shared(key)
    if isinstance(agent := view.stored.get("agent"), dict):
        yield "agent", agent.get("kind")
    if isinstance(documents := view.stored.get("artifacts"), dict):
        yield from documents.items()
    if isinstance(pr := view.stored.get("pr"), dict):
        yield "pull request", _joined(pr.get("url"), f"CI {pr.get('ciStatus')}")


def _own_lines(view: FeatureDetail, feature: Feature) -> Iterator[tuple[str, object]]:
    yield "phase", feature.phase
    yield "attempt at", feature.attempt_of
    yield "issue", feature.issue
    yield "stage", feature.stage is not Stage.SLFG and feature.stage
    yield "worktree", view.shared("worktreePath")
    counts = view.ahead is not None and f"{view.ahead} ahead, {view.behind} behind"
    yield (
        "branch",
        _joined(feature.branch, f"from {feature.base_branch}", counts, view.dirty and "uncommitted changes"),
    )
    if agent := feature.agent:
        yield "agent", _joined(agent.kind, view.activity, agent.exit_code and f"exit code {agent.exit_code}")
        yield "confined", "yes" if agent.confined else _joined("no", agent.unconfined_because)
    yield "changed outside", listed(feature.changed_outside, 20)
    for refusal in view.refused_writes:
        yield "write refused", refusal.path
        yield "", refusal.advice
    yield "hook heard", view.hook_heard_at and f"{_age(view.hook_heard_at)} ago"
    yield "last screen", view.last_screen
    yield "tokens", view.tokens and f"{view.tokens.input:,} in, {view.tokens.output:,} out"
    yield from feature.artifacts.items()
    yield "baseline", feature.validation_summary
    if review := feature.review:
        by = review.checks and review.checks.validation and f"by `{first_line(review.checks.validation)}`"
        yield "checks", _joined(review.summary, review.tree and f"for the tree {review.tree[:10]}", by)
    yield "on landing", feature.merged_at and feature.landing and feature.landing.checked
    yield "pull request", feature.pr and _joined(feature.pr.url, f"CI {feature.pr.ci_status}")
    yield "review tree", view.review_tree
    yield "dev server", view.dev_url
    yield "ports", _joined(*(f"{name} {port}" for name, port in view.stored["ports"].items()))
    yield (
        "processes",
        _joined(*(f"{shortened(found.command, 60)} (pid {found.pid})" for found in view.processes)),
    )
    yield "merged", feature.merged_at
    yield "cleaned", feature.cleaned_at
    yield "log", view.log


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def print_patch(patch: str) -> None:
    """Into a pipe it goes byte for byte, so that `git apply` takes it."""
    if not sys.stdout.isatty():
        click.echo(os.fsencode(patch), nl=False)
    elif patch:
        os.environ.setdefault("LESS", "FRX")  # as git does: colours, and no pager for a short diff
        lines = patch.removesuffix("\n").split("\n")
        click.echo_via_pager("\n".join(map(_patch_line, map(revealed, lines))))


def _patch_line(line: str) -> str:
    if line.startswith("diff --git"):
        return styled(line, bold=True)
    return styled(line, fg=_PATCH_COLOURS[line[0]]) if line[:1] in _PATCH_COLOURS else printable(line)
