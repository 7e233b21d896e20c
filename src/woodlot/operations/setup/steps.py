"""Taking a new worktree through set-up and the baseline, to implementing."""

from collections.abc import Callable

from woodlot.model.errors import CheckError, ForwardedError, WoodlotError
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose, next_phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.text import printable
from woodlot.model.transitions import blocks, phases
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.setup.baseline import accept_failure, baseline, go_on_from_failure
from woodlot.operations.setup.outside_paths import announce_redirections, env_file_leads, missing_neighbour
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.copies import copy_into, has_files_to_copy
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.operations.worktree.import_check import misdirected_imports
from woodlot.operations.worktree.set_up import borrowed_packages, needs_setting_up, set_up
from woodlot.system import clock
from woodlot.system.programs import Killed


class StepFailed(ForwardedError):
    """The feature is blocked until a person retries the step, passes it or abandons the feature."""

    def __init__(self, feature: Feature, cause: WoodlotError) -> None:
        retry, skip = command("advance", feature.name), command("advance", feature.name, "--anyway")
        ways = f"`{retry}` tries again" + (f", and `{skip}` goes on" if isinstance(cause, CheckError) else "")
        super().__init__(cause.kind, cause.message, output=cause.output, hint=f"{cause.hint}\n{ways}".strip())
        self.feature = feature
        self.cause = cause


def prepare(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Feature:
    """`anyway` passes the step at which the feature is blocked."""
    with fleet.working_on(feature, Purpose.SETTING_UP) as feature:
        workspace = Workspace(fleet, feature)
        if anyway and feature.phase in PREPARING and feature.blocked_by(Need.STEP):
            waive_step(workspace)
        while workspace.feature.phase in PREPARING:
            take_step(workspace)
        return workspace.feature


def take_step(workspace: Workspace) -> None:
    phase = _coming(workspace)
    workspace.require_worktree()
    workspace.update(lambda feature: blocks.unblock(feature, Need.STEP))
    try:
        scripts.before(workspace, phase)
        if phase in _WORK:
            _WORK[phase](workspace)
    except Killed:
        raise  # the step did not fail, so the same command goes on with it
    except WoodlotError as problem:
        reason = printable(problem.message)
        if isinstance(problem, CheckError):
            problem.hint = f"{problem.hint}\n{missing_neighbour(workspace)}".strip()
        workspace.update(lambda feature: blocks.block(feature, Need.STEP, reason, clock.now()))
        raise StepFailed(workspace.feature, problem) from None
    _enter(workspace, phase)


def _coming(workspace: Workspace) -> Phase:
    phase = next_phase(workspace.feature.phase)
    assert phase is not None
    return phase


def _enter(workspace: Workspace, phase: Phase) -> None:
    workspace.update(lambda feature: phases.prepare(feature, phase, clock.now()))
    scripts.after(workspace, phase)


def waive_step(workspace: Workspace) -> None:
    assert workspace.feature.block is not None
    note = f"Passed with --anyway before the work began: {workspace.feature.block.reason}"
    if workspace.feature.phase is Phase.CREATED:
        workspace.update(phases.waive_set_up)
    accept_failure(workspace)
    go_on_from_failure(workspace, note)
    _enter(workspace, _coming(workspace))


def copy_included_files(workspace: Workspace) -> None:
    """For an agent that starts before set-up has run."""
    if workspace.feature.phase is Phase.CREATED and has_files_to_copy(workspace):
        with noting_generated_files(workspace):
            said = copy_into(workspace, workspace.site)
        workspace.update(lambda feature: phases.add_notes(feature, map(printable, said)))


def _initialize(workspace: Workspace) -> None:
    announce_redirections(workspace)
    said = []
    if needs_setting_up(workspace):  # looking for by-products reads every file of a fresh checkout
        confined = not scripts.starts_from_persons_commit(workspace.feature)
        with noting_generated_files(workspace):
            said = set_up(
                workspace,
                workspace.site,
                workspace.setup_script,
                confined=confined,
                fresh=not workspace.feature.adopted,
            )
    warnings = [*said, *env_file_leads(workspace), *filter(None, [misdirected_imports(workspace)])]
    if borrowed := borrowed_packages(workspace, workspace.site):
        warnings.append(f"{borrowed}. No change can pass its check until setup_script installs them instead")
    for warning in warnings:
        workspace.warn_once(warning)
    if warnings:
        workspace.update(lambda feature: phases.add_notes(feature, map(printable, warnings)))


_WORK: dict[Phase, Callable[[Workspace], None]] = {Phase.INITIALIZED: _initialize, Phase.VALIDATED: baseline}
