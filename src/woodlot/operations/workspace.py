"""A feature's worktree, seen through its repository's settings."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from woodlot.model.config import Config
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.toolchains import Commands
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.store import requests
from woodlot.store.byproducts import Byproducts
from woodlot.store.settings import Settings, read_settings
from woodlot.system.detection import detect_commands
from woodlot.system.files import TEMPORARY
from woodlot.system.git import Git
from woodlot.system.snapshot import Snapshot, snapshot

LARGE_FILE_BYTES = 20_000_000


class Workspace:
    def __init__(self, fleet: Fleet, feature: Feature) -> None:
        self.fleet = fleet
        self.feature = feature
        self.repository = repository_of(feature)
        self.files = fleet.files(feature)
        self._warned: set[str] = set()

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.fleet.report.warn(text)

    def update(self, change: Callable[[Feature], Feature]) -> Feature:
        self.feature = self.fleet.update(self.feature, change)
        return self.feature

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.fleet.home, self.repository, self.feature.base_branch)

    @property
    def config(self) -> Config:
        return self.settings.config

    @property
    def setup_script(self) -> str:
        configured = self.config.setup_script
        return self._detected.setup if configured is None else configured

    @property
    def validation_command(self) -> str:
        configured = self.config.validation_command
        return self._detected.validation if configured is None else configured

    @cached_property
    def _detected(self) -> Commands:
        feature, git = self.feature, self.repository.git
        latest = git.tip(feature.target) if feature.base_branch == feature.target else None
        return detect_commands(git, latest or feature.base_commit)

    @property
    def exists(self) -> bool:
        return not self.feature.finished and (self.feature.worktree / ".git").is_file()

    def require_worktree(self) -> None:
        feature = self.feature
        if feature.phase is None:
            raise Problem(f"{feature.name} is only half created", hint="run the same command again")
        if not self.exists:
            raise Problem(
                f"the worktree of {feature.name} is gone from {feature.worktree}",
                hint=command("restore", feature.name),
            )

    @property
    def git(self) -> Git:
        self.require_worktree()
        return Git.at(self.feature.worktree)

    @property
    def landing_git(self) -> Git:
        """For merges towards the target: git finds attributes and merge drivers only from a checkout."""
        root, git_dir = self.repository
        return (
            self.git
            if self.repository.bare
            else Git(root, {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(root)})
        )

    def require_own_branch(self) -> None:
        branch = self.feature.branch
        if self.git.current_branch() != branch:
            raise Problem(
                f"the worktree of {self.feature.name} is not on its branch {branch}",
                hint=f"finish any rebase there, or run `git switch {branch}` in {self.feature.worktree}",
            )

    def parents(self) -> tuple[str, ...]:
        """What a commit made now would descend from."""
        return (self.git.head(), *filter(None, [self.git.resolve("MERGE_HEAD")]))

    def fork_point(self, *tips: str) -> str:
        """Where the feature's own work begins. The target may be behind the commit that it started from."""
        git = self.repository.git
        target = self.feature.target
        others = [
            self.feature.base_commit,
            *git.text(
                "for-each-ref", "--format=%(objectname)", f"refs/heads/{target}", f"refs/remotes/*/{target}"
            ).split(),
        ]
        found = (git.merge_base(tip, *others) for tip in tips)
        bases = list(dict.fromkeys(filter(None, found))) or [self.feature.base_commit]
        return bases[0] if len(bases) == 1 else git.text("merge-base", "--independent", *bases).split()[0]

    @cached_property
    def byproducts(self) -> Byproducts:
        return Byproducts(self.files.byproducts, self.feature.worktree)

    def snapshot(self, *, skip_large: bool = False) -> Snapshot:
        """Everything that would be committed now. Snapshots that nobody asked for skip what would bloat git."""
        taken = snapshot(self.git, lambda path: self.leaves_out(path) or (skip_large and self.is_large(path)))
        return taken._replace(left_out=[path for path in taken.left_out if not self._is_ours(path)])

    def is_large(self, path: str) -> bool:
        file = self.feature.worktree / path
        return file.is_file() and not file.is_symlink() and file.stat().st_size > LARGE_FILE_BYTES

    def leaves_out(self, path: str) -> bool:
        return self._is_ours(path) or self.byproducts.unchanged(path) or self._is_placeholder(path)

    @contextmanager
    def noting_byproducts(self, *, always: bool = False) -> Iterator[None]:
        """Before work begins, what a script changes is not the feature's. Later it is, and the review shows it."""
        if self.feature.phase not in PREPARING and not always:
            yield
            return
        work = set(self.git.changed_paths("HEAD", self.snapshot().tree)) if self._dirty_paths() else set()
        try:
            yield
        finally:
            if self.exists:
                self.byproducts.add(self._dirty_paths() - work)

    def _dirty_paths(self) -> set[str]:
        listed = self.git.status("--untracked-files=all")
        return {entry[3:] for entry in listed}

    def _is_ours(self, path: str) -> bool:
        # They are excluded already, but a .gitignore can overrule that.
        return (
            path == self.feature.status_file
            or path.startswith(f"{requests.FOLDER}/")
            or path.endswith(TEMPORARY)
        )

    def _is_placeholder(self, path: str) -> bool:
        """While a sandboxed command runs, empty read-only files stand in for dotfiles it must not create."""
        if not path.startswith(".") or not os.path.lexists(file := self.feature.worktree / path):
            return False
        found = file.lstat()
        return found.st_size == 0 and not (stat.S_ISREG(found.st_mode) and found.st_mode & stat.S_IWUSR)
