"""Following the features on hosts. Each host has a thread, whose call returns when something has changed there."""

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
from woodlot.operations.core import failing_jobs
from woodlot.operations.core.failing_jobs import DEATHS_BEFORE_REPORT, job_for_host, report_dying
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import supervising
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.connection import connection_to
from woodlot.operations.hosts.notices import tell_host
from woodlot.operations.hosts.offers import fetch_offer
from woodlot.operations.hosts.reports import inquire
from woodlot.store import bug_log
from woodlot.store.hosts import read_hosts
from woodlot.system import locks

_REST, _LONGEST_REST = 1.0, 15.0  # seconds between two calls; it doubles while they fail
_GIT_INTERVAL = 15  # seconds between two looks at the worktrees
_PATIENCE = 90.0  # seconds


@operation(JOB)
def watch_hosts(fleet: Fleet) -> None:
    version, threads = supervising(), dict[str, threading.Thread]()
    with locks.try_lock(fleet.home.lock(Action.WATCH_HOSTS), version) as held:
        while held and held.still_ours() and supervising() == version and (names := _watched(fleet)):
            for name in names:
                if name not in threads or not threads[name].is_alive():
                    threads[name] = threading.Thread(target=_Watch(fleet, name).run, daemon=True)
                    threads[name].start()
            time.sleep(_REST)


def _watched(fleet: Fleet) -> set[str]:
    return watched_hosts(
        fleet.registry.read().unfinished(), fleet.queued_items(), read_hosts(fleet.home).hosts
    )


class _Watch:
    def __init__(self, fleet: Fleet, host: str) -> None:
        self.fleet, self.host = Fleet(fleet.context, fleet.report), host
        self._stamp, self._git_due = "", 0.0
        self._fetched_for: dict[str, object] = {}

    def run(self) -> None:
        rest = _REST
        crashes = 0  # in a row
        job = job_for_host(self.host)
        while True:
            try:
                if self.host not in _watched(self.fleet):
                    return
                self._look()
                rest = _REST
                crashes = 0
                failing_jobs.mark_recovered(self.fleet.home, job)
            except (WoodlotError, OSError) as problem:
                self.fleet.warn(str(problem))
                self._stamp, rest = "", min(2 * rest, _LONGEST_REST)
            except Exception as error:  # a bug, which would otherwise end this thread unseen
                bug = bug_log.logged(self.fleet.home, error)
                self.fleet.warn(f"{self.host}: {bug.message}; {bug.hint}")
                self._stamp, rest = "", min(2 * rest, _LONGEST_REST)
                crashes += 1
                if crashes >= DEATHS_BEFORE_REPORT:
                    report_dying(self.fleet, job)
            time.sleep(rest)

    def _look(self) -> None:
        link = connection_to(self.fleet, self.host)
        for twin in link.twins():
            if twin.owed and not self.fleet.is_anothers_turn(twin):
                self._try(tell_host, twin)
        twins, thorough = link.twins(), time.monotonic() > self._git_due
        waits = not any(twin.owed for twin in twins)
        inquiry = Inquiry([twin.id for twin in twins], "git" if thorough else "quick", self._stamp * waits)
        report, followed = inquire(link, inquiry, _PATIENCE)
        self._stamp = report.stamp if followed else ""
        self._git_due = time.monotonic() + _GIT_INTERVAL if thorough else self._git_due
        for twin in link.twins():
            self._fetch_request(twin, report)

    def _fetch_request(self, twin: Feature, report: Report) -> None:
        """So that it can be read at once, and without the host. The agent's closing words come after it."""
        row = report.features.get(twin.id) or {}
        state = row.get("updatedAt"), row.get("hookHeardAt"), row.get("activity"), twin.review is None
        due = (
            twin.phase is Phase.REVIEW
            and twin.open
            and not twin.owed
            and self._fetched_for.get(twin.id) != state
        )
        if due and not self.fleet.is_anothers_turn(twin):
            self._try(fetch_offer, twin)
            self._fetched_for[twin.id] = (*state[:-1], self.fleet.current(twin).review is None)

    def _try(self, call: Callable[[Workspace], object], twin: Feature) -> None:
        """One feature's trouble must not stop the rest."""
        try:
            call(Workspace(self.fleet, twin))
        except Unreachable:
            raise
        except WoodlotError as problem:
            self.fleet.warn(f"{twin.name}: {problem.message}")
