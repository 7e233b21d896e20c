"""Of several attempts at one task, only one is meant to land."""

from woodlot.model.feature import Feature
from woodlot.model.names import command
from woodlot.model.problem import Conflict
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation


def _rivals(fleet: Fleet, feature: Feature) -> list[Feature]:
    features = fleet.registry.read().features.values()
    return [other for other in features if other.id != feature.id and feature.is_rival_of(other)]


def landed_rivals(fleet: Fleet, feature: Feature) -> list[str]:
    """Name the other attempts that have landed. An earlier group of the same name does not count."""
    return [other.name for other in _rivals(fleet, feature) if other.merged_at >= feature.started_at]


@operation("merge")
def refuse_to_choose(fleet: Fleet, feature: Feature) -> None:
    """For `merge --all`: refuse an attempt if another has landed, or is approved too."""
    by_name = f"`{command('merge', feature.name)}` lands it all the same"
    if landed := landed_rivals(fleet, feature):
        raise Conflict(
            f"{feature.name} is an attempt at the same task as {listed(landed)}, which has landed",
            hint=f"`{command('abandon', feature.name)}` gives it up, and {by_name}",
        )
    if approved := [other.name for other in _rivals(fleet, feature) if other.open and other.approval]:
        raise Conflict(
            f"{feature.name} is an attempt at the same task as {listed(approved)}, which is approved too",
            hint=f"`{command('pick', feature.name)}` abandons the others, and {by_name}",
        )
