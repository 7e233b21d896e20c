"""`merge --clean`."""

from woodlot.model.problem import Problem
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.features.remove import clean


@operation("clean")
def clean_after(fleet: Fleet, merged: Done) -> Done:
    try:
        cleaned = clean(fleet, merged.feature)
    except Problem as problem:
        problem.message = f"{merged.feature.name} is merged, but not cleaned: {problem.message}"
        raise
    return Done(cleaned.feature, f"{merged.summary}, and removed its worktree", warnings=merged.warnings)
