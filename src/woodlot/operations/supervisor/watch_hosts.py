"""Following the features on hosts. Each host has a thread, whose request returns when something has changed there."""

import threading
import time
from collections.abc import Callable

from woodlot.model.errors import Unreachable, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.hosts.messages import Inquiry, Report
from woodlot.model.spawning.queue import watched_hosts
from woodlot.model.supervisor.decisions import Action
from woodlot.operations.core.failing_jobs import job_for_host
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import lock_purpose
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.connection import connection_to
from woodlot.operations.hosts.notices import tell_host
from woodlot.operations.hosts.remote_changes import fetch_remote_change
from woodlot.operations.hosts.reports import request_report
from woodlot.operations.supervisor.job_deaths import JobDeaths
from woodlot.store import bug_log
from woodlot.store.hosts import read_hosts
from woodlot.system import locks

_REST = 1.0  # seconds between two requests to a host; it doubles while they fail
_LONGEST_REST = 15.0
_GIT_INTERVAL = 15  # seconds between two looks at the worktrees
_REPORT_TIMEOUT = 90.0  # seconds that a host may take to report


@operation(JOB)
def watch_hosts(fleet: Fleet) -> None:
    """Keep a thread running for each host that has work, until none has or woodlot is upgraded."""
    version = lock_purpose()
    threads: dict[str, threading.Thread] = {}
    with locks.try_lock(fleet.home.lock(Action.WATCH_HOSTS), version) as held:
        while held and held.file_still_exists() and lock_purpose() == version:
            names = _watched(fleet)
            if not names:
                return
            for name in names:
                if name not in threads or not threads[name].is_alive():
                    threads[name] = threading.Thread(target=_Watch(fleet, name).run, daemon=True)
                    threads[name].start()
            time.sleep(_REST)


def _watched(fleet: Fleet) -> set[str]:
    """Return the names of the hosts that have features or queued tasks to follow."""
    return watched_hosts(
        fleet.registry.read().unfinished(), fleet.queued_items(), read_hosts(fleet.home).hosts
    )


class _Watch:
    """The loop that follows one host."""

    def __init__(self, fleet: Fleet, host: str) -> None:
        self.fleet = Fleet(fleet.context, fleet.report)
        self.host = host
        self._stamp = ""  # of the last report; given one, the host answers only when something has changed
        self._git_due = 0.0
        self._fetched_for: dict[str, object] = {}  # by feature id: its state when its request was fetched

    def run(self) -> None:
        """Poll the host for as long as it has work, backing off after errors."""
        rest = _REST
        deaths = JobDeaths(self.fleet)
        job = job_for_host(self.host)
        while True:
            try:
                if self.host not in _watched(self.fleet):
                    return
                self._poll()
                rest = _REST
                deaths.fleet_job_recovered(job)
            except (WoodlotError, OSError) as error:
                self.fleet.warn(str(error))
                self._stamp = ""
                rest = min(2 * rest, _LONGEST_REST)
            except Exception as error:  # a bug, which would otherwise end this thread unseen
                bug = bug_log.log_bug(self.fleet.home, error)
                self.fleet.warn(f"{self.host}: {bug.message}; {bug.hint}")
                self._stamp = ""
                rest = min(2 * rest, _LONGEST_REST)
                deaths.fleet_job_died(job)
            time.sleep(rest)

    def _poll(self) -> None:
        """Send the host any pending decisions, apply its report, and fetch new review requests."""
        connection = connection_to(self.fleet, self.host)
        for feature in connection.hosted_features():
            if feature.pending_decision and not self.fleet.is_locked_by_another(feature):
                self._call_or_warn(tell_host, feature)

        features = connection.hosted_features()
        with_git = time.monotonic() > self._git_due
        has_pending = any(feature.pending_decision for feature in features)
        stamp = "" if has_pending else self._stamp
        inquiry = Inquiry([feature.id for feature in features], "git" if with_git else "quick", stamp)
        report, was_applied = request_report(connection, inquiry, _REPORT_TIMEOUT)
        self._stamp = report.stamp if was_applied else ""
        if with_git:
            self._git_due = time.monotonic() + _GIT_INTERVAL

        for feature in connection.hosted_features():
            self._fetch_request(feature, report)

    def _fetch_request(self, feature: Feature, report: Report) -> None:
        """Fetch a hosted feature's review request, so that it can be read at once and without the host.

        It is fetched again when the feature's state changes, as the agent's last message comes after the request.
        """
        row = report.features.get(feature.id) or {}
        state = row.get("updatedAt"), row.get("hookHeardAt"), row.get("activity"), feature.review is None
        due = (
            feature.phase is Phase.REVIEW
            and feature.open
            and not feature.pending_decision
            and self._fetched_for.get(feature.id) != state
        )
        if due and not self.fleet.is_locked_by_another(feature):
            self._call_or_warn(fetch_remote_change, feature)
            self._fetched_for[feature.id] = (*state[:-1], self.fleet.current(feature).review is None)

    def _call_or_warn(self, call: Callable[[Workspace], object], feature: Feature) -> None:
        """Call the function on the feature.

        Only an unreachable host raises, so that one feature cannot stop the rest.
        """
        try:
            call(Workspace(self.fleet, feature))
        except Unreachable:
            raise
        except WoodlotError as error:
            self.fleet.warn(f"{feature.name}: {error.message}")
