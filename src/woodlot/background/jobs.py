"""The table of background jobs: which function each one runs, and which kind of job it is."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, NamedTuple, assert_never

from woodlot.model.features.record import Feature
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet


class FleetJob(NamedTuple):
    """A job that is about no single feature."""

    run: Callable[Concatenate[Fleet, ...], object]


class FeatureJob(NamedTuple):
    """A job for one feature. It runs in the environment that the feature was started with."""

    run: Callable[Concatenate[Fleet, Feature, ...], object]


class SupervisorJob(NamedTuple):
    """A job for one feature that only one process may do at a time.

    It runs in the feature's environment, and the supervisor reports it if it keeps failing.
    """

    run: Callable[[Fleet, Feature], None]
    calls_forge: bool = False  # if so, it runs in the environment of the last `pr`


class HookJob(NamedTuple):
    """A job for one feature that runs in the hook's environment. What it prints goes back to the hook."""

    run: Callable[Concatenate[Fleet, Feature, ...], None]


def _make_spares(fleet: Fleet, git_dir: str) -> None:
    from woodlot.operations.features.spares import warm  # imported here, as in `load`

    warm(fleet, fleet.repository_at(Path(git_dir)))


def load(job: Job) -> FleetJob | FeatureJob | SupervisorJob | HookJob:
    """Import a job's function, and return it wrapped in its kind of job."""
    # A process does one job, and importing them all would take longer than most of them run.
    match job:
        case Job.SUPERVISE:
            from woodlot.operations.supervisor.loop import supervise

            return FleetJob(supervise)
        case Job.START_QUEUED:
            from woodlot.operations.spawning.start import work_the_queue

            return FleetJob(work_the_queue)
        case Job.WATCH_HOSTS:
            from woodlot.operations.supervisor.watch_hosts import watch_hosts

            return FleetJob(watch_hosts)
        case Job.SWEEP_TRASH:
            from woodlot.operations.features.gc import sweep_new_and_expired

            return FleetJob(sweep_new_and_expired)
        case Job.MAKE_SPARES:
            return FleetJob(_make_spares)
        case Job.PUSH_NOTIFICATION:
            from woodlot.operations.sessions.notifications import push

            return FleetJob(push)
        case Job.REPORT_FAILING_JOB:
            from woodlot.operations.supervisor.notify import announce_dying

            return FleetJob(announce_dying)
        case Job.RUN_AGENT:
            from woodlot.operations.sessions.runner import run_agent

            return FeatureJob(run_agent)
        case Job.SET_UP:
            from woodlot.operations.sessions.early_start import prepare_for_agent

            return FeatureJob(prepare_for_agent)
        case Job.REVIEW_POPUP:
            from woodlot.background.popup import show_review_popup

            return FeatureJob(show_review_popup)
        case Job.DEV_SERVER:
            from woodlot.operations.worktree.dev import run_dev_server

            return FeatureJob(run_dev_server)
        case Job.AGENT_REQUEST:
            from woodlot.operations.supervisor.agent_requests import run_agent_request

            return SupervisorJob(run_agent_request)
        case Job.DELIVER:
            from woodlot.operations.sessions.deliver import deliver

            return SupervisorJob(deliver)
        case Job.CHECKPOINT:
            from woodlot.operations.worktree.checkpoints import checkpoint_agents_work

            return SupervisorJob(checkpoint_agents_work)
        case Job.NOTIFY:
            from woodlot.operations.supervisor.notify import notify

            return SupervisorJob(notify)
        case Job.POLL:
            from woodlot.operations.landing.pr_poll import poll

            return SupervisorJob(poll, calls_forge=True)
        case Job.BACKGROUND_CHECK:
            from woodlot.operations.supervisor.background_checks import run_background_checks

            return SupervisorJob(run_background_checks)
        case Job.MEASURE:
            from woodlot.operations.evidence.measure import measure_in_background

            return SupervisorJob(measure_in_background)
        case Job.SECOND_OPINION:
            from woodlot.operations.review.second_opinion import background_opinion

            return SupervisorJob(background_opinion)
        case Job.WATCH_OUTSIDE:
            from woodlot.operations.sandbox.watcher import notice_changes

            return SupervisorJob(notice_changes)
        case Job.FOLLOW_PARENT:
            from woodlot.operations.landing.stacks import follow_parent

            return SupervisorJob(follow_parent)
        case Job.SEND_BACK_CONFLICTS:
            from woodlot.operations.landing.target_moved import send_back_conflicts

            return SupervisorJob(send_back_conflicts)
        case Job.LOOK_FOR_MERGE:
            from woodlot.operations.landing.target_moved import look_for_merge

            return SupervisorJob(look_for_merge)
        case Job.FINISH_REVERT:
            from woodlot.operations.reverting.reopen import finish_revert_in_background

            return SupervisorJob(finish_revert_in_background)
        case Job.WRITE_INDEX:
            from woodlot.background.hook_calls import print_index

            return FleetJob(print_index)
        case Job.CLAIM:
            from woodlot.background.hook_calls import claim_feature

            return HookJob(claim_feature)
        case Job.FOLLOW_SESSION:
            from woodlot.background.hook_calls import record_session

            return HookJob(record_session)
        case Job.COLLECT_MESSAGES:
            from woodlot.background.hook_calls import print_messages

            return HookJob(print_messages)
        case Job.WAKE_SUPERVISOR:
            from woodlot.background.hook_calls import wake_supervisor

            return HookJob(wake_supervisor)
        case _:
            assert_never(job)
