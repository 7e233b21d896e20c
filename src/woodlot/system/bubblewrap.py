"""Running a program with parts of the file system read-only."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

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
    "pivot_root": "run woodlot outside this chroot",
    "does not support user namespaces": "use a kernel that has user namespaces, such as WSL2's",
    "make / slave": "run the container without Docker's AppArmor profile, or use Podman",
}
_USUAL_ADVICE = "allow unprivileged user namespaces; Docker's default seccomp filter forbids them"


class Obstacle(NamedTuple):
    why: str
    remedy: str = ""  # empty if there is none


def confining(
    *, read_only: Iterable[Path], writable: Iterable[Path] = (), replaced: Mapping[Path, Path] | None = None
) -> list[str]:
    """The words to put before a command. Of paths that overlap, the deeper decides. `replaced` gives stand-ins."""
    wanted = {path.resolve(): "--ro-bind" for path in read_only} | {
        path.resolve(): "--bind" for path in writable
    }
    mounts: dict[Path, str] = {}
    for path in sorted(wanted, key=lambda path: len(path.parts)):
        around = next((mounts[above] for above in path.parents if above in mounts), "--bind")
        if wanted[path] != around and path.exists():  # each mount slows the start
            mounts[path] = wanted[path]
    binds = [word for path, how in mounts.items() for word in (how, str(path), str(path))]
    binds += [word for path, copy in (replaced or {}).items() for word in ("--ro-bind", str(copy), str(path))]
    return ["bwrap", "--dev-bind", "/", "/", *binds, "--"]


def start(
    walls: list[str], args: list[str], cwd: Path, env: Environment
) -> tuple[subprocess.Popen[bytes], int]:
    """Returns bubblewrap, and the pid of the command below it."""
    reading, writing = os.pipe()
    with open(reading, "rb") as info:
        with open(writing, "wb"):
            words = [walls[0], "--info-fd", str(writing), *walls[1:], *args]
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
    trial = [*confining(read_only=[Path("/usr")]), "/bin/sh", "-c", ":"]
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
