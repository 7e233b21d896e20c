"""How an agent's run begins: a new conversation or its old one, and what it is told first."""

from pathlib import Path
from typing import NamedTuple

from woodlot.clients.client import Client, Launch
from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.features.record import Agent, Feature
from woodlot.model.sessions import prompts
from woodlot.model.settings.config import AgentConfig
from woodlot.model.text import printable
from woodlot.model.transitions import runs
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox.git_directory import agents_git_folders
from woodlot.operations.sessions.deliver import mark_delivered
from woodlot.system import files
from woodlot.system.environment import Environment

_MAX_INSTRUCTION_BYTES = 8_000  # some clients get them in the same argument as the prompt
_MAX_PROMPT_BYTES = 120_000  # it travels as one argument


class Opening(NamedTuple):
    args: list[str]
    variables: dict[str, str]
    prompted: bool


def agent_of(feature: Feature) -> Agent:
    assert feature.agent is not None
    return feature.agent


def open_conversation(workspace: Workspace, client: Client, env: Environment) -> Opening:
    agent = agent_of(workspace.reload())
    resume = client.remembers(agent.conversation, env)
    prompt = ""
    if not resume:
        again = workspace.files.activity.exists() or workspace.feature.adopted
        prompt = prompts.opening(workspace.feature, workspace.config, workspace.files.task(), again=again)
        workspace.update(lambda feature: runs.begin_conversation(feature, client.new_conversation()))
    workspace.files.forget_typing()
    if client.prompts_on_resume or not resume:
        prompt = _with_messages(workspace, client, prompt)
    launch = Launch(
        home=workspace.fleet.home,
        feature=workspace.feature,
        agent=agent_of(workspace.feature),
        env=env,
        git=workspace.git,
        args=workspace.config.agents.get(agent.kind, AgentConfig()).args + agent.args,
        briefing=prompts.briefing(workspace.feature, workspace.validation_command)
        + prompts.STARTING_EARLY * (workspace.feature.phase in PREPARING)
        + _about_its_folder(workspace, client),
        prompt=prompt,
        resume=resume,
        allowed_commands=[
            "woodlot ready",
            "woodlot revise",
            "woodlot update",
            "woodlot diff",
            workspace.validation_command,
        ],
        git_folders=agents_git_folders(workspace),
    )
    return Opening(client.command(launch), client.variables(launch), bool(prompt))


def _about_its_folder(workspace: Workspace, client: Client) -> str:
    """The agent runs at the top of the worktree, where its client does not read the instructions further down."""
    feature = workspace.feature
    if not feature.folder or not (feature.worktree / feature.folder).is_dir():
        return ""
    folders = [*reversed(Path(feature.folder).parents[:-1]), Path(feature.folder)]
    paths = [folder / name for folder in folders for name in client.instruction_files]
    texts = {
        str(path): files.head(feature.worktree / path, _MAX_INSTRUCTION_BYTES + 1)
        for path in paths
        if (feature.worktree / path).is_file()
    }
    fits = sum(len(text) for text in texts.values()) <= _MAX_INSTRUCTION_BYTES
    instructions = {
        path: printable(text.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
        if fits
        else "Read that file first."
        for path, text in texts.items()
    }
    return prompts.started_in(feature.folder, instructions)


def _with_messages(workspace: Workspace, client: Client, prompt: str) -> str:
    """Waiting messages go along as part of the first prompt, which needs no typing."""
    for message_id in workspace.feature.outbox:
        message = workspace.files.message(message_id)
        text = message.read()
        if message_id == workspace.feature.stage_prompt and text in prompt:
            message.received.touch()  # a new conversation's opening has the stage's prompt already
        if message.received.exists():
            continue
        if len(f"{prompt}{text}".encode()) > _MAX_PROMPT_BYTES:
            break
        prompt = f"{prompt}\n\n{text}" if prompt else prompts.as_text(text)
        for mark in (message.pasted, message.entered) if client.hooked else (message.received,):
            mark.touch()
    if not client.hooked:
        received = tuple(
            id for id in workspace.feature.outbox if workspace.files.message(id).received.exists()
        )
        mark_delivered(workspace.fleet, workspace.feature, received)
    return prompt
