"""The variables that a feature's scripts and its agent run with."""

import os
import re
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features.groups import variable_prefix
from woodlot.model.sandbox import isolation
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.sandbox.caches import package_manager_settings
from woodlot.store.env_file import read_env_file
from woodlot.system import direnv, environment, files, shared_config
from woodlot.system.environment import Environment


def feature_environment(
    workspace: Workspace, site: Site, start: Environment | None = None, *, before_set_up: bool = False
) -> dict[str, str]:
    """Return the whole environment for a script or agent at `site`.

    It is built on `start` or, without that, on the environment that the feature was started with.
    """
    own = own_variables(workspace, site)
    folder = site.folder
    if folder != workspace.repository.root:
        # Every script, agent and `run` passes here, and the config may have changed since the worktree was made.
        shared_config.refuse_misplaced_settings(workspace.repository)

    env = isolation.without_activation(workspace.launch_environment if start is None else start)
    env |= redirections(workspace, env, folder)
    env = _with_envrc(workspace, isolation.without_forge_token(env) | own, site)
    env = isolation.without_shared_builds(env | from_env_file(workspace, site, env, own), str(folder))
    env |= redirections(workspace, environment.only(env, isolation.IMPORT_PATHS), folder)
    env = isolation.without_forge_token(env)  # also one that those files set
    venv = folder / ".venv" / "bin"
    own_tools = [str(workspace.fleet.home.bin)]
    if before_set_up or venv.is_dir():
        own_tools.append(str(venv))
    own_tools += sorted(str(inner) for inner in folder.glob("*/.venv/bin"))

    path = os.pathsep.join([*own_tools, env["PATH"]])
    # Poetry would otherwise leave an environment in its cache for every worktree there has ever been.
    defaults = {"POETRY_VIRTUALENVS_IN_PROJECT": "true"} | _own_cargo_folder(env, folder)
    if folder != workspace.repository.root:
        env = env | package_manager_settings(env, workspace.repository.root)
    return defaults | env | own | {"PATH": path}


def redirections(workspace: Workspace, env: Environment, folder: Path) -> dict[str, str]:
    """Return the variables of `env` that point into another checkout, changed to point into `folder`.

    Otherwise tests could use another checkout's code or data, and pass whatever this one holds.
    """
    if folder == workspace.repository.root:
        return {}
    records = workspace.fleet.registry.read().unfinished()
    redirected: dict[str, str] = {}
    for member, own_folder in workspace.checkouts_around(folder):
        feature = member.feature
        worktrees = [other.worktree_path for other in records if other.git_dir == feature.git_dir]
        redirected |= isolation.redirected_variables(
            {**env, **redirected}, [feature.repo, *worktrees], str(own_folder), os.path.realpath
        )
    return redirected


def from_env_file(workspace: Workspace, site: Site, under: Environment, own: Environment) -> dict[str, str]:
    """Return the variables that `env_file` sets. Its values may refer to those of `under` and `own`."""
    env_file = workspace.config_at(site).env_file
    if not env_file:
        return {}
    path = workspace.repository.root / environment.expanded(env_file, workspace.launch_environment)
    values = read_env_file(workspace.own_copy_at(site, path), under=under, over=own)
    if values is None:
        workspace.warn_once(f"env_file {path} does not exist, and was skipped")
    return values or {}


def own_variables(workspace: Workspace, site: Site) -> dict[str, str]:
    """Return the variables that woodlot itself sets for a site: its ports, paths and branch names."""
    feature = workspace.feature
    own = {f"{name.upper()}_PORT": str(port) for name, port in site.ports.items()} | {
        "PORT": str(site.ports.get("server", "")),
        "PWD": str(site.folder),
        "WORKTREE_PATH": str(feature.worktree if site.folder == workspace.repository.root else site.folder),
        "WORKTREE_BRANCH": feature.branch,
        "REPO_ROOT": feature.repo,
        "BASE_BRANCH": feature.base_branch,
        environment.OWNER: site.owner,
    }
    if site.compose_project and site.folder != workspace.repository.root:
        own["COMPOSE_PROJECT_NAME"] = site.compose_project

    if feature.validation_passed is not None or feature.validated_at:
        own["VALIDATION_PASSED"] = "true" if feature.validation_passed else "false"
    return own | _group_variables(site)


def _group_variables(site: Site) -> dict[str, str]:
    """Return the path and the ports of each repository's checkout, for a feature that has several."""
    variables = {}
    for member in site.group:
        prefix = variable_prefix(member.name)
        variables[f"{prefix}PATH"] = str(member.folder)
        for name, port in member.ports.items():
            variables[f"{prefix}{name.upper()}_PORT"] = str(port)
    return variables


def as_own_root(script: str, site: Site) -> dict[str, str]:
    """Return a REPO_ROOT that names the checkout at `site`, unless the command itself asks for that variable.

    Many projects' own scripts take it for the top of the checkout that they are in, and would test the main one.
    """
    return {} if "REPO_ROOT" in script else {"REPO_ROOT": str(site.folder)}


def _with_envrc(workspace: Workspace, env: dict[str, str], site: Site) -> dict[str, str]:
    """Return `env` with what the repository's .envrc sets at `site`. That is evaluated once per folder."""
    folder = site.folder
    if folder not in workspace.from_direnv:
        try:
            applied = _evaluate_envrc(workspace, env, site)
        except WoodlotError as error:
            workspace.warn_once(f".envrc was not applied: {error.report()}")
            applied = {}
        workspace.from_direnv[folder] = {
            name: value for name, value in applied.items() if env.get(name) != value
        }
    return env | workspace.from_direnv[folder]


def _evaluate_envrc(workspace: Workspace, env: dict[str, str], site: Site) -> dict[str, str]:
    """Run the .envrc that applies at `site`, if direnv allows the main checkout's, and return its variables."""
    folder = site.folder
    allowed = direnv.allowed_file(workspace.repository.root, env)
    envrc = workspace.own_copy_at(site, allowed) if allowed else None
    if envrc is None or not envrc.exists():
        return {}
    timeout = workspace.config.script_timeout
    if folder == workspace.repository.root:
        return direnv.evaluate(envrc, env, folder, timeout)
    # Imported here for speed: few repositories have an .envrc.
    from woodlot.operations.sandbox.sandbox import for_script

    with for_script(workspace, folder, env) as sandbox:  # it may run the checkout's files
        applied = direnv.evaluate(envrc, sandbox.env, folder, timeout, prefix=sandbox.prefix)
    return {name: value for name, value in applied.items() if sandbox.env.get(name) != value}


def _own_cargo_folder(env: Environment, folder: Path) -> dict[str, str]:
    """Return a CARGO_TARGET_DIR in this folder, if Cargo's settings name a build folder that would be shared."""
    # Cargo reads the settings in its home, and in every folder above the checkout.
    homes = [
        Path(env.get("CARGO_HOME") or environment.expanded("~/.cargo", env)),
        *(above / ".cargo" for above in folder.parents),
    ]
    texts = (files.head(home / "config.toml") for home in homes if os.access(home, os.X_OK))
    shared = any(re.search(rb"(?m)^[^#\n]*\btarget-dir\b", text) for text in texts)
    return {"CARGO_TARGET_DIR": str(folder / "target")} if shared else {}
