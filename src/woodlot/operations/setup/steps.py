"""Taking a new worktree through set-up and the baseline, to implementing."""

from collections.abc import Callable

from woodlot.model.errors import Objection, PassedOn, Problem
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
from woodlot.operations.worktree.generated_files import noting_byproducts
from woodlot.operations.worktree.import_check import misdirected_imports
from woodlot.operations.worktree.set_up import borrowed_packages, needs_setting_up, set_up
from woodlot.system import clock
from woodlot.system.programs import Killed


class StepFailed(PassedOn):
    """The feature is blocked until a person retries the step, passes it or abandons the feature."""

    def __init__(self, feature: Feature, cause: Problem) -> None:
        retry, skip = command("advance", feature.name), command("advance", feature.name, "--anyway")
        ways = f"`{retry}` tries again" + (f", and `{skip}` goes on" if isinstance(cause, Objection) else "")
        super().__init__(cause.kind, cause.message, output=cause.output, hint=f"{cause.hint}\n{ways}".strip())
        self.feature = feature
        self.cause = cause


def prepare(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Feature:
    """`anyway` passes the step at which the feature is blocked."""
    with fleet.working_on(feature, Purpose.SETTING_UP) as feature:
        space = Workspace(fleet, feature)
        if anyway and feature.phase in PREPARING and feature.blocked_by(Need.STEP):
            waive_step(space)
        while space.feature.phase in PREPARING:
            take_step(space)
        return space.feature


def take_step(space: Workspace) -> None:
    phase = _coming(space)
    space.require_worktree()
    space.update(lambda feature: blocks.unblock(feature, Need.STEP))
    try:
        scripts.before(space, phase)
        if phase in _WORK:
            _WORK[phase](space)
    except Killed:
        raise  # the step did not fail, so the same command goes on with it
    except Problem as problem:
        reason = printable(problem.message)
        if isinstance(problem, Objection):
            problem.hint = f"{problem.hint}\n{missing_neighbour(space)}".strip()
        space.update(lambda feature: blocks.block(feature, Need.STEP, reason, clock.now()))
        raise StepFailed(space.feature, problem) from None
    _enter(space, phase)


def _coming(space: Workspace) -> Phase:
    phase = next_phase(space.feature.phase)
    assert phase is not None
    return phase


def _enter(space: Workspace, phase: Phase) -> None:
    space.update(lambda feature: phases.prepare(feature, phase, clock.now()))
    scripts.after(space, phase)


def waive_step(space: Workspace) -> None:
    assert space.feature.block is not None
    note = f"Passed with --anyway before the work began: {space.feature.block.reason}"
    if space.feature.phase is Phase.CREATED:
        space.update(phases.waive_set_up)
    accept_failure(space)
    go_on_from_failure(space, note)
    _enter(space, _coming(space))


def copy_included_files(space: Workspace) -> None:
    """For an agent that starts before set-up has run."""
    if space.feature.phase is Phase.CREATED and has_files_to_copy(space):
        with noting_byproducts(space):
            said = copy_into(space, space.site)
        space.update(lambda feature: phases.add_notes(feature, map(printable, said)))


def _initialize(space: Workspace) -> None:
    announce_redirections(space)
    said = []
    if needs_setting_up(space):  # looking for by-products reads every file of a fresh checkout
        confined = not scripts.starts_from_persons_commit(space.feature)
        with noting_byproducts(space):
            said = set_up(
                space, space.site, space.setup_script, confined=confined, fresh=not space.feature.adopted
            )
    warnings = [*said, *env_file_leads(space), *filter(None, [misdirected_imports(space)])]
    if borrowed := borrowed_packages(space, space.site):
        warnings.append(f"{borrowed}. No change can pass its check until setup_script installs them instead")
    for warning in warnings:
        space.warn_once(warning)
    if warnings:
        space.update(lambda feature: phases.add_notes(feature, map(printable, warnings)))


_WORK: dict[Phase, Callable[[Workspace], None]] = {Phase.INITIALIZED: _initialize, Phase.VALIDATED: baseline}
