"""spawn and advance."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from woodlot.cli.agents import run_here
from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import (
    base_option,
    branch_option,
    command,
    confine_flag,
    foreground_flag,
    json_of,
    no_cache_flag,
    optional_name,
    take_env_flag,
    yes_flag,
)
from woodlot.cli.outcome import conclude, conclude_all
from woodlot.cli.questions import asking_for_trust, asking_on_failure
from woodlot.model.errors import BadInput
from woodlot.model.features.record import Agent
from woodlot.model.features.view import Changed
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.sessions.known_clients import BUILT_IN, DEFAULT
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.spawning.queue import Queued, agents_for
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find_work
from woodlot.operations.features.new_record import Order
from woodlot.operations.spawning.spawn import spawn as spawn_feature
from woodlot.system import files
from woodlot.system.repository import Repository

_LONGEST_LIST = 2_000_000  # characters


@command(passing=True)
@click.argument("name", default="")
@click.argument("text", default="")
@click.option("--prompt-file", metavar="FILE", help="Read the task from a file, or from stdin with -.")
@click.option("--from", "task_list", metavar="FILE", help="Queue each new task in this Markdown list.")
@click.option(
    "--issue", metavar="NUMBER|URL", help="Take the name and the task from a GitHub or Gitea issue."
)
@click.option(
    "--issue-label",
    "label",
    metavar="LABEL",
    help="Queue each open issue that has this label and no feature yet.",
)
@click.option(
    "--after", multiple=True, metavar="NAME", help="Wait until this feature has landed. Repeatable."
)
@click.option(
    "--attempts", metavar="N|AGENT,...", help="Have several agents try it, for `compare` and `pick`."
)
@click.option(
    "--host",
    default="",
    metavar="NAME|auto",
    help="Run it on this host, or on the one with the most free capacity.",
)
@click.option("--dry-run", is_flag=True, help="Show what would start and what would wait.")
@click.option(
    "--mode",
    type=click.Choice(["slfg", "auto", "phased"]),
    default="slfg",
    help="auto (or slfg), the default, does the task in one go. phased works in stages, and pauses after the plan.",
)
@click.option(
    "--agent",
    default=DEFAULT,
    show_default=True,
    metavar="AGENT",
    help=f"{', '.join(BUILT_IN)}, or one from the settings.",
)
@click.option("--unattended", is_flag=True, help="Let the agent edit and run commands without asking.")
@confine_flag
@foreground_flag
@base_option
@branch_option
@no_cache_flag
@yes_flag
@json_of(Changed, list[Changed])
def spawn(
    name: str,
    text: str,
    prompt_file: str | None,
    task_list: str | None,
    issue: str | None,
    label: str | None,
    after: tuple[str, ...],
    attempts: str | None,
    host: str,
    dry_run: bool,
    mode: str,
    agent: str,
    unattended: bool,
    confine: bool | None,
    foreground: bool,
    base: str,
    branch: str,
    no_cache: bool,
    yes: bool,
    as_json: bool,
    passed: tuple[str, ...],
) -> None:
    """Make a worktree and start an agent on the task TEXT, in tmux. Without NAME, one is made from the task.

    Returns once the worktree exists, or the task is queued; the agent starts while set-up and the first checks run.
    ARGS go to the agent. With --from, --issue-label, --attempts or --dry-run, the JSON is an array.
    """
    if not text and len(name.split()) > 1:
        name, text = "", name
    if task_list and (name or text or prompt_file or attempts):
        raise click.UsageError("--from cannot be used with NAME, TEXT, --prompt-file or --attempts.")
    if label and (name or text or prompt_file or attempts):
        raise click.UsageError("--issue-label cannot be used with NAME, TEXT, --prompt-file or --attempts.")
    if sum(map(bool, [task_list, issue, label])) > 1:
        raise click.UsageError("Give only one of --from, --issue and --issue-label.")
    if (task_list or label or attempts) and (foreground or branch):
        raise click.UsageError("--foreground and --branch are for one feature.")
    if not (name or text or prompt_file or task_list or issue or label):
        raise click.UsageError('Give a task, as in `woodlot spawn "Add a login form"`.')
    fleet = open_fleet()
    repository = current_repository(fleet)
    task = "\n\n".join(filter(None, [text, _read(prompt_file, "--prompt-file", prompts.MAX_TEXT_BYTES)]))
    walls = {True: "always", False: "never", None: ""}[confine]
    worker = Agent(agent, passed, unattended, foreground=foreground, confine=walls)
    order = Order(
        name,
        task,
        text,
        base,
        branch,
        worker,
        Mode.SLFG if mode == "auto" else Mode(mode),
        no_cache,
        after,
        host=host,
    )
    if issue or label:
        from woodlot.operations.spawning.from_issues import (  # a plain spawn does without
            for_issue,
            spawn_labelled,
        )
    if issue:
        order = asking_for_trust(fleet, partial(for_issue, fleet, order, issue, repository), yes=yes)
    if label:
        labelled = partial(spawn_labelled, fleet, label, order, repository, dry_run=dry_run)
        return conclude_all(fleet, asking_for_trust(fleet, labelled, yes=yes), as_json, none="No new issues.")
    if task_list or attempts or dry_run:
        several = _several(
            fleet,
            order,
            repository,
            task_list,
            agents_for(attempts, agent) if attempts else [],
            dry_run=dry_run,
        )
        return conclude_all(fleet, asking_for_trust(fleet, several, yes=yes), as_json, none="No new tasks.")
    done = asking_for_trust(fleet, lambda: spawn_feature(fleet, order, repository), yes=yes)
    if foreground and isinstance(done, Done):
        run_here(fleet, done.feature)
    return conclude(fleet, done, as_json)


def _several(
    fleet: Fleet,
    order: Order,
    repository: Repository,
    task_list: str | None,
    agents: list[str],
    *,
    dry_run: bool,
) -> Callable[[], list[Done | Queued]]:
    from woodlot.operations.spawning.attempts import spawn_attempts  # a plain spawn does without these
    from woodlot.operations.spawning.from_list import spawn_list

    if not task_list:
        return partial(spawn_attempts, fleet, order, agents, repository, dry_run=dry_run)
    markdown, source = _read(task_list, "--from", _LONGEST_LIST), Path(task_list).resolve()
    return partial(spawn_list, fleet, markdown, source, order, repository, dry_run=dry_run)


def _read(source: str | None, flag: str, limit: int) -> str:
    if source is None:
        return ""
    text = files.read_text(Path("/dev/stdin" if source == "-" else source), limit)
    if text is None or not text.strip():
        raise BadInput(
            f"{source} {'does not exist' if text is None else 'is empty'}",
            hint=f"give {flag} a file with text in it",
        )
    return text


@command()
@optional_name
@click.option("--anyway", is_flag=True, help="Go past the failed step. The review will say so.")
@take_env_flag
@json_of(Changed)
def advance(name: str | None, anyway: bool, take_env: bool, as_json: bool) -> None:
    """Retry the step that failed, and go on as far as possible. If the feature is queued, start it now."""
    from woodlot.operations.spawning.queued_or_started import advance_work  # `spawn` does without

    fleet = open_fleet()
    attempt = partial(advance_work, fleet, find_work(fleet, name), anyway=anyway, take_env=take_env)
    conclude(fleet, asking_on_failure(fleet, attempt), as_json)
