"""Running commands over OpenSSH, with the user's own config, keys and host checking.

All calls to one destination share a connection.
"""

import os
import re
import shlex
import zlib
from pathlib import Path

from woodlot.model.errors import External, Unreachable
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.programs import Killed, Result
from woodlot.system.short_folder import short_folder

NO_TIMEOUT = 7 * 86400.0  # a timeout that is never reached in practice
_SSH_FAILED = 255  # ssh also exits with this if the connection was cut, so the command may have run
_START_MARKER = "woodlot-begins"  # what a login script prints comes before this line
_CUT_MARKER = "woodlot-cut"  # printed on stderr when ssh fails underneath git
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
    """The connection to one ssh destination."""

    def __init__(self, destination: str, env: Environment, *, may_ask: bool = False) -> None:
        """`may_ask` says that a person is present to accept a host key or type a password."""
        self.destination = destination
        self.env = env
        self._may_ask = may_ask

    def run(self, script: str, timeout: float) -> Result:
        """Run a shell script on the host, and return its result. Raise Unreachable if the connection fails."""
        try:
            # The script goes in on stdin, so that no shell but `sh` reads it, and no limit on arguments applies.
            args = self._ssh_args("-T", _in_login_shell("exec sh"))
            result = self._run(args, _with_start_marker(script), timeout)
        except Killed:
            raise
        except External as error:
            raise Unreachable(error.message) from None

        _, started, output = result.out.partition(f"\n{_START_MARKER}\n")
        if result.code == _SSH_FAILED or not started:
            raise Unreachable(_last_line(result.err) or "the connection was cut")
        return result._replace(out=output)

    def command(self, script: str, *, terminal: bool) -> list[str]:
        """Return a local command line that runs `script` on the host, with the caller's own input and output."""
        if terminal:
            return self._ssh_args("-t", _in_login_shell(f"exec sh -c {_quoted(script)}"))
        return ["/bin/sh", "-c", f'{self._without_login_output(script)}; exit "$code"']

    def _without_login_output(self, script: str) -> str:
        """Return local shell code that runs `script` on the host, and drops what the login prints before it.

        The code leaves ssh's exit code in the shell variable `code`.
        """
        remote_command = _in_login_shell(f"exec sh -c {_quoted(_with_start_marker(script))}")
        ssh = shlex.join(self._ssh_args("-T", remote_command))
        skip = f'while read -r line && [ "$line" != {_START_MARKER} ]; do :; done'
        # Descriptor 3 is the real output, and 4 carries ssh's exit code out of the pipeline.
        return f"exec 3>&1; code=$({{ {{ {ssh} 3>&- 4>&-; echo $? >&4; }} | {{ {skip}; exec cat; }} >&3; }} 4>&1)"

    def git(self, git: Git, other_end: str, *args: str) -> None:
        """Run a git fetch or push over this connection.

        `args` must name the remote as `host:`. `other_end` is the script that serves it on the host.
        """
        call = (
            f'{self._without_login_output(other_end)}; [ "$code" != {_SSH_FAILED} ] || echo {_CUT_MARKER} >&2'
        )
        reach = f"reach() {{ {call}; }}; reach"  # a function, so that git's own arguments are dropped
        try:
            git.with_env(GIT_SSH_COMMAND=reach, GIT_SSH_VARIANT="simple").run(*args, timeout=NO_TIMEOUT)
        except External as error:
            ssh_output, was_cut, _ = error.output.partition(_CUT_MARKER)
            if was_cut:
                raise Unreachable(_last_line(ssh_output) or "the connection was cut") from None
            raise

    def forward(self, local_port: int, remote_port: int, *, cancel: bool = False) -> Result:
        """Forward a local port to one on the host for as long as the shared connection lasts, or `cancel` that."""
        action = "cancel" if cancel else "forward"
        request = ["-O", action, "-L", f"localhost:{local_port}:localhost:{remote_port}"]
        return self._run(["ssh", *self._options(), *request, "--", self.destination], "", 10)

    def disconnect(self) -> None:
        """Close the shared connection."""
        self._run(["ssh", *self._options(), "-O", "exit", "--", self.destination], "", 10)

    def _run(self, args: list[str], stdin: str, timeout: float) -> Result:
        """Run a local ssh command line, and return its result whatever the exit code."""
        return programs.run(
            args, cwd=Path("/"), env=self.env, stdin=stdin, accept=programs.ANY_EXIT, timeout=timeout
        )

    def _ssh_args(self, terminal_flag: str, remote: str) -> list[str]:
        """Return the ssh command line that runs `remote` on the host. `terminal_flag` is -t or -T."""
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
        """Return the `-o` options of every call, which include the shared connection's socket."""
        socket = short_folder("ssh") / f"{zlib.crc32(os.fsencode(self.destination)):08x}-%C"
        options = _OPTIONS | {"ControlPath": str(socket), "BatchMode": "no" if self._may_ask else "yes"}
        return [f"-o{name}={value}" for name, value in options.items()]


def _in_login_shell(command: str) -> str:
    """Wrap a command so that it runs in a login shell, which sets the user's PATH and their agent's keys."""
    return f'exec "$SHELL" -lc {_quoted(command)}'


def _with_start_marker(script: str) -> str:
    """Return `script`, preceded by a command that prints the line where its own output starts."""
    return f"echo; echo {_START_MARKER}\n{script}\n"


def _quoted(text: str) -> str:
    """Quote text as one word for any login shell, including fish, which reads a backslash inside single quotes."""
    return "'" + re.sub(r"['\\]", r"'\\\g<0>'", text) + "'"


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()
