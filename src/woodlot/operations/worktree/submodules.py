"""Checking out a worktree's own copy of each submodule, from this machine's other copies where possible."""

import shlex
from pathlib import Path

from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import run
from woodlot.operations.worktree.submodule_commits import local_submodule_source
from woodlot.system import programs, remotes, submodules
from woodlot.system.git import Git
from woodlot.system.snapshot import raw_diff, stage_entries
from woodlot.system.submodules import Declaration, declared_submodules, fetch_locally

_UPDATE = ("submodule", "update", "--init", "--recursive")
_UPDATING = "the update of the submodules"


def initialize_submodules(workspace: Workspace, site: Site, *, confined: bool = True) -> None:
    """Clone and check out the submodules that are still empty at `site`."""
    folder = site.folder
    git = workspace.repository.git.at(folder)
    absent = {
        name: path for name, path in declared_submodules(git).items() if not any((folder / path).iterdir())
    }
    if not absent:
        return

    is_trial = folder != workspace.feature.worktree
    new_urls = _with_new_urls(workspace, git) if is_trial else {}
    # git stores no URL that it is given as an option, so one that nobody has approved stays out of the shared config.
    options = [word for entry in new_urls.values() for word in _url_option(workspace, git, entry)]
    with workspace.fleet.lock_repository(workspace.repository, "worktrees", "registering submodules"):
        git.run(*options, "submodule", "init")  # writes the config that all worktrees share
    for name, path in absent.items():
        if name in new_urls:
            _clone_from_declared_url(workspace, site, new_urls[name])
            continue
        local = local_submodule_source(workspace, name, path)
        if local:
            # The main checkout's copy is quicker, works offline, and has commits that were never pushed.
            settings = ["-c", f"submodule.{name}.url={local}", "-c", "protocol.file.allow=always"]
            clone = [*settings, "submodule", "update", "--", path]
            _run_git(workspace, site, f"the clone of the submodule {path}", clone, confined=confined)
            if (folder / path / ".git").exists():
                _point_at_origin(git.at(folder / path), git.setting(f"submodule.{name}.url"), local)

    paths = [path for name, path in absent.items() if name not in new_urls]
    if paths:
        _run_git(workspace, site, _UPDATING, [*_UPDATE, "--", *paths], confined=confined)


def _point_at_origin(clone: Git, url: str, source: Path) -> None:
    """Make a clone of a local copy look like one of the remote, so that no local branch passes for a pushed one."""
    clone.run("config", "remote.origin.url", url)
    branches = "+refs/remotes/origin/*:refs/remotes/origin/*"
    head = "refs/remotes/origin/HEAD"
    fetch_locally(clone, source, "--prune", "--update-shallow", branches, f"^{head}")
    # `git submodule update --remote` follows it.
    default = clone.in_folder(source).run("symbolic-ref", "--quiet", head, accept=(0, 1, 128)).out.strip()
    if default:
        clone.run("symbolic-ref", head, default)


def _with_new_urls(workspace: Workspace, git: Git) -> dict[str, Declaration]:
    """Return, by name, this checkout's submodules whose URL is neither the target's nor the base's."""
    feature = workspace.feature
    earlier = filter(None, [git.tip(feature.target), feature.base_commit])
    known = {(entry.name, entry.url) for commit in earlier for entry in submodules.declarations(git, commit)}
    declared = submodules.declarations(git, "HEAD")
    return {entry.name: entry for entry in declared if (entry.name, entry.url) not in known}


def _absolute_url(workspace: Workspace, git: Git, entry: Declaration) -> str:
    """Return a submodule's declared URL, as a fresh clone of the repository would resolve it."""
    remote = remotes.project_remote(git)
    superproject = git.setting(f"remote.{remote}.url") if remote else str(workspace.repository.root)
    return submodules.absolute_url(entry.url, superproject)


def _url_option(workspace: Workspace, git: Git, entry: Declaration) -> list[str]:
    """Return the option that gives one git command a submodule's declared URL."""
    return ["-c", f"submodule.{entry.name}.url={_absolute_url(workspace, git, entry)}"]


def _clone_from_declared_url(workspace: Workspace, site: Site, entry: Declaration) -> None:
    """Clone a submodule as a fresh clone of the repository would. Local copies say nothing of a new URL."""
    git = workspace.repository.git.at(site.folder)
    commit = submodules.pointer_at(git, "HEAD", entry.path)
    if not commit:
        return
    url = _absolute_url(workspace, git, entry)
    clone = ["clone", "--no-checkout", "--", url, entry.path]
    as_for_submodules = {"GIT_PROTOCOL_FROM_USER": "0"}  # git limits what a submodule's URL may be
    _run_git(workspace, site, f"the clone of the submodule {entry.path}", clone, variables=as_for_submodules)

    local = local_submodule_source(workspace, entry.name, entry.path)
    if local and _is_unpushed_work(workspace, git, entry.path, commit):
        fetch_locally(git.at(site.folder / entry.path), local, commit)
    # Forced, as the clone has no files yet, even if its HEAD is that commit.
    checkout = [*_url_option(workspace, git, entry), "submodule", "update", "--force", "--", entry.path]
    _run_git(workspace, site, f"the checkout of the submodule {entry.path}", checkout)
    _run_git(workspace, site, _UPDATING, ["-C", entry.path, *_UPDATE])


def _is_unpushed_work(workspace: Workspace, git: Git, path: str, commit: str) -> bool:
    """Whether the feature brings this commit, and has yet to push it. The review says so, and `pr` refuses it."""
    if submodules.pointer_at(git, workspace.feature.base_commit, path) == commit:
        return False
    copies = submodules.copies_of_submodule(submodules.copies_of_repository(git), path, "HEAD")
    return submodules.has_commit(copies, commit) and not submodules.is_known_pushed(copies, commit)


def follow_pointers(workspace: Workspace, changed: list[str]) -> None:
    """Check out the commits that the index now names, for the submodules among `changed`."""
    folder, git = workspace.feature.worktree, workspace.git
    initialize_submodules(workspace, workspace.site)
    moved = {name: path for name, path in declared_submodules(git).items() if path in changed}
    options = []
    for name, path in moved.items():
        if not (folder / path / ".git").exists():
            continue
        if git.setting(f"submodule.{name}.update") in ("", "checkout"):
            options += ["-c", f"submodule.{name}.update=!git checkout --quiet --no-overwrite-ignore"]
        local = local_submodule_source(workspace, name, path)
        if local:
            refspecs = ["+HEAD:refs/woodlot/main", "+refs/woodlot/*:refs/woodlot/shared/*"]
            fetch_locally(git.at(folder / path), local, *refspecs)
    if moved:
        _run_git(workspace, workspace.site, _UPDATING, [*options, *_UPDATE, "--", *moved.values()])


def stage_pointers(git: Git, tree: str) -> None:
    """Make the index name the commit that `tree` has for each submodule."""
    if not (git.folder / ".gitmodules").is_file():
        return
    entries = raw_diff(git, "diff-index", "--cached", "-R", tree)
    stage_entries(git, [entry for entry in entries if entry.new_mode == submodules.POINTER_MODE])


def stage_surviving_heads(git: Git) -> None:
    """Make the index name the commit that each submodule was at, where its git directory has outlived its files."""
    for name, path in declared_submodules(git).items():
        git_dir = git.git_dir / "modules" / name
        staged = git.text("--literal-pathspecs", "ls-files", "--stage", "--", path)
        if (git_dir / "HEAD").is_file() and staged.startswith(submodules.POINTER_MODE):
            stored = git.in_git_dir(git_dir)
            head = stored.run(
                "rev-parse", "--quiet", "--verify", "HEAD", accept=programs.ANY_EXIT
            ).out.strip()
            if head:
                git.run("update-index", "--cacheinfo", submodules.POINTER_MODE, head, path)


def _run_git(
    workspace: Workspace,
    site: Site,
    what: str,
    args: list[str],
    *,
    confined: bool = True,
    variables: dict[str, str] | None = None,
) -> None:
    """Run git as a script, since a submodule's hooks and settings may be the agent's."""
    # By its path: the script's own PATH may lead into the checkout, or to a git that writes to a private copy.
    program = programs.require("git", "install git", workspace.fleet.env)
    run(workspace, what, shlex.join([program, *args]), site=site, variables=variables, confined=confined)
