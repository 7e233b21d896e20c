"""Driving tmux. Names and ids are reused, so a pane is only ever found by the token that we put on it."""

import fcntl
import os
import re
import shlex
import termios
import time
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import External
from woodlot.system import environment, programs
from woodlot.system.environment import Environment
from woodlot.system.programs import Result

_TOKEN = "@woodlot_token"
_KEYS = "woodlot"
_POPUP = ("display-popup", "-E", "-w", "95%", "-h", "95%", "sh -c 'eval \"$WOODLOT_POPUP\"'")
_NO_SERVER = ("no server running", "No such file or directory", "Connection refused", "server exited")


class Pane(NamedTuple):
    id: str
    pid: int
    session_id: str
    session_name: str
    socket: str


class Screen(NamedTuple):
    lines: list[str]
    cursor_x: int
    cursor_y: int
    cursor_shown: int = 1


_PANE_FORMAT = "#{pane_id}\t#{pane_pid}\t#{session_id}\t#{session_name}\t#{socket_path}"


def require_tmux(env: Environment) -> None:
    programs.require("tmux", "install it with `sudo apt install tmux` or `brew install tmux`", env)


def current_socket(env: Environment) -> str:
    """The server that the caller is inside, if any."""
    return env.get("TMUX", "").rsplit(",", 2)[0]


def socket_folder(env: Environment) -> Path:
    """Return the folder that has the sockets of this user's servers."""
    return Path(env.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}")


class Tmux:
    def __init__(self, socket: str, env: Environment) -> None:
        """An empty `socket` means the user's default server."""
        # -u: without a UTF-8 locale, tmux would turn tabs and other characters in its answers into _.
        self.command = ["tmux", "-u", *(["-S", socket] if socket else [])]
        # A server that a call starts keeps its environment, and hands it to every later session.
        self._env = environment.minimal(env)

    def run(
        self, *commands: Sequence[str], stdin: str = "", accept: Container[int] = (0,), timeout: float = 10
    ) -> Result:
        args = list(self.command)
        for command in commands:
            # tmux takes a trailing ; for the end of a command.
            args += [word[:-1] + "\\;" if word.endswith(";") else word for word in command] + [";"]
        return programs.run(
            args[:-1], cwd=Path("/"), env=self._env, stdin=stdin, accept=accept, timeout=timeout
        )

    def start(self, name: str, token: str, folder: Path, args: Sequence[str]) -> Pane:
        """A new detached session, under `name` or the first free variant of it."""
        place = ["-c", str(folder).replace("#", "##"), "-x", "160", "-y", "48"]
        for suffix in ("", *(f"-{number}" for number in range(2, 50))):
            result = self.run(
                ["new-session", "-d", "-P", "-F", _PANE_FORMAT, "-s", name + suffix, *place, "--", *args],
                ["set-option", "destroy-unattached", "off"],  # in the same call, or it would be too late
                accept=(0, 1),
                timeout=60,  # a new server first runs tmux.conf
            )
            if result.code == 0:
                pane = _pane(result.out)
                # By its id: a hook of the user's may have opened another pane by now.
                own = ["set-option", "-p", "-t", pane.id]
                if self.run([*own, _TOKEN, token], [*own, "remain-on-exit", "off"], accept=(0, 1)).code != 0:
                    raise External(
                        "the new tmux session ended at once", hint="check that exit-unattached is off"
                    )
                return pane
            # The server may be just exiting, with its last session.
            if not any(cause in result.err for cause in ("duplicate session", "server exited")):
                break
        raise External(
            "tmux could not start a session", output=result.err, hint="check that `tmux new` works"
        )

    def furnish(self, pane: Pane, *, status_file: Path, popup: Sequence[str]) -> None:
        """Give one session a status line and a key. Keys are the whole server's, so ours get their own table."""
        theirs = self.run(["list-keys", "-T", "root"], accept=(0, 1)).out
        self.run(
            ["source-file", "-"],
            stdin=re.sub(r"(?m)^(bind-key +(?:-r +)?-T )root", rf"\1{_KEYS}", theirs),
            accept=(0, 1),
        )
        options = {
            "key-table": _KEYS,
            "@woodlot_status": str(status_file),
            "status-right": "#(cat #{q:@woodlot_status}) | Alt-r: review ",
            "status-right-length": "100",
            "status-interval": "2",
        }
        self.run(
            ["bind-key", "-T", _KEYS, "M-r", *_POPUP],
            ["set-environment", "-t", pane.session_id, "WOODLOT_POPUP", shlex.join(popup)],
            *(["set-option", "-t", pane.session_id, name, value] for name, value in options.items()),
            accept=(0, 1),  # the session may have ended already
        )

    def find(self, token: str) -> Pane | None:
        """None means that the pane is gone. If tmux cannot tell, this raises."""
        return self.tokens().get(token)

    def tokens(self) -> dict[str, Pane]:
        result = self.run(["list-panes", "-a", "-F", f"#{{{_TOKEN}}}\t{_PANE_FORMAT}"], accept=(0, 1))
        if result.code != 0 and not any(cause in result.err for cause in (*_NO_SERVER, "no current target")):
            raise External(
                "tmux did not list its panes", output=result.err, hint="check that `tmux ls` works"
            )
        rows = (line.partition("\t") for line in result.out.split("\n"))
        return {token: _pane(rest) for token, tab, rest in rows if token and tab}

    def screen(self, pane: Pane) -> Screen:
        cursor = ["display-message", "-p", "-t", pane.id, "#{cursor_x} #{cursor_y} #{cursor_flag}"]
        position, *lines = self.run(cursor, ["capture-pane", "-p", "-t", pane.id]).out.split("\n")
        return Screen(lines, *map(int, position.split()))

    def last_keystroke(self, pane: Pane) -> float:
        """When someone attached to the pane's session last pressed a key; 0 if nobody is attached."""
        times = self.run(["list-clients", "-t", pane.session_id, "-F", "#{client_activity}"]).out.split()
        return max(map(float, times), default=0)

    def viewers(self, pane: Pane) -> int:
        """Count the terminals that are attached to the pane's session."""
        return len(self.run(["list-clients", "-t", pane.session_id]).out.splitlines())

    def announce(self, text: str) -> None:
        """Show a line to everyone who is attached to this server."""
        literal = text.replace("#", "##").replace("%", "%%")
        for client in self.run(["list-clients", "-F", "#{client_name}"], accept=(0, 1)).out.split():
            self.run(["display-message", "-c", client, "-d", "8000", literal], accept=(0, 1))

    def paste(self, pane: Pane, text: str) -> None:
        self._write(pane, text, "-p")

    def press_enter(self, pane: Pane) -> None:
        # Unlike send-keys, this reaches the program in copy mode, and ignores synchronize-panes.
        self._write(pane, "\r")

    def input_was_read(self, pane: Pane, *, within: float) -> bool:
        """Whether the pane's program reads what has been typed. If it does not, that is taken back."""
        device = self.run(["display-message", "-p", "-t", pane.id, "#{pane_tty}"]).out.strip()
        descriptor = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            deadline = time.monotonic() + within
            while time.monotonic() < deadline:
                time.sleep(0.05)
                if not any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))):
                    return True
            termios.tcflush(descriptor, termios.TCIFLUSH)
        except (OSError, termios.error):
            pass  # the pane has closed
        finally:
            os.close(descriptor)
        return False

    def _write(self, pane: Pane, text: str, *flags: str) -> None:
        buffer = f"woodlot-{os.getpid()}"
        paste = ["paste-buffer", "-d", *flags, "-b", buffer, "-t", pane.id]
        self.run(["load-buffer", "-b", buffer, "-"], paste, stdin=text)


def _pane(line: str) -> Pane:
    pane, pid, session_id, session_name, socket = line.rstrip("\n").split("\t")
    return Pane(pane, int(pid), session_id, session_name, socket)
