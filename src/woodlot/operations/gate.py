"""The checks that a change passes before a person looks at it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from woodlot.model.check_summary import summarize
from woodlot.model.feature import Review
from woodlot.model.lifecycle import Phase
from woodlot.model.text import listed, plain
from woodlot.operations import run_scripts
from woodlot.operations.check_slots import check_slot
from woodlot.operations.git_hooks import git_hook, run_git_hook
from woodlot.operations.leavings import Leavings
from woodlot.operations.run_scripts import CheckFailed, ScriptFailed
from woodlot.operations.workspace import Workspace
from woodlot.system import files
from woodlot.system.snapshot import Snapshot, stage

_PASSES = 4  # formatters may feed each other, but not for ever


class Gate:
    def __init__(self, space: Workspace, *, anyway: bool) -> None:
        self.space = space
        self.anyway = anyway
        self.notes: dict[str, None] = {}  # in order, each once
        self._leavings = Leavings(space)

    def freeze(self, message: str) -> Review:
        """Check the worktree, and return the tree that was checked. Raises CheckFailed if it does not pass."""
        space, git = self.space, self.space.git
        space.require_own_branch()
        if space.feature.phase is not Phase.REVIEW:
            with self._waivable():
                run_scripts.before(space, Phase.REVIEW)
        with self._waivable():
            self._refuse_conflict_markers()
        parents = space.parents()
        base = space.fork_point(*parents)
        for _ in range(_PASSES):
            taken = self._pre_commit()
            if taken.tree == git.tree_of(base):
                left_out = (
                    f" but for files that are left out: {listed(taken.left_out)}" if taken.left_out else ""
                )
                raise CheckFailed(
                    f"nothing has changed in {space.feature.worktree}{left_out}",
                    hint="make the change there first",
                )
            checked_message = self.checked_message(message)
            passed, summary = self._validate()
            settled = space.snapshot()
            if settled.tree == taken.tree:
                break
        else:
            raise self._restless("validation", taken, settled)
        self._note_left_out(settled.left_out)
        git.set_ref(space.feature.ref(f"trees/{taken.tree}"), taken.tree)
        seen = space.feature.seen_tree or space.feature.opened_tree
        since = "" if seen == taken.tree else seen
        return Review(taken.tree, parents, base, checked_message, passed, summary, tuple(self.notes), since)

    def _pre_commit(self) -> Snapshot:
        """Stage everything, and run the hook until it changes nothing more."""
        space = self.space
        hook = git_hook(space, "pre-commit")
        taken = space.snapshot()
        for _ in range(_PASSES):
            stage(space.git, taken.tree)
            if hook is None:
                self._note_absent_hooks()
                return taken
            failure = None
            try:
                # lint-staged keeps its backup in the stash, which all worktrees share.
                with space.fleet.lock_repository(
                    space.repository, "commit-hooks", f"checking {space.feature.name}"
                ):
                    run_git_hook(space, hook)
            except ScriptFailed as failed:
                failure = failed  # a formatter fails when it has changed a file, and passes the next time
            before, taken = taken, space.snapshot()
            if taken.tree == before.tree:
                with self._waivable():
                    if failure:
                        raise failure
                return taken
        raise self._restless("git's pre-commit hook", before, taken)

    def checked_message(self, message: str) -> str:
        if hook := git_hook(self.space, "commit-msg"):
            file = self.space.git.path("COMMIT_EDITMSG")
            file.write_text(message + "\n", encoding="utf-8")
            with self._waivable():
                run_git_hook(self.space, hook, str(file))
                return plain(files.read_text(file) or message).strip()
        return message

    def _validate(self) -> tuple[bool | None, str]:
        space = self.space
        script = space.validation_command
        if not script:
            return None, "no validation command"
        try:
            self._refuse_deleted_script(script)
            with check_slot(space), self._leavings.sorted_out():
                outcome = run_scripts.run_if_present(space, "validation", script)
        except ScriptFailed as failure:
            with self._waivable():
                raise
            return False, summarize(failure.outcome.output, passed=False)
        if outcome is None:
            return None, "not run: its script does not exist"
        return True, summarize(outcome.output, passed=True)

    def _refuse_conflict_markers(self) -> None:
        feature = self.space.feature
        texts = {
            path: files.read_bytes(feature.worktree / path)
            for path in feature.conflicts
            if (feature.worktree / path).is_file()
        }
        if marked := [
            path for path, text in texts.items() if re.search(rb"^(<{7}|>{7}) ", text or b"", re.MULTILINE)
        ]:
            raise CheckFailed(f"there are conflict markers in {listed(marked)}", hint="resolve the conflicts")

    def _refuse_deleted_script(self, script: str) -> None:
        path = run_scripts.missing_script(script, self.space.feature.worktree)
        if path and self.space.git.resolve(f"{self.space.feature.base_commit}:./{path}"):
            with self._waivable():
                raise CheckFailed(f"this change deletes {path}, the validation script", hint="put it back")

    @contextmanager
    def _waivable(self) -> Iterator[None]:
        try:
            yield
        except CheckFailed as failure:
            if not self.anyway:
                raise
            self.notes[f"Passed with --anyway: {failure.message}"] = None

    def _restless(self, what: str, before: Snapshot, after: Snapshot) -> CheckFailed:
        paths = listed(self.space.git.changed_paths(before.tree, after.tree))
        return CheckFailed(
            f"{what} changes these files on every run: {paths}", hint="delete them, or have git ignore them"
        )

    def _note_absent_hooks(self) -> None:
        folder = self.space.repository.git.setting("core.hooksPath", "path")
        roots = (self.space.repository.root, self.space.feature.worktree)
        if folder and not any((root / folder).exists() for root in roots):
            self.notes[f"No commit hooks ran: core.hooksPath is {plain(folder)}, which does not exist"] = None

    def _note_left_out(self, paths: list[str]) -> None:
        if nested := [path for path in paths if path.endswith("/")]:
            self.notes[f"Left out, as files inside a submodule or a nested repository: {listed(nested)}"] = (
                None
            )
        if generated := [path for path in paths if not path.endswith("/")]:
            self.notes[
                f"Left out, as written by a script (see `ready --include`): {listed(_by_folder(generated), 30)}"
            ] = None


def _by_folder(paths: list[str]) -> list[str]:
    """An unignored node_modules is named once, not file by file."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(path.partition("/")[0], []).append(path)
    return [
        name
        for top, members in groups.items()
        for name in (members if len(members) <= 3 else [f"{top}/ ({len(members)} files)"])
    ]
