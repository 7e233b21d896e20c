"""Keeping a worktree's own copy of each submodule in step with the main checkout's."""

import shlex
import shutil
from pathlib import Path

from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import run
from woodlot.system import remotes, submodules
from woodlot.system.git import Git
from woodlot.system.snapshot import raw_diff, stage_entries
from woodlot.system.submodules import Declaration, escapes_repository

_COPIED_SETTINGS = (
    r"^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)"
    r"|extensions\..*|remote\.origin\.(url|fetch|promisor|partialclonefilter)|branch\..*\.(remote|merge))$"
)


def initialize_submodules(workspace: Workspace, site: Site) -> None:
    """Clone and check out the submodules that are still empty at `site`, from local copies where possible."""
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
            clone = shlex.join(["git", *settings, "submodule", "update", "--", path])
            _run_git(workspace, site, f"the clone of the submodule {path}", clone)
            if (folder / path / ".git").exists():
                _point_at_origin(git.at(folder / path), git.setting(f"submodule.{name}.url"), local)
    _update(workspace, site, [path for name, path in absent.items() if name not in new_urls])


def _point_at_origin(clone: Git, url: str, source: Path) -> None:
    """Make a clone of a local copy look like one of the remote, so that no local branch passes for a pushed one."""
    clone.run("config", "remote.origin.url", url)
    branches = "+refs/remotes/origin/*:refs/remotes/origin/*"
    head = "refs/remotes/origin/HEAD"
    _fetch(clone, source, "--prune", "--update-shallow", branches, f"^{head}")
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
    # The variable applies the limits that git puts on a submodule's URL.
    clone = ["env", "GIT_PROTOCOL_FROM_USER=0", "git", "clone", "--no-checkout", "--", url, entry.path]
    _run_git(workspace, site, f"the clone of the submodule {entry.path}", shlex.join(clone))

    local = local_submodule_source(workspace, entry.name, entry.path)
    if local and _is_unpushed_work(workspace, git, entry.path, commit):
        _fetch(git.at(site.folder / entry.path), local, commit)
    # Forced, as the clone has no files yet, even if its HEAD is that commit.
    option = _url_option(workspace, git, entry)
    checkout = shlex.join(["git", *option, "submodule", "update", "--force", "--", entry.path])
    _run_git(workspace, site, f"the checkout of the submodule {entry.path}", checkout)
    nested = shlex.join(["git", "-C", entry.path, "submodule", "update", "--init", "--recursive"])
    _run_git(workspace, site, f"the update of the submodules in {entry.path}", nested)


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
    for name, path in moved.items():
        local = local_submodule_source(workspace, name, path)
        if local:
            _fetch(
                git.at(folder / path),
                local,
                "+HEAD:refs/woodlot/main",
                "+refs/woodlot/*:refs/woodlot/shared/*",
            )
    _update(workspace, workspace.site, list(moved.values()))


def stage_pointers(git: Git, tree: str) -> None:
    """Make the index name the commit that `tree` has for each submodule."""
    if not (git.folder / ".gitmodules").is_file():
        return
    entries = raw_diff(git, "diff-index", "--cached", "-R", tree)
    stage_entries(git, [entry for entry in entries if entry.new_mode == submodules.POINTER_MODE])


def share_submodule_commits(workspace: Workspace) -> None:
    """Copy the worktree's submodule commits to the main checkout's submodules.

    They may exist nowhere else, and the worktree will be removed.
    """
    _share(
        workspace.repository.git.at(workspace.feature.worktree),
        workspace.repository.root,
        workspace.repository.git_dir,
        workspace.feature.id,
    )


def _share(git: Git, main: Path, main_git_dir: Path, feature_id: str) -> None:
    """Fetch each submodule's HEAD and branches into private refs of the main checkout's copy, recursively."""
    folder = git.folder
    for name, path in declared_submodules(git).items():
        if not (folder / path / ".git").exists():
            continue
        inner = git.at(folder / path)
        source = inner.git_dir
        if (main / path / ".git").exists():
            destination = git.at(main / path).git_dir
        else:
            destination = main_git_dir / "modules" / name
        if not destination.exists():
            _store_copy(git, source, destination)
        kept = f"refs/woodlot/{feature_id}"
        stored = git.in_folder(destination, GIT_DIR=str(destination), GIT_WORK_TREE=str(destination))
        _fetch(stored, source, f"+HEAD:{kept}/{inner.head()}", f"+refs/heads/*:{kept}/heads/*")
        _share(inner, main / path, destination, feature_id)


def _store_copy(git: Git, source: Path, place: Path) -> None:
    """Copy a submodule's git directory to `place`, where `git submodule update --init` will find and use it.

    Its hooks and most of its config stay behind, as an agent may have written them and no review shows them.
    """
    draft = place.with_name(f"{place.name}.woodlot-tmp")
    shutil.rmtree(draft, ignore_errors=True)
    left_behind = ["index", "modules", "hooks", "config", "config.worktree"]
    shutil.copytree(source, draft, ignore=lambda at, _: left_behind if at == str(source) else [])

    outside = git.in_folder(Path("/"))
    for row in outside.fields("config", "-z", f"--file={source}/config", "--get-regexp", _COPIED_SETTINGS):
        key, _, value = row.partition("\n")
        outside.run("config", f"--file={draft}/config", "--add", "--", key, value)
    draft.rename(place)


def declared_submodules(git: Git) -> dict[str, str]:
    """Return the paths, by name, of the submodules that have a folder in this checkout."""
    folder = git.folder
    if not (folder / ".gitmodules").is_file():
        return {}
    query = ["config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"]
    paths = {}
    for row in git.in_folder(folder).run(*query, accept=(0, 1)).out.split("\0"):
        if row:
            key, _, path = row.partition("\n")
            paths[key.removeprefix("submodule.").removesuffix(".path")] = path

    # The file is the agent's to edit, so neither a name nor a path may lead out of the repository.
    inside = {
        name: path
        for name, path in paths.items()
        if not (escapes_repository(name) or escapes_repository(path))
    }
    return {name: path for name, path in inside.items() if (folder / path).is_dir()}


def local_submodule_source(workspace: Workspace, name: str, path: str) -> Path | None:
    """Return the main checkout's copy of a submodule, checked out or only stored, if it has one."""
    checkout = workspace.repository.root / path
    if (checkout / ".git").exists():
        return checkout
    stored = workspace.repository.git_dir / "modules" / name
    return stored if stored.is_dir() else None


def _fetch(git: Git, source: Path, *refspecs: str) -> None:
    """Fetch these refspecs from a repository on this machine, and nothing else."""
    flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"]
    git.run("-c", "protocol.file.allow=always", "fetch", *flags, str(source), *refspecs)


def _update(workspace: Workspace, site: Site, paths: list[str]) -> None:
    """Check out the recorded commits of these submodules, recursively."""
    if not paths:
        return
    options = workspace.repository.git.at(site.folder).without_submodule_programs()
    update = shlex.join(["git", *options, "submodule", "update", "--init", "--recursive", "--", *paths])
    _run_git(workspace, site, "the update of the submodules", update)


def _run_git(workspace: Workspace, site: Site, what: str, command: str) -> None:
    """Run a git command as a script, unconfined: it runs none of the checkout's files, and must write git's config."""
    run(workspace, what, command, site=site, confined=False)
