"""The settings that are limits. A repository may make one stricter than the user's, and never looser."""

from collections.abc import Callable
from operator import gt
from typing import Any

Table = dict[str, Any]

_CONFINEMENT = ("always", "auto", "never")  # strictest first

# Whether the repository's value, the first argument, allows more than the user's.
_ALLOWS_MORE: dict[str, Callable[[Any, Any], bool]] = {
    "max_agents": gt,
    "max_parallel_checks": gt,
    "script_timeout": gt,
    "spares": gt,
    "check_ahead": gt,
    "confine": lambda repository, user: _CONFINEMENT.index(repository) > _CONFINEMENT.index(user),
    "confine_writable": lambda repository, user: not set(repository) <= set(user),
    "commits": lambda repository, user: (repository, user) == ("free", "review"),
}


def without_raised_limits(repository: Table, *, user: Table) -> Table:
    """Return the repository's settings, without those that would loosen a limit that the user has set."""
    kept = _within_limits(repository, user)
    kept.pop("unattended", None)  # only the user decides that
    if "stages" in kept:
        kept["stages"] = _without_skipped_pauses(kept["stages"], user.get("stages", {}))
    if "agents" in kept and "confine_writable" in user:
        kept["agents"] = {name: _within_limits(agent, user) for name, agent in kept["agents"].items()}
    return kept


def _within_limits(table: Table, user: Table) -> Table:
    """Return the table without the keys that allow more than the user's settings do."""
    return {key: value for key, value in table.items() if not _raises_limit(key, value, user)}


def _raises_limit(key: str, value: object, user: Table) -> bool:
    """Whether this value of a setting allows more than the user's value does."""
    return key in _ALLOWS_MORE and key in user and _ALLOWS_MORE[key](value, user[key])


def _without_skipped_pauses(stages: Table, users_stages: Table) -> Table:
    """Return the repository's stages, without `pause` wherever the user's settings ask for a pause."""
    kept = {}
    for name, stage in stages.items():
        kept[name] = dict(stage)
        if users_stages.get(name, {}).get("pause"):
            kept[name].pop("pause", None)
    return kept
