"""The environment that a feature was started with, for the processes that work on it later."""

from woodlot.model.authority import JOB
from woodlot.model.feature import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.system import environment


@operation(JOB)
def saved_environment(fleet: Fleet, feature: Feature, *, for_forge: bool) -> dict[str, str]:
    """What woodlot's own processes work on a feature with, in the present terminal."""
    files = fleet.files(feature)
    saved = (for_forge and files.environment("forge")) or files.environment()
    return environment.in_terminal(saved, fleet.env) if saved else dict(fleet.context.env)
