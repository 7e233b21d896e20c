"""`init`: getting a repository ready for woodlot, and the commented config that it writes."""

import json

import tomli_w

from woodlot.clients.claude_settings import PROJECT_SETTINGS, claude_hooks, user_settings
from woodlot.clients.hook_settings import guard_command, set_hooks
from woodlot.model.checks.toolchains import Commands
from woodlot.model.results import Result
from woodlot.model.settings.config import Config
from woodlot.model.settings.shims import SHIMS
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.repository.agent_hooks import install_hooks
from woodlot.operations.repository.trust import require_trust, trust
from woodlot.store.repository_state import read_state, write_state
from woodlot.store.settings import CONFIG_FILE, project_file, read_settings
from woodlot.system import files
from woodlot.system.detection import detect_commands
from woodlot.system.repository import Repository

# The keys of the config that `init` writes, each with its comment and an example value. The most needed come first.
_TEMPLATE_KEYS: dict[str, tuple[str, object]] = {
    "validation_command": ("Your tests. They must pass before review, and again on what lands.", "make test"),
    "setup_script": (
        "Installs what a new worktree needs. Unset, it is detected; empty, nothing runs.",
        "make deps",
    ),
    "agent": ("The agent to start: claude, codex, gemini, opencode or copilot.", "codex"),
    "land": ('"merge" lands on your local branch, and "pr" by a pull request.', "pr"),
    "max_agents": ("How many agents work at once. Further tasks wait their turn.", 4),
    "env_file": ("A dotenv file in the main checkout, loaded for scripts and the agent.", ".env"),
    "confine_writable": (
        "Folders that agents and tests may write, besides their own and caches.",
        ["~/.tool/"],
    ),
    "cleanup_script": ("Runs just before a worktree is removed.", "docker compose down"),
    "worktree_dir": ("Where worktrees go. {repo} is this folder's name.", "../{repo}.worktrees"),
}


class Initialized(Result, frozen=True):
    """What `init` found and did."""

    config: str  # the path of the repository's config
    config_written: bool  # there was no config, so `init` wrote one
    setup_script: str  # as set or detected
    validation_command: str  # as set or detected
    hooks: list[str]  # the settings files that have woodlot's hooks
    shims: list[str]  # the scripts that --shims wrote


@query
def user_hooks_installed(fleet: Fleet) -> bool:
    """Whether the user's own Claude Code settings, which apply in every folder, have woodlot's guard."""
    return guard_command(user_settings(fleet.env), fleet.home) is not None


@operation("init")
def initialize(fleet: Fleet, repository: Repository, *, user: bool, shims: bool) -> Initialized:
    """Install woodlot's hooks in a repository, and write a config with the detected commands if it has none.

    With `user`, the hooks also go into the user's own settings. With `shims`, the shim scripts are written too.
    """
    settings = read_settings(fleet.home, repository)
    config = settings.config
    require_trust(fleet, repository, settings)
    install_hooks(fleet, repository, config)

    detected = Commands()
    head = repository.git.resolve("HEAD")
    if head:
        detected = detect_commands(repository.git, head, own_check=bool(config.validation_command))
    lacks_config = project_file(repository, CONFIG_FILE, "HEAD") is None
    if lacks_config:
        _write_config(fleet, repository, config, detected)

    hook_files = [str(repository.root / PROJECT_SETTINGS)]
    if user:
        set_hooks(user_settings(fleet.env), fleet.home, claude_hooks(fleet.home))
        hook_files.append(str(user_settings(fleet.env)))
    if shims:
        _write_shims(fleet, repository)

    setup_script = detected.setup if config.setup_script is None else config.setup_script
    validation_command = (
        detected.validation if config.validation_command is None else config.validation_command
    )
    return Initialized(
        config=str(repository.root / CONFIG_FILE),
        config_written=lacks_config,
        setup_script=setup_script,
        validation_command=validation_command,
        hooks=hook_files,
        shims=list(SHIMS) if shims else [],
    )


def _write_config(fleet: Fleet, repository: Repository, config: Config, detected: Commands) -> None:
    """Write the repository's config with the detected commands, and accept those."""
    candidates = {"setup_script": detected.setup, "validation_command": detected.validation}
    # What the user's own config sets is left to it.
    commands = {key: text for key, text in candidates.items() if text and getattr(config, key) is None}
    trust(fleet, repository, commands)
    _write_and_record(fleet, repository, CONFIG_FILE, config_template(commands))


def _write_shims(fleet: Fleet, repository: Repository) -> None:
    """Write each shim script, unless the repository has a different file of that name."""
    for name, text in SHIMS.items():
        if files.read_text(repository.root / name) in (None, text):
            _write_and_record(fleet, repository, name, text, mode=0o777)
        else:
            fleet.warn(f"{name} exists already, and was kept; delete it to get woodlot's")


def _write_and_record(fleet: Fleet, repository: Repository, name: str, text: str, mode: int = 0o666) -> None:
    """Write a file in the main checkout, and record its text so that `uninstall` can tell if it was edited."""
    state = read_state(fleet.home, repository.git_dir)
    write_state(fleet.home, repository.git_dir, state.having_written(name, text))
    files.write_if_changed(repository.root / name, text.encode(), mode=mode)


def config_template(values: dict[str, str]) -> str:
    """Return the text of a new config. A key that is not in `values` appears as a commented example."""
    blocks = ["# Settings for woodlot. Commands run with `sh -c` in a feature's worktree.\n"]
    for key, (comment, example) in _TEMPLATE_KEYS.items():
        if values.get(key):
            line = tomli_w.dumps({key: values[key]})
        else:
            line = f"# {key} = {json.dumps(example)}\n"  # for these values, JSON is also TOML, on one line
        blocks.append(f"# {comment}\n{line}")
    return "\n".join(blocks)
