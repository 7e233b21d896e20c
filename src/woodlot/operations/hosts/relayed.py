"""Marking an operation that a feature's host carries out."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Concatenate, ParamSpec, TypeVar

from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet

P = ParamSpec("P")
T = TypeVar("T")


def relayed(here: Callable[Concatenate[Fleet, Feature, P], T]) -> Callable[Concatenate[Fleet, Feature, P], T]:
    """For a feature on a host, its namesake in `relays` runs instead. It goes below `@operation`, so that the caller
    is judged on this machine: an agent's markers do not cross ssh.
    """

    @wraps(here)
    def wherever(fleet: Fleet, feature: Feature, /, *args: P.args, **keywords: P.kwargs) -> T:
        if not feature.host:
            return here(fleet, feature, *args, **keywords)
        relays = import_module("woodlot.operations.hosts.relays")  # a fleet without hosts does without
        result: T = getattr(relays, here.__name__)(fleet, feature, *args, **keywords)
        return result

    return wherever
