"""Saved states of a feature's files, in private refs. Saving one touches neither its index nor its branch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from woodlot.model.errors import Problem, as_problem
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.review.generated_files import is_tool_output
from woodlot.model.sessions.activity import Activity
from woodlot.model.text import listed, printable, shortened, sized
from woodlot.model.transitions import blocks
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.workspace import LARGE_FILE_BYTES, Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.system import clock
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Entry, Snapshot, overlaid, raw_diff

_KEPT = 200


@query
@relayed
def checkpoints_of(fleet: Fleet, feature: Feature) -> list[Checkpoint]:
    if feature.trouble:
        fleet.warn(feature.trouble)
    return list_checkpoints(Workspace(fleet, feature))


def list_checkpoints(space: Workspace) -> list[Checkpoint]:
    """Oldest first."""
    fields = "%(refname:lstrip=-1) %(committerdate:unix) %(objectname) %(tree) %(parent)%0a%(contents)%00"
    found = []
    listing = space.repository.git.text(
        "for-each-ref", f"--format={fields}", space.feature.ref("checkpoints/")
    )
    for row in listing.split("\0")[:-1]:
        first, reason, *skipped = filter(None, row.split("\n"))
        number, at, commit, tree, *parents = first.split()
        found.append(
            Checkpoint(int(number), clock.iso(int(at)), reason, commit, tree, tuple(parents), skipped)
        )
    return sorted(found, key=lambda saved: saved.number)


def save_checkpoint(
    space: Workspace, reason: str, *, staged_too: bool = False, holding: Sequence[Entry] = ()
) -> Checkpoint | None:
    """Returns the checkpoint that holds the files as they are now, which may be the last one.

    `staged_too` first saves the versions that only the index has, for a caller that is about to replace it.
    `holding` are files that git has stored already, which it then holds whatever their size.
    """
    if not space.exists:
        return None
    with space.fleet.lock(space.files.path / "saving.lock", space.repository, "saving a checkpoint"):
        taken = savable(space)
        if held := [entry for entry in holding if entry.path in taken.large]:
            rest = set(taken.large) - {entry.path for entry in held}
            taken = taken._replace(tree=overlaid(space.git, taken.tree, held), large=sorted(rest))
        if large := taken.large:
            space.warn_once(f"checkpoints leave out files over {sized(LARGE_FILE_BYTES)}: {listed(large)}")
        skipped = [listed([path]) for path in large + space.nested_work(taken)]
        if staged_too and (only_staged := _only_in_index(space, taken.tree)):
            _add(space, overlaid(space.git, taken.tree, only_staged), f"as staged, {reason}", skipped)
        saved = _add(space, taken.tree, reason, skipped)
    if space.feature.unsaved:
        space.update(blocks.saved)
    return saved


def save_any_work(space: Workspace, reason: str) -> Checkpoint | None:
    """Nothing is saved of a worktree that is just as it was made."""
    untouched = not space.exists or not (
        space.git.status(EVERY_SUBMODULE) or space.git.head() != space.feature.base_commit
    )
    return None if untouched else save_checkpoint(space, reason)


def savable(space: Workspace) -> Snapshot:
    taken = space.snapshot_without(lambda path: _not_worth_saving(space, path))
    return taken._replace(
        large=[path for path in taken.left_out if space.is_large(path) and not is_build(space, path)]
    )


def _not_worth_saving(space: Workspace, path: str) -> bool:
    """A by-product is only a guess, so it is saved unless its name says the same."""
    return is_build(space, path) or space.is_placeholder(path) or space.is_large(path)


def is_build(space: Workspace, path: str) -> bool:
    return is_tool_output(path) and space.byproducts.unchanged(path)


def staged_files(git: Git) -> list[Entry]:
    """Those that the index has added or changed."""
    return [entry for entry in raw_diff(git, "diff-index", "--cached", "HEAD") if entry.status in "AMT"]


def _only_in_index(space: Workspace, tree: str) -> list[Entry]:
    if not (staged := staged_files(space.git)):
        return []
    differing = {entry.path for entry in raw_diff(space.git, "diff-index", "--cached", tree)}
    return [entry for entry in staged if entry.path in differing and not _not_worth_saving(space, entry.path)]


def _add(space: Workspace, tree: str, reason: str, skipped: list[str]) -> Checkpoint:
    feature, git = space.feature, space.git
    earlier, parents = list_checkpoints(space), space.parents()
    if earlier and (earlier[-1].tree, earlier[-1].parents, earlier[-1].skipped) == (tree, parents, skipped):
        return earlier[-1]
    number = earlier[-1].number + 1 if earlier else 1
    commit = git.private_commit(tree, parents, "\n\n".join([reason, *skipped]))
    git.set_ref(feature.ref(f"checkpoints/{number}"), commit)
    for old in earlier[: -_KEPT + 1]:
        git.run("update-ref", "-d", feature.ref(f"checkpoints/{old.number}"))
    return Checkpoint(number, clock.now(), reason, commit, tree, parents, skipped)


def checkpoint_agents_work(fleet: Fleet, feature: Feature) -> None:
    space = Workspace(fleet, feature)
    working = space.files.pulse().activity is Activity.WORKING
    space.files.checkpointed.touch()  # first, so that work done meanwhile makes another one due
    with showing_failure(space):
        save_any_work(space, "while the agent worked" if working else "the agent stopped")
        space.update(blocks.saved)


@contextmanager
def showing_failure(space: Workspace) -> Iterator[None]:
    """For a checkpoint that nothing waits on. `list` then says that the work is not being saved, and why."""
    try:
        yield
    except (Problem, OSError) as error:
        problem = as_problem(error)
        why = printable(shortened(" ".join((problem.output or problem.message).split()), 300))
        space.fleet.warn(f"the work of {space.feature.name} is not being saved: {why}")
        space.update(lambda feature: blocks.fail_to_save(feature, why))
