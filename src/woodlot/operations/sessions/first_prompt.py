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


def open_conversation(space: Workspace, client: Client, env: Environment) -> Opening:
    agent = agent_of(space.reload())
    resume = client.remembers(agent.conversation, env)
    prompt = ""
    if not resume:
        again = space.files.activity.exists() or space.feature.adopted
        prompt = prompts.opening(space.feature, space.config, space.files.task(), again=again)
        space.update(lambda feature: runs.begin_conversation(feature, client.new_conversation()))
    space.files.forget_typing()
    if client.prompts_on_resume or not resume:
        prompt = _with_messages(space, client, prompt)
    launch = Launch(
        home=space.fleet.home,
        feature=space.feature,
        agent=agent_of(space.feature),
        env=env,
        git=space.git,
        args=space.config.agents.get(agent.kind, AgentConfig()).args + agent.args,
        briefing=prompts.briefing(space.feature, space.validation_command)
        + prompts.STARTING_EARLY * (space.feature.phase in PREPARING)
        + _about_its_folder(space, client),
        prompt=prompt,
        resume=resume,
        allowed_commands=[
            "woodlot ready",
            "woodlot revise",
            "woodlot update",
            "woodlot diff",
            space.validation_command,
        ],
        git_folders=agents_git_folders(space),
    )
    return Opening(client.command(launch), client.variables(launch), bool(prompt))


def _about_its_folder(space: Workspace, client: Client) -> str:
    """The agent runs at the top of the worktree, where its client does not read the instructions further down."""
    feature = space.feature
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


def _with_messages(space: Workspace, client: Client, prompt: str) -> str:
    """Waiting messages go along as part of the first prompt, which needs no typing."""
    for message_id in space.feature.outbox:
        message = space.files.message(message_id)
        text = message.read()
        if message_id == space.feature.stage_prompt and text in prompt:
            message.received.touch()  # a new conversation's opening has the stage's prompt already
        if message.received.exists():
            continue
        if len(f"{prompt}{text}".encode()) > _MAX_PROMPT_BYTES:
            break
        prompt = f"{prompt}\n\n{text}" if prompt else prompts.as_text(text)
        for mark in (message.pasted, message.entered) if client.hooked else (message.received,):
            mark.touch()
    if not client.hooked:
        received = tuple(id for id in space.feature.outbox if space.files.message(id).received.exists())
        mark_delivered(space.fleet, space.feature, received)
    return prompt
