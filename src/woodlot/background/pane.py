"""What runs in an agent's pane."""

from woodlot.background.environment import in_environment_of
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.sessions.early_start import prepare_for_agent
from woodlot.operations.sessions.runner import run_agent


def run(fleet: Fleet, feature: Feature) -> None:
    run_agent(in_environment_of(fleet, feature), feature)


def prepare(fleet: Fleet, feature: Feature) -> None:
    prepare_for_agent(in_environment_of(fleet, feature), feature)
