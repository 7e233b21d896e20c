"""`init`: getting a repository ready for woodlot."""

import tomli_w

from woodlot.clients.claude_settings import PROJECT_SETTINGS, claude_hooks, user_settings
from woodlot.clients.hook_settings import guard_command, set_hooks
from woodlot.model.checks.toolchains import Commands
from woodlot.model.results import Result
from woodlot.model.settings.shims import SHIMS
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.repository.agent_hooks import install
from woodlot.operations.repository.trust import require_trust, trust
from woodlot.store.repository_state import read_state, write_state
from woodlot.store.settings import CONFIG_FILE, project_file, read_settings
from woodlot.system import files
from woodlot.system.detection import detect_commands
from woodlot.system.repository import Repository


class Initialized(Result, frozen=True):
    """What `init` found and did."""

    config: str  # the path of the repository's config
    config_written: bool  # there was none, so it wrote one
    setup_script: str  # as set or detected
    validation_command: str  # as set or detected
    hooks: list[str]  # the settings files that have woodlot's hooks
    shims: list[str]  # the scripts that --shims wrote


@query
def user_hooks_installed(fleet: Fleet) -> bool:
    return guard_command(user_settings(fleet.env), fleet.home) is not None


@operation("init")
def initialize(fleet: Fleet, repository: Repository, *, user: bool, shims: bool) -> Initialized:
    settings = read_settings(fleet.home, repository)
    require_trust(fleet, repository, settings)
    install(fleet, repository, settings.config)
    head = repository.git.resolve("HEAD")
    detected = (
        detect_commands(repository.git, head, own_check=bool(settings.config.validation_command))
        if head
        else Commands()
    )
    config, path = settings.config, repository.root / CONFIG_FILE
    absent = project_file(repository, CONFIG_FILE, "HEAD") is None
    if absent:
        found = {"setup_script": detected.setup, "validation_command": detected.validation}
        # What the user's own config sets is left to it.
        commands = {key: text for key, text in found.items() if text and getattr(config, key) is None}
        trust(fleet, repository, commands)
        _write(fleet, repository, CONFIG_FILE, config_template(commands))
    if user:
        set_hooks(user_settings(fleet.env), fleet.home, claude_hooks(fleet.home))
    for name, text in SHIMS.items() if shims else ():
        if files.read_text(repository.root / name) in (None, text):
            _write(fleet, repository, name, text, mode=0o777)
        else:
            fleet.warn(f"{name} exists already, and was kept; delete it to get woodlot's")
    return Initialized(
        config=str(path),
        config_written=absent,
        setup_script=detected.setup if config.setup_script is None else config.setup_script,
        validation_command=detected.validation
        if config.validation_command is None
        else config.validation_command,
        hooks=[str(repository.root / PROJECT_SETTINGS), *[str(user_settings(fleet.env))] * user],
        shims=list(SHIMS) if shims else [],
    )


def _write(fleet: Fleet, repository: Repository, name: str, text: str, mode: int = 0o666) -> None:
    state = read_state(fleet.home, repository.git_dir)
    write_state(fleet.home, repository.git_dir, state.having_written(name, text))
    files.write_if_changed(repository.root / name, text.encode(), mode=mode)


# FOLDED IN: The commented config that `init` writes.

# Key -> its comment and an example value.
_KEYS: dict[str, tuple[str, object]] = {
    "setup_script": (
        "Makes a new worktree fit to work in. Unset, it is detected; empty, nothing runs.",
        "make deps",
    ),
    "validation_command": ("Must pass before review, and on a merged result.", "make test"),
    "cleanup_script": ("Runs just before a worktree is removed.", "docker compose down"),
    "env_file": ("A dotenv file in the main checkout, loaded for scripts and the agent.", ".env"),
    "worktree_dir": ("Where worktrees go. {repo} is this folder's name.", "../{repo}.worktrees"),
}


def config_template(values: dict[str, str]) -> str:
    """Keys without a value are left as commented examples."""
    blocks = ["# Settings for woodlot. Commands run with `sh -c` in a feature's worktree.\n"]
    for key, (comment, example) in _KEYS.items():
        line = tomli_w.dumps({key: values.get(key) or example})
        blocks.append(f"# {comment}\n{'' if values.get(key) else '# '}{line}")
    return "\n".join(blocks)
