"""What a reviewer should know that the diff does not show."""

import os

from woodlot.model.features.record import Review
from woodlot.model.review import red_flags
from woodlot.model.review.generated_files import is_tool_output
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


def left_out_notes(workspace: Workspace, taken: Snapshot) -> list[str]:
    """What the worktree has and the request lacks."""
    hidden = [
        path for path in hidden_differences(workspace.git) if (workspace.feature.worktree / path).exists()
    ]
    left_out_files = [path for path in taken.left_out if not path.endswith("/")]
    unignored = workspace.files.unignored()
    kinds = {
        "as files inside a submodule or a nested repository": [
            path for path in taken.left_out if path.endswith("/")
        ],
        "as written by a script (see `ready --include`)": _by_folder(
            [path for path in left_out_files if path not in unignored]
        ),
        "as git ignored them before a drop (see `ready --include`)": _by_folder(
            [path for path in left_out_files if path in unignored]
        ),
        "as folders that cannot be read": taken.unreadable,
        "as changes that git is told to skip": [path for path in hidden if path not in taken.left_out],
        "as git ignores them": ignored_work(workspace),
    }
    return [f"Left out, {why}: {listed(paths, 30)}" for why, paths in kinds.items() if paths]


def about_its_parent(workspace: Workspace, review: Review) -> list[str]:
    if not (parent := open_parent(workspace.fleet, workspace.feature)):
        return []
    current = parent.review and parent.review.tree == workspace.repository.git.tree_of(review.base)
    return [f"Built on {'' if current else 'an earlier version of '}{parent.name}, which must land first"]


def about_pushed_commits(workspace: Workspace, review: Review, history_only: set[str]) -> list[str]:
    pushed = in_published_commits(workspace, review.base, review.parents, history_only)
    return [f"Already pushed, so they stay in the branch's history: {listed(pushed)}"] if pushed else []


def pointed_out(
    git: Git, review: Review, files: list[FileChange], commits: list[Commit], history_only: set[str]
) -> list[str]:
    """What in the request deserves a second look."""
    changed = git.changed_paths(review.base, review.tree)
    commands = f"{review.checks.setup}\n{review.checks.validation}" if review.checks else ""
    # As stored, since a secret in an encrypted file is where it belongs.
    lines = parse_patch(diffs.stored_patch(git, review.base, review.tree), files)
    kinds = {
        "Adds what looks like a secret": red_flags.secrets(lines),
        "Deletes tests": red_flags.deleted_tests(lines),
        "Skips tests": red_flags.skipped_tests(lines),
        **{f"Changes {kind}": paths for kind, paths in red_flags.sensitive_paths(changed).items()},
        "Binary, so the diff does not show them": [
            file.path for file in files if "binary" in file.remarks and file.status != "deleted"
        ],
        "The commits on the branch hold earlier versions of": sorted(
            _earlier_versions(git, commits, review.tree) - history_only
        ),
        "Edits its own check, whose command names": red_flags.named_by(commands, changed),
    }
    return [f"{what}: {listed(paths)}" for what, paths in kinds.items() if paths]


def _earlier_versions(git: Git, commits: list[Commit], tree: str) -> set[str]:
    """Unless it is squashed, that history lands too, and the diff shows only where it ends."""
    if len(commits) > 20:
        return diffs.paths_touched(git, commits)
    return {
        path
        for commit in commits
        for path in diffs.paths_touched(git, [commit]) & set(git.changed_paths(commit.id, tree))
    }


def _by_folder(paths: list[str]) -> list[str]:
    """An unignored node_modules is named once, not file by file."""
    groups: dict[str, list[str]] = {}
    compiled = {path for path in paths if path.endswith(".pyc")}  # these are in every package's folder
    for path in (path for path in paths if path not in compiled):
        parts = path.split("/")
        made = next((at for at in range(1, len(parts)) if is_tool_output("/".join(parts[:at]) + "/")), 1)
        groups.setdefault("/".join(parts[:made]), []).append(path)
    names = [
        name
        for members in groups.values()
        for name in (
            members if len(members) <= 3 else [f"{os.path.commonpath(members)}/ ({len(members)} files)"]
        )
    ]
    return names + [counted(len(compiled), "compiled Python file")] * bool(compiled)
