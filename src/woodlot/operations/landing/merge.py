"""Landing approved features on their target branches."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING, Phase
from woodlot.model.problem import Problem, WrongState, as_problem
from woodlot.model.purpose import Purpose
from woodlot.model.results import Done
from woodlot.model.text import listed, require_utf8
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.checks.scratch import remove_dead_trials
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.car import Car
from woodlot.operations.landing.merge_hooks import after_merge, before_merge
from woodlot.operations.landing.move_target import finish_interrupted
from woodlot.operations.landing.train import Train
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.frozen import review_of
from woodlot.operations.worktree.landed import has_left_target, unlanded
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.store.tickets import Ticket, Tickets
from woodlot.system import locks, processes

_LONGEST_TRAIN = 32


@operation("merge")
def merge(fleet: Fleet, feature: Feature, into: str = "", *, anyway: bool = False) -> Done:
    [(_, outcome)] = merge_all(fleet, [feature], into, anyway=anyway)
    if isinstance(outcome, Problem):
        raise outcome
    return outcome


@operation("merge")
def merge_all(
    fleet: Fleet, features: list[Feature], into: str = "", *, anyway: bool = False, no_cache: bool = False
) -> Iterator[tuple[Feature, Done | Problem]]:
    """Those for one target go as a train. `anyway` lands one even if its merged result does not pass."""
    require_utf8(into, "the branch")
    if no_cache:
        fleet.distrust_earlier_results()
    return _in_trains(fleet, features, into, anyway)


def _in_trains(
    fleet: Fleet, features: list[Feature], into: str, anyway: bool
) -> Iterator[tuple[Feature, Done | Problem]]:
    pending = {feature.id: feature for feature in features}
    while pending:
        # A feature that is built on another gets its target only when that one has landed.
        now = {feature.id: feature for feature in fleet.registry.read().features.values()}
        bound_for = {
            id: (feature.git_dir, into or now.get(id, feature).target) for id, feature in pending.items()
        }
        front = next(iter(bound_for.values()))
        ids = [id for id, destination in bound_for.items() if destination == front][:_LONGEST_TRAIN]
        yield from _merge_together(fleet, [pending.pop(id) for id in ids], into, anyway)


def _merge_together(
    fleet: Fleet, features: list[Feature], into: str, anyway: bool
) -> list[tuple[Feature, Done | Problem]]:
    cars = [Car(Workspace(fleet, feature), into, fleet.caller.actor) for feature in features]
    outcomes: dict[Car, Done | Problem] = {}
    try:
        with ExitStack() as held:
            # Locks are taken in one order, so that two commands never wait for each other.
            for car in sorted(cars, key=lambda car: car.space.feature.key):
                with car.answering_for_itself():
                    if _is_merged_already(car, held):
                        outcomes[car] = Done(
                            car.space.feature, f"{car.space.feature.name} is in {car.target} already"
                        )
            # What needs no turn in the queue is done before it, so that it holds nobody up.
            for car in (boarding := [car for car in cars if not (car.problem or car in outcomes)]):
                with car.answering_for_itself():
                    _board(car)
            if riding := [car for car in boarding if car.approved and not car.problem]:
                _take_turn(fleet, riding, anyway)
            for car in (car for car in boarding if not car.problem):
                outcomes[car] = _arrived(car)
    except (Problem, OSError) as error:
        outcomes = dict.fromkeys(cars, as_problem(error)) | outcomes
    return [(car.space.feature, _with_warnings(car, car.problem or outcomes[car])) for car in cars]


def _with_warnings(car: Car, outcome: Done | Problem) -> Done | Problem:
    return outcome.warned_of(car.warnings) if isinstance(outcome, Done) else outcome


def _is_merged_already(car: Car, held: ExitStack) -> bool:
    """Takes the feature's lock."""
    space, fleet = car.space, car.space.fleet
    if space.feature.phase in PREPARING:  # refuses now, and not after a wait for its set-up
        review_of(space.feature)
    # The kill may have come in its post hook, when the record already says merged.
    cut_short = locks.killed_while(fleet.home.feature_lock(space.feature.key)) == Purpose.MERGING
    space.feature = feature = held.enter_context(fleet.working_on(space.feature, Purpose.MERGING))
    into, car.target = car.target, car.target or feature.target
    if already := bool(feature.merged_at) and (feature.finished or not cut_short):
        _require_still_merged(space, into)
    return already


def _board(car: Car) -> None:
    space = car.space
    _refuse_wrongly_bare(space)
    if space.feature.landing:
        with space.fleet.lock_repository(space.repository, "landing", f"merging {space.feature.name}"):
            finish_interrupted(space.fleet, space.repository)
    if not space.reload().merged_at:
        car.approved = approved_commit(space)


def _take_turn(fleet: Fleet, cars: list[Car], anyway: bool) -> None:
    repository, target = cars[0].space.repository, cars[0].target
    tickets = Tickets(fleet.home, repository.git_dir)
    with ExitStack() as held:
        # A ticket lets another command land it, perhaps on a remembered result, which --no-cache rules out.
        for car in () if fleet.results_since else cars:
            tickets.post(
                Ticket(car.space.feature.id, processes.myself(), car.actor, target, car.approved, time.time())
            )
            held.callback(tickets.withdraw, car.space.feature.id)
        held.enter_context(
            fleet.lock_repository(
                repository, "landing", f"merging {listed(car.space.feature.name for car in cars)}"
            )
        )
        finish_interrupted(fleet, repository)
        remove_dead_trials(fleet, repository)  # a killed merge may have left one
        # The command ahead may have landed some of them.
        ours = [car for car in cars if not car.space.reload().merged_at and _passes_pre_hook(car)]
        waiting = {ticket.feature: ticket for ticket in tickets.waiting() if ticket.target == target}
        for car in cars:
            ticket = waiting.pop(car.space.feature.id, None)
            car.failed_once = ticket is not None and ticket.failed
        if ours:
            others = filter(None, (_passenger(fleet, ticket) for ticket in waiting.values()))
            Train([*ours, *islice(others, _LONGEST_TRAIN - len(ours))], tickets, anyway=anyway).run()


def _passes_pre_hook(car: Car) -> bool:
    """Also hands over its submodules' commits, which the check will need."""
    with car.answering_for_itself():
        if car.space.config.hook("pre", Phase.MERGED):
            car.target_tip()  # the hook must not run for a merge that will be refused
            before_merge(car.space, car.target)
        share_submodule_commits(car.space)
    return car.problem is None


def _passenger(fleet: Fleet, ticket: Ticket) -> Car | None:
    """The feature of another command that waits for its turn, if it can share our run of the check."""
    feature = by_id(fleet, ticket.feature)
    if feature is None or feature.approval is None or not feature.open or ticket.failed:
        return None
    car = Car(Workspace(fleet, feature), ticket.target, ticket.actor, ours=False)
    car.approved = ticket.approved
    return car if car.space.validation_command and _passes_pre_hook(car) else None


def _arrived(car: Car) -> Done:
    feature = car.space.feature
    with car.answering_for_itself():
        after_merge(car.space, feature.target)
        if feature.owed:
            from woodlot.operations.hosts.notices import tell_host_if_there  # most fleets do without

            tell_host_if_there(car.space)
    return Done(feature, f"Merged {feature.name} into {feature.target}")


def _require_still_merged(space: Workspace, into: str) -> None:
    feature = space.feature
    again = f"`{reopening_command(feature)}` opens it again, for `ready`, your review and another merge"
    if into not in ("", feature.target):
        raise WrongState(
            f"{feature.name} was merged into {feature.target}, not {into}",
            hint=f"use git to take it to {into}",
        )
    if has_left_target(space):
        raise WrongState(f"{feature.name} was merged, but {feature.target} no longer has it", hint=again)
    if not feature.finished and (work := unlanded(space)):
        raise WrongState(
            f"{feature.name} was merged, but has work since that has not landed: {listed(work)}", hint=again
        )


def _refuse_wrongly_bare(space: Workspace) -> None:
    if space.repository.wrongly_bare():
        raise WrongState(
            f"core.bare is true in {space.repository.root}, which has a checkout that a merge would leave behind",
            hint="woodlot doctor --fix",
        )
