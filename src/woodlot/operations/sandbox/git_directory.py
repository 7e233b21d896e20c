"""What a confined process sees of the git directory that all worktrees share."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from woodlot.model.sandbox.policy import Access, Policy
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox import git_settings
from woodlot.operations.sandbox.redirected_git import redirect_git
from woodlot.system import files, folders, processes, programs
from woodlot.system.environment import Environment
from woodlot.system.platforms.sandbox import HAS_MOUNTS
from woodlot.system.repository import Repository

_NEVER_FETCHED_INTO = ("heads", "tags", "stash", "notes", "replace", "woodlot", "*")  # below refs/
_COPY_PREFIX = "git-"  # then the id of the process that made the copy, a dash and a random word
_COPIED = ("config", "hooks", "info", "reftable")
_WORKTREE_CONFIG = "config.worktree"
_WRITTEN_AFRESH = ("refs", "logs", "packed-refs")


def agents_git_folders(workspace: Workspace) -> list[Path]:
    """Return what an agent must write to stage, diff and fetch, and with `commits = "free"` to commit."""
    return [folder for member in workspace.members for folder in _git_folders_of_member(member)]


def _git_folders_of_member(workspace: Workspace) -> list[Path]:
    repository = workspace.repository
    names = _fetched_into(repository)
    if workspace.feature.commits == "free":
        names.append("refs/heads")
    if repository.has_reftable:
        names = ["reftable"]  # all refs are in the same files
    else:
        names += [f"logs/{name}" for name in names]

    ref_folders = [repository.git_dir / name for name in names]
    for folder in ref_folders:
        folder.mkdir(parents=True, exist_ok=True)
    return [*_own_and_objects(repository, workspace.feature.worktree), *ref_folders]


def _fetched_into(repository: Repository) -> list[str]:
    """Return the folders of refs that a plain `git fetch` writes, other than the person's own."""
    query = ["config", "--get-regexp", r"^remote\..*\.fetch$"]
    names = ["refs/remotes"]
    for line in repository.git.run(*query, accept=(0, 1)).out.splitlines():
        parts = line.rpartition(":")[2].split("/")
        if len(parts) > 2 and parts[0] == "refs" and parts[1] not in _NEVER_FETCHED_INTO:
            names.append(f"refs/{parts[1]}")
    return list(dict.fromkeys(names))


def _own_and_objects(repository: Repository, checkout: Path) -> list[Path]:
    """Return the checkout's own git directory, and the stores that its files go into."""
    lfs = repository.git_dir / "lfs"
    if programs.find("git-lfs", repository.git.env):
        lfs.mkdir(exist_ok=True)
    candidates = [repository.admin_dir(checkout), repository.git_dir / "objects", lfs]
    return [folder.resolve() for folder in candidates if folder and folder.is_dir()]


def protect_worktree_config(policy: Policy, repository: Repository, checkout: Path) -> None:
    """Make read-only the file that `git config --worktree` writes. woodlot's own git would run what it names."""
    admin_dir = repository.admin_dir(checkout)
    if admin_dir:
        config = admin_dir.resolve() / _WORKTREE_CONFIG
        files.create_if_missing(config, is_folder=False)  # a mount needs something to cover
        policy.protect([config])


@contextmanager
def private_git_directory(
    workspace: Workspace, policy: Policy, checkout: Path, env: Environment
) -> Iterator[dict[str, str]]:
    """Give a script a copy of the config, hooks and refs during the block, and yield any variables that it needs.

    What the script changes there is gone when it ends. It starts with an empty stash.
    """
    repository = workspace.repository
    admin_dir = repository.admin_dir(checkout)
    # Without a mount, only a copy inside the git directory matches the person's `includeIf "gitdir:..."`.
    parent = workspace.files.sandbox if HAS_MOUNTS or not admin_dir else admin_dir

    with _folder_for_copy(parent) as copy, _outliving_the_copy(workspace, checkout, copy):
        _fill_copy(repository, copy)
        shared = _shared_parts(repository)
        variables = {}
        if HAS_MOUNTS:
            policy.substitute(repository.git_dir, copy, Access.WRITE)
            policy.protect([path for path in shared if path not in policy.rules])
        elif admin_dir:
            variables = redirect_git(copy, shared, checkout, admin_dir, env)
        policy.allow(_own_and_objects(repository, checkout))
        if checkout == workspace.feature.worktree:  # in a fresh checkout, it is put back afterwards
            protect_worktree_config(policy, repository, checkout)
        yield variables


@contextmanager
def _folder_for_copy(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder for a private git directory, after deleting those that killed commands left."""
    for left in parent.glob(f"{_COPY_PREFIX}[0-9]*-*"):
        pid = left.name.split("-")[1]
        if not (pid.isdecimal() and processes.identify(int(pid))):  # its command was killed
            folders.delete(left)
    folder = parent / f"{_COPY_PREFIX}{os.getpid()}-{os.urandom(4).hex()}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        folders.delete(folder)


def _fill_copy(repository: Repository, copy: Path) -> None:
    """Write the repository's config, hooks and refs to `copy`."""
    _copy_settings(repository.git_dir, copy)
    # The copy lacks the stash and the reflogs, so git must not delete the objects that only they lead to.
    added = f"\n{git_settings.settings_for_private_copy()}[extensions]\npreciousObjects = true\n"
    with (copy / "config").open("ab") as config:
        config.write(os.fsencode(added))

    (copy / "refs/heads").mkdir(parents=True)
    if not repository.has_reftable:
        _write_refs(repository, copy)


def _shared_parts(repository: Repository) -> list[Path]:
    """Return the files and folders of the git directory of which a script gets no copy."""
    return [
        path
        for path in repository.git_dir.iterdir()
        if path.name not in (*_COPIED, *_WRITTEN_AFRESH) and not path.name.endswith(".lock")
    ]


@contextmanager
def _outliving_the_copy(workspace: Workspace, checkout: Path, copy: Path) -> Iterator[None]:
    """After the block, repair what a script has left depending on its private copy, which is about to be deleted."""
    admin_dir = workspace.repository.admin_dir(checkout)
    head_before = files.read_bytes(admin_dir / "HEAD") if admin_dir else None
    config_before = files.read_bytes(admin_dir / _WORKTREE_CONFIG) if admin_dir else None
    try:
        yield
    finally:
        if admin_dir and checkout != workspace.feature.worktree:
            _put_config_back(admin_dir / _WORKTREE_CONFIG, config_before)
        if admin_dir and head_before:
            _leave_private_branch(workspace.repository, admin_dir / "HEAD", head_before)
        if checkout == workspace.feature.worktree:
            _keep_private_stash(workspace, copy)


def _put_config_back(config: Path, before: bytes | None) -> None:
    if files.read_bytes(config) != before:
        files.write_atomically(config, before or b"")


def _leave_private_branch(repository: Repository, head_file: Path, head_before: bytes) -> None:
    """Put a checkout's HEAD back if it now names a branch that only the private copy has. No file changes."""
    head = files.read_bytes(head_file)
    if head and head != head_before and head.startswith(b"ref: "):
        ref = os.fsdecode(head.removeprefix(b"ref: ").strip())
        if not repository.git.resolve(ref):
            files.write_atomically(head_file, head_before)


def _keep_private_stash(workspace: Workspace, copy: Path) -> None:
    """Keep the changes that a script has stashed and not put back, and say how to get them."""
    for line in files.head(copy / "logs/refs/stash").splitlines():
        commit = line.split()[1].decode()  # a reflog's line begins with the old commit and the new one
        workspace.repository.git.set_ref(workspace.feature.ref(f"stashes/{commit}"), commit)
        workspace.fleet.warn(
            f"a script stashed changes to {workspace.feature.name} and did not put them back;"
            f" in its worktree, `git diff-tree --binary {commit[:12]}^ {commit[:12]} | git apply` does"
        )


def _copy_settings(git_dir: Path, copy: Path) -> None:
    """Copy the config, the hooks and any reftable from the git directory to `copy`."""
    for name in _COPIED:
        source = git_dir / name
        if source.is_dir():
            shutil.copytree(source, copy / name, symlinks=True)
        elif source.exists():
            shutil.copyfile(source, copy / name)


def _write_refs(repository: Repository, copy: Path) -> None:
    """Write all refs as they are at one moment. A copy of the files could miss one that git is packing."""
    packed = []
    for line in repository.git.text(
        "for-each-ref", "--format=%(objectname) %(refname) %(symref)"
    ).splitlines():
        commit, name, target = line.split(" ")
        if target:
            files.write_atomically(copy / name, os.fsencode(f"ref: {target}\n"))
        elif name != "refs/stash":
            packed.append(f"{commit} {name}\n")
    (copy / "packed-refs").write_bytes(os.fsencode("".join(packed)))
