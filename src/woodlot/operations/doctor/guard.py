"""Checking that the hooks are installed and deny what they must, and that agents will be confined."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from woodlot.clients.claude_settings import claude_hooks
from woodlot.clients.hook_settings import guard_command, set_hooks
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import BY_SETTING
from woodlot.model.settings.config import Config
from woodlot.model.shared_names import CONFINED
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.store.launchers import install_launchers
from woodlot.store.settings import read_settings, users_config
from woodlot.system import programs
from woodlot.system.platforms import sandbox

_ON_WITHOUT_NESTING = (
    "on; sandboxes do not nest here, so a client that has its own, such as Codex, uses only that"
)


def guard_findings(fleet: Fleet, settings: Path, *, required: bool, guarding: bool) -> Iterator[Finding]:
    """Report hooks in the file `settings` that do not work or, if they are `required`, that are missing.

    `guarding` says that the fleet has features. Without any, the hook denies nothing.
    """
    repair = partial(_reinstall_hooks, fleet, settings)
    command = guard_command(settings, fleet.home)
    if command is None:
        if required:
            yield Finding(f"woodlot's hooks are missing from {settings}", "put them back", repair)
        return

    registry = str(fleet.home.registry)
    forbidden_calls = {
        "Write": {"file_path": registry},
        "Bash": {"command": f"rm {shlex.quote(registry)}"},  # only a shell call loads the parser
    }
    for tool, tool_input in forbidden_calls.items():
        result = _run_hook(fleet, command, tool, tool_input)
        if result.code != 0 or (guarding and '"deny"' not in result.out):
            reason = result.err.strip().partition(". Ask the user")[0] or "it denied nothing"
            fix = "write its launchers again; if it still fails, reinstall woodlot"
            yield Finding(f"the hook in {settings} does not work on a {tool} call: {reason}", fix, repair)
            return


def _run_hook(fleet: Fleet, command: str, tool: str, tool_input: dict[str, str]) -> programs.Result:
    """Run the hook's shell command as an agent would before a tool call. The call itself is never made."""
    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": tool_input, "cwd": "/"}
    return programs.run(
        ["sh", "-c", command],
        cwd=Path("/"),
        env=fleet.env,
        stdin=json.dumps(event),
        accept=programs.ANY_EXIT,
        timeout=20,
    )


def _reinstall_hooks(fleet: Fleet, settings: Path) -> None:
    install_launchers(fleet.home)
    fleet.home.guard_index.unlink(missing_ok=True)
    set_hooks(settings, fleet.home, claude_hooks(fleet.home))


def examine_confinement(fleet: Fleet) -> tuple[str, list[Finding]]:
    """Return a phrase for whether agents are confined here, and a finding if they should be and cannot."""
    config = Config()
    with suppress(WoodlotError, OSError):  # bad settings are a finding of their own
        config = users_config(fleet.home)  # this applies if the caller is not in a repository
        config = read_settings(fleet.home, fleet.repository_at(fleet.cwd)).config
    if config.confine == "never":
        return f"off, as {BY_SETTING}", []
    if CONFINED in fleet.env:
        return "on", []  # a trial from inside might fail only because sandboxes do not nest

    obstacle = sandbox.find_obstacle(fleet.env)
    if obstacle is None:
        return "on" if sandbox.can_nest(fleet.env) else _ON_WITHOUT_NESTING, []

    consequence = "agents cannot start" if config.confine == "always" else "agents cannot be confined"
    fix = f'put confine = "never" in {fleet.home.config}'
    if obstacle.remedy:
        fix = f"{obstacle.remedy}, or {fix}"
    return f"off, as {obstacle.why}", [Finding(f"{consequence}: {obstacle.why}", fix)]
