"""Moving an agent through the stages before the last, which ends at the review gate instead."""

from woodlot.model.sessions import prompts
from woodlot.model.sessions.prompts import ARTIFACT_FOLDERS
from woodlot.model.text import printable
from woodlot.model.transitions import stages
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.send import wake_agent
from woodlot.system import clock, files


def finish_stage(workspace: Workspace) -> None:
    """Go on to the next stage, or pause for a person. Needs the feature's lock."""
    written = _artifact(workspace)
    workspace.update(lambda feature: stages.record_documents(feature, written), did="ready")
    if workspace.config.pauses_after(workspace.feature.stage):
        workspace.update(lambda feature: stages.pause(feature, clock.now()))
    else:
        begin_next_stage(workspace)


def begin_next_stage(workspace: Workspace) -> None:
    """Move the feature to its next stage, and send the agent that stage's prompt."""
    prompt = prompts.stage_prompt(
        stages.at_next_stage(workspace.feature), workspace.config, workspace.files.task()
    )
    post = queue_message(workspace.files, prompt)
    workspace.update(lambda feature: stages.record_stage_prompt(post(stages.begin_next_stage(feature))))
    wake_agent(workspace)


def awaits_its_prompt(workspace: Workspace) -> bool:
    """Whether the agent has yet to receive the current stage's prompt, so that its `ready` is about the last."""
    prompt = workspace.feature.stage_prompt
    return prompt in workspace.feature.outbox and not workspace.files.message(prompt).received.exists()


def _artifact(workspace: Workspace) -> dict[str, str]:
    """Return the stage's name mapped to the newest document that it wrote, even one that git ignores, or {}."""
    feature = workspace.feature
    if feature.stage not in ARTIFACT_FOLDERS:
        return {}

    folder = ARTIFACT_FOLDERS[feature.stage]
    changed = workspace.git.changed_paths(
        workspace.fork_point(*workspace.parents()), workspace.snapshot().tree
    )
    written = [*changed, *workspace.git.fields("ls-files", "-z", "--others", "--", folder)]
    times = {path: files.modified_at(feature.worktree / path) for path in written if path.startswith(folder)}
    existing = [path for path, modified_at in times.items() if modified_at]
    newest = max(existing, key=lambda path: times[path], default=None)
    return {feature.stage: printable(newest)} if newest else {}
