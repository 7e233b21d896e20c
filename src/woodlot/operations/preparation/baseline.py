"""The baseline: does the repository pass its own checks before any work is done?"""

from collections.abc import Callable
from functools import partial

from woodlot.model import prompts
from woodlot.model.feature import Checks
from woodlot.model.text import printable
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import Baseline
from woodlot.operations.checks.memory import ANY_TRIAL, BASELINE, Memory, reused
from woodlot.operations.checks.trial import try_cleanly
from woodlot.operations.checks.validation import Verdict, excerpt, tripped_on_our_files, validate
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.byproducts import noting_byproducts
from woodlot.store.check_results import CheckResults, Remembered
from woodlot.store.settings import CONFIG_FILE

_WHAT = "the baseline"


def baseline(space: Workspace) -> None:
    """Features on one tree share one run, and one answer if it fails."""
    if not (checks := _checks(space)).validation:
        if not space.validation_command and space.config.validation_command is None:
            space.fleet.report.step(
                f"No tests were detected, so none will run; set validation_command in {CONFIG_FILE}"
            )
        _record(space, Baseline(True, "nothing to run"))
    elif space.config.baseline == "background":
        space.update(phases.put_baseline_off)
        wake_supervisor(space.fleet)
    elif space.config.check_runner:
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
    checks, base = _checks(space), space.feature.base_commit
    memory, verdict, known = _shared(space, checks, base, partial(try_cleanly, space, _WHAT, base, checks))
    _record(space, _as_baseline(verdict, memory.key, known))
    if verdict.failure:
        go_on_from_failure(space, f"The baseline failed: {verdict.failure.message}")


def go_on_from_failure(space: Workspace, note: str) -> None:
    """The review will say so, and the agent is told."""
    feature = space.feature
    told = prompts.red_baseline(feature.validation_summary, feature.baseline_failure)
    post = queue_message(
        space.files, told if feature.baseline_failure and (feature.agent or feature.holder) else ""
    )
    space.update(lambda now: post(phases.add_notes(now, [printable(note)])))


def accept_failure(space: Workspace) -> None:
    """A person's answer, which covers every feature on that tree while the failure is remembered."""
    if key := space.feature.baseline_key:
        CheckResults(space.fleet.home, space.repository.git_dir).accept(key, BASELINE)


def _checks(space: Workspace) -> Checks:
    script = space.config.baseline_command
    return Checks(space.setup_script, space.validation_command if script is None else script)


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
    _record(space, _as_baseline(verdict, key, known))
    if verdict.failure and not (verdict.lacks_script or (known and known.accepted)):
        raise verdict.failure
    if verdict.failure and known:
        space.fleet.warn(f"the baseline fails, and you chose to continue anyway: {verdict.summary}")
        go_on_from_failure(space, f"Passed with --anyway before the work began: {verdict.failure.message}")


def _as_baseline(verdict: Verdict, key: str, known: Remembered | None) -> Baseline:
    summary = "skipped: its script does not exist" if verdict.lacks_script else verdict.summary
    return Baseline(verdict.passed, summary, key, known.feature if known else "", excerpt(verdict.failure))


def _record(space: Workspace, result: Baseline) -> None:
    space.update(lambda feature: phases.record_baseline(feature, result))
