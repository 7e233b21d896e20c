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
from woodlot.operations.checks.validation import Verdict, excerpt, tripped_on_our_files, validate_worktree
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.generated_files import noting_byproducts
from woodlot.store.check_results import SavedResult
from woodlot.store.settings import CONFIG_FILE


def baseline(space: Workspace) -> None:
    if not (checks := baseline_checks(space)).validation:
        if not space.validation_command and space.config.validation_command is None:
            space.fleet.report.step(
                f"No tests were detected, so none will run; set validation_command in {CONFIG_FILE}"
            )
        record(space, Baseline(True, "nothing to run"))
    elif space.config.baseline == "background":
        space.update(phases.put_baseline_off)
        wake_supervisor(space.fleet)
    else:
        run_baseline(space, checks)


# FOLDED IN: What the baseline consists of, and what its result means for the feature.


def baseline_checks(space: Workspace) -> Checks:
    script = space.config.baseline_command
    return Checks(space.setup_script, space.validation_command if script is None else script)


def record(space: Workspace, result: Baseline) -> None:
    space.update(lambda feature: phases.record_baseline(feature, result))


def go_on_from_failure(space: Workspace, note: str) -> None:
    """The review will say so, and the agent is told."""
    feature = space.feature
    told = prompts.red_baseline(feature.validation_summary, feature.baseline_failure)
    post = queue_message(
        space.files, told if feature.baseline_failure and (feature.agent or feature.holder) else ""
    )
    space.update(lambda now: post(phases.add_notes(now, [printable(note)])))


def accept_failure(space: Workspace) -> None:
    """A person's answer, which covers every feature on that commit while the failure is remembered."""
    if key := space.feature.baseline_key:
        from woodlot.store.check_results import CheckResults  # `new` and `spawn` start sooner without

        CheckResults(space.fleet.home, space.repository.git_dir).accept(key)


# FOLDED IN: Running the baseline, or reusing a run on the same commit.

_WHAT = "the baseline"


class _Run(NamedTuple):
    verdict: Verdict
    key: str = ""  # under which other features find it
    reused: SavedResult | None = None


def run_baseline(space: Workspace, checks: Checks) -> None:
    """Run it before any work is done. Features on one commit share one run, and one answer if it fails."""
    head = space.git.head()
    if space.config.check_runner:
        run = _shared(space, checks, head, partial(run_trial, space, _WHAT, head, checks))
    elif space.feature.adopted or space.feature.set_up_waived or space.changed_since("HEAD"):
        # This is no commit as set-up leaves it, so nothing is shared.
        run = _Run(_in_worktree(space, checks, space.snapshot().tree))
    else:
        run = _shared(space, checks, head, partial(_in_worktree, space, checks, space.git.tree_of(head)))
    _record(space, run)
    failure = run.verdict.failure
    if failure is None or run.verdict.lacks_script:
        return
    if not (run.reused and run.reused.accepted):
        raise failure
    space.fleet.warn(f"the baseline fails, and you chose to continue anyway: {run.verdict.summary}")
    go_on_from_failure(space, f"Passed with --anyway before the work began: {failure.message}")


def baseline_on_the_side(space: Workspace) -> None:
    """Run it in a fresh checkout of the base, as the worktree may be changing. A failure stops nothing."""
    checks, base = baseline_checks(space), space.feature.base_commit
    run = _shared(space, checks, base, partial(run_trial, space, _WHAT, base, checks))
    _record(space, run)
    if run.verdict.failure:
        go_on_from_failure(space, f"The baseline failed: {run.verdict.failure.message}")


def _shared(space: Workspace, checks: Checks, commit: str, run: Callable[[], Verdict]) -> _Run:
    if space.feature.no_cache:
        space.fleet.distrust_earlier_results()
    history = History(space, space.git.tree_of(commit), checks)
    key = history.key(commit)
    with history.turn(key):
        saved = history.saved(key)
        if saved and saved.passed is not None:
            return _Run(history.reuse(_WHAT, saved), key, saved)
        verdict = run()
        history.save(key, verdict)
        return _Run(verdict, key)


def _in_worktree(space: Workspace, checks: Checks, tree: str) -> Verdict:
    # A tracked file that changes meanwhile is part of the change, whether the check or a person changed it.
    with noting_byproducts(space, tracked_too=False):
        verdict = validate_worktree(space, _WHAT, checks.validation)
    if tripped_on_our_files(space, verdict):
        verdict = run_trial(space, f"{_WHAT} in a fresh checkout", space.git.head(), checks)
    else:
        verdict = History(space, tree, checks).add(verdict)
    if verdict.passed:
        space.fleet.report.step(f"Baseline: {verdict.summary}")
    return verdict


def _record(space: Workspace, run: _Run) -> None:
    verdict = run.verdict
    summary = "skipped: its script does not exist" if verdict.lacks_script else verdict.summary
    shared_from = run.reused.feature if run.reused else ""
    record(space, Baseline(verdict.passed, summary, run.key, shared_from, excerpt(verdict.failure)))
    if verdict.lacks_script and space.config.baseline_command is None:
        space.fleet.warn(
            f"no change can pass its check until that script is committed, or {CONFIG_FILE} names another"
        )
    if verdict.flaky:
        note = f"The check was flaky before the work began: {flaky_summary(verdict.flaky)}"
        space.update(lambda feature: phases.add_notes(feature, [note]))
