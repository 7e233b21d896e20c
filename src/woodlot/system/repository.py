"""A repository and its worktrees. A repository is identified by its common git directory."""

import os
import re
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import NotFound
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.git import Git, linked_git_dir

OUTSIDE_CHECKOUT = "../{repo}.worktrees"  # a value of worktree_dir
_EXCLUDE_MARK = b"# woodlot\n"  # the line above each pattern that woodlot adds to info/exclude


class Worktree(NamedTuple):
    """One checkout of a repository, as `git worktree list` reports it."""

    path: Path
    branch: str | None
    lock_reason: str | None


class Repository:
    """A git repository: its main checkout, and the git directory that all its worktrees share."""

    def __init__(self, root: Path, git_dir: Path, env: Environment) -> None:
        self.root = root  # the main checkout, or the folder that stands for a bare repository
        self.git_dir = git_dir
        # For refs and objects, which all worktrees share.
        self.git = Git(git_dir, env, {"GIT_DIR": str(git_dir)})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Repository) and (self.root, self.git_dir) == (other.root, other.git_dir)

    def __hash__(self) -> int:
        return hash(self.git_dir)

    @property
    def bare(self) -> bool:
        return _is_bare(self, files.modified_at(self.git_dir / "config"))

    @property
    def own_folder(self) -> Path:
        """The folder for the files that woodlot keeps with the repository.

        It is in the git directory, where `git clean` cannot reach it and test runners do not crawl it.
        """
        return self.git_dir / "woodlot"

    def lock_path(self, part: str) -> Path:
        """Return the path of the lock file for one part of the repository. Every fleet uses the same file."""
        return self.own_folder / "turns" / part

    def is_wrongly_bare(self) -> bool:
        """Whether git takes the repository for bare, although its files are checked out.

        Moving its branch would then leave those files behind.
        """
        if self.root == self.git_dir or not (self.git_dir / "index").exists() or not self.bare:
            return False
        return any(os.path.lexists(self.root / path) for path in self.git.fields("ls-files", "-z"))

    @property
    def has_reftable(self) -> bool:
        return (self.git_dir / "reftable").is_dir()

    def worktree_folder(self, setting: str | None) -> Path:
        """Return where new worktrees go. `setting` is worktree_dir."""
        if setting is None:
            # Node looks for packages in every folder above, and its tools crawl every folder below.
            uses_node = any((self.root / name).exists() for name in ("package.json", "node_modules"))
            setting = OUTSIDE_CHECKOUT if uses_node else ".claude/worktrees"
        folder = environment.expanded(setting.replace("{repo}", self.root.name), self.git.env)
        return (self.root / folder).resolve()

    def worktrees(self) -> list[Worktree]:
        """Return every checkout, with the main one first if there is one."""
        worktrees = []
        blocks = self.git.text("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]
        for index, block in enumerate(blocks):
            attributes = {}
            for line in block.split("\0"):
                name, _, value = line.partition(" ")
                attributes[name] = value
            if "bare" in attributes:
                continue

            # For a submodule, git names the git directory as the main worktree.
            path = self.root if index == 0 else Path(attributes["worktree"]).resolve()
            branch = attributes.get("branch", "").removeprefix("refs/heads/")
            worktrees.append(Worktree(path, branch or None, attributes.get("locked")))
        return worktrees

    def admin_dir(self, worktree: Path) -> Path | None:
        """Return a linked worktree's own git directory. It is found even when the worktree's folder is gone."""
        linked = linked_git_dir(worktree)
        likely = [linked] if linked else []
        for folder in chain(likely, self.git_dir.glob("worktrees/*")):
            dot_git = os.fsdecode(files.read_bytes(folder / "gitdir") or b"").rstrip("\n")
            has_same_name = dot_git.endswith(f"/{worktree.name}/.git")
            if has_same_name and (folder / dot_git).resolve() == worktree / ".git":
                return folder.resolve()
        return None

    def is_taken(self, path: Path) -> bool:
        """Whether something exists at `path`, or git still has a worktree there whose folder is gone."""
        return os.path.lexists(path) or self.admin_dir(path) is not None

    def exclude(self, paths: list[str]) -> None:
        """Hide paths from `git status` in every checkout, without touching a tracked file."""
        file = self.git_dir / "info" / "exclude"
        content = files.read_bytes(file) or b""
        patterns = [os.fsencode("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)) for path in paths]
        patterns.append(f"/**/*{files.TEMPORARY}".encode())
        missing = [pattern for pattern in patterns if pattern not in content.splitlines()]
        if not missing:
            return

        if content and not content.endswith(b"\n"):
            content += b"\n"
        for pattern in missing:
            content += _EXCLUDE_MARK + pattern + b"\n"
        files.write_atomically(file.resolve(), content)

    def remove_exclusions(self) -> None:
        """Remove every pattern that `exclude` has added."""
        file = self.git_dir / "info" / "exclude"
        content = files.read_bytes(file)
        if content:
            files.write_if_changed(file.resolve(), re.sub(_EXCLUDE_MARK + rb"/.*\n", b"", content))


@cache
def _is_bare(repository: Repository, _config_written: float) -> bool:
    """Whether a repository is bare. The config's modification time is only there to expire the cached answer."""
    return repository.root == repository.git_dir or repository.git.setting("core.bare", "bool") == "true"


def find_repository(folder: Path, env: Environment) -> Repository:
    """Return the repository that `folder` is in, from any of its worktrees. Raise NotFound if there is none."""
    git = Git(folder, env)
    result = git.run("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", accept=(0, 128))
    if result.code != 0:
        message = f"{folder} is not in a git repository that git can open"
        if "not a git repository" in result.err:
            raise NotFound(message, hint="change to your project's folder, or start one with `git init`")
        raise NotFound(message, output=result.err, hint="fix what git reports, then run the command again")

    git_dir, own_git_dir = (Path(line).resolve() for line in result.out.split("\n")[:2])
    if git_dir.name == ".git":
        return Repository(git_dir.parent, git_dir, env)

    # What is left is a submodule, a separate git directory, or a bare repository.
    configured_root = git.in_folder(git_dir, GIT_DIR=str(git_dir)).setting("core.worktree")
    if configured_root:
        return Repository((git_dir / configured_root).resolve(), git_dir, env)

    if git_dir == own_git_dir:
        top_level = git.run("rev-parse", "--show-toplevel", accept=(0, 128)).out
        if top_level:
            return Repository(Path(top_level.removesuffix("\n")).resolve(), git_dir, env)

    is_hidden_in_project = git_dir.name.startswith(".") and (git_dir.parent / ".git").is_file()
    root = git_dir.parent if is_hidden_in_project else git_dir
    return Repository(root, git_dir, env)
