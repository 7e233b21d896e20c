"""Reading the changes between a feature's trees, in however many repositories it has.

With several, `old`, `new` and `tree` have an id for each, and the paths of all but the lead's begin as in `../api/`.
Those are the paths that lead there from the agent's worktree, and no path in a repository can look like one.
"""

from collections.abc import Iterator

from woodlot.model.features import groups
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs


class Trees:
    """The functions of `system.diffs`, for all of a feature's repositories at once."""

    def __init__(self, workspace: Workspace) -> None:
        self._members = workspace.members

    def each(self, tree: str) -> Iterator[tuple[Workspace, str]]:
        """Yield each member, with its own id in `tree`."""
        return zip(self._members, groups.split(tree, len(self._members)), strict=True)

    def each_pair(self, old: str, new: str) -> Iterator[tuple[Workspace, str, str]]:
        """Yield each member, with its own ids in `old` and in `new`."""
        count = len(self._members)
        return zip(self._members, groups.split(old, count), groups.split(new, count), strict=True)

    def own_id(self, member: Workspace, tree: str) -> str:
        return dict(self.each(tree))[member]

    def locate(self, path: str) -> tuple[Workspace, str]:
        """Return the member that a path is in, and the path within its repository."""
        lead, *others = self._members
        for member in others:
            prefix = member.feature.path_prefix
            if f"{path}/".startswith(prefix):
                return member, path[len(prefix) :] or "."
        return lead, path

    def exists(self, tree: str) -> bool:
        """Whether git still has a commit or tree."""
        return all(member.repository.git.resolve(f"{own}^{{tree}}") for member, own in self.each(tree))

    def keep(self, tree: str) -> None:
        """Keep git from pruning a tree for as long as the feature lasts."""
        for member, own in self.each(tree):
            member.repository.git.set_ref(member.feature.ref(f"trees/{own}"), own)

    def text_in(self, tree: str, path: str) -> str | None:
        member, own_path = self.locate(path)
        return diffs.text_in(member.repository.git, self.own_id(member, tree), own_path)

    def file_changes(self, old: str, new: str) -> list[FileChange]:
        changes = []
        for member, own_old, own_new in self.each_pair(old, new):
            for change in diffs.file_changes(member.repository.git, own_old, own_new):
                changes.append(change.under(member.feature.path_prefix))
        return changes

    def file_diffs(
        self, old: str, new: str, *, context: int = CONTEXT, whitespace: bool = True
    ) -> list[FileDiff]:
        files = []
        for member, own_old, own_new in self.each_pair(old, new):
            git = member.repository.git
            for file in diffs.file_diffs(git, own_old, own_new, context=context, whitespace=whitespace):
                files.append(FileDiff(file.change.under(member.feature.path_prefix), file.hunks))
        return files

    def file_diff(
        self, old: str, new: str, change: FileChange, *, context: int = CONTEXT, whitespace: bool = True
    ) -> FileDiff:
        member, _ = self.locate(change.path)
        file = diffs.file_diff(
            member.repository.git,
            self.own_id(member, old),
            self.own_id(member, new),
            change.without(member.feature.path_prefix),
            context=context,
            whitespace=whitespace,
        )
        return FileDiff(change, file.hunks)

    def patches(
        self, old: str, new: str, *, context: int = CONTEXT, whitespace: bool = True
    ) -> tuple[str, str]:
        """Return the patch of the repositories' own files, and that of the files inside their submodules."""
        own_files = ""
        in_submodules = ""
        for member, own_old, own_new in self.each_pair(old, new):
            git = member.repository.git
            prefix = member.feature.path_prefix
            own_files += diffs.patch(
                git, own_old, own_new, context=context, whitespace=whitespace, prefix=prefix
            )
            in_submodules += diffs.submodule_patch(
                git, own_old, own_new, context=context, whitespace=whitespace, prefix=prefix
            )
        return own_files, in_submodules

    def whole_patch(self, old: str, new: str) -> str:
        """Return all that a reviewer should read."""
        return "".join(self.patches(old, new))
