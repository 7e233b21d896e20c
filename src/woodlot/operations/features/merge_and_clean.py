"""`merge --clean`."""

from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.features.remove import clean
from woodlot.operations.landing.merge import merge


@operation("merge")
def merge_and_clean(fleet: Fleet, feature: Feature, into: str = "", *, anyway: bool = False) -> Done:
    merged = merge(fleet, feature, into, anyway=anyway)
    try:
        cleaned = clean(fleet, merged.feature)
    except Problem as problem:
        problem.message = f"{feature.name} is merged, but not cleaned: {problem.message}"
        raise
    return Done(cleaned.feature, f"{merged.summary}, and removed its worktree")
