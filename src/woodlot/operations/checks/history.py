"""The earlier runs of a check: whether it has ever failed on these files, and whether a result can be reused."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from woodlot.model.checks.digest import digest
from woodlot.model.errors import CheckError
from woodlot.model.features.record import Checks, FailedRun
from woodlot.model.text import age, printable
from woodlot.operations.checks.inputs import inputs_digest
from woodlot.operations.checks.peers import Peers
from woodlot.operations.checks.validation import CheckResult
from woodlot.operations.core.workspace import Workspace
from woodlot.store.check_results import CheckResults, SavedResult
from woodlot.system import locks
from woodlot.system.git import EVERY_SUBMODULE


class History:
    """The runs of one pair of commands on one tree, with the same trees of its peers beside it."""

    def __init__(self, workspace: Workspace, tree: str, checks: Checks, peers: Peers) -> None:
        self._workspace = workspace
        self._tree = tree
        self._peers = peers
        self._checks = checks
        self._results = CheckResults(workspace.fleet.home, workspace.repository.git_dir)
        # Nothing else is in this key, so that no other message, place or variable makes a failure go away.
        self._failure_key = digest(
            tree, checks.setup, checks.validation, *sorted(peer.tree for peer in peers)
        )
        # A run whose write the sandbox refused says nothing of one after a person has allowed more.
        self._refusal_key = digest(self._failure_key, workspace.config.confine_writable)

    def last_failure(self) -> FailedRun | None:
        """Return the latest failure of these commands on this tree, if there has been one."""
        failures = [self._results.last_failure(key) for key in (self._failure_key, self._refusal_key)]
        return max(filter(None, failures), key=lambda failure: failure.at, default=None)

    def add_failure(self, failure: FailedRun) -> None:
        self._results.put_failure(self._failure_key, failure)

    def add(self, result: CheckResult) -> CheckResult:
        """Record a run that has just ended, and return its result with any earlier failure on the same files."""
        earlier = self.last_failure()
        if result.passed is False:
            known_tests = earlier.tests if earlier else ()
            tests = tuple(dict.fromkeys([*known_tests, *result.failed_tests]))
            key = self._refusal_key if result.had_refused_write else self._failure_key
            self._results.put_failure(key, FailedRun(result.at, result.where, tests))
        return result._replace(earlier_failure=earlier)

    def key(self, *subject: str) -> str:
        """Return the key of a result. `subject` is what else it is a fact about, such as a commit and a target."""
        return digest(self._failure_key, self._inputs, subject)

    @cached_property
    def _inputs(self) -> str:
        return inputs_digest(self._workspace, self._tree, self._checks, self._peers)

    def save(self, key: str, result: CheckResult) -> None:
        """Store a result under that key, for `saved` to find."""
        failure = result.failure
        saved = SavedResult(
            key,
            result.passed,
            result.summary,
            result.at,
            result.where,
            self._workspace.feature.name,
            message=printable(failure.message) if failure else "",
            output=printable(failure.output) if failure else "",
            lacks_script=result.lacks_script,
        )
        self._results.put(saved)

    def saved(self, key: str, since: float = 0) -> SavedResult | None:
        """Return the result under that key, unless it is from before `since`, or a pass from before a failure."""
        result = self._results.get(key)
        if result is None or result.at < max(since, self._workspace.fleet.results_since):
            return None
        failure = self.last_failure()
        if result.passed and failure and failure.at > result.at:
            return None
        return result

    def reuse(self, what: str, result: SavedResult) -> CheckResult:
        """Report that the check is not run again, and return the saved result as this run's."""
        ago = age(time.time() - result.at)
        message = f"Not running {what} again: {result.summary}, {ago} ago in {result.where}"
        self._workspace.fleet.report.step(self._workspace.feature.labelled(message))
        return CheckResult(
            result.passed,
            result.summary,
            failure=None if result.passed else CheckError(result.message, output=result.output),
            lacks_script=result.lacks_script,
            at=result.at,
            where=result.where,
            earlier_failure=self.last_failure(),
        )

    @contextmanager
    def exclusive_run(self, key: str) -> Iterator[None]:
        """Hold the lock for this check, first waiting for any identical run, which ends sooner than a new one would."""
        workspace = self._workspace
        lock = self._results.lock(key)
        with ExitStack() as held:
            is_free = held.enter_context(locks.try_lock(lock, workspace.feature.name))
            # A check ahead holds a check slot, which the other run may be waiting for.
            if not is_free and not workspace.lead.holds_slot:
                other = locks.holder(lock)
                began = f", begun {age(time.time() - other.since)} ago for {other.purpose}" if other else ""
                workspace.fleet.report.step(f"Waiting for the same check{began}; see {workspace.files.log}")
                with workspace.fleet.queued():
                    held.enter_context(locks.lock(lock, workspace.feature.name))
            yield


def change_history(workspace: Workspace, base: str, tree: str, checks: Checks, peers: Peers) -> History:
    """Return the history of a change, which stays the same on any base. Only flaky runs are added to it."""
    own_change = _without_positions(workspace, base, tree) or tree
    other_changes = sorted(_without_positions(peer.workspace, peer.base, peer.commit) for peer in peers)
    return History(workspace, f"change {digest(own_change, *other_changes)}", checks, peers=())


def _without_positions(workspace: Workspace, base: str, tree: str) -> str:
    """Return a change's patch without what depends on its base."""
    flags = ["-r", "--patch", "--unified=0", "--full-index", EVERY_SUBMODULE]
    patch = workspace.repository.git.run("diff-tree", *flags, base, tree).out
    # Unlike `git patch-id`, this keeps white space. A binary file is known only by its `index` line.
    return re.sub(r"(?m)^(@@ .*|index .*(?!.|\nBinary files))\n", "", patch)
