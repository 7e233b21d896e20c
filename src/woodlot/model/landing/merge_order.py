"""The order in which to land features, so that few have to go back to their agents."""

from collections.abc import Container, Mapping


def merge_order(
    conflicts: Mapping[str, set[str]], *, stale: Container[str], built_on: Mapping[str, str | None]
) -> list[str]:
    """Return the features in the order that lets the most of them land. Ties keep the order of `conflicts`.

    `conflicts` gives the features that each one conflicts with, and `built_on` the parent of each.
    The `stale` features conflict with their base already.
    """
    order: list[str] = []
    waiting = dict.fromkeys(conflicts)
    will_conflict = {name for name in waiting if name in stale}

    def cost(name: str, can_land: set[str]) -> tuple[bool, bool, int]:
        # Landing the one with the fewest rivals leaves the most that can still land.
        return built_on[name] in waiting, name in will_conflict, len(conflicts[name] & can_land)

    while waiting:
        can_land = waiting.keys() - will_conflict
        # Nothing beats a feature with no cost, so the search can stop at the first of those.
        without_cost = (name for name in waiting if not any(cost(name, can_land)))
        chosen = next(without_cost, None)
        if not chosen:
            chosen = min(waiting, key=lambda name: cost(name, can_land))

        del waiting[chosen]
        order.append(chosen)
        if chosen not in will_conflict:
            will_conflict |= conflicts[chosen]
    return order
