"""Running woodlot and git on a host over ssh, and turning the output into results and errors."""

import json
import re
import shlex
import time
from typing import Any, TypeVar

import msgspec

from woodlot import __version__
from woodlot.model.errors import External, ForwardedError, NotFound, Unreachable, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import DIALECT, Host, Report
from woodlot.model.results import Failure
from woodlot.model.text import listed, printable
from woodlot.operations.core.fleet import Fleet
from woodlot.store.hosts import HostStatusFile, read_hosts
from woodlot.system.git import Git
from woodlot.system.programs import Result
from woodlot.system.ssh import NO_TIMEOUT, Ssh

T = TypeVar("T")
QUICK_TIMEOUT = 30.0  # seconds, for a call that makes the host do no real work
_COMMAND_NOT_FOUND = 127  # a shell's exit code


def connection_to(fleet: Fleet, name: str | None) -> "Connection":
    """Return a connection to the host of that name. Nothing is contacted until it is used."""
    hosts = read_hosts(fleet.home).hosts
    if name is None or name not in hosts:
        message = f"there is no host called {name}"
        if hosts:
            message += f"; there are: {listed(hosts, 50)}"
        raise NotFound(message, hint=f"woodlot host add {shlex.quote(name or 'NAME')} DESTINATION")
    return Connection(fleet, hosts[name])


class Connection:
    """The way to one host. With `may_ask`, ssh may prompt at the terminal for a password or a new host key."""

    def __init__(self, fleet: Fleet, host: Host, *, may_ask: bool = False) -> None:
        self.fleet = fleet
        self.host = host
        self.name = host.name
        self.ssh = Ssh(host.destination, fleet.env, may_ask=may_ask)
        self.status_file = HostStatusFile(fleet.home, host.name)

    def woodlot(self, verb: str, *args: str, timeout: float = NO_TIMEOUT, stdin: str = "") -> Any:
        """Run a woodlot command on the host with --json, and return its parsed output. Raise any error in it."""
        redirection = f" <<'end'\n{stdin}\nend" if stdin else " </dev/null"
        script = self.script(verb, "--json", *args) + redirection
        try:
            result = self.ssh.run(script, timeout)
        except Unreachable as error:
            raise self._unreachable_error(error) from None

        try:
            reply = json.loads(result.out)
        except ValueError:
            raise self._not_json_error(result) from None

        rows = reply if isinstance(reply, list) else [reply]
        for row in rows:
            if isinstance(row, dict) and "error" in row:
                raise self._forwarded_error(verb, self.read(row, Failure))
        return reply

    def call_operation(
        self, verb: str, arguments: msgspec.Struct, kind: type[T], *, timeout: float = NO_TIMEOUT
    ) -> T:
        """Run `woodlot guest VERB`, which calls an operation of `host_side`, and return its result as a `kind`."""
        stdin = json.dumps(msgspec.to_builtins(arguments))  # one line, so it cannot end its here-document
        reply = self.woodlot("guest", verb, f"--dialect={DIALECT}", timeout=timeout, stdin=stdin)
        return self.read(reply, kind)

    def read(self, reply: object, kind: type[T]) -> T:
        """Convert JSON from the host to a `kind`, or raise if it has another shape."""
        try:
            return msgspec.convert(reply, kind)
        except msgspec.ValidationError as error:
            raise External(
                f"the answer of {self.name} cannot be read: {error}",
                hint=f"install woodlot {__version__} there",
            ) from None

    def git(self, git: Git, remote_script: str, *args: str) -> None:
        """Run a git push or fetch here, whose other end is `remote_script` on the host."""
        try:
            self.ssh.git(git, remote_script, *args)
        except Unreachable as error:
            raise self._unreachable_error(error) from None

    def script(self, *words: str) -> str:
        """Return a shell script that runs the host's woodlot with these words, or prints PATH if there is none."""
        path = self.host.woodlot
        program = f'"$HOME"/{shlex.quote(path[2:])}' if path.startswith("~/") else shlex.quote(path)
        return (
            'PATH="$PATH:$HOME/.local/bin"\n'
            f'command -v {program} >/dev/null || {{ echo "$PATH"; exit {_COMMAND_NOT_FOUND}; }}\n'
            f"exec {program} {shlex.join(words)}"
        )

    def hosted_features(self) -> list[Feature]:
        """Return the local records of the unfinished features that are on this host."""
        return [feature for feature in self.fleet.registry.read().unfinished() if feature.host == self.name]

    def failed_during_this_command(self) -> bool:
        """Whether a call to the host has failed since this command began, so that it need not wait again."""
        status = self.status_file.read()
        return bool(status.problem) and status.tried_at > self.fleet.began

    def pass_on_warnings(self, report: Report) -> None:
        """Show the caller the warnings that the host gave."""
        for warning in report.warnings:
            self.fleet.warn(f"on {self.name}: {warning}")

    def record_failed_call(self, reason: str) -> None:
        """Mark the host as unreachable in its status file, until its next report."""
        with self.status_file.changing() as status:
            status.problem = printable(reason)
            status.tried_at = time.time()

    def _unreachable_error(self, ssh_error: WoodlotError) -> WoodlotError:
        """Record that ssh failed, and return the error to show for it."""
        self.record_failed_call(ssh_error.message)
        return Unreachable(
            f"{self.name} cannot be reached: {ssh_error.message}",
            hint=f"once `ssh {shlex.quote(self.host.destination)}` works, run the same command again",
        )

    def _not_json_error(self, result: Result) -> WoodlotError:
        """Return the error for a command that printed no JSON."""
        if result.code == _COMMAND_NOT_FOUND:
            add = self._host_add_command()
            return NotFound(
                f"{self.name} has no {self.host.woodlot}; its login shell's PATH is {result.out.strip()}",
                hint=f"install woodlot there as you did here, such as with `uv tool install`, or name it: {add}",
            )
        if "No such command" in result.err:
            return self._version_mismatch_error()
        return External(
            f"woodlot on {self.name} gave no answer (exit code {result.code})",
            output=result.err.strip()[-2000:],
            hint="run the same command again",
        )

    def _host_add_command(self) -> str:
        """Return the `host add` command that would give this host another path to woodlot."""
        words = ["woodlot", "host", "add", self.name, self.host.destination]
        # `host add` replaces all of a host's settings, so the others are given again.
        if self.host.max_agents:
            words.append(f"--max-agents={self.host.max_agents}")
        if self.host.copy_ignored:
            words.append("--copy-ignored")
        return shlex.join([*words, "--woodlot", "PATH"])

    def _forwarded_error(self, verb: str, failure: Failure) -> WoodlotError:
        """Return the error to raise here for one that the host printed."""
        # Another release has no kind of error for a version mismatch, so it is known by its words.
        if verb == "guest" and re.match("No such command|.*another dialect", failure.error):
            return self._version_mismatch_error()

        error = ForwardedError(
            failure.kind, f"on {self.name}: {failure.error}", hint=failure.hint, output=failure.output
        )
        error.warnings = failure.warnings
        return error

    def _version_mismatch_error(self) -> WoodlotError:
        """Ask the host for its version, and return the error that names both."""
        host_version = self.ssh.run(self.script("--version"), QUICK_TIMEOUT).out.strip()
        return External(
            f"{self.name} has {host_version}, which cannot work with the woodlot {__version__} here",
            hint=f"install the same woodlot on {self.name} as here",
        )
