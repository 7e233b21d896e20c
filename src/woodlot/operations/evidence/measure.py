"""Taking a change's measurements in order, and saving the evidence after each so that a review can show it."""

from contextlib import suppress

from woodlot.model.errors import WoodlotError
from woodlot.model.evidence import changed_lines, hunks, missing_tests, mixed_trees, new_tests, old_tests
from woodlot.model.evidence.change import check_changes
from woodlot.model.evidence.dependencies import dependency_changes
from woodlot.model.evidence.result import KINDS_THAT_NEED_RUNS, Kind, Part, combine, unmeasured
from woodlot.model.evidence.runs import Run
from woodlot.model.features.record import Checks, Feature, Measurement
from woodlot.model.guard.permissions import JOB
from woodlot.model.transitions import measurements
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.trees import mixed_tree, read_change
from woodlot.system.programs import Killed

_MOST_TESTS_RUN_AGAIN = 100


class _NoLongerWanted(Exception):
    """The feature has another change by now, or has landed."""


@operation(JOB)
def measure_in_background(fleet: Fleet, feature: Feature) -> None:
    """Measure the change that the feature's record asks for. If this is stopped, the supervisor starts it again."""
    if feature.awaits_evidence:
        with suppress(KeyboardInterrupt):  # it was stopped to make way, which is no failure of this job
            workspace = Workspace(fleet, feature)
            workspace.log = workspace.files.evidence_log
            measure(workspace)


def measure(workspace: Workspace) -> None:
    """Measure the change that the feature's record asks for, and record that it is done."""
    wanted = workspace.feature.measurement
    assert wanted is not None
    parts: list[Part] = []
    try:
        _Measurer(workspace, wanted, parts).measure()
    except _NoLongerWanted:
        return
    except Killed:
        raise
    except WoodlotError as error:
        parts.append(unmeasured(error.message, *KINDS_THAT_NEED_RUNS))

    evidence = combine(wanted.base, wanted.tree, parts, deep=wanted.deep)
    if workspace.reload().measurement == wanted:
        workspace.files.evidence.write(evidence)
        workspace.update(lambda feature: measurements.finish(feature, wanted, len(evidence.findings)))


def checks_to_measure_with(workspace: Workspace, tree: str) -> Checks:
    """Return the repository's check or, if it has none, the one that the change brings."""
    if workspace.validation_command:
        return workspace.checks
    return workspace.checks_once_landed(tree) or workspace.checks


class _Measurer:
    """One change's measurements. Each adds its result to `parts`."""

    def __init__(self, workspace: Workspace, wanted: Measurement, parts: list[Part]) -> None:
        self._workspace = workspace
        self._wanted = wanted
        self._parts = parts
        self._checks = checks_to_measure_with(workspace, wanted.tree)
        self._change = read_change(workspace, wanted.base, wanted.tree, self._checks)

    def measure(self) -> None:
        change = self._change
        self._parts.append(check_changes(change))
        not_fixtures = [
            diff for path, diff in change.diffs.items() if not change.is_test(path) or "require" in path
        ]
        self._parts.append(dependency_changes(change.old, change.new, not_fixtures))

        if not change.needs_runs:
            self._parts.append(
                Part(summary=["No source or test has changed, so the tests were not measured."])
            )
        elif not self._checks.validation:
            self._parts.append(unmeasured("there is no validation command", *KINDS_THAT_NEED_RUNS))
        else:
            self._measure_tests()

    def _measure_tests(self) -> None:
        from woodlot.operations.evidence.runs import (
            Runs,
        )  # `ready` comes here only if there is nothing to run

        change = self._change
        self._runs = Runs(self._workspace, self._checks, self._wanted.base)
        self._announce("the base's tests")
        before = self._runs.of(self._workspace.repository.git.tree_of(self._wanted.base))
        after = self._run_new_tests(before)
        if after.passed is None:
            self._parts.append(unmeasured(f"the check could not run: {after.problem}", *KINDS_THAT_NEED_RUNS))
            return
        if not (after.passed or after.tests):
            reason = "the check fails with the change, and reports no test"
            self._parts.append(unmeasured(reason, *KINDS_THAT_NEED_RUNS))
            return

        self._parts.append(missing_tests.compare_tests(change, before, after))
        lines = changed_lines.judge_lines(change, after)
        try:
            if change.source_files and change.edited_test_files:
                self._announce("the new tests on the old code", lines)
                mixed = self._runs.of(self._tree(mixed_trees.new_tests_on_old_source(change)))
                self._parts.append(new_tests.judge_new_tests(change, before, after, mixed))
            elif change.source_files:
                self._parts.append(Part(summary=["No test was added or edited."]))
        finally:
            self._parts.append(lines)  # its sentence comes after the one about the new tests

        if change.source_files:
            self._run_old_tests(before, after)
        if self._wanted.deep:
            self._undo_hunks(after, lines)

    def _run_new_tests(self, before: Run) -> Run:
        """Run the check on the change, following its lines. If no runner would report, the gate's own pass will do."""
        review = self._workspace.feature.review
        has_passed = review is not None and review.tree == self._wanted.tree and review.passed
        is_silent = before.passed and not before.tests and not self._workspace.config.test_reports
        has_old_tests = any(map(self._change.is_test, self._change.old.paths))
        if has_passed and is_silent and has_old_tests:
            return Run(passed=True)
        self._announce("the change's tests")
        return self._runs.of(self._wanted.tree, follow=changed_lines.files_to_follow(self._change))

    def _run_old_tests(self, before: Run, after: Run) -> None:
        """Run the base's tests on the new source, and those that fail once more, as they may be flaky."""
        tree = self._tree(mixed_trees.old_tests_on_new_source(self._change))
        if tree == self._wanted.tree and not after.failures:
            return  # they are the tests that have just passed

        self._announce("the old tests on the new code")
        mixed = after if tree == self._wanted.tree else self._runs.of(tree)
        second = None
        if old_tests.needs_second_run(before, mixed):
            failing = old_tests.newly_failing(before, mixed)
            names = sorted({test.name for test in failing if test.outcome == "failed"})
            can_select = all(names) and len(names) <= _MOST_TESTS_RUN_AGAIN
            self._announce("the old tests that failed, once more")
            second = self._runs.of(tree, only=names if can_select else (), attempt=2)
        self._parts.append(old_tests.judge_old_tests(self._change, before, mixed, second))

    def _undo_hunks(self, after: Run, lines: Part) -> None:
        """Run the check without each hunk in turn, up to the budget."""
        if after.failures:
            self._parts.append(unmeasured("a test fails with the change", Kind.CHANGE_NOT_TESTED))
            return
        all_hunks = hunks.hunks_to_undo(self._change, lines.lines_not_run)
        chosen = all_hunks[: hunks.MOST_RUNS]
        runs = []
        for number, hunk in enumerate(chosen, start=1):
            self._announce(f"the change without hunk {number} of {len(chosen)}")
            runs.append(self._runs.of(self._tree({hunk.path: hunk.text})))
        self._parts.append(hunks.judge_hunks(all_hunks, runs))

    def _tree(self, plan: mixed_trees.Plan) -> str:
        return mixed_tree(self._workspace.repository.git, self._wanted.base, self._wanted.tree, plan)

    def _announce(self, step: str, *more: Part) -> None:
        """Save what is known so far, with the step that comes next. Stop if nobody wants this measurement any more."""
        wanted = self._wanted
        feature = self._workspace.reload()
        if feature.measurement != wanted or not feature.awaits_evidence:
            raise _NoLongerWanted
        evidence = combine(wanted.base, wanted.tree, [*self._parts, *more], deep=wanted.deep, step=step)
        self._workspace.files.evidence.write(evidence)
