"""Running the baseline, or reusing a run on the same tree."""

from collections.abc import Callable
from functools import partial

from woodlot.model.feature import Checks
from woodlot.model.transitions.phases import Baseline
from woodlot.operations.checks.memory import ANY_TRIAL, BASELINE, Memory, reused
from woodlot.operations.checks.trial import try_cleanly
from woodlot.operations.checks.validation import Verdict, excerpt, tripped_on_our_files, validate
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.preparation.baseline_results import baseline_checks, go_on_from_failure, record
from woodlot.operations.worktree.byproducts import noting_byproducts
from woodlot.store.check_results import Remembered

_WHAT = "the baseline"


def run_baseline(space: Workspace, checks: Checks) -> None:
    """Features on one tree share one run, and one answer if it fails."""
    if space.config.check_runner:
        head = space.git.head()
        memory, verdict, known = _shared(
            space, checks, head, partial(try_cleanly, space, _WHAT, head, checks)
        )
        _conclude(space, verdict, memory.key, known)
    elif space.feature.adopted or space.feature.set_up_waived or space.changed_since("HEAD"):
        # This is no commit as set-up leaves it, so nothing is shared.
        _conclude(space, _in_worktree(space, checks))
    else:
        memory, verdict, known = _shared(space, checks, "HEAD", partial(_in_worktree, space, checks))
        _conclude(space, verdict, memory.key, known)


def baseline_on_the_side(space: Workspace) -> None:
    """In a clean checkout of the base, as the worktree may be changing. A failure stops nothing."""
    checks, base = baseline_checks(space), space.feature.base_commit
    memory, verdict, known = _shared(space, checks, base, partial(try_cleanly, space, _WHAT, base, checks))
    record(space, _as_baseline(verdict, memory.key, known))
    if verdict.failure:
        go_on_from_failure(space, f"The baseline failed: {verdict.failure.message}")


def _shared(
    space: Workspace, checks: Checks, commit: str, run: Callable[[], Verdict]
) -> tuple[Memory, Verdict, Remembered | None]:
    if space.feature.no_cache:
        space.fleet.distrust_earlier_results()
    memory = Memory(space, space.git.tree_of(commit), checks)
    with memory.turn(BASELINE):
        if known := memory.recall(BASELINE, ANY_TRIAL):
            return memory, reused(space, _WHAT, known), known
        memory.remember(BASELINE, verdict := run())
        return memory, verdict, None


def _in_worktree(space: Workspace, checks: Checks) -> Verdict:
    # A tracked file that changes meanwhile is part of the change, whether the check or a person changed it.
    with noting_byproducts(space, tracked_too=False):
        verdict = validate(space, _WHAT, checks.validation, space.site)
    if tripped_on_our_files(space, verdict):
        verdict = try_cleanly(space, f"{_WHAT} in a clean checkout", space.git.head(), checks)
    if verdict.passed:
        space.fleet.report.step(f"Baseline: {verdict.summary}")
    return verdict


def _conclude(space: Workspace, verdict: Verdict, key: str = "", known: Remembered | None = None) -> None:
    record(space, _as_baseline(verdict, key, known))
    if verdict.failure and not (verdict.lacks_script or (known and known.accepted)):
        raise verdict.failure
    if verdict.failure and known:
        space.fleet.warn(f"the baseline fails, and you chose to continue anyway: {verdict.summary}")
        go_on_from_failure(space, f"Passed with --anyway before the work began: {verdict.failure.message}")


def _as_baseline(verdict: Verdict, key: str, known: Remembered | None) -> Baseline:
    summary = "skipped: its script does not exist" if verdict.lacks_script else verdict.summary
    return Baseline(verdict.passed, summary, key, known.feature if known else "", excerpt(verdict.failure))
