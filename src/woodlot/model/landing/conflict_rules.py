"""Who resolves a conflict with the target, and how conflicts that keep coming back can be ended."""

import re
from collections import Counter
from collections.abc import Iterable

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature
from woodlot.model.text import listed

# Files that changes only add entries to. In any other, keeping both sides' lines would be wrong.
_LIST_OF_ENTRIES = re.compile(
    r"(?i)(.*/)?(change(log|s)|history|news|release[-_ ]?notes|authors|contributors)(\.(md|rst|txt|adoc))?"
)


def is_for_agent_to_resolve(feature: Feature) -> bool:
    """Whether a conflict with the target goes to the feature's agent by itself, as nobody has approved the request."""
    review = feature.review
    if not (feature.open and feature.phase is Phase.REVIEW and review) or feature.approval or review.report:
        return False
    has_own_agent = feature.agent is not None and not (feature.host or feature.controller)
    # The other attempts at a task are expected to conflict with the one that lands.
    return has_own_agent and not feature.attempt_of


def conflict_reason(source: str, paths: Iterable[str]) -> str:
    """Return what the history says of an update from the branch `source` that left conflicts."""
    return f"it conflicted with {source} in {listed(paths)}"


def paths_in_reason(reason: str) -> list[str]:
    """Return the paths that a reason from `conflict_reason` names. Any other reason has none."""
    match = re.fullmatch(r"it conflicted with \S+ in (.*)", reason)
    return match[1].split(", ") if match else []


def union_advice(conflicts: Iterable[Iterable[str]]) -> list[str]:
    """Say how to end the conflicts in each changelog that several features have. `conflicts` has each one's paths."""
    counts = Counter(path for paths in conflicts for path in set(paths))
    return [
        f"{count} features have conflicted in {path}. If they only add lines there, commit the line"
        f" `{path.replace(' ', '?')} merge=union` in .gitattributes, and git keeps both sides' lines"
        for path, count in counts.items()
        if count > 1 and _LIST_OF_ENTRIES.fullmatch(path)
    ]
