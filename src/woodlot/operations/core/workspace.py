"""A feature's worktree together with its repository's settings, and the environment that it was started with."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from woodlot.model.checks.toolchains import Commands
from woodlot.model.errors import BadInput, CheckError, NotFound, OffBranch, WoodlotError, WrongState
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.names import command
from woodlot.model.features.record import Checks, Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.settings.config import Config
from woodlot.model.shared_names import REQUEST_FOLDER
from woodlot.model.transitions.phases import refuse_half_created
from woodlot.operations.core.fleet import Fleet, on_host_error, repository_gone
from woodlot.operations.core.operation import operation
from woodlot.store import ownership
from woodlot.store.generated_files import GeneratedFiles
from woodlot.store.settings import CONFIG_FILE, Settings, read_settings, settings_from
from woodlot.system import environment, files, git_recovery, remotes
from woodlot.system.detection import detect_commands
from woodlot.system.files import TEMPORARY
from woodlot.system.fork_point import commits_made, fork_point
from woodlot.system.git import Git, null_terminated
from woodlot.system.git_damage import find_damage
from woodlot.system.snapshot import Entry, Snapshot, raw_diff, snapshot, stage
from woodlot.system.worktrees import command_to_return_to_branch

LARGE_FILE_BYTES = 20_000_000
Change = Callable[[Feature], Feature]  # of a record


class MemberSite(NamedTuple):
    """The checkout of one of a group's repositories."""

    name: str
    folder: Path
    ports: Mapping[str, int]


class Site(NamedTuple):
    """Where scripts run: a feature's worktree, or a fresh checkout that shares nothing with it."""

    folder: Path
    ports: Mapping[str, int]
    owner: str  # the tag of the processes that are started there
    compose_project: str
    group: tuple[MemberSite, ...] = ()  # this checkout and those beside it, if the feature spans repositories


class Workspace:
    """One feature as an operation works on it: its record, worktree, settings and files.

    A feature across repositories has a workspace for each, and `members` leads from any of them to all.
    """

    def __init__(self, fleet: Fleet, feature: Feature) -> None:
        self.fleet = fleet
        self.feature = feature
        self.repository = fleet.repository(feature)
        self.files = fleet.files(feature)
        self.holds_slot = False  # it is in a check ahead or a measurement, which has a check slot throughout
        self.sandbox_works: bool | None = None  # None until it has been tried
        self._warned: set[str] = set()
        self.hook_settings: tuple[float, str] | None = (
            None  # when git's config changed, and its hook settings
        )
        self.from_direnv: dict[Path, dict[str, str]] = {}  # by folder, as an .envrc can be slow
        self._group: list[Workspace] = []  # filled on first use, and shared by its members

    @property
    def members(self) -> "list[Workspace]":
        """A workspace for each of the feature's repositories, the lead's first. This is one of them."""
        if not self.feature.group:
            return [self]
        if not self._group:
            for feature in self.fleet.members(self.feature):
                member = self if feature.id == self.feature.id else Workspace(self.fleet, feature)
                member._group = self._group
                self._group.append(member)
        return self._group

    @property
    def lead(self) -> "Workspace":
        """The member that has the agent, the task and the comments."""
        return self if self.feature.is_lead else self.members[0]

    @property
    def others(self) -> "list[Workspace]":
        """The members other than this one."""
        return [member for member in self.members if member is not self]

    @property
    def set_up_order(self) -> "list[Workspace]":
        """The members in the order in which to set them up. The lead is last, as it usually depends on the others."""
        lead, *others = self.members
        return [*others, lead]

    def checkouts_around(self, checkout: Path) -> "list[tuple[Workspace, Path]]":
        """Return each member with its checkout, given this one's: the worktree, or a fresh checkout."""
        if not self.feature.group:
            return [(self, checkout)]
        if checkout == self.feature.worktree:
            return [(member, member.feature.worktree) for member in self.members]
        outer_folder = self.feature.outer_folder(checkout)
        return [(member, outer_folder / member.feature.member.path) for member in self.members]

    @contextmanager
    def labelling_errors(self) -> Iterator[None]:
        """Have an error of the block say which repository it is about, if the feature has several."""
        try:
            yield
        except WoodlotError as error:
            error.message = self.feature.labelled(error.message)
            raise

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.fleet.warn(text)

    def update(self, change: Change, *, did: str = "", anyway: bool = False, why: str = "") -> Feature:
        """Apply `change` to the feature's current record, keep the result in `self.feature`, and return it."""
        self.feature = self.fleet.update(self.feature, change, did=did, anyway=anyway, why=why)
        self._reload_others()
        return self.feature

    def update_members(
        self,
        changes: "Iterable[tuple[Workspace, Change]]",
        *,
        did: str = "",
        anyway: bool = False,
        why: str = "",
    ) -> Feature:
        """Apply each change to its member's record, all in one write, and return this member's record."""
        by_member: dict[Workspace, list[Change]] = {}
        for member, change in changes:
            by_member.setdefault(member, []).append(change)

        with self.fleet.registry.transaction() as registry:
            for member, own_changes in by_member.items():
                feature = registry.current(member.feature)
                for change in own_changes:
                    feature = change(feature)
                member.feature = registry.put(feature)
            if did:
                self.fleet.note(registry, self.feature, did, anyway=anyway, why=why)
        return self.reload() if self.feature.group else self.feature

    def update_all(self, change: Change, *, did: str = "") -> Feature:
        """Apply the same change to every member's record, in one write, and return this member's."""
        return self.update_members([(member, change) for member in self.members], did=did)

    def reload(self) -> Feature:
        """Read the feature's record again, and return it."""
        self.feature = self.fleet.current(self.feature)
        self._reload_others()
        return self.feature

    def _reload_others(self) -> None:
        for member in self._group:
            if member is not self:
                member.feature = self.fleet.current(member.feature)

    @cached_property
    def log(self) -> Path:
        """The file that scripts write their output to. A measurement sets another."""
        return self.files.log

    @cached_property
    def settings(self) -> Settings:
        """The repository's settings or, if the main checkout has lost its config, the copy that the feature kept."""
        settings = read_settings(self.fleet.home, self.repository, self.feature.base_branch)
        if settings.text is not None:
            return settings

        # The main checkout may be on another branch, and the checks must not vanish with its config.
        kept = files.read_text(self.files.settings)
        if kept is None:
            return settings
        self.warn_once(
            f"{CONFIG_FILE} is gone from the main checkout, so {self.feature.name} keeps the one it had"
        )
        return settings_from(self.fleet.home, kept, self.files.settings)._replace(commands={})

    def keep_settings(self) -> None:
        """Save a copy of the repository's config with the feature. Call this only once its commands are trusted."""
        if self.settings.text is not None:
            files.write_if_changed(self.files.settings, self.settings.text.encode())

    @cached_property
    def launch_environment(self) -> dict[str, str]:
        """The environment of the command that started the feature, whoever is calling now."""
        return (
            environment.with_stale_paths_replaced(self.files.environment(), self.fleet.env) or self.fleet.env
        )

    def take_environment(self) -> None:
        """Save the caller's environment as the one that the feature's scripts and agent run with from now on."""
        if not self.feature.finished:
            self.files.save_environment({}, "agent")
            for member in self.members:
                member.files.save_environment(self.fleet.env)

    @property
    def site(self) -> Site:
        """The feature's own worktree, as a place to run scripts."""
        records = {member: member.feature for member in self.members}
        sites = {
            member: Site(feature.worktree, feature.ports, feature.id, feature.compose_project)
            for member, feature in records.items()
        }
        return as_group(sites)[self]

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

    @property
    def baseline_checks(self) -> Checks:
        """The baseline's commands: set-up, and `baseline_command` or else the validation command."""
        script = self.config.baseline_command
        return Checks(self.setup_script, self.validation_command if script is None else script)

    def checks_once_landed(self, commit: str) -> Checks | None:
        """Return the commands that would apply if the target had that commit or tree, or None if there is no check."""
        checks = self.commands_once_landed(commit)
        return checks if checks.validation else None

    def commands_once_landed(self, commit: str) -> Checks:
        """Return the set-up and the validation command for that commit or tree. Either may be empty."""
        config = self.config_once_landed(commit)
        setup, validation = config.setup_script, config.validation_command
        if setup is None or validation is None:
            detected = detect_commands(self.repository.git, commit, own_check=bool(validation))
            setup = detected.setup if setup is None else setup
            validation = detected.validation if validation is None else validation
        return Checks(setup, validation)

    def config_once_landed(self, commit: str) -> Config:
        """Return the settings that would apply if the target had that commit or tree."""
        return self._config_in(commit) or self.config

    def _config_in(self, commit: str) -> Config | None:
        """Return the settings of a commit or tree, if it has another config than the main checkout's last commit."""
        feature, git = self.feature, self.repository.git
        revisions = [commit, "HEAD"]
        if landing_verb(feature) == "pr" and git.is_ancestor(feature.base_commit, "HEAD"):
            revisions.append(feature.base_commit)  # the forge's merge will have the newer one
        names = "".join(f"{revision}:{CONFIG_FILE}\n" for revision in revisions)
        blob, *known_blobs = git.text("cat-file", "--batch-check=%(objectname)", stdin=names).split("\n")
        is_missing = blob.endswith(" missing")
        if blob in known_blobs or (is_missing and known_blobs[0].endswith(" missing")):
            return None
        if is_missing and not self._has_deleted(commit, CONFIG_FILE):
            return None
        try:
            text = None if is_missing else git.read_text_blob(blob)
            return settings_from(self.fleet.home, text, Path(CONFIG_FILE)).config
        except BadInput as error:
            raise CheckError(
                f"it would leave woodlot's settings broken: {error.message}", hint=error.hint
            ) from None

    def config_at(self, site: Site) -> Config:
        """Return the settings that a fresh checkout's commit would bring, or at any other site the present ones."""
        if not self._is_fresh_checkout(site):
            return self.config
        if files.read_text(site.folder / CONFIG_FILE) == self.settings.text:
            return self.config
        return self.config_once_landed(self.repository.git.at(site.folder).head())

    def own_copy_at(self, site: Site, path: Path) -> Path:
        """Return the path that stands for a file of the main checkout at `site`.

        A fresh checkout has the file as its commit does, which may have deleted it. Only what that commit knows
        nothing of comes from the main checkout. A worktree's copy is never used, since its agent could change it
        without a review.
        """
        root = self.repository.root
        name = os.path.relpath(path, root)
        if not self._is_fresh_checkout(site) or name.startswith("../"):
            return path
        copy = site.folder / name
        if copy.is_file() or self._has_deleted(self.repository.git.at(site.folder).head(), name):
            return copy
        return path

    def _is_fresh_checkout(self, site: Site) -> bool:
        return site.folder not in (self.feature.worktree, self.repository.root)

    def _has_deleted(self, commit: str, path: str) -> bool:
        """Whether a commit or tree, which lacks this file, once had it while the main checkout still tracks it."""
        git = self.repository.git
        if not git.resolve(f"HEAD:{path}"):
            return False
        ancestry = commit if git.resolve(f"{commit}^{{commit}}") else self.feature.base_commit
        flags = ["-1", "--full-history", ancestry, "--", path]
        return bool(git.text("--literal-pathspecs", "rev-list", *flags))

    @cached_property
    def _detected(self) -> Commands:
        """The commands detected from the project's files, at the target's tip or else the feature's base."""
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
        """Raise an error that says why, unless the feature's worktree is in place on this machine."""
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
            raise on_host_error(feature)
        if not self.repository.git_dir.is_dir():
            raise repository_gone(self.repository)

        if ownership.is_replaced(feature):
            raise ownership.replaced_error(feature)
        lost = "the link to git of " if feature.worktree.is_dir() else ""
        raise NotFound(
            f"{lost}the worktree of {feature.name} is gone from {feature.worktree}",
            hint=command("restore", feature.name),
        )

    @property
    def git(self) -> Git:
        """A git that runs in the feature's worktree. Raises if that is missing."""
        self.require_worktree()
        return self.repository.git.at(self.feature.worktree)

    @property
    def landing_git(self) -> Git:
        """A git for merges towards the target.

        It runs in a checkout, where git finds attributes and merge drivers.
        """
        root, git_dir = self.repository.root, self.repository.git_dir
        if self.repository.bare:
            return self.repository.git if self.feature.host else self.git
        return self.repository.git.in_folder(root, GIT_DIR=str(git_dir), GIT_WORK_TREE=str(root))

    @property
    def gate_git(self) -> Git:
        """A git on this machine for committing and pushing what was approved, even for a hosted feature."""
        return self.landing_git if self.feature.host else self.git

    def require_own_branch(self) -> None:
        branch = self.feature.branch
        if self.git.current_branch() != branch:
            raise OffBranch(
                f"the worktree of {self.feature.name} is not on its branch {branch}",
                hint=command_to_return_to_branch(self.git, branch),
            )

    def parents(self) -> tuple[str, ...]:
        """Return the parents of a commit made now: HEAD and, during a merge, MERGE_HEAD."""
        git = self.git
        merging = git.resolve("MERGE_HEAD") if git.path("MERGE_HEAD").exists() else None
        if merging:
            return git.head(), merging
        return (git.head(),)

    def fork_point(self, *tips: str, recorded: str = "") -> str:
        """Return the commit that the feature's change, with these tips, is measured from.

        `recorded` is the base that the feature had then, if the tips are from the past.
        """
        feature, git = self.feature, self.repository.git
        recorded = recorded or feature.base_commit
        if set(tips) <= {recorded}:
            return recorded
        return fork_point(
            git,
            tips,
            recorded=recorded,
            target=git.tip(feature.target),
            upstreams=self.upstream_tips(feature.target),
            made_here=self.commits_made,
        )

    def upstream_tips(self, target: str) -> list[str]:
        """Return the commits that the target's remote-tracking branches point to."""
        return remotes.upstream_tips(self.repository.git, target, self.feature.base_branch)

    def took_from_upstream(self, base: str, tip: str) -> bool:
        """Whether all that `base` has and the target's `tip` lacks was taken in from its upstream, as by a pull."""
        git = self.repository.git
        if base == tip:
            return False
        upstreams = self.upstream_tips(self.feature.target)
        if not upstreams or git.is_ancestor(base, tip):
            return False
        if git.commits("--no-merges", base, without=[tip, *upstreams]):
            return False
        # A recorded base that the upstream has was the target's once, and the target has dropped it.
        return base != self.feature.base_commit or bool(git.commits(base, without=upstreams))

    def commits_made(self) -> set[str]:
        """Return the commits that were made in this feature, according to the reflogs."""
        branch = f"refs/heads/{self.feature.branch}"
        # The worktree's reflog outlasts a stay in the trash, and the branch's outlasts a deleted folder.
        if self.exists:
            return commits_made(self.git, "HEAD", branch)
        return commits_made(self.repository.git, branch)

    @cached_property
    def generated_files(self) -> GeneratedFiles:
        """The record of the files that scripts have generated in the worktree."""
        return GeneratedFiles(self.files.generated_files, self.feature.worktree)

    def snapshot(self, *, store_large: bool = False) -> Snapshot:
        """Return a tree of everything that would be committed now.

        Large files would bloat git, so they are stored only with `store_large`, as for a submission.
        """
        return self.snapshot_without(self._is_left_out, store_large=store_large)

    def snapshot_without(self, leave_out: Callable[[str], bool], *, store_large: bool = False) -> Snapshot:
        """Return a snapshot of the worktree without woodlot's own files and those that `leave_out` accepts."""
        git = self.git
        try:
            result = snapshot(
                git,
                lambda path: self.is_ours(path) or leave_out(path),
                lambda path: not store_large and self.is_large(path),
            )
        except WoodlotError as error:
            git_damage = find_damage(self.repository, self.feature.worktree, self.feature.branch)
            if git_damage:
                raise WrongState(
                    f"{git_damage.value} in the worktree of {self.feature.name}", hint="woodlot doctor --fix"
                ) from error
            raise
        return result._replace(left_out=[path for path in result.left_out if not self.is_ours(path)])

    def changed_since(self, tree: str) -> list[str]:
        """Return the paths at which the worktree's files differ from `tree`."""
        current = self.snapshot()
        paths = set(current.large)
        if current.tree != tree:
            paths.update(self.git.changed_paths(tree, current.tree))
        return sorted(paths)

    def nested_work(self, files_snapshot: Snapshot) -> list[str]:
        """Return the nested repositories and submodules with work that the snapshot does not hold."""
        return [
            path
            for path in files_snapshot.left_out
            if path.endswith("/") and not self.generated_files.unchanged(path)
        ]

    def index_differences(self, tree: str) -> list[Entry]:
        """Return an entry for each path at which the worktree's index differs from `tree`."""
        return raw_diff(self.git, "diff-index", "--cached", tree)

    def stage(self, tree: str) -> None:
        """Make the index match `tree`, and record which new files woodlot staged."""
        admin_dir = ownership.own_admin_dir(self.feature)
        if admin_dir:
            git_recovery.clear_index_lock(admin_dir)
        # Those that the index lacks are the files that woodlot adds, and not the agent.
        added = [entry.path for entry in self.index_differences(tree) if entry.status == "D"]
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
        if not ignored:
            return
        commits = (*self.parents(), self.feature.base_commit)
        uncommitted = [
            path for path in ignored if not any(self.git.resolve(f"{commit}:{path}") for commit in commits)
        ]
        if uncommitted:
            self.git.run(
                "update-index", "--force-remove", "-z", "--stdin", stdin=null_terminated(uncommitted)
            )
            self.files.save_staged(staged.difference(uncommitted))

    def is_large(self, path: str) -> bool:
        """Whether the worktree's file at this path is too large for a checkpoint."""
        file = self.feature.worktree / path
        return file.is_file() and not file.is_symlink() and file.stat().st_size > LARGE_FILE_BYTES

    def _is_left_out(self, path: str) -> bool:
        """Whether a snapshot omits this path, as an unchanged generated file or a sandbox's placeholder."""
        return self.generated_files.unchanged(path) or self.is_placeholder(path)

    def is_ours(self, path: str) -> bool:
        """Whether this path is one of the files that woodlot itself keeps in the worktree."""
        # They are excluded already, but a .gitignore can overrule that.
        return (
            path == self.feature.status_file
            or path.startswith(f"{REQUEST_FOLDER}/")
            or path.endswith(TEMPORARY)
        )

    def is_placeholder(self, path: str) -> bool:
        """Whether this is an empty, read-only placeholder for a dotfile that a sandboxed command must not create."""
        if not path.startswith("."):
            return False
        file = self.feature.worktree / path
        if not os.path.lexists(file):
            return False
        info = file.lstat()
        is_writable_file = stat.S_ISREG(info.st_mode) and info.st_mode & stat.S_IWUSR
        return info.st_size == 0 and not is_writable_file


def as_group(sites: Mapping[Workspace, Site]) -> dict[Workspace, Site]:
    """Return the sites of a feature's members, each with the folders and the ports of all."""
    group = tuple(
        MemberSite(member.feature.member.name, site.folder, site.ports)
        for member, site in sites.items()
        if member.feature.group
    )
    return {member: site._replace(group=group) for member, site in sites.items()}


@operation(JOB)
def saved_environment(fleet: Fleet, feature: Feature, *, for_forge: bool) -> dict[str, str]:
    """Return the environment for a background job on this feature: the saved one, in the current terminal.

    With `for_forge`, the one that was saved for talking to the forge comes first.
    """
    files = fleet.files(feature)
    saved = files.environment("forge") if for_forge else {}
    if not saved:
        saved = files.environment()
    return environment.with_current_terminal(saved, fleet.env) if saved else dict(fleet.context.env)
