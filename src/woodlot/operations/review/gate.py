"""The checks that a change passes before a person looks at it."""

from collections.abc import Iterator
from contextlib import contextmanager

from woodlot.model.checks.toolchains import declares_dependencies
from woodlot.model.errors import CheckError, RunnerFailed
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import NO_COMMAND, FailedRun, Review
from woodlot.model.review.red_flags import named_by
from woodlot.model.text import listed, printable
from woodlot.model.transitions import reviews
from woodlot.operations.checks.history import History, change_history
from woodlot.operations.checks.trial import run_trial
from woodlot.operations.checks.validation import (
    CheckResult,
    excerpt,
    runner_failed,
    tripped_on_our_files,
    validate_worktree,
)
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review import refusals
from woodlot.operations.review.commit_hooks import (
    PASSES,
    restless,
    stage_and_pre_commit,
    through_message_hook,
    what_hooks_missed,
)
from woodlot.operations.review.notes import left_out_notes
from woodlot.operations.review.refusals import refuse_own_path
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.dev import dev_url
from woodlot.operations.worktree.generated_files import Leavings
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.system import clock, tracked_files
from woodlot.system.snapshot import Snapshot, hidden_differences


class NothingChanged(CheckError):
    """There is no change to submit, so there is nothing to waive either."""


class Gate:
    def __init__(self, workspace: Workspace, *, anyway: bool, staying: bool = False) -> None:
        """`staying`: a person has changed a request, which stays in review whatever fails, and shows that."""
        self.workspace = workspace
        self.anyway = anyway
        self.staying = staying
        self.objection = ""
        self.notes: list[str] = []
        self._leavings = Leavings(workspace)
        self._runner_failed = False
        self._message = ""

    def freeze(self, message: str) -> Review:
        """Check the worktree, and return the tree that was checked. Raises Objection if it does not pass."""
        workspace, git = self.workspace, self.workspace.git
        refusals.refuse_conflict(workspace)
        workspace.require_own_branch()
        if workspace.feature.phase is not Phase.REVIEW:
            with self._waivable():
                scripts.before(workspace, Phase.REVIEW)
        parents = workspace.parents()
        base = workspace.fork_point(*parents)
        taken = self._staged(base)
        message = self._message = self._checked_message(message)
        if workspace.validation_command:  # so that a person can read it meanwhile
            since = reviews.last_seen(self.workspace.feature, taken.tree)
            running = Review(
                taken.tree,
                parents,
                base,
                message,
                None,
                "still running",
                since=since,
                checks=workspace.checks,
            )
            workspace.update(lambda feature: reviews.begin_check(feature, running))
        taken, verdict = self._settled(base, taken)
        self._object(verdict.failure)
        flaky = self._flaky_run(base, taken.tree, verdict)
        git.set_ref(workspace.feature.ref(f"trees/{taken.tree}"), taken.tree)
        notes = [*self.notes, *what_hooks_missed(workspace, base), *left_out_notes(workspace, taken)]
        return Review(
            taken.tree,
            parents,
            base,
            message,
            verdict.passed,
            f"{verdict.summary}, but flaky" if flaky else verdict.summary,
            notes=tuple(dict.fromkeys(notes)),
            since=reviews.last_seen(self.workspace.feature, taken.tree),
            checks=workspace.checks,
            onto=git.tip(workspace.feature.target) or "",
            waived=self.anyway and not self._runner_failed,  # an outage excuses no later failure
            checked_at=clock.iso(verdict.at) if verdict.at else "",
            checked_in=verdict.where,
            output=excerpt(verdict.failure),
            objection=self.objection,
            flaky=flaky,
        )

    def _flaky_run(self, base: str, tree: str, verdict: CheckResult) -> FailedRun | None:
        """A change that has been flaky stays so, on whatever base it is submitted again."""
        if not verdict.passed:
            return None
        history = change_history(self.workspace, base, tree, self.workspace.checks)
        if verdict.flaky:
            history.add_failure(verdict.flaky)
        return history.last_failure()

    def _staged(self, base: str) -> Snapshot:
        workspace = self.workspace
        taken, objection = stage_and_pre_commit(workspace)
        self._object(objection)
        if taken.tree == workspace.git.tree_of(base):
            absent = [*taken.left_out, *taken.unreadable]
            left_out = f" but for files that are left out: {listed(absent)}" if absent else ""
            raise NothingChanged(
                f"nothing has changed in {workspace.feature.worktree}{left_out}",
                hint="make the change there first",
            )
        with self._waivable():
            refusals.refuse_new_markers(workspace, base, taken.tree)
        with self._waivable():
            refusals.refuse_stray_pointers(workspace, base, taken.tree)
        with self._waivable():
            refusals.refuse_deleted_script(workspace, base)
        with self._waivable():
            refuse_own_path(workspace, base, taken.tree)
        return taken

    def _checked_message(self, message: str) -> str:
        with self._waivable():
            if not self.workspace.feature.message_prepared:
                message = through_message_hook(self.workspace, "prepare-commit-msg", message, "message")
            return through_message_hook(self.workspace, "commit-msg", message)
        return message  # a person has waived the hook's objection

    def _settled(self, base: str, taken: Snapshot) -> tuple[Snapshot, CheckResult]:
        """Validate until the tree that was judged is the one that the worktree holds."""
        workspace = self.workspace
        if not workspace.validation_command:
            return taken, CheckResult(None, NO_COMMAND)
        if workspace.config.check_runner:
            return taken, self._on_runner(taken.tree)
        for _ in range(PASSES):
            verdict = self._validate(base, taken)
            if verdict.failure and not (self.anyway or self.staying):
                raise verdict.failure
            before, settled = taken, workspace.snapshot(store_large=True)
            if settled.tree == taken.tree and (true_of_tree := self._of_the_tree(settled, verdict)):
                return settled, true_of_tree
            taken = self._staged(base)
        return taken, CheckResult(
            False, "it rewrites files on every run", restless(workspace, "validation", before, taken)
        )

    def _on_runner(self, tree: str) -> CheckResult:
        try:
            return self._trial(tree, "validation")
        except RunnerFailed as failure:
            if not (self.anyway or self.staying):
                raise
            self._runner_failed = True
            return runner_failed(failure)

    def _validate(self, base: str, taken: Snapshot) -> CheckResult:
        """Validate in the worktree or, where a run there would say nothing of the tree, in a fresh checkout."""
        workspace, tree = self.workspace, taken.tree
        if dev_url(workspace.fleet, workspace.feature):
            return self._in_fresh_checkout(tree, "The dev server has the worktree's port")
        if newer := self._newer_dependencies(base):
            return self._in_fresh_checkout(tree, f"The base has changed {listed(newer)} since set-up ran")
        stamps = tracked_files.stamps(workspace.git)
        with self._leavings.sorted_out():
            verdict = validate_worktree(workspace, "validation", workspace.validation_command)
        if tripped_on_our_files(workspace, verdict):
            return self._without_our_files(tree, verdict)
        if verdict.failure and (hidden := hidden_differences(workspace.git)):
            return self._in_fresh_checkout(tree, f"That ran on other versions of {listed(hidden)}")
        verdict = History(workspace, tree, workspace.checks).add(verdict)
        if (
            verdict.passed
            and tracked_files.stamps(workspace.git) != stamps
            and not workspace.changed_since(tree)
        ):
            return self._in_fresh_checkout(tree, "Files were changed and put back meanwhile")
        return verdict

    def _without_our_files(self, tree: str, tripped: CheckResult) -> CheckResult:
        workspace = self.workspace
        verdict = self._in_fresh_checkout(tree, "The check's output names one of woodlot's own files")
        if not (verdict.passed and tripped.failed_tests):
            return verdict
        # If that file made the tests fail, it does so again. If not, they are flaky.
        with self._leavings.sorted_out():
            again = validate_worktree(workspace, "validation", workspace.validation_command)
        if again.passed:
            history = History(workspace, tree, workspace.checks)
            history.add(tripped)
            return history.add(verdict)
        return verdict

    def _newer_dependencies(self, base: str) -> list[str]:
        """Return the files of set-up's that the base has changed. A failure for want of a package would mislead."""
        workspace = self.workspace
        first_base = workspace.feature.first_base or workspace.feature.base_commit
        if first_base == base or not workspace.setup_script:
            return []
        changed = workspace.git.changed_paths(first_base, base)
        return sorted({*filter(declares_dependencies, changed), *named_by(workspace.setup_script, changed)})

    def _of_the_tree(self, taken: Snapshot, verdict: CheckResult) -> CheckResult | None:
        """A pass in the worktree says nothing of a tree that differs from it. None means that the tree has grown."""
        workspace = self.workspace
        by_set_up = sorted(
            set(taken.left_out).intersection(workspace.git.fields("ls-files", "-z", "--modified"))
        )
        unlike = sorted({*by_set_up, *workspace.nested_work(taken), *hidden_differences(workspace.git)})
        if not (verdict.passed and unlike):
            return verdict
        verdict = self._in_fresh_checkout(
            taken.tree, f"The worktree's {listed(unlike)} will not land as it is"
        )
        if verdict.failure and by_set_up:
            workspace.byproducts.forget(by_set_up)
            self.notes.append(f"Changed by set-up, and included as the check needs them: {listed(by_set_up)}")
            return None
        if verdict.failure:
            verdict.failure.message += (
                f"; it passes in the worktree, where these differ from what would land: {listed(unlike)}"
            )
            verdict.failure.hint = "make those changes visible to git, or undo them"
        return verdict

    def _in_fresh_checkout(self, tree: str, why: str) -> CheckResult:
        self.workspace.fleet.report.step(f"{why}, so a fresh checkout is checked")
        return self._trial(tree, "validation in a fresh checkout")

    def _trial(self, tree: str, what: str) -> CheckResult:
        workspace = self.workspace
        share_submodule_commits(workspace)
        commit = workspace.git.private_commit(tree, workspace.parents(), self._message)
        return run_trial(workspace, what, commit, workspace.checks)

    def _object(self, failure: CheckError | None) -> None:
        if failure and self.anyway:
            self.notes.append(printable(f"Passed with --anyway: {failure.message}"))
        elif failure and self.staying:
            self.objection = self.objection or printable(failure.message)
        elif failure:
            raise failure

    @contextmanager
    def _waivable(self) -> Iterator[None]:
        try:
            yield
        except CheckError as failure:
            self._object(failure)
