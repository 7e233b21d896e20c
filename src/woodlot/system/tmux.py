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

_TOKEN_OPTION = "@woodlot_token"
_KEY_TABLE = "woodlot"
# What a Mac's terminal sends for Option-r by default. It is bound everywhere, since one may attach over ssh.
_OPTION_R = "\N{REGISTERED SIGN}"
_POPUP = ("display-popup", "-E", "-w", "95%", "-h", "95%", "sh -c 'eval \"$WOODLOT_POPUP\"'")
_PANE_FORMAT = "#{pane_id}\t#{pane_pid}\t#{session_id}\t#{session_name}\t#{socket_path}"
_NO_SERVER = ("no server running", "No such file or directory", "Connection refused", "server exited")


class Pane(NamedTuple):
    """A tmux pane, with the session and the server's socket that it belongs to."""

    id: str
    pid: int
    session_id: str
    session_name: str
    socket: str


class Screen(NamedTuple):
    """What a pane shows: its lines, and where the cursor is."""

    lines: list[str]
    cursor_x: int
    cursor_y: int
    cursor_shown: int = 1


def require_tmux(env: Environment) -> None:
    programs.require("tmux", "install it with `sudo apt install tmux` or `brew install tmux`", env)


def current_socket(env: Environment) -> str:
    """Return the socket of the tmux server that the caller is inside, or "" if it is in none."""
    return env.get("TMUX", "").rsplit(",", 2)[0]


def socket_folder(env: Environment) -> Path:
    """Return the folder that has the sockets of this user's servers."""
    return Path(env.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}")


class Tmux:
    """Runs commands on one tmux server."""

    def __init__(self, socket: str, env: Environment) -> None:
        """An empty `socket` means the user's default server."""
        # -u: without a UTF-8 locale, tmux would turn tabs and other characters in its answers into _.
        self.command = ["tmux", "-u"]
        if socket:
            self.command += ["-S", socket]
        # A server that a call starts keeps its environment, and hands it to every later session.
        self._env = environment.minimal(env)

    def run(
        self, *commands: Sequence[str], stdin: str = "", accept: Container[int] = (0,), timeout: float = 10
    ) -> Result:
        """Run one or more tmux commands, in order, in a single call of tmux."""
        args = list(self.command)
        for command in commands:
            args += [_escape_semicolon(word) for word in command]
            args.append(";")
        args.pop()  # the last command needs no separator
        return programs.run(args, cwd=Path("/"), env=self._env, stdin=stdin, accept=accept, timeout=timeout)

    def start(self, name: str, token: str, folder: Path, args: Sequence[str]) -> Pane:
        """Run `args` in a new detached session, and return its pane, marked with `token`.

        The session is called `name`, with a number after it if that name is taken.
        """
        options = ["-c", str(folder).replace("#", "##"), "-x", "160", "-y", "48"]
        session_names = [name, *(f"{name}-{number}" for number in range(2, 50))]
        for session_name in session_names:
            result = self.run(
                ["new-session", "-d", "-P", "-F", _PANE_FORMAT, "-s", session_name, *options, "--", *args],
                ["set-option", "destroy-unattached", "off"],  # in the same call, or it would be too late
                accept=(0, 1),
                timeout=60,  # a new server first runs tmux.conf
            )
            if result.code == 0:
                pane = _parse_pane(result.out)
                self._mark_pane(pane, token)
                return pane
            # The server may be just exiting, with its last session.
            worth_retrying = "duplicate session" in result.err or "server exited" in result.err
            if not worth_retrying:
                break
        raise External(
            "tmux could not start a session", output=result.err, hint="check that `tmux new` works"
        )

    def _mark_pane(self, pane: Pane, token: str) -> None:
        """Put the token on a new pane, and make the pane close when its program ends."""
        # The pane is named by its id, because a hook of the user's may have opened another by now.
        set_option = ["set-option", "-p", "-t", pane.id]
        result = self.run(
            [*set_option, _TOKEN_OPTION, token], [*set_option, "remain-on-exit", "off"], accept=(0, 1)
        )
        if result.code != 0:
            raise External("the new tmux session ended at once", hint="check that exit-unattached is off")

    def add_status_line_and_popup(self, pane: Pane, *, status_file: Path, popup: Sequence[str]) -> None:
        """Give a pane's session a status line that shows `status_file`, and an Alt-r key that runs `popup`."""
        # Key bindings belong to the whole server, so ours go in a table of their own, with a copy of the user's.
        user_bindings = self.run(["list-keys", "-T", "root"], accept=(0, 1)).out
        self.run(
            ["source-file", "-"],
            stdin=re.sub(r"(?m)^(bind-key +(?:-r +)?-T )root", rf"\1{_KEY_TABLE}", user_bindings),
            accept=(0, 1),
        )
        options = {
            "key-table": _KEY_TABLE,
            "@woodlot_status": str(status_file),
            "status-right": "#(cat #{q:@woodlot_status}) | Alt-r: review ",
            "status-right-length": "100",
            "status-interval": "2",
        }
        self.run(
            ["bind-key", "-T", _KEY_TABLE, "M-r", *_POPUP],
            ["set-environment", "-t", pane.session_id, "WOODLOT_POPUP", shlex.join(popup)],
            *(["set-option", "-t", pane.session_id, name, value] for name, value in options.items()),
            ["bind-key", "-T", _KEY_TABLE, _OPTION_R, *_POPUP],
            accept=(0, 1),  # the session may have ended already
        )

    def find(self, token: str) -> Pane | None:
        """Return the pane that has this token, or None if it is gone. Raise if tmux cannot tell."""
        return self.tokens().get(token)

    def tokens(self) -> dict[str, Pane]:
        """Return every pane that woodlot has marked on this server, by its token."""
        result = self.run(["list-panes", "-a", "-F", f"#{{{_TOKEN_OPTION}}}\t{_PANE_FORMAT}"], accept=(0, 1))
        if result.code != 0 and not any(cause in result.err for cause in (*_NO_SERVER, "no current target")):
            raise External(
                "tmux did not list its panes", output=result.err, hint="check that `tmux ls` works"
            )
        rows = (line.partition("\t") for line in result.out.split("\n"))
        return {token: _parse_pane(rest) for token, tab, rest in rows if token and tab}

    def screen(self, pane: Pane) -> Screen:
        """Return what a pane shows now."""
        cursor = ["display-message", "-p", "-t", pane.id, "#{cursor_x} #{cursor_y} #{cursor_flag}"]
        position, *lines = self.run(cursor, ["capture-pane", "-p", "-t", pane.id]).out.split("\n")
        return Screen(lines, *map(int, position.split()))

    def last_keystroke(self, pane: Pane) -> float:
        """Return when someone attached to the pane's session last pressed a key, or 0 if nobody is attached."""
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
        """Paste text into a pane, as a bracketed paste if its program has asked for those."""
        self._write(pane, text, "-p")

    def press_enter(self, pane: Pane) -> None:
        # Unlike send-keys, this reaches the program in copy mode, and ignores synchronize-panes.
        self._write(pane, "\r")

    def input_was_read(self, pane: Pane, *, within: float) -> bool:
        """Whether the pane's program reads its pending input `within` that many seconds. If not, discard it."""
        device = self.run(["display-message", "-p", "-t", pane.id, "#{pane_tty}"]).out.strip()
        try:
            descriptor = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        except OSError:
            return False  # the pane has closed
        try:
            deadline = time.monotonic() + within
            while time.monotonic() < deadline:
                time.sleep(0.05)
                unread_count = fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))  # a C int, as bytes
                if not any(unread_count):
                    return True
            termios.tcflush(descriptor, termios.TCIFLUSH)
        except (OSError, termios.error):
            pass  # the pane has closed
        finally:
            os.close(descriptor)
        return False

    def _write(self, pane: Pane, text: str, *flags: str) -> None:
        """Send text to a pane's program through a tmux buffer. `flags` are for `paste-buffer`."""
        buffer = f"woodlot-{os.getpid()}"
        paste = ["paste-buffer", "-d", *flags, "-b", buffer, "-t", pane.id]
        self.run(["load-buffer", "-b", buffer, "-"], paste, stdin=text)


def _escape_semicolon(word: str) -> str:
    """Escape a word's trailing semicolon, which tmux would take for the end of a command."""
    if word.endswith(";"):
        return word[:-1] + "\\;"
    return word


def _parse_pane(line: str) -> Pane:
    """Parse a line that tmux printed in `_PANE_FORMAT`."""
    pane_id, pid, session_id, session_name, socket = line.rstrip("\n").split("\t")
    return Pane(pane_id, int(pid), session_id, session_name, socket)
