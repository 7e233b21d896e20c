"""What a worktree's status file holds."""

import msgspec
from msgspec import Struct, field

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature


class StatusValues(Struct, frozen=True):
    """The values in a worktree's status file. Each port follows them as `NAME_port`."""

    current_phase: str  # its phase
    branch: str  # its branch
    base_branch: str  # what it was started from
    repo_root: str  # the main checkout
    worktree_path: str  # its worktree
    created_at: str  # when it reached the created phase, or empty
    initialized_at: str  # when it reached the initialized phase, or empty
    validated_at: str  # when it reached the validated phase, or empty
    merged_at: str  # when it reached the merged phase, or empty
    cleaned_at: str  # when it reached the cleaned phase, or empty
    validation_passed: bool  # whether the baseline passed
    validation_summary: str  # the result of the baseline, in a few words
    ports: dict[str, int] = field(name="*ports")


def status_values(feature: Feature) -> StatusValues:
    return StatusValues(
        current_phase=feature.phase or "",
        branch=feature.branch,
        base_branch=feature.base_branch,
        repo_root=feature.repo,
        worktree_path=feature.worktree_path,
        created_at=feature.created_at,
        initialized_at=feature.initialized_at,
        validated_at=feature.validated_at,
        merged_at=feature.merged_at,
        cleaned_at=feature.cleaned_at,
        validation_passed=bool(feature.validation_passed),
        validation_summary=feature.validation_summary,
        ports={f"{name}_port": port for name, port in feature.ports.items()},
    )


class RecordedStatus(msgspec.Struct, frozen=True):
    """The values that `adopt` reads from a status file that was there before woodlot."""

    current_phase: Phase | None = None
    base_branch: str = ""
    created_at: str = ""
    initialized_at: str = ""
    validated_at: str = ""
    merged_at: str = ""
    validation_passed: bool | None = None
    validation_summary: str = ""
    server_port: int = 0
    webui_port: int = 0

    def phase(self) -> Phase:
        """Return `current_phase` or, if the file has none, the phase that its timestamps imply."""
        if self.current_phase:
            return self.current_phase
        if self.merged_at:
            return Phase.MERGED
        if self.validated_at:
            return Phase.IMPLEMENTING
        if self.initialized_at:
            return Phase.INITIALIZED
        return Phase.CREATED
