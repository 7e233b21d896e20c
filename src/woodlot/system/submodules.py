"""Reading the submodules that a tree points to, from whichever copies of them this machine has.

Each worktree has its own copy of a submodule, and an agent may have written that copy's settings. So git never runs
in a copy: the repository's own git borrows the objects of all of them.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import External
from woodlot.system import programs
from woodlot.system.git import Git, linked_git_dir
from woodlot.system.snapshot import raw_diff

POINTER_MODE = "160000"
_NETWORK_TIMEOUT = 60


class Declaration(NamedTuple):
    """An entry of .gitmodules."""

    name: str
    path: str
    url: str


class Copies(NamedTuple):
    """The copies of one repository or submodule. Those of the main checkout come first."""

    git: Git  # reads the objects of all of them
    git_dirs: list[Path]
    checkouts: list[Path]
    url: str = ""  # where a fresh clone gets the submodule from; empty if that is relative, or not declared


class PointerChange(NamedTuple):
    """A change of one submodule's pointer."""

    path: str  # from the top of the outermost repository
    old: str  # empty if the submodule is new
    new: str  # empty if it is removed
    copies: Copies

    def missing(self) -> list[str]:
        """Return those of the old and new commit that this machine lacks."""
        return [commit for commit in (self.old, self.new) if commit and not has_commit(self.copies, commit)]

    def trees(self) -> tuple[str, str]:
        """Return the old and new revision to compare. For a new submodule, the old one is the empty tree."""
        old = self.old or self.copies.git.text("hash-object", "-t", "tree", "--stdin")
        return old, self.new


def declarations(git: Git, tree: str) -> list[Declaration]:
    """Return the entries of a tree's .gitmodules, less those that lead out of the repository."""
    query = ["config", "-z", f"--blob={tree}:.gitmodules", "--get-regexp", r"^submodule\..*\.(path|url)$"]
    settings = {}
    for row in git.run(*query, accept=programs.ANY_EXIT).out.split("\0")[:-1]:
        key, _, value = row.partition("\n")
        settings[key.removeprefix("submodule.")] = value
    names = [key.removesuffix(".path") for key in settings if key.endswith(".path")]
    entries = [Declaration(name, settings[f"{name}.path"], settings.get(f"{name}.url", "")) for name in names]
    return [
        entry
        for entry in entries
        if not escapes_repository(entry.name) and not escapes_repository(entry.path)
    ]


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


def fetch_locally(git: Git, source: Path, *refspecs: str) -> None:
    """Fetch these refspecs from a repository on this machine, and nothing else."""
    flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"]
    git.run("-c", "protocol.file.allow=always", "fetch", *flags, str(source), *refspecs)


def escapes_repository(path: str) -> bool:
    """Whether a path is empty, absolute or has `..` in it, and so may not lead to a place inside the repository."""
    return not Path(path).parts or Path(path).is_absolute() or ".." in Path(path).parts


def pointer_changes(git: Git, old: str, new: str) -> list[PointerChange]:
    """Return the pointers that differ between two trees, each followed by those that differ inside it."""
    if not _changed_pointers(git, old, new):
        return []
    return _nested_pointer_changes(copies_of_repository(git), old, new, "")


def _nested_pointer_changes(parent: Copies, old: str, new: str, prefix: str) -> list[PointerChange]:
    """Return the changed pointers of one repository and of those nested in it, with `prefix` before each path."""
    all_moves = []
    for path, old_commit, new_commit in _changed_pointers(parent.git, old, new):
        move = PointerChange(
            prefix + path, old_commit, new_commit, copies_of_submodule(parent, path, old, new)
        )
        all_moves.append(move)
        if move.new and not move.missing():
            with suppress(External):  # a partial clone may lack trees, which the review reports
                all_moves += _nested_pointer_changes(move.copies, *move.trees(), f"{move.path}/")
    return all_moves


def _changed_pointers(git: Git, old: str, new: str) -> list[tuple[str, str, str]]:
    """Return the path, old commit and new commit of each submodule pointer that differs between two trees."""
    pointers = []
    for entry in raw_diff(git, "diff-tree", "-r", old, new):
        if POINTER_MODE in (entry.old_mode, entry.new_mode):
            old_commit = entry.old_id if entry.old_mode == POINTER_MODE else ""
            new_commit = entry.new_id if entry.new_mode == POINTER_MODE else ""
            pointers.append((entry.path, old_commit, new_commit))
    return pointers


def copies_of_repository(git: Git) -> Copies:
    """Return the git directories and checkouts of the outermost repository and all its worktrees."""
    common = Path(git.text("rev-parse", "--path-format=absolute", "--git-common-dir"))
    linked = sorted(common.glob("worktrees/*"))
    checkouts = [common.parent] if common.name == ".git" else []
    for git_dir in linked:
        with suppress(OSError):  # it is being made or removed
            link = os.fsdecode((git_dir / "gitdir").read_bytes()).rstrip("\n")
            checkouts.append((git_dir / link).parent)
    return Copies(git, [common, *linked], checkouts)


def copies_of_submodule(parent: Copies, path: str, *trees: str) -> Copies:
    """Return every copy of the submodule at `path`. It is looked up in the parent's `trees`, oldest first."""
    declared = [entry for tree in trees for entry in declarations(parent.git, tree) if entry.path == path]
    names = [entry.name for entry in declared]
    url = declared[-1].url if declared and not declared[-1].url.startswith(("./", "../")) else ""
    checkouts = [checkout / path for checkout in parent.checkouts if (checkout / path / ".git").exists()]
    candidates = [git_dir / "modules" / name for git_dir in parent.git_dirs for name in names]
    candidates += [linked_git_dir(checkout) or checkout / ".git" for checkout in checkouts]
    git_dirs = list(dict.fromkeys(folder.resolve() for folder in candidates if (folder / "objects").is_dir()))
    alternates = os.pathsep.join(_quoted(git_dir / "objects") for git_dir in git_dirs)
    return Copies(parent.git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=alternates), git_dirs, checkouts, url)


def _quoted(path: Path) -> str:
    """Quote a path for one of git's colon-separated lists, where a colon in it would otherwise end it."""
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def has_commit(copies: Copies, commit: str) -> bool:
    return copies.git.resolve(f"{commit}^{{commit}}") is not None


def locate_in_submodule(git: Git, tree: str, path: str) -> tuple[Git, str, str] | None:
    """Find the innermost submodule that contains `path`.

    Return a git that reads the submodule, its commit, and the path from its top. Return None if the path is in no
    submodule, or if this machine lacks the commit.
    """
    copies = copies_of_repository(git)
    location = None
    while True:
        pointer = _pointer_above(copies.git, tree, path)
        if pointer is None:
            return location
        folder, commit = pointer
        copies = copies_of_submodule(copies, folder, tree)
        if not has_commit(copies, commit):
            return None

        tree = commit
        path = path.removeprefix(f"{folder}/")
        location = (copies.git, tree, path)


def _pointer_above(git: Git, tree: str, path: str) -> tuple[str, str] | None:
    """Return the folder and commit of the tree's submodule that `path` lies in, if there is one."""
    for folder in map(str, reversed(Path(path).parents[:-1])):
        commit = pointer_at(git, tree, folder)
        if commit:
            return folder, commit
    return None


def pointer_at(git: Git, tree: str, path: str) -> str:
    """Return the commit that a tree has at this path. Empty if no submodule is there."""
    rows = git.fields("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path)
    return rows[0].split()[2] if rows and rows[0].startswith(POINTER_MODE) else ""


def is_known_pushed(copies: Copies, commit: str) -> bool:
    """Whether a branch of `origin`, as any copy last fetched it, has the commit. A fresh clone has no other remote."""
    tips: set[str] = set()
    for git_dir in copies.git_dirs:
        if not has_declared_origin(copies, git_dir):
            continue
        # Only refs are read, which runs nothing that the copy's settings name.
        refs = copies.git.in_git_dir(git_dir)
        listing = refs.run("for-each-ref", "--format=%(objectname)", "refs/remotes/origin/", accept=(0, 128))
        tips.update(listing.out.split())
    return _is_reachable(copies, commit, tips)


def is_at_origin(copies: Copies, commit: str) -> bool:
    """Ask the submodule's remote whether a branch or tag has the commit. False if it does not answer."""
    urls = {copies.url or _origin_of(copies, git_dir) for git_dir in copies.git_dirs}
    # This applies the limits that git puts on a submodule's URL.
    restricted_git = copies.git.with_env(GIT_PROTOCOL_FROM_USER="0")
    tips: set[str] = set()
    for url in filter(None, urls):
        with suppress(External):
            listing = restricted_git.run(
                "ls-remote", "--heads", "--tags", "--", url, timeout=_NETWORK_TIMEOUT
            )
            tips.update(row.split()[0] for row in listing.out.splitlines())
    return _is_reachable(copies, commit, tips)


def has_declared_origin(copies: Copies, git_dir: Path) -> bool:
    """Whether a copy's `origin` is what .gitmodules names. git does not follow a change there by itself."""
    if not copies.url:
        return True
    urls = (copies.url, _origin_of(copies, git_dir))
    return len({url.rstrip("/").removesuffix(".git") for url in urls}) == 1


def _origin_of(copies: Copies, git_dir: Path) -> str:
    return copies.git.run(
        "config", f"--file={git_dir}/config", "remote.origin.url", accept=(0, 1)
    ).out.strip()


def _is_reachable(copies: Copies, commit: str, tips: set[str]) -> bool:
    """Whether `commit` is in the history of any of `tips`."""
    excluded = "".join(f"^{tip}\n" for tip in tips)
    query = ["rev-list", "--ignore-missing", "--max-count=1", "--stdin"]
    unreachable = copies.git.run(*query, stdin=f"{commit}\n{excluded}", accept=(0, 128))
    return has_commit(copies, commit) and unreachable.code == 0 and not unreachable.out


def absolute_url(url: str, superproject: str) -> str:
    """Resolve a URL of .gitmodules, which may be relative to the superproject's."""
    if not url.startswith(("./", "../")):
        return url
    base = superproject.rstrip("/")
    separator = "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base, separator, _ = base.rpartition("/" if "/" in base else ":")
    return f"{base}{separator}{url}"
