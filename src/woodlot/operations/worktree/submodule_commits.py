"""Copying the commits that are made in a worktree's submodules to where they outlive the worktree."""

import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import External
from woodlot.operations.core.workspace import Workspace
from woodlot.system.git import Git
from woodlot.system.submodules import declarations, declared_submodules, fetch_locally

_COPIED_FILES = ("HEAD", "objects", "refs", "packed-refs", "reftable", "shallow", "lfs")
_COPIED_SETTINGS = (
    r"^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)"
    r"|extensions\..*|remote\.origin\.(url|fetch|promisor|partialclonefilter)|branch\..*\.(remote|merge))$"
)
_NETWORK_TIMEOUT = 120


def share_submodule_commits(workspace: Workspace, only: Container[str] | None = None) -> None:
    """Copy the commits of the worktree's submodules, or of those at the paths `only`, to the main checkout's."""
    repository = workspace.repository
    git = repository.git.at(workspace.feature.worktree)
    for name, path in declared_submodules(git).items():
        if only is None or path in only:
            destination = _git_dir_in(git, repository.root / path) or _place_to_store(workspace, name)
            _share(git, path, repository.root / path, destination, workspace.feature.id)


def local_submodule_source(workspace: Workspace, name: str, path: str) -> Path | None:
    """Return the main checkout's copy of a submodule, checked out or only stored, if it has one."""
    checkout = workspace.repository.root / path
    if (checkout / ".git").exists():
        return checkout
    return next((stored for stored in _stores(workspace, name) if stored.is_dir()), None)


def _stores(workspace: Workspace, name: str) -> tuple[Path, Path]:
    """Return where git keeps a submodule, and where woodlot keeps one that has not landed."""
    repository = workspace.repository
    return repository.git_dir / "modules" / name, repository.own_folder / "modules" / name


def _place_to_store(workspace: Workspace, name: str) -> Path:
    """Return the git directory for a submodule that the main checkout has not checked out.

    git takes what is in its own place for the person's copy, with that copy's URL. So only what has landed goes there.
    """
    gits_place, own_place = _stores(workspace, name)
    git = workspace.repository.git
    tip = git.tip(workspace.feature.target)
    has_landed = tip is not None and any(entry.name == name for entry in declarations(git, tip))
    return gits_place if has_landed or gits_place.is_dir() else own_place


def _git_dir_in(git: Git, checkout: Path) -> Path | None:
    return git.at(checkout).git_dir if (checkout / ".git").exists() else None


def _share(parent: Git, path: str, in_main_checkout: Path, destination: Path, feature_id: str) -> None:
    """Fetch a submodule's HEAD and branches into private refs of the git directory `destination`, recursively."""
    if not (parent.folder / path / ".git").exists():
        return
    git = parent.at(parent.folder / path)
    if not destination.exists():
        _store_copy(git, git.git_dir, destination)

    # The refs are named by commit, since a branch's name can come to clash with another's.
    commits = {git.head(), *git.text("for-each-ref", "--format=%(objectname)", "refs/heads").split()}
    refspecs = [f"{commit}:refs/woodlot/{feature_id}/{commit}" for commit in sorted(commits)]
    stored = git.in_git_dir(destination)
    fetch_locally(stored, git.git_dir, *refspecs)
    if (git.git_dir / "shallow").exists():
        _fetch_cut_history(stored, git.git_dir, refspecs, feature_id)

    for name, inner_path in declared_submodules(git).items():
        inner_checkout = in_main_checkout / inner_path
        inner_destination = _git_dir_in(git, inner_checkout) or destination / "modules" / name
        _share(git, inner_path, inner_checkout, inner_destination, feature_id)


def _fetch_cut_history(stored: Git, source: Path, refspecs: list[str], feature_id: str) -> None:
    """Fetch the refs of a shallow copy that a plain fetch has left out without an error."""
    missing = [refspec for refspec in refspecs if not stored.resolve(refspec.partition(":")[2])]
    if not missing:
        return
    # With the history from its origin, the person's copy need not become shallow too.
    with suppress(External):
        branches = f"+refs/heads/*:refs/woodlot/{feature_id}/origin/*"
        flags = [
            "--quiet",
            "--prune",
            "--refmap=",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
        ]
        stored.run("fetch", *flags, "origin", branches, timeout=_NETWORK_TIMEOUT)
    fetch_locally(stored, source, "--update-shallow", *missing)


def _store_copy(git: Git, source: Path, place: Path) -> None:
    """Copy a submodule's git directory to `place`.

    Only its history and a few settings are taken, as an agent may have written the rest and no review shows it.
    """
    draft = place.with_name(f"{place.name}.woodlot-tmp")
    shutil.rmtree(draft, ignore_errors=True)
    left_behind = [path.name for path in source.iterdir() if path.name not in _COPIED_FILES]
    shutil.copytree(source, draft, ignore=lambda at, _: left_behind if at == str(source) else [])

    outside = git.in_folder(Path("/"))
    for row in outside.fields("config", "-z", f"--file={source}/config", "--get-regexp", _COPIED_SETTINGS):
        key, _, value = row.partition("\n")
        outside.run("config", f"--file={draft}/config", "--add", "--", key, value)
    draft.rename(place)
