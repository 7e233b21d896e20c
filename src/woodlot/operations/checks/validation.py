"""The one runner of a validation command: for the baseline, for `ready`, and for what is about to land."""

import signal
import time
from typing import NamedTuple

from woodlot.model.checks.runner_job import stops_at_failure
from woodlot.model.checks.test_output import failed_tests, reports_failure, summarize
from woodlot.model.errors import CheckError, RunnerFailed, WoodlotError
from woodlot.model.features.record import FailedRun
from woodlot.model.shared_names import REQUEST_FOLDER
from woodlot.model.text import listed, printable
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.check_slots import check_slot
from woodlot.operations.worktree.scripts import ScriptFailed
from woodlot.operations.worktree.variables import as_own_root
from woodlot.system.environment import Environment
from woodlot.system.scripts import Outcome

_MOST_TESTS_NAMED = 50
# The exit codes that say nothing of the code under test.
_NO_RESULT: dict[int | None, str] = {
    127: "a program was not found",
    -signal.SIGTERM: "it was ended from outside",
    -signal.SIGKILL: "it was killed",
    128 + signal.SIGTERM: "it was ended from outside",  # as a shell reports it of a child
    128 + signal.SIGKILL: "it was killed",
}


class CheckResult(NamedTuple):
    """How one run of a check ended."""

    passed: bool | None  # None: it could not run
    summary: str
    failure: CheckError | None = None  # why it failed or could not run
    lacks_script: bool = False
    at: float = 0  # when it ended
    where: str = ""  # for people to read
    failed_tests: tuple[str, ...] = ()
    earlier_failure: FailedRun | None = None  # on the same files
    had_refused_write: bool = False  # it failed, and its output names a path that the sandbox protects

    @property
    def flaky(self) -> FailedRun | None:
        """The earlier failure, if this run has passed."""
        return self.earlier_failure if self.passed else None

    def ended_in(self, where: str) -> "CheckResult":
        """Return this result with the current time, and the place where it ran."""
        return self._replace(at=time.time(), where=where)


_NO_SCRIPT = CheckResult(None, "not run: its script does not exist", lacks_script=True)


def validate_worktree(workspace: Workspace, what: str, script: str) -> CheckResult:
    """Run the check in the feature's own worktree, and return its result."""
    return validate(workspace, what, script, workspace.site).ended_in(
        f"the worktree of {workspace.feature.name}"
    )


def validate(
    workspace: Workspace, what: str, script: str, site: Site, variables: Environment | None = None
) -> CheckResult:
    """Run the check at `site` once a check slot is free, and return its result. `what` names it in messages."""
    label = scripts.labelled(what, script)
    if scripts.skips(workspace, what, script, site):
        return _NO_SCRIPT

    try:
        with check_slot(workspace):
            outcome = scripts.run(
                workspace,
                label,
                script,
                site=site,
                variables={**as_own_root(script, site), **(variables or {})},
                stop_at_failure=stops_at_failure(script),
            )
    except ScriptFailed as failure:
        outcome = failure.outcome
    return judge_outcome(workspace, label, outcome)


def judge_outcome(workspace: Workspace, label: str, outcome: Outcome) -> CheckResult:
    """Judge a run by its exit code, and by the totals of any test runner in its output."""
    reports_a_failure = reports_failure(outcome.output)
    if outcome.code == 0 and not reports_a_failure:
        return CheckResult(True, summarize(outcome.output, passed=True))
    if outcome.code in _NO_RESULT and not reports_a_failure:
        return CheckResult(
            None, f"not run: {_NO_RESULT[outcome.code]}", ScriptFailed(label, outcome, workspace)
        )

    summary = summarize(outcome.output, passed=False)
    if outcome.code == 0:
        hint = "a pipe or a later command hides the exit code of the tests; they must pass all the same"
        failure = CheckError(f"{label} exited 0, but says: {summary}", output=outcome.tail(), hint=hint)
    else:
        failure = ScriptFailed(label, outcome, workspace)
    tests = tuple(failed_tests(outcome.output)[:_MOST_TESTS_NAMED])
    return CheckResult(
        False, summary, failure, failed_tests=tests, had_refused_write=bool(outcome.refused_write)
    )


def failed_set_up_result(what: str, set_up_failure: CheckError) -> CheckResult:
    """Return the result of a check that could not run because set-up failed."""
    set_up_failure.message = f"{what} could not run: {set_up_failure.message}"
    return CheckResult(None, "not run: set-up failed", set_up_failure)


def runner_failed(failure: RunnerFailed) -> CheckResult:
    """Return a failure of `check_runner` as a result, for a caller that may go on without the check."""
    return CheckResult(
        None, "not run: check_runner failed", CheckError(failure.message, output=failure.output)
    )


def missing_script_result(what: str) -> CheckResult:
    """Return the result of a check whose script is not in a fresh checkout."""
    return _NO_SCRIPT._replace(
        failure=CheckError(
            f"{what} could not run: a fresh checkout lacks its script",
            hint="commit that script, or correct the command",
        )
    )


def rewritten_files_result(what: str, paths: list[str]) -> CheckResult:
    """Return the failure of a check that passed, but changed these tracked files."""
    stale = CheckError(
        f"{what} rewrites {listed(paths)}, so what passed is not what would land",
        hint="run it in the worktree and keep what it writes, or have git ignore those files",
    )
    return CheckResult(False, "it rewrites tracked files", stale)


def failed_on_woodlots_files(workspace: Workspace, result: CheckResult) -> bool:
    """Whether a failed check's output names a file that woodlot keeps in the worktree, as a linter's may."""
    if result.failure is None:
        return False
    ours = (workspace.feature.status_file, f"{REQUEST_FOLDER}/request", *_hook_files(workspace))
    return any(path in result.failure.output for path in ours)


def _hook_files(workspace: Workspace) -> tuple[str, ...]:
    """Return the files that woodlot writes in the worktree to configure the agent's client."""
    from woodlot.clients.catalog import client_of_kind  # slow, and only a failure needs it

    agent = workspace.feature.agent
    return client_of_kind(agent.kind).files_in_worktree if agent else ()


def failure_excerpt(failure: WoodlotError | None) -> str:
    """Return the end of a failure's output, short enough for a record."""
    return printable(failure.output or failure.message)[-2000:] if failure else ""
