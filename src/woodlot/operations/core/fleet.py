"""What every operation works through: the registry, the locks, the caller and a way to report progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations.core.caller import Caller, identify_caller
from woodlot.store.feature_files import FeatureFiles
from woodlot.store.home import Home
from woodlot.store.registry import Contents, Registry
from woodlot.system import git_recovery, locks
from woodlot.system.programs import Killed
from woodlot.system.repository import Repository


class Reporter:
    """Told how an operation is going. This one says nothing; a front end overrides what it can show."""

    def step(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        """Spans a script's run, and yields where to send its latest line."""
        self.step(label)
        yield lambda _line: None


class Fleet:
    def __init__(self, home: Home, report: Reporter | None = None) -> None:
        self.home = home
        self.registry = Registry(home)
        self.report = report or Reporter()
        self._feature_lock: locks.Lock | None = None  # the one that this operation holds

    @cached_property
    def caller(self) -> Caller:
        return identify_caller(self.registry.read().unfinished(), self.home.path)

    def files(self, feature: Feature) -> FeatureFiles:
        return FeatureFiles(self.home.feature(feature.id))

    def current(self, feature: Feature) -> Feature:
        return self.registry.read().current(feature)

    def update(self, feature: Feature, change: Callable[[Feature], Feature]) -> Feature:
        return self.registry.update(feature, change)

    def find(self, name: str | None) -> Feature:
        """One of woodlot's own features."""
        contents = self.registry.read()
        name = self.resolve_name(contents, name)
        if name not in contents.features:
            raise Problem(f"{name} is managed by another tool", hint="woodlot adopt PATH")
        return contents.features[name]

    def here(self, contents: Contents) -> Feature | None:
        """The feature whose worktree has the current folder."""
        cwd = Path.cwd()
        inside = [feature for feature in contents.unfinished() if cwd.is_relative_to(feature.worktree)]
        return max(inside, key=lambda feature: len(feature.worktree_path), default=None)

    def resolve_name(self, contents: Contents, name: str | None) -> str:
        """With no name: the feature whose worktree this is, or else the one that the calling agent holds."""
        if name is None:
            found = self.here(contents) or self.caller.held
            if found is None:
                raise Problem("no feature was named, and this folder is not in one", hint="woodlot list")
            return found.name
        if name not in contents.records:
            raise Problem(f"there is no feature called {name}", hint="woodlot list --all")
        return name

    @contextmanager
    def working_on(self, feature: Feature, purpose: str) -> Iterator[Feature]:
        """One operation at a time on a feature. Yields it as it is once the turn has come."""
        with self.lock_name(feature.name, repository_of(feature), purpose):
            feature = self.current(feature)
            if (
                feature.landing
                and feature.phase is Phase.REVIEW
                and purpose != "merging"
                and Path(feature.git_dir).is_dir()
            ):
                raise Problem(f"a merge of {feature.name} was cut short", hint=command("merge", feature.name))
            if feature.updating and purpose not in ("updating", "removing"):
                raise Problem(
                    f"an update of {feature.name} was cut short", hint=command("update", feature.name)
                )
            if feature.removing and purpose != "removing":
                verb = "abandon" if feature.open else "clean"
                raise Problem(f"{feature.name} is half removed", hint=command(verb, feature.name))
            yield feature

    @contextmanager
    def lock_name(self, name: str, repository: Repository, purpose: str) -> Iterator[None]:
        """`purpose` is what `list` shows as the feature's state meanwhile."""
        with self.lock(self.home.feature_lock(name), repository, purpose) as self._feature_lock:
            try:
                yield
            finally:
                self._feature_lock = None

    @contextmanager
    def queued(self) -> Iterator[None]:
        """Show the feature at hand as queued."""
        assert self._feature_lock is not None
        purpose = self._feature_lock.purpose
        self._feature_lock.describe("queued")
        yield
        self._feature_lock.describe(purpose)

    @contextmanager
    def lock_repository(self, repository: Repository, part: str, purpose: str) -> Iterator[None]:
        """Taken after a feature's lock, in this order: landing, commit-hooks, worktrees. Every fleet takes the same."""
        if not repository.git_dir.is_dir():
            raise repository_gone(repository)
        with self.lock(repository.own_folder / "turns" / part, repository, purpose):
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


def repository_of(feature: Feature) -> Repository:
    return Repository(Path(feature.repo), Path(feature.git_dir))


def repository_gone(repository: Repository) -> Problem:
    return Problem(
        f"the repository was moved or deleted from {repository.root}",
        hint="run `woodlot doctor --fix`, in its new place if it has one",
    )
