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
from woodlot.system.git import Git, pointed_at


class Worktree(NamedTuple):
    path: Path
    branch: str | None
    lock_reason: str | None


class Repository:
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
        """What woodlot keeps with the repository. `git clean` cannot reach it, and test runners do not crawl it."""
        return self.git_dir / "woodlot"

    def turn(self, part: str) -> Path:
        """A lock that every fleet shares."""
        return self.own_folder / "turns" / part

    def wrongly_bare(self) -> bool:
        """git takes it for bare, though its files are checked out. Moving its branch would leave those behind."""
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
            setting = "../{repo}.worktrees" if uses_node else ".claude/worktrees"
        return (
            self.root / environment.expanded(setting.replace("{repo}", self.root.name), self.git.env)
        ).resolve()

    def worktrees(self) -> list[Worktree]:
        """Every checkout, the main one first if there is one."""
        found = []
        blocks = self.git.text("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]
        for index, block in enumerate(blocks):
            keys = dict(line.partition(" ")[::2] for line in block.split("\0"))
            if "bare" not in keys:
                # For a submodule, git names the git directory as the main worktree.
                path = self.root if index == 0 else Path(keys["worktree"]).resolve()
                branch = keys.get("branch", "").removeprefix("refs/heads/")
                found.append(Worktree(path, branch or None, keys.get("locked")))
        return found

    def admin_dir(self, worktree: Path) -> Path | None:
        """A linked worktree's own git directory, found even when its folder is gone."""
        likely = filter(None, [pointed_at(worktree)])
        for folder in chain(likely, self.git_dir.glob("worktrees/*")):
            back = os.fsdecode(files.read_bytes(folder / "gitdir") or b"").rstrip("\n")
            if back.endswith(f"/{worktree.name}/.git") and (folder / back).resolve() == worktree / ".git":
                return folder.resolve()
        return None

    def is_taken(self, place: Path) -> bool:
        """Something is there, or git still has a worktree there whose folder is gone."""
        return os.path.lexists(place) or self.admin_dir(place) is not None

    def exclude(self, paths: list[str]) -> None:
        """Hide paths from `git status` in every checkout, without touching a tracked file."""
        file = self.git_dir / "info" / "exclude"
        present = files.read_bytes(file) or b""
        patterns = [os.fsencode("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)) for path in paths]
        patterns.append(f"/**/*{files.TEMPORARY}".encode())
        if missing := [pattern for pattern in patterns if pattern not in present.splitlines()]:
            separator = b"\n" if present and not present.endswith(b"\n") else b""
            added = b"".join(_EXCLUDE_MARK + pattern + b"\n" for pattern in missing)
            files.write_atomically(file.resolve(), present + separator + added)

    def remove_exclusions(self) -> None:
        file = self.git_dir / "info" / "exclude"
        if present := files.read_bytes(file):
            files.write_if_changed(file.resolve(), re.sub(_EXCLUDE_MARK + rb"/.*\n", b"", present))


_EXCLUDE_MARK = b"# woodlot\n"


@cache
def _is_bare(repository: Repository, _config_written: float) -> bool:
    return repository.root == repository.git_dir or repository.git.setting("core.bare", "bool") == "true"


def find_repository(folder: Path, env: Environment) -> Repository:
    git = Git(folder, env)
    found = git.run("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", accept=(0, 128))
    if found.code != 0:
        message = f"{folder} is not in a git repository that git can open"
        if "not a git repository" in found.err:
            raise NotFound(message, hint="change to your project's folder, or start one with `git init`")
        raise NotFound(message, output=found.err, hint="fix what git reports, then run the command again")
    git_dir, own_git_dir = (Path(line).resolve() for line in found.out.split("\n")[:2])
    if git_dir.name == ".git":
        return Repository(git_dir.parent, git_dir, env)
    # A submodule, a separate git directory, or a bare repository.
    inner = git.in_folder(git_dir, GIT_DIR=str(git_dir))
    if configured := inner.setting("core.worktree"):
        return Repository((git_dir / configured).resolve(), git_dir, env)
    if git_dir == own_git_dir and (top := git.run("rev-parse", "--show-toplevel", accept=(0, 128)).out):
        return Repository(Path(top.removesuffix("\n")).resolve(), git_dir, env)
    hidden_in_project = git_dir.name.startswith(".") and (git_dir.parent / ".git").is_file()
    return Repository(git_dir.parent if hidden_in_project else git_dir, git_dir, env)
