"""A feature's worktree, seen through its repository's settings."""

import os
import stat
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from woodlot.model.checks.toolchains import Commands
from woodlot.model.errors import NotFound, WoodlotError, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Checks, Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.settings.config import Config
from woodlot.model.shared_names import REQUEST_FOLDER
from woodlot.model.transitions.phases import refuse_half_created
from woodlot.operations.core.fleet import Fleet, elsewhere, repository_gone
from woodlot.operations.core.operation import operation
from woodlot.store import ownership
from woodlot.store.generated_files import GeneratedFiles
from woodlot.store.settings import CONFIG_FILE, Settings, read_settings, settings_from
from woodlot.system import environment, files, git_recovery, remotes
from woodlot.system.detection import detect_commands
from woodlot.system.files import TEMPORARY
from woodlot.system.fork_point import commits_made, fork_point
from woodlot.system.git import Git, null_terminated
from woodlot.system.git_damage import damage
from woodlot.system.snapshot import Snapshot, raw_diff, snapshot, stage
from woodlot.system.worktrees import way_back_to_branch

LARGE_FILE_BYTES = 20_000_000


class Site(NamedTuple):
    """Where scripts run: a feature's worktree, or a fresh checkout that shares nothing with it."""

    folder: Path
    ports: Mapping[str, int]
    owner: str  # the tag of the processes that are started there
    compose_project: str


class Workspace:
    def __init__(self, fleet: Fleet, feature: Feature) -> None:
        self.fleet = fleet
        self.feature = feature
        self.repository = fleet.repository(feature)
        self.files = fleet.files(feature)
        self.ahead = False  # it is in a check ahead, which holds a check slot from start to end
        self.sandbox_works: bool | None = None  # None until it has been tried
        self._warned: set[str] = set()
        self.hook_settings: tuple[float, str] | None = None  # git's, and when its config was written
        self.from_direnv: dict[Path, dict[str, str]] = {}  # by folder, as an .envrc can be slow

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.fleet.warn(text)

    def update(self, change: Callable[[Feature], Feature], *, did: str = "", anyway: bool = False) -> Feature:
        self.feature = self.fleet.update(self.feature, change, did=did, anyway=anyway)
        return self.feature

    def reload(self) -> Feature:
        self.feature = self.fleet.current(self.feature)
        return self.feature

    @cached_property
    def settings(self) -> Settings:
        """If the main checkout has lost its config, as on another branch, the checks must not vanish with it."""
        found = read_settings(self.fleet.home, self.repository, self.feature.base_branch)
        if found.text is None and (kept := files.read_text(self.files.settings)) is not None:
            self.warn_once(
                f"{CONFIG_FILE} is gone from the main checkout, so {self.feature.name} keeps the one it had"
            )
            return settings_from(self.fleet.home, kept, self.files.settings)._replace(commands={})
        return found

    def keep_settings(self) -> None:
        """Only once their commands have been accepted."""
        if self.settings.text is not None:
            files.write_if_changed(self.files.settings, self.settings.text.encode())

    @cached_property
    def launch_environment(self) -> dict[str, str]:
        """That of the command that started the feature, whoever is calling now."""
        return environment.revived(self.files.environment(), self.fleet.env) or self.fleet.env

    def take_environment(self) -> None:
        """From now on the feature's scripts and agent run with the caller's."""
        if not self.feature.finished:
            self.files.save_environment({}, "agent")
            self.files.save_environment(self.fleet.env)

    @property
    def site(self) -> Site:
        return Site(self.feature.worktree, self.feature.ports, self.feature.id, self.feature.compose_project)

    @property
    def checks(self) -> Checks:
        return Checks(self.setup_script, self.validation_command)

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

    def checks_detected_in(self, commit: str) -> Checks | None:
        """Return the commands that would apply if the target had that commit or tree, or None if none would check it."""
        setup, validation = self.config.setup_script, self.config.validation_command
        if setup is None or validation is None:
            detected = detect_commands(self.repository.git, commit, own_check=bool(validation))
            setup = detected.setup if setup is None else setup
            validation = detected.validation if validation is None else validation
        return Checks(setup, validation) if validation else None

    @cached_property
    def _detected(self) -> Commands:
        feature, git = self.feature, self.repository.git
        latest = git.tip(feature.target) if feature.base_branch == feature.target else None
        return detect_commands(
            git, latest or feature.base_commit, own_check=bool(self.config.validation_command)
        )

    @property
    def exists(self) -> bool:
        """Whether the feature's own worktree is at its path."""
        feature = self.feature
        return (
            not (feature.finished or feature.host)
            and ownership.is_in_place(feature)
            and self.repository.git_dir.is_dir()
        )

    def require_worktree(self) -> None:
        feature = self.feature
        if feature.finished:
            raise NotFound(
                f"{feature.name} has been removed",
                hint=f"`{command('restore', feature.name)}` brings it back, for as long as the trash has it",
            )
        refuse_half_created(feature)
        if self.exists:
            return
        if feature.host:
            raise elsewhere(feature)
        if not self.repository.git_dir.is_dir():
            raise repository_gone(self.repository)
        if ownership.is_replaced(feature):
            raise ownership.replaced(feature)
        lost = "the link to git of " * feature.worktree.is_dir()
        raise NotFound(
            f"{lost}the worktree of {feature.name} is gone from {feature.worktree}",
            hint=command("restore", feature.name),
        )

    @property
    def git(self) -> Git:
        self.require_worktree()
        return self.repository.git.at(self.feature.worktree)

    @property
    def landing_git(self) -> Git:
        """For merges towards the target: git finds attributes and merge drivers only from a checkout."""
        root, git_dir = self.repository.root, self.repository.git_dir
        if self.repository.bare:
            return self.repository.git if self.feature.host else self.git
        return self.repository.git.in_folder(root, GIT_DIR=str(git_dir), GIT_WORK_TREE=str(root))

    @property
    def gate_git(self) -> Git:
        """For committing and pushing what was approved, which is done here wherever the worktree is."""
        return self.landing_git if self.feature.host else self.git

    def require_own_branch(self) -> None:
        branch = self.feature.branch
        if self.git.current_branch() != branch:
            raise WrongState(
                f"the worktree of {self.feature.name} is not on its branch {branch}",
                hint=way_back_to_branch(self.git, branch),
            )

    def parents(self) -> tuple[str, ...]:
        """What a commit made now would descend from."""
        git = self.git
        merging = git.resolve("MERGE_HEAD") if git.path("MERGE_HEAD").exists() else None
        return (git.head(), *filter(None, [merging]))

    def fork_point(self, *tips: str) -> str:
        """The commit that the feature's change is measured from."""
        feature, git = self.feature, self.repository.git
        if set(tips) <= {feature.base_commit}:
            return feature.base_commit
        return fork_point(
            git,
            tips,
            recorded=feature.base_commit,
            target=git.tip(feature.target),
            upstreams=self.upstream_tips(feature.target),
            made_here=self.commits_made,
        )

    def upstream_tips(self, target: str) -> list[str]:
        return remotes.upstream_tips(self.repository.git, target, self.feature.base_branch)

    def took_from_upstream(self, base: str, tip: str) -> bool:
        """Whether all that `base` has and the target's `tip` lacks was taken in from its upstream, as by a pull."""
        git = self.repository.git
        upstreams = self.upstream_tips(self.feature.target) if base != tip else []
        if (
            not upstreams
            or git.is_ancestor(base, tip)
            or git.commits("--no-merges", base, without=[tip, *upstreams])
        ):
            return False
        # A recorded base that the upstream has was the target's once, and the target has dropped it.
        return base != self.feature.base_commit or bool(git.commits(base, without=upstreams))

    def commits_made(self) -> set[str]:
        """By the reflogs. The worktree's own outlasts a stay in the trash, and the branch's a deleted folder."""
        branch = f"refs/heads/{self.feature.branch}"
        return (
            commits_made(self.git, "HEAD", branch)
            if self.exists
            else commits_made(self.repository.git, branch)
        )

    @cached_property
    def byproducts(self) -> GeneratedFiles:
        return GeneratedFiles(self.files.byproducts, self.feature.worktree)

    def snapshot(self, *, store_large: bool = False) -> Snapshot:
        """Everything that would be committed now. Only a submission stores what would bloat git."""
        return self.snapshot_without(self.leaves_out, store_large=store_large)

    def snapshot_without(self, leave_out: Callable[[str], bool], *, store_large: bool = False) -> Snapshot:
        git = self.git
        try:
            taken = snapshot(
                git,
                lambda path: self.is_ours(path) or leave_out(path),
                lambda path: not store_large and self.is_large(path),
            )
        except WoodlotError as problem:
            if harm := damage(self.repository, self.feature.worktree, self.feature.branch):
                raise WrongState(
                    f"{harm.value} in the worktree of {self.feature.name}", hint="woodlot doctor --fix"
                ) from problem
            raise
        return taken._replace(left_out=[path for path in taken.left_out if not self.is_ours(path)])

    def changed_since(self, tree: str) -> list[str]:
        """The paths where the worktree's files are not those of `tree`."""
        taken = self.snapshot()
        return sorted(
            {*taken.large, *(self.git.changed_paths(tree, taken.tree) if taken.tree != tree else ())}
        )

    def nested_work(self, taken: Snapshot) -> list[str]:
        """The nested repositories and submodules whose files no tree of ours holds."""
        return [path for path in taken.left_out if path.endswith("/") and not self.byproducts.unchanged(path)]

    def stage(self, tree: str) -> None:
        if admin_dir := ownership.own_admin_dir(self.feature):
            git_recovery.clear_index_lock(admin_dir)
        # Those that the index lacks are the files that woodlot adds, and not the agent.
        added = [
            entry.path for entry in raw_diff(self.git, "diff-index", "--cached", "--diff-filter=D", tree)
        ]
        if added:
            self.files.save_staged(self.files.staged().union(added))
        stage(self.git, tree)

    def unstage_ignored(self) -> None:
        """Unstage the new files that woodlot has staged and git now ignores. `git add -f` still brings one back."""
        staged = self.files.staged()
        if not staged:
            return
        ignored = staged.intersection(
            self.git.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        )
        uncommitted = [
            path
            for path in ignored
            if not any(self.git.resolve(f"{parent}:{path}") for parent in self.parents())
        ]
        if uncommitted:
            self.git.run(
                "update-index", "--force-remove", "-z", "--stdin", stdin=null_terminated(uncommitted)
            )
            self.files.save_staged(staged.difference(uncommitted))

    def is_large(self, path: str) -> bool:
        file = self.feature.worktree / path
        return file.is_file() and not file.is_symlink() and file.stat().st_size > LARGE_FILE_BYTES

    def leaves_out(self, path: str) -> bool:
        return self.byproducts.unchanged(path) or self.is_placeholder(path)

    def is_ours(self, path: str) -> bool:
        # They are excluded already, but a .gitignore can overrule that.
        return (
            path == self.feature.status_file
            or path.startswith(f"{REQUEST_FOLDER}/")
            or path.endswith(TEMPORARY)
        )

    def is_placeholder(self, path: str) -> bool:
        """While a sandboxed command runs, empty read-only files stand in for dotfiles it must not create."""
        if not path.startswith(".") or not os.path.lexists(file := self.feature.worktree / path):
            return False
        found = file.lstat()
        return found.st_size == 0 and not (stat.S_ISREG(found.st_mode) and found.st_mode & stat.S_IWUSR)


# FOLDED IN: The environment that a feature was started with, for the processes that work on it later.


@operation(JOB)
def saved_environment(fleet: Fleet, feature: Feature, *, for_forge: bool) -> dict[str, str]:
    """What woodlot's own processes work on a feature with, in the present terminal."""
    files = fleet.files(feature)
    saved = (for_forge and files.environment("forge")) or files.environment()
    return environment.in_terminal(saved, fleet.env) if saved else dict(fleet.context.env)
