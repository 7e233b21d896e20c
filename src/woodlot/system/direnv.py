"""Evaluating an .envrc that the user has allowed in one checkout, for use in another."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.platforms.loader_variables import with_loader_variables

# The file is read without direnv's own loader, which would need each checkout to be allowed.
_EVALUATE = """
eval "$(direnv stdlib)"
{
  for library in "$direnv_config_dir"/lib/*.sh "$direnv_config_dir/direnvrc" ~/.direnvrc "$1"; do
    if [ -f "$library" ]; then . "$library"; fi
  done
} >&2
direnv dump json
"""
_SET_BY_THE_SHELL = re.compile(r"DIRENV_.*|WOODLOT_EXPORT_LOADER|SHLVL|_|OLDPWD")


def allowed_file(checkout: Path, env: Environment) -> Path | None:
    """Return the checkout's .envrc, if it has one that the user has allowed."""
    file = checkout / ".envrc"
    if not file.is_file() or not programs.find("direnv", env):
        return None
    status = programs.run(["direnv", "status"], cwd=checkout, env=env).out
    is_allowed = re.search(r"^Found RC allowed (true|0)$", status, re.MULTILINE)  # 0 since direnv 2.33
    return file if is_allowed else None


def evaluate(
    file: Path, env: Environment, folder: Path, timeout: float, *, prefix: Sequence[str] = ()
) -> dict[str, str]:
    """Run an .envrc in `folder`, starting from `env`, and return the resulting environment.

    `prefix` is the sandbox command to run it under, if any.
    """
    script = with_loader_variables(_EVALUATE, env)
    args = [*prefix, "bash", "--noprofile", "--norc", "-c", script, "direnv", str(file)]
    output = programs.run(args, cwd=folder, env=env, timeout=timeout).out
    variables: dict[str, str] = json.loads(output or "{}")
    return {name: value for name, value in variables.items() if not _SET_BY_THE_SHELL.fullmatch(name)}
