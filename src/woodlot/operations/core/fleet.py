"""What every operation works through: the registry, the locks, the caller and a way to report progress."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from woodlot.model.errors import NotFound, WoodlotError, WrongState
from woodlot.model.features.history import Actor, history_entry
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command, landing_command
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import LOOK
from woodlot.operations.core.caller import Caller, identify_caller
from woodlot.operations.core.context import Context, Reporter
from woodlot.store import migrate
from woodlot.store.damage import DamagedFile
from woodlot.store.feature_files import FeatureFiles
from woodlot.store.registry import Damaged, Registry, Transaction
from woodlot.system import clock, environment, folders, git_recovery, locks
from woodlot.system.programs import Killed
from woodlot.system.repository import Repository, find_repository

if TYPE_CHECKING:
    from woodlot.model.spawning.queue import QueuedTask
    from woodlot.store.backlog import BacklogFile

_WARNINGS_KEPT = 100  # a limit, because the supervisor never collects its warnings


class Fleet:
    """The features of one fleet folder, as one caller sees and changes them, one operation at a time."""

    def __init__(self, context: Context, report: Reporter | None = None) -> None:
        self.context = context
        self.home = context.home
        self.env = environment.inherited(context.env)  # for the programs that it runs
        self.registry = Registry(self.home)
        self.report = report or Reporter()
        self._warnings: deque[str] = deque(maxlen=_WARNINGS_KEPT)
        self._operation_depth = 0  # how many operations are under way, one inside another
        self._acting_for: Actor | None = None
        self.began = time.time()
        self.results_since = 0.0  # a check that ran before this does not count
        self._feature_locks: dict[str, locks.Lock] = {}  # those that this operation holds, by key

    @cached_property
    def caller(self) -> Caller:
        """The person or agent that is calling, identified on first use."""
        features = []
        with suppress(Damaged):  # variables still identify an agent, which `doctor --fix` needs
            features = self.registry.read().unfinished()
        return identify_caller(self.context, features)

    @cached_property
    def backlog(self) -> "BacklogFile":
        """The file that holds the queued tasks."""
        from woodlot.store.backlog import BacklogFile  # slow, and most commands find no queue

        return BacklogFile(self.home)

    def queued_items(self, *, abandoned_too: bool = False) -> "list[QueuedTask]":
        """Return the queued tasks that have not become features yet.

        A damaged queue counts as empty, with a warning, so that it stops only the commands that change or serve it.
        """
        if not self.home.backlog.exists():
            return []
        try:
            items = self.backlog.read().items
        except DamagedFile as error:
            warning = f"{error.message}. No queued task shows or starts until `{error.hint}`"
            if warning not in self._warnings:
                self.warn(warning)
            return []

        contents = self.registry.read()
        started = {feature.id for feature in contents.features.values()} | contents.unreadable_ids()
        return [item for item in items if item.id not in started and (abandoned_too or not item.abandoned_at)]

    def permit(self, verb: str, feature: Feature | None = None) -> None:
        """Raise NotPermitted unless the caller may run `verb`, on `feature` if one is given."""
        if verb != LOOK:  # anyone may look, so the caller need not be identified
            self.caller.permit(verb, feature)

    def prepare_home(self, *, create: bool) -> None:
        """Make the fleet folder private and up to date. Without `create`, a missing one stays missing."""
        # A confined caller cannot write there, and damage is for the command that meets it to report.
        with suppress(OSError, WoodlotError):
            if create:
                self.home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.home.path.is_dir():
                folders.make_private(self.home.path)
                migrate.upgrade_folder(self.home, lambda: self.registry.read().unfinished())

    @contextmanager
    def inside_operation(self) -> Iterator[bool]:
        """Mark the block as an operation, and yield whether it is the outermost one."""
        self._operation_depth += 1
        try:
            yield self._operation_depth == 1
        finally:
            self._operation_depth -= 1

    def warn(self, text: str) -> None:
        """Show a warning now, and keep it for the operation's result."""
        self._warnings.append(text)
        self.report.warn(text)

    def keep_warnings(self, warnings: Iterable[str]) -> None:
        """Add warnings that were given elsewhere, by work on this caller's behalf, to the result."""
        self._warnings.extend(warnings)

    def take_warnings(self) -> tuple[str, ...]:
        """Return the warnings so far, without duplicates, and forget them."""
        warnings = tuple(dict.fromkeys(self._warnings))
        self._warnings.clear()
        return warnings

    @property
    def cwd(self) -> Path:
        if self.context.cwd is None:
            raise NotFound("the current folder no longer exists", hint="cd to another one")
        return self.context.cwd

    def repository(self, feature: Feature) -> Repository:
        return Repository(Path(feature.repo), Path(feature.git_dir), self.env)

    def repository_at(self, folder: Path) -> Repository:
        return find_repository(folder, self.env)

    def files(self, feature: Feature) -> FeatureFiles:
        return FeatureFiles(self.home.feature(feature.id))

    def local_features(self) -> list[Feature]:
        """Return the unfinished features whose worktrees are on this machine."""
        return [feature for feature in self.registry.read().unfinished() if not feature.host]

    def current(self, feature: Feature) -> Feature:
        """Return the feature's record as it is in the registry now."""
        return self.registry.read().current(feature)

    def members(self, feature: Feature) -> list[Feature]:
        """Return the record of each of a feature's repositories, the lead's first. `feature` stands for its own.

        Raise if one of them is lost, since nothing may be done to only a part of a group.
        """
        if not feature.group:
            return [feature]
        records = {member.id: member for member in self.registry.read().members(feature)}
        records[feature.id] = feature
        if feature.finished:
            missing_ids = {member.id for member in feature.group} - records.keys()
            records |= self.registry.archived(missing_ids)

        for member in feature.group:
            if member.id not in records:
                raise WrongState(
                    f"the record of {feature.name} in {member.name} is damaged or lost",
                    hint="woodlot doctor --fix",
                )
        return [records[member.id] for member in feature.group]

    def lead(self, feature: Feature) -> Feature:
        """Return the record that stands for the whole feature."""
        return feature if feature.is_lead else self.members(feature)[0]

    def update(
        self,
        feature: Feature,
        change: Callable[[Feature], Feature],
        *,
        did: str = "",
        anyway: bool = False,
        why: str = "",
    ) -> Feature:
        """Apply `change` to the feature's current record in one transaction, and return the new record.

        `did` is a command to add to the feature's history in the same write, and `why` is its reason.
        """
        with self.registry.transaction() as registry:
            feature = registry.put(change(registry.current(feature)))
            if did:
                self.note(registry, feature, did, anyway=anyway, why=why)
        return feature

    def record(self, feature: Feature, did: str, *, anyway: bool = False) -> None:
        """Add the command `did` to the feature's history, without changing its record."""
        self.update(feature, lambda same: same, did=did, anyway=anyway)

    def note(
        self,
        registry: Transaction,
        feature: Feature,
        did: str,
        *,
        anyway: bool = False,
        why: str = "",
        commit: str = "",
    ) -> None:
        """Add the command `did` to the feature's history, within an open transaction."""
        actor = self._acting_for or self.caller.actor
        entry = history_entry(did, actor, feature, clock.now(), anyway=anyway, why=why, commit=commit)
        registry.note(feature, entry)

    @contextmanager
    def acting_for(self, actor: Actor) -> Iterator[None]:
        """Attribute the history entries of the block to `actor`. This grants no permission."""
        previous = self._acting_for
        self._acting_for = actor
        try:
            yield
        finally:
            self._acting_for = previous

    def acting_as_woodlot(self) -> AbstractContextManager[None]:
        """Attribute the history entries of the block to woodlot, for what it decides during anybody's command."""
        return self.acting_for(Actor("woodlot", "woodlot", self.context.via))

    @contextmanager
    def working_on(self, feature: Feature, purpose: Purpose) -> Iterator[Feature]:
        """Lock the feature, and yield its current record. Refuse if another operation on it was left half done.

        Every member of a group is locked, in the order of their keys.
        """
        with ExitStack() as held:
            members = self.registry.read().members(feature) or [feature]
            for member in sorted(members, key=lambda member: member.key):
                held.enter_context(self.lock_name(member.key, self.repository(member), purpose))
            feature = self.current(feature)
            for member in self.registry.read().members(feature):
                _refuse_if_interrupted(member, purpose)
            yield feature

    @contextmanager
    def lock_name(self, key: str, repository: Repository, purpose: Purpose) -> Iterator[None]:
        """Hold the lock of the feature with this key, which need not exist yet.

        Meanwhile, `list` shows `purpose` as the feature's state.
        """
        with self.lock(self.home.feature_lock(key), repository, purpose) as held:
            self._feature_locks[key] = held
            try:
                yield
            finally:
                del self._feature_locks[key]

    def is_locked_by_another(self, feature: Feature) -> bool:
        """Whether some other operation holds the feature's lock."""
        if feature.key in self._feature_locks:
            return False
        return bool(locks.holder(self.home.feature_lock(feature.key)))

    @contextmanager
    def queued(self) -> Iterator[None]:
        """Show the features that this operation has locked as queued, during the block."""
        purposes = [(held, held.purpose) for held in self._feature_locks.values()]
        for held, _ in purposes:
            held.describe(Purpose.QUEUED)
        yield
        for held, purpose in purposes:
            held.describe(purpose)

    def distrust_earlier_results(self) -> None:
        """Reuse no check result from before this moment, as --no-cache asks."""
        self.results_since = time.time()

    @contextmanager
    def lock_repository(self, repository: Repository, part: str, purpose: str) -> Iterator[None]:
        """Hold the lock on one part of a repository, which all fleets share.

        To avoid deadlock, take a feature's lock first, then landing, commit-hooks, dead-trials and worktrees, in order.
        Take several repositories' landing locks in the order of their git directories.
        """
        if not repository.git_dir.is_dir():
            raise repository_gone(repository)
        with self.lock(repository.lock_path(part), repository, purpose):
            yield

    @contextmanager
    def lock(self, path: Path, repository: Repository, purpose: str) -> Iterator[locks.Lock]:
        """Hold a lock file, reporting any wait for it, and clean up git's state after a holder that was killed."""

        def announce(note: locks.LockNote) -> None:
            self.report.step(f"Waiting for process {note.process.pid} ({note.purpose})")

        with locks.lock(path, purpose, announce) as held:
            if held.killed:
                git_recovery.recover(repository, held.killed)
            began = time.time()
            try:
                yield held
            except Killed:  # only its git was killed, so no later command will know to clear up
                git_recovery.clear_locks(repository, began)
                raise


def _refuse_if_interrupted(feature: Feature, purpose: Purpose) -> None:
    """Raise if a merge, update or removal of the feature was cut short, unless `purpose` is to finish it."""
    if (
        feature.landing
        and feature.phase is Phase.REVIEW
        and purpose is not Purpose.MERGING
        and Path(feature.git_dir).is_dir()
    ):
        raise WrongState(
            f"a merge of {feature.name} was cut short",
            hint=landing_command("merge", feature, feature.landing.target),
        )

    if feature.updating and purpose not in (Purpose.UPDATING, Purpose.REMOVING):
        raise WrongState(f"an update of {feature.name} was cut short", hint=command("update", feature.name))
    if feature.removing and purpose is not Purpose.REMOVING:
        verb = "abandon" if feature.open else "clean"
        raise WrongState(f"{feature.name} is half removed", hint=command(verb, feature.name))


def repository_gone(repository: Repository) -> WoodlotError:
    """Return the error for a repository that is no longer at its recorded path."""
    return NotFound(
        f"the repository was moved or deleted from {repository.root}",
        hint="run `woodlot doctor --fix`, in its new place if it has one",
    )


def on_host_error(feature: Feature) -> WoodlotError:
    """Return the error for a command that needs a local worktree, when the feature's is on a host."""
    return WrongState(
        f"the worktree of {feature.name} is on {feature.host}",
        hint=f"`{command('run', feature.name)} -- COMMAND` runs a shell or an editor there",
    )
