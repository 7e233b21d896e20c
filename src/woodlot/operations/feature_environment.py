"""The variables that a feature's scripts and its agent run with."""

import io
import os
from pathlib import Path

from woodlot.model.problem import Problem
from woodlot.operations.workspace import Workspace
from woodlot.system import environment, files

# These lead tools back to an environment that has the main checkout installed.
_PYTHON_ENVIRONMENT = ("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "UV_PROJECT_ENVIRONMENT", "POETRY_ACTIVE")
_LIFECYCLE = ("VALIDATION_PASSED", "MERGE_TARGET")


def feature_environment(space: Workspace, folder: Path) -> dict[str, str]:
    """`folder` is where the command will run: the worktree, or a stand-in for it."""
    feature = space.feature
    # Poetry would otherwise leave an environment in its cache for every worktree there has ever been.
    env = (
        {"POETRY_VIRTUALENVS_IN_PROJECT": "true"}
        | _isolated(environment.inherited(), space.repository.root, folder)
        | _env_file(space)
    )
    env |= {f"{name.upper()}_PORT": str(port) for name, port in feature.ports.items()}
    env |= {
        "PORT": str(feature.ports.get("server", "")),
        "PWD": str(folder),
        "WORKTREE_PATH": str(feature.worktree if folder == space.repository.root else folder),
        "WORKTREE_BRANCH": feature.branch,
        "REPO_ROOT": feature.repo,
        "BASE_BRANCH": feature.base_branch,
        environment.OWNER: feature.id,
    }
    if feature.validation_passed is not None or feature.validated_at:
        env["VALIDATION_PASSED"] = "true" if feature.validation_passed else "false"
    own_tools = [space.fleet.home.bin, *filter(Path.is_dir, [folder / ".venv" / "bin"])]
    env["PATH"] = os.pathsep.join([*map(str, own_tools), env["PATH"]])
    return env


def _isolated(env: dict[str, str], main: Path, folder: Path) -> dict[str, str]:
    """Without this, tests could import the main checkout's code and pass whatever the worktree holds."""

    def redirected(entry: str) -> str:
        path = Path(entry).resolve()
        inside = os.path.isabs(entry) and path.is_relative_to(main) and not path.is_relative_to(folder)
        return str(folder / path.relative_to(main)) if inside else entry

    active = os.path.join(env.get("VIRTUAL_ENV", os.devnull), "bin")
    env = {name: value for name, value in env.items() if name not in _PYTHON_ENVIRONMENT + _LIFECYCLE}
    env["PATH"] = os.pathsep.join(entry for entry in os.get_exec_path(env) if entry != active)
    for name in env.keys() & {"PYTHONPATH", "NODE_PATH"}:
        env[name] = os.pathsep.join(map(redirected, env[name].split(os.pathsep)))
    return env


def _env_file(space: Workspace) -> dict[str, str]:
    if not space.config.env_file:
        return {}
    from dotenv.main import dotenv_values  # slow to import, and seldom needed
    from dotenv.parser import parse_stream

    path = space.repository.root / os.path.expanduser(space.config.env_file)
    text = files.read_text(path)
    if text is None:
        space.warn_once(f"env_file {path} does not exist, and was skipped")
        return {}
    for entry in parse_stream(io.StringIO(text)):
        source = entry.original.string
        if entry.error or "\0" in source or "=" in (entry.key or ""):
            line = entry.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise Problem(f"{path}, line {line}: expected NAME=value", hint="correct that line")
    return {
        name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value is not None
    }
