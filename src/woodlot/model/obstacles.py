"""What holds a feature up although its record does not say so, and how that changes what is shown."""

from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.standing import Standing, State

_BEFORE_LANDING = (State.IN_PROGRESS, State.NEEDS_REVIEW, State.APPROVED)


class Obstacle(NamedTuple):
    """Why the command that would usually come next, such as `merge`, would be refused now."""

    reason: str
    next_command: str
    verb: str = ""  # what the screens offer in place of `merge`, if they can take that step


def with_obstacle(now: Standing, verbs: list[str], obstacle: Obstacle | None) -> tuple[Standing, list[str]]:
    """Advise the step that removes the obstacle, and offer no merge."""
    if obstacle is None or now.state not in _BEFORE_LANDING:
        return now, verbs
    reason = "; ".join(filter(None, [obstacle.reason, now.reason]))
    offered = [obstacle.verb if verb == "merge" else verb for verb in verbs if verb != "merge-anyway"]
    return replace(now, reason=reason, next_command=obstacle.next_command), list(filter(None, offered))


def with_trouble(now: Standing, trouble: str) -> Standing:
    """The same state, but it needs a person, and the trouble comes first in its reason."""
    reason = "; ".join(filter(None, [trouble, now.reason]))
    return replace(now, needs_person=True, reason=reason)
