"""The baseline: does the repository pass its own checks before any work is done?"""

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
from woodlot.operations.checks.trial import run_trial
from woodlot.operations.checks.validation import CheckResult, excerpt, tripped_on_our_files, validate_worktree
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.store.check_results import SavedResult
from woodlot.store.settings import CONFIG_FILE


def baseline(workspace: Workspace) -> None:
    if not (checks := baseline_checks(workspace)).validation:
        if not workspace.validation_command and workspace.config.validation_command is None:
            workspace.fleet.report.step(
                f"No tests were detected, so none will run; set validation_command in {CONFIG_FILE}"
            )
        record(workspace, Baseline(True, "nothing to run"))
    elif workspace.config.baseline == "background":
        workspace.update(phases.put_baseline_off)
        wake_supervisor(workspace.fleet)
    else:
        run_baseline(workspace, checks)


# FOLDED IN: What the baseline consists of, and what its result means for the feature.


def baseline_checks(workspace: Workspace) -> Checks:
    script = workspace.config.baseline_command
    return Checks(workspace.setup_script, workspace.validation_command if script is None else script)


def record(workspace: Workspace, result: Baseline) -> None:
    workspace.update(lambda feature: phases.record_baseline(feature, result))


def go_on_from_failure(workspace: Workspace, note: str) -> None:
    """The review will say so, and the agent is told."""
    feature = workspace.feature
    told = prompts.red_baseline(feature.validation_summary, feature.baseline_failure)
    post = queue_message(
        workspace.files, told if feature.baseline_failure and (feature.agent or feature.holder) else ""
    )
    workspace.update(lambda now: post(phases.add_notes(now, [printable(note)])))


def accept_failure(workspace: Workspace) -> None:
    """A person's answer, which covers every feature on that commit while the failure is remembered."""
    if key := workspace.feature.baseline_key:
        from woodlot.store.check_results import CheckResults  # `new` and `spawn` start sooner without

        CheckResults(workspace.fleet.home, workspace.repository.git_dir).accept(key)


# FOLDED IN: Running the baseline, or reusing a run on the same commit.

_WHAT = "the baseline"


class _Run(NamedTuple):
    verdict: CheckResult
    key: str = ""  # under which other features find it
    reused: SavedResult | None = None


def run_baseline(workspace: Workspace, checks: Checks) -> None:
    """Run it before any work is done. Features on one commit share one run, and one answer if it fails."""
    head = workspace.git.head()
    if workspace.config.check_runner:
        run = _shared(workspace, checks, head, partial(run_trial, workspace, _WHAT, head, checks))
    elif workspace.feature.adopted or workspace.feature.set_up_waived or workspace.changed_since("HEAD"):
        # This is no commit as set-up leaves it, so nothing is shared.
        run = _Run(_in_worktree(workspace, checks, workspace.snapshot().tree))
    else:
        run = _shared(
            workspace, checks, head, partial(_in_worktree, workspace, checks, workspace.git.tree_of(head))
        )
    _record(workspace, run)
    failure = run.verdict.failure
    if failure is None or run.verdict.lacks_script:
        return
    if not (run.reused and run.reused.accepted):
        raise failure
    workspace.fleet.warn(f"the baseline fails, and you chose to continue anyway: {run.verdict.summary}")
    go_on_from_failure(workspace, f"Passed with --anyway before the work began: {failure.message}")


def baseline_on_the_side(workspace: Workspace) -> None:
    """Run it in a fresh checkout of the base, as the worktree may be changing. A failure stops nothing."""
    checks, base = baseline_checks(workspace), workspace.feature.base_commit
    run = _shared(workspace, checks, base, partial(run_trial, workspace, _WHAT, base, checks))
    _record(workspace, run)
    if run.verdict.failure:
        go_on_from_failure(workspace, f"The baseline failed: {run.verdict.failure.message}")


def _shared(workspace: Workspace, checks: Checks, commit: str, run: Callable[[], CheckResult]) -> _Run:
    if workspace.feature.no_cache:
        workspace.fleet.distrust_earlier_results()
    history = History(workspace, workspace.git.tree_of(commit), checks)
    key = history.key(commit)
    with history.turn(key):
        saved = history.saved(key)
        if saved and saved.passed is not None:
            return _Run(history.reuse(_WHAT, saved), key, saved)
        verdict = run()
        history.save(key, verdict)
        return _Run(verdict, key)


def _in_worktree(workspace: Workspace, checks: Checks, tree: str) -> CheckResult:
    # A tracked file that changes meanwhile is part of the change, whether the check or a person changed it.
    with noting_generated_files(workspace, tracked_too=False):
        verdict = validate_worktree(workspace, _WHAT, checks.validation)
    if tripped_on_our_files(workspace, verdict):
        verdict = run_trial(workspace, f"{_WHAT} in a fresh checkout", workspace.git.head(), checks)
    else:
        verdict = History(workspace, tree, checks).add(verdict)
    if verdict.passed:
        workspace.fleet.report.step(f"Baseline: {verdict.summary}")
    return verdict


def _record(workspace: Workspace, run: _Run) -> None:
    verdict = run.verdict
    summary = "skipped: its script does not exist" if verdict.lacks_script else verdict.summary
    shared_from = run.reused.feature if run.reused else ""
    record(workspace, Baseline(verdict.passed, summary, run.key, shared_from, excerpt(verdict.failure)))
    if verdict.lacks_script and workspace.config.baseline_command is None:
        workspace.fleet.warn(
            f"no change can pass its check until that script is committed, or {CONFIG_FILE} names another"
        )
    if verdict.flaky:
        note = f"The check was flaky before the work began: {flaky_summary(verdict.flaky)}"
        workspace.update(lambda feature: phases.add_notes(feature, [note]))
