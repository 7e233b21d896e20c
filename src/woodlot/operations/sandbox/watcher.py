"""Reporting what changed outside a worktree while an unconfined agent's command, or its code, was running.

Only the time ties a change to that command, and it may be a person's. So it is reported, and never undone.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.sessions import prompts
from woodlot.model.sessions.activity import Activity, command_spans
from woodlot.model.supervisor.decisions import may_change_outside
from woodlot.model.text import printable
from woodlot.model.transitions import blocks
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import known_repositories
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.store.watcher_state import Look, LookFile
from woodlot.system import clock, files, locks
from woodlot.system.repository import Repository

_MOST_NAMED = 50  # for one feature
_CLOCK_TICK = 0.01  # seconds by which a file's time may lag
_REST = 1.0  # seconds after a look, at least


class _Change(NamedTuple):
    """A file or branch that changed at some time between `earliest` and `latest`."""

    name: str
    earliest: float
    latest: float
    is_file: bool = True
    owner: Feature | None = None  # the feature whose worktree or branch it is


@operation(JOB)
def notice_changes(fleet: Fleet, feature: Feature) -> None:
    """Look for changes outside their worktrees, once for all the agents of this feature's repository."""
    repository = fleet.repository(feature)
    began = time.time()
    last_look = LookFile(fleet.home, repository.git_dir)
    before = last_look.read()
    suspects = [other for other in _features_of(fleet, repository) if may_change_outside(other)]

    survey = _Survey(fleet, repository, before, since=last_look.time())
    if all(suspect.confined for suspect in suspects):
        members = [member for suspect in suspects for member in fleet.members(suspect)]
        changes = survey.branches_of({repository, *map(fleet.repository, members)})
    else:
        changes = survey.everything()
    for suspect in suspects:
        possible = [change for change in changes if not (change.is_file and suspect.confined)]
        if possible:
            _report(fleet, suspect, possible, command_spans(fleet.files(suspect).signals()))

    last_look.write(before | survey.now, began)
    time.sleep(max(_REST, min(30, 5 * (time.time() - began))))  # no other look starts until this job ends


@contextmanager
def watching_script(workspace: Workspace) -> Iterator[None]:
    """Report what changes outside the worktree during the block, in which an agent's code runs unconfined."""
    first = _Survey(workspace.fleet, workspace.repository, {}, since=0)
    first.main_checkouts()
    began = time.time()
    yield
    ended = time.time()
    changes = _Survey(workspace.fleet, workspace.repository, first.now, since=began).everything()
    _report(workspace.fleet, workspace.lead.feature, changes, [(began, ended)])
    workspace.reload()


class _Survey:
    """One look at the repositories, compared with the look `before`. It fills in `now` for the next."""

    def __init__(self, fleet: Fleet, own: Repository, before: Look, *, since: float) -> None:
        self._fleet = fleet
        self._own = own
        self._before = before
        self._since = since
        self._repositories = list(dict.fromkeys([own, *known_repositories(fleet)]))
        self.now: Look = {}

    def branches_of(self, repositories: Iterable[Repository]) -> list[_Change]:
        """Return the unexplained changes to the branches of these repositories."""
        moves = [move for repository in repositories for move in self._moved_branches(repository)]
        return self._unexplained(moves)

    def main_checkouts(self) -> list[_Change]:
        """Return the changes to the branches and main checkouts of all known repositories."""
        changes: list[_Change] = []
        for repository in self._repositories:
            with suppress(WoodlotError):  # one that is damaged, or is being removed
                changes += self._moved_branches(repository)
                if not repository.bare:
                    changes += self._changed_files(repository, repository.root, None)
        return changes

    def everything(self) -> list[_Change]:
        """Return the unexplained changes to all branches, main checkouts and idle worktrees."""
        changes = self.main_checkouts()
        for feature in self._fleet.registry.read().unfinished():
            if not feature.host and not _is_in_use(self._fleet, feature):
                with suppress(WoodlotError):
                    changes += self._changed_files(self._fleet.repository(feature), feature.worktree, feature)
        return self._unexplained(changes)

    def _unexplained(self, changes: list[_Change]) -> list[_Change]:
        return [change for change in changes if not _is_explained(self._fleet, change)]

    def _changed_files(self, repository: Repository, root: Path, owner: Feature | None) -> Iterator[_Change]:
        """Yield the checkout's files that differ from its commit or did at the last look, with when each changed."""
        entries = repository.git.at(root).status("--untracked-files=all", "--ignore-submodules=dirty")
        self.now[str(root)] = entries
        earlier = self._before.get(str(root), [])
        deleted_already = {entry[3:] for entry in earlier if "D" in entry[:2]}
        # One that differed from its commit and no longer does may have had a person's work in it.
        for path in dict.fromkeys(entry[3:] for entry in [*entries, *earlier]):
            file = root / path
            if os.path.lexists(file) or path not in deleted_already:
                nearest = next(above for above in (file, *file.parents) if os.path.lexists(above))
                at = nearest.lstat().st_ctime
                yield _Change(str(file), at, at + _CLOCK_TICK, owner=owner)

    def _moved_branches(self, repository: Repository) -> Iterator[_Change]:
        """Yield the branches that were deleted or moved since the last look, other than by woodlot."""
        git = repository.git
        records = self._fleet.registry.read().features.values()
        owners = {
            feature.branch: feature for feature in records if feature.git_dir == str(repository.git_dir)
        }
        where = "" if repository == self._own else f" of {repository.root}"

        key = f"branches{where}"
        self.now[key] = git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
        for branch in set(self._before.get(key, ())) - {*self.now[key], *owners}:
            yield _Change(f"the branch {branch}{where}", self._since, time.time(), is_file=False)

        log = git.run("log", "-g", "-n50", "--branches", "--date=unix", "--format=%gD %gs", accept=(0, 128))
        moves = log.out.splitlines()
        known_moves = set(self._before.get(f"moves{where}", ()))
        self.now[f"moves{where}"] = moves
        for move in moves:
            selector, _, reason = move.partition(" ")
            if move in known_moves or reason.startswith(("woodlot", "branch: Created")):
                continue
            branch, _, at = selector.removeprefix("refs/heads/").removesuffix("}").rpartition("@{")
            name = f"the branch {branch}{where}"
            # A reflog has whole seconds. Where it is a file, no move in it is later than that file.
            written = files.modified_at(repository.git_dir / "logs/refs/heads" / branch)
            latest = min(int(at) + 1, written + _CLOCK_TICK) if written else int(at) + 1
            yield _Change(name, int(at), latest, is_file=False, owner=owners.get(branch))


def _features_of(fleet: Fleet, repository: Repository) -> list[Feature]:
    return [
        feature
        for feature in fleet.registry.read().unfinished()
        if feature.git_dir == str(repository.git_dir)
    ]


def _is_in_use(fleet: Fleet, feature: Feature) -> bool:
    """Whether the feature's own agent or woodlot is at work in its worktree, so that a change there says nothing."""
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        return True
    if locks.holder(fleet.home.feature_lock(feature.key)):
        return True
    lead = fleet.lead(feature)
    if lead.agent and not lead.agent.hooked and agent_running(lead):
        return True
    return fleet.files(lead).agent_activity().activity is Activity.WORKING


def _is_explained(fleet: Fleet, change: _Change) -> bool:
    """Whether the change is in a feature that its own agent, or a script of woodlot's, has been at since."""
    if change.owner is None:
        return False
    own = fleet.files(change.owner)
    lead = fleet.lead(change.owner)
    activity = fleet.files(lead).activity
    unfollowed = lead.holder is not None and not activity.exists()
    touched = max(files.modified_at(activity), files.modified_at(own.log), files.modified_at(own.dev_log))
    updated = clock.epoch(change.owner.updated_at) + 1 > change.earliest  # it is in whole seconds
    return unfollowed or updated or touched > change.earliest or _is_in_use(fleet, change.owner)


def _report(fleet: Fleet, feature: Feature, changes: list[_Change], spans: list[tuple[float, float]]) -> None:
    """Tell the person and the agent of the changes that fall within one of the spans."""
    names = []
    for change in changes:
        is_own = change.owner is not None and change.owner.lead_id == feature.id
        is_during = any(began <= change.latest and change.earliest <= ended for began, ended in spans)
        name = printable(change.name)
        if is_during and not is_own and name not in names and name not in feature.changed_outside:
            names.append(name)

    names = names[: _MOST_NAMED - len(feature.changed_outside)]
    if not names:
        return

    fleet.update(feature, lambda current: blocks.record_outside_changes(current, names))
    if feature.holder:
        fleet.update(feature, queue_message(fleet.files(feature), prompts.changed_outside(feature, names)))
