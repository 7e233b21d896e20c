"""OpenSSH, with the person's own config, keys and host checking. All calls to one destination share a connection."""

import os
import re
import shlex
import zlib
from pathlib import Path

from woodlot.model.errors import Conflict, External, Unreachable
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.programs import Killed, Result

FOR_EVER = 7 * 86400.0
_SSH_FAILED = 255  # also a line that was cut, so the command may have run
_BEGINS = "woodlot-begins"  # what a login script prints comes before this line
_CUT = "woodlot-cut"
_OPTIONS = {
    "ControlMaster": "auto",
    "ControlPersist": "10m",
    "ConnectTimeout": "10",
    "ServerAliveInterval": "5",
    "RemoteCommand": "none",
    "ForwardAgent": "no",
    "ForwardX11": "no",
}


class Ssh:
    def __init__(self, destination: str, env: Environment, *, may_ask: bool = False) -> None:
        """`may_ask`: a person is there to accept a host key or type a password."""
        self.destination, self.env, self._may_ask = destination, env, may_ask

    def run(self, script: str, timeout: float) -> Result:
        """The script goes in on stdin, so that no shell but `sh` reads it, and no limit on arguments applies."""
        try:
            ended = self._run(self._session("-T", _logged_in("exec sh")), _announced(script), timeout)
        except Killed:
            raise
        except External as problem:
            raise Unreachable(problem.message) from None
        _, began, out = ended.out.partition(f"\n{_BEGINS}\n")
        if ended.code == _SSH_FAILED or not began:
            raise Unreachable(_last_line(ended.err) or "the connection was cut")
        return ended._replace(out=out)

    def command(self, script: str, *, terminal: bool) -> list[str]:
        """For a script that gets the caller's own input and output."""
        if terminal:
            return self._session("-t", _logged_in(f"exec sh -c {_quoted(script)}"))
        return ["/bin/sh", "-c", f'{self._without_greeting(script)}; exit "$code"']

    def _without_greeting(self, script: str) -> str:
        """Shell code that passes on only the script's own output, and leaves ssh's exit code in `code`."""
        ssh = shlex.join(self._session("-T", _logged_in(f"exec sh -c {_quoted(_announced(script))}")))
        skip = f'while read -r line && [ "$line" != {_BEGINS} ]; do :; done'
        return f"exec 3>&1; code=$({{ {{ {ssh} 3>&- 4>&-; echo $? >&4; }} | {{ {skip}; exec cat; }} >&3; }} 4>&1)"

    def git(self, git: Git, other_end: str, *args: str) -> None:
        """`args` name the remote `host:`, and the script `other_end` answers there."""
        call = f'{self._without_greeting(other_end)}; [ "$code" != {_SSH_FAILED} ] || echo {_CUT} >&2'
        reach = f"reach() {{ {call}; }}; reach"  # a function, so that git's own arguments are dropped
        try:
            git.with_env(GIT_SSH_COMMAND=reach, GIT_SSH_VARIANT="simple").run(*args, timeout=FOR_EVER)
        except External as problem:
            if _CUT in problem.output:
                raise Unreachable(
                    _last_line(problem.output.partition(_CUT)[0]) or "the connection was cut"
                ) from None
            raise

    def forward(self, here: int, there: int, *, cancel: bool = False) -> Result:
        """On the shared connection, for as long as that lasts."""
        words = ["-O", "cancel" if cancel else "forward", "-L", f"localhost:{here}:localhost:{there}"]
        return self._run(["ssh", *self._options(), *words, "--", self.destination], "", 10)

    def hang_up(self) -> None:
        self._run(["ssh", *self._options(), "-O", "exit", "--", self.destination], "", 10)

    def _run(self, args: list[str], stdin: str, timeout: float) -> Result:
        return programs.run(
            args, cwd=Path("/"), env=self.env, stdin=stdin, accept=programs.ANY_EXIT, timeout=timeout
        )

    def _session(self, terminal_flag: str, remote: str) -> list[str]:
        return [
            "ssh",
            *self._options(),
            "-oClearAllForwardings=yes",
            terminal_flag,
            "--",
            self.destination,
            remote,
        ]

    def _options(self) -> list[str]:
        socket = _socket_folder() / f"{zlib.crc32(os.fsencode(self.destination)):08x}-%C"
        options = _OPTIONS | {"ControlPath": str(socket), "BatchMode": "no" if self._may_ask else "yes"}
        return [f"-o{name}={value}" for name, value in options.items()]


def _socket_folder() -> Path:
    """Not in TMPDIR or the fleet folder: a socket's path may have only 90 bytes."""
    (folder := Path(f"/tmp/woodlot-ssh-{os.getuid()}")).mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise Conflict(f"{folder} belongs to another user", hint="have them delete it")
    return folder


def _logged_in(command: str) -> str:
    """Without a login shell, the user's PATH and keys for their agent are missing."""
    return f'exec "$SHELL" -lc {_quoted(command)}'


def _announced(script: str) -> str:
    return f"echo; echo {_BEGINS}\n{script}\n"


def _quoted(text: str) -> str:
    """For a login shell. Unlike the others, fish reads a backslash inside single quotes."""
    return "'" + re.sub(r"['\\]", r"'\\\g<0>'", text) + "'"


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()
