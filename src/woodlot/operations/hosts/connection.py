"""Running woodlot on a host, and reading its JSON."""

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
from woodlot.system.ssh import FOR_EVER, Ssh

T = TypeVar("T")
PATIENCE = 30.0  # seconds for an answer that takes no work
_NOT_FOUND = 127


def connection_to(fleet: Fleet, name: str | None) -> "Connection":
    hosts = read_hosts(fleet.home).hosts
    if name is None or name not in hosts:
        raise NotFound(
            f"there is no host called {name}" + f"; there are: {listed(hosts, 50)}" * bool(hosts),
            hint=f"woodlot host add {shlex.quote(name or 'NAME')} DESTINATION",
        )
    return Connection(fleet, hosts[name])


class Connection:
    def __init__(self, fleet: Fleet, host: Host, *, may_ask: bool = False) -> None:
        self.fleet, self.host, self.name = fleet, host, host.name
        self.ssh = Ssh(host.destination, fleet.env, may_ask=may_ask)
        self.news = HostStatusFile(fleet.home, host.name)

    def woodlot(self, verb: str, *args: str, timeout: float = FOR_EVER, stdin: str = "") -> Any:
        """What the command prints with --json. A failure there is raised here."""
        script = self.script(verb, "--json", *args) + (f" <<'end'\n{stdin}\nend" if stdin else " </dev/null")
        try:
            ended = self.ssh.run(script, timeout)
        except Unreachable as silence:
            raise self._unreachable(silence) from None
        try:
            reply = json.loads(ended.out)
        except ValueError:
            raise self._unreadable(ended) from None
        for row in reply if isinstance(reply, list) else [reply]:
            if isinstance(row, dict) and "error" in row:
                raise self._failure(verb, self.read(row, Failure))
        return reply

    def guest(self, verb: str, given: msgspec.Struct, kind: type[T], *, timeout: float = FOR_EVER) -> T:
        said = json.dumps(msgspec.to_builtins(given))  # one line, so it cannot end its here-document
        return self.read(
            self.woodlot("guest", verb, f"--dialect={DIALECT}", timeout=timeout, stdin=said), kind
        )

    def read(self, reply: object, kind: type[T]) -> T:
        try:
            return msgspec.convert(reply, kind)
        except msgspec.ValidationError as error:
            raise External(
                f"the answer of {self.name} cannot be read: {error}",
                hint=f"install woodlot {__version__} there",
            ) from None

    def git(self, git: Git, other_end: str, *args: str) -> None:
        try:
            self.ssh.git(git, other_end, *args)
        except Unreachable as silence:
            raise self._unreachable(silence) from None

    def script(self, *words: str) -> str:
        program = self.host.woodlot
        program = f'"$HOME"/{shlex.quote(program[2:])}' if program.startswith("~/") else shlex.quote(program)
        return (
            'PATH="$PATH:$HOME/.local/bin"\n'
            f'command -v {program} >/dev/null || {{ echo "$PATH"; exit {_NOT_FOUND}; }}\n'
            f"exec {program} {shlex.join(words)}"
        )

    def twins(self) -> list[Feature]:
        """The unfinished features that are on this host."""
        return [twin for twin in self.fleet.registry.read().unfinished() if twin.host == self.name]

    def found_silent(self) -> bool:
        """Whether a call has failed since this command began, so that it need not wait a second time."""
        news = self.news.read()
        return bool(news.problem) and news.tried_at > self.fleet.began

    def pass_on_warnings(self, report: Report) -> None:
        for warning in report.warnings:
            self.fleet.warn(f"on {self.name}: {warning}")

    def note_silence(self, why: str) -> None:
        with self.news.changing() as news:
            news.problem, news.tried_at = printable(why), time.time()

    def _unreachable(self, silence: WoodlotError) -> WoodlotError:
        self.note_silence(silence.message)
        return Unreachable(
            f"{self.name} cannot be reached: {silence.message}",
            hint=f"once `ssh {shlex.quote(self.host.destination)}` works, run the same command again",
        )

    def _unreadable(self, ended: Result) -> WoodlotError:
        if ended.code == _NOT_FOUND:
            # `host add` replaces all of a host's settings, so the others are given again.
            limit = [f"--max-agents={self.host.max_agents}"] if self.host.max_agents else []
            settings = [*limit, *["--copy-ignored"] * self.host.copy_ignored, "--woodlot", "PATH"]
            add = shlex.join(["woodlot", "host", "add", self.name, self.host.destination, *settings])
            return NotFound(
                f"{self.name} has no {self.host.woodlot}; its login shell's PATH is {ended.out.strip()}",
                hint=f"install woodlot there as you did here, such as with `uv tool install`, or name it: {add}",
            )
        if "No such command" in ended.err:
            return self._mismatch()
        return External(
            f"woodlot on {self.name} gave no answer (exit code {ended.code})",
            output=ended.err.strip()[-2000:],
            hint="run the same command again",
        )

    def _failure(self, verb: str, failure: Failure) -> WoodlotError:
        # These words come from another release, which has no kind of its own for them.
        if verb == "guest" and re.match("No such command|.*another dialect", failure.error):
            return self._mismatch()
        problem = ForwardedError(
            failure.kind, f"on {self.name}: {failure.error}", hint=failure.hint, output=failure.output
        )
        problem.warnings = failure.warnings
        return problem

    def _mismatch(self) -> WoodlotError:
        theirs = self.ssh.run(self.script("--version"), PATIENCE).out.strip()
        return External(
            f"{self.name} has {theirs}, which cannot work with the woodlot {__version__} here",
            hint=f"install the same woodlot on {self.name} as here",
        )
