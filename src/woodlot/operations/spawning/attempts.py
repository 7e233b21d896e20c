"""Several attempts at one task: starting them, comparing them, and keeping one."""

from collections.abc import Set

from woodlot.model.errors import BadInput, Conflict, NotFound, WrongState
from woodlot.model.features import groups, names
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureDetail
from woodlot.model.results import Done
from woodlot.model.spawning.queue import Queued, QueuedTask
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import all_work, attempts_at, find_work
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.queries.diff import Diff, change_of
from woodlot.operations.queries.status import describe_work
from woodlot.operations.repository.also import with_settings
from woodlot.operations.review.rounds import seen_tree_on_new_base
from woodlot.operations.spawning.enqueue import draft_all, enqueue_and_start, spawn_results
from woodlot.operations.spawning.spawn import check_spawn
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository


@operation("spawn")
def spawn_attempts(
    fleet: Fleet, order: Order, agents: list[str], repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """Spawn one attempt at the order's task for each agent in `agents`.

    With no agents, the order itself is spawned, which is useful only for a dry run.
    """
    assert order.agent is not None
    if agents and not order.task.strip():
        raise BadInput("attempts need a task", hint="give it as TEXT, or with --prompt-file")
    config = read_settings(fleet.home, repository, order.base or "HEAD").config

    with locks.lock(fleet.home.lock("naming"), "making a name"):
        taken = TakenNames(fleet, with_settings(fleet, repository, config, order.also))
        taken.avoid([work.attempt_of for work in all_work(fleet)])
        name = order.name or taken.make_free_name(names.name_from_task(order.task))
        if attempts_at(fleet, f"{repository.root}:{name}"):
            raise Conflict(f"there are attempts at {name} already", hint=names.command("compare", name))
        taken.take(name, own_branch=not agents)

        orders = []
        for number, kind in enumerate(agents, start=1):
            agent = runs.with_kind(order.agent, kind)
            orders.append(order._replace(name=f"{name}-{number}", agent=agent, attempt_of=name))
        if not orders:
            orders.append(order._replace(name=name))
        for attempt in orders:
            check_spawn(fleet, attempt, config)

        if dry_run:
            return spawn_results(fleet, draft_all(fleet, orders, repository, config), dry_run=True)
        return enqueue_and_start(fleet, orders, repository, config)


@query
def compare(fleet: Fleet, name: str | None) -> list[FeatureDetail]:
    """Return the details of each attempt at a task. `name` is the group's, or that of one of its attempts."""
    group = attempts_at(fleet, name) if name else []
    try:
        if not group:
            group = _group_of(fleet, find_work(fleet, name))
        return [describe_work(fleet, attempt) for attempt in group]
    except NotFound:
        if name is None:
            raise
        raise NotFound(
            f"there are no attempts at {name}", hint="woodlot spawn NAME TEXT --attempts 3"
        ) from None


@query
def diff_between(fleet: Fleet, first: Feature, second: Feature) -> Diff:
    """Return the diff from the first feature's files to the second's, without what only their bases differ in."""
    repositories = [[member.git_dir for member in fleet.members(feature)] for feature in (first, second)]
    if repositories[0] != repositories[1]:
        raise BadInput(f"{first.name} and {second.name} are in different repositories", hint="woodlot list")
    old = change_of(fleet, first)
    new = change_of(fleet, second)
    trees = Trees(Workspace(fleet, second))
    old_tree = groups.joined(
        seen_tree_on_new_base(
            member.repository.git, tree, base, trees.own_id(member, new.base), trees.own_id(member, new.tree)
        )
        for member, base, tree in trees.each_pair(old.base, old.tree)
    )

    patch, submodule_patch = trees.patches(old_tree, new.tree)
    return Diff(
        base=old_tree,
        tree=new.tree,
        files=trees.file_changes(old_tree, new.tree),
        patch=patch,
        submodule_patch=submodule_patch,
        too_large=sorted({*old.too_large, *new.too_large}),
        since_frozen=[],
    )


@operation("pick")
def pick_attempt(
    fleet: Fleet, chosen: Feature | QueuedTask, *, among: Set[str] | None = None
) -> list[Feature | QueuedTask]:
    """Record that an attempt was picked, and return the others for the caller to abandon, except any that landed.

    `among` are the ids of the attempts that the person was shown.
    """
    group = _group_of(fleet, chosen)
    if among is not None and not {attempt.id for attempt in group} <= among:
        raise Conflict(
            "there is an attempt that you have not seen", hint=names.command("compare", chosen.name)
        )
    others = [attempt for attempt in group if attempt.id != chosen.id]
    if len(others) == len(group):
        raise WrongState(f"{chosen.name} has been removed", hint=names.command("restore", chosen.name))
    if isinstance(chosen, Feature):
        fleet.record(chosen, "pick")
    return [attempt for attempt in others if isinstance(attempt, QueuedTask) or attempt.open]


def _group_of(fleet: Fleet, member: Feature | QueuedTask) -> list[Feature | QueuedTask]:
    """Return all the attempts at the task that `member` is an attempt at."""
    if not member.attempt_of:
        raise WrongState(
            f"{member.name} is not one of several attempts", hint="woodlot spawn NAME TEXT --attempts 3"
        )
    return attempts_at(fleet, f"{member.repo}:{member.attempt_of}")
