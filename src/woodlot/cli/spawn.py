"""The commands `spawn`, which starts agents on tasks, and `advance`, which gets a waiting feature moving."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import (
    also_options,
    base_option,
    branch_option,
    command,
    confine_flag,
    foreground_flag,
    json_of,
    no_cache_flag,
    optional_name,
    repositories_asked_for,
    take_env_flag,
    yes_flag,
)
from woodlot.cli.outcome import print_result, print_results
from woodlot.cli.questions import run_with_failure_prompts, run_with_trust_prompts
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
from woodlot.operations.spawning.spawn import default_agent
from woodlot.operations.spawning.spawn import spawn as spawn_feature
from woodlot.system import files
from woodlot.system.repository import Repository

_MAX_TASK_LIST_LENGTH = 2_000_000  # characters
# The value of --confine/--no-confine -> `Agent.confine`.
_CONFINE_SETTINGS = {True: "always", False: "never", None: ""}


@command(passing=True, usual=("--agent", "--unattended", "--after", "--from", "--issue"))
@click.argument("name", default="")
@click.argument("text", default="")
@click.option("--prompt-file", metavar="FILE", help="Read the task from a file, or from stdin with -.")
@click.option(
    "--from",
    "task_list",
    metavar="FILE",
    help="Queue each new task in this Markdown list, or Taskmaster file.",
)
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
    "--after",
    multiple=True,
    metavar="NAME",
    help="Wait until this feature, or any attempt of this group, has landed. Repeatable.",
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
    metavar="AGENT",
    help=f"{', '.join(BUILT_IN)}, or one from the settings. By default, the setting `agent`, or {DEFAULT}.",
)
@click.option(
    "--unattended/--attended",
    default=None,
    help="Let the agent run any command without asking, or not. By default, the setting `unattended`.",
)
@confine_flag
@foreground_flag
@also_options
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
    agent: str | None,
    unattended: bool | None,
    confine: bool | None,
    foreground: bool,
    also: tuple[str, ...],
    alone: bool,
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
        # A single argument of several words is the task, not a name.
        text = name
        name = ""

    has_single_task = bool(name or text or prompt_file)
    if task_list and (has_single_task or attempts):
        raise click.UsageError("--from cannot be used with NAME, TEXT, --prompt-file or --attempts.")
    if label and (has_single_task or attempts):
        raise click.UsageError("--issue-label cannot be used with NAME, TEXT, --prompt-file or --attempts.")
    if sum(map(bool, [task_list, issue, label])) > 1:
        raise click.UsageError("Give only one of --from, --issue and --issue-label.")
    if (task_list or label or attempts) and (foreground or branch):
        raise click.UsageError("--foreground and --branch are for one feature.")
    if not (has_single_task or task_list or issue or label):
        raise click.UsageError('Give a task, as in `woodlot spawn "Add a login form"`.')

    fleet = open_fleet()
    repository = current_repository(fleet)
    default = default_agent(fleet, repository, base)
    agent = agent or default.kind
    if unattended is None:
        unattended = default.unattended
    order = Order(
        name=name,
        task=_full_task(text, prompt_file),
        description=text,
        base=base,
        branch=branch,
        agent=Agent(agent, passed, unattended, foreground=foreground, confine=_CONFINE_SETTINGS[confine]),
        mode=Mode.SLFG if mode == "auto" else Mode(mode),
        no_cache=no_cache,
        after=after,
        host=host,
        also=repositories_asked_for(also, alone),
    )

    if issue:
        # Imported here for speed: it loads the forges.
        from woodlot.operations.spawning.from_issues import order_for_issue

        order = run_with_trust_prompts(
            fleet, partial(order_for_issue, fleet, order, issue, repository), yes=yes
        )

    if label:
        # Imported here for speed: it loads the forges.
        from woodlot.operations.spawning.from_issues import spawn_labelled

        spawn_issues = partial(spawn_labelled, fleet, label, order, repository, dry_run=dry_run)
        results = run_with_trust_prompts(fleet, spawn_issues, yes=yes)
        print_results(fleet, results, as_json, if_empty="No new issues.")
    elif task_list or attempts or dry_run:
        agents = agents_for(attempts, agent) if attempts else []
        spawn_batch = _prepare_batch(fleet, order, repository, task_list, agents, dry_run=dry_run)
        print_results(
            fleet, run_with_trust_prompts(fleet, spawn_batch, yes=yes), as_json, if_empty="No new tasks."
        )
    else:
        result = run_with_trust_prompts(fleet, partial(spawn_feature, fleet, order, repository), yes=yes)
        if foreground and isinstance(result, Done):
            # Imported here for speed: otherwise the agent's runner is another process.
            from woodlot.cli.agents import run_agent_in_foreground

            run_agent_in_foreground(fleet, result.feature)
        print_result(fleet, result, as_json)


def _full_task(text: str, prompt_file: str | None) -> str:
    """Return the task for the agent: TEXT, followed by the contents of --prompt-file."""
    if prompt_file is None:
        return text
    contents = _read_input_file(prompt_file, "--prompt-file", prompts.MAX_TEXT_BYTES)
    return f"{text}\n\n{contents}" if text else contents


def _prepare_batch(
    fleet: Fleet,
    order: Order,
    repository: Repository,
    task_list: str | None,
    agents: list[str],
    *,
    dry_run: bool,
) -> Callable[[], list[Done | Queued]]:
    """Return a function that spawns each task of the list or, without a list, an attempt for each agent."""
    # Imported here for speed: spawning a single task needs neither.
    from woodlot.operations.spawning.attempts import spawn_attempts
    from woodlot.operations.spawning.from_list import spawn_list

    if not task_list:
        return partial(spawn_attempts, fleet, order, agents, repository, dry_run=dry_run)
    text = _read_input_file(task_list, "--from", _MAX_TASK_LIST_LENGTH)
    source = Path(task_list).resolve()
    return partial(spawn_list, fleet, text, source, order, repository, dry_run=dry_run)


def _read_input_file(source: str, flag: str, limit: int) -> str:
    """Return the text of the file given to `flag`, where - means stdin. Raise BadInput if it has none."""
    path = Path("/dev/stdin" if source == "-" else source)
    text = files.read_text(path, limit)
    hint = f"give {flag} a file with text in it"
    if text is None:
        raise BadInput(f"{source} does not exist", hint=hint)
    if not text.strip():
        raise BadInput(f"{source} is empty", hint=hint)
    return text


@command()
@optional_name
@click.option("--anyway", is_flag=True, help="Go past the failed step. The review will say so.")
@take_env_flag
@json_of(Changed)
def advance(name: str | None, anyway: bool, take_env: bool, as_json: bool) -> None:
    """Retry the step that failed, and go on as far as possible. If the feature is queued, start it now."""
    # Imported here to keep `spawn` fast.
    from woodlot.operations.spawning.queued_or_started import advance_work

    fleet = open_fleet()
    operation = partial(advance_work, fleet, find_work(fleet, name), anyway=anyway, take_env=take_env)
    print_result(fleet, run_with_failure_prompts(fleet, operation), as_json)
