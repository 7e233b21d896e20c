"""Enforcing a sandbox's policy on macOS, with `sandbox-exec`, whose rules are called a Seatbelt profile.

The profile allows everything but writes, so the terminal, the network and the system's services need no rule. Of the
rules that match a call, the last decides. Paths are passed as parameters, so that none needs quoting.
"""

import os
import subprocess
from pathlib import Path

from woodlot.model.sandbox.policy import Access, Policy
from woodlot.system.environment import Environment

PROGRAM = "/usr/bin/sandbox-exec"
HOW_TO_INSTALL = ""  # it is part of macOS

_BESIDE_A_FILE = (".lock", ".tmp.")  # how the names of a file's lock and temporary copies go on
_OPENING_RULES = (
    "(version 1)",
    "(allow default)",
    "(deny file-write*)",
    '(allow file-write* (subpath "/dev"))',
    # These two commands change a file through a descriptor that was opened only to read it.
    "(deny system-fcntl (fcntl-command 80 110))",
    # ps is setuid, and no such program starts in a sandbox.
    '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',
    # Claude Code saves a renewed login with this program. The keychain's files stay read-only for any other.
    '(allow process-exec (with no-sandbox) (literal "/usr/bin/security"))',
)


def is_installed(env: Environment) -> bool:
    return os.access(PROGRAM, os.X_OK)


def command_prefix(policy: Policy, env: Environment, *, is_script: bool = False) -> list[str]:
    """Return the `sandbox-exec` command line to put before a command, so that it runs under `policy`."""
    assert not policy.substitutes, "a profile cannot show one path in place of another"
    paths = [path for path in policy.shallowest_first() if policy.differs_from_parent(path)]
    pinned = _must_stay_in_place(policy, paths)
    beside_files = [
        Path(f"{file}{ending}") for file in sorted(policy.replaceable) for ending in _BESIDE_A_FILE
    ]
    named_paths = dict.fromkeys([*paths, *pinned, *beside_files])
    names = {path: f"PATH_{number}" for number, path in enumerate(named_paths)}

    rules = list(_OPENING_RULES)
    for path in paths:
        rules += _rules_for(policy, path, f'(subpath (param "{names[path]}"))')
    for path in beside_files:
        rules.append(f'(allow file-write* (prefix (param "{names[path]}")))')
    # These come last, because a later rule for all writes would not undo a rule for one kind of write.
    for path in pinned:
        rules.append(f'(deny file-write-unlink (literal (param "{names[path]}")))')

    parameters = [f"-D{name}={path}" for path, name in names.items()]
    return [PROGRAM, "-p", "\n".join(rules), *parameters, "--"]


def _rules_for(policy: Policy, path: Path, matcher: str) -> list[str]:
    """Return the rules that give `path` its access. `matcher` is the filter that matches all that lies in it."""
    access = policy.rules[path]
    writing = "allow" if access is Access.WRITE else "deny"
    rules = [f"({writing} file-write* {matcher})"]

    is_in_hidden_folder = policy.access_to(path.parent) is Access.HIDDEN
    if access is Access.HIDDEN or is_in_hidden_folder:
        reading = "deny" if access is Access.HIDDEN else "allow"
        rules.append(f"({reading} file-read* {matcher})")
        rules.append(f"({reading} network-outbound (remote unix-socket {matcher}))")
    return rules


def _must_stay_in_place(policy: Policy, paths: list[Path]) -> list[Path]:
    """Return those of the paths, and of the folders above them, that could otherwise be moved or deleted.

    A rule goes by path, so what is moved away loses it.
    """
    with_parents = dict.fromkeys(above for path in paths for above in (path, *path.parents))
    movable = [path for path in with_parents if policy.access_to(path) is Access.WRITE]
    return [path for path in movable if path not in policy.replaceable]


def start(
    prefix: list[str], args: list[str], cwd: Path, env: Environment
) -> tuple[subprocess.Popen[bytes], int]:
    """Start a sandboxed command on this terminal. Return its process and its pid."""
    child = subprocess.Popen([*prefix, *args], cwd=cwd, env=env)
    return child, child.pid  # sandbox-exec becomes the command


def advice_for(error_output: str) -> str:
    """Return what the user should do about an error from `sandbox-exec`, or "" if there is nothing."""
    if "sandbox_apply" in error_output:
        return "run woodlot outside any other sandbox, as macOS allows none inside another"
    return ""
