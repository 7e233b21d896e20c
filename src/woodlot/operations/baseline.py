"""The baseline: does the repository pass its own checks before any work is done?"""

import json
from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.model.check_summary import summarize
from woodlot.operations.check_slots import check_slot
from woodlot.operations.run_scripts import ScriptFailed, run_if_present
from woodlot.operations.workspace import Workspace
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
    elif space.feature.adopted or space.snapshot().tree != space.git.tree_of("HEAD"):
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
    try:
        with check_slot(space), space.noting_byproducts():
            outcome = run_if_present(space, "the baseline", script)
    except ScriptFailed as failure:
        _record(space, False, summarize(failure.outcome.output, passed=False))
        raise
    if outcome is None:
        _record(space, None, "skipped: its script does not exist")
        return None
    _record(space, True, summary := summarize(outcome.output, passed=True))
    space.fleet.report.step(f"Baseline: {summary}")
    return summary


def _record(space: Workspace, passed: bool | None, summary: str, shared_from: str = "") -> None:
    space.update(
        lambda feature: replace(
            feature, validation_passed=passed, validation_summary=summary, baseline_shared_from=shared_from
        )
    )
