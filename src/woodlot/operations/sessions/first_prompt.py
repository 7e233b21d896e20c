"""How an agent's run begins: a new conversation or its old one, and what it is told first."""

from pathlib import Path
from typing import NamedTuple

from woodlot.clients.client import Client, Launch
from woodlot.model.features.record import Agent, Feature
from woodlot.model.sessions import prompts
from woodlot.model.settings.config import AgentConfig
from woodlot.model.text import printable
from woodlot.model.transitions import runs
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox.git_directory import agents_git_folders
from woodlot.operations.sessions.deliver import mark_delivered
from woodlot.store.json_file import JsonFile
from woodlot.store.repository_state import read_state, state_file
from woodlot.system import files
from woodlot.system.environment import Environment

_MAX_INSTRUCTION_BYTES = 8_000  # some clients get them in the same argument as the prompt
_MAX_PROMPT_BYTES = 120_000  # it travels as one argument


class Opening(NamedTuple):
    """The command line and variables that start an agent, and whether they include a prompt."""

    args: list[str]
    variables: dict[str, str]
    prompted: bool


def agent_of(feature: Feature) -> Agent:
    """Return the agent of a feature that is known to have one."""
    assert feature.agent is not None
    return feature.agent


def open_conversation(workspace: Workspace, client: Client, env: Environment) -> Opening:
    """Return how to start the agent: in its old conversation if the client still has it, or else in a new one."""
    agent = agent_of(workspace.reload())
    resume = client.can_resume(agent.conversation, env)
    prompt = ""
    if not resume:
        has_run = bool(files.head(workspace.files.activity, 1))
        again = has_run or workspace.feature.adopted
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
        briefing=_briefing(workspace, client),
        prompt=prompt,
        resume=resume,
        check=_all_checks(workspace),
        rules=list(read_state(workspace.fleet.home, workspace.repository.git_dir).allowed),
        git_folders=agents_git_folders(workspace),
        others=[other.feature for other in workspace.others],
    )
    _tell_hook_what_is_allowed(workspace, only_own_commands=client.hook_would_override_user(launch))
    return Opening(client.command(launch), client.variables(launch), bool(prompt))


def _tell_hook_what_is_allowed(workspace: Workspace, *, only_own_commands: bool) -> None:
    """Write the file from which `hook/allowing.py` learns the check, and where the person's rules are."""
    allowed = {
        "check": _all_checks(workspace),
        "confined": workspace.feature.confined,
        "onlyOwnCommands": only_own_commands,
    }
    if not workspace.feature.controller:  # the person could not list or remove a host's rules
        allowed["rulesFile"] = str(state_file(workspace.fleet.home, workspace.repository.git_dir))
    JsonFile(workspace.files.allowed, dict[str, object], is_cache=True).write(allowed)


def _briefing(workspace: Workspace, client: Client) -> str:
    """Return the standing instructions that tell the agent how to work in this feature."""
    text = prompts.briefing(workspace.feature, workspace.validation_command)
    text += _folder_instructions(workspace, client)
    if workspace.others:
        text += prompts.ACROSS_REPOSITORIES
    for other in workspace.others:
        text += _about_other_repository(other, client, _MAX_INSTRUCTION_BYTES // len(workspace.others))
    return text


def _all_checks(workspace: Workspace) -> str:
    """Return the validation commands of all the feature's repositories as one, for the agent to run unasked."""
    return " && ".join(member.validation_command for member in workspace.members if member.validation_command)


def _about_other_repository(other: Workspace, client: Client, most_bytes: int) -> str:
    """Return the briefing about another repository of the feature, with its instruction files.

    A client reads those only of the folder that it runs in.
    """
    worktree = other.feature.worktree
    names = [name for name in client.instruction_files if (worktree / name).is_file()]
    names = names or [name for name in ("AGENTS.md", "CLAUDE.md") if (worktree / name).is_file()]
    paths = {other.feature.path_prefix + name: worktree / name for name in names}
    return prompts.other_repository(
        other.feature, other.validation_command, _read_instructions(paths, most_bytes)
    )


def _folder_instructions(workspace: Workspace, client: Client) -> str:
    """Return the briefing about the subfolder that the feature was started in, with its instruction files.

    The agent runs at the top of the worktree, where its client does not read the instructions further down.
    """
    feature = workspace.feature
    if not feature.folder or not (feature.worktree / feature.folder).is_dir():
        return ""

    folders = [*reversed(Path(feature.folder).parents[:-1]), Path(feature.folder)]
    names = [str(folder / name) for folder in folders for name in client.instruction_files]
    paths = {name: feature.worktree / name for name in names if (feature.worktree / name).is_file()}
    return prompts.started_in(feature.folder, _read_instructions(paths, _MAX_INSTRUCTION_BYTES))


def _read_instructions(paths: dict[str, Path], most_bytes: int) -> dict[str, str]:
    """Return the text of each file by its name or, if they are too long together, a request to read it."""
    texts = {name: files.head(path, most_bytes + 1) for name, path in paths.items()}
    if sum(len(text) for text in texts.values()) > most_bytes:
        return dict.fromkeys(texts, "Read that file first.")
    return {
        name: printable(text.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
        for name, text in texts.items()
    }


def _with_messages(workspace: Workspace, client: Client, prompt: str) -> str:
    """Return the prompt with as many waiting messages as fit, which then need no typing."""
    for message_id in workspace.feature.outbox:
        message = workspace.files.message(message_id)
        text = message.read()
        if message_id == workspace.feature.stage_prompt and text in prompt:
            message.received.touch()  # a new conversation's opening has the stage's prompt already
        if message.received.exists():
            continue
        if len(f"{prompt}{text}".encode()) > _MAX_PROMPT_BYTES:
            break
        prompt = f"{prompt}\n\n{text}" if prompt else prompts.safe_to_type(text)
        if client.hooked:  # its hook will confirm that the message was received
            message.pasted.touch()
            message.entered.touch()
        else:
            message.received.touch()

    if not client.hooked:
        received = tuple(
            message_id
            for message_id in workspace.feature.outbox
            if workspace.files.message(message_id).received.exists()
        )
        mark_delivered(workspace.fleet, workspace.feature, received)
    return prompt
