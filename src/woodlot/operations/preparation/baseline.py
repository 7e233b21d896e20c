"""The baseline: does the repository pass its own checks before any work is done?"""

import json
from pathlib import Path

import msgspec

from woodlot.model.feature import Checks
from woodlot.model.transitions import phases
from woodlot.operations.checks.trial import try_cleanly
from woodlot.operations.checks.validation import tripped_on_our_files, validate
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.byproducts import noting_byproducts
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import files, locks


class _Pass(msgspec.Struct, frozen=True):
    feature: str
    summary: str


def baseline(space: Workspace) -> None:
    script = space.config.baseline_command
    if script is None:
        script = space.validation_command
    if not script:
        if not space.validation_command and space.config.validation_command is None:
            space.fleet.report.step(
                f"No tests were detected, so none will run; set validation_command in {CONFIG_FILE}"
            )
        _record(space, True, "nothing to run")
    elif space.feature.adopted or space.changed_since("HEAD"):
        _run(space, script)  # these files are not a commit's, so the result is not for sharing
    else:
        import hashlib  # loads OpenSSL, which most commands can do without

        key = hashlib.sha256(json.dumps([space.git.head(), script]).encode()).hexdigest()[:24]
        _share_or_run(
            space, script, space.fleet.home.repository(space.repository.git_dir) / "baselines" / key
        )


def _share_or_run(space: Workspace, script: str, result: Path) -> None:
    lock = result.with_suffix(".lock")
    with locks.try_lock(lock, space.feature.name) as first:
        if first and not result.exists():
            if summary := _run(space, script):
                files.write_atomically(
                    result, msgspec.json.encode(_Pass(space.feature.name, summary)), durable=True
                )
            return
    if not result.exists():
        space.fleet.report.step("Waiting for another feature's run of the same baseline")
        with space.fleet.queued(), locks.lock(lock, space.feature.name):
            pass
    if not result.exists():
        _run(space, script)  # theirs failed, perhaps for a reason of its own
        return
    shared = msgspec.json.decode(result.read_bytes(), type=_Pass)
    space.fleet.report.step(f"Baseline: {shared.summary}, in the run for {shared.feature} on the same commit")
    _record(space, True, shared.summary, shared.feature)


def _run(space: Workspace, script: str) -> str | None:
    """The summary of a pass, or None if the script does not exist."""
    # A tracked file that changes meanwhile is part of the change, whether the check or a person changed it.
    with noting_byproducts(space, tracked_too=False):
        verdict = validate(space, "the baseline", script, space.site)
    if tripped_on_our_files(space, verdict):
        checks = Checks(space.setup_script, script)
        verdict = try_cleanly(space, "the baseline in a clean checkout", space.git.head(), checks)
    _record(
        space,
        verdict.passed,
        "skipped: its script does not exist" if verdict.passed is None else verdict.summary,
    )
    if verdict.failure:
        raise verdict.failure
    if verdict.passed:
        space.fleet.report.step(f"Baseline: {verdict.summary}")
    return verdict.summary if verdict.passed else None


def _record(space: Workspace, passed: bool | None, summary: str, shared_from: str = "") -> None:
    space.update(lambda feature: phases.record_baseline(feature, passed, summary, shared_from))
