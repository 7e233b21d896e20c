"""Forecasting which features will conflict, and in what order to land them. No worktree is touched."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature, Record
from woodlot.model.landing.conflict_rules import union_advice
from woodlot.model.landing.merge_order import merge_order
from woodlot.model.results import Result
from woodlot.model.review.patch import with_folders
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import features_in
from woodlot.operations.core.operation import operation, query
from woodlot.operations.landing.forecaster import FeatureChange, Forecaster
from woodlot.system.repository import Repository


class Forecast(Record, frozen=True):
    """What one feature would conflict with."""

    name: str  # the feature's key in the registry
    address: str  # the shortest name that means the feature from any folder
    target: str  # the branch that it lands on
    with_base: list[str]  # the paths where it conflicts with that branch
    with_features: dict[str, list[str]]  # the conflicting paths for each other feature that it conflicts with


class Conflicts(Result, frozen=True):
    """Which open features would conflict, uncommitted work included."""

    order: list[str]  # the features' keys, in the suggested order of landing
    features: list[Forecast]  # the forecast for each, in the same order
    advice: list[str]  # how to end conflicts that several of them have in one file


@query
def conflicts(fleet: Fleet, repository: Repository | None = None) -> Conflicts:
    """Forecast the conflicts of the open features of one repository, or of all."""
    forecasts = forecast(fleet, _open_features(fleet, repository))
    advice = union_advice(chain(entry.with_base, *entry.with_features.values()) for entry in forecasts)
    return Conflicts([entry.name for entry in forecasts], forecasts, advice)


@operation("merge")
def landing_order(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    """Return the approved features that land by a merge, in the order to merge them.

    One that cannot be forecast goes last, where its merge says what is wrong.
    """
    features = _open_features(fleet, repository)
    approved = {
        feature.key: feature for feature in features if feature.approval and landing_verb(feature) == "merge"
    }
    if len(approved) <= 1:
        return list(approved.values())

    suggested = [entry.name for entry in forecast(fleet, features)]
    keys = dict.fromkeys([*suggested, *approved])
    return [approved[key] for key in keys if key in approved]


def _open_features(fleet: Fleet, repository: Repository | None) -> list[Feature]:
    return [feature for feature in features_in(fleet, repository) if feature.open]


def forecast(fleet: Fleet, features: list[Feature]) -> list[Forecast]:
    """Return a forecast for each feature whose change can be measured, in the suggested order of landing."""
    contents = fleet.registry.read()
    records = [member for feature in features for member in contents.members(feature)]
    forecasts = _forecast_records(fleet, records)
    if len(records) == len(features):
        return forecasts
    return _one_for_each_group(forecasts, records)


def _one_for_each_group(forecasts: list[Forecast], records: list[Feature]) -> list[Forecast]:
    """Put the forecasts of a group's members together, at the place of the last in the order."""
    by_key = {record.key: record for record in records}
    by_id = {record.id: record for record in records}
    joint: dict[str, Forecast] = {}
    for entry in forecasts:
        member = by_key[entry.name]
        lead = by_id.get(member.lead_id, member)
        whole = joint.pop(lead.key, None) or Forecast(lead.key, lead.name, lead.target, [], {})
        if entry.with_base and not whole.with_base:
            whole = Forecast(lead.key, lead.name, member.target, [], whole.with_features)
        whole.with_base.extend(member.path_prefix + path for path in entry.with_base)
        for key, paths in entry.with_features.items():
            other = by_id.get(by_key[key].lead_id, by_key[key])
            whole.with_features.setdefault(other.key, []).extend(member.path_prefix + path for path in paths)
        joint[lead.key] = whole
    return list(joint.values())


def _forecast_records(fleet: Fleet, features: list[Feature]) -> list[Forecast]:
    """Return a forecast for each of these records, which are each of one repository."""
    repositories = {feature.git_dir: fleet.repository(feature) for feature in features}
    forecasters = {git_dir: Forecaster(fleet, repository) for git_dir, repository in repositories.items()}
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        measured = pool.map(lambda feature: forecasters[feature.git_dir].change_of(feature), features)
        changes = {change.feature.key: change for change in measured if change}

    with_features: dict[str, dict[str, list[str]]] = {key: {} for key in changes}
    for (first, second), shared in _overlapping_pairs(changes).items():
        forecaster = forecasters[changes[first].feature.git_dir]
        paths = _conflicting_paths(forecaster, changes[first], changes[second], shared)
        if paths:
            with_features[first][second] = paths
            with_features[second][first] = paths
    for forecaster in forecasters.values():
        forecaster.save()

    forecasts = []
    for key in _suggested_order(changes, with_features):
        change = changes[key]
        feature = change.feature
        forecasts.append(Forecast(key, feature.name, feature.target, change.with_base, with_features[key]))
    return forecasts


def _suggested_order(
    changes: dict[str, FeatureChange], with_features: dict[str, dict[str, list[str]]]
) -> list[str]:
    """Return the features' keys in the order of landing, given their conflicts and which is stacked on which."""
    key_by_branch = {(change.feature.git_dir, change.feature.branch): key for key, change in changes.items()}
    parents = {
        key: key_by_branch.get((change.feature.git_dir, change.feature.target))
        for key, change in changes.items()
    }
    return merge_order(
        {key: set(others) for key, others in with_features.items()},
        stale={key for key, change in changes.items() if change.with_base},
        built_on=parents,
    )


def _overlapping_pairs(changes: dict[str, FeatureChange]) -> dict[tuple[str, str], set[str]]:
    """Return the paths that two features for one target both change, by pair of keys. Only these pairs can conflict."""
    changed_by: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for key, change in changes.items():
        for path in change.paths:
            changed_by[change.feature.git_dir, change.feature.target, path].append(key)

    position = {key: index for index, key in enumerate(changes)}
    shared: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for key, change in changes.items():
        feature = change.feature
        for path in with_folders(change.paths):  # one feature's folder may be another's file
            for other in changed_by.get((feature.git_dir, feature.target, path), ()):
                if other == key or feature.is_rival_of(changes[other].feature):
                    continue
                pair = (key, other) if position[key] < position[other] else (other, key)
                shared[pair].add(path)

    pairs = sorted(shared, key=lambda pair: (position[pair[0]], position[pair[1]]))
    return {pair: shared[pair] for pair in pairs}


def _conflicting_paths(
    forecaster: Forecaster, first: FeatureChange, second: FeatureChange, shared: set[str]
) -> list[str]:
    """Return the paths where two features conflict with each other. `shared` are those that both change."""
    changed = first.paths | second.paths
    conflicts = set()
    for path in forecaster.conflicts_of(first, second):
        # git moves a file out of a folder's way under a name with ~ in it.
        conflicts.add(path if path in changed else path.rpartition("~")[0])

    if conflicts & shared:
        return sorted(conflicts & shared)
    # A conflict in another path is between the two features only if neither conflicts with its base.
    if conflicts and not first.with_base and not second.with_base:
        return sorted(shared)
    return []
