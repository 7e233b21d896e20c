"""Taking a change's measurements in order, and saving the evidence after each so that a review can show it."""

from collections.abc import Sequence
from contextlib import suppress

from woodlot.model.errors import WoodlotError
from woodlot.model.evidence import changed_lines, hunks, missing_tests, mixed_trees, new_tests, old_tests
from woodlot.model.evidence.change import Change
from woodlot.model.evidence.check_changes import check_changes
from woodlot.model.evidence.dependencies import dependency_changes
from woodlot.model.evidence.manifests import lists_packages
from woodlot.model.evidence.result import KINDS_THAT_NEED_RUNS, Kind, Part, combine, unmeasured
from woodlot.model.evidence.runs import Run
from woodlot.model.features.record import Checks, Feature, Measurement
from woodlot.model.guard.permissions import JOB
from woodlot.model.transitions import measurements
from woodlot.operations.checks.peers import Peer, Peers, without_changes
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.runner import TreeRunner
from woodlot.operations.evidence.trees import mixed_tree, read_change
from woodlot.store import bug_log
from woodlot.system.programs import Killed

_MOST_TESTS_RUN_AGAIN = 100
_NO_CHECK = unmeasured("there is no validation command", *KINDS_THAT_NEED_RUNS)


class _NoLongerWanted(Exception):
    """The feature has another change by now, or has landed."""


@operation(JOB)
def measure_in_background(fleet: Fleet, feature: Feature) -> None:
    """Measure the change that the feature's record asks for. If this is stopped, the supervisor starts it again."""
    if feature.measurement is None or not feature.awaits_evidence:
        return
    workspace = Workspace(fleet, feature)
    workspace.log = workspace.files.evidence_log
    # An interrupt means that it was stopped to make way, which is no failure of this job.
    with suppress(KeyboardInterrupt, _NoLongerWanted):
        _finish(workspace, feature.measurement, _measure(workspace, feature.measurement))


def measure_without_a_check(workspace: Workspace) -> None:
    """Measure a change in a repository that has no validation command. Only its dependencies can be."""
    wanted = workspace.feature.measurement
    assert wanted is not None
    parts = [_NO_CHECK]
    if any(map(lists_packages, workspace.repository.git.changed_paths(wanted.base, wanted.tree))):
        parts.append(dependency_changes(read_change(workspace, wanted.base, wanted.tree, Checks("", ""))))
    _finish(workspace, wanted, parts)


def _measure(workspace: Workspace, wanted: Measurement) -> list[Part]:
    """Return the measurements of a change. After an error, those that are left say that they were not made."""
    parts: list[Part] = []
    try:
        if workspace.config.evidence:
            _measure_into(parts, workspace, wanted)
    except (Killed, _NoLongerWanted):
        raise
    except WoodlotError as error:
        parts.append(unmeasured(error.message, *KINDS_THAT_NEED_RUNS))
    except Exception as error:  # another try would meet the same bug, and the review would wait for ever
        bug = bug_log.log_bug(workspace.fleet.home, error)
        parts.append(unmeasured(f"{bug.message} ({bug.hint})", *KINDS_THAT_NEED_RUNS))
    return parts


def _measure_into(parts: list[Part], workspace: Workspace, wanted: Measurement) -> None:
    checks = workspace.checks
    if not checks.validation:
        checks = workspace.checks_once_landed(wanted.tree) or checks  # it may bring the project's first tests
    change = read_change(workspace, wanted.base, wanted.tree, checks)
    parts += [check_changes(change), dependency_changes(change)]

    if not checks.validation:
        parts.append(_NO_CHECK)
    elif not change.needs_runs:
        parts.append(Part(summary=["No source or test has changed, so the tests were not measured."]))
    else:
        _TestMeasurer(workspace, wanted, checks, change, parts).measure()


def _finish(workspace: Workspace, wanted: Measurement, parts: Sequence[Part]) -> None:
    """Save the evidence, and record that the measurement is done, unless another has been asked for."""
    evidence = combine(wanted.base, wanted.tree, parts, deep=wanted.deep)
    if workspace.reload().measurement == wanted:
        workspace.files.evidence.write(evidence)
        workspace.update(lambda feature: measurements.finish(feature, wanted, len(evidence.findings)))


def _peers_of(workspace: Workspace, wanted: Measurement) -> Peers:
    """Return the feature's other repositories, with the change that each had when the measurement was asked for."""
    peers = []
    for member, base, tree in Trees(workspace).each_pair(wanted.group_base, wanted.group_tree):
        if member is not workspace:
            commit = member.repository.git.private_commit(tree, [base], "Measure")
            peers.append(Peer(member, commit, base))
    return tuple(peers)


class _TestMeasurer:
    """The measurements that run the check. Each adds its result to `parts`."""

    def __init__(
        self, workspace: Workspace, wanted: Measurement, checks: Checks, change: Change, parts: list[Part]
    ) -> None:
        self._workspace = workspace
        self._wanted = wanted
        self._change = change
        self._parts = parts
        peers = _peers_of(workspace, wanted)
        self._runner = TreeRunner(workspace, checks, wanted.base, peers)
        # The old code is the old code of every repository.
        self._old_code_runner = (
            TreeRunner(workspace, checks, wanted.base, without_changes(peers)) if peers else self._runner
        )

    def measure(self) -> None:
        change = self._change
        self._announce("the base's tests")
        base_tree = self._workspace.repository.git.tree_of(self._wanted.base)
        before = self._old_code_runner.run(base_tree, retry=self._wanted.retry)
        after = self._run_the_change(before)
        if after.passed is None:
            self._parts.append(unmeasured(f"the check could not run: {after.problem}", *KINDS_THAT_NEED_RUNS))
            return
        if not (after.passed or after.tests):
            reason = "the check fails with the change, and reports no test"
            self._parts.append(unmeasured(reason, *KINDS_THAT_NEED_RUNS))
            return

        self._parts.append(missing_tests.compare_tests(change, before, after))
        # If it fails only while it is measured, the gate's own pass has the last word.
        fails_own_check = not (after.passed or self._has_passed_the_gate())
        if fails_own_check:
            self._parts.append(Part(summary=["The check fails with this change."]))
        of_new_tests = self._run_new_tests_on_old_source(before, after)
        self._parts.append(of_new_tests)
        tests_need_change = bool(of_new_tests.counts.get("fail_without_change"))
        lines = changed_lines.judge_lines(change, after, tests_need_change=tests_need_change)
        self._parts.append(lines)
        self._run_old_tests_on_new_source(before, after, fails_own_check=fails_own_check)
        if self._wanted.deep:
            self._undo_hunks(after, lines, fails_own_check=fails_own_check)

    def _has_passed_the_gate(self) -> bool:
        review = self._workspace.feature.review
        return review is not None and review.tree == self._wanted.tree and bool(review.passed)

    def _run_the_change(self, before: Run) -> Run:
        """Run the check on the change, following its lines. If no runner would report, the gate's own pass will do."""
        has_unknown_runner = before.passed and not before.tests and self._change.has_old_tests
        if has_unknown_runner and self._has_passed_the_gate() and not self._workspace.config.test_reports:
            return Run(passed=True)
        self._announce("the change's tests")
        follow = changed_lines.files_to_follow(self._change)
        return self._runner.run(self._wanted.tree, follow=follow, retry=self._wanted.retry)

    def _run_new_tests_on_old_source(self, before: Run, after: Run) -> Part:
        change = self._change
        if not change.source_files:
            return Part()
        if not change.edited_test_files and change.files_with_edited_doctests:
            return Part(summary=["No test but a doctest was added or edited."])
        if not change.edited_test_files:
            return Part(summary=["No test was added or edited."])
        self._announce("the new tests on the old code")
        mixed = self._old_code_runner.run(self._tree(mixed_trees.new_tests_on_old_source(change)))
        return new_tests.judge_new_tests(change, before, after, mixed)

    def _run_old_tests_on_new_source(self, before: Run, after: Run, *, fails_own_check: bool) -> None:
        """Run the base's tests on the new source, and those that fail once more, as they may be flaky."""
        change = self._change
        # A test may read a document too, and a dependency may change what it gives.
        if all(change.is_test(path) or change.is_check_script(path) for path in change.diffs):
            return
        tree = self._tree(mixed_trees.old_tests_on_new_source(change))
        has_same_tests = tree == self._wanted.tree
        if has_same_tests and not after.failures:
            return

        self._announce("the old tests on the new code")
        first = after if has_same_tests else self._runner.run(tree)
        failing = old_tests.newly_failing(before, first)
        if fails_own_check and not failing:
            self._parts.append(unmeasured("the check fails with the change itself", Kind.OLD_TESTS_FAIL))
            return

        second = None
        if old_tests.needs_second_run(change, before, first):
            names = sorted({test.name for test in failing if test.outcome == "failed"})
            can_select = all(names) and len(names) <= _MOST_TESTS_RUN_AGAIN
            self._announce("the old tests that failed, once more")
            second = self._runner.run(tree, only=names if can_select else (), attempt=2)
        self._parts.append(old_tests.judge_old_tests(change, before, first, second))

    def _undo_hunks(self, after: Run, lines: Part, *, fails_own_check: bool) -> None:
        """Run the check without each hunk in turn, up to the budget."""
        if fails_own_check or after.failures:
            self._parts.append(unmeasured("the check fails with the change itself", Kind.CHANGE_NOT_TESTED))
            return
        all_hunks = hunks.hunks_to_undo(self._change, lines.lines_not_run)
        chosen = all_hunks[: hunks.MOST_RUNS]
        runs = []
        for number, hunk in enumerate(chosen, start=1):
            self._announce(f"the change without hunk {number} of {len(chosen)}")
            runs.append(self._runner.run(self._tree({hunk.path: hunk.text})))
        self._parts.append(hunks.judge_hunks(all_hunks, runs))

    def _tree(self, plan: mixed_trees.Plan) -> str:
        return mixed_tree(self._workspace.repository.git, self._wanted.base, self._wanted.tree, plan)

    def _announce(self, step: str) -> None:
        """Save what is known so far, with the step that comes next. Stop if nobody wants this measurement any more."""
        wanted = self._wanted
        feature = self._workspace.reload()
        if feature.measurement != wanted or not feature.awaits_evidence:
            raise _NoLongerWanted
        evidence = combine(wanted.base, wanted.tree, self._parts, deep=wanted.deep, step=step)
        self._workspace.files.evidence.write(evidence)
