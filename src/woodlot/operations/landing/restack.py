"""A pull request whose parent has been merged moves to the target, with only its own change."""

from woodlot.forges.forge import Forge
from woodlot.model import pull_requests
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.pull_requests import Sighting, pr_of
from woodlot.model.purpose import Purpose
from woodlot.model.text import printable
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.pr import publish
from woodlot.operations.landing.update import bring_base_in
from woodlot.system.programs import Killed


def restack(fleet: Fleet, feature: Feature, forge: Forge, seen: Sighting) -> Feature:
    """Only the change that a person had pushed is pushed again. A newer one waits for their `pr`."""
    with fleet.working_on(feature, Purpose.PUSHING) as feature, fleet.by_itself():
        space, pr = Workspace(fleet, feature), pr_of(feature)
        if not (feature.open and pull_requests.is_left_behind(feature)):
            return feature
        try:
            if seen.base == pr.base:
                forge.move_pull(pr.number, feature.target)
            if pull_requests.has_pushed_approval(feature):
                bring_base_in(space, tell_agent=True)
                publish(space)
        except Killed:
            raise
        except Problem as problem:
            why = printable(problem.message)
            space.update(lambda now: landings.stuck(now, why))
    return space.feature
