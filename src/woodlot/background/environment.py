"""A process that works on a feature does so in the environment that the feature was started with."""

from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import saved_environment


def in_environment_of(fleet: Fleet, feature: Feature, *, for_forge: bool = False) -> Fleet:
    env = saved_environment(fleet, feature, for_forge=for_forge)
    return Fleet(fleet.context._replace(env=env), fleet.report)
