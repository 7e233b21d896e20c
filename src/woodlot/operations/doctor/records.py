"""Checking that the registry and the repositories agree on which features there are, and where."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.text import listed, require_utf8
from woodlot.model.transitions import creation
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import in_use, key_for
from woodlot.operations.doctor.finding import Finding
from woodlot.operations.features.remove import abandon
from woodlot.operations.features.to_trash import is_known_to_repository
from woodlot.store import damage, ownership, record_copies
from woodlot.store.registry import Contents
from woodlot.store.repository_state import read_state, write_state
from woodlot.store.trash import Trash
from woodlot.system import git_damage, worktrees
from woodlot.system.repository import Repository


def rebuild_registry(fleet: Fleet) -> None:
    """Set the damaged registry aside. The next round of checks recovers each record from its repository."""
    fleet.report.step(f"The damaged file is kept as {fleet.registry.set_aside_damaged()}")


def unreadable_records(fleet: Fleet) -> Iterator[Finding]:
    """Report each record in the registry that cannot be decoded."""
    for key, record in fleet.registry.read().unreadable.items():
        yield Finding(
            f"the record of {key} is damaged: {record.why}",
            "move it to a file of its own; the repository's copy, if there is one, can then take its place",
            partial(_set_aside_record, fleet, key),
        )


def _set_aside_record(fleet: Fleet, key: str) -> None:
    kept = fleet.registry.set_aside_record(key)
    if kept:
        fleet.report.step(f"The damaged record is kept as {kept}")


def damaged_copies(fleet: Fleet, features: list[Feature]) -> Iterator[Finding]:
    """Report each feature whose repository has an unreadable copy of its record."""
    for feature in features:
        try:
            damage.read_json(record_copies.file_of(feature), record_copies.RecordCopy)
        except damage.DamagedFile as error:
            fix = "set it aside, and copy the record again"
            yield Finding(error.message, fix, partial(_copy_again, fleet, feature))


def _copy_again(fleet: Fleet, feature: Feature) -> None:
    """Set the repository's damaged copy of a record aside, and write a new one from the registry."""
    with fleet.registry.transaction() as registry:  # so that no newer copy is overwritten
        damage.set_aside(record_copies.file_of(feature))
        record_copies.refresh(fleet.home, registry.current(feature))


def known_repositories(fleet: Fleet) -> Iterator[Repository]:
    """Yield each repository that the fleet has used and that still holds a copy of some record."""
    for git_dir in record_copies.known_git_dirs(fleet.home):
        for copy in record_copies.read_all(git_dir):
            if copy.feature.git_dir == str(git_dir):
                yield fleet.repository(copy.feature)
                break


def lost_records(fleet: Fleet, repository: Repository) -> Iterator[Finding]:
    """Report the features that woodlot made in this repository and that the registry has no record of."""
    contents = fleet.registry.read()
    copies = record_copies.read_all(repository.git_dir)
    yield from _copies_without_record(fleet, repository, contents, copies)
    yield from _worktrees_without_record(repository, contents, copies)


def _copies_without_record(
    fleet: Fleet, repository: Repository, contents: Contents, copies: list[record_copies.RecordCopy]
) -> Iterator[Finding]:
    """Report each of this fleet's record copies whose original is missing from the registry."""
    recorded = {feature.id: feature for feature in contents.features.values()}
    locked_ids = set(worktrees.lock_owners(repository).values())
    for copy in copies:
        feature = copy.feature
        if feature.id in contents.unreadable_ids():
            continue  # that is a finding of its own
        repository_moved = not Path(feature.git_dir).is_dir()
        belongs_here = repository_moved or fleet.repository(feature) == repository
        if copy.fleet != str(fleet.home.path) or not belongs_here:
            continue

        record = recorded.get(feature.id)
        # A record that was closed while its repository was away is as good as lost.
        was_only_closed = record and record.finished and (repository_moved or feature.id in locked_ids)
        if record and not was_only_closed:
            continue

        message = f"{feature.name} was made by woodlot in {repository.root}, and has no record"
        key = key_for(contents, repository, feature.bare_name)
        if not in_use(contents, key):
            recover = partial(_recover_record, fleet, feature, key)
            yield Finding(message, "rebuild it from the repository's copy", recover)
        elif all(live.worktree != feature.worktree for live in contents.unfinished()):
            adopt = command("adopt", feature.worktree_path, "--as NEW_NAME")
            yield Finding(message, f"its name is in use again, so take it back with `{adopt}`")


def _worktrees_without_record(
    repository: Repository, contents: Contents, copies: list[record_copies.RecordCopy]
) -> Iterator[Finding]:
    """Report each worktree that is locked for a feature which has neither a record nor a copy of one."""
    known_ids = {feature.id for feature in contents.features.values()}
    known_ids.update(contents.unreadable_ids())
    known_ids.update(copy.feature.id for copy in copies)
    known_paths = {feature.worktree for feature in contents.unfinished()}

    for admin_dir, owner in worktrees.lock_owners(repository).items():
        is_feature_id = " " not in owner  # the owner of a trial, or of something in the trash, has a space
        path = worktrees.folder_of(admin_dir)
        if is_feature_id and owner not in known_ids and path and path not in known_paths:
            yield Finding(f"{path} was made by woodlot, and has no record", command("adopt", str(path)))


def _recover_record(fleet: Fleet, feature: Feature, free_key: str) -> None:
    """Put a copy of a record back in the registry, under its old key or, if that is taken, under `free_key`."""
    fleet.files(feature).create()
    with fleet.registry.transaction() as registry:
        # Its agent knows it by the key that it had.
        key = free_key if in_use(registry, feature.key) else feature.key
        if key in registry.records:
            registry.archive(key)
        registry.recover(creation.with_key_and_ports(feature, key, feature.ports))


def lost_repository(
    fleet: Fleet, old: Repository, own: list[Feature], here: Repository | None
) -> Finding | None:
    """Return a finding if the repository `old` was moved or deleted, or else None.

    `own` are its unfinished features, and `here` is the repository that the caller is in.
    """
    lost = [feature for feature in own if not is_known_to_repository(fleet, feature)]
    all_trashed = [receipt.feature for receipt in Trash(fleet.home).receipts()]
    trashed = [feature for feature in all_trashed if fleet.repository(feature) == old]
    if not lost and (old.git_dir.is_dir() or not trashed):
        return None

    affected = lost or trashed
    names = listed(feature.name for feature in affected)
    message = f"the repository of {names} was moved or deleted from {old.root}"
    new = _find_moved_repository(fleet, old, affected, here)
    if new:
        return Finding(
            message, f"follow it to {new.root}", partial(_follow_moved_repository, fleet, old, new, lost)
        )
    if not lost:
        return None
    for feature in lost:
        if feature.group:  # closing its record would remove its worktrees of the other repositories too
            give_up = command("abandon", feature.name)
            return Finding(
                message, f"put it back, or run `woodlot doctor --fix` in its new place, or `{give_up}`"
            )
    fix = "close the records; if it was only moved, run `woodlot doctor --fix` in its new place, then or now"
    return Finding(message, fix, partial(_abandon_all, fleet, lost))


def _abandon_all(fleet: Fleet, features: list[Feature]) -> None:
    for feature in features:
        abandon(fleet, fleet.current(feature))


def _find_moved_repository(
    fleet: Fleet, old: Repository, features: list[Feature], here: Repository | None
) -> Repository | None:
    """Return where `old` was moved to: the caller's repository, one beside the old path, or None if unclear."""
    if here and here != old and any(_has_trace_of(here, feature) for feature in features):
        return here

    relative_git_dir = Path(".git")
    if old.git_dir.is_relative_to(old.root):
        relative_git_dir = old.git_dir.relative_to(old.root)
    git_dirs = []
    with suppress(OSError):
        git_dirs = [folder.parent for folder in old.root.parent.glob(f"*/{relative_git_dir}/woodlot")]

    # A copy of the repository has the features too, so there must be exactly one that is up to date.
    candidates = []
    for git_dir in git_dirs:
        other = _repository_at(fleet, git_dir)
        if other and other != old and _is_up_to_date(other, features):
            candidates.append(other)
    return candidates[0] if len(candidates) == 1 else None


def _is_up_to_date(repository: Repository, features: list[Feature]) -> bool:
    """Whether the repository has all these features, and its copies of their records show the same progress."""
    copies = {copy.feature.id: copy.feature for copy in record_copies.read_all(repository.git_dir)}
    return all(
        _has_trace_of(repository, feature)
        and _progress_of(copies.get(feature.id, feature)) == _progress_of(feature)
        for feature in features
    )


def _progress_of(feature: Feature) -> object:
    """Return the fields of a record that cannot have changed while its repository was away."""
    return feature.phase, feature.base_commit, feature.review, feature.approval


def _repository_at(fleet: Fleet, git_dir: Path) -> Repository | None:
    """Return the repository with this git directory, or None if it is not one."""
    with suppress(WoodlotError):
        return fleet.repository_at(git_dir)
    return None


def _has_trace_of(repository: Repository, feature: Feature) -> bool:
    """Whether the repository has the feature's worktree, a copy of its record, or its files in the trash."""
    return (
        feature.id in worktrees.lock_owners(repository).values()
        or record_copies.file_in(repository.git_dir, feature.id).exists()
        or (repository.own_folder / "trash" / feature.id).exists()
    )


def _follow_moved_repository(fleet: Fleet, old: Repository, new: Repository, features: list[Feature]) -> None:
    """Point the fleet's records, trash and worktrees at the repository's new path. `features` are its live ones."""
    require_utf8(str(new.git_dir), "the repository's path")
    write_state(fleet.home, new.git_dir, read_state(fleet.home, old.git_dir))
    move_paths = partial(_with_moved_paths, old=old, new=new)

    trash = Trash(fleet.home)
    for receipt in trash.receipts(emptying_too=True):
        if fleet.repository(receipt.feature) == old:
            trash.record(receipt.about(move_paths(receipt.feature)))

    # Finished features move too, as their names belong to that repository.
    for feature in fleet.registry.read().features.values():
        # One that the repository still has a copy of was only closed, and is about to be rebuilt.
        has_copy = record_copies.file_in(new.git_dir, feature.id).exists()
        if feature.finished and fleet.repository(feature) == old and not has_copy:
            fleet.update(feature, move_paths)

    for feature in features:
        moved = move_paths(feature)
        for admin_dir in new.git_dir.glob("worktrees/*"):
            at_its_path = worktrees.folder_of(admin_dir) in (feature.worktree, moved.worktree)
            if at_its_path and ownership.owns(feature, admin_dir):
                git_damage.link(new, moved.worktree, admin_dir, feature.id)
        fleet.update(feature, move_paths)
        if moved.worktree != feature.worktree:
            run = command("run", feature.name, "-- COMMAND")
            fleet.report.step(
                f"{feature.name} is in {moved.worktree}; if it has a .venv, make that again with `{run}`"
            )


def _with_moved_paths(feature: Feature, old: Repository, new: Repository) -> Feature:
    """Return the record with the repository's new paths, and the worktree's if that moved along with it."""
    worktree = feature.worktree
    if worktree.is_relative_to(old.root):
        worktree = new.root / worktree.relative_to(old.root)
    elif not worktree.exists() and worktree.is_relative_to(old.root.parent):  # the folder above was moved
        worktree = new.root.parent / worktree.relative_to(old.root.parent)
    return creation.repository_moved(feature, str(new.root), str(new.git_dir), str(worktree))
