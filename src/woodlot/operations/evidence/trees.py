"""Reading a change from git for the measurements, and making the trees that they run."""

from collections.abc import Mapping

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.files import Files
from woodlot.model.features.record import Checks
from woodlot.model.review.patch import FileDiff
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs
from woodlot.system.git import Git
from woodlot.system.snapshot import raw_diff, tree_with_entries

_LARGEST_FILE = 20_000_000  # bytes; a larger one reads as empty


def read_change(workspace: Workspace, base: str, tree: str, checks: Checks) -> Change:
    git = workspace.repository.git
    file_diffs: list[FileDiff] = diffs.file_diffs(git, base, tree, context=0)
    own_diffs = [diff for diff in file_diffs if diffs.IN_SUBMODULE not in diff.change.remarks]
    commands = f"{checks.setup}\n{checks.validation}"
    return Change(_files(git, base), _files(git, tree), own_diffs, commands, workspace.config.test_files)


def _files(git: Git, tree: str) -> Files:
    """Return a tree's files. A submodule reads as a file that holds its commit's id."""
    entries = {}
    for row in git.fields("ls-tree", "-r", "-z", "--long", "--full-tree", tree):
        details, _, path = row.partition("\t")
        entries[path] = details.split()

    def read(path: str) -> str:
        _, kind, object_id, size = entries[path]
        if kind != "blob":
            return object_id
        if int(size) > _LARGEST_FILE:
            return ""
        return git.run("cat-file", "blob", object_id).out

    return Files(entries.keys(), read)


def mixed_tree(git: Git, base: str, tree: str, plan: Mapping[str, str | None]) -> str:
    """Return `tree` with other versions of some files: the text that the plan has, or for None the base's version."""
    entries = []
    for entry in raw_diff(git, "diff-tree", "-r", tree, base):
        if entry.path not in plan:
            continue
        text = plan[entry.path]
        if text is not None:
            mode = entry.new_mode if entry.status == "A" else entry.old_mode
            entry = entry._replace(new_mode=mode, new_id=git.store_blob(text))
        entries.append(entry)
    return tree_with_entries(git, tree, entries)
