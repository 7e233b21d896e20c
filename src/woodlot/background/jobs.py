"""The table of jobs: what each one runs, and how."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, NamedTuple, assert_never

from woodlot.model.features.record import Feature
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet


class FleetJob(NamedTuple):
    run: Callable[Concatenate[Fleet, ...], object]


class FeatureJob(NamedTuple):
    """Runs in the environment that its feature was started with."""

    run: Callable[Concatenate[Fleet, Feature, ...], object]


class SupervisorJob(NamedTuple):
    """Like a FeatureJob, but only one process does it at a time. The supervisor reports one that keeps failing."""

    run: Callable[[Fleet, Feature], None]
    calls_forge: bool = False  # so it takes the environment of the last `pr`


class HookJob(NamedTuple):
    """Runs for a feature in the hook's environment. What it prints goes back to the hook."""

    run: Callable[Concatenate[Fleet, Feature, ...], None]


def _make_spares(fleet: Fleet, git_dir: str) -> None:
    from woodlot.operations.features.spares import warm

    warm(fleet, fleet.repository_at(Path(git_dir)))


def load(job: Job) -> FleetJob | FeatureJob | SupervisorJob | HookJob:
    """Import one job's code. A process does one job, and importing them all would take longer than most of them."""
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
            from woodlot.background.popup import review

            return FeatureJob(review)
        case Job.DEV_SERVER:
            from woodlot.operations.worktree.dev import keep_server

            return FeatureJob(keep_server)
        case Job.AGENT_REQUEST:
            from woodlot.operations.supervisor.agent_requests import run_errand

            return SupervisorJob(run_errand)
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
            from woodlot.operations.supervisor.background_checks import run_side_checks

            return SupervisorJob(run_side_checks)
        case Job.SECOND_OPINION:
            from woodlot.operations.review.second_opinion import opinion_on_the_side

            return SupervisorJob(opinion_on_the_side)
        case Job.WATCH_OUTSIDE:
            from woodlot.operations.sandbox.watcher import notice_changes

            return SupervisorJob(notice_changes)
        case Job.FOLLOW_PARENT:
            from woodlot.operations.landing.stacks import follow_parent

            return SupervisorJob(follow_parent)
        case Job.WRITE_INDEX:
            from woodlot.background.hook_calls import index

            return FleetJob(index)
        case Job.CLAIM:
            from woodlot.background.hook_calls import claim

            return HookJob(claim)
        case Job.FOLLOW_SESSION:
            from woodlot.background.hook_calls import follow

            return HookJob(follow)
        case Job.COLLECT_MESSAGES:
            from woodlot.background.hook_calls import collect_mail

            return HookJob(collect_mail)
        case Job.WAKE_SUPERVISOR:
            from woodlot.background.hook_calls import wake

            return HookJob(wake)
        case _:
            assert_never(job)
