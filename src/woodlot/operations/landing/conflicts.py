"""Forecasting conflicts from snapshots, so that no worktree is touched."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature, Record
from woodlot.model.landing.merge_order import merge_order
from woodlot.model.results import Result
from woodlot.model.review.patch import with_folders
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.operation import operation, query
from woodlot.operations.landing.forecaster import Change, Forecaster
from woodlot.system.repository import Repository


class Forecast(Record, frozen=True):
    """What one feature would conflict with."""

    name: str  # its key in the registry
    address: str  # the shortest name that means it from any folder
    target: str  # the branch that it lands on
    with_base: list[str]  # the paths where it conflicts with that branch
    with_features: dict[str, list[str]]  # the same, for each other feature that it conflicts with


class Conflicts(Result, frozen=True):
    """Which open features would conflict, uncommitted work included."""

    order: list[str]  # their keys, in the suggested order of landing
    features: list[Forecast]  # in the same order


@query
def conflicts(fleet: Fleet, repository: Repository | None = None) -> Conflicts:
    found = forecast(fleet, [feature for feature in unfinished_in(fleet, repository) if feature.open])
    return Conflicts([entry.name for entry in found], found)


def forecast(fleet: Fleet, features: list[Feature]) -> list[Forecast]:
    """In the suggested order of landing."""
    repositories = {feature.git_dir: fleet.repository(feature) for feature in features}
    forecasters = {git_dir: Forecaster(fleet, repository) for git_dir, repository in repositories.items()}
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        measured = pool.map(lambda feature: forecasters[feature.git_dir].change_of(feature), features)
        changes = {change.feature.key: change for change in measured if change}
    clashes: dict[str, dict[str, list[str]]] = {name: {} for name in changes}
    for (one, other), shared in _overlaps(changes).items():
        if paths := _clash(forecasters[changes[one].feature.git_dir], changes[one], changes[other], shared):
            clashes[one][other] = clashes[other][one] = paths
    for forecaster in forecasters.values():
        forecaster.save()
    branches = {(change.feature.git_dir, change.feature.branch): name for name, change in changes.items()}
    order = merge_order(
        {name: set(others) for name, others in clashes.items()},
        stale={name for name, change in changes.items() if change.with_base},
        built_on={
            name: branches.get((change.feature.git_dir, change.feature.target))
            for name, change in changes.items()
        },
    )
    return [
        Forecast(
            name,
            changes[name].feature.name,
            changes[name].feature.target,
            changes[name].with_base,
            clashes[name],
        )
        for name in order
    ]


@operation("merge")
def landing_order(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    """The approved features. One that cannot be forecast goes last, where its merge says what is wrong."""
    features = [feature for feature in unfinished_in(fleet, repository) if feature.open]
    approved = {
        feature.key: feature for feature in features if feature.approval and landing_verb(feature) == "merge"
    }
    ordered = [entry.name for entry in forecast(fleet, features)] if len(approved) > 1 else []
    return [approved[key] for key in dict.fromkeys([*ordered, *approved]) if key in approved]


def _overlaps(changes: dict[str, Change]) -> dict[tuple[str, str], set[str]]:
    """The paths that two features for one target both change. Only such pairs need a trial merge."""
    changed_by: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name, change in changes.items():
        for path in change.paths:
            changed_by[change.feature.git_dir, change.feature.target, path].append(name)
    place = {name: index for index, name in enumerate(changes)}
    shared: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for name, change in changes.items():
        for path in with_folders(change.paths):
            for other in changed_by.get((change.feature.git_dir, change.feature.target, path), ()):
                if other != name and not changes[name].feature.is_rival_of(changes[other].feature):
                    shared[(name, other) if place[name] < place[other] else (other, name)].add(path)
    return dict(sorted(shared.items(), key=lambda item: [place[name] for name in item[0]]))


def _clash(forecaster: Forecaster, first: Change, second: Change, shared: set[str]) -> list[str]:
    # git moves a file out of a folder's way under a name with ~ in it.
    conflicts = {
        path if path in first.paths | second.paths else path.rpartition("~")[0]
        for path in forecaster.conflicts_of(first, second)
    }
    return sorted(conflicts & shared) or (
        sorted(shared) if conflicts and not (first.with_base or second.with_base) else []
    )
