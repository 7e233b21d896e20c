"""Taking a new worktree through set-up and the baseline, to implementing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from woodlot.model.errors import CheckError, ForwardedError, WoodlotError
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose, next_phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.text import printable
from woodlot.model.transitions import blocks, phases
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.setup.outside_paths import (
    env_file_warnings,
    missing_sibling_advice,
    warn_of_redirections,
)
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.copies import copy_into, has_files_to_copy
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.operations.worktree.set_up import borrowed_packages, needs_setting_up, set_up
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import clock
from woodlot.system.programs import Killed


class StepFailed(ForwardedError):
    """A failed step of set-up, which blocks the feature until a person retries it, passes it or abandons it."""

    def __init__(self, feature: Feature, cause: WoodlotError) -> None:
        retry = command("advance", feature.name)
        ways = f"`{retry}` tries again"
        if isinstance(cause, CheckError):
            skip = command("advance", feature.name, "--anyway")
            ways += f", and `{skip}` goes on"
        super().__init__(cause.kind, cause.message, output=cause.output, hint=f"{cause.hint}\n{ways}".strip())
        self.feature = feature
        self.cause = cause


def prepare(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Feature:
    """Run the feature's remaining set-up steps, and return its record. `anyway` passes a step that is blocked."""
    with fleet.working_on(feature, Purpose.SETTING_UP) as feature:
        workspace = Workspace(fleet, feature)
        if anyway and feature.phase in PREPARING and feature.blocked_by(Need.STEP):
            waive_step(workspace)
        while workspace.feature.phase in PREPARING:
            take_step(workspace)
        return workspace.feature


def take_step(workspace: Workspace) -> None:
    """Do the work of the next phase and enter it. If that fails, block the feature and raise StepFailed.

    The members of a group take each step one after another, so every check finds all of them set up.
    """
    phase = _next_phase(workspace)
    for member in workspace.members:
        member.require_worktree()
    workspace.update(lambda feature: blocks.unblock(feature, Need.STEP))
    for member in _members_yet_to_step(workspace):
        try:
            with member.labelling_errors():
                _do_work_of(member, phase)
        except Killed:
            raise  # the step did not fail, so the same command goes on with it
        except WoodlotError as error:
            raise _block(workspace, member, error) from None
        _enter(member, phase)


def _members_yet_to_step(workspace: Workspace) -> list[Workspace]:
    """Return the members that have not entered the next phase, in the order in which they will."""
    return [member for member in workspace.set_up_order if member.feature.phase is workspace.feature.phase]


def _do_work_of(workspace: Workspace, phase: Phase) -> None:
    scripts.run_pre_hook(workspace, phase)
    if phase in _WORK:
        _WORK[phase](workspace)


def _block(workspace: Workspace, failed: Workspace, error: WoodlotError) -> StepFailed:
    """Block the feature, because a step of the member `failed` has raised this error. Return the error to raise."""
    if isinstance(error, CheckError):
        error.hint = f"{error.hint}\n{missing_sibling_advice(failed)}".strip()
    workspace.update(lambda feature: blocks.block(feature, Need.STEP, printable(error.message), clock.now()))
    return StepFailed(workspace.feature, error)


def _next_phase(workspace: Workspace) -> Phase:
    phase = next_phase(workspace.feature.phase)
    assert phase is not None
    return phase


def _enter(workspace: Workspace, phase: Phase) -> None:
    """Record that the feature is in this phase, and run the phase's post hook."""
    workspace.update(lambda feature: phases.prepare(feature, phase, clock.now()))
    scripts.run_post_hook(workspace, phase)


def waive_step(workspace: Workspace) -> None:
    """Pass the step at which the feature is blocked, as --anyway asks, with a note for the review."""
    from woodlot.operations.setup.baseline import accept_failure, continue_despite_failure  # slow to import

    assert workspace.feature.block is not None
    note = f"Passed with --anyway before the work began: {workspace.feature.block.reason}"
    failed = _members_yet_to_step(workspace)[0]
    if failed.feature.phase is Phase.CREATED:
        failed.update(phases.waive_set_up)
    accept_failure(failed)
    continue_despite_failure(failed, note)
    _enter(failed, _next_phase(failed))
    workspace.update(lambda feature: blocks.unblock(feature, Need.STEP))


def copy_included_files(workspace: Workspace) -> None:
    """Copy the main checkout's included files into the worktree, for an agent that starts before set-up."""
    if workspace.feature.phase is Phase.CREATED and has_files_to_copy(workspace):
        with noting_generated_files(workspace):
            warnings = copy_into(workspace, workspace.site)
        workspace.update(lambda feature: phases.add_notes(feature, map(printable, warnings)))


def initialize(workspace: Workspace) -> None:
    """Set the worktree up, and show and record any warnings about it."""
    warn_of_redirections(workspace)
    set_up_warnings = []
    if needs_setting_up(workspace):  # looking for generated files reads every file of a fresh checkout
        confined = not scripts.starts_from_persons_commit(workspace)
        with _keeping_earlier_files(workspace), noting_generated_files(workspace):
            set_up_warnings = set_up(
                workspace,
                workspace.site,
                workspace.setup_script,
                confined=confined,
                fresh=not workspace.feature.adopted,
            )

    warnings = [*set_up_warnings, *env_file_warnings(workspace)]
    borrowed = borrowed_packages(workspace, workspace.site)
    if borrowed:
        warnings.append(f"{borrowed}. No change can pass its check until setup_script installs its own")

    for warning in warnings:
        workspace.warn_once(warning)
    if warnings:
        workspace.update(lambda feature: phases.add_notes(feature, map(printable, warnings)))


def _keeping_earlier_files(workspace: Workspace) -> AbstractContextManager[None]:
    """Return a context that keeps the ignored files of an adopted worktree. A new one has none."""
    if not workspace.feature.adopted:
        return nullcontext()
    from woodlot.operations.worktree.ignored_files import keeping_ignored_files  # `new` does without

    return keeping_ignored_files(workspace)


def _validate(workspace: Workspace) -> None:
    """Run the baseline, defer it to the background, or record that there is nothing to run."""
    checks = workspace.baseline_checks
    if not checks.validation:
        if not workspace.validation_command and workspace.config.validation_command is None:
            workspace.fleet.report.step(
                workspace.feature.labelled(
                    f"No tests were detected, so none will run; set validation_command in {CONFIG_FILE}"
                )
            )
        nothing = phases.Baseline(True, "nothing to run")
        workspace.update(lambda feature: phases.record_baseline(feature, nothing))
    elif workspace.config.baseline == "background":
        workspace.update(phases.defer_baseline)
        wake_supervisor(workspace.fleet)
    else:
        from woodlot.operations.setup.baseline import run_baseline  # slow to import

        run_baseline(workspace, checks)


_WORK: dict[Phase, Callable[[Workspace], None]] = {Phase.INITIALIZED: initialize, Phase.VALIDATED: _validate}
