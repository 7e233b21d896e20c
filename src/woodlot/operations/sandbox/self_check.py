"""Trying a feature's real sandbox before anything is trusted to it."""

import os
from pathlib import Path

from woodlot.model.sandbox.policy import Access, Policy
from woodlot.operations.core.workspace import Workspace
from woodlot.system import files
from woodlot.system.environment import Environment
from woodlot.system.platforms import sandbox
from woodlot.system.platforms.sandbox import Obstacle


def protect_test_file(workspace: Workspace, policy: Policy) -> None:
    """Make sure that one file is read-only under the policy, whatever the settings allow."""
    files.write_if_changed(_test_file(workspace), b"")
    policy.protect([_test_file(workspace)])


def try_policy(
    workspace: Workspace, policy: Policy, prefix: list[str], env: Environment, writable: Path
) -> Obstacle | None:
    """Return what is wrong with a sandbox, or None if it stops forbidden writes and allows one to `writable`."""
    candidates = [_test_file(workspace), workspace.repository.git_dir / "HEAD"]
    forbidden = [path for path in candidates if policy.access_to(path) is Access.READ]
    return sandbox.try_writes(
        prefix, env, allowed=_writable_outside([writable]), forbidden=_writable_outside(forbidden)
    )


def _test_file(workspace: Workspace) -> Path:
    return workspace.files.sandbox / "read-only"


def _writable_outside(paths: list[Path]) -> list[Path]:
    """Return the files that can be written without a sandbox. A failure on any other would prove nothing."""
    return [path for path in paths if path.is_file() and os.access(path, os.W_OK)]
