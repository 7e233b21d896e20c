"""Running the check on one tree under the probe, in a fresh checkout. A result is shared by all who need it."""

from collections.abc import Sequence
from pathlib import Path

from woodlot import __version__
from woodlot.model.checks import runner_job
from woodlot.model.checks.digest import digest
from woodlot.model.errors import CheckError, RunnerFailed
from woodlot.model.evidence.coverage_reports import followed_languages, read_lines
from woodlot.model.evidence.runs import Run
from woodlot.model.evidence.test_reports import read_tests
from woodlot.model.features.record import Checks
from woodlot.operations.checks.inputs import inputs_digest
from woodlot.operations.checks.peers import Peers
from woodlot.operations.checks.runner import run_job
from woodlot.operations.checks.trial import fresh_checkouts
from woodlot.operations.checks.validation import judge_outcome
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.probe_folder import (
    probe_command,
    probe_command_that_prints,
    probe_folder,
    read_reports,
    split_reports,
)
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.check_slots import measuring_slot
from woodlot.operations.worktree.variables import as_own_root
from woodlot.store.measured_runs import MeasuredRuns
from woodlot.system import locks
from woodlot.system.scripts import Outcome


class TreeRunner:
    """Runs a feature's check on any tree, with the same peers beside it."""

    def __init__(self, workspace: Workspace, checks: Checks, base: str, peers: Peers) -> None:
        self._peers = peers
        self._workspace = workspace
        self._checks = checks
        self._base = base
        self._saved = MeasuredRuns(workspace.fleet.home, workspace.repository.git_dir)
        self._inputs = inputs_digest(workspace, base, checks, peers)

    def run(
        self,
        tree: str,
        *,
        follow: Sequence[str] = (),
        only: Sequence[str] = (),
        attempt: int = 1,
        retry: bool = False,
    ) -> Run:
        """Return the result of the check on a tree, and run it unless it is saved.

        It follows the lines of the files `follow`. With `only`, it runs just the tests of those names, if the runner
        can. Each `attempt` is a run of its own. With `retry`, a saved run counts only if it passed.
        """
        checks = self._checks
        key = digest(__version__, self._inputs, checks.setup, checks.validation, tree, follow, only, attempt)
        with locks.lock(self._saved.lock(key), f"measuring {self._workspace.feature.name}"):
            run = self._saved.get(key)
            if run is None or (retry and not run.passed):
                run = self._run_afresh(tree, follow, only)
                if run.passed is not None:
                    self._saved.put(key, run)
        return run

    def _run_afresh(self, tree: str, follow: Sequence[str], only: Sequence[str]) -> Run:
        workspace = self._workspace
        git = workspace.repository.git
        if tree == git.tree_of(self._base):
            commit = self._base
        else:
            commit = git.private_commit(tree, [self._base], workspace.feature.proposed_message or "Measure")

        run_check = self._run_on_runner if workspace.config.check_runner else self._run_here
        try:
            with probe_folder(self._checks.validation, workspace.config.test_reports, follow, only) as probe:
                outcome, reports = run_check(commit, probe)
        except (CheckError, RunnerFailed) as error:
            return Run(None, problem=error.message)

        if outcome.code is None:
            return Run(None, problem="it ran out of time (script_timeout)")
        result = judge_outcome(workspace, "the check", outcome)
        if result.passed is None:
            return Run(None, problem=result.summary.removeprefix("not run: "))

        root = reports.get("root", "/")
        tests = read_tests(reports, root)
        has_failures = any(test.outcome in ("failed", "unloadable") for test in tests)
        return Run(
            passed=result.passed and not has_failures,
            output="" if result.passed else outcome.tail().replace(f"{root}/", ""),
            tests=tests,
            lines=read_lines(reports, root, follow),
            followed=followed_languages(reports, tests),
        )

    def _run_here(self, commit: str, probe: Path) -> tuple[Outcome, dict[str, str]]:
        """Run set-up and the check on this machine. Return how the check ended, and its reports."""
        workspace = self._workspace
        checks = self._checks
        # The slot is given up before the clean-up, so that a check which stops this run need not wait for that.
        with fresh_checkouts(workspace, commit, checks, self._peers) as checkouts, measuring_slot(workspace):
            checkouts.set_up()
            site = checkouts.site
            command = probe_command(str(probe))
            variables = as_own_root(checks.validation, site)
            try:
                outcome = scripts.run(workspace, "the check", command, site=site, variables=variables)
            except scripts.ScriptFailed as failure:
                outcome = failure.outcome
        return outcome, read_reports(probe)

    def _run_on_runner(self, commit: str, probe: Path) -> tuple[Outcome, dict[str, str]]:
        """Run set-up and the check on the `check_runner`. Return how the check ended, and its reports."""
        checks = Checks(self._checks.setup, probe_command_that_prints(f"../{runner_job.EXTRA}"))
        with measuring_slot(self._workspace):
            ending = run_job(self._workspace, "the check", commit, checks, extra=probe)
        if ending.step == runner_job.SET_UP:
            raise CheckError("set-up failed")
        output, reports = split_reports(ending.output)
        return Outcome(ending.code, output), reports
