"""What keeps git, ssh and the package managers working behind the walls as they do outside."""

from pathlib import Path

from woodlot.operations.core.workspace import Workspace
from woodlot.system import environment, files, programs, ssh_config
from woodlot.system.environment import Environment


def comforts(space: Workspace, folder: Path, env: Environment) -> dict[str, str]:
    # A hard link cannot cross a mount, which uv would warn of at every install.
    return (
        {"UV_LINK_MODE": env.get("UV_LINK_MODE", "copy")}
        | _without_pruning(space, env)
        | _pnpm_store(folder, env)
    )


def stand_ins(space: Workspace, env: Environment) -> dict[Path, Path]:
    configs = [ssh_config.SYSTEM_CONFIG, environment.expanded("~/.ssh/config", env)]
    return ssh_config.own_copies(configs, space.files.path / "ssh")


def _without_pruning(space: Workspace, env: Environment) -> dict[str, str]:
    """To delete or pack a ref, git writes beside its config, where no mount can let it."""
    pruning = space.repository.git.run(
        "config", "--name-only", "--get-regexp", r"^remote\..*\.prune", accept=(0, 1)
    )
    keys = ["fetch.prune", "fetch.pruneTags", "maintenance.auto", *pruning.out.splitlines()]
    settings = dict.fromkeys(keys, "false") | {"gc.auto": "0"}
    first = int(env.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), start=first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _pnpm_store(folder: Path, env: Environment) -> dict[str, str]:
    """For a project below the top, pnpm would start a new store at the top of the mount, which is the worktree."""
    nested = programs.find("pnpm", env) and any(
        files.matching(folder, f"{up}pnpm-lock.yaml") for up in ("*/", "*/*/")
    )
    settings = [environment.expanded(path, env) for path in ("~/.npmrc", "~/.config/pnpm/rc")]
    chosen = any(b"store-dir" in files.head(path) for path in settings)
    if not nested or chosen or any(name.lower().endswith("_store_dir") for name in env):
        return {}
    data = Path(env.get("XDG_DATA_HOME") or environment.expanded("~/.local/share", env))
    store = str(Path(env.get("PNPM_HOME") or data / "pnpm", "store"))
    return {"npm_config_store_dir": store, "pnpm_config_store_dir": store}
