"""What every operation works through: the registry, the locks, the caller and a way to report progress."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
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

_WARNINGS_KEPT = 100  # the supervisor never takes its own


class Fleet:
    """It serves one caller, and one operation at a time."""

    def __init__(self, context: Context, report: Reporter | None = None) -> None:
        self.context = context
        self.home = context.home
        self.env = environment.inherited(context.env)  # for the programs that it runs
        self.registry = Registry(self.home)
        self.report = report or Reporter()
        self._warnings: deque[str] = deque(maxlen=_WARNINGS_KEPT)
        self._operations = 0  # under way, one inside another
        self._acting_for: Actor | None = None
        self.began = time.time()
        self.results_since = 0.0  # a check that ran before this does not count
        self._feature_locks: dict[str, locks.Lock] = {}  # those that this operation holds, by key

    @cached_property
    def caller(self) -> Caller:
        features = []
        with suppress(Damaged):  # markers still tell an agent, and `doctor --fix` has to know
            features = self.registry.read().unfinished()
        return identify_caller(self.context, features)

    @cached_property
    def backlog(self) -> "BacklogFile":
        from woodlot.store.backlog import BacklogFile  # most commands find no queue

        return BacklogFile(self.home)

    def queued_items(self, *, abandoned_too: bool = False) -> "list[QueuedTask]":
        """Those that are no feature yet. A damaged queue has none, so that it stops only what changes or serves it."""
        if not self.home.backlog.exists():
            return []
        try:
            items = self.backlog.read().items
        except DamagedFile as problem:
            warning = f"{problem.message}. No queued task shows or starts until `{problem.hint}`"
            if warning not in self._warnings:
                self.warn(warning)
            return []
        contents = self.registry.read()
        started = {found.id for found in contents.features.values()} | contents.unreadable_ids()
        return [item for item in items if item.id not in started and (abandoned_too or not item.abandoned_at)]

    def permit(self, verb: str, feature: Feature | None = None) -> None:
        if verb != LOOK:  # which saves finding out who is calling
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
        """Yields whether this is the one that the front end called."""
        self._operations += 1
        try:
            yield self._operations == 1
        finally:
            self._operations -= 1

    def warn(self, text: str) -> None:
        """Say it now, and keep it for the result."""
        self._warnings.append(text)
        self.report.warn(text)

    def keep_warnings(self, said: Iterable[str]) -> None:
        """Those that work on this caller's behalf has given."""
        self._warnings.extend(said)

    def take_warnings(self) -> tuple[str, ...]:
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
        return self.registry.read().current(feature)

    def update(
        self, feature: Feature, change: Callable[[Feature], Feature], *, did: str = "", anyway: bool = False
    ) -> Feature:
        """`did` is the command to put in the feature's history, in the same write."""
        with self.registry.transaction() as registry:
            feature = registry.put(change(registry.current(feature)))
            if did:
                self.note(registry, feature, did, anyway=anyway)
        return feature

    def record(self, feature: Feature, did: str, *, anyway: bool = False) -> None:
        """For a deed that changes no record."""
        self.update(feature, lambda same: same, did=did, anyway=anyway)

    def note(self, registry: Transaction, feature: Feature, did: str, *, anyway: bool = False) -> None:
        actor = self._acting_for or self.caller.actor
        registry.note(feature, history_entry(did, actor, feature, clock.now(), anyway=anyway))

    @contextmanager
    def acting_for(self, actor: Actor) -> Iterator[None]:
        """Whose deeds these are in a history. It grants nothing."""
        before, self._acting_for = self._acting_for, actor
        try:
            yield
        finally:
            self._acting_for = before

    def by_itself(self) -> AbstractContextManager[None]:
        """For what woodlot decides on its own, in the course of anybody's command."""
        return self.acting_for(Actor("woodlot", "woodlot", self.context.via))

    @contextmanager
    def working_on(self, feature: Feature, purpose: Purpose) -> Iterator[Feature]:
        """One operation at a time on a feature. Yields it as it is once the turn has come."""
        with self.lock_name(feature.key, self.repository(feature), purpose):
            feature = self.current(feature)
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
                raise WrongState(
                    f"an update of {feature.name} was cut short", hint=command("update", feature.name)
                )
            if feature.removing and purpose is not Purpose.REMOVING:
                verb = "abandon" if feature.open else "clean"
                raise WrongState(f"{feature.name} is half removed", hint=command(verb, feature.name))
            yield feature

    @contextmanager
    def lock_name(self, key: str, repository: Repository, purpose: Purpose) -> Iterator[None]:
        """`purpose` is what `list` shows as the feature's state meanwhile."""
        with self.lock(self.home.feature_lock(key), repository, purpose) as held:
            self._feature_locks[key] = held
            try:
                yield
            finally:
                del self._feature_locks[key]

    def is_anothers_turn(self, feature: Feature) -> bool:
        """Whether some other operation is working on it."""
        return feature.key not in self._feature_locks and bool(
            locks.holder(self.home.feature_lock(feature.key))
        )

    @contextmanager
    def queued(self) -> Iterator[None]:
        """Show the features at hand as queued."""
        purposes = [(held, held.purpose) for held in self._feature_locks.values()]
        for held, _ in purposes:
            held.describe(Purpose.QUEUED)
        yield
        for held, purpose in purposes:
            held.describe(purpose)

    def distrust_earlier_results(self) -> None:
        """For --no-cache."""
        self.results_since = time.time()

    @contextmanager
    def lock_repository(self, repository: Repository, part: str, purpose: str) -> Iterator[None]:
        """Every fleet takes the same, after a feature's lock: landing, commit-hooks, dead-trials, then worktrees."""
        if not repository.git_dir.is_dir():
            raise repository_gone(repository)
        with self.lock(repository.turn(part), repository, purpose):
            yield

    @contextmanager
    def lock(self, path: Path, repository: Repository, purpose: str) -> Iterator[locks.Lock]:
        def announce(note: locks.Note) -> None:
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


def repository_gone(repository: Repository) -> WoodlotError:
    return NotFound(
        f"the repository was moved or deleted from {repository.root}",
        hint="run `woodlot doctor --fix`, in its new place if it has one",
    )


def elsewhere(twin: Feature) -> WoodlotError:
    return WrongState(
        f"the worktree of {twin.name} is on {twin.host}",
        hint=f"`{command('run', twin.name)} -- COMMAND` runs a shell or an editor there",
    )
