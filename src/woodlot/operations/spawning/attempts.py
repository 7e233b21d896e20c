"""Several attempts at one task: starting them, comparing them, and keeping one."""

from woodlot.model.errors import BadInput, Conflict, NotFound, WrongState
from woodlot.model.features import names
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureDetail
from woodlot.model.results import Done
from woodlot.model.spawning.queue import Queued, QueuedTask
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import all_work, attempts_at, find_work
from woodlot.operations.core.operation import operation, query
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.queries.diff import Diff, change_of
from woodlot.operations.queries.status import describe_work
from woodlot.operations.review.rounds import on_present_base
from woodlot.operations.spawning.enqueue import draft_all, enqueue_and_start, outcomes
from woodlot.operations.spawning.spawn import admit
from woodlot.store.settings import read_settings
from woodlot.system import diffs, locks
from woodlot.system.repository import Repository


@operation("spawn")
def spawn_attempts(
    fleet: Fleet, order: Order, agents: list[str], repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """One for each of `agents`. With none, the order alone, which only a dry run has use for."""
    assert order.agent is not None
    if agents and not order.task.strip():
        raise BadInput("attempts need a task", hint="give it as TEXT, or with --prompt-file")
    config = read_settings(fleet.home, repository, order.base or "HEAD").config
    with locks.lock(fleet.home.lock("naming"), "making a name"):
        taken = TakenNames(fleet, repository, config)
        taken.avoid([found.attempt_of for found in all_work(fleet)])
        name = order.name or taken.free_one(names.from_task(order.task))
        if attempts_at(fleet, f"{repository.root}:{name}"):
            raise Conflict(f"there are attempts at {name} already", hint=names.command("compare", name))
        taken.take(name, own_branch=not agents)
        orders = [
            order._replace(name=f"{name}-{number}", agent=runs.of_kind(order.agent, kind), attempt_of=name)
            for number, kind in enumerate(agents, start=1)
        ] or [order._replace(name=name)]
        for one in orders:
            admit(fleet, one, config)
        if dry_run:
            return outcomes(fleet, draft_all(fleet, orders, repository, config), dry_run=True)
        return enqueue_and_start(fleet, orders, repository, config)


@query
def compare(fleet: Fleet, name: str | None) -> list[FeatureDetail]:
    """`name` is the group's, or that of one of its attempts."""
    group = attempts_at(fleet, name) if name else []
    try:
        return [describe_work(fleet, found) for found in group or _group_of(fleet, find_work(fleet, name))]
    except NotFound:
        if name is None:
            raise
        raise NotFound(
            f"there are no attempts at {name}", hint="woodlot spawn NAME TEXT --attempts 3"
        ) from None


@query
def difference(fleet: Fleet, first: Feature, second: Feature) -> Diff:
    """What the second has in place of the first, less whatever only their bases differ in."""
    if first.git_dir != second.git_dir:
        raise BadInput(f"{first.name} and {second.name} are in different repositories", hint="woodlot list")
    old, new, git = change_of(fleet, first), change_of(fleet, second), fleet.repository(first).git
    tree = on_present_base(git, old.tree, old.base, new.base, new.tree)
    files, patch = diffs.file_changes(git, tree, new.tree), diffs.patch(git, tree, new.tree)
    in_submodules = diffs.submodule_patch(git, tree, new.tree)
    return Diff(tree, new.tree, files, patch, in_submodules, sorted({*old.too_large, *new.too_large}), [])


@operation("pick")
def rivals_of(fleet: Fleet, chosen: Feature | QueuedTask) -> list[Feature | QueuedTask]:
    """Those that picking it gives up. One that has landed is no longer a rival."""
    group = _group_of(fleet, chosen)
    if all(found.id != chosen.id for found in group):
        raise WrongState(f"{chosen.name} has been removed", hint=names.command("restore", chosen.name))
    if isinstance(chosen, Feature):
        fleet.record(chosen, "pick")
    return [
        found for found in group if found.id != chosen.id and (isinstance(found, QueuedTask) or found.open)
    ]


def _group_of(fleet: Fleet, member: Feature | QueuedTask) -> list[Feature | QueuedTask]:
    if not member.attempt_of:
        raise WrongState(
            f"{member.name} is not one of several attempts", hint="woodlot spawn NAME TEXT --attempts 3"
        )
    return attempts_at(fleet, f"{member.repo}:{member.attempt_of}")
