"""The baseline: whether the repository passes its own checks before any work is done.

Features that start on the same commit share one run.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from woodlot.model.checks.status import flaky_summary
from woodlot.model.features.record import Checks
from woodlot.model.sessions import prompts
from woodlot.model.text import printable
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import Baseline
from woodlot.operations.checks.history import History
from woodlot.operations.checks.peers import Peers, peers_as_they_are, peers_at_their_bases
from woodlot.operations.checks.trial import run_trial
from woodlot.operations.checks.validation import (
    CheckResult,
    failed_on_woodlots_files,
    failure_excerpt,
    validate_worktree,
)
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.store.check_results import CheckResults, SavedResult
from woodlot.store.settings import CONFIG_FILE

_WHAT = "the baseline"


class _Run(NamedTuple):
    """A baseline's result, and where it came from."""

    result: CheckResult
    key: str = ""  # under which other features find it
    reused: SavedResult | None = None  # the earlier run, if this one was not made afresh


def _record_baseline(workspace: Workspace, result: Baseline) -> None:
    workspace.update(lambda feature: phases.record_baseline(feature, result))


def continue_despite_failure(workspace: Workspace, note: str) -> None:
    """Add `note` for the review to show, and tell the feature's agent if the baseline failed."""
    feature = workspace.feature
    message = ""
    lead = workspace.lead
    if feature.baseline_failure and (lead.feature.agent or lead.feature.holder):
        message = prompts.red_baseline(feature.labelled(feature.validation_summary), feature.baseline_failure)
    with_note = partial(phases.add_notes, notes=[printable(note)])
    workspace.update_members([(workspace, with_note), (lead, queue_message(lead.files, message))])


def accept_failure(workspace: Workspace) -> None:
    """Record that a person accepts the failed baseline, for every feature that reuses that result."""
    key = workspace.feature.baseline_key
    if key:
        CheckResults(workspace.fleet.home, workspace.repository.git_dir).accept(key)


def run_baseline(workspace: Workspace, checks: Checks) -> None:
    """Run the baseline now, or reuse a run on the same commit. Raise if it fails, unless a person accepted that."""
    head = workspace.git.head()
    peers = peers_as_they_are(workspace)
    is_set_up_in_full = not any(member.feature.set_up_waived for member in workspace.members)
    if workspace.config.check_runner:
        run = _run_or_reuse(
            workspace, checks, head, peers, partial(run_trial, workspace, _WHAT, head, checks, peers)
        )
    elif workspace.feature.adopted or not is_set_up_in_full or workspace.changed_since("HEAD"):
        # The worktree is not simply a commit that has been set up, so its result is not shared.
        run = _Run(_run_in_worktree(workspace, checks, workspace.snapshot().tree, peers))
    else:
        in_worktree = partial(_run_in_worktree, workspace, checks, workspace.git.tree_of(head), peers)
        run = _run_or_reuse(workspace, checks, head, peers, in_worktree)

    _record_run(workspace, run)
    failure = run.result.failure
    if failure is None or run.result.lacks_script:
        return
    if not (run.reused and run.reused.accepted):
        if run.result.passed is False and not run.result.failed_tests and not workspace.feature.adopted:
            cause = (
                f"this ran before any work, so the cause is in the base, or in the command: see {CONFIG_FILE}"
            )
            failure.hint = f"{failure.hint}\n{cause}".strip()
        raise failure
    workspace.fleet.warn(f"the baseline fails, and you chose to continue anyway: {run.result.summary}")
    continue_despite_failure(workspace, f"Passed with --anyway before the work began: {failure.message}")


def run_baseline_in_background(workspace: Workspace) -> None:
    """Run the baseline in a fresh checkout of the base, as the worktree may be changing. A failure stops nothing."""
    checks = workspace.baseline_checks
    base = workspace.feature.base_commit
    peers = peers_at_their_bases(workspace)
    run = _run_or_reuse(
        workspace, checks, base, peers, partial(run_trial, workspace, _WHAT, base, checks, peers)
    )
    _record_run(workspace, run)
    if run.result.failure:
        continue_despite_failure(workspace, f"The baseline failed: {run.result.failure.message}")


def _run_or_reuse(
    workspace: Workspace, checks: Checks, commit: str, peers: Peers, run: Callable[[], CheckResult]
) -> _Run:
    """Return the saved result for this commit or, if there is none, call `run` and save its result."""
    if workspace.feature.no_cache:
        workspace.fleet.distrust_earlier_results()
    history = History(workspace, workspace.git.tree_of(commit), checks, peers)
    key = history.key(commit)
    with history.exclusive_run(key):
        saved = history.saved(key)
        if saved and saved.passed is not None:
            return _Run(history.reuse(_WHAT, saved), key, saved)
        result = run()
        history.save(key, result)
        return _Run(result, key)


def _run_in_worktree(workspace: Workspace, checks: Checks, tree: str, peers: Peers) -> CheckResult:
    """Run the baseline in the worktree, and again in a fresh checkout if woodlot's own files made it fail."""
    # A tracked file that changes meanwhile is part of the change, whether the check or a person changed it.
    with noting_generated_files(workspace, tracked_too=False):
        result = validate_worktree(workspace, _WHAT, checks.validation)
    if failed_on_woodlots_files(workspace, result):
        result = run_trial(workspace, f"{_WHAT} in a fresh checkout", workspace.git.head(), checks, peers)
    else:
        result = History(workspace, tree, checks, peers).add(result)
    if result.passed:
        workspace.fleet.report.step(f"Baseline: {workspace.feature.labelled(result.summary)}")
    return result


def _record_run(workspace: Workspace, run: _Run) -> None:
    """Write the baseline's result in the feature's record, and flag a missing script or a flaky check."""
    result = run.result
    summary = "skipped: its script does not exist" if result.lacks_script else result.summary
    shared_from = run.reused.feature if run.reused else ""
    _record_baseline(
        workspace, Baseline(result.passed, summary, run.key, shared_from, failure_excerpt(result.failure))
    )
    if result.lacks_script and workspace.config.baseline_command is None:
        workspace.fleet.warn(
            f"no change can pass its check until that script is committed, or {CONFIG_FILE} names another"
        )
    if result.flaky:
        note = f"The check was flaky before the work began: {flaky_summary(result.flaky)}"
        workspace.update(lambda feature: phases.add_notes(feature, [note]))
