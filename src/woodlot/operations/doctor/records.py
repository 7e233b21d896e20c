"""Whether the registry and the repositories agree on which features there are, and where."""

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
from woodlot.store.repository_state import read_state, write_state
from woodlot.store.trash import Trash
from woodlot.system import git_damage, worktrees
from woodlot.system.repository import Repository


def rebuild_registry(fleet: Fleet) -> None:
    """The next look finds each record that it now lacks, in its repository."""
    fleet.report.step(f"The damaged file is kept as {fleet.registry.set_aside_damaged()}")


def unreadable_records(fleet: Fleet) -> Iterator[Finding]:
    for key, record in fleet.registry.read().unreadable.items():
        yield Finding(
            f"the record of {key} is damaged: {record.why}",
            "move it to a file of its own; the repository's copy, if there is one, can then take its place",
            partial(_set_aside_record, fleet, key),
        )


def _set_aside_record(fleet: Fleet, key: str) -> None:
    if kept := fleet.registry.set_aside_record(key):
        fleet.report.step(f"The damaged record is kept as {kept}")


def damaged_copies(fleet: Fleet, features: list[Feature]) -> Iterator[Finding]:
    for feature in features:
        try:
            damage.read_json(record_copies.file_of(feature), record_copies.Mirrored)
        except damage.DamagedFile as problem:
            fix = "set it aside, and copy the record again"
            yield Finding(problem.message, fix, partial(_copy_again, fleet, feature))


def _copy_again(fleet: Fleet, feature: Feature) -> None:
    with fleet.registry.transaction() as registry:  # so that no newer copy is overwritten
        damage.set_aside(record_copies.file_of(feature))
        record_copies.refresh(fleet.home, registry.current(feature))


def known_repositories(fleet: Fleet) -> Iterator[Repository]:
    for git_dir in record_copies.known_git_dirs(fleet.home):
        if copies := [
            copy for copy in record_copies.read_all(git_dir) if copy.feature.git_dir == str(git_dir)
        ]:
            yield fleet.repository(copies[0].feature)


def lost_records(fleet: Fleet, repository: Repository) -> Iterator[Finding]:
    contents, copies = fleet.registry.read(), record_copies.read_all(repository.git_dir)
    recorded = {feature.id: feature for feature in contents.features.values()}
    still_locked = set(worktrees.locked_for(repository).values())
    for copy in copies:
        feature, known = copy.feature, recorded.get(copy.feature.id)
        moved = not Path(feature.git_dir).is_dir()
        ours = copy.fleet == str(fleet.home.path) and (moved or fleet.repository(feature) == repository)
        # A record that was closed while its repository was away is as good as lost.
        if feature.id in contents.unreadable_ids():
            continue  # that is a finding of its own
        if not ours or (known and not (known.finished and (moved or feature.id in still_locked))):
            continue
        problem = f"{feature.name} was made by woodlot in {repository.root}, and has no record"
        if in_use(contents, key := key_for(contents, repository, feature.bare_name)):
            adopt = command("adopt", feature.worktree_path, "--as NEW_NAME")
            if all(live.worktree != feature.worktree for live in contents.unfinished()):
                yield Finding(problem, f"its name is in use again, so take it back with `{adopt}`")
        else:
            yield Finding(
                problem, "rebuild it from the repository's copy", partial(_recover, fleet, feature, key)
            )
    owners = {*recorded, *contents.unreadable_ids(), *(copy.feature.id for copy in copies)}
    adopted = {feature.worktree for feature in contents.unfinished()}
    for admin_dir, owner in worktrees.locked_for(repository).items():
        of_a_feature = " " not in owner  # an id, unlike the owner of a trial or of something in the trash
        path = worktrees.folder_of(admin_dir)
        if of_a_feature and owner not in owners and path and path not in adopted:
            yield Finding(f"{path} was made by woodlot, and has no record", command("adopt", str(path)))


def _recover(fleet: Fleet, feature: Feature, free_key: str) -> None:
    fleet.files(feature).create()
    with fleet.registry.transaction() as registry:
        # Its agent knows it by the key that it had.
        key = free_key if in_use(registry, feature.key) else feature.key
        if key in registry.records:
            registry.archive(key)
        registry.recover(creation.enrolled(feature, key, feature.ports))


def lost_repository(
    fleet: Fleet, old: Repository, own: list[Feature], here: Repository | None
) -> Finding | None:
    """`own` are its unfinished features."""
    lost = [feature for feature in own if not is_known_to_repository(fleet, feature)]
    trashed = [
        receipt.feature
        for receipt in Trash(fleet.home).receipts()
        if fleet.repository(receipt.feature) == old
    ]
    if not lost and (old.git_dir.is_dir() or not trashed):
        return None
    names = listed(feature.name for feature in lost or trashed)
    problem = f"the repository of {names} was moved or deleted from {old.root}"
    if new := _new_place(fleet, old, lost or trashed, here):
        return Finding(problem, f"follow it to {new.root}", partial(_follow, fleet, old, new, lost))
    if not lost:
        return None
    fix = "close the records; if it was only moved, run `woodlot doctor --fix` in its new place, then or now"
    return Finding(problem, fix, lambda: [abandon(fleet, feature) for feature in lost])


def _new_place(
    fleet: Fleet, old: Repository, features: list[Feature], here: Repository | None
) -> Repository | None:
    """This one, or one beside the old place, if it has anything of those features."""
    inner = old.git_dir.relative_to(old.root) if old.git_dir.is_relative_to(old.root) else Path(".git")
    beside = []
    with suppress(OSError):
        beside = [found.parent for found in old.root.parent.glob(f"*/{inner}/woodlot")]
    if here and here != old and any(_has(here, feature) for feature in features):
        return here
    # A copy of the repository has them too, so only one that is up to date, and the only one, will do.
    others = filter(None, (_repository_at(fleet, git_dir) for git_dir in beside))
    found = [other for other in others if other != old and _is_up_to_date(other, features)]
    return found[0] if len(found) == 1 else None


def _is_up_to_date(repository: Repository, features: list[Feature]) -> bool:
    copies = {copy.feature.id: copy.feature for copy in record_copies.read_all(repository.git_dir)}
    return all(
        _has(repository, feature) and _work_of(copies.get(feature.id, feature)) == _work_of(feature)
        for feature in features
    )


def _work_of(feature: Feature) -> object:
    """What cannot have changed while its repository was away."""
    return feature.phase, feature.base_commit, feature.review, feature.approval


def _repository_at(fleet: Fleet, git_dir: Path) -> Repository | None:
    with suppress(WoodlotError):
        return fleet.repository_at(git_dir)
    return None


def _has(repository: Repository, feature: Feature) -> bool:
    return (
        feature.id in worktrees.locked_for(repository).values()
        or record_copies.file_in(repository.git_dir, feature.id).exists()
        or (repository.own_folder / "trash" / feature.id).exists()
    )


def _follow(fleet: Fleet, old: Repository, new: Repository, features: list[Feature]) -> None:
    require_utf8(str(new.git_dir), "the repository's path")
    write_state(fleet.home, new.git_dir, read_state(fleet.home, old.git_dir))
    trash = Trash(fleet.home)
    for receipt in trash.receipts(emptying_too=True):
        if fleet.repository(receipt.feature) == old:
            trash.record(receipt.about(_moved(receipt.feature, old, new)))
    for closed in fleet.registry.read().features.values():  # its name is that repository's too
        # One that the repository still has a copy of was only closed, and is about to be rebuilt.
        lost = record_copies.file_in(new.git_dir, closed.id).exists()
        if closed.finished and fleet.repository(closed) == old and not lost:
            fleet.update(closed, partial(_moved, old=old, new=new))
    for feature in features:
        moved = _moved(feature, old, new)
        for admin_dir in new.git_dir.glob("worktrees/*"):
            at_its_path = worktrees.folder_of(admin_dir) in (feature.worktree, moved.worktree)
            if at_its_path and ownership.owns(feature, admin_dir):
                git_damage.link(new, moved.worktree, admin_dir, feature.id)
        fleet.update(feature, partial(_moved, old=old, new=new))
        if moved.worktree != feature.worktree:
            again = command("run", feature.name, "-- COMMAND")
            fleet.report.step(
                f"{feature.name} is in {moved.worktree}; if it has a .venv, make that again with `{again}`"
            )


def _moved(feature: Feature, old: Repository, new: Repository) -> Feature:
    worktree = feature.worktree
    if worktree.is_relative_to(old.root):
        worktree = new.root / worktree.relative_to(old.root)
    elif not worktree.exists() and worktree.is_relative_to(old.root.parent):  # the folder above was moved
        worktree = new.root.parent / worktree.relative_to(old.root.parent)
    return creation.repository_moved(feature, str(new.root), str(new.git_dir), str(worktree))
