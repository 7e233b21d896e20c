"""The checks that a change passes before a person looks at it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from woodlot.model.checks.toolchains import declares_dependencies
from woodlot.model.errors import CheckError, RunnerFailed
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import NO_COMMAND, FailedRun, Review
from woodlot.model.review.red_flags import paths_named_by
from woodlot.model.text import listed, printable
from woodlot.model.transitions import reviews
from woodlot.operations.checks.history import History, change_history
from woodlot.operations.checks.peers import Peers, has_submitted_trees, peers_as_they_are
from woodlot.operations.checks.trial import run_trial
from woodlot.operations.checks.validation import (
    CheckResult,
    failed_on_woodlots_files,
    failure_excerpt,
    runner_failed,
    validate_worktree,
)
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review import refusals
from woodlot.operations.review.commit_hooks import (
    MAX_PASSES,
    keeps_rewriting_error,
    missed_hook_notes,
    run_message_hook,
    stage_and_pre_commit,
)
from woodlot.operations.review.notes import ignored_file_notes, left_out_notes
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.dev import dev_url
from woodlot.operations.worktree.generated_files import GeneratedFileTracker
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.system import clock, tracked_files
from woodlot.system.snapshot import Snapshot, hidden_differences, raw_diff


class NothingChanged(CheckError):
    """There is no change to submit, so there is nothing to waive either."""


def nothing_changed_error(workspace: Workspace, left_out: list[str]) -> NothingChanged:
    feature = workspace.feature
    message = f"nothing has changed in {feature.outer_folder(feature.worktree)}"
    if left_out:
        message += f" but for files that are left out: {listed(left_out)}"
    return NothingChanged(
        message,
        hint="make the change there first; if the task needs none, submit the findings with `--report TEXT`",
    )


class Gate:
    """One run of the checks at `ready`. `freeze` runs them, and returns the request.

    A failure is normally raised. With `anyway`, it becomes a note on the request. With `keep_in_review`, which is for
    a request that a person has changed, it is recorded on the request and blocks its approval.

    A gate is for one repository. `freeze_all` runs one for each of a feature's.
    """

    def __init__(self, workspace: Workspace, *, anyway: bool, keep_in_review: bool = False) -> None:
        self.peers: Peers = ()  # the other repositories, as they were when the check last ran
        self._workspace = workspace
        self._anyway = anyway
        self._keep_in_review = keep_in_review
        self._first_failure = ""  # its message; set only with `keep_in_review`
        self._notes: list[str] = []
        self._generated_files = [GeneratedFileTracker(member) for member in workspace.members]
        self._runner_failed = False
        self._message = ""

    def freeze(self, message: str) -> Review:
        """Check the worktree, and return a request for the tree that was checked. Raise CheckError if it fails."""
        workspace = self._workspace
        git = workspace.git
        refusals.refuse_conflict(workspace)
        workspace.require_own_branch()
        if workspace.feature.phase is not Phase.REVIEW:
            with self._waivable():
                scripts.run_pre_hook(workspace, Phase.REVIEW)

        parents = workspace.parents()
        base = workspace.fork_point(*parents)
        snapshot = self._stage_and_inspect(base)
        is_empty = snapshot.tree == git.tree_of(base)
        self._message = message if is_empty else self._run_message_hooks(message)

        if workspace.validation_command and not workspace.feature.group:
            self._show_while_checking(snapshot.tree, parents, base)
        snapshot, result = self._validate_until_stable(base, snapshot)
        self._handle_failure(result.failure)
        flaky = self._earlier_failure(base, snapshot.tree, result)

        git.set_ref(workspace.feature.ref(f"trees/{snapshot.tree}"), snapshot.tree)
        notes = [
            *self._notes,
            *missed_hook_notes(workspace, base),
            *ignored_file_notes(workspace, base, snapshot.tree),
            *left_out_notes(workspace, snapshot),
        ]
        return Review(
            snapshot.tree,
            parents,
            base,
            self._message,
            result.passed,
            f"{result.summary}, but flaky" if flaky else result.summary,
            notes=tuple(dict.fromkeys(notes)),
            since=reviews.last_seen(workspace.feature, base, snapshot.tree),
            checks=workspace.checks,
            onto=git.tip(workspace.feature.target) or "",
            waived=self._anyway and not self._runner_failed,  # a runner's outage excuses no later failure
            checked_at=clock.iso(result.at) if result.at else "",
            checked_in=result.where,
            output=failure_excerpt(result.failure),
            objection=self._first_failure,
            flaky=flaky,
            is_empty=snapshot.tree == git.tree_of(base),
        )

    def _stage_and_inspect(self, base: str) -> Snapshot:
        """Stage the worktree, run the pre-commit hook, and refuse a change that is empty or visibly broken."""
        workspace = self._workspace
        snapshot, hook_failure = stage_and_pre_commit(workspace, base)
        self._handle_failure(hook_failure)

        if snapshot.tree == workspace.git.tree_of(base) and not workspace.feature.group:
            raise nothing_changed_error(workspace, [*snapshot.left_out, *snapshot.unreadable])

        with self._waivable():
            refusals.refuse_new_markers(workspace, base, snapshot.tree)
        with self._waivable():
            refusals.refuse_stray_pointers(workspace, base, snapshot.tree)
        with self._waivable():
            refusals.refuse_deleted_script(workspace, base)
        with self._waivable():
            refusals.refuse_own_path(workspace, base, snapshot.tree)
        return snapshot

    def _run_message_hooks(self, message: str) -> str:
        """Return the commit message as git's prepare-commit-msg and commit-msg hooks leave it."""
        with self._waivable():
            if not self._workspace.feature.message_prepared:
                message = run_message_hook(self._workspace, "prepare-commit-msg", message, "message")
            return run_message_hook(self._workspace, "commit-msg", message)
        return message  # a hook has failed, and that does not stop this run

    def _show_while_checking(self, tree: str, parents: tuple[str, ...], base: str) -> None:
        """Record the request without a result, so that a person can read it while its check runs."""
        workspace = self._workspace
        since = reviews.last_seen(workspace.feature, base, tree)
        review = Review(
            tree, parents, base, self._message, None, "still running", since=since, checks=workspace.checks
        )
        workspace.update(lambda feature: reviews.begin_check(feature, review))

    def _validate_until_stable(self, base: str, snapshot: Snapshot) -> tuple[Snapshot, CheckResult]:
        """Run the validation command until it leaves the files unchanged. Return those files and their result."""
        workspace = self._workspace
        if not workspace.validation_command:
            return snapshot, CheckResult(None, NO_COMMAND)
        if workspace.config.check_runner:
            result = self._validate_on_runner(snapshot.tree)
            if result.passed is False:
                self._remember_failure(snapshot.tree, snapshot.tree)
            return snapshot, result

        for _ in range(MAX_PASSES):
            self.peers = peers_as_they_are(workspace)
            result = self._validate(base, snapshot.tree)
            after_run = workspace.snapshot(store_large=True)
            if result.passed is False:
                self._remember_failure(snapshot.tree, after_run.tree)
            if result.failure and self._stops_at_failure:
                raise result.failure

            if after_run.tree == snapshot.tree:
                confirmed = self._confirm_for_tree(after_run, result)
                if confirmed is not None:
                    return after_run, confirmed
            base_tree = workspace.git.tree_of(base)
            if after_run.tree == base_tree and snapshot.tree != base_tree:
                raise NothingChanged(
                    "the check has undone the whole change, for example by stashing it or by switching branches",
                    hint=f"`{command('checkpoints', workspace.feature.name)}` lists the files as they were before",
                )
            previous = snapshot
            snapshot = self._stage_and_inspect(base)

        error = keeps_rewriting_error(workspace, "validation", previous, snapshot)
        return snapshot, CheckResult(False, "it rewrites files on every run", error)

    def _history(self, tree: str) -> History:
        return History(self._workspace, tree, self._workspace.checks, self.peers)

    def _remember_failure(self, tree: str, tree_after_run: str) -> None:
        """Make a failure on `tree` count where its own history would not be asked."""
        workspace = self._workspace
        failure = self._history(tree).last_failure()
        if failure is None:
            return

        # What the run has written, such as a screenshot or formatting, does not make this another change.
        # But a formatter fails because it has edited a file, so after an edit only failed tests count.
        changes = raw_diff(workspace.git, "diff-tree", "-r", tree, tree_after_run)
        if changes and (failure.tests or all(entry.status == "A" for entry in changes)):
            self._history(tree_after_run).add_failure(failure)

        # A request that passed on these files stays in review, and would land on the pass of its merged result.
        request = workspace.feature.review
        if request is None or request.tree != tree or request.checks != workspace.checks:
            return
        if not has_submitted_trees(self.peers):
            return
        if request.passed or request.carried_over:
            change_history(workspace, request.base, tree, workspace.checks, self.peers).add_failure(failure)
            workspace.update(lambda feature: reviews.found_flaky(feature, failure))

    def _validate_on_runner(self, tree: str) -> CheckResult:
        """Validate a tree with the `check_runner`."""
        try:
            return self._run_trial(tree, "validation")
        except RunnerFailed as error:
            if self._stops_at_failure:
                raise
            self._runner_failed = True
            return runner_failed(error)

    def _validate(self, base: str, tree: str) -> CheckResult:
        """Validate in the worktree or, where a run there would say nothing of the tree, in a fresh checkout."""
        workspace = self._workspace
        if dev_url(workspace.fleet, workspace.feature):
            return self._validate_in_fresh_checkout(tree, "The dev server has the worktree's port")
        stale = self._dependencies_changed_by_base(base)
        if stale:  # a failure for want of a package would mislead
            return self._validate_in_fresh_checkout(
                tree, f"The base has changed {listed(stale)} since set-up ran"
            )

        stamps_before = tracked_files.stamps(workspace.git)
        result = self._validate_in_worktree()
        if failed_on_woodlots_files(workspace, result):
            return self._validate_without_woodlots_files(tree, result)
        if result.failure:
            hidden = hidden_differences(workspace.git)
            if hidden:
                return self._validate_in_fresh_checkout(
                    tree, f"That ran on other versions of {listed(hidden)}"
                )

        result = self._history(tree).add(result)
        if result.passed:
            were_written = tracked_files.stamps(workspace.git) != stamps_before
            if were_written and not workspace.changed_since(tree):
                return self._validate_in_fresh_checkout(tree, "Files were changed and put back meanwhile")
        return result

    def _validate_in_worktree(self) -> CheckResult:
        with ExitStack() as watching:
            for tracker in self._generated_files:
                watching.enter_context(tracker.watching_check())
            return validate_worktree(self._workspace, "validation", self._workspace.validation_command)

    def _validate_without_woodlots_files(self, tree: str, failed: CheckResult) -> CheckResult:
        """Validate in a fresh checkout, after a failure that one of woodlot's files in the worktree may have caused."""
        result = self._validate_in_fresh_checkout(tree, "The check's output names one of woodlot's own files")
        if not (result.passed and failed.failed_tests):
            return result

        # If that file made the tests fail, it does so again. If not, they are flaky.
        if not self._validate_in_worktree().passed:
            return result
        history = self._history(tree)
        history.add(failed)
        return history.add(result)

    def _dependencies_changed_by_base(self, base: str) -> list[str]:
        """Return the files that set-up reads, such as lock files, which the base has changed since set-up ran."""
        workspace = self._workspace
        first_base = workspace.feature.first_base or workspace.feature.base_commit
        if first_base == base or not workspace.setup_script:
            return []
        changed = workspace.git.changed_paths(first_base, base)
        return sorted(
            {*filter(declares_dependencies, changed), *paths_named_by(workspace.setup_script, changed)}
        )

    def _confirm_for_tree(self, snapshot: Snapshot, result: CheckResult) -> CheckResult | None:
        """Return the result that holds for the snapshot's tree, given the result of a run in the worktree.

        If the worktree passed with files that the tree lacks, the tree is checked in a fresh checkout. None means that
        it needs files which set-up changed: they are included from now on, and the caller must stage again.
        """
        workspace = self._workspace
        modified = workspace.git.fields("ls-files", "-z", "--modified")
        changed_by_set_up = sorted(set(snapshot.left_out).intersection(modified))
        differing = sorted(
            {*changed_by_set_up, *workspace.nested_work(snapshot), *hidden_differences(workspace.git)}
        )
        if not (result.passed and differing):
            return result

        reason = f"The worktree's {listed(differing)} will not land as it is"
        result = self._validate_in_fresh_checkout(snapshot.tree, reason)
        if not result.failure:
            return result

        if changed_by_set_up:
            workspace.generated_files.forget(changed_by_set_up)
            self._notes.append(
                f"Changed by set-up, and included as the check needs them: {listed(changed_by_set_up)}"
            )
            return None
        result.failure.message += (
            f"; it passes in the worktree, where these differ from what would land: {listed(differing)}"
        )
        result.failure.hint = "make those changes visible to git, or undo them"
        return result

    def _validate_in_fresh_checkout(self, tree: str, reason: str) -> CheckResult:
        self._workspace.fleet.report.step(f"{reason}, so a fresh checkout is checked")
        return self._run_trial(tree, "validation in a fresh checkout")

    def _run_trial(self, tree: str, label: str) -> CheckResult:
        """Make a private commit of the tree, and check that in a fresh checkout."""
        workspace = self._workspace
        share_submodule_commits(workspace)
        commit = workspace.git.private_commit(tree, workspace.parents(), self._message)
        return run_trial(workspace, label, commit, workspace.checks, self.peers)

    def _earlier_failure(self, base: str, tree: str, result: CheckResult) -> FailedRun | None:
        """Return an earlier failure of a change that has now passed, which makes it flaky."""
        if not result.passed:
            return None
        # This history is of the change, so it stays flaky on whatever base it is submitted again.
        history = change_history(self._workspace, base, tree, self._workspace.checks, self.peers)
        if result.flaky:
            history.add_failure(result.flaky)
        return history.last_failure()

    @property
    def _stops_at_failure(self) -> bool:
        return not (self._anyway or self._keep_in_review)

    def _handle_failure(self, failure: CheckError | None) -> None:
        """Raise a failure, or keep it for the request, as the class's docstring describes."""
        if failure is None:
            return
        if self._stops_at_failure:
            raise failure
        if self._anyway:
            self._notes.append(printable(f"Passed with --anyway: {failure.message}"))
        elif not self._first_failure:
            self._first_failure = printable(failure.message)

    @contextmanager
    def _waivable(self) -> Iterator[None]:
        """Pass any CheckError of the block to `_handle_failure`."""
        try:
            yield
        except CheckError as failure:
            self._handle_failure(failure)
