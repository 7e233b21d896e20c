"""The decorator for an operation that has to run where the feature's worktree is."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Concatenate, ParamSpec, TypeVar

from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet

P = ParamSpec("P")
T = TypeVar("T")


def relayed(
    local: Callable[Concatenate[Fleet, Feature, P], T],
) -> Callable[Concatenate[Fleet, Feature, P], T]:
    """Make a function call the one of the same name in `relays` instead, if its feature is on a host.

    Put it below `@operation`, so that the caller's permission is checked on this machine. The variables that mark a
    caller as an agent do not cross ssh.
    """

    @wraps(local)
    def dispatch(fleet: Fleet, feature: Feature, /, *args: P.args, **keywords: P.kwargs) -> T:
        if not feature.host:
            return local(fleet, feature, *args, **keywords)

        # Imported here to keep the hosts subsystem out of commands on local features.
        relays = import_module("woodlot.operations.hosts.relays")
        remote = getattr(relays, local.__name__)
        result: T = remote(fleet, feature, *args, **keywords)
        return result

    return dispatch
