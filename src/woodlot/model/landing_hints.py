"""The command that tries a landing again."""

import shlex

from woodlot.model.feature import Feature
from woodlot.model.names import command


def landing_command(verb: str, feature: Feature, target: str, *flags: str) -> str:
    """It repeats `--into`, without which the feature would land on another branch than was asked for."""
    into = [] if target == feature.target else ["--into", shlex.quote(target)]
    return command(verb, feature.name, " ".join([*into, *flags]))
