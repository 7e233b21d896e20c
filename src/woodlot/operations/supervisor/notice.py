"""Where an agent cannot be stopped, it can be noticed: what changed outside its worktree while it ran a command?

Only the time ties a change to the agent, and it may be a person's. So it is reported, and never undone.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from woodlot.model import prompts
from woodlot.model.activity import Activity, command_spans
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.model.supervision import may_stray
from woodlot.model.text import printable
from woodlot.model.transitions import blocks
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.outbox import queue_message
from woodlot.store.last_look import Look, LookFile
from woodlot.system import clock, files, locks
from woodlot.system.repository import Repository

_MOST_NAMED = 50  # for one feature
_CLOCK_TICK = 0.01  # seconds by which a file's time may lag
_REST = 1.0  # seconds after a look, at least


class _Change(NamedTuple):
    name: str
    earliest: float
    latest: float
    is_file: bool = True
    owner: Feature | None = None


def notice_changes(fleet: Fleet, feature: Feature) -> None:
    """One look serves every feature of the repository."""
    repository, began = fleet.repository(feature), time.time()
    kept, features = LookFile(fleet.home, repository.git_dir), _features_of(fleet, repository)
    before, now = kept.read(), Look()
    suspects = [found for found in features if may_stray(found)]
    changes = list(_moved_branches(fleet, repository, before, now, since=kept.time()))
    if not all(found.confined for found in suspects):
        for owner in [None, *features]:
            with suppress(Problem):  # a checkout that is being removed, or a bare repository
                changes += _changed_files(fleet, repository, owner, before, now)
    changes = [change for change in changes if not _is_explained(fleet, change)]
    for suspect in suspects if changes else ():
        _report(fleet, suspect, changes)
    kept.write(before | now, began)
    time.sleep(max(_REST, min(30, 5 * (time.time() - began))))  # no other look starts until this job ends


def _features_of(fleet: Fleet, repository: Repository) -> list[Feature]:
    return [found for found in fleet.registry.read().unfinished() if found.git_dir == str(repository.git_dir)]


def _changed_files(
    fleet: Fleet, repository: Repository, owner: Feature | None, before: Look, now: Look
) -> Iterator[_Change]:
    if (owner and _is_in_use(fleet, owner)) or (repository.bare and not owner):
        return
    root = owner.worktree if owner else repository.root
    entries = now[str(root)] = repository.git.at(root).status(
        "--untracked-files=all", "--ignore-submodules=dirty"
    )
    earlier = before.get(str(root), [])
    deleted_already = {entry[3:] for entry in earlier if "D" in entry[:2]}
    # One that differed from its commit and no longer does may have had a person's work in it.
    for path in dict.fromkeys(entry[3:] for entry in [*entries, *earlier]):
        file = root / path
        if os.path.lexists(file) or path not in deleted_already:
            at = next(above for above in (file, *file.parents) if os.path.lexists(above)).lstat().st_ctime
            yield _Change(str(file), at, at + _CLOCK_TICK, owner=owner)


def _moved_branches(
    fleet: Fleet, repository: Repository, before: Look, now: Look, since: float
) -> Iterator[_Change]:
    git, records = repository.git, fleet.registry.read().features.values()
    owners = {found.branch: found for found in records if found.git_dir == str(repository.git_dir)}
    now[""] = git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    for branch in set(before.get("", ())) - {*now[""], *owners}:
        yield _Change(f"the branch {branch}", since, time.time(), is_file=False)
    log = git.run("log", "-g", "-n50", "--branches", "--date=unix", "--format=%gD %gs", accept=(0, 128)).out
    for selector, _, reason in (line.partition(" ") for line in log.splitlines()):
        branch, _, at = selector.removeprefix("refs/heads/").removesuffix("}").rpartition("@{")
        if not reason.startswith(("woodlot", "branch: Created")):
            yield _Change(
                f"the branch {branch}", int(at), int(at) + 1, is_file=False, owner=owners.get(branch)
            )


def _is_in_use(fleet: Fleet, feature: Feature) -> bool:
    """By its own agent or by woodlot, so that a change there says nothing."""
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW) or locks.holder(
        fleet.home.feature_lock(feature.key)
    ):
        return True
    if feature.agent and not feature.agent.hooked and agent_running(feature):
        return True
    return fleet.files(feature).pulse().activity is Activity.WORKING


def _is_explained(fleet: Fleet, change: _Change) -> bool:
    """Its own agent, or a script of woodlot's, has been at that feature since."""
    if change.owner is None:
        return False
    own = fleet.files(change.owner)
    unfollowed = change.owner.holder is not None and not own.activity.exists()
    touched = max(files.modified_at(own.activity), files.modified_at(own.log), files.modified_at(own.dev_log))
    updated = clock.epoch(change.owner.updated_at) + 1 > change.earliest  # it is in whole seconds
    return unfollowed or updated or touched > change.earliest or _is_in_use(fleet, change.owner)


def _report(fleet: Fleet, feature: Feature, changes: list[_Change]) -> None:
    spans = command_spans(fleet.files(feature).signals())
    during = (
        printable(change.name)
        for change in changes
        if not (change.is_file and feature.confined) and not (change.owner and change.owner.id == feature.id)
        if any(began <= change.latest and change.earliest <= ended for began, ended in spans)
    )
    room = _MOST_NAMED - len(feature.changed_outside)
    if fresh := [name for name in dict.fromkeys(during) if name not in feature.changed_outside][:room]:
        post = queue_message(fleet.files(feature), prompts.changed_outside(feature, fresh))
        fleet.update(feature, lambda now: post(blocks.saw_change_outside(now, fresh)))
