"""Enforcing a sandbox's policy on Linux, with bubblewrap."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from woodlot.model.sandbox.policy import Access, Policy
from woodlot.model.text import first_line
from woodlot.system import environment, files, programs
from woodlot.system.environment import Environment

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR = (
    "AppArmor forbids it: install apparmor-profiles, copy bwrap-userns-restrict from "
    "/usr/share/apparmor/extra-profiles to /etc/apparmor.d, and load it with `apparmor_parser -r`"
)
# What bubblewrap says -> what to do about it.
_ADVICE = {
    "max_*_namespaces": "raise the sysctl user.max_user_namespaces",
    "Unknown option": "install bubblewrap 0.5 or newer",
    "pivot_root": "run woodlot outside this chroot",
    "does not support user namespaces": "use a kernel that has user namespaces, such as WSL2's",
    "make / slave": "run the container without Docker's AppArmor profile, or use Podman",
}
_USUAL_ADVICE = "allow unprivileged user namespaces; Docker's default seccomp filter forbids them"


class Obstacle(NamedTuple):
    why: str
    remedy: str = ""  # empty if there is none


def command_prefix(policy: Policy, env: Environment) -> list[str]:
    """Return the words that run the command after them under this policy."""
    # A sandbox inside this one, such as Codex's or Chromium's, has to write to /proc.
    words = [programs.find("bwrap", env) or "bwrap", "--ro-bind", "/", "/"]
    words += ["--dev-bind", "/dev", "/dev", "--bind", "/proc", "/proc"]
    for path in sorted(policy.rules, key=lambda path: len(path.parts)):
        if _needs_mount(policy, path):
            words += _mount(policy, path)
    return [*words, "--"]


def _needs_mount(policy: Policy, path: Path) -> bool:
    """Each mount slows the start, so one that changes nothing is left out."""
    if path in policy.substitutes or path.parent in policy.substitutes:
        return True
    is_root = path == path.parent
    around = Access.READ if is_root else policy.access_to(path.parent)
    return policy.rules[path] is not around and path.exists()


def _mount(policy: Policy, path: Path) -> list[str]:
    access = policy.rules[path]
    if access is Access.HIDDEN:
        if path.is_dir():
            return ["--perms", "0700", "--tmpfs", str(path)]
        return ["--ro-bind", os.devnull, str(path)]
    # With -try, a path that another process has just removed is no error.
    option = "--bind-try" if access is Access.WRITE else "--ro-bind-try"
    return [option, str(policy.substitutes.get(path, path)), str(path)]


def start(
    prefix: list[str], args: list[str], cwd: Path, env: Environment
) -> tuple[subprocess.Popen[bytes], int]:
    """Start a command in a terminal. Returns bubblewrap's process, and the pid of the command below it."""
    reading, writing = os.pipe()
    with open(reading, "rb") as info:
        with open(writing, "wb"):
            words = [prefix[0], "--info-fd", str(writing), *prefix[1:], *args]
            child = subprocess.Popen(
                _sparing_it_ctrl_c(words, len(args), env), cwd=cwd, env=env, pass_fds=[writing]
            )
        return child, int(json.loads(info.read() or b"{}").get("child-pid", child.pid))


def _sparing_it_ctrl_c(words: list[str], own: int, env: Environment) -> list[str]:
    """Ctrl-C would end bubblewrap, whatever the command makes of it. Only GNU's env can give the signal back."""
    restoring = ["env", "--default-signal=INT"]
    if (
        "=" in words[-own]
        or programs.run([*restoring, "true"], cwd=Path("/"), env=env, accept=programs.ANY_EXIT).code
    ):
        return words
    return ["env", "--ignore-signal=INT", *words[:-own], *restoring, *words[-own:]]


def obstacle(env: Environment) -> Obstacle | None:
    """Only a trial tells: it can be installed and still be unable to run. Files and messages only word the advice."""
    if sys.platform != "linux":
        return Obstacle("confinement needs Linux")
    if not programs.find("bwrap", env):
        return Obstacle("bwrap is not installed", "install bubblewrap, as with `sudo apt install bubblewrap`")
    policy = Policy()
    policy.hide([Path("/tmp").resolve()])
    trial = [*command_prefix(policy, env), "/bin/sh", "-c", ":"]
    result = programs.run(
        trial, cwd=Path("/"), env=environment.minimal(env), accept=programs.ANY_EXIT, timeout=20
    )
    if result.code == 0:
        return None
    advice = next((advice for sign, advice in _ADVICE.items() if sign in result.err), _USUAL_ADVICE)
    by_apparmor = "uid map" in result.err and files.read_bytes(_APPARMOR_SWITCH) == b"1\n"
    return Obstacle(
        f"bubblewrap cannot run here ({first_line(result.err)})", _APPARMOR if by_apparmor else advice
    )
