"""What the baseline consists of, and what its result means for the feature."""

from woodlot.model import prompts
from woodlot.model.feature import Checks
from woodlot.model.text import printable
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import Baseline
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace


def baseline_checks(space: Workspace) -> Checks:
    script = space.config.baseline_command
    return Checks(space.setup_script, space.validation_command if script is None else script)


def record(space: Workspace, result: Baseline) -> None:
    space.update(lambda feature: phases.record_baseline(feature, result))


def go_on_from_failure(space: Workspace, note: str) -> None:
    """The review will say so, and the agent is told."""
    feature = space.feature
    told = prompts.red_baseline(feature.validation_summary, feature.baseline_failure)
    post = queue_message(
        space.files, told if feature.baseline_failure and (feature.agent or feature.holder) else ""
    )
    space.update(lambda now: post(phases.add_notes(now, [printable(note)])))


def accept_failure(space: Workspace) -> None:
    """A person's answer, which covers every feature on that commit while the failure is remembered."""
    if key := space.feature.baseline_key:
        from woodlot.store.check_results import CheckResults  # `new` and `spawn` start sooner without

        CheckResults(space.fleet.home, space.repository.git_dir).accept(key)
