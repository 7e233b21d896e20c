"""The order in which to land features, so that few have to go back to their agents."""

from collections.abc import Container, Mapping


def merge_order(
    clashes: Mapping[str, set[str]], *, stale: Container[str], built_on: Mapping[str, str | None]
) -> list[str]:
    """`stale` features conflict with their base already. Ties keep the order of `clashes`."""
    order: list[str] = []
    waiting = dict.fromkeys(clashes)
    doomed = {name for name in waiting if name in stale}
    while waiting:
        hopeful = waiting.keys() - doomed
        # Landing the one with the fewest rivals leaves the most that can still land.
        easy = (
            name
            for name in waiting
            if not (built_on[name] in waiting or name in doomed or clashes[name] & hopeful)
        )
        chosen = next(easy, None) or min(
            waiting,
            key=lambda name: (built_on[name] in waiting, name in doomed, len(clashes[name] & hopeful)),
        )
        del waiting[chosen]
        order.append(chosen)
        if chosen not in doomed:
            doomed |= clashes[chosen]
    return order
