"""The notes on a request: what a reviewer should know that the diff does not show."""

import filecmp
import os

from woodlot.model.features.record import Review
from woodlot.model.review import red_flags
from woodlot.model.review.generated_files import is_tool_output, kind_by_name
from woodlot.model.review.patch import FileChange, parse_patch
from woodlot.model.text import counted, listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.operations.review.history import in_published_commits
from woodlot.operations.worktree.generated_files import ignored_work
from woodlot.system import diffs
from woodlot.system.diffs import Commit
from woodlot.system.git import Git
from woodlot.system.snapshot import Snapshot, hidden_differences

_MOST_COMMITS_COMPARED = 20
_MOST_FILES_NAMED_IN_A_FOLDER = 3


def left_out_notes(workspace: Workspace, snapshot: Snapshot) -> list[str]:
    """Return notes that name what the worktree has and the request lacks, one for each reason."""
    worktree = workspace.feature.worktree
    hidden = [path for path in hidden_differences(workspace.git) if (worktree / path).exists()]
    unignored = workspace.files.unignored()

    nested_repositories = [path for path in snapshot.left_out if path.endswith("/")]
    left_out_files = [path for path in snapshot.left_out if not path.endswith("/")]
    generated = [
        path for path in left_out_files if path not in unignored and _is_worth_naming(workspace, path)
    ]
    once_ignored = [path for path in left_out_files if path in unignored]

    paths_by_reason = {
        "as files inside a submodule or a nested repository": nested_repositories,
        "as written by a script (see `ready --include`)": _summarize_by_folder(generated),
        "as git ignored them before a drop (see `ready --include`)": _summarize_by_folder(once_ignored),
        "as folders that cannot be read": snapshot.unreadable,
        "as changes that git is told to skip": [path for path in hidden if path not in snapshot.left_out],
        "as git ignores them": ignored_work(workspace),
    }
    return [f"Left out, {reason}: {listed(paths, 30)}" for reason, paths in paths_by_reason.items() if paths]


def _is_worth_naming(workspace: Workspace, path: str) -> bool:
    """Whether a reviewer should hear that this file, which a script wrote, was left out."""
    # In a project that commits no lock file, set-up writes one for every feature.
    if kind_by_name(path) == "lock file" and not workspace.git.resolve(f"HEAD:{path}"):
        return False
    return not _is_attached(workspace, path)


def _is_attached(workspace: Workspace, path: str) -> bool:
    """Whether the request shows this file of the worktree among its attachments."""
    attachment = workspace.files.attachments / os.path.basename(path)
    file = workspace.feature.worktree / path
    return attachment.is_file() and file.is_file() and filecmp.cmp(attachment, file, shallow=False)


def ignored_file_notes(workspace: Workspace, base: str, tree: str) -> list[str]:
    """Return a note if the change adds files that git ignores. The index must hold `tree`."""
    git = workspace.git
    tracked_but_ignored = git.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    if not tracked_but_ignored:
        return []
    added = git.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", base, tree)
    paths = sorted(set(added).intersection(tracked_but_ignored))
    return [f"Adds files that git ignores: {listed(paths)}"] if paths else []


def parent_notes(workspace: Workspace, review: Review) -> list[str]:
    """Return a note if the feature is stacked on one that has not landed."""
    parent = open_parent(workspace.fleet, workspace.feature)
    if parent is None:
        return []
    if parent.review and parent.review.tree == workspace.repository.git.tree_of(review.base):
        return [f"Built on {parent.name}, which must land first"]
    return [f"Built on an earlier version of {parent.name}, which must land first"]


def pushed_commit_notes(workspace: Workspace, review: Review, history_only: set[str]) -> list[str]:
    """Return a note if some files that only the branch's history touches are in commits that have been pushed."""
    pushed = in_published_commits(workspace, review.base, review.parents, history_only)
    if not pushed:
        return []
    return [f"Already pushed, so they stay in the branch's history: {listed(pushed)}"]


def red_flag_notes(
    git: Git, review: Review, files: list[FileChange], commits: list[Commit], history_only: set[str]
) -> list[str]:
    """Return notes on what in the request deserves a second look, such as a secret or a binary file."""
    changed = git.changed_paths(review.base, review.tree)
    # The patch is of the files as they are stored, since a secret in an encrypted file is where it belongs.
    patch = parse_patch(diffs.stored_patch(git, review.base, review.tree), files)
    binary = [file.path for file in files if "binary" in file.remarks and file.status != "deleted"]
    with_earlier_versions = sorted(_paths_with_earlier_versions(git, commits, review.tree) - history_only)

    paths_by_flag = {
        "Adds what looks like a secret": red_flags.secrets(patch),
        **{f"Changes {kind}": paths for kind, paths in red_flags.sensitive_paths(changed).items()},
        "Binary, so the diff does not show them": binary,
        "The commits on the branch hold earlier versions of": with_earlier_versions,
    }
    return [f"{flag}: {listed(paths)}" for flag, paths in paths_by_flag.items() if paths]


def _paths_with_earlier_versions(git: Git, commits: list[Commit], tree: str) -> set[str]:
    """Return the paths that one of the commits changes to something other than what `tree` has.

    Unless the branch is squashed, those versions land too, and the diff shows only the last.
    """
    if len(commits) > _MOST_COMMITS_COMPARED:
        return diffs.paths_touched(git, commits)

    paths: set[str] = set()
    for commit in commits:
        paths |= diffs.paths_touched(git, [commit]) & set(git.changed_paths(commit.id, tree))
    return paths


def _summarize_by_folder(paths: list[str]) -> list[str]:
    """Shorten a list of paths, so that a folder such as node_modules is named once and not file by file."""
    compiled = {path for path in paths if path.endswith(".pyc")}  # these are in every package's folder
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        if path not in compiled:
            by_folder.setdefault(_grouping_folder(path), []).append(path)

    names = []
    for members in by_folder.values():
        if len(members) <= _MOST_FILES_NAMED_IN_A_FOLDER:
            names += members
        else:
            names.append(f"{os.path.commonpath(members)}/ ({len(members)} files)")
    if compiled:
        names.append(counted(len(compiled), "compiled Python file"))
    return names


def _grouping_folder(path: str) -> str:
    """Return the outermost folder of a path that a tool is known to write, or else the path's first part."""
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        if is_tool_output(f"{folder}/"):
            return folder
    return parts[0]
