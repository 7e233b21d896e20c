"""Features, diffs and events as text. Whatever others wrote is shown as text, never as markup or codes."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from woodlot.cli.terminal import styled
from woodlot.model.text import age, first_line, printable, revealed, shortened
from woodlot.system import clock

Row = dict[str, Any]

_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_features(rows: list[Row]) -> None:
    from rich.cells import cell_len, set_cell_size  # slow to import, and --json does without

    several_repos = len({str(row.get("repo")) for row in rows}) > 1
    table = [["NAME", *["REPO"] * several_repos, "STATE", "NEXT", "DETAIL"]]
    for row in rows:
        repo = [Path(str(row.get("repo"))).name] * several_repos
        detail = first_line(str(row["reason"] or row.get("description", "")))
        table.append(
            [printable(cell).expandtabs(1) for cell in (row["name"], *repo, _state(row), row["next"], detail)]
        )
    widths = [max(cell_len(line[column]) for line in table) for column in range(len(table[0]) - 1)]
    room = shutil.get_terminal_size((200, 0)).columns - sum(widths) - 2 * len(widths) - 1
    styles: list[Row] = [{"dim": True}, *({"fg": "yellow"} if row["needsPerson"] else {} for row in rows)]
    for style, (*cells, detail) in zip(styles, table, strict=True):
        if cell_len(detail) > room:
            detail = set_cell_size(detail, room - 1) + "…" if room > 8 else ""
        click.echo(styled("  ".join([*map(set_cell_size, cells, widths), detail]).rstrip(), **style))


def _state(row: Row) -> str:
    waited = row["needsPerson"] and row.get("waitingSince")
    return f"{row['state']} ({_age(row['waitingSince'])})" if waited else str(row["state"])


def _age(since: str) -> str:
    return age(clock.seconds_since(since))


def print_feature(row: Row) -> None:
    agent, review = row.get("agent") or {}, (row.get("woodlotId") and row.get("review")) or {}
    counts = row["ahead"] is not None and f"{row['ahead']} ahead, {row['behind']} behind"
    fields = {
        "state": _state(row),
        "reason": row["reason"],
        "task": first_line(str(row.get("description", ""))),
        "phase": row.get("lifecycle"),
        "stage": row.get("phase"),
        "worktree": row.get("worktreePath"),
        "branch": _joined(
            row.get("branch"),
            row.get("baseBranch") and f"from {row['baseBranch']}",
            counts,
            row["dirty"] and "uncommitted changes",
        ),
        "agent": _joined(
            agent.get("kind"),
            agent and row["activity"],
            agent.get("exitCode") and f"exit code {agent['exitCode']}",
        ),
        "hook heard": row.get("hookHeardAt") and f"{_age(row['hookHeardAt'])} ago",
        "last screen": row.get("lastScreen"),
        "tokens": (used := row.get("tokens")) and f"{used['input']:,} in, {used['output']:,} out",
        **{str(stage): path for stage, path in dict(row.get("artifacts") or {}).items()},
        "baseline": row.get("validationSummary"),
        "checks": review
        and _joined(
            review["summary"],
            review["tree"] and f"for the tree {review['tree'][:10]}",
            (checks := review.get("checks"))
            and checks["validation"]
            and f"by `{first_line(checks['validation'])}`",
        ),
        "on landing": row.get("mergedAt") and (row.get("landing") or {}).get("checked"),
        "pull request": (pr := row.get("pr")) and _joined(pr.get("url"), f"CI {pr.get('ciStatus')}"),
        "review tree": row["reviewTree"],
        "ports": _joined(*(f"{name} {port}" for name, port in row.get("ports", {}).items())),
        "left running": _joined(
            *(f"{shortened(found['command'], 60)} (pid {found['pid']})" for found in row["processes"])
        ),
        "merged": row.get("mergedAt"),
        "cleaned": row.get("cleanedAt"),
        "log": row.get("log"),
        "next": row["next"],
    }
    click.echo(styled(row["name"], bold=True))
    for label, value in fields.items():
        if value:
            click.echo(f"  {styled(label.ljust(14), dim=True)}{printable(str(value))}")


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
