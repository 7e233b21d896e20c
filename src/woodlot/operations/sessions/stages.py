"""Moving an agent through the stages before the last, which ends at the review gate instead."""

from woodlot.model.sessions import prompts
from woodlot.model.sessions.prompts import ARTIFACT_FOLDERS
from woodlot.model.text import printable
from woodlot.model.transitions import stages
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.send import rouse
from woodlot.system import clock, files


def finish_stage(space: Workspace) -> None:
    """Go on to the next stage, or pause for a person. Needs the feature's lock."""
    written = _artifact(space)
    space.update(lambda feature: stages.wrote(feature, written), did="ready")
    if space.config.pauses_after(space.feature.stage):
        space.update(lambda feature: stages.pause(feature, clock.now()))
    else:
        begin_next_stage(space)


def begin_next_stage(space: Workspace) -> None:
    prompt = prompts.stage(stages.at_next_stage(space.feature), space.config, space.files.task())
    post = queue_message(space.files, prompt)
    space.update(lambda feature: stages.prompted(post(stages.begin_next_stage(feature))))
    rouse(space)


def awaits_its_prompt(space: Workspace) -> bool:
    """The agent has not been told of the current stage yet, so a `ready` from it is about the last one."""
    prompt = space.feature.stage_prompt
    return prompt in space.feature.outbox and not space.files.message(prompt).received.exists()


def _artifact(space: Workspace) -> dict[str, str]:
    """The newest document that the stage wrote, even in a folder that git ignores."""
    feature = space.feature
    if feature.stage not in ARTIFACT_FOLDERS:
        return {}
    folder = ARTIFACT_FOLDERS[feature.stage]
    changed = space.git.changed_paths(space.fork_point(*space.parents()), space.snapshot().tree)
    written = [*changed, *space.git.fields("ls-files", "-z", "--others", "--", folder)]
    times = {path: files.modified_at(feature.worktree / path) for path in written if path.startswith(folder)}
    newest = max(filter(times.get, times), key=lambda path: times[path], default=None)
    return {feature.stage: printable(newest)} if newest else {}
