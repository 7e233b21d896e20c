"""Setting a worktree up while its agent is already reading. The hook holds back any call that would do more."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from woodlot.clients.client import Client
from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.features.record import Feature, Need
from woodlot.model.guard.permissions import JOB
from woodlot.model.supervisor.jobs import Job
from woodlot.model.transitions import blocks
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.first_prompt import agent_of
from woodlot.operations.setup.steps import StepFailed, prepare
from woodlot.operations.worktree.set_up import needs_setting_up
from woodlot.store.launchers import job_command
from woodlot.system import clock, environment, processes, programs


def starts_early(workspace: Workspace, client: Client) -> bool:
    """Whether to start the agent before set-up has finished.

    It is not worth it if set-up has nothing slow to do, and not possible if set-up may be what installs the agent.
    """
    if workspace.feature.phase not in PREPARING or not client.hooked or workspace.config.start != "at_once":
        return False
    in_worktree = "/" in client.program[0] and not client.program[0].startswith("/")
    return not in_worktree and any(map(_has_slow_steps, workspace.members))


def _has_slow_steps(workspace: Workspace) -> bool:
    config = workspace.config
    has_scripts = workspace.validation_command or config.baseline_command or config.hooks
    return bool(has_scripts) or needs_setting_up(workspace)


@contextmanager
def set_up_meanwhile(workspace: Workspace) -> Iterator[Callable[[], None]]:
    """Run any remaining set-up in another process during the block.

    Yields a function to call now and then, which blocks the feature if that process has died.
    """
    if workspace.feature.phase not in PREPARING:
        yield lambda: None
        return
    fleet = workspace.fleet
    noticed = False
    job = programs.start_job(
        job_command(fleet.home, Job.SET_UP, workspace.feature.id),
        env=environment.minimal(fleet.env) | {environment.OWNER: workspace.feature.id},
        log=fleet.home.supervisor_log,
    )

    def look() -> None:
        nonlocal noticed
        if job.poll() and not noticed:
            noticed = True
            workspace.update(_cut_short)

    try:
        yield look
        if not agent_of(workspace.reload()).stopping:
            job.wait()
            look()
    finally:
        processes.end([processes.identify(job.pid)])


def _cut_short(feature: Feature) -> Feature:
    """Return the feature blocked because its set-up died, unless that has finished or is blocked already."""
    if feature.phase not in PREPARING or feature.blocked_by(Need.STEP):
        return feature
    return blocks.block(feature, Need.STEP, "set-up was cut short", clock.now())


@operation(JOB)
def prepare_for_agent(fleet: Fleet, feature: Feature) -> None:
    """Run the feature's set-up while its agent is starting."""
    with suppress(StepFailed):  # the record says so, to the person and to the hook
        prepare(fleet, feature)
