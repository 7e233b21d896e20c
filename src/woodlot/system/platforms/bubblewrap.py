"""Enforcing a sandbox's policy on Linux, with bubblewrap."""

import json
import os
import subprocess
from pathlib import Path

from woodlot.model.sandbox.policy import Access, Policy
from woodlot.system import files, programs
from woodlot.system.environment import Environment

PROGRAM = "bwrap"
HOW_TO_INSTALL = "install bubblewrap, as with `sudo apt install bubblewrap`"

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_ADVICE = (
    "AppArmor forbids it: install apparmor-profiles, copy bwrap-userns-restrict from "
    "/usr/share/apparmor/extra-profiles to /etc/apparmor.d, and load it with `apparmor_parser -r`"
)
# Part of an error from bubblewrap -> what to do about it.
_ADVICE = {
    "max_*_namespaces": "raise the sysctl user.max_user_namespaces",
    "Unknown option": "install bubblewrap 0.5 or newer",
    "pivot_root": "run woodlot outside this chroot",
    "does not support user namespaces": "use a kernel that has user namespaces, such as WSL2's",
    "make / slave": "run the container without Docker's AppArmor profile, or use Podman",
}
_DEFAULT_ADVICE = "allow unprivileged user namespaces; Docker's default seccomp filter forbids them"


def is_installed(env: Environment) -> bool:
    return programs.find(PROGRAM, env) is not None


def command_prefix(policy: Policy, env: Environment, *, is_script: bool = False) -> list[str]:
    """Return the bubblewrap command line to put before a command, so that it runs under `policy`."""
    words = [programs.find(PROGRAM, env) or PROGRAM]
    if is_script:
        words.append("--new-session")  # in one process group with bubblewrap, a `kill 0` would end that too
    words += ["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev"]
    # A sandbox inside this one, such as Codex's or Chromium's, has to write to /proc.
    words += ["--bind", "/proc", "/proc"]
    for path in policy.shallowest_first():
        if _needs_mount(policy, path):
            words += _mount_options(policy, path)
    return [*words, "--"]


def _needs_mount(policy: Policy, path: Path) -> bool:
    """Whether the rule for `path` needs a mount of its own."""
    if path in policy.substitutes or path.parent in policy.substitutes:
        return True
    # Each mount slows the start, so one that would change nothing is left out.
    return policy.differs_from_parent(path) and path.exists()


def _mount_options(policy: Policy, path: Path) -> list[str]:
    """Return the bubblewrap options that enforce the rule for `path`."""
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
    """Start a sandboxed command on this terminal. Return bubblewrap's process and the command's own pid."""
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as info_pipe:
        with open(write_end, "wb"):
            sandbox = [prefix[0], "--info-fd", str(write_end), *prefix[1:]]
            command = _shield_from_ctrl_c(sandbox, args, env)
            child = subprocess.Popen(command, cwd=cwd, env=env, pass_fds=[write_end])
        info = json.loads(info_pipe.read() or b"{}")
        return child, int(info.get("child-pid", child.pid))


def _shield_from_ctrl_c(sandbox: list[str], args: list[str], env: Environment) -> list[str]:
    """Join the two command lines so that, where possible, Ctrl-C reaches `args` but not bubblewrap.

    Otherwise Ctrl-C ends bubblewrap, even if the command handles the signal.
    """
    if "=" in args[0]:  # env would take the program for a variable
        return [*sandbox, *args]

    # Only GNU's env can restore a signal that is ignored.
    restore_signal = ["env", "--default-signal=INT"]
    probe = programs.run([*restore_signal, "true"], cwd=Path("/"), env=env, accept=programs.ANY_EXIT)
    if probe.code != 0:
        return [*sandbox, *args]
    return ["env", "--ignore-signal=INT", *sandbox, *restore_signal, *args]


def advice_for(error_output: str) -> str:
    """Return what the user should do about an error from bubblewrap."""
    if "uid map" in error_output and files.read_bytes(_APPARMOR_SWITCH) == b"1\n":
        return _APPARMOR_ADVICE
    for symptom, advice in _ADVICE.items():
        if symptom in error_output:
            return advice
    return _DEFAULT_ADVICE
